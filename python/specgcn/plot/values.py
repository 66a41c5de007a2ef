"""The gate for what colours the nodes: a number for each, or a class."""

from collections.abc import Mapping
from numbers import Integral, Number
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array, as_signal, culprit, is_missing
from .._inputs.columns import as_number
from .._inputs.labels import object_array
from .._inputs.tables import Order
from ..graph import Graph, edges_of
from .nodewise import looked_up

# Integers 0, 1, 2, ... are taken for classes up to this many. More would catch larger sets of
# labels, and also more counts, whose order the colours would then hide.
_MOST_GUESSED_CLASSES = 10


class Classes(NamedTuple):
    """Each node's place among the `names`, or -1 if it has no class. A name may have no node."""

    codes: Array
    names: list[Any]


def as_values(
    graph: Graph, x: Any, classes: bool | None, has_scale: bool
) -> tuple[Array | Classes, Order]:
    """Return real numbers or classes in the nodes' order, and the order that they came in.

    `has_scale` says that the caller set limits or a norm, and so means numbers as numbers.
    """
    order, n = graph.axis.order_of(x, "x"), graph.n_nodes
    column = _column(looked_up(graph, x, "x") if isinstance(x, Mapping) else x)
    if not _may_be_classes(column, classes):
        return order.to_nodes(_numbers(column, n)), order

    found = _factorized(column, n)
    found = found._replace(codes=order.to_nodes(found.codes))
    others = [name for name in found.names if not isinstance(name, Number | np.bool_)]
    if classes is False and others:
        raise TypeError(f"x must hold numbers if classes=False, but it holds {others[0]!r}")
    if classes is None:
        if others and not _is_categorical(column):
            _refuse_spoiled_numbers(found.names)
        classes = bool(others) or (
            not has_scale and (_is_categorical(column) or _look_like_classes(graph, found))
        )
    if classes:
        return (found if _is_categorical(column) else _as_labels(found)), order
    is_complex = any(isinstance(name, complex) for name in found.names)
    numbers = np.array([*found.names, np.nan], complex if is_complex else float)
    return _numbers(numbers[found.codes], n), order


def _column(x: Any) -> Any:
    """Return a frame's only column, and a list as an array in which text changes no other item."""
    if type(x).__module__.startswith("networkx."):
        raise TypeError(f"x is a {type(x).__name__} of NetworkX; pass dict(x)")
    if hasattr(x, "columns") and x.shape[1] == 1:
        return x.to_series() if hasattr(x, "to_series") else x.iloc[:, 0]
    if isinstance(x, list | tuple) and any(isinstance(item, str | bytes | None) for item in x):
        return object_array(list(x))
    return np.asarray(x) if isinstance(x, list | tuple) and x and np.isscalar(x[0]) else x


def _is_categorical(column: object) -> bool:
    return str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum"))


def _may_be_classes(column: Any, classes: bool | None) -> bool:
    if not hasattr(column, "__array__") or np.ma.is_masked(column) or hasattr(column, "columns"):
        return bool(classes) or isinstance(column, range)
    kind = np.asarray(column).dtype.kind
    # A table's integers turn into floats if they have gaps.
    has_integers = str(getattr(column, "dtype", "")).lower().startswith(("int", "uint"))
    if kind in "OUST" or _is_categorical(column):
        return True
    return (kind in "biu" or has_integers) if classes is None else classes


def _numbers(column: object, n: int) -> Array:
    values = as_signal(column, n, name="x")
    if values.size != n or values.dtype.kind == "c":
        raise ValueError(
            f"x must be one real signal, not {values.dtype} of shape {values.shape}; "
            "pick a column, or take abs(x) or x.real"
        )
    return values.ravel()


def _factorized(column: Any, n: int) -> Classes:
    """Return the distinct values, in their categories' order or else sorted, and each row's."""
    if np.shape(column) not in ((n,), (n, 1)):
        raise ValueError(
            f"x has shape {np.shape(column)}, but it must be one real signal or one class for "
            f"each of the {n} nodes; pick a column, or take argmax(axis=1) of scores"
        )
    if isinstance(column, np.ndarray) and column.dtype.kind in "biu" and not np.ma.isMA(column):
        distinct, codes = np.unique(np.asarray(column).ravel(), return_inverse=True)
        return Classes(codes, distinct.tolist())
    items = column.to_list() if hasattr(column, "to_list") else np.ravel(column).tolist()
    try:
        places = dict.fromkeys(items, -1)
    except TypeError as error:
        raise TypeError(f"x must hold a number or a class for each node: {error}") from None
    kind = getattr(column, "dtype", None)
    # polars' Categorical shares its categories with unrelated columns, unlike its Enum.
    if str(kind).startswith(("category", "Enum")):
        names = column.dtype.categories.to_list()
    else:
        names = [item for item in places if not is_missing(item)]
        try:
            names.sort()
        except TypeError:
            names.sort(key=str)
    places.update((name, place) for place, name in enumerate(names))
    return Classes(np.fromiter(map(places.__getitem__, items), np.intp, n), names)


def _refuse_spoiled_numbers(names: list[Any]) -> None:
    """One cell such as "#DIV/0!" makes text of a column of measurements, but not classes."""
    if len(names) <= _MOST_GUESSED_CLASSES:
        return
    numbers = [as_number(name) if isinstance(name, str) else name for name in names]
    texts = [place for place, name in enumerate(names) if isinstance(name, str)]
    if texts and 2 * sum(isinstance(number, float) for number in numbers) > len(names):
        raise TypeError(
            f"x looks like numbers, but it holds the text {names[culprit(names, texts)]!r}; "
            "convert it, or pass classes=True"
        )


def _look_like_classes(graph: Graph, found: Classes) -> bool:
    """Whether numbers are booleans, or count from 0 without a gap as labels and components do."""
    names = found.names
    if not names or not all(isinstance(name, Integral | np.bool_) for name in names):
        return False
    if all(isinstance(name, bool | np.bool_) for name in names):
        return True
    # -1 marks a node without a label, but -1, 0 and 1 alone are more likely a signed signal.
    count = len(names) - (names[0] == -1 and names[-1] > 1)
    if names[-count] != 0 or names[-1] != count - 1 or count == graph.n_nodes:
        return False
    if count <= _MOST_GUESSED_CLASSES:
        return True
    sources, targets, _ = edges_of(graph.matrix, upper=not graph.directed)
    return graph.n_edges > 0 and np.array_equal(found.codes[sources], found.codes[targets])


def _as_labels(found: Classes) -> Classes:
    """-1 marks an unlabelled node, unless the classes are exactly -1 and 1."""
    codes, names = found
    if names[:1] != [-1] or names == [-1, 1]:
        return found
    return Classes(np.maximum(codes - 1, -1), names[1:])
