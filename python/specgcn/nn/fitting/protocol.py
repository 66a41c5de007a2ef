"""What scikit-learn asks of an estimator. Only the calls that it makes itself import it."""

import sys
from dataclasses import fields, replace
from importlib import import_module
from inspect import signature
from typing import Any, Self, cast

from ..._inputs import Array, check_choice
from ..._inputs.tables import index_of
from ..model import Model


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


def not_fitted() -> Exception:
    """Return scikit-learn's error if it is loaded. If it is not, nobody can be waiting for that."""
    kind = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
    return kind("this estimator has no weights yet; call fit first")


def _parameters_of(value: object) -> dict[str, Any]:
    if isinstance(value, Model):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    return value.get_params() if isinstance(value, Parameters) else {}


class Parameters:
    """An object whose constructor only stores its arguments, each under its own name."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments.

        Parameters
        ----------
        deep : bool
            Add the arguments' own, under names such as `model__hidden`.

        Returns
        -------
        dict
            The values by name.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.nn.NodeClassifier(sg.nn.GCN()).get_params()["model__hidden"]
        16
        """
        listed = signature(type(self)).parameters.values()
        named = [p.name for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        found = {name: getattr(self, name) for name in named}
        for name in named if deep else ():
            found |= {f"{name}__{key}": part for key, part in _parameters_of(found[name]).items()}
        return found

    def set_params(self, **params: object) -> Self:
        """Change any of the constructor's arguments for the next `fit`.

        Parameters
        ----------
        **params
            New values, by the names of `get_params`. A model is replaced by a changed copy.

        Returns
        -------
        self
            The estimator.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.nn.NodeClassifier(sg.nn.SGC()).set_params(model__hops=3, max_epochs=50)
        NodeClassifier(SGC(hops=3), max_epochs=50)
        """
        own, parts = self.get_params(deep=False), dict[str, dict[str, Any]]()
        for key, value in params.items():
            name, is_nested, rest = key.partition("__")
            _require_among(name, own, self)
            if is_nested:
                parts.setdefault(name, {})[rest] = value
            else:
                setattr(self, name, value)
        for name, changes in parts.items():
            if isinstance(part := getattr(self, name), Parameters):
                part.set_params(**changes)
                continue
            for key in changes:
                _require_among(key, _parameters_of(part), part)
            setattr(self, name, replace(part, **changes))
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose whether `transform` returns an array or a data frame.

        Parameters
        ----------
        transform : str, optional
            `"pandas"`, `"polars"`, or `"default"` for an array. None changes nothing.

        Returns
        -------
        self
            The estimator.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> clf = sg.nn.NodeClassifier(sg.nn.SGC()).set_output(transform="pandas")
        >>> list(clf.fit_transform(np.eye(3), [0, None, 1], sg.graphs.path(3)).columns)
        ['nodeclassifier0', 'nodeclassifier1', 'nodeclassifier2']
        """
        if transform is not None:
            choice = check_choice(transform, "transform", ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": choice}  # by this name, `clone` keeps it
        return self


def as_output(estimator: Parameters, values: Array, X: object) -> Array:
    """Return `values` in the form that `set_output` chose. A pandas frame gets X's index."""
    library = getattr(estimator, "_sklearn_output_config", {}).get("transform", "default")
    if library == "default":
        return values
    names = [f"{type(estimator).__name__.lower()}{i}" for i in range(values.shape[1])]
    if library == "polars":
        return cast(Array, import_module(library).DataFrame(values, names, orient="row"))
    return cast(Array, import_module(library).DataFrame(values, index_of(X), names))


def _require_among(name: str, known: dict[str, Any], owner: object) -> None:
    if name not in known:
        raise ValueError(
            f"{owner!r} has no parameter {name!r}; it has {', '.join(known) or 'none'}"
        )


def tags(*, is_classifier: bool) -> Any:
    """Return what an estimator takes and does, in scikit-learn's terms."""
    from sklearn import utils

    return utils.Tags(
        estimator_type="classifier" if is_classifier else "regressor",
        target_tags=utils.TargetTags(required=True, multi_output=not is_classifier),
        transformer_tags=utils.TransformerTags(["float64", "float32"]),
        classifier_tags=utils.ClassifierTags(multi_label=True) if is_classifier else None,
        regressor_tags=None if is_classifier else utils.RegressorTags(),
        input_tags=utils.InputTags(sparse=True),
    )


def metadata_requests(estimator: object) -> Any:
    """Ask scikit-learn's routing for every argument beyond the data, such as the graph."""
    from sklearn.utils.metadata_routing import MetadataRequest

    requests = MetadataRequest(owner=estimator)
    for method in ("fit", "partial_fit", "predict", "predict_proba", "transform", "score"):
        if hasattr(estimator, method):
            for name in list(signature(getattr(estimator, method)).parameters)[1:]:
                if name != "y":
                    getattr(requests, method).add_request(param=name, alias=True)
    return requests
