"""The gate for labels: which row of a caller's Series or frame belongs to which node.

pandas is never imported here. Whoever holds one of its objects has imported it already.
"""

import sys
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, TypeGuard, cast

import numpy as np

from .arrays import as_numbers, refuse_not_finite
from .labels import as_objects, check_distinct, label_array, show_label
from .reordered import Reordered
from .types import Array, Index, Pandas


def is_table(values: object) -> TypeGuard[Pandas]:
    """Whether `values` is a pandas Series or frame."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(values, pandas.Series | pandas.DataFrame)


def index_of(values: object, axis: int = 0) -> Index | None:
    """Return the labels along an axis of a pandas object, or None if there are none."""
    if type(values) is Reordered and values.order is not None and values.node_axis == axis:
        return values.order.index
    return values.axes[axis] if is_table(values) and axis < values.ndim else None


def table_behind(values: object) -> Pandas | None:
    """Return the table that a `Reordered` result came from."""
    return values.order.table if type(values) is Reordered and values.order else None


def is_default(index: Any) -> bool:
    """Whether an index is the unnamed 0, 1, 2, ... that pandas makes when it is given none."""
    is_range = isinstance(index, sys.modules["pandas"].RangeIndex)
    return is_range and index.start == 0 and index.step == 1 and index.name is None


def labels_of(index: Index | None, name: str) -> Array | None:
    """Return an index as the labels of a graph's nodes, or None if it is a default one."""
    if index is None or is_default(index):
        return None
    index = index.to_flat_index()
    is_plain = isinstance(index.dtype, np.dtype) and index.dtype.kind in "iufmM"
    labels = index.to_numpy(copy=True) if is_plain else label_array(index.tolist())
    if index.hasnans:
        raise ValueError(f"{name} has a missing label, so it cannot name the nodes; fill it in")
    if not index.is_unique:
        raise ValueError(
            f"{name} repeats the label {show_label(index[index.duplicated()][0])}, so it cannot "
            "name the nodes; make the labels distinct, or pass to_numpy()"
        )
    check_distinct(labels, "make them agree, or pass to_numpy()")
    return labels


class Nodes:
    """What the rows of a signal stand for: a graph's nodes, with their labels if it has any."""

    def __init__(self, labels: Array | None = None) -> None:
        self.labels = labels
        self._last: tuple[Index, Order] | None = None  # An index is immutable, and often recurs.

    def __reduce__(self) -> tuple[object, ...]:
        return Nodes, (self.labels,)

    @cached_property
    def index(self) -> Index:
        return cast(Index, sys.modules["pandas"].Index(self.labels, tupleize_cols=False))

    @cached_property
    def row_of(self) -> dict[object, int]:
        """The row of each label."""
        return dict(zip(as_objects(cast(Array, self.labels)), count(), strict=False))

    @cached_property
    def ascending(self) -> tuple[Array, Array]:
        """Labels that are numbers, sorted, and the row of each."""
        labels = cast(Array, self.labels)
        rows = np.argsort(labels, kind="stable")
        return labels[rows], rows

    def agrees_with(self, other: Nodes) -> bool:
        """Whether a row means the same node to both, as far as their labels tell."""
        if self is other or self.labels is None or other.labels is None:
            return True
        return np.array_equal(self.labels, other.labels)

    def order_of(self, values: object, name: str, axis: int = 0) -> Order:
        """Return how an axis of `values` is ordered. Only pandas objects differ from the nodes."""
        if (index := index_of(values, axis)) is None:
            return Order(self)
        if self.labels is None:
            return Order(self, index)
        if (last := self._last) and last[0] is index:
            return last[1]
        if is_default(index):
            _refuse_two_readings(index, self.index, name, "the graph's nodes")
            order = Order(self, index)
        else:
            order = self._matched(index, name)
        self._last = index, order
        return order

    def _matched(self, index: Index, name: str) -> Order:
        known, given = self.index, index.to_flat_index()
        node_of_row = known.get_indexer(given)
        if np.array_equal(node_of_row, np.arange(len(known))):
            return Order(self, index)
        hint = "; it is matched to G.nodes by its labels, so if it has none pass to_numpy()"
        if (foreign := node_of_row < 0).any():
            like = f", whose labels are like {show_label(known[0])}" if len(known) else ""
            raise ValueError(
                f"{name} has the label {show_label(given[foreign][0])}, which is no node of "
                f"the graph{like}{hint}"
            )
        counts = np.bincount(node_of_row, minlength=len(known))
        if counts.max() > 1:
            raise ValueError(
                f"{name} repeats the label {show_label(known[counts == counts.max()][0])}{hint}"
            )
        if counts.min() == 0:
            raise ValueError(
                f"{name} is missing the label {show_label(known[counts == 0][0])}; "
                "give it every node, as reindex(G.nodes) does"
            )
        row_of_node = np.empty_like(node_of_row)
        row_of_node[node_of_row] = np.arange(len(known))
        return Order(self, index, node_of_row, row_of_node)

    def gather(self, X: object, name: str = "X", *, finite: bool = True) -> tuple[object, Order]:
        """Return a signal in the nodes' order, and the order that it came in.

        With `finite`, a NaN in a table is refused here, where its label is still known.
        """
        order = self.order_of(X, name)
        if order.index is None:
            return X, order
        array = as_numbers(X, name)
        if not is_table(X):
            return order.to_nodes(array), order.like(table_behind(X))
        if finite and self.labels is not None and not (valid := np.isfinite(array)).all():
            place = np.unravel_index(valid.argmin(), array.shape)
            labels = (axis[int(i)] for axis, i in zip(X.axes, place, strict=True))
            refuse_not_finite(name, map(show_label, labels), array[place])
        return order.to_nodes(array), order.like(X)

    def gather_stack(self, C: object, name: str) -> tuple[object, Order]:
        """The same for a stack of signals: a list of tables, or an array with nodes on axis 1."""
        if isinstance(C, list | tuple) and (tables := [x for x in C if index_of(x) is not None]):
            order = self.gather(tables[0], name, finite=False)[1]
            return [self._beside(order, x, f"{name}[{j}]") for j, x in enumerate(C)], order
        order = self.order_of(C, name, 1)
        if order.index is None:
            return C, order
        return order.to_nodes(as_numbers(C, name), 1), order.like(table_behind(C))

    def _beside(self, order: Order, signal: object, name: str) -> object:
        """Return one signal of a stack in the nodes' order. An array has the rows of `order`."""
        order.rows_of(signal, name)
        if index_of(signal) is not None:
            return self.gather(signal, name)[0]
        array = as_numbers(signal, name)
        fits = array.shape[:1] == np.shape(cast(Index, order.index))
        return order.to_nodes(array) if fits else array


@dataclass(frozen=True)
class Order:
    """The order of a caller's rows. Without the two permutations it is that of the nodes."""

    nodes: Nodes
    index: Index | None = None
    node_of_row: Array | None = None
    row_of_node: Array | None = None
    table: Pandas | None = None  # the Series or frame that a result of its shape is to resemble

    def like(self, table: Pandas | None) -> Order:
        """Return this order, for results that resemble `table`."""
        return Order(self.nodes, self.index, self.node_of_row, self.row_of_node, table)

    def is_same(self, other: Order) -> bool:
        """Whether both put the nodes in the same rows."""
        mine, theirs = self.node_of_row, other.node_of_row
        return mine is theirs or (mine is not None and bool(np.all(mine == theirs)))

    def to_nodes(self, array: Array, axis: int = 0) -> Array:
        """From the caller's order to the nodes'."""
        return array if self.row_of_node is None else array.take(self.row_of_node, axis)

    def to_caller(self, array: Array, axis: int = 0) -> Array:
        """From the nodes' order to the caller's."""
        return array if self.node_of_row is None else array.take(self.node_of_row, axis)

    def restore(self, result: Array, node_axis: int = 0) -> Array:
        """Return a result in the caller's order, and as a table if it has the signal's shape."""
        if (table := self.table) is None:
            return self.to_caller(result, node_axis)
        result, pandas = self.to_caller(result, node_axis), sys.modules["pandas"]
        if node_axis or result.shape != table.shape:
            return result if self.node_of_row is None else Reordered.of(result, self, node_axis)
        if table.ndim == 1:
            return cast(Array, pandas.Series(result, table.index, name=table.name, copy=False))
        return cast(Array, pandas.DataFrame(result, table.index, table.columns, copy=False))

    def rows_of(self, values: object, name: str) -> Array | None:
        """For another argument of the same call: its row for each of the caller's rows, or None.

        An array, or a table whose labels cannot be matched, has the caller's rows.
        """
        self.refuse_other_order(values, name)
        if (index := index_of(values)) is None or self.nodes.labels is None:
            return None
        if not is_default(index):
            theirs = self.nodes.order_of(values, name).row_of_node
            return self.node_of_row if theirs is None else self.to_caller(theirs)
        if self.node_of_row is None:
            self.nodes.order_of(values, name)
        elif self.index is not None:
            _refuse_two_readings(index, self.index, name, "the other table")
        return None

    def refuse_other_order(self, values: object, name: str) -> None:
        """Without node labels to match them to, the tables of a call must be in one order."""
        if self.nodes.labels is not None or self.index is None:
            return
        if (index := index_of(values)) is not None and _is_shuffled(index, self.index):
            raise ValueError(
                f"{name} has the labels of the other table in another order, and there are no node "
                f"labels to match both to; pass {name}.loc[X.index] to pair them by label, or "
                f"{name}.to_numpy() to pair them by row"
            )


def restored(result: Array, order: Order | None, node_axis: int = 0) -> Array:
    """Return `Order.restore` of a result, or the result itself if there is no order."""
    return result if order is None else order.restore(result, node_axis)


def refuse_shuffled(**columns: object) -> None:
    """Raise if two columns, which are to be paired by row, have one index in different orders."""
    indexed = [(name, column.index) for name, column in columns.items() if is_table(column)]
    for name, index in indexed[1:]:
        if _is_shuffled(index, indexed[0][1]):
            raise ValueError(
                f"{name} has the index of {indexed[0][0]} in another order; take them from one "
                "table, or pass to_numpy() to pair them by row"
            )


def _is_shuffled(index: Index, other: Index) -> bool:
    """Whether two indexes hold the same labels in different orders."""
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


def _refuse_two_readings(index: Index, labels: Index, name: str, owner: str) -> None:
    if _is_shuffled(index, labels):
        raise ValueError(
            f"{name} has a default RangeIndex, and {owner} hold the same numbers in another order, "
            f"so they could be rows or labels; pass {name}.to_numpy() if they are rows, or "
            f'{name}.rename_axis("node") if they are labels'
        )
