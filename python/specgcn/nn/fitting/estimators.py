"""Fit and predict, for any model."""

import secrets
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self, cast

import numpy as np

from ..._inputs import Array, FilePath, Selection, Values, as_count, as_mask, as_real, check_choice
from ..._inputs.tables import Nodes, is_table
from ..._runtime import working
from ...graph import Graph, GraphLike, as_graph
from ..model import Model, Recipe
from ..tape import Tape, Weights
from . import storage
from .features import as_features, check_columns, column_names
from .supervision import Labels, encode, kind_of_classes, read_labels, split_rows
from .targets import Classes, Flags, Numbers, OneHot, Targets
from .tasks import NODES, SIGNALS, Task, task_of
from .training import Labelled, State, Training

type _Y = Values | Sequence[object]
type _Rows = Selection | None
type _Options = dict[str, Any]


@dataclass(eq=False, repr=False)
class _Estimator:
    """Trains a model and keeps its weights. An option left as None follows the model's recipe."""

    model: Model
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

    _task: ClassVar[Task] = NODES
    #: Whether -1 marks a row without a label, unless `unlabelled` or the labels say otherwise.
    _marks_with_minus_one: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not isinstance(model := self.model, Model):
            raise TypeError(f"model must be a model, such as nn.GCN(), not {model!r}")
        if task_of(model) is not self._task:
            raise TypeError(f"{type(model).__name__} needs a {task_of(model).estimators}")
        self._state: State | None = None
        self._options()
        self._label_options()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model})"

    def _options(self) -> _Options:
        """Return the options that are set, checked."""
        options: _Options = {}
        for name in ("random_state", "max_epochs", "patience", "batch_size"):
            if (value := getattr(self, name)) is not None:
                options[name] = as_count(value, name, int(name != "random_state"))
        for name in ("learning_rate", "weight_decay"):
            if (value := getattr(self, name)) is not None:
                options[name] = as_real(value, name, least=0)
        if self.optimizer is not None:
            check_choice(self.optimizer, "optimizer", ("adam", "momentum"))
            options["optimizer"] = self.optimizer
        return options

    def _label_options(self) -> _Options:
        """Return the options on reading `y` that are set, checked."""
        options: _Options = {}
        if self.unlabelled not in ("auto", -1, None):
            raise ValueError(f'unlabelled must be -1, None or "auto", not {self.unlabelled!r}')
        if self.unlabelled != "auto":
            options["unlabelled"] = None if self.unlabelled is None else -1
        if self.multilabel not in (True, False, None):
            raise ValueError(f"multilabel must be True, False or None, not {self.multilabel!r}")
        if self.multilabel is not None:
            options["multilabel"] = bool(self.multilabel)
        return options

    @property
    def _fitted(self) -> State:
        if self._state is None:
            raise NotFittedError("this estimator has no weights yet; call fit first")
        return self._state

    @property
    def weights_(self) -> Weights:
        """The model's arrays by name."""
        return self._fitted.weights

    @property
    def history_(self) -> dict[str, list[float]]:
        """Each epoch's ``loss``, ``validation_loss`` and ``validation_accuracy``, where known."""
        return self._fitted.history

    def fit(
        self, X: Values, y: _Y, graph: GraphLike, *, train: _Rows = None, validation: _Rows = None
    ) -> Self:
        """Train from fresh weights. `train` and `validation` are masks, rows of `X` or labels.

        Without `train`, every labelled row outside `validation` is used. None and NaN are no label.
        `validation` only steers early stopping, which restores the best weights. If training fails
        or is interrupted, the estimator stays as it was.
        """
        return self._train(X, y, graph, (train, validation), None)

    def partial_fit(
        self,
        X: Values,
        y: _Y,
        graph: GraphLike,
        *,
        train: _Rows = None,
        validation: _Rows = None,
        epochs: int | None = None,
    ) -> Self:
        """Train on for `epochs`, by default as many as `fit`. The graph and rows may be new."""
        options = {} if epochs is None else {"max_epochs": as_count(epochs, "epochs", 1)}
        return self._train(X, y, graph, (train, validation), options)

    def _train(
        self, X: Values, y: _Y, graph: GraphLike, split: Sequence[_Rows], more: _Options | None
    ) -> Self:
        """Train from nothing, or with `more` options on from the present weights."""
        state, (train, validation) = None if more is None else deepcopy(self._state), split
        options, graph = self._options() | (more or {}), self._checked(graph)
        seed = options.pop("random_state", secrets.randbits(63))
        recipe: Recipe = self.model.recipe._replace(**options)
        task, dtype = self._task, state.dtype if state else None
        features, order = as_features(X, graph, task, self.model, state, dtype)
        columns, count = column_names(task, X, order), features.shape[0]
        if not task.samples_are_nodes or (order.index is None and graph.axis.labels is None):
            order = Nodes().order_of(X if is_table(X) else y, "X")
        target_columns = [str(name) for name in y.columns] if hasattr(y, "columns") else None
        check_columns("y", target_columns, state.target_columns if state else None)
        labels = read_labels(y, count, order)
        kind = type(state.targets) if state else self._kind_of_targets(labels)
        masks = split_rows(
            labels,
            None if train is None else as_mask(train, order, count, "train"),
            as_mask([] if validation is None else validation, order, count, "validation"),
            minus_one=self._minus_one_is_unlabelled(labels, state),
            decided=self.unlabelled != "auto",
            one_hot=kind is OneHot,
        )
        if self.patience is not None and more is None and not masks[1].any():
            raise ValueError(
                f"patience={self.patience} counts epochs without progress on the validation rows; "
                "pass validation= to fit, or leave patience out"
            )
        # The model gets each set of rows by ascending node, so the caller's order changes no bit.
        nodes, held_nodes = (np.flatnonzero(order.to_nodes(mask)) for mask in masks)
        row_of_node = order.to_nodes(np.arange(count))
        rows = row_of_node[nodes]
        if state is None:
            targets = kind.learn(*labels.at(rows))
            state = State(targets, features.shape[1:], features.dtype.name, seed)
            state.columns, state.target_columns = columns, target_columns
        codes, held_codes, usable = encode(labels, state.targets, rows, row_of_node[held_nodes])
        held_out = Labelled(held_nodes[usable], held_codes[usable]) if len(held_nodes) else None
        with working():
            prepared = self.model.prepare(features, graph, state.weights)
            training = Training(self.model, task, recipe, state, prepared)
            training.run(Labelled(nodes, codes), held_out, self.progress)
        self._state = state
        return self

    def _kind_of_targets(self, labels: Labels) -> type[Targets]:
        return kind_of_classes(labels, self._label_options().get("multilabel"))

    def _minus_one_is_unlabelled(self, labels: Labels, state: State | None) -> bool:
        if state and type(state.targets) is Classes and -1 in state.targets.classes.tolist():
            return False
        if "unlabelled" in (options := self._label_options()):
            return options["unlabelled"] is not None
        return self._marks_with_minus_one and (state is not None or not labels.are_signs)

    def _checked(self, given: GraphLike) -> Graph:
        graph = as_graph(given)
        if not self.model.takes_signs:
            graph.require_unsigned(type(self.model).__name__)
        return graph

    def _scores(self, X: Values, graph: GraphLike) -> Array:
        state, graph, model, task = self._fitted, self._checked(graph), self.model, self._task
        features, order = as_features(X, graph, task, model, state, None)
        with working():
            weights = {
                name: array.astype(features.dtype, copy=False) if name in state.moments else array
                for name, array in state.weights.items()
            }
            prepared = model.prepare(features, graph, weights)
            tape = Tape(weights, features.dtype)
            scores = task.scores(model, prepared, tape, state.targets.outputs)
        return order.to_caller(scores) if task.samples_are_nodes else scores

    def predict(self, X: Values, graph: GraphLike) -> Array:
        """Return a prediction for each row of `X`, on any graph that fits the model."""
        return self._fitted.targets.decode(self._scores(X, graph))

    def save(self, path: FilePath) -> None:
        """Write one ``.npz`` file, with no pickle, to exactly this path. `load` reads it."""
        options = {"random_state": None} | self._options() | {"progress": bool(self.progress)}
        kind = _kind_for(self.model, self._fitted).__name__
        storage.write(path, kind, self.model, options | self._label_options(), self._fitted)


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


class _Classifier(_Estimator):
    @property
    def classes_(self) -> Array:
        """The label of each column of `predict_proba`."""
        targets = cast(Classes | Flags, self._fitted.targets)
        return targets.columns if type(targets) is OneHot else targets.classes

    def predict_proba(self, X: Values, graph: GraphLike) -> Array:
        """Return the probability of each class, or of each label of a multi-label `y`."""
        targets = cast(Classes | Flags, self._fitted.targets)
        return targets.probabilities(self._scores(X, graph))


class NodeClassifier(_Classifier):
    """Labels the nodes of a graph. `X` is ``(nodes, features)``, dense or sparse.

    `y` holds a label of any type for each node, or a row of zeros and ones. Such rows are one-hot
    if none has two ones, unless `multilabel` is True. -1 marks a node without a label, unless the
    classes are exactly -1 and 1; `unlabelled`, which is -1 or None, decides that instead.

    On a graph with labels, a frame or Series is matched to the nodes by its index.
    An option left as None follows the model's recipe. The same `random_state` gives the same model.

    >>> import specgcn as sg
    >>> G, X = sg.graphs.path(6), np.eye(6)
    >>> clf = NodeClassifier(sg.nn.GCN()).fit(X, ["a", None, None, None, None, "b"], graph=G)
    >>> clf.predict(X, graph=G)[[1, 4]].tolist()
    ['a', 'b']
    """

    _marks_with_minus_one = True


class NodeRegressor(_Estimator):
    """Predicts one real value for each node, or a row of them. NaN marks an unknown value.

    Targets are standardised for training, so `history_` is in units of their variance.
    """

    def _kind_of_targets(self, labels: Labels) -> type[Targets]:
        if self.multilabel is not None:
            raise ValueError("multilabel is for classifiers; a regressor takes any 2-D y")
        return Numbers


class SignalClassifier(_Classifier):
    """Labels whole signals on one graph, in mini-batches. `X` is ``(samples, nodes, ...)``.

    `y` is as for `NodeClassifier`, but -1 is a class. On a graph with labels, a frame's columns
    are matched to the nodes.
    """

    _task = SIGNALS


type Estimator = NodeClassifier | NodeRegressor | SignalClassifier


def load(path: FilePath, model: Model | None = None) -> Estimator:
    """Return the estimator that `save` wrote. Nothing in the file is executed.

    A model class of your own is not in the file, so pass an instance with the same fields as
    `model`. A subclass of an estimator opens as the estimator that it derives from.
    """
    with storage.reading(path, model) as (model, options, state):
        estimator = _kind_for(model, state)(model, **options)
    estimator._state = state
    return estimator


def _kind_for(model: Model, state: State) -> type[Estimator]:
    if task_of(model) is SIGNALS:
        return SignalClassifier
    return NodeRegressor if isinstance(state.targets, Numbers) else NodeClassifier
