"""Fit, predict and score, for any model and any task."""

import secrets
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import DTypeLike

from ..._inputs import Array, FilePath, Selection, Values, as_count, as_rows
from ..._inputs.labels import check_distinct, object_array
from ..._inputs.tables import Order
from ...graph import GraphLike
from ..model import Model
from ..tape import Weights
from . import protocol, storage
from .features import Samples, as_samples, check_columns
from .importance import read_weights
from .metrics import usual_score
from .options import Options, checked_options
from .prediction import outputs
from .problem import Reading, Rows, pose
from .search import HELD_OUT_SHARE, search, train_one
from .supervision import read_labels, unlabelled_rows
from .targets import Classes, Flags, OneHot
from .tasks import NODES, Task
from .training import State

type Y = Values | Sequence[object]
type Chosen = Selection | None
type Held = Selection | float | None


@dataclass(eq=False, repr=False)
class Estimator[Data, Graphs](protocol.Parameters):
    """Trains a model and keeps its weights. An option left as None follows the model's recipe."""

    model: Model | None = None
    _: KW_ONLY
    random_state: int | None = 0
    max_epochs: int | None = None
    patience: int | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    batch_size: int | None = None
    optimizer: str | None = None
    progress: bool = False
    unlabelled: int | str | None = "auto"
    multilabel: bool | None = None
    class_weight: Mapping[Any, float] | str | None = None
    monitor: str | None = None

    task: ClassVar[Task] = NODES
    is_classifier: ClassVar[bool] = False
    _state = cast(State | None, None)

    def __repr__(self) -> str:
        shown = [
            repr(value) if field.name == "model" else f"{field.name}={value!r}"
            for field in fields(self)
            if repr(value := getattr(self, field.name)) != repr(field.default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        if self._state:  # The first form of a pickle has the model in the estimator alone.
            vars(self._state).setdefault("model", self.model)

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> object:
        return protocol.tags(is_classifier=self.is_classifier)

    def get_metadata_routing(self) -> object:
        """Tell scikit-learn's metadata routing to pass on every argument, such as `graph`.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.nn.NodeClassifier().get_metadata_routing().fit.requests["graph"]
        True
        """
        return protocol.metadata_requests(self)

    @property
    def _fitted(self) -> State:
        if self._state is None:
            raise protocol.not_fitted()
        return self._state

    @property
    def model_(self) -> Model:
        """The model that was trained: the given one, or the one that the search chose."""
        return self._fitted.model

    @property
    def search_(self) -> list[dict[str, object]]:
        """Each model that the search tried, with its epochs and its figures on validation."""
        return self._fitted.trials or []

    @property
    def weights_(self) -> Weights:
        """The model's arrays by name."""
        return self._fitted.weights

    @property
    def history_(self) -> dict[str, list[float]]:
        """Each epoch's ``loss``, ``validation_loss`` and ``validation_accuracy``, where known."""
        return self._fitted.history

    @property
    def best_epoch_(self) -> int | None:
        """The kept epoch's place in `history_`. An estimator that 0.1.0 stored gives None."""
        return self._fitted.best_epoch

    @property
    def n_features_in_(self) -> int:
        """The columns of the features in `fit`, or for signals the number of nodes."""
        return self._fitted.shape[0]

    @property
    def feature_names_in_(self) -> Array:
        """The column names of the features, if `fit` was given a data frame."""
        if (columns := self._fitted.columns) is None:
            raise AttributeError("feature_names_in_ needs a data frame as X in fit")
        return np.array(columns, object)

    def fit(
        self,
        X: Data,
        y: Y,
        graph: Graphs,
        *,
        train: Chosen = None,
        validation: Held = None,
        sample_weight: Values | None = None,
    ) -> Self:
        """Train from fresh weights.

        If training fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array_like, sparse matrix or data frame
            Features of shape (n, features), or dense signals of shape (samples, n, ...).
        y : array_like, shape (rows,) or (rows, outputs)
            A label, or a row of them, for each row of `X`. None and NaN are no label.
        graph : Graph or adjacency matrix, shape (n, n)
            The graph that `X` is on.
        train : mask, row numbers or labels, optional
            The rows to learn from. By default, every labelled row outside `validation`.
        validation : mask, row numbers, labels or float, optional
            The rows that steer early stopping, which restores the best weights. A share between
            0 and 1 is drawn from each class of the training rows.
        sample_weight : array_like, shape (rows,), optional
            What each row counts for in the loss.

        Returns
        -------
        self
            The estimator, trained.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> G, X, y = sg.graphs.path(8), np.eye(8), [0, 0, 0, 0, 1, 1, 1, 1]
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC()).fit(X, y, G, train=[0, 7], validation=[1, 6])
        >>> clf.history_["validation_accuracy"][clf.best_epoch_]
        1.0
        """
        return self._train(X, y, graph, Rows(train, validation, sample_weight), None)

    def partial_fit(
        self,
        X: Data,
        y: Y,
        graph: Graphs,
        *,
        train: Chosen = None,
        validation: Held = None,
        sample_weight: Values | None = None,
        epochs: int | None = None,
    ) -> Self:
        """Train on from the present weights, or from fresh ones if there are none.

        With no model, the first call is a whole search, as in `fit`. Later calls cannot add a
        class, nor change the kind of model or the optimiser.

        Parameters
        ----------
        X, y, graph, train, validation, sample_weight
            As for `fit`. The graph and the rows may be new.
        epochs : int, optional
            The most epochs of this call. By default, as many as in `fit`.

        Returns
        -------
        self
            The estimator, trained further.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC()).fit(X, y, G)
        >>> len(clf.history_["loss"]), len(clf.partial_fit(X, y, G, epochs=5).history_["loss"])
        (100, 105)
        """
        options = {} if epochs is None else {"max_epochs": as_count(epochs, "epochs", 1)}
        return self._train(X, y, graph, Rows(train, validation, sample_weight), options)

    def _train(self, X: Data, y: Y, graph: Graphs, rows: Rows, more: Options | None) -> Self:
        """Train from fresh weights if `more` is None, or else on, with those further options."""
        state, options = None if more is None else deepcopy(self._state), self._checked_options()
        chooses_model = self.model is None and self.task.samples_are_nodes
        model = None if chooses_model else self.task.check_model(self.model)
        samples = self._samples(
            X, graph, state, state.dtype if state and not state.scaling else None
        )
        order = self.task.order_of(X, samples.graph, y)
        target_columns = [str(name) for name in y.columns] if hasattr(y, "columns") else None
        check_columns("y", target_columns, state.target_columns if state else None)
        seed = state.seed if state else options["random_state"]
        seed = secrets.randbits(63) if seed is None else seed
        searches = chooses_model and not state
        labels, reading = read_labels(y, samples.size, order), self._reading(options, state)
        problem = pose(labels, order, rows, reading, seed, HELD_OUT_SHARE if searches else 0)
        for name in ("patience", "monitor"):
            if name in options and more is None and not (problem.validation or searches):
                raise ValueError(
                    f"{name}={options[name]!r} is for early stopping, which watches the validation "
                    f"rows; pass validation= to fit, or leave {name} out"
                )
        if state is None:
            features = samples.features
            state = State(problem.targets, features.shape[1:], features.dtype.name, seed)
            state.columns, state.target_columns = samples.columns, target_columns
            state.pooling = _pooling_of(options)
        else:
            _refuse_another_network(state, model, options)
        state.model = model or state.model
        if more and not searches:  # A search needs all its epochs to choose well.
            options |= more
        self._state = (search if searches else train_one)(
            state, self.task, samples, problem, options
        )
        return self

    def _checked_options(self) -> Options:
        return checked_options(self, is_classifier=self.is_classifier)

    def _read_samples(self, X: Data, graph: Graphs, dtype: DTypeLike | None) -> Samples:
        return as_samples(X, cast(GraphLike, graph), self.task, dtype)

    def _reading(self, options: Options, state: State | None) -> Reading:
        marks = self.is_classifier and self.task.samples_are_nodes
        return Reading(options, self.is_classifier, marks, state.targets if state else None)

    def _samples(
        self, X: Data, graph: Graphs, state: State | None, dtype: DTypeLike | None = None
    ) -> Samples:
        """Return the samples, which must be like those that `state` was trained on."""
        samples = self._read_samples(X, graph, dtype)
        check_columns("X", samples.columns, state.columns if state else None)
        shape = samples.features.shape[1:]
        if state and state.model.row_shape(shape) != state.model.row_shape(state.shape):
            problem = f"X's rows have shape {shape}"
            if self.task.rows_are_nodes:  # in scikit-learn's words
                problem = (
                    f"X has {shape[0]} features, but {type(self).__name__} is expecting "
                    f"{state.shape[0]} features as input"
                )
            raise ValueError(f"{problem}; the model was trained on {state.shape}")
        return samples

    def _outputs(self, X: Data, graph: Graphs, rows: Chosen, embed: bool = False) -> Array:
        samples = self._samples(X, graph, state := self._fitted)
        order = self.task.order_of(X, samples.graph)
        if rows is None:
            return order.to_caller(outputs(state, self.task, samples, None, embed=embed))
        nodes = _nodes_of(as_rows(rows, order, samples.size, "rows"), order)
        return outputs(state, self.task, samples, nodes)

    def predict(self, X: Data, graph: Graphs, rows: Chosen = None) -> Array:
        """Return a prediction for each row of `X`, on any graph that fits the model.

        Parameters
        ----------
        X, graph
            As for `fit`. They may be new, if `X` has the columns that it had there.
        rows : mask, row numbers or labels, optional
            The samples to return, in this order. Only what they need is computed.

        Returns
        -------
        ndarray, shape (rows,) or (rows, outputs)
            Classes, rows of zeros and ones, or real values, as `y` had.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC()).fit(X, y, G)
        >>> clf.predict(X, G, rows=[4, 1]).tolist()
        ['b', 'a']
        """
        return self._fitted.targets.decode(self._outputs(X, graph, rows))

    def transform(self, X: Data, graph: Graphs) -> Array:
        """Return an embedding of each sample: the values from which the last layer scores it.

        Where those would be `X` itself, as in a model of one layer, it returns the scores.

        Parameters
        ----------
        X, graph
            As for `fit`. They may be new, if `X` has the columns that it had there.

        Returns
        -------
        ndarray, shape (rows, width)
            Or a data frame, after `set_output`.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
        >>> sg.nn.NodeClassifier(sg.nn.GCN(hidden=4)).fit(X, y, G).transform(X, G).shape
        (6, 4)
        """
        return protocol.as_output(self, self._outputs(X, graph, None, embed=True), X)

    def fit_transform(
        self,
        X: Data,
        y: Y,
        graph: Graphs,
        *,
        train: Chosen = None,
        validation: Held = None,
        sample_weight: Values | None = None,
    ) -> Array:
        """Call `fit`, and then `transform`.

        Parameters
        ----------
        X, y, graph, train, validation, sample_weight
            As for `fit`.

        Returns
        -------
        ndarray, shape (rows, width)
            An embedding of every row, with a label or without.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
        >>> sg.nn.NodeClassifier(sg.nn.GCN(hidden=4)).fit_transform(X, y, G).shape
        (6, 4)
        """
        self.fit(X, y, graph, train=train, validation=validation, sample_weight=sample_weight)
        return self.transform(X, graph)

    def score(
        self,
        X: Data,
        y: Y,
        graph: Graphs,
        *,
        rows: Chosen = None,
        sample_weight: Values | None = None,
    ) -> float:
        r"""Return the accuracy, or for a regressor R², on the rows that have a label.

        $$ R^2 = 1 - \frac{\sum_i w_i (y_i - \hat y_i)^2}{\sum_i w_i (y_i - \bar y)^2} $$

        Several targets give the mean of their R². A multi-label row must be wholly right.

        Parameters
        ----------
        X, y, graph
            As for `fit`. `y` is for all rows of `X`, even with `rows`.
        rows : mask, row numbers or labels, optional
            The rows to score. Those without a label are left out.
        sample_weight : array_like, optional
            The weights $w$, one for each row of `X`.

        Returns
        -------
        float
            At best 1.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC()).fit(X, y, G)
        >>> clf.score(X, ["a", "a", "a", "b", "b", "b"], G, rows=[1, 4])
        1.0
        """
        samples = self._samples(X, graph, state := self._fitted)
        order, count = self.task.order_of(X, samples.graph, y), samples.size
        check_columns("y", [*map(str, getattr(y, "columns", ()))], state.target_columns)
        labels = read_labels(y, count, order)
        minus_one = self._reading(self._checked_options(), state).minus_one_is_unlabelled(labels)
        chosen = np.arange(count) if rows is None else as_rows(rows, order, count, "rows")
        one_hot = type(state.targets) is OneHot
        chosen = chosen[~unlabelled_rows(labels, minus_one=minus_one, one_hot=one_hot)[chosen]]
        used = np.bincount(chosen, minlength=count) > 0
        if not (weights := read_weights(sample_weight, count, order, used)[chosen]).any():
            raise ValueError("no row to score has a label, and a weight above zero")
        if type(targets := state.targets) is Classes and labels.values.ndim == 1:
            both = {*targets.classes.tolist(), *labels.values[chosen].tolist()}
            check_distinct(object_array([*both]), "give y the type that it had in fit")
        scores = outputs(state, self.task, samples, _nodes_of(chosen, order))
        return usual_score(targets, scores, targets.encode(*labels.at(chosen))[0], weights)

    def save(self, path: FilePath) -> None:
        """Write the trained estimator to one `.npz` file, with no pickle. `load` reads it.

        Parameters
        ----------
        path : str or path
            The exact name of the file. No suffix is added.

        Examples
        --------
        >>> import tempfile, numpy as np, specgcn as sg
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC()).fit(np.eye(4), [0, 0, 1, 1], sg.graphs.path(4))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     clf.save(f"{folder}/model.npz")
        ...     sg.nn.load(f"{folder}/model.npz")
        NodeClassifier(SGC(hops=2))
        """
        storage.write(path, self.task, self._checked_options(), self._fitted)


def _pooling_of(options: Options) -> tuple[str, int] | None:
    return (options["pooling"], options["width"]) if "pooling" in options else None


def _refuse_another_network(state: State, model: Model | None, options: Options) -> None:
    is_other = model is not None and (state.scaling or type(model) is not type(state.model))
    if is_other or _pooling_of(options) != state.pooling:
        raise ValueError("the model, or its pooling, cannot change in partial_fit; call fit")


def _nodes_of(rows: Array, order: Order) -> Array:
    return rows if order.node_of_row is None else order.node_of_row[rows]


class Classifier[Data, Graphs](Estimator[Data, Graphs]):
    """An estimator that predicts classes, and so has their probabilities."""

    is_classifier = True

    @property
    def classes_(self) -> Array:
        """The label of each column of `predict_proba`."""
        targets = cast(Classes | Flags, self._fitted.targets)
        return targets.columns if type(targets) is OneHot else targets.classes

    def predict_proba(self, X: Data, graph: Graphs, rows: Chosen = None) -> Array:
        """Return the probability of each class, or of each label of a multi-label `y`.

        Parameters
        ----------
        X, graph
            As for `fit`. They may be new, if `X` has the columns that it had there.
        rows : mask, row numbers or labels, optional
            The samples to return, in this order. Only what they need is computed.

        Returns
        -------
        ndarray, shape (rows, classes)
            The columns follow `classes_`. A row sums to 1, unless `y` was multi-label.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC()).fit(X, y, G)
        >>> clf.predict_proba(X, G, rows=[0, 5]).round(1)
        array([[1., 0.],
               [0., 1.]])
        """
        targets = cast(Classes | Flags, self._fitted.targets)
        return targets.probabilities(self._outputs(X, graph, rows))
