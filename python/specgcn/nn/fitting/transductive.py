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
    """Hold `X` and the graph, so that a list of nodes can be split into folds like any samples.

    Its calls take `nodes` where scikit-learn's take X. Every fit sees all features and edges, and
    no label but those of its nodes. For signals or whole graphs, `nodes` are their numbers.

    Parameters
    ----------
    estimator : estimator
        Any of the six, such as a `NodeClassifier`. It is copied, and stays as it is.
    X : array_like, sparse matrix, data frame or list
        The features of all samples, as the estimator's `fit` takes them. Clones share them.
    graph : Graph, adjacency matrix or list
        The graph, or the list of graphs.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> from sklearn.model_selection import cross_val_score
    >>> G, y, nodes = sg.graphs.path(40), np.arange(40) < 20, np.arange(40) * 7 % 40
    >>> on_nodes = sg.nn.Transductive(sg.nn.NodeClassifier(sg.nn.SGC()), np.eye(40), G)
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
        """Tell scikit-learn's metadata routing to pass on every argument, such as `validation`.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> on_nodes = sg.nn.Transductive(sg.nn.NodeClassifier(), np.eye(6), sg.graphs.path(6))
        >>> on_nodes.get_metadata_routing().fit.requests["validation"]
        True
        """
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
        """Train a copy of the estimator, `estimator_`, on the labels of some nodes.

        Parameters
        ----------
        nodes : sequence or one column, shape (m,) or (m, 1)
            Integers are rows of `X`, and text or a `pd.Index` is labels. A node that is listed
            twice counts twice.
        y : array_like, shape (m,) or (m, outputs)
            A label for each of `nodes`, in their order.
        sample_weight : array_like, shape (m,), optional
            What each of them counts for.
        validation : float, mask or list, optional
            A share of `nodes`, a mask over them or a list of some, held out for early stopping.

        Returns
        -------
        self
            With the trained copy as `estimator_`.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC())
        >>> on_nodes = sg.nn.Transductive(clf, np.eye(6), sg.graphs.path(6))
        >>> on_nodes.fit([0, 5], ["a", "b"]).estimator_.classes_.tolist()
        ['a', 'b']
        """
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
        """Return a prediction for each of `nodes`.

        Parameters
        ----------
        nodes : sequence or one column
            As for `fit`, but they need no label.

        Returns
        -------
        ndarray, shape (m,) or (m, outputs)
            In the order of `nodes`.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC())
        >>> on_nodes = sg.nn.Transductive(clf, np.eye(6), sg.graphs.path(6))
        >>> on_nodes.fit([0, 5], ["a", "b"]).predict([4, 1]).tolist()
        ['b', 'a']
        """
        return cast(Array, self._fitted.predict(self.X, self.graph, self._rows(nodes)))

    @property
    def predict_proba(self) -> Callable[[Selection], Array]:
        """Called with `nodes`, it returns each class's probability, in shape (m, classes).

        A regressor lacks it.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC())
        >>> on_nodes = sg.nn.Transductive(clf, np.eye(6), sg.graphs.path(6))
        >>> on_nodes.fit([0, 5], ["a", "b"]).predict_proba([0]).round(1)
        array([[1., 0.]])
        """
        if not self.estimator.is_classifier:
            raise AttributeError("a regressor has no predict_proba")

        def predict_proba(nodes: Selection) -> Array:
            return cast(Array, self._fitted.predict_proba(self.X, self.graph, self._rows(nodes)))

        return predict_proba

    def transform(self, nodes: Selection) -> Array:
        """Return an embedding of each of `nodes`.

        Parameters
        ----------
        nodes : sequence or one column
            As for `fit`, but they need no label.

        Returns
        -------
        ndarray, shape (m, width)
            Those rows of the estimator's `transform`.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC())
        >>> on_nodes = sg.nn.Transductive(clf, np.eye(6), sg.graphs.path(6))
        >>> on_nodes.fit([0, 5], ["a", "b"]).transform([1, 4]).shape
        (2, 6)
        """
        embeddings = np.asarray(self._fitted.transform(self.X, self.graph))
        return protocol.as_output(self, embeddings[self._rows(nodes)], nodes)

    def score(self, nodes: Selection, y: Y, sample_weight: Values | None = None) -> float:
        """Return the accuracy, or for a regressor R², on `nodes`.

        Parameters
        ----------
        nodes, y, sample_weight
            As for `fit`.

        Returns
        -------
        float
            At best 1.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC())
        >>> on_nodes = sg.nn.Transductive(clf, np.eye(6), sg.graphs.path(6))
        >>> on_nodes.fit([0, 5], ["a", "b"]).score([1, 4], ["a", "b"])
        1.0
        """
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
