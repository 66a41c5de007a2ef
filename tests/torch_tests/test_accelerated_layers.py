"""Each accelerated layer against PyG's own, over its options and the forms of its arguments."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from twins import assert_alike, features, graph, pyg, torch, twins

flag, width = st.booleans(), st.sampled_from([1, 3, 8, 21])
aggregation = st.sampled_from(["add", "mean", "max"])
GCN_LIKE = {"cached": flag, "add_self_loops": flag, "normalize": flag}
OPTIONS = {
    "GCNConv": GCN_LIKE | {"improved": flag, "bias": flag},
    "ChebConv": {
        "K": st.integers(1, 4),
        "normalization": st.sampled_from([None, "sym", "rw"]),
        "bias": flag,
    },
    "SGConv": {"K": st.integers(1, 3), "cached": flag, "add_self_loops": flag, "bias": flag},
    "TAGConv": {"K": st.integers(0, 3), "normalize": flag, "bias": flag},
    "APPNP": GCN_LIKE
    | {
        "K": st.integers(1, 4),
        "alpha": st.sampled_from([0, 0.2]),
        "dropout": st.sampled_from([0, 0.3]),
    },
    "GCN2Conv": GCN_LIKE
    | {"alpha": st.just(0.2), "theta": st.just(0.5), "layer": st.just(2), "shared_weights": flag},
    "SAGEConv": {"aggr": aggregation}
    | dict.fromkeys(["normalize", "root_weight", "project", "bias"], flag),
    "GraphConv": {"aggr": aggregation, "bias": flag},
    "GINConv": {"aggr": aggregation, "eps": st.sampled_from([0, 0.4]), "train_eps": flag},
    "GATConv": {
        "heads": st.sampled_from([1, 2, 5]),
        "negative_slope": st.sampled_from([0.2, 2.0]),
        "dropout": st.sampled_from([0, 0.4, 1]),
    }
    | dict.fromkeys(["concat", "add_self_loops", "bias", "residual"], flag),
}
BIPARTITE = ("SAGEConv", "GraphConv", "GINConv", "GATConv")
UNWEIGHTED = ("SAGEConv", "GINConv", "GATConv")
NETWORKS = [
    lambda a, b: pyg.MLP([a, b, b], norm=None),
    lambda a, b: torch.nn.Sequential(torch.nn.Linear(a, b), torch.nn.Tanh(), pyg.Linear(b, 2)),
    lambda a, b: torch.nn.Sequential(torch.nn.Tanh(), torch.nn.Linear(a, b)),
    torch.nn.Linear,
    lambda a, b: torch.tanh,
]


def draw_layer(draw, name, inputs, **fixed):
    torch.manual_seed(draw(st.integers(0, 9)))
    options, outputs = draw(st.fixed_dictionaries(OPTIONS[name])) | fixed, draw(width)
    if name == "GCNConv":
        options["add_self_loops"] &= options["normalize"]
    if name == "APPNP" and not options["normalize"]:
        options["dropout"] = 0
    if name == "GINConv":
        return pyg.GINConv(draw(st.sampled_from(NETWORKS))(inputs, outputs), **options)
    sizes = {"APPNP": (), "GCN2Conv": (inputs,)}.get(name, (inputs, outputs))
    return getattr(pyg, name)(*sizes, **options)


def draw_graph(draw, senders, receivers):
    edges, seed = draw(st.sampled_from([30, 30, 30, 1, 0])), draw(st.integers(0, 99))
    return graph(senders, receivers, edges, seed)


def draw_weights(draw, name, ends):
    if name in UNWEIGHTED or not draw(flag):
        return ()
    return ((0.2 + torch.rand(ends.shape[1], dtype=torch.float64)).requires_grad_(draw(flag)),)


def draw_features(draw, *shape):
    """Whole numbers have ties for a maximum, among them zeros."""
    x = features(*shape, learned=False)
    return (x.round() if draw(flag) else x).requires_grad_(draw(flag))


def check(draw, name, layer, x, *arguments, **options):
    """Twice, as the second call finds what the first has kept. The core takes any dense product."""
    pair = twins(layer.train(draw(flag)))
    initial = [features(len(x) + 1, x.shape[1])] if name == "GCN2Conv" else []
    with mock.patch("specgcn.torch._dense._FEWEST_PRODUCTS", draw(st.sampled_from([0, 2**60]))):
        for order in (1, draw(st.sampled_from([1, 2]))):
            assert_alike(pair, x, *initial, *arguments, order=order, **options)


def seeded(test):
    return settings(max_examples=25, deadline=None)(given(data=st.data())(test))


@pytest.mark.parametrize("name", OPTIONS)
@seeded
def test_an_edge_list(name, data):
    draw = data.draw
    inputs, ends = draw(width), draw_graph(draw, 9, 9)
    if draw(flag):
        ends = torch.cat([ends, ends.flip(0)], 1)
    flow = "target_to_source" if name != "GATConv" and draw(flag) else "source_to_target"
    batch = (2,) if name not in ("GATConv", "GCN2Conv") and draw(flag) else ()
    layer, x = draw_layer(draw, name, inputs, flow=flow), draw_features(draw, *batch, 9, inputs)
    check(draw, name, layer, x, ends, *draw_weights(draw, name, ends))


@pytest.mark.parametrize("name", BIPARTITE)
@seeded
def test_a_bipartite_graph(name, data):
    draw, senders, receivers = data.draw, 9, data.draw(st.sampled_from([4, 9, 13]))
    inputs = draw(width)
    sizes = (inputs, draw(width)) if name != "GINConv" and draw(flag) else inputs
    own = draw_features(draw, receivers, inputs if sizes == inputs else sizes[1])
    own = own if draw(flag) else None
    # PyG sizes the softmax by the senders if the receivers have no features.
    reach = min(senders, receivers) if own is None and name == "GATConv" else receivers
    ends, x = draw_graph(draw, senders, reach), draw_features(draw, senders, inputs)
    size = (senders, receivers) if own is None or draw(flag) else None
    weights = draw_weights(draw, name, ends)
    check(draw, name, draw_layer(draw, name, sizes), (x, own), ends, *weights, size=size)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "ChebConv"])
@settings(max_examples=10, deadline=None)
@given(data=st.data())
def test_a_sparse_adjacency(name, data):
    draw = data.draw
    inputs, ends = draw(width), graph(seed=draw(st.integers(0, 99)))
    values = 0.2 + torch.rand(ends.shape[1], dtype=torch.float64)
    adjacency = torch.sparse_coo_tensor(ends, values, (9, 9)).coalesce()
    fixed = {"aggr": draw(st.sampled_from(["add", "mean"]))} if "aggr" in OPTIONS[name] else {}
    pair = twins(draw_layer(draw, name, inputs, **fixed))
    initial = [features(9, inputs)] if name == "GCN2Conv" else []
    adjacency = adjacency.to_sparse_csr() if draw(flag) else adjacency
    assert_alike(pair, features(9, inputs), *initial, adjacency)
