"""The gate for arrays of numbers."""

from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .columns import numbers_in_table
from .types import Array

_FOREIGN_GRAPHS = {
    "igraph": "sg.Graph(g.to_networkx()) or sg.Graph(g.get_adjacency_sparse())",
    "pygsp": "sg.Graph(g.W)",
    "rustworkx": "sg.Graph(rustworkx.adjacency_matrix(g))",
    "torch_geometric": "sg.Graph.from_edges(*g.edge_index.numpy(), nodes=g.num_nodes)",
}


def as_numbers(values: Any, name: str) -> Array:
    """Return `values` as an array of booleans, integers, reals or complex numbers."""
    if type(values) is not np.ndarray:
        is_nested = isinstance(values, list | tuple) and values and hasattr(values[0], "shape")
        refuse_masked(values if is_nested else [values], name)
        for kind in type(values).__mro__:
            if call := _FOREIGN_GRAPHS.get(kind.__module__.partition(".")[0]):
                raise TypeError(f"{name} is another library's graph; for such a g, pass {call}")
        if hasattr(values, "to_numpy") and hasattr(values, "head"):
            values = numbers_in_table(values, name)
    array = np.asarray(values)
    if array.dtype.kind not in "fciub":
        raise TypeError(
            f"{name} must hold numbers, not {array.dtype} (it is a {type(values).__name__})"
        )
    return array


def refuse_masked(arrays: Iterable[Any], name: str) -> None:
    """Raise if any of these has masked values, which `np.asarray` would silently unmask."""
    if any(map(np.ma.is_masked, arrays)):
        raise ValueError(f"{name} has masked values; say what they are with filled()")


def as_columns(signal: Array) -> Array:
    """Return a signal with all axes but the first as one. Unlike -1, this allows for no rows."""
    return signal.reshape(len(signal), prod(signal.shape[1:]))


def contiguous(array: Array, dtype: DTypeLike | None) -> Array:
    """Return `array` as the core reads it, copying only if it has to."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def check_finite(values: Array, name: str = "X") -> None:
    """Refuse NaN and infinity in a contiguous float or complex array, naming the first place."""
    if not _core.all_finite(values):
        place = np.unravel_index(np.argmin(np.isfinite(values)), values.shape)
        refuse_not_finite(name, map(str, place), values[place])


def refuse_not_finite(name: str, place: Iterable[str], value: object) -> None:
    where = f"{name}[{', '.join(place)}]"
    raise ValueError(f"{where} is {value}, but it must be finite: NaN and infinity would spread")
