"""An accelerated model is still the user's, and runs PyG's code where the kernels do not apply."""

import copy
import functools
import gc
import inspect
import io
import pickle
import weakref
from pathlib import Path

import pytest
from extras import require
from twins import MODELS, assert_alike, features, graph, leaves, ours, outcome, pyg, torch, twins

import specgcn as sg

geometric, checkpoint = require("torch_geometric"), require("torch.utils.checkpoint").checkpoint
assert_close, ENDS = torch.testing.assert_close, graph()
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


def test_it_is_the_same_model_and_no_other_changes():
    model, other = pyg.GCN(4, 8, 2), pyg.GCN(4, 8, 2)
    state, text, before = model.state_dict(keep_vars=True), str(model), dict(vars(pyg.GCNConv))
    assert ours.routes(model)["convs.0"] == "PyG: it has not been accelerated"
    assert ours.accelerate(ours.accelerate(model)) is model
    assert ours.routes(model) == {"convs.0": "specgcn", "convs.1": "specgcn"}
    assert list(model.state_dict()) == list(state)
    assert all(state[name] is value for name, value in model.state_dict(keep_vars=True).items())
    layer, plain = model.convs[0], other.convs[0]
    assert (str(model), isinstance(layer, pyg.GCNConv)) == (text, True)
    assert inspect.signature(layer.forward) == inspect.signature(plain.forward)
    assert (type(plain), dict(vars(pyg.GCNConv))) == (pyg.GCNConv, before)


def saved_and_loaded(model):
    torch.save(model, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@each_model
@pytest.mark.parametrize("duplicate", [copy.deepcopy, saved_and_loaded])
def test_a_copy_is_accelerated_and_apart(make, duplicate):
    (fast, plain), x = twins(make()), features(9, 4)
    fast(x, ENDS)
    again = duplicate(fast)
    for parameter in fast.parameters():
        parameter.data.zero_()
    assert_alike((again, plain), x, ENDS)


def test_shallow_copies_and_layers_of_the_same_type():
    layer, x = ours.accelerate(pyg.GCNConv(4, 3)), torch.randn(9, 4)
    for replica in (copy.copy(layer), layer._replicate_for_data_parallel()):
        replica._parameters = {"bias": torch.ones(3)}
        assert_close(replica(x, ENDS), layer(x, ENDS) + 1)
    assert ours.routes(pickle.loads(pickle.dumps(type(layer)(4, 3)))) == {"": "specgcn"}


def test_a_deleted_model_takes_its_graph_along():
    layer = ours.accelerate(pyg.SAGEConv(4, 3))
    layer(torch.randn(9, 4), graph(seed=41))
    kept = [weakref.ref(entry.value) for entry in layer.specgcn_memory._entries.values()]
    del layer
    gc.collect()
    assert [entry() for entry in kept] == [None]


@each_model
def test_a_changed_graph_never_gets_a_stale_answer(make):
    pair, ends, x = twins(make()), graph(), features(9, 4)
    with torch.inference_mode():
        pair[0](x, ends)
    for node in (7, 0):
        ends.numpy()[1, 2] = node  # Torch does not notice this.
        assert_alike(pair, x, ends)


def test_cached_means_what_it_does_in_pyg():
    pair, x = twins(pyg.GCNConv(4, 3, cached=True)), features(9, 4)
    for seed in (0, 1):
        assert_alike(pair, x, graph(seed=seed))
    assert_close(pair[0]._cached_edge_index, pair[1]._cached_edge_index)
    assert_close(pair[0](x, graph(seed=1)), pair[0](x, graph(seed=0)))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_neither_the_cache_nor_the_graphs_form_changes_a_bit():
    ends = ENDS[:, ENDS[0] != ENDS[1]].unique(dim=1)
    layer, x = ours.accelerate(pyg.GCNConv(16, 32)), torch.randn(9, 16)
    out = layer(x, ends)
    assert torch.equal(layer(x, geometric.utils.to_torch_csr_tensor(ends.flip(0), size=9)), out)
    layer.cached = True
    assert all(torch.equal(layer(x, ends), out) for _ in range(2))


def test_a_pickle_is_accelerated_in_a_new_process(run_python, tmp_path):
    model, x = ours.accelerate(MODELS["GAT"]()), torch.randn(9, 4)
    torch.save((model, x, ENDS, model(x, ENDS).detach()), tmp_path / "model.pt")
    run_python(
        f"""
        import sys
        sys.path.append({str(Path(__file__).parent.parent)!r})
        __import__("extras").require_pyg()
        import torch
        model, x, ends, out = torch.load({str(tmp_path / "model.pt")!r}, weights_only=False)
        assert torch.equal(model(x, ends), out)
        assert set(sys.modules["specgcn.torch"].routes(model).values()) == {{"specgcn"}}
        """
    )


@each_model
@pytest.mark.parametrize("aggr", ["add", "max"])
def test_no_message_is_stored(make, aggr):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, op, types, arguments=(), options=None):
            out = op(*arguments, **options or {})
            self.size = max([self.size, *(leaf.numel() for leaf in leaves(out))])
            return out

    sizes, ends = [], graph(edges=500)
    for model in twins(make(aggr) if make in (MODELS["SAGE"], MODELS["GIN"]) else make()):
        with Largest() as mode:
            outcome(model, features(9, 4), ends)
        sizes.append(mode.size)
    assert sizes[0] <= 2 * (500 + 9) < 8 * 400 <= sizes[1]


@pytest.mark.parametrize("stage", ["propagate", "message", "aggregate", "edge_update"])
@pytest.mark.parametrize("when", ["forward_pre_hook", "forward_hook"])
def test_hooks_run_for_as_long_as_they_are_there(stage, when):
    pair, x, calls = twins(pyg.GATConv(4, 3)), features(9, 4), []
    handle = getattr(pair[0], f"register_{stage}_{when}")(lambda *_: calls.append(1))
    assert_alike(pair, x, ENDS, route="PyG: it has a hook")
    handle.remove()
    assert_alike(pair, x, ENDS)
    assert calls == [1]


@pytest.mark.parametrize(
    ("make", "child"),
    [
        (lambda: pyg.GCNConv(4, 9), "lin"),
        (lambda: pyg.SAGEConv(4, 1), "lin_l"),
        (lambda: pyg.SGConv(4, 1), "lin"),
        (lambda: pyg.GATConv(4, 4), "lin"),
        (lambda: pyg.GINConv(pyg.MLP([4, 1, 2])), "nn"),
        (lambda: pyg.GINConv(pyg.MLP([4, 1, 2])), "nn.lins.0"),
    ],
)
def test_a_dense_layer_with_a_hook_is_called_in_its_place(make, child):
    pair = twins(make())
    for layer in pair:
        layer.get_submodule(child).register_forward_hook(lambda module, given, out: out.tanh())
    assert_alike(pair, features(9, 4), ENDS)


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GraphConv", "GATConv", "SGConv"])
def test_lazy_sizes(name):
    """A checkpoint repeats the first call, and needs it to take the same steps."""
    x = features(9, 16)
    assert_alike(twins(getattr(pyg, name)(-1, 3)), x, ENDS)
    checkpoint(
        ours.accelerate(getattr(pyg, name)(-1, 3).double()), x, ENDS, use_reentrant=False
    ).sum().backward()
    assert x.grad.any()


@pytest.mark.parametrize(
    "make",
    [
        lambda: pyg.GINConv(pyg.MLP([16, 2, 16])),
        lambda: pyg.GINConv(pyg.MLP([16, 16]), aggr="max"),
        lambda: pyg.SAGEConv(16, 16).requires_grad_(False),
        lambda: pyg.APPNP(2, 0.1),
    ],
)
def test_a_residual_in_place(make, monkeypatch):
    monkeypatch.setattr("specgcn.torch._dense._FEWEST_PRODUCTS", 0)
    x, weights, found = features(9, 16), features(30).exp(), []
    for layer in twins(make()):
        hidden = 2 * x
        hidden += layer(hidden, ENDS, *[weights] * isinstance(layer, pyg.APPNP))
        found.append(torch.autograd.grad(hidden.sin().sum(), x))
    assert_close(*found)


def test_features_from_inference_mode_can_be_trained_on():
    with torch.inference_mode():
        x = features(9, 16, learned=False)
    assert_alike(twins(pyg.SGConv(16, 2)), x, ENDS)


class Squaring(pyg.SAGEConv):
    def message(self, x_j):
        return x_j * x_j


class Doubling(pyg.SAGEConv):
    def propagate(self, *arguments, **options):
        return 2 * super().propagate(*arguments, **options)


class Renamed(pyg.SAGEConv):
    def __init__(self):
        super().__init__(4, 3)


def test_a_subclass_keeps_its_own_steps():
    x = features(9, 4)
    assert_alike(twins(Squaring(4, 3)), x, ENDS, route="PyG: it has its own message")
    assert_alike(pair := twins(Renamed()), x, ENDS)
    assert isinstance(saved_and_loaded(pair[0]), Renamed)
    for layer in pair:
        layer.message = functools.wraps(layer.message)(lambda x_j: -x_j)
    assert_alike(pair, x, ENDS, route="PyG: it has its own message")
    fast, plain = twins(Doubling(4, 3))
    assert_alike((copy.deepcopy(fast), plain), x, ENDS, route="PyG: it has its own propagate")


@pytest.mark.parametrize("step", ["message", "forward"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_patch_of_pygs_class_is_followed(monkeypatch, step, when):
    original, layer = getattr(pyg.SAGEConv, step), pyg.SAGEConv(4, 3)
    pair = twins(layer) if when == "after" else None
    monkeypatch.setattr(pyg.SAGEConv, step, lambda *a, **k: 2 * original(*a, **k))
    assert_alike(pair or twins(layer), features(9, 4), ENDS, route=f"PyG: it has its own {step}")


def test_an_untested_pyg_is_left_alone(monkeypatch):
    stored = pickle.dumps(ours.accelerate(pyg.GCNConv(4, 3)))
    monkeypatch.setattr(geometric, "__version__", "9.0.0")
    with pytest.warns(UserWarning, match="this is 9.0.0"):
        layer = ours.accelerate(pyg.GCNConv(4, 3))
    assert type(layer) is type(pickle.loads(stored)) is pyg.GCNConv
    assert "9.0.0" in ours.routes(layer)[""]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("make", "arguments", "reason"),
    [
        (lambda: pyg.SAGEConv(4, 3, aggr=["mean", "std"]), (ENDS,), "aggregation"),
        (lambda: pyg.GCNConv(4, 3, aggr="mean"), (ENDS,), "aggregation"),
        (lambda: pyg.GATConv(4, 3, edge_dim=2), (ENDS, features(30, 2)), "edge features"),
        (lambda: pyg.GATConv(4, 3, flow="target_to_source"), (ENDS,), "reversed"),
        (lambda: pyg.GCNConv(4, 3), (ENDS, torch.rand(30)), "another type"),
        (
            lambda: pyg.SAGEConv(4, 3, "max"),
            (features(9, 9, learned=False).to_sparse_csr(),),
            "own",
        ),
        (lambda: pyg.GATv2Conv(4, 3), (ENDS,), "no kernels for GATv2Conv"),
    ],
)
def test_what_is_not_covered_runs_in_pyg(make, arguments, reason):
    assert_alike(twins(make()), features(9, 4), *arguments, route=reason)


@pytest.mark.parametrize("where", ["meta", "cuda"])
@each_model
def test_tensors_that_are_not_on_the_cpu_run_in_pyg(make, where):
    if where == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    pair, x = twins(make()), features(9, 4)
    for layer in (layer for model in pair for layer in model.convs):
        layer.add_self_loops = where == "cuda"  # PyG cannot look for loops without data.
    assert_alike(pair, x, ENDS)
    moved = [outcome(model.to(where), x.to(where), ENDS.to(where)) for model in pair]
    assert_close(*moved)
    assert set(ours.routes(pair[0]).values()) == {"PyG: x is not on the CPU"}


def test_autocast_and_torch_func_run_in_pyg():
    pair, x = twins(MODELS["GAT"]()), features(9, 4)
    assert_close(*(torch.func.jacfwd(model)(x, ENDS) for model in pair))
    with torch.autocast("cpu"):
        assert_alike([model.float() for model in pair], x.float(), ENDS, route="autocast")


@pytest.mark.parametrize("aggr", ["mean", "max"])
def test_batched_gradients_and_checkpoints(aggr, monkeypatch):
    monkeypatch.setattr("specgcn.torch._dense._FEWEST_PRODUCTS", 0)
    layers = [
        (pyg.GATConv(4, 3, 2, dropout=0.3), "x, e -> x"),
        (pyg.SAGEConv(6, 2, aggr), "x, e -> x"),
    ]
    x, found = features(9, 4), []
    for model in twins(pyg.Sequential("x, e", layers)):
        torch.manual_seed(0)
        out = checkpoint(model, x, ENDS, use_reentrant=False)
        with torch.autograd.graph.save_on_cpu(pin_memory=False):
            second = model(x, ENDS)
        batch = torch.autograd.grad(second, x, features(3, 9, 2), is_grads_batched=True)
        found.append((batch, torch.autograd.grad(out.sin().sum(), x)))
    assert_close(*found)


def test_pygs_edge_index_and_sparse_features():
    x = features(9, 4, learned=False).relu()
    ends = geometric.EdgeIndex(ENDS, sparse_size=(9, 9)).sort_by("col")[0]
    for make in (*MODELS.values(), lambda: pyg.GraphConv(4, 3)):
        assert_alike([layer.float() for layer in twins(make())], x.float(), ends)
    assert_alike(twins(pyg.GCNConv(4, 3)), x.to_sparse(), ENDS)


@pytest.mark.parametrize("loops", [True, False])
def test_attention_weights(loops):
    pair = twins(pyg.GATConv(4, 3, 2, dropout=0.3, add_self_loops=loops))
    assert_alike(pair, features(9, 4), ENDS, return_attention_weights=True)
    assert_alike(pair, features(9, 4), ENDS, return_attention_weights=False)
    x, found = features(9, 4), []
    for layer in pair:
        out, (_, weights) = layer.eval()(x, ENDS, return_attention_weights=True)
        assert torch.equal(out, layer(x, ENDS))
        found.append(torch.autograd.grad(out.sin().sum(), weights))
    assert_close(*found)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["GCN", "SAGE", "GAT"])
def test_a_csr_tensor_with_repeats(name):
    adjacency = geometric.EdgeIndex(ENDS, sparse_size=(9, 9)).sort_by("row")[0].to_sparse_csr()
    assert_alike([model.float() for model in twins(MODELS[name]())], torch.randn(9, 4), adjacency)


@pytest.mark.parametrize("normalization", [None, "sym", "rw"])
def test_chebconv_with_lambda_max_and_with_negative_weights(normalization):
    pair, x = twins(pyg.ChebConv(4, 3, 3, normalization)), features(18, 4)
    ends, batch = torch.cat([ENDS, ENDS + 9], 1), torch.arange(18) // 9
    largest = 3 + features(2, learned=False).abs()
    for lambda_max in (2.5, largest[0], largest, largest.clone().requires_grad_()):
        assert_alike(pair, x, ends, None, batch, lambda_max)
    weights = torch.tensor([-9.0, 9.5, -9, 9.5], dtype=torch.float64)
    assert_alike(
        pair, x, torch.tensor([[0, 0, 1, 1], [1, 2, 0, 2]]).repeat(1, 2), weights.repeat(2)
    )


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv"])
def test_mistakes_are_errors_as_in_pyg(name):
    layer, x = ours.accelerate(getattr(pyg, name)(4, 3)), torch.randn(9, 4)
    for arguments in [(x, ENDS + 2), (x, ENDS - 1), (x, ENDS.T), (x, ENDS.float()), (x.T, ENDS)]:
        with pytest.raises((IndexError, ValueError, RuntimeError)):
            layer(*arguments)
    with pytest.raises(TypeError, match="Module"):
        ours.accelerate(sg.nn.GCN())
