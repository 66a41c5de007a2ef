"""What a sample is, and so how features are laid out and how many are scored at once."""

from math import inf
from typing import Any, NamedTuple

from ..._inputs import Array
from ..._inputs.tables import Nodes, Order, is_table
from ...graph import as_graph
from ..model import Model


class Task(NamedTuple):
    name: str  # The names of its estimators begin with this.
    #: The axis of X that runs over the nodes.
    node_axis: int
    #: The shape of X, for an error, and the most axes that it can have.
    shape: str
    most_axes: float
    #: The most samples that are scored at once, and that a fit is judged on. None is all.
    at_once: int | None = None
    most_judged: int | None = None
    #: The size of a mini-batch in training, if it overrides the recipe's.
    batch_size: int | None = None

    @property
    def samples_are_nodes(self) -> bool:
        return self is NODES

    @property
    def rows_are_nodes(self) -> bool:
        """Whether X's rows follow the graph's labels, and X may be sparse."""
        return self.node_axis == 0

    def parts(self, rows: Array) -> list[Array]:
        """Return the parts in which some samples are scored."""
        size = self.at_once or len(rows) or 1
        return [rows[first : first + size] for first in range(0, len(rows), size)]

    def order_of(self, X: object, graph: Any, y: object = None) -> Order:
        """Return the order of the caller's samples. `y` gives their labels if nothing else does."""
        if self.samples_are_nodes:
            order = as_graph(graph).axis.order_of(X, "X")
            if order.index is not None or order.nodes.labels is not None:
                return order
        return Nodes().order_of(X if is_table(X) else y, "X")

    def check_model(self, model: object) -> Model:
        """Return `model`, unless it is none or is written for other samples."""
        if not isinstance(model, Model):
            example = "nn.GCN()" if self.rows_are_nodes else "nn.ChebNet()"
            raise TypeError(f"model must be a model, such as {example}, not {model!r}")
        if model.on_signals == self.rows_are_nodes:
            name = (SIGNALS if model.on_signals else NODES).name
            raise TypeError(f"{type(model).__name__} needs a {name}Classifier or {name}Regressor")
        return model


NODES = Task("Node", 0, "({}, features)", most_axes=2)
SIGNALS = Task("Signal", 1, "(samples, {}, ...)", most_axes=inf, at_once=200, most_judged=2000)
GRAPHS = Task(
    "Graph", 0, "({}, features)", most_axes=2, at_once=256, most_judged=2000, batch_size=32
)
