"""The solvers on random systems. Each keeps its `tol`, or on extreme input may refuse."""

from fractions import Fraction

import numpy as np
from fuzzing import adjacency, assert_within, attempt, flag, fuzz, laplacian, pick, unit

import specgcn as sg
from specgcn import reference

rational = np.frompyfunc(Fraction, 1, 1)


def exact_solve(M, b):
    """Gauss-Jordan on fractions, for a matrix that needs no pivoting."""
    rows = np.c_[M, b]
    for i in range(len(rows)):
        pivot = rows[i] / rows[i, i]
        rows -= np.outer(rows[:, i], pivot)
        rows[i] = pivot
    return rows[:, -1]


def steep_graph(rng, **kind):
    """A tiny graph whose weights span up to 200 decades, its adjacency, and the exact degrees."""
    A = adjacency(rng, rng.integers(1, 7), decades=pick(rng, 1, 10, 40, 200), **kind)
    return sg.Graph(A, **kind), rational(A), rational(A).sum(axis=1)


def any_tol(rng):
    return pick(rng, 0.1, 1e-3, 1e-6, 1e-10)


def test_solve_on_any_laplacian():
    def case(rng):
        n, scale, tol = pick(rng, 1, 2, 3, 7, 20, 65), unit(rng), pick(rng, 0.1, 1e-3, 1e-6)
        L, K, mass = laplacian(rng, n, scale)
        b, shift = rng.standard_normal((n, pick(rng, 0, 1, 3, 17))), pick(rng, 0, 0, 1e-3, 50)
        b = b + 1j * b[::-1] if flag(rng, 0.2) else b
        options = {"shift": scale * shift, "tol": tol}
        x = sg.solve(L, b, **options) if scale == 1 else attempt(sg.solve, L, b, **options)
        expected = reference.solve(K, b, shift=shift, mass=mass)
        assert_within(scale * x, expected, tol * abs(expected).max(axis=0) + 1e-12)

    fuzz(case, 0.025)


def test_gaps_that_differ_by_signal():
    def case(rng):
        n, signed, tol = pick(rng, 2, 3, 9, 40, 130), flag(rng, 0.3), pick(rng, 0.1, 1e-3, 1e-6)
        A, scale, size = adjacency(rng, n, signed=signed), unit(rng), unit(rng)
        G, K = sg.Graph(scale * A, signed=signed), reference.laplacian(A, "combinatorial")
        y, parts = rng.standard_normal((n, pick(rng, 1, 4))), G.components()
        y[rng.random(y.shape) < pick(rng, 0, 0.5, 0.95, 1)] = np.nan
        found = sg.interpolate(G, size * y, unreached="nan", tol=tol) / size
        for column, x in zip(y.T, found.T, strict=True):
            reached = np.isin(parts, parts[~np.isnan(column)])
            assert np.isnan(x[~reached]).all()
            if reached.any():
                expected = reference.interpolate(K[reached][:, reached], column[reached])
                assert_within(x[reached], expected, 2 * tol * np.nanmax(abs(column)))

        weights, strength = rng.uniform(0.1, 2, y.shape), pick(rng, 1e-3, 1, 1e3)
        found = attempt(sg.denoise, G, size * y, strength / scale, weights=weights, tol=tol) / size
        for column, w, x in zip(y.T, weights.T, found.T, strict=True):
            expected = reference.denoise(K, column, strength, weights=w)
            assert_within(x, expected, 2 * tol * np.nanmax(abs(column)))

    fuzz(case, 0.015, answered=0.2)


def test_filling_on_steep_weights():
    def case(rng):
        (G, A, degrees), tol = steep_graph(rng), any_tol(rng)
        L, y = np.diag(degrees) - A, rng.standard_normal(len(A)) + pick(rng, 0, 300)
        known = rng.random(len(A)) < 0.4
        known[np.unique(G.components(), return_index=True)[1]] = True
        allowed = tol * np.ptp(y[known]) + 1e-15 * abs(y).max()

        M = np.where(known[:, None], rational(np.eye(len(A))), L)
        expected = exact_solve(M, rational(y * known)).astype(float)
        assert_within(sg.interpolate(G, y, known, tol=tol), expected, allowed)

        w, strength = known * 10 ** rng.uniform(-9, 9, len(A)), 10 ** rng.uniform(-30, 30)
        M = np.diag(rational(w)) + Fraction(strength) * L
        expected = exact_solve(M, rational(w) * rational(y)).astype(float)
        assert_within(attempt(sg.denoise, G, y, strength, weights=w, tol=tol), expected, allowed)

    fuzz(case, 0.025)


def test_solve_on_steep_weights_and_masses():
    def case(rng):
        (G, A, degrees), tol = steep_graph(rng), any_tol(rng)
        b, shift = rng.standard_normal(len(A)), 10 ** rng.uniform(-30, 30)
        L, mass = G, np.ones(len(A))
        if flag(rng):
            mass = 10 ** (pick(rng, 1, 12) * rng.uniform(-1, 1, len(A)))
            L = sg.Operator(G.laplacian("combinatorial").tocsr(), mass=mass)
        M = np.diag(degrees + Fraction(shift) * rational(mass)) - A
        expected = exact_solve(M, rational(mass) * rational(b)).astype(float)
        found = attempt(sg.solve, L, b, shift=shift, tol=tol)
        assert_within(found, expected, tol * abs(expected).max())

    fuzz(case, 0.025)


def test_pagerank_on_steep_weights():
    def case(rng):
        (G, A, degrees), tol = steep_graph(rng, directed=flag(rng)), any_tol(rng)
        damping = pick(rng, 0, 1e-300, 1e-15, 0.5, 0.85, 0.99, 1 - 1e-9)
        chances = rng.random(len(A)) * (rng.random(len(A)) < 0.7)
        found = attempt(sg.pagerank, G, unit(rng) * chances, damping=damping, tol=tol)
        walk = A / np.where(degrees == 0, 1, degrees)[:, None]
        M = rational(np.eye(len(A))) - Fraction(damping) * walk.T
        ranks = exact_solve(M, rational(chances))
        expected = (ranks / ranks.sum()).astype(float)
        assert_within(found, expected, tol * expected.max())

    fuzz(case, 0.025)


def test_resistance_on_steep_weights():
    def case(rng):
        (G, A, degrees), tol = steep_graph(rng), any_tol(rng)
        source, target = rng.integers(len(A), size=2)
        found, parts = attempt(sg.resistance, G, source, target, tol=tol), G.components()
        if source == target or parts[source] != parts[target]:
            assert found == (0 if source == target else np.inf)
            return
        free = np.flatnonzero((parts == parts[source]) & (G.nodes != target))
        volts = exact_solve((np.diag(degrees) - A)[free][:, free], rational(1.0 * (free == source)))
        expected = float(volts[free == source][0])
        assert_within(found, expected, tol * expected)

    fuzz(case, 0.03)
