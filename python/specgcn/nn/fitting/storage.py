"""The file format: one ``.npz`` of plain arrays, with a version and a description in JSON."""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields, is_dataclass, replace
from enum import Enum
from functools import partial
from io import BytesIO
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import find, issparse

from ..._inputs import Array, FilePath
from ..._runtime.files import write_file
from ..model import Model, Recipe
from ..models import MODELS
from .options import Options
from .scaling import Scaling
from .targets import Classes, Flags, Numbers, OneHot
from .tasks import GRAPHS, NODES, SIGNALS, Task
from .training import State

FORMAT = 2
_TARGETS: dict[str, Any] = {kind.__name__: kind for kind in (Classes, OneHot, Flags, Numbers)}
_Parts = tuple[str, Options, State]  # the estimator's name, and its arguments
_GROUPS = "weights", "moments", "history", "targets", "scaling"
_DESCRIBED = (
    "shape",
    "dtype",
    "seed",
    "steps",
    "columns",
    "target_columns",
    "best_epoch",
    "pooling",
    "recipe",
    "undirected",
    "trials",
)


def write(path: FilePath, task: Task, options: Options, state: State) -> None:
    """Write an estimator's parts to `path`."""
    model, targets, objects = state.model, dict(vars(state.targets)), None
    if isinstance(state.targets, Classes) and state.targets.classes.dtype == object:
        objects = targets.pop("classes").tolist()
        if not all(isinstance(label, str | int | float) for label in objects):
            raise TypeError("only classes that are text or numbers can be saved without a pickle")
    scaling = state.scaling._asdict() if state.scaling else {}
    parts: tuple[Any, ...] = state.weights, state.moments, state.history, targets, scaling
    groups = dict(zip(_GROUPS, parts, strict=True))
    built_in = type(model) in MODELS.values()
    description = {
        "estimator": _estimator_for(task, state),
        "options": options,
        "model": type(model).__name__,
        "arguments": asdict(model) if built_in else None,
        "fields": _fields_of(model),
        "targets": type(state.targets).__name__,
        "classes": objects,
        "state": {name: getattr(state, name) for name in _DESCRIBED},
        "arrays": {group: list(arrays) for group, arrays in groups.items()},
    }
    arrays = {f"{group}/{name}": array for group in groups for name, array in groups[group].items()}
    arrays |= {"specgcn_format": FORMAT, "description": json.dumps(description)}
    np.savez(content := BytesIO(), **arrays)
    write_file(path, content.getbuffer())


def _estimator_for(task: Task, state: State) -> str:
    return task.name + ("Regressor" if isinstance(state.targets, Numbers) else "Classifier")


def _fields_of(model: Any) -> dict[str, object]:
    """Return a model's fields as JSON holds them, which is enough to tell whether two agree."""

    def describe(value: Any) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, range | slice | Number | bytes | os.PathLike):
            return str(value)
        if issparse(value):
            matrix: Any = value
            return [matrix.shape, *find(matrix)]
        if hasattr(value, "__array__") and (array := np.asarray(value)).dtype != object:
            return f"{array.shape} {hashlib.sha256(array.tobytes()).hexdigest()}"
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, Enum):
            return value.name
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if is_dataclass(value) and not isinstance(value, type):
            return _fields_of(value)
        return getattr(value, "__qualname__", type(value).__qualname__)

    values = {field.name: getattr(model, field.name) for field in fields(model) if field.compare}
    return dict(json.loads(json.dumps(values, default=describe, skipkeys=True)))


class _Refusal(ValueError):
    """A file that is whole, but that this call cannot open."""


@contextmanager
def reading(path: FilePath, model: Model | None) -> Iterator[_Parts]:
    """Give what `write` took. Whatever fails within the block is blamed on the file."""
    with open(path, "rb") as file:
        try:
            if damaged := zipfile.ZipFile(file).testzip():
                raise ValueError(f"the checksum of {damaged} is wrong")
            file.seek(0)
            yield _parse(np.load(file, allow_pickle=False), model)
        except _Refusal as refusal:
            raise ValueError(f"{path} {refusal}") from None
        except MemoryError:
            raise
        except Exception as error:
            raise ValueError(
                f"{path} is truncated, damaged or no specgcn model: {error}"
            ) from error


def _parse(archive: Mapping[str, Array], model: Model | None) -> _Parts:
    if (version := int(archive["specgcn_format"])) > FORMAT:
        raise _Refusal(f"has format {version}, newer than this specgcn's {FORMAT}; upgrade specgcn")
    description = json.loads(archive["description"].item())
    model = _model_of(description, model)
    weights, moments, history, targets, scaling = (
        {name: _native(archive[f"{group}/{name}"]) for name in description["arrays"].get(group, ())}
        for group in _GROUPS
    )
    if description["classes"] is not None:
        targets["classes"] = np.array(description["classes"], object)
    state = State(_TARGETS[description["targets"]](**targets), **description["state"])
    state.shape, state.weights, state.moments = tuple(state.shape), weights, moments
    state.history = {name: values.tolist() for name, values in history.items()}
    state.model, state.scaling = model, Scaling(**scaling) if scaling else None
    _check_statistics(scaling, state.shape[-1:])
    if isinstance(state.targets, Numbers):
        mean = state.targets.mean
        _check_statistics({"mean": mean, "deviation": state.targets.deviation}, mean.shape)
    state.pooling = (state.pooling[0], state.pooling[1]) if state.pooling else None
    state.recipe = Recipe(*state.recipe) if state.recipe else None
    options = description["options"] | {"model": None if state.recipe else model}
    if isinstance(pairs := options.get("class_weight"), list):
        options["class_weight"] = dict(pairs)
    task = GRAPHS if state.pooling else SIGNALS if model.on_signals else NODES
    return _estimator_for(task, state), options, state


def _check_statistics(arrays: Mapping[str, Array], shape: tuple[int, ...]) -> None:
    for name, array in arrays.items():
        if array.shape != shape or not np.isfinite(array).all():
            raise ValueError(f"its {name} must be finite, and of shape {shape}")


def _model_of(description: dict[str, Any], given: Model | None) -> Model:
    """Return the model that the file describes, or the `given` one if that is the same."""
    name, arguments = description["model"], description["arguments"]
    if given is None:
        if arguments is None:
            raise _Refusal(f"holds weights for your own {name}; pass one as model")
        return MODELS[name](**MODELS[name].added_fields | arguments)
    if name != type(given).__name__:
        raise _Refusal(f"holds weights for a {name}, not for {given!r}")
    saved = description.get("fields", arguments) or {}
    if newer := {field: old for field, old in given.added_fields.items() if field not in saved}:
        given = replace(given, **newer)
    passed = _fields_of(given)
    for field, value in saved.items():
        # As text, NaN equals itself.
        if field not in passed or (passed[field] != value and repr(passed[field]) != repr(value)):
            raise _Refusal(
                f"holds weights for a {name} with {field}={value!r}, but model has "
                + (f"{field}={passed[field]!r}" if field in passed else "no such field")
            )
    return given


def _native(array: Array) -> Array:
    return array.astype(array.dtype.newbyteorder("="), copy=False)
