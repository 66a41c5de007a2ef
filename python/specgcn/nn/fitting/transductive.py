"""An estimator whose samples are the nodes of one graph, as scikit-learn's tools need them."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from ..._inputs import Array, Selection, Values, as_rows
from ..._inputs.tables import Nodes, is_table, refuse_shuffled
from ...graph import GraphLike
from . import protocol
from .estimator import Estimator, Held, Y
from .importance import read_weights
from .supervision import read_labels


@dataclass(eq=False, repr=False)
class Transductive(protocol.Parameters):
    """Holds `X` and the graph, so that a list of nodes can be split into folds like any samples.

    Its calls take `nodes` where scikit-learn's take X: a sequence, or one column, in which
    integers are rows of `X`, and text or a ``pd.Index`` is labels.

    `y` has a label for each of those nodes, in their order. Every fit sees all features and edges,
    and no label but those. For signals or whole graphs, `nodes` are their numbers.

    >>> import specgcn as sg
    >>> from sklearn.model_selection import cross_val_score
    >>> G, y = sg.graphs.path(40), np.arange(40) < 20
    >>> on_nodes = Transductive(sg.nn.NodeClassifier(sg.nn.APPNP()), np.eye(40), G)
    >>> nodes = np.random.default_rng(0).permutation(40)
    >>> bool(cross_val_score(on_nodes, nodes, y[nodes]).mean() > 0.9)
    True
    """

    estimator: Estimator[Any, Any]
    X: Values | list[Values]
    graph: GraphLike | list[GraphLike]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.estimator!r}, X, graph)"

    def __sklearn_clone__(self) -> Self:
        """The copy shares the data."""
        from sklearn.base import clone

        other = copy(self)
        other.estimator = clone(self.estimator)
        vars(other).pop("estimator_", None)
        return other

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self)

    def __sklearn_tags__(self) -> object:
        tags = protocol.tags(is_classifier=self.estimator.is_classifier)
        tags.input_tags.one_d_array = tags.input_tags.string = True
        tags.input_tags.sparse = False
        return tags

    def get_metadata_routing(self) -> object:
        return protocol.metadata_requests(self)

    @property
    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise protocol.not_fitted()
        return self.estimator_

    @property
    def classes_(self) -> Array:
        """The label of each column of `predict_proba`."""
        return cast(Array, self._fitted.classes_)

    @property
    def _count(self) -> int:
        return self.X.shape[0] if hasattr(self.X, "shape") else len(cast(list[Values], self.X))

    def _rows(self, nodes: Any, name: str = "nodes") -> Array:
        order, is_column = self.estimator.task.order_of(self.X, self.graph), is_table(nodes)
        is_nested = isinstance(nodes, list) and any(type(item) is list for item in nodes[:1])
        if getattr(nodes, "ndim", 1) == 2 or is_nested:
            if (nodes := np.asarray(nodes)).shape[1] != 1:
                raise ValueError(
                    f"{name} has shape {nodes.shape}, but Transductive holds the features itself, "
                    "and takes only the nodes: row numbers or labels, as a sequence or one column"
                )
            nodes = nodes[:, 0]
        if is_column and (labels := order.nodes.labels) is not None:
            _refuse_two_readings(np.asarray(nodes), order.to_caller(labels), name)
        return as_rows(nodes, order, self._count, name)

    def _spread(self, nodes: Any, y: Y, sample_weight: Values | None) -> tuple[Array, Any, Any]:
        """Return the rows, and labels and weights for all of X. A repeated node weighs more."""
        refuse_shuffled(nodes=nodes, y=y, sample_weight=sample_weight)
        rows, order = self._rows(nodes), Nodes().order_of(None, "y")
        labels = read_labels(y, len(rows), order)
        values = np.zeros((self._count, *labels.values.shape[1:]), labels.values.dtype)
        missing = np.ones(values.shape, bool)
        values[rows], missing[rows] = labels
        known = ~labels.missing
        if (missing[rows] == known).any() or (values[rows][known] != labels.values[known]).any():
            raise ValueError("a node is listed twice, with different labels")
        weights = read_weights(sample_weight, len(rows), order, np.ones(len(rows), bool))
        totals = np.bincount(rows, weights, self._count)
        is_plain = sample_weight is None and totals.max(initial=0) <= 1
        return rows, np.ma.masked_array(values, missing), None if is_plain else totals

    def fit(
        self,
        nodes: Selection,
        y: Y,
        sample_weight: Values | None = None,
        *,
        validation: Held = None,
    ) -> Self:
        """Train a copy, `estimator_`. `validation` is a share, a mask or a list of `nodes`."""
        rows, labels, weights = self._spread(nodes, y, sample_weight)
        if validation is not None and np.iterable(validation):
            is_mask = (
                np.asarray(validation).dtype == bool
                and np.shape(cast(Any, validation)) == rows.shape
            )
            validation = (
                rows[np.asarray(validation)] if is_mask else self._rows(validation, "validation")
            )
            if not np.isin(validation, rows).any():
                raise ValueError("validation must be among nodes, as only those have a label")
        self.estimator_ = copy(self.estimator).fit(
            self.X, labels, self.graph, validation=validation, sample_weight=weights
        )
        return self

    def predict(self, nodes: Selection) -> Array:
        """Return a prediction for each of `nodes`."""
        return cast(Array, self._fitted.predict(self.X, self.graph, self._rows(nodes)))

    @property
    def predict_proba(self) -> Callable[[Selection], Array]:
        """Called with `nodes`, it returns each class's probability. A regressor lacks it."""
        if not self.estimator.is_classifier:
            raise AttributeError("a regressor has no predict_proba")

        def predict_proba(nodes: Selection) -> Array:
            return cast(Array, self._fitted.predict_proba(self.X, self.graph, self._rows(nodes)))

        return predict_proba

    def transform(self, nodes: Selection) -> Array:
        """Return an embedding of each of `nodes`."""
        embeddings = np.asarray(self._fitted.transform(self.X, self.graph))
        return self.as_output(embeddings[self._rows(nodes)], nodes)

    def score(self, nodes: Selection, y: Y, sample_weight: Values | None = None) -> float:
        """Return the accuracy, or for a regressor R², on `nodes`."""
        _, labels, weights = self._spread(nodes, y, sample_weight)
        return float(self._fitted.score(self.X, labels, self.graph, sample_weight=weights))


def _refuse_two_readings(listed: Array, labels: Array, name: str) -> None:
    """Integers are rows, but a table's column of them may well be the graph's own integer ids."""
    if not (
        listed.dtype.kind in "iu" and labels.dtype.kind in "iu" and np.isin(listed, labels).all()
    ):
        return
    if not np.array_equal(labels.take(listed, mode="clip"), listed):
        raise ValueError(
            f"{name} could list rows of X or the graph's labels; pass an array if they are rows, "
            'or pd.Index(values, name="node") if they are labels'
        )
