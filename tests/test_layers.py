"""Each layer against its dense formula, and its pullback against finite differences."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_close, assert_same_bits, awkward, dense, directed, signal

import specgcn as sg
from specgcn import _core, nn, reference
from specgcn.nn import layers
from specgcn.nn.sparse import SparseRows

A, N = directed(), 40
PATTERN, LOOPED = nn.Pattern(A), nn.Pattern(A + np.eye(N))
P = sg.Graph(A, directed=True).renormalized_adjacency()
LAPLACIAN = sg.Graph(awkward(True, N)).laplacian("rw")
TERMS = reference.chebyshev_basis(dense(LAPLACIAN), np.eye(N), 3)
STACKS = {
    "product": (nn.Polynomials(P), [dense(P)]),
    "sum": (
        nn.Polynomials(P, [[1, 0, 2], [0, 0, 0]]),
        [np.eye(N) + 2 * dense(P) @ dense(P), 0 * A],
    ),
    "chebyshev": (nn.Polynomials.chebyshev(LAPLACIAN, 3), TERMS),
    "rectangles": (nn.Stack([A[:9], A.T[:9]]), [A[:9], A.T[:9]]),
}
U = sg.FourierBasis(sg.graphs.ring(N).laplacian(), 11).eigenvectors


def with_values(values):
    matrix = np.zeros((N, N, *values.shape[1:]))
    matrix[A != 0] = values
    return matrix


# name: (layer, shapes of its arguments, options, formula)
CASES = {
    "dense": (layers.dense, [(5, 2, 3), (3, 4), (4,)], {}, lambda x, w, b: x @ w + b),
    "dense stack": (layers.dense, [(5, 3), (2, 3, 4)], {}, np.matmul),
    "dense_sum": (
        layers.dense_sum,
        [(3, 5, 2), (3, 2, 4), (4,)],
        {},
        lambda x, w, b: (x @ w).sum(0) + b,
    ),
    "dense_sum of one channel": (
        layers.dense_sum,
        [(3, 5, 2, 1), (3, 1, 4)],
        {},
        lambda x, w: np.einsum("knbi,kio->nbo", x, w),
    ),
    "add_bias": (layers.add_bias, [(5, 2, 3), (3,)], {}, np.add),
    "batch_norm": (
        layers.batch_norm,
        [(5, 2, 3), (3,), (3,)],
        {"statistics": np.zeros((2, 3)), "momentum": 0.1},
        lambda x, a, b: (x - x.mean((0, 1))) / np.sqrt(x.var((0, 1)) + 1e-5) * a + b,
    ),
    "batch_norm by stored statistics": (
        layers.batch_norm,
        [(5, 2, 3), (3,), (3,)],
        {"statistics": np.full((2, 3), 4.0)},
        lambda x, a, b: (x - 4) / np.sqrt(4 + 1e-5) * a + b,
    ),
    "take_rows": (layers.take_rows, [(4, 3)], {"rows": np.array([3, 0])}, lambda x: x[[3, 0]]),
    "affine": (
        layers.affine,
        [(5, 2, 3), (5, 3), (5, 3)],
        {},
        lambda x, a, b: x * a[:, None] + b[:, None],
    ),
    "relu": (layers.relu, [(9, 7)], {}, lambda x: np.maximum(x, 0)),
    "elu": (layers.elu, [(9, 7)], {}, lambda x: np.where(x > 0, x, np.expm1(x))),
    "complex_relu": (
        layers.complex_relu,
        [(6, 3)],
        {},
        lambda x: x * np.repeat(x[::2] >= 0, 2, axis=0),
    ),
    "mix": (layers.mix, [(9, 7), (9, 7)], {"b": -3}, lambda x, y: x - 3 * y),
    "unit_length": (
        layers.unit_length,
        [(4, 3)],
        {},
        lambda x: x / np.linalg.norm(x, axis=1)[:, None],
    ),
    "reshape": (layers.reshape, [(4, 3)], {"shape": (2, 6)}, lambda x: x.reshape(2, 6)),
    "first_rows": (layers.first_rows, [(4, 3)], {"count": 2}, lambda x: x[:2]),
    "by_sample": (layers.by_sample, [(4, 3, 2)], {}, lambda x: x.swapaxes(0, 1).reshape(3, 8)),
    "mean_over_nodes": (layers.mean_over_nodes, [(4, 3)], {}, lambda x: x.mean(0)),
    "tile": (
        layers.tile,
        [(3,)],
        {"places": np.array([2, 0, 2]), "factors": np.arange(3.0)},
        lambda x: x[[2, 0, 2]] * [0, 1, 2],
    ),
    "propagate": (layers.propagate, [(N, 3)], {"stack": STACKS["product"][0]}, dense(P).dot),
    "learned_filter": (
        layers.learned_filter,
        [(N, 3), (4,)],
        {"stack": STACKS["chebyshev"][0]},
        lambda x, c: np.tensordot(c, TERMS, 1) @ x,
    ),
    "spectral_convolution": (
        layers.spectral_convolution,
        [(N, 2, 3), (11, 3, 4)],
        {"eigenvectors": U},
        lambda x, g: np.einsum("nf,fio,mf,mbi->nbo", U, g, U, x),
    ),
    "weighted_product": (
        layers.weighted_product,
        [(N, 2, 19), (PATTERN.core.entries,)],
        {"pattern": PATTERN},
        lambda x, v: np.tensordot(with_values(v), x, 1),
    ),
    "weighted_product by head": (
        layers.weighted_product,
        [(N, 9, 3), (PATTERN.core.entries, 3)],
        {"pattern": PATTERN},
        lambda x, v: np.einsum("ijh,jch->ich", with_values(v), x),
    ),
    "max_pool": (
        layers.max_pool,
        [(N, 31)],
        {"pattern": PATTERN},
        lambda x: reference.max_pool(A, x),
    ),
}
for rows, width in ((5, 3), (11, 16), (300, 37)):
    CASES[f"layer_norm, {width} wide"] = (
        layers.layer_norm,
        [(rows, width), (width,), (width,)],
        {},
        reference.normalize,
    )
    for name, axis, options in (
        ("layer_norm", -1, {}),
        ("batch_norm", 0, {"statistics": np.zeros((2, width)), "momentum": 0.1}),
    ):
        CASES[f"fused {name}, {width} wide"] = (
            getattr(layers, name),
            [(rows, width), (width,), (width,), (rows, width)],
            options | {"relu": True},
            lambda x, a, b, skip, axis=axis: skip + reference.normalize(x, a, b, axis=axis).clip(0),
        )
for heads in (1, 3, 8, 19):
    CASES[f"attention, {heads} heads"] = (
        layers.attention,
        [(N, 9, heads), (2, 9, heads)],
        {"pattern": LOOPED},
        lambda x, a: reference.attention(A + np.eye(N), x, a),
    )
for name, (stack, matrices) in STACKS.items():
    for inputs, outputs in ((2, 5), (30, 2)):
        CASES[f"graph_convolution, {name}, {inputs} to {outputs}"] = (
            layers.graph_convolution,
            [(N, 2, inputs), (len(stack), inputs, outputs), (outputs,)],
            {"stack": stack},
            lambda x, w, b, matrices=matrices: reference.graph_convolution(matrices, x, w) + b,
        )
NOISY = {
    name: (*CASES[name][:2], CASES[name][2] | {"rate": 0.4, "seed": 3}, None)
    for name in (
        "relu",
        "elu",
        "attention, 1 heads",
        "attention, 8 heads",
        "layer_norm, 37 wide",
        "fused layer_norm, 37 wide",
        "fused batch_norm, 37 wide",
    )
}
NOISY["attention on dropped features"] = (
    *CASES["attention, 3 heads"][:2],
    {"pattern": LOOPED, "rate": 0.4, "seed": 3, "drop_features": True},
    None,
)
NOISY["dropout"] = (layers.dropout, [(9, 7)], {"rate": 0.4, "seed": 3}, None)


def arguments(shapes, dtype="float64"):
    return [signal(shape, dtype, seed) for seed, shape in enumerate(shapes)]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", CASES)
def test_the_output_is_the_formula(isa, name, dtype):
    layer, shapes, options, formula = CASES[name]
    inputs = arguments(shapes, dtype)
    output, pullback = layer(*inputs, **options)
    assert_close(output, formula(*(array.astype(float) for array in inputs)))
    assert {array.dtype.name for array in (output, *pullback(output)[: len(inputs)])} == {dtype}
    assert all(map(np.array_equal, inputs, arguments(shapes, dtype), strict=True))


@pytest.mark.parametrize(
    "case", [*CASES.values(), *NOISY.values()], ids=[*CASES, *(f"noisy {name}" for name in NOISY)]
)
def test_the_pullback_is_the_derivative(isa, case):
    layer, shapes, options, _ = case
    inputs = arguments(shapes)
    output, pullback = layer(*inputs, **options)
    cotangent = signal(output.shape, seed=10)
    for i, (gradient, shape) in enumerate(zip(pullback(cotangent), shapes, strict=False)):
        step = 1e-6 * signal(shape, seed=11)
        ahead, behind = (
            layer(*inputs[:i], inputs[i] + sign * step, *inputs[i + 1 :], **options)[0]
            for sign in (1, -1)
        )
        assert gradient.shape == shape
        assert_allclose(np.vdot(gradient, step), np.vdot(cotangent, ahead - behind) / 2, rtol=1e-6)


def test_dropout_keeps_the_mean_and_draws_independently(isa):
    ones = np.ones((400, 500), np.float32)
    first, second = (layers.dropout(ones, rate=0.3, seed=seed)[0] for seed in (1, 2))
    assert set(np.unique(first)) == {0, np.float32(1 / 0.7)}
    assert abs(first.mean() - 1) < 0.01
    for other in (second, np.roll(first, 1), np.roll(first, 1, axis=0), np.roll(first, 16)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01
    assert_array_equal(layers.dropout(ones.astype(float), rate=0.3, seed=1)[0] > 0, first > 0)


@pytest.mark.parametrize("name", STACKS)
def test_sparse_features_act_like_their_dense_form(name):
    stack = STACKS[name][0]
    dropped = layers.dropout(sp.csr_array(A), rate=0.5, seed=1)[0]
    same, weights = layers.dense(dropped, np.eye(N))[0], signal((len(stack), N, 3))
    assert 0.3 < np.count_nonzero(same) / np.count_nonzero(A) < 0.7
    assert_array_equal(same[same != 0], 2 * A[same != 0])
    (output, pullback), (expected, expected_pullback) = (
        layers.graph_convolution(x, weights, stack=stack) for x in (dropped, same)
    )
    assert_close(output, expected)
    assert_close(pullback(output)[1], expected_pullback(output)[1])


def test_attention_survives_huge_scores_and_hubs(isa):
    pattern = awkward(True, 300) + sp.eye_array(300)
    x, vectors = signal((300, 2, 2)), 1e3 * signal((2, 2, 2))
    output = layers.attention(x, vectors, pattern=nn.Pattern(pattern))[0]
    assert_allclose(output, reference.attention(pattern, x, vectors), atol=1e-9)


@pytest.mark.parametrize(
    "shapes",
    [
        ((3000, 20), (20, 7)),
        ((9, 30_000), (30_000, 5)),
        ((70, 300), (300, 1100)),
        ((3, 4, 9000), (9000, 6)),
        ((1, 5), (2, 5, 1)),
        ((4, 0), (0, 3)),
        ((0, 2), (2, 3)),
    ],
)
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
def test_dense_products_in_pieces(shapes, layout, isa):
    arrange = {
        "C": np.asarray,
        "F": lambda m: m.mT.copy().mT,
        "strided": lambda m: np.repeat(m, 2, -1)[..., ::2],
    }
    a, b = map(arrange[layout], arguments(shapes))
    bias, results = signal(b.shape[-1]), []
    with sg._runtime.working():
        for threads in (1, 3):
            sg.set_num_threads(threads)
            results.append(_core.matmul(a, b, bias))
        summed = _core.matmul(a, b, summed=True)
    assert_close(results[0], a @ b + bias)
    assert_same_bits(*results)
    assert_close(summed, (a @ b).sum(axis=0) if results[0].ndim == 3 else a @ b)


@pytest.mark.parametrize(
    "call",
    [
        lambda: layers.dense(np.ones((3, 2)), np.ones((3, 2))),
        lambda: layers.dense(np.ones((3, 2)), np.ones((2, 2)), np.ones(3)),
        lambda: layers.dense(sp.csr_array(A), np.ones((3, 2))),
        lambda: layers.mix(np.ones(3), np.ones(4)),
        lambda: layers.relu(np.ones(3), rate=1),
        lambda: layers.relu(np.ones(3))[1](np.ones(4)),
        lambda: layers.max_pool(np.ones((N + 1, 2)), pattern=PATTERN),
        lambda: layers.weighted_product(np.ones((N, 2)), np.ones(3), pattern=PATTERN),
        lambda: layers.attention(np.ones((3, 2, 2)), np.ones((2, 2, 2)), pattern=PATTERN),
        lambda: layers.propagate(np.ones((3, 2)), stack=STACKS["product"][0]),
        lambda: layers.graph_convolution(np.ones((N, 2)), np.ones((2, 2)), stack=STACKS["sum"][0]),
    ],
)
def test_shapes_that_do_not_fit_are_refused(call):
    with pytest.raises(ValueError, match=r"shape|node|entry|rate"):
        call()


@pytest.mark.parametrize("name", CASES)
def test_any_kind_of_array_gives_the_plain_ones_result(name, tmp_path):
    layer, shapes, options, _ = CASES[name]
    halves = arguments(shapes, "float16")

    def results(convert, first=None):
        x, *weights = (convert(array.astype("f")) for array in halves)
        output, pullback = layer(x if first is None else first, *weights, **options)
        gradients = pullback(convert(signal(output.shape, "float16").astype("f")))
        return output, *gradients[: len(shapes)]

    np.save(tmp_path / "x.npy", halves[0].astype("f"))
    expected = results(np.asarray)
    for found in (
        results(lambda array: array.astype("e")),
        results(lambda array: array.astype(">f4")),
        results(np.ma.array),
        results(lambda array: array.view(np.matrix) if array.ndim == 2 else array),
        results(lambda array: array.astype(float), np.load(tmp_path / "x.npy", mmap_mode="r")),
    ):
        for array, plain in zip(found, expected, strict=True):
            assert type(array) is np.ndarray
            assert_same_bits(array, plain)


def test_every_layer_has_a_case():
    tried = {case[0].__name__ for case in (*CASES.values(), *NOISY.values())}
    assert tried == set(layers.__all__)


def test_the_gate_covers_dropout_stacks_integers_and_named_arguments():
    half = signal((N, 2), "float16")
    for rate in (0, 0.5):
        assert layers.dropout(np.ma.array(half), rate=rate)[0].dtype == np.float32
    assert STACKS["sum"][0].expand(half).dtype == np.float32
    assert layers.dense(weights=np.eye(2), x=half)[0].dtype == np.float32
    assert_array_equal(layers.add_bias(np.array([[1, 2]]), np.array([0.5, 0.5]))[0], [[1.5, 2.5]])
    with pytest.raises(ValueError, match="masked"):
        layers.relu(np.ma.masked_less(half, 0))
    with pytest.raises(TypeError, match="real"):
        layers.unit_length(half * 1j)


@pytest.mark.parametrize(
    ("gradients", "message"),
    [
        (lambda g: (g,), "no gradient for argument 1 .the weight 'W'"),
        (lambda g: (g, None), "no gradient for argument 1"),
        (lambda g: (None, g), "no gradient for argument 0"),
        (lambda g: (g, g.T), r"shape \(3, 2\) for argument 1"),
        (lambda g: g, "ndarray"),
    ],
)
def test_a_pullback_must_give_each_gradient(gradients, message):
    def add(x, weights):
        return x + weights, lambda gradient, to_input=True: gradients(gradient)

    tape = nn.Tape({}, float, seed=0)
    output = tape(add, tape(layers.relu, tape.weight("V", (2, 3))), tape.weight("W", (2, 3)))
    with pytest.raises(ValueError, match=f"pullback of add returned.*{message}"):
        tape.gradients(output, np.ones((2, 3)))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    "series",
    [(), ([[1, 0, 2]],), ([[0, 1]], (0, 2)), (np.eye(3), (-1, 1))],
    ids=["operator", "sum", "shifted", "several"],
)
def test_narrowing_gives_the_rows_of_the_whole_products(series, transposed):
    chain = sp.diags_array([1 + signal(199) ** 2, np.ones(197)], offsets=[1, 3])
    stack = nn.Polynomials(sg.Graph(chain, directed=True).renormalized_adjacency(), *series)
    stack, rows, whole = stack.T if transposed else stack, np.array([120, 50]), signal((200, 2))
    blocks, nodes, places = stack.narrowing(rows, 2)
    part = whole[nodes]
    assert len(part) < 100
    for block in blocks:
        part, whole = block.expand(part).sum(axis=0), stack.expand(whole).sum(axis=0)
    assert_close(part[places], whole[rows])


@pytest.mark.parametrize("interval", [None, (0, 2), (1, 1)])
def test_the_response_is_what_the_products_give_at_any_eigenvalue(interval):
    eigenvalues = np.array([-1, 0.5, 3])
    stack = nn.Polynomials(np.diag(eigenvalues), signal((2, 4)), interval)
    assert_close(stack.response(eigenvalues), stack.expand(np.ones(3)).T)


@pytest.mark.parametrize(("coefficient", "message"), [(1j, "real"), (np.nan, "nan")])
def test_a_stack_refuses_coefficients_that_it_cannot_apply(coefficient, message):
    with pytest.raises(ValueError, match=f"(?i){message}"):
        nn.Polynomials(P, np.array([[1, coefficient]]))


@pytest.mark.parametrize("form", [sp.csr_array, sp.coo_matrix, SparseRows.of])
@pytest.mark.parametrize(
    "layer",
    [
        layers.relu,
        lambda x: layers.propagate(x, stack=nn.Polynomials(P)),
        lambda x: layers.learned_filter(x, [2.0], stack=nn.Polynomials(P)),
        lambda x: layers.add_bias(x, np.arange(6)),
    ],
)
def test_a_layer_for_dense_arrays_takes_sparse_features(layer, form):
    x = np.where(signal((N, 6), seed=1) > 1, signal((N, 6), "float32"), 0)
    assert_same_bits(layer(form(sp.csr_array(x)))[0], layer(x)[0])


def test_a_pattern_takes_lists():
    pattern = sg.nn.Pattern([[0, 1]])
    assert pattern.product([3.0], [1.0, 2.0]).tolist() == [6]
    assert pattern.transposed_product([3.0], [2.0]).tolist() == [0, 6]
