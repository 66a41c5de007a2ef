"""What every call accepts as a signal: shapes, dtypes, layouts and non-finite values."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from samples import (
    CALLS,
    DTYPES,
    POLYNOMIALS,
    assert_close,
    assert_same_bits,
    awkward,
    large,
    signal,
)

import specgcn as sg
from specgcn import reference

each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture
def L():
    return sg.Graph(awkward()).laplacian()


def read_only(X):
    return np.frombuffer(X.tobytes(), X.dtype).reshape(X.shape)


def misaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "row stride": lambda X: np.repeat(X, 2, axis=0)[::2],
    "column stride": lambda X: np.repeat(X, 3, axis=1)[:, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "slice of a wider array": lambda X: np.pad(X, [(0, 0), (1, 2)])[:, 1:-2],
    "byte-swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "read-only": read_only,
    "misaligned": misaligned,
    "csr": sp.csr_array,
    "coo matrix": sp.coo_matrix,
    "data frame": pd.DataFrame,
}


@each_call
@pytest.mark.parametrize("trailing", [(), (1,), (67,), (2, 3), (1, 2, 1), (0,), (2, 0)], ids=str)
def test_nodes_are_axis_0_and_nothing_is_squeezed(L, call, trailing):
    X = signal((67, *trailing))
    assert_close(call(sg, L, X), call(reference, reference.laplacian(awkward()), X))


@each_call
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64"])
def test_integers_and_booleans_become_float64(L, call, dtype):
    X = (abs(signal((67, 2))) * 3).astype(dtype)
    expected = call(sg, L, X.astype(np.float64))
    assert_same_bits(call(sg, L, X), expected)
    assert_same_bits(call(sg, L, X.tolist()), expected)


@each_call
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_changes_no_bit(L, call, layout):
    for dtype in DTYPES:
        X = signal((67, 5), dtype)
        actual = call(sg, L, LAYOUTS[layout](X))
        is_frame = layout == "data frame" and actual.shape == X.shape
        assert type(actual) is (pd.DataFrame if is_frame else np.ndarray)
        assert_same_bits(np.asarray(actual), call(sg, L, X), dtype)


@each_call
def test_broadcast_and_memory_mapped_signals(L, call, tmp_path):
    X = np.broadcast_to(signal(4, "float32"), (67, 4))
    np.save(tmp_path / "signal.npy", X)
    expected = call(sg, L, X.copy())
    assert_same_bits(call(sg, L, X), expected)
    assert_same_bits(call(sg, L, np.load(tmp_path / "signal.npy", mmap_mode="r")), expected)


@each_call
def test_the_signal_is_untouched_and_each_result_is_new(L, call):
    X = signal((67, 16))
    first, second = call(sg, L, X), call(sg, L, X)
    assert_same_bits(X, signal((67, 16)))
    assert first.flags.writeable
    assert not np.shares_memory(first, X)
    assert not np.shares_memory(first, second)


@each_call
@pytest.mark.parametrize("shape", [(), (66,), (68, 2), (2, 67), (134,)], ids=str)
def test_a_wrong_first_axis_is_never_guessed_around(L, call, shape):
    with pytest.raises(ValueError, match="67"):
        call(sg, L, np.ones(shape))


@each_call
@pytest.mark.parametrize("X", [np.full(67, "1"), np.full(67, None), np.zeros(67, "datetime64[s]")])
def test_a_signal_must_hold_numbers(L, call, X):
    with pytest.raises((TypeError, ValueError), match=r"dtype|number|numeric"):
        call(sg, L, X)


@pytest.mark.parametrize("call", POLYNOMIALS.values(), ids=POLYNOMIALS)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_non_finite_signal_names_its_first_place(L, call, value, order):
    for dtype in DTYPES:
        X = signal((67, 20), dtype).copy(order)
        X[41, 13] = X[50, 2] = complex(0, value) if X.dtype.kind == "c" else value
        with pytest.raises(ValueError, match=r"41\D+13"):
            call(sg, L, X)


def test_the_first_place_is_found_when_threads_share_the_search():
    L = sg.Graph(large("grid")).laplacian()
    X = np.ones((L.shape[0], 20), dtype=np.float32)
    X[7001, 19] = X[8000:, 0] = np.nan
    sg.set_num_threads(3)
    with pytest.raises(ValueError, match=r"7001\D+19"):
        sg.chebyshev_filter(L, X, [1, 1])


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("width", [1, 3, 20])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_product_spreads_non_finite_values_along_edges_only(isa, value, width, weighted):
    A = awkward(weighted)
    M = sg.Graph(A).normalized_adjacency()
    for _ in range(2):
        for node in (0, 1, 66):  # Padding tends to point at the first row or the last.
            X = np.ones((67, width), dtype=np.float32)
            X[node, 0] = value
            assert_array_equal(np.isfinite(M @ X), np.isfinite(A @ X))
        M.backend.core.plan()


@pytest.mark.parametrize(("long", "double"), [(np.longdouble, float), (np.clongdouble, complex)])
def test_a_long_double_is_refused_only_where_it_would_lose_digits(long, double):
    G, x = sg.graphs.ring(9), signal((9, 2), np.dtype(double).name)
    for call in (G.laplacian().dot, lambda x: sg.heat(G, x, 1), lambda x: sg.denoise(G, x, 1)):
        if np.finfo(long).bits > 64:
            with pytest.raises(TypeError, match="convert it"):
                call(x.astype(long))
        else:
            assert np.array_equal(call(x.astype(long)), call(x))
