"""The fused norms, beyond the formulas and pullbacks that every layer is tested for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import assert_same_bits, signal

import specgcn as sg
from specgcn import reference
from specgcn.nn import layers


def test_a_fused_norm_is_its_parts_on_any_threads():
    x, scale, shift, skip = (
        signal(shape, "float32", seed)
        for seed, shape in enumerate([(9000, 24), 24, 24, (9000, 24)])
    )
    parts = layers.relu(layers.layer_norm(x, scale, shift)[0], rate=0.3, seed=2)[0] + skip
    found = []
    for threads in (1, 3):
        sg.set_num_threads(threads)
        output, pullback = layers.layer_norm(x, scale, shift, skip, relu=True, rate=0.3, seed=2)
        assert_same_bits(output, parts)
        found.append(np.vstack(pullback(skip)))
    assert_same_bits(*found)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_norm_is_accurate_at_a_large_offset(axis):
    x, ones = 1000 + signal((2000, 40), "float32"), np.ones(40)
    options = {} if axis else {"statistics": np.zeros((2, 40)), "momentum": 1}
    found = (layers.layer_norm if axis else layers.batch_norm)(x, ones, ones, **options)[0]
    assert_allclose(found, reference.normalize(x, ones, ones, axis=axis), atol=1e-3)


def test_batch_norm_moves_its_statistics_only_with_a_momentum():
    x, statistics = signal((50, 2, 3)), np.ones((2, 3))
    layers.batch_norm(x, np.ones(3), np.ones(3), statistics=statistics)
    layers.batch_norm(x, np.ones(3), np.ones(3), statistics=statistics, momentum=0.25)
    assert_allclose(statistics, 0.75 + 0.25 * np.array([x.mean((0, 1)), x.var((0, 1))]))


@pytest.mark.parametrize(("dtype", "size"), [("float32", 1e25), ("float64", 1e200)])
def test_values_whose_squares_overflow(isa, dtype, size):
    x, ones = signal((20, 37), dtype), np.ones(37)
    found = layers.layer_norm(x * size, ones, ones)[0]
    assert_allclose(found, reference.normalize(x, ones, ones), atol=1e-4)
    with pytest.raises(ValueError, match="scale x down"):
        layers.batch_norm(x * size, ones, ones, statistics=np.ones((2, 37)), momentum=1)
