"""An accelerated layer is an instance of a subclass of its own class, which adds one `forward`.

Unlike an attribute that is bound to the layer, a class follows it into every kind of copy.
"""

from collections.abc import Callable
from functools import cache, update_wrapper
from types import FunctionType
from typing import Any

import torch
import torch_geometric.nn as pyg
from torch.nn.utils.parametrize import is_parametrized

from .._dense import LINEAR_KINDS
from .._memory import Memory
from . import gat, spatial, spectral, versions
from .coverage import (
    NotCovered,
    aggregation_of,
    check_class,
    check_layer,
    check_mode,
    require,
    steps_of,
)

#: Each takes PyG's arguments, and raises any `NotCovered` before it draws a random number.
FORWARDS: dict[type, Callable[..., Any]] = {
    pyg.GCNConv: spectral.gcn_conv,
    pyg.ChebConv: spectral.cheb_conv,
    pyg.SGConv: spectral.sg_conv,
    pyg.TAGConv: spectral.tag_conv,
    pyg.APPNP: spectral.appnp,
    pyg.GCN2Conv: spectral.gcn2_conv,
    pyg.SAGEConv: spatial.sage_conv,
    pyg.GraphConv: spatial.graph_conv,
    pyg.GINConv: spatial.gin_conv,
    pyg.GATConv: gat.gat_conv,
}
LINEAR_KINDS.add(pyg.Linear)

_originals: dict[type, type] = {}  # of our classes


def _kind_of(base: type) -> type:
    """Return the class of PyG's that a layer's class computes as."""
    kind = next((kind for kind in FORWARDS if issubclass(base, kind)), None)
    if kind is None:
        raise NotCovered(f"there are no kernels for {base.__name__}")
    check_class(base, kind)
    return kind


def _router(base: Any, kind: type) -> Callable[..., Any]:
    fast, original, steps = FORWARDS[kind], base.forward, steps_of(kind)

    def route(layer: Any, *arguments: Any, **options: Any) -> Any:
        try:
            require(base.forward is original, "it has its own forward")  # from a later patch
            check_layer(layer, kind, steps)
            check_mode()
            out, reason = fast(layer, *arguments, **options), None
        except NotCovered as refusal:
            out, reason = None, refusal.args[0]
        if not torch.compiler.is_compiling():
            layer.__dict__["specgcn_reason"] = reason
        return base.forward(layer, *arguments, **options) if reason else out

    return route


def _in_disguise(route: Callable[..., Any], original: Any) -> Callable[..., Any]:
    """Return `route` with the source and globals of `original`, which TorchScript compiles."""

    def forward(*arguments: Any, **options: Any) -> Any:
        return route(*arguments, **options)

    # With its own code object, each class has its own entries in torch.compile's cache.
    twin = FunctionType(
        forward.__code__.replace(), original.__globals__, closure=forward.__closure__
    )
    return update_wrapper(twin, original)


@cache
def _accelerated(base: Any, kind: type) -> type:
    def construct(layer: Any, *arguments: Any, **options: Any) -> None:
        layer.__class__ = base
        base.__init__(layer, *arguments, **options)
        adopt(layer)

    def reduce(layer: Any, protocol: int) -> tuple[Any, ...]:
        return restore, (base,), layer.__getstate__()

    # PyG and TorchScript find a layer's source, and name what they generate, by these.
    names = ("__module__", "__doc__", "__firstlineno__")
    members = {name: vars(base)[name] for name in names if name in vars(base)} | {
        "__qualname__": base.__qualname__,
        "__init__": update_wrapper(construct, base.__init__),
        "__reduce_ex__": reduce,
        "forward": _in_disguise(_router(base, kind), base.forward),
    }
    try:
        subclass: type = type(base)(base.__name__, (base,), members)
    except TypeError as error:
        raise NotCovered(f"its class takes no subclass: {error}") from None
    _originals[subclass] = base
    return subclass


def _original_class(layer: object) -> type | None:
    """Return the class that an accelerated layer had, or None for any other layer."""
    return next((_originals[kind] for kind in type(layer).__mro__ if kind in _originals), None)


def _class_for(layer: Any) -> type:
    if untested := versions.objection():
        raise NotCovered(untested)
    # Torch undoes a parametrization by taking the layer's class for its own.
    require(not is_parametrized(layer), "it is parametrized")
    base: type = type(layer)
    return _accelerated(base, _kind_of(base))


def adopt(layer: Any) -> None:
    """Accelerate a layer, if its class allows."""
    if _original_class(layer):
        return
    try:
        layer.__class__ = _class_for(layer)
    except NotCovered:
        return
    layer.specgcn_memory = Memory()


def restore(base: type) -> object:
    """Return an empty layer for a pickle or a copy to fill. Stored pickles name this function."""
    layer: object = object.__new__(base)
    adopt(layer)
    return layer


def reason_for_pyg(layer: Any) -> str | None:
    """Return why a layer runs PyG's own code, if it does."""
    try:
        if (base := _original_class(layer)) is None:
            _class_for(layer)
            return "it has not been accelerated"
        check_layer(layer, kind := _kind_of(base), steps_of(kind))
        aggregation_of(layer)
    except NotCovered as refusal:
        return str(refusal)
    reason: str | None = vars(layer).get("specgcn_reason")
    return reason
