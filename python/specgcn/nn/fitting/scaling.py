"""Features on a common scale, whatever units their columns have. Sparse ones stay sparse."""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from ..._inputs import Array
from ..sparse import Features, SparseRows
from .features import is_worth_sparse

# A column that varies by less than this share of its size is a constant, but for rounding.
_ROUNDING = 4 * np.finfo(float).eps


class Scaling(NamedTuple):
    """The map ``(X - shift) * scale``, with one value of each for every column.

    A column that is mostly not zero is standardised. Any other keeps its zeros, and the rest of it
    gets a root mean square of 1. Then rows are scaled together, to a root mean square length of 1.
    """

    shift: Array
    scale: Array

    @classmethod
    def of(cls, features: Features) -> Self:
        X: Any = features.tocsr() if isinstance(features, SparseRows) else features
        rows, filled = X.shape[0], (X != 0).sum(axis=0)
        low, high = (sp.coo_array(end).toarray().ravel() for end in (X.min(axis=0), X.max(axis=0)))
        is_centred = (2 * filled > rows) & (high - low > _ROUNDING * abs(high))
        shift = np.where(is_centred, X.sum(axis=0, dtype=float) / rows, 0)
        # Within [-2, 2], no square overflows.
        peak = np.maximum(abs(low), abs(high), dtype=float)
        rough = cls(shift, 1 / np.where(peak > np.finfo(float).tiny, peak, 1))
        values = rough._applied(X)
        squares = (values * values).sum(axis=0, dtype=float)
        counted = np.where(is_centred, rows, filled) * (squares > 0)
        factors = np.sqrt(counted / np.where(squares, squares, 1) * rows / max(counted.sum(), 1))
        return cls(shift, rough.scale * factors)

    def _applied(self, X: Any) -> Any:
        if not sp.issparse(X):  # The difference comes first, in case the offset is large.
            values = X - self.shift.astype(X.dtype)
            return np.multiply(values, self.scale, out=values, casting="same_kind")
        offsets = sp.csr_array(np.ones((X.shape[0], 1))) @ sp.csr_array(self.shift[None])
        return (X - offsets) @ sp.diags_array(self.scale)

    def __call__(self, features: Features) -> Features:
        """Return float32 features, which are sparse if that is faster, however they came."""
        values = self._applied(features.tocsr() if isinstance(features, SparseRows) else features)
        entries = values.nnz if sp.issparse(values) else int(np.count_nonzero(values))
        if is_worth_sparse(entries, values.shape):
            return SparseRows.of(values, np.float32)
        values = values.astype(np.float32, copy=False)
        return np.ascontiguousarray(values.toarray() if sp.issparse(values) else values)
