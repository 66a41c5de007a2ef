"""The estimators for nodes, signals and whole graphs, and opening a saved one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, get_args

from numpy.typing import DTypeLike

from ..._inputs import Array, FilePath, Values, as_count, check_choice
from ...graph import GraphLike
from ..model import Model
from . import storage
from .estimator import Chosen, Classifier, Estimator, Held, Y
from .features import Samples
from .options import Options
from .tasks import GRAPHS, SIGNALS
from .whole_graphs import POOLINGS, as_union

type _Features = Iterable[Values]
type _Graphs = Iterable[GraphLike]


class NodeClassifier(Classifier[Values, GraphLike]):
    """Labels the nodes of a graph. `X` is ``(nodes, features)``, dense or sparse.

    With no model it scales the features, tries a short list of models, one of them blind to the
    graph, and keeps the best on validation, which `model_` names. Without `validation` it holds
    out a fifth of the labels for that.

    `y` holds a label of any type for each node, or a row of zeros and ones. Such rows are one-hot
    if none has two ones, unless `multilabel` is True. -1 marks a node without a label, unless the
    classes are exactly -1 and 1; `unlabelled`, which is -1 or None, decides that instead.

    `class_weight` is ``"balanced"`` or a dict from classes to weights. `monitor` is what early
    stopping watches: ``"loss"``, ``"accuracy"``, ``"balanced_accuracy"`` or ``"roc_auc"``.

    On a graph with labels, a frame or Series is matched to the nodes by its index.
    An option left as None follows the model's recipe. The same `random_state` gives the same model.

    >>> import numpy as np, specgcn as sg
    >>> G, X = sg.graphs.path(6), np.eye(6)
    >>> clf = NodeClassifier().fit(X, ["a", None, None, None, None, "b"], graph=G)
    >>> clf.predict(X, graph=G)[[1, 4]].tolist()
    ['a', 'b']
    """


class NodeRegressor(Estimator[Values, GraphLike]):
    """Predicts one real value for each node, or a row of them. NaN marks an unknown value.

    With no model it chooses one, as `NodeClassifier` does. Targets are standardised for training,
    so `history_` is in units of their variance.
    """


class SignalClassifier(Classifier[Values, GraphLike]):
    """Labels whole signals on one graph, in mini-batches. `X` is ``(samples, nodes, ...)``.

    `y` is as for `NodeClassifier`, but -1 is a class. On a graph with labels, a frame's columns
    are matched to the nodes.
    """

    task = SIGNALS


class SignalRegressor(Estimator[Values, GraphLike]):
    """Predicts one real value, or a row of them, for each signal of `SignalClassifier`'s kind."""

    task = SIGNALS


@dataclass(eq=False, repr=False, kw_only=True)
class _OnGraphs(Estimator[_Features, _Graphs]):
    """Its calls are those of any estimator, with a list of features and a list of graphs."""

    pooling: str = "sum"
    width: int = 64

    task = GRAPHS

    def checked_options(self) -> Options:
        return super().checked_options() | {
            "pooling": check_choice(self.pooling, "pooling", POOLINGS),
            "width": as_count(self.width, "width", 1),
        }

    def read_samples(self, X: object, graph: object, dtype: DTypeLike | None) -> Samples:
        return as_union(X, graph, dtype)

    def fit(
        self,
        features: _Features,
        y: Y,
        graphs: _Graphs,
        *,
        train: Chosen = None,
        validation: Held = None,
        sample_weight: Values | None = None,
    ) -> Self:
        """As `NodeClassifier.fit`, where a row is a graph."""
        return super().fit(
            features, y, graphs, train=train, validation=validation, sample_weight=sample_weight
        )

    def partial_fit(
        self,
        features: _Features,
        y: Y,
        graphs: _Graphs,
        *,
        train: Chosen = None,
        validation: Held = None,
        sample_weight: Values | None = None,
        epochs: int | None = None,
    ) -> Self:
        """Train on for `epochs`, by default as many as `fit`. The graphs may be new."""
        rows: dict[str, Any] = {"train": train, "validation": validation}
        return super().partial_fit(
            features, y, graphs, sample_weight=sample_weight, epochs=epochs, **rows
        )

    def predict(self, features: _Features, graphs: _Graphs, rows: Chosen = None) -> Array:
        """Return a prediction for each graph, or for those that `rows` picks."""
        return super().predict(features, graphs, rows)

    def transform(self, features: _Features, graphs: _Graphs) -> Array:
        """Return the `width` pooled values of each graph."""
        return super().transform(features, graphs)

    def fit_transform(
        self,
        features: _Features,
        y: Y,
        graphs: _Graphs,
        *,
        train: Chosen = None,
        validation: Held = None,
        sample_weight: Values | None = None,
    ) -> Array:
        """Call `fit`, and then `transform`."""
        return super().fit_transform(
            features, y, graphs, train=train, validation=validation, sample_weight=sample_weight
        )

    def score(
        self,
        features: _Features,
        y: Y,
        graphs: _Graphs,
        *,
        rows: Chosen = None,
        sample_weight: Values | None = None,
    ) -> float:
        """Return the accuracy, or for a regressor R², on the labelled graphs or those in `rows`."""
        return super().score(features, y, graphs, rows=rows, sample_weight=sample_weight)


class GraphClassifier(_OnGraphs, Classifier[_Features, _Graphs]):
    """Labels whole graphs, such as molecules, with any model for nodes, in mini-batches of 32.

    `features` is a list with a ``(nodes, columns)`` matrix for each graph of the list `graphs`.
    The model gives `width` values for each node. After a ReLU, `pooling` takes their ``"sum"``,
    ``"mean"`` or ``"max"`` over each graph, and a dense layer scores that. `y` is as for
    `NodeClassifier`, but -1 is a class.

    >>> import numpy as np, specgcn as sg
    >>> graphs = [make(n) for n in range(4, 24) for make in (sg.graphs.path, sg.graphs.ring)]
    >>> features = [np.eye(3)[G.degrees.astype(int)] for G in graphs]
    >>> clf = GraphClassifier(sg.nn.ResidualGCN(), pooling="max", max_epochs=50)
    >>> clf.fit(features, ["path", "ring"] * 20, graphs).predict(features[:2], graphs[:2]).tolist()
    ['path', 'ring']
    """

    def predict_proba(self, features: _Features, graphs: _Graphs, rows: Chosen = None) -> Array:
        """Return the probability of each class, or of each label of a multi-label `y`."""
        return super().predict_proba(features, graphs, rows)


class GraphRegressor(_OnGraphs):
    """Predicts one real value for each graph, or a row of them, by `GraphClassifier`'s network."""


type AnyEstimator = (
    NodeClassifier
    | NodeRegressor
    | SignalClassifier
    | SignalRegressor
    | GraphClassifier
    | GraphRegressor
)
_KINDS = {kind.__name__: kind for kind in get_args(AnyEstimator.__value__)}


def load(path: FilePath, model: Model | None = None) -> AnyEstimator:
    """Return the estimator that `save` wrote. Nothing in the file is executed.

    A model class of your own is not in the file, so pass an instance with the same fields as
    `model`. A subclass of an estimator opens as the estimator that it derives from.
    """
    with storage.reading(path, model) as (kind, options, state):
        estimator: AnyEstimator = _KINDS[kind](**options)
    estimator._state = state
    return estimator
