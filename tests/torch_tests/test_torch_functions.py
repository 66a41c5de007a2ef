"""The differentiable products and filters."""

import gc

import numpy as np
import pytest
from extras import require
from samples import BANK, COEFFICIENTS, DTYPES, assert_close, awkward, dense, directed, signal

import specgcn as sg

torch, ours = require("torch"), require("specgcn.torch")
N = 12
GRAPH = sg.Graph(awkward(True, N))
OPERATORS = {
    "sym": GRAPH.laplacian(),
    "rw": GRAPH.laplacian("rw"),
    "magnetic": sg.Graph(directed()[:N, :N], directed=True).magnetic_laplacian(0.1),
}
RECTANGLE = sg.Operator(directed()[:7, :N])
each_operator = pytest.mark.parametrize("L", OPERATORS.values(), ids=OPERATORS)


def tensor(shape, dtype="float64", device="cpu", seed=3):
    return torch.tensor(signal(shape, dtype, seed), device=device, requires_grad=True)


def test_an_operator_with_a_mass(device):
    L = sg.Operator(GRAPH.laplacian("combinatorial"), mass=np.linspace(1, 20, N))
    x, weights = tensor(N, device=device), signal(N, seed=4)
    y = ours.spmm(L, x)
    y.backward(torch.tensor(weights, device=device))
    assert_close(y.detach().cpu().numpy(), L.tocsr() @ signal(N))
    assert_close(x.grad.cpu().numpy(), L.tocsr().T @ weights)


@each_operator
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_numbers_are_those_of_numpy(device, L, dtype):
    X = signal((N, 2, 3), dtype)
    x = torch.tensor(X, device=device)
    pairs = [
        (ours.spmm(L, x), L @ X),
        (ours.spmm(RECTANGLE.tocsr(), x.transpose(1, 2)), RECTANGLE @ X.swapaxes(1, 2)),
        (
            ours.chebyshev_basis(L, x, 3, lambda_max=2.5),
            sg.chebyshev_basis(L, X, 3, lambda_max=2.5),
        ),
        *(
            (ours.chebyshev_filter(L, x, c), sg.chebyshev_filter(L, X, c))
            for c in (COEFFICIENTS, BANK, [1j, 2], [3])
        ),
    ]
    for actual, expected in pairs:
        assert actual.cpu().numpy().dtype == expected.dtype
        assert_close(actual.cpu().numpy(), expected)


@each_operator
@pytest.mark.parametrize(
    ("dtype", "factors"), [("float64", "float64"), ("complex128", "complex128")]
)
def test_first_and_second_derivatives(device, L, dtype, factors):
    x = tensor((N, 2), dtype, device)
    for function, inputs in [
        (lambda x: ours.spmm(RECTANGLE, x), [x]),
        (lambda x: ours.chebyshev_basis(L, x, 3), [x]),
        (lambda x, c: ours.chebyshev_filter(L, x, c), [x, tensor(4, factors, device)]),
        (lambda x, c: ours.chebyshev_filter(L, x, c), [x, tensor((2, 3), factors, device)]),
    ]:
        options = {"fast_mode": True, "nondet_tol": 1e-12 * (device == "cuda")}
        assert torch.autograd.gradcheck(function, inputs, **options)
        assert torch.autograd.gradgradcheck(function, inputs, **options)


def test_the_custom_ops_pass_opcheck(device):
    from specgcn.torch._handles import handle_of
    from specgcn.torch._pattern import EdgePattern

    ops, x, handle = torch.ops.specgcn, tensor((N, 2), device=device), handle_of(OPERATORS["rw"])
    stack, c = tensor((3, N, 2), device=device), tensor((3, 3), device=device)
    ends = torch.tensor([[0, 1, 1], [2, 0, 5]], device=device)
    structure, values = handle_of(EdgePattern(ends, 0, (N, N))), tensor(3, device=device)
    for op, arguments in [
        (ops.series, (x, None, handle_of(RECTANGLE), "product", 1, None, 7, False, False)),
        (ops.series, (x, None, handle, "laplacian", 2, 2.0, N, False, False)),
        (ops.series, (x, c, handle, "laplacian", 2, None, N, False, False)),
        (ops.series, (stack, c, handle, "scaled", 2, None, N, True, True)),
        (ops.weighted_product, (values, x, structure, N, True)),
        (ops.sampled_product, (x, tensor((N, 2), device=device), structure, 3)),
    ]:
        assert set(torch.library.opcheck(op, arguments).values()) == {"SUCCESS"}


def test_a_whole_function_compiles_and_follows_its_operator():
    def loss(L, x, c):
        return (
            ours.spmm(L, ours.chebyshev_basis(L, ours.chebyshev_filter(L, x, c), 2)[2]).sin().sum()
        )

    compiled, inputs = torch.compile(loss, fullgraph=True), (tensor((N, 3)), tensor(4))
    for name in ("sym", "rw", "sym"):
        actual, expected = (f(OPERATORS[name], *inputs) for f in (compiled, loss))
        torch.testing.assert_close(actual, expected)
        torch.testing.assert_close(*(torch.autograd.grad(y, inputs) for y in (actual, expected)))


def test_an_operator_lives_as_long_as_the_graph_of_gradients_needs_it():
    from specgcn._runtime.tokens import by_token

    M, x = sg.Operator(dense(RECTANGLE)), tensor(N)
    y, token = ours.spmm(M, x).sum(), M.token
    del M
    gc.collect()
    y.backward()
    assert_close(x.grad.numpy(), dense(RECTANGLE).sum(axis=0))
    gc.collect()
    assert token not in by_token


def test_the_core_reads_the_signal_in_place_with_the_threads_of_torch(monkeypatch):
    calls, run, x = [], sg._core.run, torch.ones(N, 4)
    monkeypatch.setattr(
        sg._core, "run", lambda *arguments: calls.append(arguments) or run(*arguments)
    )
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    ours.chebyshev_filter(OPERATORS["sym"], x, COEFFICIENTS)
    assert [(call[2].ctypes.data, call[5]) for call in calls] == [(x.data_ptr(), 3)]


def test_other_types_and_nan(device):
    L, x = OPERATORS["sym"], torch.arange(N, device=device)
    assert ours.spmm(L, x).dtype == torch.float64
    torch.testing.assert_close(ours.spmm(L, x.bfloat16()), ours.spmm(L, x.float()).bfloat16())
    with torch.autocast(device):
        assert ours.chebyshev_filter(L, x.float(), [1, 2]).dtype == torch.float32
    assert ours.chebyshev_filter(L, x / x, [1, 2]).isnan().any()
    assert ours.spmm(L, torch.ones(N, 0, device=device)).shape == (N, 0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
def test_single_precision_adds_little_at_a_high_degree(dtype):
    L, x = sg.graphs.grid(9, 11).laplacian("rw"), torch.full((99,), 20, dtype=dtype)
    c = torch.as_tensor(np.eye(3001)[-1])  # T_3000, which keeps a constant
    for y in (
        ours.chebyshev_filter(L, x.requires_grad_(), c),
        ours.chebyshev_basis(L, x, 3000)[-1],
    ):
        torch.testing.assert_close(y, x, rtol=1e-6, atol=0)
        slope = torch.autograd.grad(y, x, torch.ones_like(y))[0]
        exact = sg.chebyshev_filter(L.T, np.ones(99), c.numpy())
        torch.testing.assert_close(slope, torch.as_tensor(exact, dtype=dtype), rtol=0, atol=1e-6)


def test_the_coefficients_gradient_is_summed_in_double_at_a_high_degree():
    L, X = sg.graphs.grid(200, 200).laplacian(), tensor((40_000, 16)).detach().float().abs()
    slopes = []
    for x in (X, X.double()):
        c = torch.linspace(0, 1, 51, dtype=torch.float64, requires_grad=True)
        slopes += torch.autograd.grad(ours.chebyshev_filter(L, x, c), c, x.flip(0))
    torch.testing.assert_close(*slopes, rtol=1e-12, atol=0)


def test_a_graph_stands_for_its_combinatorial_laplacian():
    X, L = tensor((N, 2)), GRAPH.laplacian("combinatorial")
    high = sg.lambda_max(L)
    expected = sg.chebyshev_filter(L, X.detach().numpy(), COEFFICIENTS, lambda_max=high)
    actual = ours.chebyshev_filter(GRAPH, X, COEFFICIENTS, lambda_max=high)
    assert_close(actual.detach().numpy(), expected)
    with pytest.raises(TypeError, match="several matrices"):
        ours.spmm(GRAPH, X)


def test_lambda_max_may_be_a_tensor():
    L, x = OPERATORS["sym"], tensor(N)
    torch.testing.assert_close(
        *(ours.chebyshev_basis(L, x, 2, lambda_max=value) for value in (torch.tensor(2.5), 2.5))
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ours.spmm(RECTANGLE, torch.ones(7)), ValueError, "12 nodes"),
        (lambda: ours.spmm(RECTANGLE, np.ones(N)), TypeError, "tensor"),
        (
            lambda: ours.chebyshev_basis(GRAPH.laplacian("combinatorial"), torch.ones(N), 2),
            ValueError,
            "lambda_max",
        ),
        (
            lambda: ours.chebyshev_basis(GRAPH.laplacian(), torch.ones(N), 30, lambda_max=1),
            ValueError,
            "blow up",
        ),
        (lambda: ours.chebyshev_filter(GRAPH.laplacian(), torch.ones(N), []), ValueError, "shape"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("imports", ["specgcn, torch, sklearn.svm", "sklearn.svm, torch, specgcn"])
def test_any_order_of_imports_and_forked_workers(run_python, imports):
    require("sklearn")
    run_python(f"""
        import {imports}
        from specgcn.torch import chebyshev_filter
        L, x = specgcn.graphs.grid(200, 200).laplacian(), torch.rand(40_000, 8)
        sklearn.svm.LinearSVC().fit(x[:50], x[:50, 0] > 0.5)
        expected = chebyshev_filter(L, x, [1.0] * 9)
        loader = torch.utils.data.DataLoader(
            range(4), num_workers=2, multiprocessing_context="fork",
            collate_fn=lambda _: chebyshev_filter(L, x, [1.0] * 9),
        )
        assert [torch.equal(y, expected) for y in loader] == [True] * 4
    """)


def test_a_signed_graph_goes_into_the_functions_but_not_the_layers():
    G, x = sg.Graph([[0, -1], [-1, 0]], signed=True), torch.tensor([[1.0], [2.0]])
    assert sg.torch.spmm(2 * G.laplacian(), x).tolist() == [[6], [6]]
    with pytest.raises(ValueError, match="cannot use negative weights"):
        sg.torch.GCNConv(1, 1)(x, G)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_a_sparse_tensor_is_a_matrix(layout):
    M, X = torch.tensor([[0.0, 2, 0], [3, 0, -1]]), torch.arange(6.0).reshape(3, 2)
    assert torch.equal(ours.spmm(M.to_sparse(layout=layout), X), M @ X)
