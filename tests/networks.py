"""Graphs on which solvers fail, and answers that no rounding can spoil."""

from fractions import Fraction
from functools import cache

import numpy as np
import scipy.sparse as sp
from scipy.spatial import Delaunay

import specgcn as sg


def in_fractions(A, ties, right):
    """Solve ``(L + diag(ties)) x = right`` exactly. An infinite tie fixes x at `right`."""
    n, rows = len(A), []
    for i in range(n):
        row = [-Fraction(A[i, j]) * (i != j and ties[i] < np.inf) for j in range(n)]
        row[i] = Fraction(ties[i]) - sum(row) if ties[i] < np.inf else Fraction(1)
        rows.append([*row, Fraction(right[i])])
    for k, pivot in enumerate(rows):
        for row in rows:
            if row is not pivot and row[k]:
                factor = row[k] / pivot[k]
                row[:] = [a - factor * b for a, b in zip(row, pivot, strict=True)]
    return [row[-1] / row[i] for i, row in enumerate(rows)]


def pseudo_inverse(A, masses, b):
    """`solve` on a connected graph with masses, exactly."""
    masses, b = (np.array([*map(Fraction, values)]) for values in (masses, b))
    sources = masses * (b - masses @ b / masses.sum())
    x = np.array(in_fractions(A, np.r_[np.inf, np.zeros(len(b) - 1)], [0, *sources[1:]]))
    return np.array(x - masses @ x / masses.sum(), float)


def by_elimination(A, ties, y):
    """Solve ``(L + diag(ties)) x = ties y`` in float64, on the weights and without subtracting."""
    A, known = sp.csr_array(A).toarray(), ties == np.inf
    weights = A[~known][:, ~known]
    ground = ties[~known] + A[~known][:, known].sum(axis=1)
    pulls = ties[~known] * np.nan_to_num(y[~known]) + A[~known][:, known] @ y[known]
    for i in reversed(range(len(weights))):
        total, later = weights[i, :i].sum() + ground[i], np.flatnonzero(weights[:i, i])
        weights[i, :i] /= total
        pulls[i] /= total
        weights[later, :i] += np.outer(weights[later, i], weights[i, :i])
        ground[later] += weights[later, i] * (ground[i] / total)
        pulls[later] += weights[later, i] * pulls[i]
    for i in range(len(weights)):
        pulls[i] += weights[i, :i] @ pulls[:i]
    x = y.copy()
    x[~known] = pulls
    return x


def reweighted(G, weigh):
    """The graph's adjacency with the weight ``weigh(i, j)`` on each edge."""
    upper = sp.triu(G.adjacency().tocsr(), 1, format="coo")
    upper.data = weigh(*upper.coords)
    return sp.csr_array(upper + upper.T)


def image(floor, side=30):
    """The pixels of a smooth picture, with the weights ``exp(-1000 d^2) + floor``."""
    rows, columns = np.mgrid[:side, :side] / side
    grey = (np.sin(7 * rows) * np.cos(9 * columns) + rows).ravel()
    grid = sg.graphs.grid(side, side)
    return reweighted(grid, lambda i, j: np.exp(-1000 * (grey[i] - grey[j]) ** 2) + floor)


def cotangent(vertices, faces):
    """A mesh's stiffness matrix and lumped masses."""
    n, corners = len(vertices), vertices[faces]
    a, b = np.roll(corners, -1, 1) - corners, np.roll(corners, 1, 1) - corners
    areas = np.linalg.norm(np.cross(a, b), axis=2) / 2
    ends = np.roll(faces, -1, 1).ravel(), np.roll(faces, 1, 1).ravel()
    half = sp.csr_array((((a * b).sum(axis=2) / areas / 4).ravel(), ends), (n, n))
    W = half + half.T
    return sp.diags_array(W.sum(axis=1)) - W, np.bincount(faces.ravel(), areas.ravel() / 3, n)


@cache
def bumpy_mesh(n=700):
    """It has obtuse triangles, and so negative weights."""
    points = np.random.default_rng(0).random((n, 2))
    heights = np.sin(5 * points).prod(axis=1) / 3
    return cotangent(np.column_stack([points, heights]), Delaunay(points).simplices)
