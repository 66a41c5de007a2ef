"""The gate for an estimator's options. As in scikit-learn, `fit` checks them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._inputs import as_count, as_real, check_choice
from ..model import Recipe
from .metrics import EXTRA_MONITORS

type Options = dict[str, Any]


def checked_options(estimator: Any, *, is_classifier: bool) -> Options:
    """Return the options that are set, in types that JSON holds. `class_weight` becomes pairs."""
    options: Options = {"random_state": None, "progress": bool(estimator.progress)}
    for name in ("random_state", "max_epochs", "patience", "batch_size"):
        if (value := getattr(estimator, name)) is not None:
            options[name] = as_count(value, name, int(name != "random_state"))
    for name in ("learning_rate", "weight_decay"):
        if (value := getattr(estimator, name)) is not None:
            options[name] = as_real(value, name, least=0)
    if estimator.optimizer is not None:
        options["optimizer"] = check_choice(estimator.optimizer, "optimizer", ("adam", "momentum"))
    if (monitor := estimator.monitor) is not None:
        name = monitor.removeprefix("validation_") if isinstance(monitor, str) else monitor
        choices = ("loss", "accuracy", *EXTRA_MONITORS) if is_classifier else ("loss",)
        options["monitor"] = check_choice(name, "monitor", choices)
    options |= _label_options(estimator)
    if not is_classifier and "multilabel" in options:
        raise ValueError("multilabel is for classifiers; a regressor takes any 2-D y")
    if not is_classifier and "class_weight" in options:
        raise ValueError("class_weight is for classifiers; pass sample_weight to fit")
    return options


def _label_options(estimator: Any) -> Options:
    options: Options = {}
    if (unlabelled := estimator.unlabelled) not in ("auto", -1, None):
        raise ValueError(f'unlabelled must be -1, None or "auto", not {unlabelled!r}')
    if unlabelled != "auto":
        options["unlabelled"] = None if unlabelled is None else -1
    if (multilabel := estimator.multilabel) not in (True, False, None):
        raise ValueError(f"multilabel must be True, False or None, not {multilabel!r}")
    if multilabel is not None:
        options["multilabel"] = bool(multilabel)
    if isinstance(weights := estimator.class_weight, Mapping):
        options["class_weight"] = [
            (c.item() if isinstance(c, np.generic) else c, as_real(w, f"class_weight[{c!r}]", 0))
            for c, w in weights.items()
        ]
    elif weights is not None:
        if not isinstance(weights, str) or weights != "balanced":
            raise ValueError(f'class_weight must be a dict, "balanced" or None, not {weights!r}')
        options["class_weight"] = weights
    return options


def with_options(recipe: Recipe, options: Options) -> Recipe:
    """Return a recipe in which the options that are set have replaced its own."""
    return recipe._replace(**{name: options[name] for name in Recipe._fields if name in options})
