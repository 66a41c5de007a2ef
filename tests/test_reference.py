"""The reference itself, against values worked by hand and against eigendecompositions."""

import ast
from pathlib import Path

import numpy as np
import pytest
from numpy.polynomial import chebyshev, polynomial
from numpy.testing import assert_allclose, assert_array_equal
from samples import BANK, COEFFICIENTS, P3, awkward, signal

from specgcn import reference

R = 0.5**0.5


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("combinatorial", [[1, -1, 0], [-1, 2, -1], [0, -1, 1]]),
        ("sym", [[1, -R, 0], [-R, 1, -R], [0, -R, 1]]),
        ("rw", [[1, -1, 0], [-0.5, 1, -0.5], [0, -1, 1]]),
    ],
)
def test_laplacians_of_a_path(kind, expected):
    assert_allclose(reference.laplacian(P3, kind), expected)


def test_unknown_kind():
    with pytest.raises(ValueError, match="combinatorial"):
        reference.laplacian(P3, "normalized")


def test_directed_normalisation_uses_out_and_in_degrees():
    A = [[0, 1, 3], [0, 0, 6], [0, 0, 0]]
    expected = [[0, 1 / 2, 3 / 6], [0, 0, 6 / 54**0.5], [0, 0, 0]]
    assert_allclose(reference.normalized_adjacency(A), expected)


def test_polynomials_act_on_eigenvalues():
    L, X = reference.laplacian(awkward()), signal((67, 3), "complex128")
    values, U = np.linalg.eigh(L)

    def filtered(response):
        return U @ (response[:, None] * (U.T @ X))

    bank = [filtered(chebyshev.chebval(2 * values / 3 - 1, row)) for row in BANK]
    assert_allclose(reference.chebyshev_filter(L, X, BANK, lambda_max=3), bank, atol=1e-12)
    monomials = filtered(polynomial.polyval(values, COEFFICIENTS))
    assert_allclose(reference.polynomial_filter(L, X, COEFFICIENTS), monomials, atol=1e-12)
    assert_allclose(reference.propagate(L, X, 3), filtered(values**3), atol=1e-12)
    assert reference.lambda_max(L) == pytest.approx(values[-1], rel=1e-12)


def test_zero_spectrum():
    assert reference.lambda_max(np.zeros((0, 0))) == 0
    assert_array_equal(reference.chebyshev_basis([[0]], [3], 2, lambda_max=0), [[3], [-3], [3]])


@pytest.mark.parametrize(
    "path", sorted(Path(reference.__file__).parent.glob("*.py")), ids=lambda path: path.name
)
def test_imports_nothing_from_the_rest_of_the_package(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert getattr(node, "level", 0) <= 1  # One dot stays within the reference.
            assert "specgcn" not in ast.unparse(node)
