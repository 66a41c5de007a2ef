"""Every call under PyTorch's transforms, saved-tensor hooks and tracers."""

import gc
import io
from contextlib import nullcontext

import pytest
from extras import require
from samples import awkward, dense, directed

import specgcn as sg

torch, ours = require("torch"), require("specgcn.torch")
func, forward_ad, assert_close = torch.func, torch.autograd.forward_ad, torch.testing.assert_close
N = 12
ENDS = torch.randint(N, (2, 30), generator=torch.Generator().manual_seed(0))
RING = sg.graphs.ring(N)


def operator(kind="rw"):
    """A new one, which nothing else keeps alive."""
    return sg.Graph(awkward(True, N)).laplacian(kind)


def layer(name, *sizes, **options):
    torch.manual_seed(0)
    return getattr(ours, name)(*sizes, **options).double()


def weights(c):
    return c.exp().repeat(10)


# Functions of a signal and three numbers, whose operators and layers last for one call.
CALLS = {
    "spmm": lambda x, c: ours.spmm(directed()[:7, :N], x * c),
    "basis": lambda x, c: ours.chebyshev_basis(operator(), x * c, 2),
    "filter": lambda x, c: ours.chebyshev_filter(operator(), x, c),
    "listed": lambda x, c: ours.chebyshev_filter(operator(), x, [[c[0], 2], [c[1], c[2]]]),
    "gcn": lambda x, c: new("gcn")(x * c, RING),
    "gcn_weights": lambda x, c: new("gcn")(x, ENDS, weights(c)),
    "cheb": lambda x, c: new("cheb")(x * c, ENDS, torch.arange(30.0)),
    "cheb_weights": lambda x, c: new("cheb")(x, ENDS, weights(c)),
    "cheb_lambda": lambda x, c: new("cheb")(x, ENDS, lambda_max=3 + c.square().sum()),
}
LAYERS = {"gcn": layer("GCNConv", 3, 4), "cheb": layer("ChebConv", 3, 2, K=3)}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def new(name):
    """A layer that has forgotten its graph."""
    LAYERS[name]._memory._entries.clear()
    return LAYERS[name]


def inputs(*batch, seed=1):
    generator = torch.Generator().manual_seed(seed)
    return tuple(
        torch.randn(*batch, *shape, dtype=torch.float64, generator=generator)
        for shape in ((N, 3), (3,))
    )


@each_call
def test_tangents_are_those_of_finite_differences(call):
    at, along = inputs(), inputs(seed=2)
    ahead, behind = (
        call(*(a + h * b for a, b in zip(at, along, strict=True))) for h in (1e-6, -1e-6)
    )
    expected = (ahead - behind) / 2e-6
    assert_close(func.jvp(call, at, along), (call(*at), expected))
    with forward_ad.dual_level(), torch.no_grad():
        out = call(*map(forward_ad.make_dual, at, along, strict=True))
        assert_close(forward_ad.unpack_dual(out).tangent, expected)


@each_call
def test_jacobians_and_hessians_in_every_mode(call):
    x, c = inputs()

    def function(c):
        return call(x + c, c).sin().sum(-1)

    def loss(c):
        return function(c).sum()

    jacobian = torch.autograd.functional.jacobian
    expected = jacobian(function, c)
    assert_close(func.jacfwd(function)(c), expected)
    assert_close(func.jacrev(function)(c), expected)
    assert_close(jacobian(function, c, vectorize=True), expected)
    expected = torch.autograd.functional.hessian(loss, c)
    for outer in (func.jacfwd, func.jacrev):
        for inner in (func.jacfwd, func.jacrev):
            assert_close(outer(inner(loss))(c), expected)


@each_call
@pytest.mark.parametrize("axes", [(0, None), (None, 0), (0, 0)], ids=str)
def test_vmap_is_a_loop(call, axes):
    given = [a[0] if axis is None else a for a, axis in zip(inputs(2), axes, strict=True)]
    samples = [
        [a if axis is None else a[i] for a, axis in zip(given, axes, strict=True)] for i in (0, 1)
    ]
    for function in (call, func.grad(lambda x, c: call(x, c).sin().sum(), argnums=1)):
        expected = torch.stack([function(*sample) for sample in samples])
        assert_close(func.vmap(function, axes)(*given), expected)


def test_transforms_on_each_route(device):
    gcn, ends, L = layer("GCNConv", 3, 4).to(device), ENDS.to(device), operator()
    x, c = (a.to(device) for a in inputs())

    def function(c):
        return ours.chebyshev_filter(L, gcn(x, ends, weights(c)) + gcn(x * c, ends), c)

    found = func.jacfwd(function)(c)  # First, so that what it keeps is used again outside.
    assert_close(found, torch.autograd.functional.jacobian(function, c))


def test_a_compiled_jvp_and_functionalize():
    L, at, along = operator(), inputs(), inputs(seed=2)

    def function(x, c):
        return ours.chebyshev_filter(L, ours.spmm(L, x), c)

    compiled = torch.compile(lambda *a: func.jvp(function, *a), backend="aot_eager", fullgraph=True)
    assert_close(compiled(at, along), torch.autograd.functional.jvp(function, at, along))
    refusal = pytest.raises(RuntimeError, match="cannot carry the tangent")
    with forward_ad.dual_level(), nullcontext() if torch.__version__ >= "2.16" else refusal:
        dual = forward_ad.make_dual(at[0], along[0])
        y = torch.compile(function, backend="aot_eager")(dual, at[1])
        assert_close(forward_ad.unpack_dual(y).tangent, function(along[0], at[1]))
    assert_close(func.functionalize(function)(*at), function(*at))


def test_what_cannot_be_differentiated_or_batched_is_refused():
    x, c = inputs()
    with pytest.raises(RuntimeError, match="vmap cannot run over edge_index"):
        func.vmap(lambda ends: new("gcn")(x, ends))(torch.stack([ENDS, ENDS]))
    matrix = torch.tensor(dense(operator()))
    with forward_ad.dual_level(), pytest.raises(ValueError, match="the matrix is a constant"):
        ours.spmm(forward_ad.make_dual(matrix, matrix), x)
    with pytest.raises(ValueError, match="lambda_max is a constant"):
        ours.chebyshev_filter(operator(), x, c, lambda_max=torch.tensor(2.0, requires_grad=True))


def to_bytes(tensor):
    torch.save(tensor.detach(), file := io.BytesIO())
    return file.getvalue()


HOOKS = {
    "save_on_cpu": lambda: torch.autograd.graph.save_on_cpu(pin_memory=True),
    "bytes": lambda: torch.autograd.graph.saved_tensors_hooks(
        to_bytes, lambda saved: torch.load(io.BytesIO(saved))
    ),
}


def gradients(call, hooks=nullcontext):
    """Both orders, once nothing but autograd refers to the operator."""
    x, c = (a.requires_grad_() for a in inputs())
    with hooks():
        loss = call(x, c).sin().sum()
        new("gcn"), new("cheb")
        first = torch.autograd.grad(loss, c, create_graph=True)[0]
    del loss
    return first, torch.autograd.grad(first.square().sum(), (x, c))


@each_call
def test_saved_tensor_hooks_and_checkpoints(call):
    from torch.utils.checkpoint import checkpoint

    expected = gradients(call)
    for hooks in HOOKS.values():
        assert_close(gradients(call, hooks), expected)
    assert_close(gradients(lambda *a: checkpoint(call, *a, use_reentrant=False)), expected)


@pytest.mark.parametrize("compiled", [False, True])
def test_under_hooks_an_operator_lives_until_the_backward_pass(compiled):
    from specgcn._runtime.tokens import by_token

    spmm = torch.compile(ours.spmm, backend="aot_eager", fullgraph=True) if compiled else ours.spmm
    M, x = sg.Operator([[0, 2], [1, 0]]), torch.ones(2, requires_grad=True)
    with HOOKS["save_on_cpu"]():
        y, token = spmm(M, x).sum(), M.token
    del M
    gc.collect()
    y.backward()
    assert x.grad.tolist() == [1, 2]
    gc.collect()
    assert token not in by_token


class Model(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.name, self.L, self.gcn = name, operator(), layer("GCNConv", 3, 4)

    def forward(self, x, c):
        if self.name == "layer":
            return self.gcn(x, RING)
        return ours.spmm(self.L, x) if self.name == "spmm" else ours.chebyshev_filter(self.L, x, c)


@pytest.mark.parametrize("name", ["spmm", "filter", "layer"])
@pytest.mark.parametrize(
    "record",
    [
        pytest.param(
            lambda *a: torch.jit.trace(*a),
            marks=pytest.mark.skipif(
                not hasattr(torch.jit, "trace"), reason="torch 2.16 has no tracing"
            ),
        ),
        torch.export.export,
        lambda *a: torch.export.export(*a, strict=True),
    ],
    ids=["trace", "export", "strict"],
)
def test_a_program_that_could_leave_the_process_is_refused(name, record):
    with pytest.raises(RuntimeError, match="would freeze"):
        record(Model(name), inputs())


def test_make_fx_follows_the_signal_or_refuses():
    from torch.fx.experimental.proxy_tensor import make_fx

    model = Model("filter")
    assert_close(make_fx(model)(*inputs())(*inputs(seed=2)), model(*inputs(seed=2)))
    with pytest.raises(RuntimeError, match="would freeze"):
        make_fx(Model("layer"))(*inputs())


def test_a_recorded_graph_finds_no_operator_in_another_process(monkeypatch):
    """Not even one that has the same token there."""
    from torch.fx.experimental.proxy_tensor import make_fx

    recorded = make_fx(Model("spmm"))(*inputs())
    monkeypatch.setattr("specgcn.torch._handles._PROCESS", 2**61)
    with pytest.raises(RuntimeError, match="another process"):
        recorded(*inputs())
