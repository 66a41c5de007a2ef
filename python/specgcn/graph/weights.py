"""What makes a matrix an adjacency: finite, symmetric weights, negative only if meant."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._inputs import Array, Sparse, culprit, is_missing, rounding_in
from .._inputs.labels import as_vector, show_label
from .._inputs.matrices import first_asymmetry, to_core
from .numbering import Describe

_IF_NEGATIVE = "pass signed=True to Graph or from_edges if negative weights are meant"


def as_weights(weights: object, n_edges: int, describe: Describe, *, signed: bool | None) -> Array:
    """Return one finite float for each edge, in the precision that it came in.

    `signed` is None where the caller has no such option.
    """
    array = as_vector(weights, "weights")
    if len(array) != n_edges:
        raise ValueError(
            f"weights must have length {n_edges}, one for each edge, not length {len(array)}"
        )
    if array.dtype.kind not in "biuf":
        items = list(array)
        real = (Real, Decimal, np.bool_)
        wrong = {kind for kind in set(map(type, items)) if not issubclass(kind, real)}
        if wrong:
            position = culprit(items, [i for i, item in enumerate(items) if type(item) in wrong])
            item = items[position]
            error = ValueError if np.ndim(item) == 0 and is_missing(item) else TypeError
            raise error(
                f"{describe(position)} has the weight {show_label(item)}, which is not a real "
                "number; convert it, or drop that edge"
            )
        array = np.array([_float(item) for item in items])
    values = array if array.dtype.char in "ef" else array.astype(np.float64, copy=False)
    valid = np.isfinite(values) if signed else (values >= 0) & (values < np.inf)
    if not valid.all():
        position = int(np.argmin(valid))
        value = values[position]
        cause = "a NaN" if np.isnan(value) else "an infinite" if np.isinf(value) else "a negative"
        raise ValueError(
            f"{describe(position)} has {cause} weight, {value}; drop or replace it"
            + f", or {_IF_NEGATIVE}" * bool(np.isfinite(value) and signed is not None)
        )
    return values


def _float(number: Real | Decimal) -> float:
    try:
        return float(number)
    except OverflowError:
        return np.inf


def checked_weights(adjacency: Any, labels: Array | None, signed: bool) -> _core.Matrix:
    """Return `to_core` of an adjacency, whose errors name labels and recognise a Laplacian."""
    try:
        return to_core(adjacency, "the adjacency", weights=True, signed=signed)
    except ValueError as error:
        if not (edge := re.match(r"(?:edge|entry) \((\d+), (\d+)\)", message := str(error))):
            raise
        message = f"edge {edge_name(labels, int(edge[1]), int(edge[2]))}{message[edge.end() :]}"
        if is_negative := re.search(r"weight -\d", message):
            message += f"; {_IF_NEGATIVE}"
        if is_negative and adjacency.diagonal().any():
            message += (
                ". If this is a Laplacian, pass it to the filters as it is, or as sg.Operator(L), "
                "and as -L if its diagonal is negative"
            )
        raise ValueError(message) from None


def edge_name(labels: Array | None, row: int, column: int) -> tuple[object, ...]:
    return (row, column) if labels is None else tuple(labels[[row, column]].tolist())


def refuse_asymmetry(
    rows: Sparse, mirror: Sparse, given_type: str, name: Callable[..., Sequence[object]], hint: str
) -> None:
    """Raise if `rows` differ by more than rounding from `mirror`, those of the transpose."""
    if place := first_asymmetry(rows, mirror, entrywise=True, dtype=given_type):
        raise ValueError(
            f"the adjacency is not symmetric: edge {name(*place)} has weight {rows[place]:.9g}, "
            f"and {name(*place)[::-1]} has {mirror[place]:.9g}; {hint}"
        )


@np.errstate(under="ignore", over="ignore")
def are_close(first: Array, second: Array, dtype: DTypeLike) -> Array:
    """Flag the weights that are the same but for the rounding of the type that they came in."""
    relative, absolute = rounding_in(dtype)
    sizes = np.maximum(abs(first), abs(second))
    return np.asarray(abs(first - second) <= relative * sizes + absolute)
