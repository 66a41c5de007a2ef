"""A PyG module beside an accelerated copy of it."""

import copy

from extras import require, require_pyg

torch, ours, pyg = require("torch"), require("specgcn.torch"), require_pyg()


def twins(module):
    """An accelerated copy and the module itself, in float64 and with no parameter at 0."""
    for parameter in module.double().parameters():
        if not torch.nn.parameter.is_lazy(parameter):
            parameter.data += 0.1 * torch.randn_like(parameter)
    return ours.accelerate(copy.deepcopy(module)), module


def leaves(tree):
    return [leaf for leaf in torch.utils._pytree.tree_leaves(tree) if torch.is_tensor(leaf)]


def outcome(module, *arguments, order=1, **options):
    """The outputs from one seed, and the gradients of the parameters and of any inputs."""
    torch.manual_seed(7)
    outputs = leaves(module(*arguments, **options))
    inputs = [*leaves((arguments, options)), *module.parameters()]
    inputs = [tensor for tensor in inputs if tensor.requires_grad]
    found = outputs
    for left in reversed(range(order)):
        if terms := [tensor.sin().sum() for tensor in found if tensor.requires_grad]:
            # A cached normalisation of learned weights serves more than one pass.
            keeps = {"create_graph": left > 0, "materialize_grads": True}
            keeps |= {"retain_graph": True} if getattr(module, "cached", False) else {}
            found = torch.autograd.grad(sum(terms), inputs, **keeps)
    return *outputs, *found


def assert_alike(pair, *arguments, route="specgcn", **options):
    """The twins agree, and every layer of the accelerated one took this route."""
    found, expected = (outcome(module, *arguments, **options) for module in pair)
    assert all(
        a.is_contiguous()
        for a, b in zip(found, expected, strict=True)
        if a.ndim == 2 and b.is_contiguous()
    )
    # Where a degree is 0, PyG's gradient for a weight is NaN, and so is ChebConv's 0 / lambda_max.
    expected = [b.where(~b.isnan(), a) for a, b in zip(found, expected, strict=True)]
    torch.testing.assert_close(found, expected, equal_nan=True)
    assert found[0].isfinite().all()
    taken = ours.routes(pair[0]).values()
    assert taken
    assert all(route in each for each in taken), taken


def graph(senders=9, receivers=9, edges=30, seed=0):
    """Directed, with repeats and loops. The last node of each side has no edge."""
    generator = torch.Generator().manual_seed(seed)
    rows = [
        torch.randint(max(n - 1, 1), (edges,), generator=generator) for n in (senders, receivers)
    ]
    return torch.stack(rows)


def features(*shape, learned=True):
    return torch.randn(*shape, dtype=torch.float64).requires_grad_(learned)


MODELS = {
    "GCN": lambda: pyg.GCN(4, 8, 2),
    "SAGE": lambda aggr="mean": pyg.GraphSAGE(4, 8, 2, aggr=aggr),
    "GIN": lambda aggr="add": pyg.GIN(4, 8, 2, aggr=aggr),
    "GAT": lambda: pyg.GAT(4, 8, 2, heads=2),
}
