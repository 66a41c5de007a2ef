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
        return self._fitted.shape[0]

    @property
    def feature_names_in_(self) -> Array:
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
        """Train from fresh weights. `train` and `validation` are masks, rows of `X` or labels.

        Without `train`, every labelled row outside `validation` is used. None and NaN are no label.
        `validation` can also be a share, which is then drawn from each class of those rows. It
        steers early stopping, which restores the best weights. `sample_weight` has a weight for
        each row. If training fails or is interrupted, the estimator stays as it was.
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
        """Train on for `epochs`, by default as many as `fit`. The graph and rows may be new.

        With no model, the first call is a whole search, as in `fit`.
        """
        options = {} if epochs is None else {"max_epochs": as_count(epochs, "epochs", 1)}
        return self._train(X, y, graph, Rows(train, validation, sample_weight), options)

    def _train(self, X: Data, y: Y, graph: Graphs, rows: Rows, more: Options | None) -> Self:
        """Train from nothing, or with `more` options on from the present weights."""
        state, options = None if more is None else deepcopy(self._state), self.checked_options()
        is_open = self.model is None and self.task.samples_are_nodes
        model = None if is_open else self.task.check_model(self.model)
        samples = self._samples(
            X, graph, state, state.dtype if state and not state.scaling else None
        )
        order = self.task.order_of(X, samples.graph, y)
        target_columns = [str(name) for name in y.columns] if hasattr(y, "columns") else None
        check_columns("y", target_columns, state.target_columns if state else None)
        seed = state.seed if state else options["random_state"]
        seed, searches = secrets.randbits(63) if seed is None else seed, is_open and not state
        labels, reading = read_labels(y, samples.size, order), self._reading(options, state)
        problem = pose(labels, order, rows, reading, seed, HELD_OUT_SHARE * searches)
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
        options |= {} if searches else more or {}  # A search needs its epochs to choose well.
        self._state = (search if searches else train_one)(
            state, self.task, samples, problem, options
        )
        return self

    def checked_options(self) -> Options:
        return checked_options(self, is_classifier=self.is_classifier)

    def read_samples(self, X: Data, graph: Graphs, dtype: DTypeLike | None) -> Samples:
        return as_samples(X, cast(GraphLike, graph), self.task, dtype)

    def _reading(self, options: Options, state: State | None) -> Reading:
        marks = self.is_classifier and self.task.samples_are_nodes
        return Reading(options, self.is_classifier, marks, state.targets if state else None)

    def _samples(
        self, X: Data, graph: Graphs, state: State | None, dtype: DTypeLike | None = None
    ) -> Samples:
        """Return the samples, which must be like those that `state` was trained on."""
        samples = self.read_samples(X, graph, dtype)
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

        With `rows`, as a mask, row numbers or labels, it computes only what those need, and
        returns them in that order.
        """
        return self._fitted.targets.decode(self._outputs(X, graph, rows))

    def transform(self, X: Data, graph: Graphs) -> Array:
        """Return an embedding of each sample: the values from which the last layer scores it.

        Where those would be `X` itself, as in a model of one layer, it returns the scores.
        """
        return self.as_output(self._outputs(X, graph, None, embed=True), X)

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
        """Call `fit`, and then `transform`."""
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
        """Return the accuracy, or for a regressor R², on the labelled rows or those among `rows`.

        `y` and `sample_weight` are for all rows of `X`. A multi-label row must be wholly right.
        """
        samples = self._samples(X, graph, state := self._fitted)
        order, count = self.task.order_of(X, samples.graph, y), samples.size
        check_columns("y", [*map(str, getattr(y, "columns", ()))], state.target_columns)
        labels = read_labels(y, count, order)
        minus_one = self._reading(self.checked_options(), state).minus_one_is_unlabelled(labels)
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
        """Write one ``.npz`` file, with no pickle, to exactly this path. `load` reads it."""
        storage.write(path, self.task, self.checked_options(), self._fitted)


def _pooling_of(options: Options) -> tuple[str, int] | None:
    return (options["pooling"], options["width"]) if "pooling" in options else None


def _refuse_another_network(state: State, model: Model | None, options: Options) -> None:
    is_other = model is not None and (state.scaling or type(model) is not type(state.model))
    if is_other or _pooling_of(options) != state.pooling:
        raise ValueError("the model, or its pooling, cannot change in partial_fit; call fit")


def _nodes_of(rows: Array, order: Order) -> Array:
    return rows if order.node_of_row is None else order.node_of_row[rows]


class Classifier[Data, Graphs](Estimator[Data, Graphs]):
    is_classifier = True

    @property
    def classes_(self) -> Array:
        """The label of each column of `predict_proba`."""
        targets = cast(Classes | Flags, self._fitted.targets)
        return targets.columns if type(targets) is OneHot else targets.classes

    def predict_proba(self, X: Data, graph: Graphs, rows: Chosen = None) -> Array:
        """Return the probability of each class, or of each label of a multi-label `y`."""
        targets = cast(Classes | Flags, self._fitted.targets)
        return targets.probabilities(self._outputs(X, graph, rows))
