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
    """Label the nodes of a graph, from their features and the labels of some.

    `X` has shape (nodes, features), and is dense or sparse. `y` holds a label of any type for each
    node, or a row of zeros and ones. On a graph with labels, a frame or Series is matched to the
    nodes by its index. The loss is the cross-entropy.

    The constructor only stores its arguments, and `fit` checks them. A training option that is
    left as None follows the model's `Recipe`.

    Parameters
    ----------
    model : Model, optional
        A model for nodes, such as `GCN()`. With none, `fit` scales the features, tries a short
        list of models, some of them blind to the graph, and keeps the best on validation, which
        `model_` names. Without `validation` it holds out a fifth of the labels for that, or, if
        those would be fewer than five, trains one model on all.
    random_state : int or None
        The same seed gives the same model. None draws a new one in each `fit`.
    max_epochs : int, optional
        The most passes over the training rows.
    patience : int, optional
        Stop after this many epochs with no new best on validation. They count once the loss has
        beaten that of a constant prediction. With a model, it needs `validation` in `fit`.
    learning_rate : float, optional
        The optimiser's step size.
    weight_decay : float, optional
        This times each weight is added to its gradient.
    batch_size : int, optional
        The most training rows in one step.
    optimizer : str, optional
        `"adam"` or `"momentum"`.
    progress : bool
        Show a progress bar.
    unlabelled : "auto", -1 or None
        Whether -1 in `y` marks a node without a label (-1) or is a class (None). With `"auto"`
        it marks one, unless the classes are exactly -1 and 1.
    multilabel : bool, optional
        Whether a 2-D `y` has independent labels (True) or is one-hot (False). By default it is
        one-hot if no row has two ones, and a row of zeros is then no label.
    class_weight : dict or "balanced", optional
        A weight for each class, which is 1 for any that is left out. `"balanced"` gives all
        classes the same total. The classes of a multi-label `y` are 0 and 1.
    monitor : str, optional
        What early stopping watches: `"loss"`, `"accuracy"`, `"balanced_accuracy"` or `"roc_auc"`.
        With a model, it needs `validation` in `fit`.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
    >>> clf = sg.nn.NodeClassifier().fit(X, y, graph=G)
    >>> clf.predict(X, graph=G)[[1, 4]].tolist()
    ['a', 'b']
    """


class NodeRegressor(Estimator[Values, GraphLike]):
    """Predict one real value for each node of a graph, or a row of them.

    `X` is as for `NodeClassifier`, and NaN in `y` marks an unknown value. The loss is the squared
    error of standardised targets, so `history_` is in units of their variance.

    Parameters
    ----------
    model : Model, optional
        A model for nodes. With none, `fit` chooses one, as `NodeClassifier` does.
    random_state, max_epochs, patience, learning_rate, weight_decay, batch_size, optimizer, progress
        As for `NodeClassifier`.
    unlabelled, multilabel, class_weight, monitor
        For classifiers. A regressor takes only `unlabelled=-1`, which makes -1 an unknown value,
        and `monitor="loss"`.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(5), np.arange(5.0)[:, None], [10, np.nan, np.nan, np.nan, 50]
    >>> sg.nn.NodeRegressor(sg.nn.SGC(hops=0), max_epochs=300).fit(X, y, G).predict(X, G).round()
    array([10., 20., 30., 40., 50.])
    """


class SignalClassifier(Classifier[Values, GraphLike]):
    """Label whole signals on one graph, in mini-batches.

    `X` has shape (samples, nodes, ...), and `y` a label, or a row of zeros and ones, for each
    sample. On a graph with labels, a frame's columns are matched to the nodes.

    Parameters
    ----------
    model : Model
        One for signals: `ChebNet`, `SpectralCNN`, `RandomWalkCNN`, `STGCN` or your own. Required.
    random_state, max_epochs, patience, learning_rate, weight_decay, batch_size, optimizer, progress
        As for `NodeClassifier`.
    unlabelled, multilabel, class_weight, monitor
        As for `NodeClassifier`, but -1 is a class unless `unlabelled` is -1.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(8), np.eye(8), ["left"] * 4 + ["right"] * 4
    >>> model = sg.nn.ChebNet(filters=8, degree=2, pooling=2, hidden=(), dropout=0)
    >>> clf = sg.nn.SignalClassifier(model, learning_rate=0.3).fit(X, y, G)
    >>> clf.predict([[1, 1, 0, 0, 0, 0, 0, 0]], G).tolist()
    ['left']
    """

    task = SIGNALS


class SignalRegressor(Estimator[Values, GraphLike]):
    """Predict one real value, or a row of them, for each whole signal on one graph.

    `X` is as for `SignalClassifier`, and `y` as for `NodeRegressor`, with a row for each sample.

    Parameters
    ----------
    model : Model
        One for signals: `ChebNet`, `SpectralCNN`, `RandomWalkCNN`, `STGCN` or your own. Required.
    random_state, max_epochs, patience, learning_rate, weight_decay, batch_size, optimizer, progress
        As for `NodeClassifier`.
    unlabelled, multilabel, class_weight, monitor
        For classifiers. A regressor takes only `unlabelled=-1`, which makes -1 an unknown value,
        and `monitor="loss"`.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(8), np.eye(8), np.arange(8.0)  # the place of an impulse
    >>> model = sg.nn.ChebNet(filters=8, degree=2, pooling=1, hidden=(), dropout=0)
    >>> sg.nn.SignalRegressor(model, max_epochs=50).fit(X, y, G).score(X, y, G) > 0.9
    True
    """

    task = SIGNALS


@dataclass(eq=False, repr=False, kw_only=True)
class _OnGraphs(Estimator[_Features, _Graphs]):
    """Its calls are those of any estimator, with a list of features and a list of graphs."""

    pooling: str = "sum"
    width: int = 64

    task = GRAPHS

    def _checked_options(self) -> Options:
        return super()._checked_options() | {
            "pooling": check_choice(self.pooling, "pooling", POOLINGS),
            "width": as_count(self.width, "width", 1),
        }

    def _read_samples(self, X: object, graph: object, dtype: DTypeLike | None) -> Samples:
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
        """Train from fresh weights.

        Parameters
        ----------
        features : list of array_like or sparse matrices, each of shape (nodes, columns)
            A matrix for each graph. All have the same columns.
        y : array_like, shape (graphs,) or (graphs, outputs)
            A label, or a row of them, for each graph. None and NaN are no label.
        graphs : list of Graph or adjacency matrices
            They may differ in size.
        train, validation, sample_weight
            As for `NodeClassifier.fit`, where a row is a graph.

        Returns
        -------
        self
            The estimator, trained.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> graphs, y = [sg.graphs.path(3), sg.graphs.ring(9)], [0, 1]
        >>> features = [np.ones((3, 1)), np.ones((9, 1))]
        >>> sg.nn.GraphClassifier(sg.nn.SGC()).fit(features, y, graphs).classes_.tolist()
        [0, 1]
        """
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
        """Train on from the present weights, or from fresh ones if there are none.

        Parameters
        ----------
        features, y, graphs, train, validation, sample_weight
            As for `fit`. The graphs may be new, but not the classes.
        epochs : int, optional
            The most epochs of this call. By default, as many as in `fit`.

        Returns
        -------
        self
            The estimator, trained further.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> graphs, y = [sg.graphs.path(3), sg.graphs.ring(9)], [0, 1]
        >>> features = [np.ones((3, 1)), np.ones((9, 1))]
        >>> clf = sg.nn.GraphClassifier(sg.nn.SGC(), width=16).fit(features, y, graphs)
        >>> len(clf.partial_fit(features, y, graphs, epochs=5).history_["loss"])  # 100 + 5
        105
        """
        rows: dict[str, Any] = {"train": train, "validation": validation}
        return super().partial_fit(
            features, y, graphs, sample_weight=sample_weight, epochs=epochs, **rows
        )

    def predict(self, features: _Features, graphs: _Graphs, rows: Chosen = None) -> Array:
        """Return a prediction for each graph.

        Parameters
        ----------
        features, graphs
            As for `fit`. They may be new.
        rows : mask or numbers of graphs, optional
            The graphs to return, in this order.

        Returns
        -------
        ndarray, shape (graphs,) or (graphs, outputs)
            Classes, rows of zeros and ones, or real values, as `y` had.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> graphs, y = [sg.graphs.path(3), sg.graphs.ring(9)], [0, 1]
        >>> features = [np.ones((3, 1)), np.ones((9, 1))]
        >>> clf = sg.nn.GraphClassifier(sg.nn.SGC(), width=16).fit(features, y, graphs)
        >>> clf.predict([np.ones((10, 1))], [sg.graphs.ring(10)]).tolist()
        [1]
        """
        return super().predict(features, graphs, rows)

    def transform(self, features: _Features, graphs: _Graphs) -> Array:
        """Return an embedding of each graph: its pooled values.

        Parameters
        ----------
        features, graphs
            As for `fit`. They may be new.

        Returns
        -------
        ndarray, shape (graphs, width)
            Or a data frame, after `set_output`.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> graphs, y = [sg.graphs.path(3), sg.graphs.ring(9)], [0, 1]
        >>> features = [np.ones((3, 1)), np.ones((9, 1))]
        >>> clf = sg.nn.GraphClassifier(sg.nn.SGC(), width=16).fit(features, y, graphs)
        >>> clf.transform(features, graphs).shape
        (2, 16)
        """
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
        """Call `fit`, and then `transform`.

        Parameters
        ----------
        features, y, graphs, train, validation, sample_weight
            As for `fit`.

        Returns
        -------
        ndarray, shape (graphs, width)
            An embedding of every graph, with a label or without.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> graphs, y = [sg.graphs.path(3), sg.graphs.ring(9)], [0, 1]
        >>> features = [np.ones((3, 1)), np.ones((9, 1))]
        >>> sg.nn.GraphClassifier(sg.nn.SGC()).fit_transform(features, y, graphs).shape
        (2, 64)
        """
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
        """Return the accuracy, or for a regressor R², on the graphs that have a label.

        Parameters
        ----------
        features, y, graphs
            As for `fit`.
        rows, sample_weight
            As for `NodeClassifier.score`, where a row is a graph.

        Returns
        -------
        float
            At best 1.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> graphs, y = [sg.graphs.path(3), sg.graphs.ring(9)], [0, 1]
        >>> features = [np.ones((3, 1)), np.ones((9, 1))]
        >>> clf = sg.nn.GraphClassifier(sg.nn.SGC(), width=16).fit(features, y, graphs)
        >>> clf.score(features, y, graphs)
        1.0
        """
        return super().score(features, y, graphs, rows=rows, sample_weight=sample_weight)


class GraphClassifier(_OnGraphs, Classifier[_Features, _Graphs]):
    r"""Label whole graphs, such as molecules, with any model for nodes.

    $$ z = \mathrm{pool}(\mathrm{relu}(\mathrm{model}(X))) \, W + b $$

    The calls take a list of features, with a matrix of shape (nodes, columns) for each graph, and
    a list of graphs. `y` has a label, or a row of zeros and ones, for each graph. A mini-batch has
    up to 32 graphs, unless `batch_size` is given.

    Parameters
    ----------
    model : Model
        A model for nodes, such as `ResidualGCN()`. Required.
    random_state, max_epochs, patience, learning_rate, weight_decay, batch_size, optimizer, progress
        As for `NodeClassifier`.
    unlabelled, multilabel, class_weight, monitor
        As for `NodeClassifier`, but -1 is a class unless `unlabelled` is -1.
    pooling : str
        `"sum"`, `"mean"` or `"max"` over each graph's nodes. A sum is divided by the mean size of
        the graphs that `fit` was given.
    width : int
        The number of values that the model gives for each node.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> graphs = [make(n) for n in range(4, 12) for make in (sg.graphs.path, sg.graphs.ring)]
    >>> features = [np.eye(3)[G.degrees.astype(int)] for G in graphs]
    >>> clf = sg.nn.GraphClassifier(sg.nn.ResidualGCN(layers=2), pooling="max", max_epochs=50)
    >>> clf.fit(features, ["path", "ring"] * 8, graphs).predict(features[:2], graphs[:2]).tolist()
    ['path', 'ring']
    """

    def predict_proba(self, features: _Features, graphs: _Graphs, rows: Chosen = None) -> Array:
        """Return the probability of each class, or of each label of a multi-label `y`.

        Parameters
        ----------
        features, graphs
            As for `fit`. They may be new.
        rows : mask or numbers of graphs, optional
            The graphs to return, in this order.

        Returns
        -------
        ndarray, shape (graphs, classes)
            The columns follow `classes_`. A row sums to 1, unless `y` was multi-label.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> graphs, y = [sg.graphs.path(3), sg.graphs.ring(9)], [0, 1]
        >>> features = [np.ones((3, 1)), np.ones((9, 1))]
        >>> clf = sg.nn.GraphClassifier(sg.nn.SGC(), width=16).fit(features, y, graphs)
        >>> clf.predict_proba(features, graphs).round(1).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        return super().predict_proba(features, graphs, rows)


class GraphRegressor(_OnGraphs):
    """Predict one real value for each whole graph, or a row of them.

    The network and the calls are those of `GraphClassifier`, and `y` is as for `NodeRegressor`,
    with a row for each graph.

    Parameters
    ----------
    model : Model
        A model for nodes, such as `ResidualGCN()`. Required.
    random_state, max_epochs, patience, learning_rate, weight_decay, batch_size, optimizer, progress
        As for `NodeClassifier`.
    unlabelled, multilabel, class_weight, monitor
        For classifiers. A regressor takes only `unlabelled=-1`, which makes -1 an unknown value,
        and `monitor="loss"`.
    pooling, width
        As for `GraphClassifier`.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> sizes = [3, 5, 7, 9]
    >>> features, graphs = [np.ones((n, 1)) for n in sizes], [sg.graphs.ring(n) for n in sizes]
    >>> counter = sg.nn.GraphRegressor(sg.nn.GCN(dropout=0)).fit(features, sizes, graphs)
    >>> counter.predict([np.ones((6, 1))], [sg.graphs.ring(6)]).round()
    array([6.])
    """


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

    Parameters
    ----------
    path : str or path
        The file. One that is damaged, or of a newer format, raises ValueError.
    model : Model, optional
        A model class of your own is not in the file, so pass an instance with the same fields.

    Returns
    -------
    estimator
        Trained, and ready for `predict` or `partial_fit`. A subclass of an estimator opens as the
        estimator that it derives from.

    Examples
    --------
    >>> import tempfile, numpy as np, specgcn as sg
    >>> G, X = sg.graphs.path(4), np.eye(4)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sg.nn.NodeClassifier(sg.nn.SGC()).fit(X, [0, 0, 1, 1], G).save(f"{folder}/model.npz")
    ...     sg.nn.load(f"{folder}/model.npz").predict(X, G).tolist()
    [0, 0, 1, 1]
    """
    with storage.reading(path, model) as (kind, options, state):
        estimator: AnyEstimator = _KINDS[kind](**options)
    estimator._state = state
    return estimator
