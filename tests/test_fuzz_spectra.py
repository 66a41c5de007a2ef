"""Sums, traces, partial bases and frames on random operators, against their dense spectra."""

import numpy as np
from fuzzing import assert_within, attempt, flag, fuzz, laplacian, pick, unit
from samples import dense, star

import specgcn as sg
from specgcn import kernels, reference


def test_sums_and_multiples():
    def case(rng):
        n, terms, expected, size = rng.integers(1, 9), [], 0, 0
        for _ in range(rng.integers(1, 4)):
            L, K, mass = laplacian(rng, n)
            factor = pick(rng, 0, 1, -1, 2.5, 1e-200, 1e200, np.float32(3))
            terms.append(factor * (L.laplacian("combinatorial") if type(L) is sg.Graph else L))
            matrix = float(factor) * K / mass[:, None]
            expected, size = expected + matrix, size + abs(matrix).max()
        total, x = sum(terms[1:], terms[0]), rng.standard_normal(n)
        assert_within(dense(total), expected, 1e-13 * size)
        assert_within(total @ x, expected @ x, 1e-12 * size)
        assert_within(total.T @ x, expected.T @ x, 1e-12 * size)
        assert_within((total - total) @ x, 0 * x, 1e-12 * size)
        largest = np.linalg.eigvals(expected / (size or 1)).real.max() * size
        assert attempt(sg.lambda_max, total) >= largest - 1e-9 * size

    fuzz(case, 0.01, answered=0.3)


def test_traces():
    """Above 400 nodes, probes compete with the decomposition."""

    def case(rng):
        n, scale = pick(rng, *[1, 2, 5, 30] * 4, 450), unit(rng)
        L, K, mass = laplacian(rng, n, scale)
        kernel, tol = pick(rng, kernels.heat, kernels.tikhonov), pick(rng, 0.5, 0.1, 0.01)
        t = pick(rng, 0, 0.1, 3, 1e4)
        expected = reference.trace(K, kernel(t), mass=mass)
        assert_within(sg.trace(L, kernel(t / scale), tol=tol), expected, tol * expected + 1e-9)

    fuzz(case, 0.005)


def test_partial_bases():
    """Above 300 nodes, the sparse solver is tried first."""

    def case(rng):
        n, scale = pick(rng, 1, 2, 5, 30, 30, 310), unit(rng)
        L, K, mass = laplacian(rng, n, scale)
        k = rng.integers(min(n, 20)) + 1
        basis = sg.FourierBasis(L, k)
        values, U = basis.eigenvalues / scale, basis.eigenvectors
        roots = np.sqrt(mass)[:, None]
        hermitian, V = K / roots / roots.T, roots * U
        exact = np.linalg.eigvalsh(hermitian)
        assert_within(values, exact[:k], 1e-8 * exact[-1])
        assert_within(hermitian @ V, V * values, 1e-8 * exact[-1])
        assert_within(V.conj().T @ V, np.eye(k), 1e-8)
        assert_within(basis.transform(basis.inverse(values)), values, 1e-7 * exact[-1])

    fuzz(case, 0.005)


def test_a_partial_basis_where_the_signs_are_not_balanced():
    A = star(309).toarray() - np.diag(np.arange(310) % 3 == 1)
    basis, K = sg.FourierBasis(sg.Graph(A, signed=True), 2), reference.laplacian(A, "combinatorial")
    assert_within(K @ basis.eigenvectors, basis.eigenvectors * basis.eigenvalues, 310e-9)


def test_frames():
    def case(rng):
        n, scale, tol = pick(rng, 1, 2, 6, 25), unit(rng), pick(rng, 1e-2, 1e-6, 1e-9)
        L, K, mass = laplacian(rng, n, scale)
        values = reference.fourier_basis(K, mass=mass)[0].clip(0)
        top = scale * (values[-1] or 1)
        match pick(rng, "tight", "count", "scales", "gap"):
            case "tight":
                frame = kernels.tight_frame(rng.integers(1, 7), top * pick(rng, 0.5, 1, 9))
                bank = sg.FilterBank(L, frame, tol=tol)
            case "count":
                bank = sg.Wavelets(L, rng.integers(1, 6), tol=tol)
            case "scales":
                bank = sg.Wavelets(L, scales=10 ** rng.uniform(-1, 2, 3) / top, tol=tol)
            case "gap":
                bank = sg.FilterBank(L, [kernels.heat(pick(rng, 1, 99) / top)], tol=tol)
        lower, upper = bank.frame_bounds
        energies = np.sum(bank.response(np.clip(scale * values, *bank.interval)) ** 2, axis=0)
        assert lower - 1e-9 * upper <= energies.min() <= energies.max() <= upper * (1 + 1e-9)

        x = rng.standard_normal(n) + (1j * rng.standard_normal(n) if flag(rng, 0.2) else 0)
        found = attempt(bank.inverse, attempt(bank, x))
        assert_within(found, x, tol * np.linalg.norm(x))

    fuzz(case, 0.005)
