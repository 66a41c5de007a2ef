"""Seeded damage: each input gets the result of its clean form, or a clear error.

SPECGCN_FUZZ sets the number of inputs, which the three tests share.
"""

import os

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose

import specgcn as sg
from specgcn import nn

INPUTS = int(os.environ.get("SPECGCN_FUZZ", 3000)) // 3 + 1
N = 6
RING = sg.graphs.ring(N)
L, X, LABELS = RING.laplacian(), np.arange(2.0 * N).reshape(N, 2) % 5, np.arange(N) % 2
BASIS, WAVELETS, FILTER = sg.FourierBasis(L), sg.Wavelets(L, 1), sg.Filter(L, np.cos)


def fitted(features, graph, model=None, kind=nn.NodeClassifier, y=LABELS):
    return kind(model or nn.GCN(2), max_epochs=1).fit(features, y, graph)


MATRIX_CALLS = [
    lambda A: sg.Graph(A).laplacian() @ X,
    lambda A: sg.Graph(A).gradient() @ X,
    lambda A: sg.Graph(A, directed=True).magnetic_laplacian() @ X,
    lambda A: sg.Operator(A).T @ X,
    lambda A: sg.Operator(A).bounds,
    lambda A: L @ A,
    sg.lambda_max,
    lambda A: sg.chebyshev_basis(A, X, 2, lambda_max=30),
    lambda A: sg.chebyshev_filter(A, X, [1, 2], lambda_max=30),
    lambda A: sg.polynomial_filter(A, X, [1, 2]),
    lambda A: sg.propagate(A, X, 2),
    lambda A: sg.Filter(A, np.cos, degree=3) @ X,
    lambda A: sg.FilterBank(A, [np.cos], degree=3)(X),
    lambda A: sg.heat(A, X, 1),
    lambda A: sg.denoise(A, X, 1),
    lambda A: sg.interpolate(A, X, [0, 1, 2]),
    lambda A: sg.Wavelets(A).transform(X),
    lambda A: sg.FourierBasis(A).eigenvalues,
    lambda A: sg.dirichlet_energy(A, X),
    lambda A: sg.spectral_density(A, degree=4),
    lambda A: sg.coarsen(A, 2).clusters,
    lambda A: fitted(X, A, nn.GAT(2, 2)).history_["loss"],
    lambda A: fitted(A, RING, nn.GraphSAGE(2)).history_["loss"],
    lambda A: fitted(A, RING, nn.RandomWalkCNN(), nn.SignalClassifier).history_["loss"],
    lambda A: fitted(X, RING, kind=nn.NodeRegressor, y=A).history_["loss"],
    lambda A: nn.layers.max_pool(X, pattern=nn.Pattern(A))[0],
]
SIGNAL_CALLS = [
    lambda x: L @ x,
    lambda x: sg.chebyshev_basis(L, x, 2),
    lambda x: sg.chebyshev_filter(L, x, x.T),
    lambda x: sg.polynomial_filter(L, x, x[0]),
    lambda x: sg.propagate(L, x, [0, 2]),
    lambda x: FILTER @ x,
    lambda x: WAVELETS.inverse(x.T),
    lambda x: sg.heat(L, x, x[0]),
    lambda x: sg.denoise(L, x, 1),
    lambda x: sg.interpolate(L, x, [0, 3]),
    lambda x: BASIS.convolve(x, x),
    lambda x: BASIS.filter(x, x[:, 0]),
    lambda x: sg.dirichlet_energy(L, x),
    lambda x: sg.graphs.knn(x, 5).degrees,
    lambda x: sg.graphs.correlation(x, 1).degrees,
    lambda x: sg.Graph.from_edges(*x.T, x[:, 0], duplicates="sum").degrees,
    lambda x: fitted(x, RING, y=x[:, 0]).predict_proba(x, RING),
    lambda x: fitted(x.T, RING, nn.SpectralCNN(), nn.SignalClassifier, [0, 1]).history_["loss"],
    lambda x: nn.layers.dense(x, x.T)[0],
    lambda x: nn.layers.elu(x)[0],
    lambda x: nn.layers.propagate(x, stack=nn.Polynomials(L))[0],
]


def outcome(call, argument):
    try:
        return call(argument)
    except (ValueError, TypeError) as error:
        return error


def oddly_laid_out(array, rng):
    """The same values: strided, reversed, byte-swapped, unaligned or in Fortran order."""
    how = rng.integers(6)
    if how == 0:
        return np.repeat(array, 3, axis=-1)[..., ::3]
    if how == 1:
        return array[::-1].copy()[::-1]
    if how == 2:
        return array.astype(array.dtype.newbyteorder())
    if how == 3:
        return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    return np.asfortranarray(array) if how == 4 else array


def damaged_csr(rng):
    links = np.triu(rng.integers(3, size=(N, N)), 1)
    links += links.T
    matrix = sp.csr_array(links if rng.random() < 0.6 else np.diag(links.sum(axis=1)) - links)
    arrays = {
        "indptr": matrix.indptr.astype(rng.choice(["i4", "i8"])),
        "data": matrix.data.astype(rng.choice(["f4", "f8"])),
    }
    arrays["indices"] = matrix.indices.astype(rng.choice(["i4", "i8"]))
    for name in rng.choice(list(arrays), rng.integers(3)):
        array = arrays[name]
        extremes = (
            [np.nan, np.inf]
            if name == "data"
            else [np.iinfo(array.dtype).min, np.iinfo(array.dtype).max]
        )
        if rng.random() < 0.2 or not array.size:
            arrays[name] = np.resize(array, rng.integers(len(array) + 3))
        else:
            array[rng.integers(len(array))] = [*extremes, -1, 0, 1, N - 1, N, 40][rng.integers(8)]
    for name, array in arrays.items():
        setattr(matrix, name, oddly_laid_out(array, rng))
    return matrix


def meaning(matrix):
    """The clean matrix that the arrays stand for, or None."""
    indptr, indices, data = matrix.indptr.tolist(), matrix.indices.tolist(), matrix.data
    if len(indptr) != N + 1 or indptr[0] != 0 or indptr != sorted(indptr):
        return None
    if indptr[-1] > min(len(indices), len(data)) or not all(
        0 <= j < N for j in indices[: indptr[-1]]
    ):
        return None
    entries = np.zeros((N, N), data.dtype.name)
    for i in range(N):
        for at in range(indptr[i], indptr[i + 1]):
            entries[i, indices[at]] += data[at]
    return sp.csr_array(entries)


def test_malformed_csr_arrays():
    rng, answered = np.random.default_rng(0), 0
    for number in range(INPUTS):
        call, matrix = MATRIX_CALLS[number % len(MATRIX_CALLS)], damaged_csr(rng)
        before = [getattr(matrix, name).tobytes() for name in ("indptr", "indices", "data")]
        clean, actual = meaning(matrix), outcome(call, matrix)
        assert before == [getattr(matrix, name).tobytes() for name in ("indptr", "indices", "data")]
        if not isinstance(actual, Exception):
            assert clean is not None, number
            assert_allclose(actual, call(clean), rtol=1e-5, atol=1e-6, err_msg=str(number))
            answered += 1
    assert INPUTS / 5 < answered < INPUTS * 4 / 5


def test_odd_strides_and_types():
    rng, types = (
        np.random.default_rng(1),
        ["f4", "f8", "f2", "i1", "u2", "i8", "?", "c8", "c16", "g", "U2", "m8[s]"],
    )
    for number in range(INPUTS):
        call = SIGNAL_CALLS[number % len(SIGNAL_CALLS)]
        clean = rng.integers(4, size=(N, 2)).astype(rng.choice(types))
        actual, expected = outcome(call, oddly_laid_out(clean, rng)), outcome(call, clean)
        assert isinstance(actual, Exception) == isinstance(expected, Exception), (
            number,
            actual,
            expected,
        )
        if not isinstance(expected, Exception):
            assert_allclose(actual, expected, rtol=1e-5, atol=1e-6, err_msg=str(number))


def test_damaged_model_files(tmp_path):
    rng, path, clf = np.random.default_rng(2), tmp_path / "model.npz", fitted(X, RING)
    clf.save(path)
    whole, expected = np.fromfile(path, np.uint8), clf.predict_proba(X, RING)
    for _ in range(INPUTS):
        content = (
            whole[: rng.integers(1, len(whole))].copy() if rng.random() < 0.1 else whole.copy()
        )
        places = rng.integers(len(content), size=rng.integers(1, 4))
        content[places] = rng.integers(256, size=len(places))
        content.tofile(path)
        loaded = outcome(nn.load, path)
        if isinstance(loaded, Exception):
            assert "damaged" in str(loaded)
        else:
            assert loaded.history_ == clf.history_
            assert_allclose(loaded.predict_proba(X, RING), expected, rtol=0)
