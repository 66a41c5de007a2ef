"""PyG's and torch's tools, on accelerated models and on the two drop-in layers."""

import pickle

import pytest
from extras import require
from twins import MODELS, assert_alike, features, graph, ours, outcome, pyg, torch, twins

explain, utils = require("torch_geometric.explain"), require("torch_geometric.utils")
assert_close, ENDS = torch.testing.assert_close, graph()
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


def edge_mask(model, x, algorithm=None):
    torch.manual_seed(0)
    task = {"mode": "regression", "task_level": "node", "return_type": "raw"}
    algorithm = algorithm or explain.GNNExplainer(epochs=3)
    explainer = explain.Explainer(model, algorithm, "model", task, edge_mask_type="object")
    return explainer(x, ENDS, index=1).edge_mask


@each_model
def test_an_explainer_finds_what_it_does_in_pyg(make):
    pair, x = [model.float() for model in twins(make())], torch.randn(9, 4)
    found, expected = (edge_mask(model, x) for model in pair)
    assert_close(found, expected)
    assert found.count_nonzero() > 3
    assert_alike(pair, x, ENDS)


def test_the_attention_explainer():
    pair, x = twins(MODELS["GAT"]()), features(9, 4)
    assert_close(*(edge_mask(model, x, explain.AttentionExplainer()) for model in pair))


@pytest.mark.parametrize("first", ["accelerate", "to_hetero"])
@pytest.mark.parametrize("make", [pyg.GraphSAGE, pyg.GAT])
def test_to_hetero(make, first):
    kinds = [("a", "to", "b"), ("b", "to", "a"), ("a", "to", "a")]
    ends = dict(zip(kinds, [graph(9, 5), graph(5, 9), graph()], strict=True))
    options, pair = {"add_self_loops": False} if make is pyg.GAT else {}, []
    for speed_up in (ours.accelerate, lambda model: model):
        torch.manual_seed(0)
        model = make((-1, -1), 6, 2, **options).double()
        model = speed_up(model) if first == "accelerate" else model
        model = pyg.to_hetero(model, (["a", "b"], kinds))
        pair.append(model if first == "accelerate" else speed_up(model))
    assert_alike(pair, {"a": features(9, 4), "b": features(5, 3)}, ends)


class Everything(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weighted = torch.nn.ModuleList(
            [
                pyg.GCNConv(4, 4),
                pyg.ChebConv(4, 4, 3),
                pyg.GraphConv(4, 4, "max"),
                pyg.APPNP(2, 0.1),
            ]
        )
        self.plain = torch.nn.ModuleList(
            [pyg.SAGEConv(4, 4), pyg.GATConv(4, 2, 2), pyg.GINConv(pyg.MLP([4, 1, 4], norm=None))]
        )

    def forward(self, x, ends, weights):
        for layer in self.weighted:
            x = x + layer(x, ends, weights).tanh()
        for layer in self.plain:
            x = x + layer(x, ends).tanh()
        return x


@pytest.mark.parametrize("learned", [False, True])
def test_a_compiled_model_is_one_graph_on_our_kernels(learned):
    from torch._dynamo.backends.debugging import aot_eager

    (fast, plain), graphs = twins(Everything()), []

    def backend(module, inputs):
        graphs.append(module.print_readable(print_output=False))
        return aot_eager(module, inputs)

    fast.compile(backend=backend, fullgraph=True)
    for seed in (0, 1):
        weights = (0.5 + torch.rand(30, dtype=torch.float64)).requires_grad_(learned)
        assert_alike((fast, plain), features(9, 4), graph(seed=seed), weights)
    (text,) = graphs
    assert "specgcn.attend" in text
    assert "scatter" not in text


def test_a_layer_compiles_once_for_graphs_of_any_size():
    pair = twins(pyg.GATConv(4, 3))
    pair[0].compile(backend="aot_eager", dynamic=True, fullgraph=True)
    assert_alike(pair, features(9, 4), ENDS)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_alike(pair, features(12, 4), graph(12, 12, 50))


def export(model, example, strict=False):
    return torch.export.export(model, example, strict=strict).module()


needs_jit = pytest.mark.skipif(
    not hasattr(torch.jit, "trace"), reason="torch 2.16 has no TorchScript"
)


@pytest.mark.parametrize(
    "record",
    [
        export,
        pytest.param(lambda *a: export(*a, strict=True), id="strict"),
        pytest.param(lambda m, a: torch.fx.experimental.proxy_tensor.make_fx(m)(*a), id="make_fx"),
        pytest.param(lambda m, a: torch.jit.trace(m, a), marks=needs_jit, id="trace"),
        pytest.param(lambda m, _: torch.jit.script(m), marks=needs_jit, id="script"),
    ],
)
def test_a_recorded_program_is_pygs(record):
    (fast, plain), x = twins(pyg.GraphSAGE(4, 8, 2)), features(9, 4, learned=False)
    program = record(fast, (x, ENDS))
    assert "specgcn" not in program.code
    assert_close(program(x, graph(seed=1)), plain(x, graph(seed=1)))
    assert_alike((fast, plain), x, ENDS)


class Mixed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = ours.GCNConv(4, 5), pyg.SAGEConv(5, 2)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


def test_pygs_tools_see_a_drop_in_layer():
    model, x = Mixed(), torch.randn(9, 4)
    assert utils.get_num_hops(model) == len(utils.get_embeddings(model, x, ENDS)) == 2
    kinds = [("a", "to", "a"), ("a", "from", "a")]
    several = pyg.to_hetero(model, (["a"], kinds))
    assert several({"a": x}, dict.fromkeys(kinds, ENDS))["a"].shape == (9, 2)
    with pytest.raises(NotImplementedError, match="accelerate"):
        edge_mask(model, x)


def test_all_else_sees_a_drop_in_layers_true_class():
    layer, parametrize = pickle.loads(pickle.dumps(ours.GCNConv(4, 5))), torch.nn.utils.parametrize
    parametrize.register_parametrization(layer, "bias", torch.nn.Sigmoid())
    assert_close(layer(torch.zeros(9, 4), ENDS), torch.full((9, 5), 0.5))
    parametrize.remove_parametrizations(layer, "bias")
    assert layer.__class__ is type(layer) is ours.GCNConv


def test_a_drop_in_layer_refuses_a_message_that_it_would_ignore():
    with pytest.raises(TypeError, match="message would never be called"):

        class Squaring(ours.ChebConv):
            def message(self, x_j):
                return x_j * x_j


@pytest.mark.parametrize("inputs", [4, -1])
def test_an_initialiser_for_torchs_linear_passes_a_drop_in_layer_by(inputs):
    def clear(module):
        if isinstance(module, torch.nn.Linear):
            module.weight.data.zero_()

    pair = [library.GCNConv(inputs, 3) for library in (ours, pyg)]
    for layer in pair:
        layer(torch.randn(9, 4), ENDS)
    pair[0].load_state_dict(pair[1].state_dict())
    assert_close(*(outcome(layer.apply(clear), torch.ones(9, 4), ENDS)[0] for layer in pair))


def test_the_drop_in_layers_need_no_pyg(run_python):
    run_python(
        """
        import pickle, sys, torch
        sys.modules["torch_geometric"] = None
        from specgcn.torch import GCNConv, accelerate, routes
        layer = accelerate(pickle.loads(pickle.dumps(GCNConv(2, 2))))
        assert layer.__class__ is GCNConv and routes(layer) == {}
        assert layer(torch.ones(2, 2), torch.tensor([[0], [1]])).shape == (2, 2)
        """
    )
