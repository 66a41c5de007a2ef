"""Features on a common scale, whatever their units and outliers. Sparse ones stay sparse."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from ..._inputs import Array
from ..sparse import Features, SparseRows
from .features import as_features, is_worth_sparse

# A column that varies by less than this share of its size is a constant, but for rounding.
_ROUNDING = 4 * np.finfo(float).eps
# The tails begin at this many typical sizes, which for a Gaussian is 4.2 deviations.
_TAIL = 8
# A median needs no more rows than this, and a block of so many values stays in cache.
_MEDIAN_ROWS, _BLOCK_VALUES = 5_000, 2**16


class Scaling(NamedTuple):
    """The map ``scale * tamed((X - shift) / typical)``, with one value of each for every column.

    `shift` is the median of a column that is mostly not zero. Any other keeps its zeros. `typical`
    is the geometric mean of the sizes that are then not zero, which no outlier moves far. `scale`
    gives those values one root mean square in all columns, and the rows a mean square length of 1.
    """

    shift: Array
    typical: Array
    scale: Array

    @classmethod
    def of(cls, features: Features) -> Self:
        X: Any = features.tocsr() if isinstance(features, SparseRows) else features
        (rows, width), ones = X.shape, np.ones(X.shape[1])
        full = np.flatnonzero(2 * (X != 0).sum(axis=0) > rows)
        sample = X[:: 1 + rows // _MEDIAN_ROWS][:, full]
        sample = sample.toarray() if sp.issparse(sample) else sample
        low, median, high = np.quantile(sample, [0, 0.5, 1], axis=0, method="nearest").astype(float)
        shift = np.zeros(width)
        shift[full] = np.where(high - low > _ROUNDING * abs(high), median, 0)

        def sums(term: Callable[[Array, Array], Array]) -> Array:
            """Of ``term(value, column)``, over each column's values that are not zero."""
            total = np.zeros(width)
            for values, columns in _nonzero(X, shift):
                total += np.bincount(columns, term(values, columns), width)
            return total

        counts = sums(lambda _, columns: ones[columns])
        typical = np.exp(sums(lambda values, _: np.log(abs(values))) / counts.clip(1))
        squares = sums(lambda values, columns: _tamed(values / typical[columns]) ** 2)
        scale = np.sqrt(counts / np.where(squares, squares, 1) * rows / max(counts.sum(), 1))
        return cls(shift, typical, scale)

    def __call__(self, features: Features) -> Features:
        """Return float32 features, which are sparse if that is faster, however they came."""
        if isinstance(features, SparseRows):
            X = _shifted(features.tocsr(), self.shift)
            X.data = self._applied(X.data, X.indices).astype(np.float32)
            return SparseRows.of(X) if is_worth_sparse(X.nnz, X.shape) else X.toarray("C")
        scaled = np.empty(features.shape, np.float32)
        for part in _blocks(features):
            scaled[part] = self._applied(features[part] - self.shift, slice(None))
        return as_features(scaled)

    def _applied(self, values: Array, columns: Array | slice) -> Array:
        tamed = _tamed(values / self.typical[columns])
        return np.asarray(tamed * self.scale[columns])


def _tamed(values: Array) -> Array:
    """The values themselves up to the tails, which grow only as their logarithm. In place."""
    in_tail = abs(values) > _TAIL
    tails = values[in_tail]
    values[in_tail] = np.sign(tails) * (_TAIL + np.log1p(abs(tails) - _TAIL))
    return values


def _blocks(X: Array) -> list[slice]:
    size = 1 + _BLOCK_VALUES // X.shape[1]
    return [slice(first, first + size) for first in range(0, len(X), size)]


def _shifted(X: Any, shift: Array) -> Any:
    return X - sp.csr_array(np.ones((X.shape[0], 1))) @ sp.csr_array(shift[None])


def _nonzero(X: Any, shift: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the values of ``X - shift`` that are not zero, and their columns, in blocks."""
    if sp.issparse(X):
        shifted = _shifted(X, shift)
        yield shifted.data, shifted.indices
        return
    for part in _blocks(X):
        values = (X[part] - shift).ravel()
        yield values[places := np.flatnonzero(values)], places % X.shape[1]
