"""Forward plus backward through one layer, beside PyG's faster form of the graph."""

import functools
import itertools

import numpy as np
import pytest

from bench import graphs
from bench.cases import Case
from bench.harness import Row, assert_close

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("torch_in_this_process")]
pytest.importorskip("torch_geometric")

GRAPHS = graphs.for_layers()
LAYERS = {"GCNConv": {"cached": True}, "ChebConv": {"K": 3}}
BATCHES, GRAPH_NODES = 8, 30


def twins(name, width, **options):
    import torch_geometric.nn

    import specgcn.torch

    layers = [
        getattr(library, name)(width, width, **options)
        for library in (specgcn.torch, torch_geometric.nn, torch_geometric.nn)
    ]
    for layer in layers[1:]:
        layer.load_state_dict(layers[0].state_dict())
    return layers


def step(layer, x, *graph):
    import torch

    out = layer(x, *graph)
    inputs = {"x": x, **dict(layer.named_parameters())}
    gradients = torch.autograd.grad(out, list(inputs.values()), x.detach())
    return {"output": out, **dict(zip(inputs, gradients, strict=True))}


def check(ours, theirs):
    """The output, and the gradients of the input and of every parameter."""
    assert ours.keys() == theirs.keys()
    for name, tensor in ours.items():
        assert_close(tensor.detach().numpy(), theirs[name].detach().numpy())


@pytest.mark.parametrize("width", [16, 64])
@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("graph", GRAPHS)
def test_layer(compare, graph, name, width):
    import torch

    from bench.peers.pyg_models import csr_tensor

    adjacency = graphs.pattern(graph)
    ends = torch.from_numpy(np.array(adjacency.tocoo().coords, np.int64))
    x = torch.randn(adjacency.shape[0], width, requires_grad=True)
    ours, on_edges, on_csr = twins(name, width, **LAYERS[name])
    peers = {"edges": functools.partial(step, on_edges, x, ends)}
    if name == "GCNConv":  # ChebConv takes no sparse adjacency.
        peers["csr"] = functools.partial(step, on_csr, x, csr_tensor(adjacency))
    row = Row(f"`{name}`, forward and backward", "PyG's faster form", ("edges", "csr"), 4, 2)
    compare(
        Case(graph, width=width), functools.partial(step, ours, x, ends), peers, [row], check=check
    )


@pytest.mark.parametrize("width", [16, 64])
@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("size", [1, 32, 256])
@pytest.mark.parametrize("weights", ["unweighted", "weighted"])
def test_new_batches(compare, weights, size, name, width):
    """Each call takes the next of some batches of molecule-sized graphs, so nothing can be kept."""
    import torch

    n, batches = size * GRAPH_NODES, []
    for _ in range(BATCHES):
        sources = torch.arange(n)
        targets = sources // GRAPH_NODES * GRAPH_NODES + torch.randint(GRAPH_NODES, (n,))
        batches.append(torch.stack([torch.cat([sources, targets]), torch.cat([targets, sources])]))
    x, options = torch.randn(n, width, requires_grad=True), {"K": 3} if name == "ChebConv" else {}

    extra = [torch.rand(n).repeat(2)] * (weights == "weighted")

    def stepping(layer):
        turns = itertools.cycle(batches)
        return lambda: step(layer, x, next(turns), *extra)

    ours, theirs, _ = map(stepping, twins(name, width, **options))
    row = Row(f"`{name}`, a new {weights} batch at every step", "PyG", ("pyg",), worst=1)
    compare(Case(f"{size} graphs", weights, width=width), ours, {"pyg": theirs}, [row], check=check)
