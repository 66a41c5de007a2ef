"""Sparse features, whose dropout is applied within each product."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import signal

from specgcn.nn import layers


@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize("stack", [(), (2,)])
def test_both_products_drop_the_entries_that_dropout_shows(isa, times, stack):
    X = sp.random_array((2500, 90), density=0.3, format="csr", rng=0)
    dropped = X
    for seed in range(times):
        dropped = layers.dropout(dropped, rate=0.5, seed=seed)[0]
    shown, weights = np.asarray(dropped), signal((*stack, 90, 5))
    assert np.count_nonzero(shown) / X.nnz == pytest.approx(0.5**times, abs=0.01)
    output, pullback = layers.dense(dropped, weights)
    assert_allclose(output, shown @ weights, atol=1e-10)
    assert_allclose(pullback(output, False)[1], shown.T @ output, atol=1e-8)
