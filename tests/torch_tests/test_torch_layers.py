"""GCNConv and ChebConv against PyG's, and the graph that they keep."""

import copy
import pickle

import pytest
from extras import require, require_pyg

import specgcn as sg

torch, ours, pyg = require("torch"), require("specgcn.torch"), require_pyg()
assert_close = torch.testing.assert_close
N = 20
LAYERS = [
    ("GCNConv", {}),
    ("GCNConv", {"improved": True, "bias": False}),
    ("GCNConv", {"add_self_loops": False}),
    ("GCNConv", {"normalize": False}),
    ("GCNConv", {"flow": "target_to_source"}),
    ("ChebConv", {"K": 1}),
    ("ChebConv", {"K": 4}),
    ("ChebConv", {"K": 3, "normalization": "rw", "flow": "target_to_source"}),
    ("ChebConv", {"K": 3, "normalization": None, "bias": False}),
]
each_layer = pytest.mark.parametrize(("name", "options"), LAYERS, ids=str)


def pair(name, options, device="cpu", sizes=(5, 3)):
    """Our layer and PyG's, with the same parameters."""
    torch.manual_seed(0)
    layers = [
        getattr(library, name)(*sizes, **options).double().to(device) for library in (ours, pyg)
    ]
    if layers[1].bias is not None:
        layers[1].bias.data.normal_()
    layers[0].load_state_dict(layers[1].state_dict())
    return layers


def graph(device="cpu", seed=0):
    """Directed, with repeated edges, loops, isolated nodes, and nodes that only send or receive."""
    generator = torch.Generator().manual_seed(seed)
    ends = torch.randint(2, N - 2, (2, 60), generator=generator)
    ends = torch.cat(
        [ends[:, ends[0] != ends[1]], torch.tensor([[3, 4, 0, 5, 6, 6], [3, 4, 5, 1, 7, 7]])], 1
    )
    return ends.to(device), (0.2 + torch.rand(ends.shape[1], generator=generator)).double().to(
        device
    )


def features(*shape, device="cpu"):
    return torch.randn(*shape, dtype=torch.float64, device=device, requires_grad=True)


def assert_agree(layers, *arguments, learned=(), **options):
    found = []
    for layer in layers:
        out = layer(*arguments, **options)
        gradients = torch.autograd.grad(
            out.sin().sum(), [*learned, *layer.parameters()], materialize_grads=True
        )
        found.append((out, *gradients))
    # Where a degree is 0, PyG's gradient for a weight is NaN.
    assert_close(found[0], tuple(torch.where(b.isnan(), a, b) for a, b in zip(*found, strict=True)))
    assert all(tensor.isfinite().all() for tensor in (*found[0], found[1][0]))


@each_layer
@pytest.mark.parametrize("weights", ["none", "fixed", "learned"])
@pytest.mark.parametrize(("batch", "sizes"), [((), (5, 3)), ((2,), (2, 6))])
def test_outputs_and_gradients_are_those_of_pyg(device, name, options, weights, batch, sizes):
    (ends, weight), x = graph(device), features(*batch, N, sizes[0], device=device)
    learned = [x, weight.requires_grad_()] if weights == "learned" else [x]
    assert_agree(
        pair(name, options, device, sizes),
        x,
        ends,
        None if weights == "none" else weight,
        learned=learned,
    )


@each_layer
@pytest.mark.parametrize("repeats", [True, False])
def test_an_unweighted_undirected_graph(device, name, options, repeats):
    ends, x = graph(device)[0], features(N, 5, device=device)
    ends = torch.cat([ends, ends.flip(0)], 1)
    for sizes in ((5, 3), (5, 6)):
        assert_agree(
            pair(name, options, device, sizes),
            x,
            ends if repeats else ends.unique(dim=1),
            learned=[x],
        )


def test_a_lambda_max_for_each_graph_of_a_batch(device):
    (ends, weight), layers = (
        graph(device),
        pair("ChebConv", {"K": 3, "normalization": None}, device),
    )
    arguments = features(2 * N, 5, device=device), torch.cat([ends, ends + N], 1), weight.repeat(2)
    batch, largest = torch.arange(2 * N, device=device) // N, torch.tensor([9.0, 14]).to(weight)
    assert_agree(layers, *arguments, batch, largest)
    assert_agree(layers, *arguments, lambda_max=11.0)
    assert_agree(layers, *arguments, batch, largest.requires_grad_(), learned=[largest])


@each_layer
@pytest.mark.parametrize("weights", ["none", "fixed", "learned"])
def test_the_meta_device(name, options, weights):
    """Tensors without data stand in for a GPU's. Torch refuses to mix them with the CPU's."""
    (ends, weight), x = graph("meta"), features(2, N, 5, device="meta")
    layer = pair(name, options, "meta")[0]
    given = x, ends, None if weights == "none" else weight.requires_grad_(weights == "learned")
    outputs = [layer(*given)]
    if name == "ChebConv":  # lambda_max may stay on the CPU.
        batch = torch.zeros(N, dtype=torch.int64, device="meta")
        outputs += [layer(*given, batch, torch.full(shape, 2.0)) for shape in ((), (2,))]
    for out in outputs:
        (gradient,) = torch.autograd.grad(out.sum(), x)
        assert (out.shape, gradient.shape) == ((2, N, 3), x.shape)
        assert (out.is_meta, gradient.is_meta) == (True, True)


@pytest.mark.parametrize(("name", "options"), [LAYERS[0], LAYERS[6]], ids=str)
@pytest.mark.parametrize("edges", [0, 1, 2])
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_weights_that_are_a_column_of_a_table(device, name, options, edges, dtype):
    """bfloat16 is compared in torch, as the weights on a GPU are."""
    layer, x = pair(name, options, device)[0], features(N, 5, device=device)
    ends = graph(device)[0][:, :edges]
    column = torch.arange(3 * edges, dtype=dtype, device=device).reshape(edges, 3)[:, 1]
    assert_close(layer(x, ends, column), layer(x, ends, x.new_tensor(column.tolist())))


@pytest.mark.parametrize("options", [options for _, options in LAYERS[:4]], ids=str)
@pytest.mark.parametrize("layout", ["sparse_coo", "sparse_csr"])
def test_a_sparse_adjacency(device, options, layout):
    ends, weight = graph(device)
    adjacency = (
        torch.sparse_coo_tensor(ends, weight, (N, N))
        .coalesce()
        .to_sparse(layout=getattr(torch, layout))
    )
    x = features(N, 5, device=device)
    assert_agree(pair("GCNConv", options, device), x, adjacency, learned=[x])


@each_layer
def test_our_graph_sparse_features_and_other_indices(device, name, options):
    ends, weight = graph()
    G = sg.Graph.from_edges(*ends.numpy(), weight.numpy(), N, directed=True, duplicates="sum")
    (layer, theirs), x = pair(name, options, device), features(N, 5, device=device).relu().detach()
    ends, weight = ends.to(device), weight.to(device)
    expected = theirs(x, ends, weight)
    slopes = torch.autograd.grad(expected.square().sum(), list(theirs.parameters()))
    for arguments in [(x, G), (x.to_sparse_csr(), ends.int(), weight), (x.to_sparse(), G)]:
        assert_close(out := layer(*arguments), expected)
        assert_close(torch.autograd.grad(out.square().sum(), list(layer.parameters())), slopes)


@pytest.mark.parametrize("name", ["GCNConv", "ChebConv"])
def test_second_derivatives_reach_the_edge_weights(device, name):
    layer, (ends, weight) = (
        pair(name, {"K": 3} if name == "ChebConv" else {}, device)[0],
        graph(device),
    )
    inputs = features(N, 5, device=device), weight.requires_grad_()
    assert torch.autograd.gradgradcheck(
        lambda x, w: layer(x, ends, w), inputs, fast_mode=True, nondet_tol=1e-10
    )


@each_layer
def test_state_repr_and_seeded_weights_are_those_of_pyg(name, options):
    states = []
    for library in (ours, pyg):
        torch.manual_seed(1)
        layer = getattr(library, name)(5, 3, **options)
        states.append((repr(layer), list(layer.state_dict()), layer.state_dict()))
    assert states[0][:2] == states[1][:2]
    assert_close(states[0][2], states[1][2])


def test_a_high_degree_loses_nothing_in_float32():
    path = torch.stack([torch.arange(299), torch.arange(1, 300)])
    ends, x = torch.cat([path, path.flip(0)], 1), 20 + torch.arange(300.0).sin()[:, None]
    layer = ours.ChebConv(1, 1, K=302, bias=False)
    for degree, linear in enumerate(layer.lins):
        linear.weight.data.fill_(degree == 301)
    single, double = layer(x, ends), layer.double()(x.double(), ends)
    assert_close(single.double(), double, rtol=2e-7, atol=0)


def test_lazy_sizes_copies_and_empty_graphs():
    layer, ends, x = ours.GCNConv(-1, 3), graph()[0], torch.randn(N, 7)
    out = layer(x, ends)
    for other in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert_close(other(x, ends), out)
    assert_close(layer(x, ends[:, :0]), layer.lin(x))
    assert ours.ChebConv(-1, 3, 2)(x[:0], ends[:, :0]).shape == (0, 3)


@pytest.mark.parametrize(("name", "options"), [LAYERS[0], LAYERS[6]], ids=str)
def test_a_changed_graph_never_gets_a_stale_answer(name, options):
    (layer, theirs), (ends, weight), x = pair(name, options), graph(), features(N, 5)
    layer.cached = True
    with torch.inference_mode():
        layer(x, ends, weight)
    for array, value in [(ends, 9), (weight, 3.5), (ends, 11), (weight, -0.1)]:
        array.numpy().flat[2] = value  # Torch does not notice this.
        assert_agree((layer, theirs), x, ends, weight, learned=[x])
    assert_agree((layer, theirs), x, ends, weight.requires_grad_(), learned=[weight])
    assert_agree((layer, theirs), x, ends)
    assert_agree((layer, theirs), features(N + 1, 5), ends)


def test_layers_prepare_an_unchanged_graph_once(monkeypatch):
    calls, build, (ends, _) = [], sg._core.pattern_of_edges, graph(seed=7)
    monkeypatch.setattr(sg._core, "pattern_of_edges", lambda *a: calls.append(a) or build(*a))
    for layer in [ours.GCNConv(4, 4), ours.GCNConv(4, 4)] * 2:
        layer(torch.ones(N, 4), ends.clone())
    assert len(calls) == 1


@each_layer
@pytest.mark.parametrize("sizes", [(5, 3), (5, 8)])
def test_autocast_and_half_precision(device, name, options, sizes):
    layers, ends = [layer.float() for layer in pair(name, options, device, sizes)], graph(device)[0]
    x = torch.randn(N, 5, device=device)
    with torch.autocast(device):
        assert_close(*(layer(x, ends) for layer in layers), atol=0.1, rtol=0.05)
    assert_close(*(layer.half()(x.half(), ends) for layer in layers), atol=0.02, rtol=0.01)


def test_a_model_compiles_and_nan_passes_through():
    (first, theirs), (ends, weight), x = pair("GCNConv", {}), graph(), features(N, 5)
    second = pair("ChebConv", {"K": 3}, sizes=(3, 2))[0]

    def model(x, ends):
        return second(first(x, ends).relu(), ends)

    compiled = torch.compile(model, backend="aot_eager")
    for edges in (ends, torch.cat([ends, ends.flip(0)], 1)):
        outputs = [f(x, edges) for f in (compiled, model)]
        assert_close(*((out, torch.autograd.grad(out.sum(), x)) for out in outputs))
    weight[0] = torch.nan
    assert_close(first(x, ends, weight), theirs(x, ends, weight), equal_nan=True)


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="torch 2.16 has no tracing")
def test_tracing_is_refused_since_it_would_keep_one_graph():
    with pytest.raises(RuntimeError, match="freeze"):
        torch.jit.trace(ours.GCNConv(2, 2), (X, ENDS))


X, ENDS = torch.ones(3, 2), torch.tensor([[0, 1], [1, 2]])


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda library: library.GCNConv(2, 2, add_self_loops=True, normalize=False), ValueError),
        (lambda library: library.GCNConv(2, 2, flow="up"), ValueError),
        (lambda library: library.ChebConv(2, 2, 0), AssertionError),
        (lambda library: library.ChebConv(2, 2, 1, "left"), AssertionError),
        (lambda library: library.GCNConv(2, 2)((X, X), ENDS), ValueError),
        (lambda library: library.GCNConv(2, 2, normalize=False)(X, ENDS.float()), ValueError),
        (lambda library: library.GCNConv(2, 2, normalize=False)(X, ENDS[:1]), ValueError),
        (lambda library: library.GCNConv(2, 2, normalize=False)(X, ENDS.flip(0) + 1), IndexError),
        (lambda library: library.GCNConv(2, 2, normalize=False)(X, ENDS - 1), IndexError),
        (
            lambda library: library.GCNConv(2, 2, flow="target_to_source")(
                X, torch.eye(3).to_sparse()
            ),
            ValueError,
        ),
    ],
)
@pytest.mark.parametrize("library", [ours, pyg], ids=["ours", "pyg"])
def test_the_refusals_of_pyg(call, error, library):
    with pytest.raises(error):
        call(library)
