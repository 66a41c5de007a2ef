"""Accelerated layers on degenerate and malformed graphs: PyG's answer, or an error as from PyG."""

import pytest
from fuzzing import Refused, flag, fuzz, pick
from twins import ours, outcome, pyg, torch, twins

LAYERS = {
    "GCNConv": lambda rng, a, b: pyg.GCNConv(a, b, add_self_loops=flag(rng), improved=flag(rng)),
    "ChebConv": lambda rng, a, b: pyg.ChebConv(a, b, pick(rng, 1, 3), pick(rng, "sym", "rw")),
    "SGConv": lambda rng, a, b: pyg.SGConv(a, b, pick(rng, 1, 2)),
    "TAGConv": lambda rng, a, b: pyg.TAGConv(a, b, 2, normalize=flag(rng)),
    "APPNP": lambda rng, a, b: pyg.APPNP(2, 0.1),
    "GCN2Conv": lambda rng, a, b: pyg.GCN2Conv(a, 0.1),
    "GraphConv": lambda rng, a, b: pyg.GraphConv(a, b, pick(rng, "add", "mean", "max")),
    "SAGEConv": lambda rng, a, b: pyg.SAGEConv(a, b, pick(rng, "add", "mean", "max")),
    "GINConv": lambda rng, a, b: pyg.GINConv(torch.nn.Linear(a, b)),
    "GATConv": lambda rng, a, b: pyg.GATConv(a, b, pick(rng, 1, 3), add_self_loops=flag(rng)),
}
UNWEIGHTED = ("SAGEConv", "GINConv", "GATConv")
ERRORS = (ValueError, TypeError, IndexError, RuntimeError, AssertionError)


def strided(rng, tensor):
    """The same values, which may lie apart or in Fortran's order."""
    return pick(rng, tensor, tensor.repeat_interleave(2, -1)[..., ::2], tensor.t().contiguous().t())


def draw(rng, name):
    """Twin layers, features, an edge list and weights. The edges may be none, loops or a star."""
    torch.manual_seed(int(rng.integers(2**31)))
    n, width = pick(rng, 1, 2, 9, 70, 300), pick(rng, 1, 3, 17)
    ends = torch.randint(n, (2, pick(rng, 0, 1, n, 4 * n)))
    ends[1] = pick(rng, ends[1], ends[1], ends[0], n - 1)
    x, weights = torch.randn(n, width).double(), None
    if name not in UNWEIGHTED and flag(rng):
        weights = strided(rng, 0.1 + torch.rand(ends.shape[1]).double()).requires_grad_(flag(rng))
    pair = twins(LAYERS[name](rng, width, pick(rng, 1, 4, 33)))
    return pair, strided(rng, x).requires_grad_(flag(rng)), strided(rng, ends), weights


def arguments_of(name, x, ends, weights):
    return [x] * (2 if name == "GCN2Conv" else 1) + [ends] + [weights] * (weights is not None)


@pytest.mark.parametrize("name", LAYERS)
def test_degenerate_graphs_that_change_in_place(name):
    def case(rng):
        pair, x, ends, weights = draw(rng, name)
        arguments = arguments_of(name, x, ends, weights)
        for _ in range(2):
            found, expected = (outcome(layer, *arguments) for layer in pair)
            # Where a degree is 0, PyG's gradient for a weight is NaN.
            expected = [b.where(~b.isnan(), a) for a, b in zip(found, expected, strict=True)]
            torch.testing.assert_close(found, expected, equal_nan=True)
            assert found[0].isfinite().all()
            assert found[0].is_contiguous() or not expected[0].is_contiguous()
            assert ours.routes(pair[0]) == {"": "specgcn"}
            ends[0] = ends[0].roll(1)

    fuzz(case, 0.0005)


@pytest.mark.parametrize("name", LAYERS)
def test_malformed_arguments(name):
    def case(rng):
        pair, x, ends, weights = draw(rng, name)
        match pick(rng, "node", "node", "edges", "features", "weights"):
            case "node":
                ends[rng.integers(2), :1] = pick(rng, -1, len(x), len(x) + 999, -(2**32))
            case "edges":
                ends = pick(rng, ends[:1], ends.repeat(2, 1), ends[0], ends.double(), ends.int())
            case "features":
                x = pick(rng, x[1:], x[:0], x[:, 1:], x.repeat(1, 2), x.float())
            case "weights" if weights is not None:
                weights = pick(rng, weights[1:], weights.repeat(2), weights.float())
        arguments = arguments_of(name, x, ends, weights)
        try:
            found = outcome(pair[0], *arguments)
        except ERRORS as error:
            # PyG lets some nodes pass that are out of range, as in a loop that it removes.
            if ((ends >= 0) & (ends < len(x))).all():
                with pytest.raises(ERRORS):
                    outcome(pair[1], *arguments)
            raise Refused from error
        # Some of PyG's layers refuse int32.
        expected = outcome(pair[1], *arguments_of(name, x, ends.long(), weights))
        torch.testing.assert_close(found[0], expected[0], rtol=1e-4, atol=1e-4)

    fuzz(case, 0.001, answered=0)
