"""The magnetic adjacency and the gradient, whose patterns differ from the adjacency's."""

from typing import Any

import numpy as np
import scipy

from .. import _core
from .._inputs.matrices import entries_of, from_stored, to_core
from .edges import edges_of
from .weights import are_close


@np.errstate(under="ignore")
def magnetic_adjacency(adjacency: _core.Matrix, q: float, given_type: str) -> _core.Matrix:
    """Return ``(A + A.T) / 2`` times ``exp(2 pi i q sign(A - A.T))``, entry by entry."""
    angle = 360 * (q % 1)  # In degrees, quarter turns are exact.
    phase = complex(scipy.special.cosdg(angle), scipy.special.sindg(angle))
    half: Any = entries_of(adjacency) / 2
    H = half + 1j * half.T  # Each entry holds the weights of both directions.
    there, back = H.data.real, H.data.imag
    signs = np.sign(there - back) * ~are_close(there, back, given_type)
    H.data = (there + back) * np.array([1, phase, phase.conjugate()])[signs.astype(np.intp)]
    return to_core(H, "H", weights=False)


def gradient_matrix(adjacency: _core.Matrix) -> _core.Matrix:
    """Return a row ``sqrt|a| (f_j - sign(a) f_i)`` for each edge i < j of weight a.

    A negative loop adds ``2 |a|`` to the Laplacian, and so has the row ``sqrt(2 |a|) f_i``.
    """
    rows, columns, weights = edges_of(adjacency, upper=True)
    if adjacency.diagonal_entries():
        kept = (rows < columns) | (weights < 0)
        rows, columns, weights = rows[kept], columns[kept], weights[kept]
        weights[rows == columns] /= 2  # Its two entries add.
    ends, data = np.empty((len(rows), 2), np.int32), np.empty((len(rows), 2))
    ends[:, 0], ends[:, 1], data[:, 1] = rows, columns, np.sqrt(abs(weights))
    data[:, 0] = np.copysign(data[:, 1], -weights)
    starts = np.arange(0, ends.size + 1, 2)
    return from_stored((data.ravel(), ends.ravel(), starts, (len(ends), adjacency.shape[0])))
