"""The smoothest signal that has, or stays near, given values at some nodes."""

from math import inf, prod
from typing import Any, Literal

import numpy as np

from .. import _core
from .._inputs import (
    Array,
    Selection,
    Values,
    as_mask,
    as_numbers,
    as_real,
    as_signal,
    as_tolerance,
    check_choice,
    check_finite,
    doubled,
)
from .._inputs.labels import show_label
from .._inputs.tables import Order, is_table, restored
from ..graph import LaplacianLike, as_laplacian, as_semidefinite
from ..operator import Operator, collective

# A node's tie is its weight over the strength. If all are below this, underflow distorts them.
_LEAST_TIE = 1e-310


@collective
def interpolate(
    L: LaplacianLike,
    y: Values,
    known: Selection | None = None,
    *,
    unreached: Literal["error", "nan"] = "error",
    tol: float = 1e-6,
) -> Array:
    r"""Fill in a signal from its values at some nodes, as smoothly as possible.

    The result has the least Dirichlet energy of all that equal `y` at the known nodes $K$:

    $$ x_i = y_i \quad (i \in K), \qquad (L x)_i = 0 \quad (i \notin K) $$

    On a graph, and on its rw Laplacian, each filled value is the weighted mean of its neighbours.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        It must have no negative eigenvalue. A graph means its combinatorial Laplacian.
    y : array_like, shape (n, ...)
        The signals, with a row for each node. They are ignored where they are not known.
    known : array_like, optional
        A boolean mask, over the nodes or of the shape of `y`, or a list of rows of `y` or of
        labels. By default it is where `y` is not NaN, which may differ from signal to signal.
    unreached : {"error", "nan"}
        Whether a component with no known node is an error, or is filled with NaN.
    tol : float
        No node is off by more than `tol` times the spread of its signal's known values.

    Returns
    -------
    ndarray, shape of y
        The filled signals.

    Examples
    --------
    >>> import numpy as np
    >>> import specgcn as sg
    >>> sg.interpolate(sg.graphs.path(4), [0, np.nan, np.nan, 3]).round(5)
    array([0., 1., 2., 3.])
    """
    operator, tol = _as_laplacian(L), as_tolerance(tol)
    check_choice(unreached, "unreached", ("error", "nan"))
    signal, order = _with_gaps(operator, y)
    if known is None:
        mask = ~np.isnan(signal)
    elif (signal.ndim > 1 and len(getattr(known, "shape", ())) > 1) or _is_nested_mask(known):
        mask = _beside(known, "known", signal, order)
        if mask.dtype != bool:
            raise TypeError(f"with the shape of y, known must be boolean, not {mask.dtype}")
    else:
        mask = order.to_nodes(as_mask(known, order, len(signal), "known"))
    advice = 'give it one, or pass unreached="nan"' if unreached == "error" else None
    return restored(_fitted(operator, signal, order, mask, inf, tol, advice), order)


@collective
def denoise(
    L: LaplacianLike,
    y: Values,
    strength: float,
    *,
    weights: Values | None = None,
    tol: float = 1e-6,
) -> Array:
    r"""Return a signal that is smooth on the graph and stays near `y`.

    $$ \min_x \sum_i w_i |x_i - y_i|^2 + s x^H L x $$

    That solves $(W + s L) x = W y$, with the weights on the diagonal of $W$. With a mass, each
    weight is multiplied by it. So on an rw Laplacian a node counts as much as its degree, and $x$
    minimises $\sum_i d_i |x_i - y_i|^2 + s x^H (D - A) x$.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        It must have no negative eigenvalue. A graph means its combinatorial Laplacian.
    y : array_like, shape (n, ...)
        The signals, with a row for each node. NaN has the weight 0, so it is filled in.
    strength : float
        The $s$ above, at least 0. A larger one smooths more.
    weights : array_like, shape (n,) or that of y, optional
        How much each value is trusted: finite and not negative. The default is ones.
    tol : float
        No node is off by more than `tol` times the spread of its signal's data.

    Returns
    -------
    ndarray, shape of y
        The smoothed signals.

    Examples
    --------
    >>> import numpy as np
    >>> import specgcn as sg
    >>> sg.denoise(sg.graphs.path(3), [4, np.nan, 0], 1).round(5)
    array([3., 2., 1.])
    """
    operator, tol = _as_laplacian(L), as_tolerance(tol)
    strength = as_real(strength, "strength", least=0)
    operator.backend.meet(f"the strength {strength}")
    signal, order = _with_gaps(operator, y)
    trust = np.ones(len(signal), bool) if weights is None else _weights(weights, signal, order)
    if not _core.all_finite(signal):
        trust = (trust.T * ~np.isnan(signal.T)).T
    advice = "give it a value with a positive weight"
    tie = 1 / strength if strength else inf
    return restored(_fitted(operator, signal, order, trust, tie, tol, advice), order)


def _as_laplacian(L: LaplacianLike) -> Operator:
    """Refuse a negative eigenvalue. If the rows sum to 0, the solver finds one more quickly."""
    operator = as_laplacian(L, shared=True)
    network = operator.solvers.network
    if network.is_dominant or (network.leaks is None and network.weights.values().sum() > 0):
        return operator
    return as_semidefinite(operator)


def _with_gaps(operator: Operator, y: Values) -> tuple[Array, Order]:
    values, order = operator.axes[1].gather(y, "y", finite=False)
    is_complex = operator.facts.is_complex
    return as_signal(values, operator.shape[0], name="y", force_complex=is_complex), order


def _is_nested_mask(known: object) -> bool:
    return isinstance(known, list) and any(isinstance(row, list) for row in known[:1])


def _beside(values: Any, name: str, signal: Array, order: Order) -> Array:
    """Return a value for each node, or for each of the signal's, in the nodes' order."""
    table: Any = order.table
    rows = order.rows_of(values, name)
    are_frames = is_table(values) and table is not None and values.ndim == table.ndim == 2
    if are_frames and not values.columns.equals(table.columns):
        raise ValueError(f"{name} must have the columns of y, in the same order")
    array = as_numbers(values, name)
    if array.shape not in (signal.shape[:1], signal.shape):
        shapes = " or ".join(map(str, dict.fromkeys([signal.shape[:1], signal.shape])))
        raise ValueError(f"{name} must have shape {shapes}, not {array.shape}")
    return order.to_nodes(array if rows is None else array[rows])


def _weights(weights: Values, signal: Array, order: Order) -> Array:
    array = _beside(weights, "weights", signal, order)
    if array.dtype.kind == "c":
        raise TypeError(f"weights must be real, not {array.dtype}")
    array = array.astype(float, order="C")
    if not (valid := order.to_caller((array >= 0) & (array < inf))).all():
        place = np.unravel_index(valid.argmin(), valid.shape)
        raise ValueError(
            f"weights[{', '.join(map(str, place))}] is {order.to_caller(array)[place]}, "
            "but it must be finite and not negative"
        )
    return array


def _fitted(
    operator: Operator,
    signal: Array,
    order: Order,
    trust: Array,
    tie: float,
    tol: float,
    advice: str | None,
) -> Array:
    """Tie each value to its node by `tie` times its `trust`. Without `advice`, gaps may remain."""
    if not _core.all_finite(signal):
        trusted = np.ascontiguousarray(np.where(trust.T > 0, signal.T, 0).T)
        check_finite(order.to_caller(trusted), "y")
    operator.backend.meet(f"{signal.dtype} rows of shape {signal.shape[1:]} to fit")
    shape = len(signal), prod(signal.shape[1:])
    columns = doubled(signal).reshape(shape)
    trust = trust.reshape(shape) if trust.ndim > 1 else trust[:, None]
    groups = _equal_columns(operator, trust, shape[1])
    result = np.empty_like(columns) if len(groups) != 1 else columns
    for group in groups:
        own = trust[:, group[0] % trust.shape[1]]
        with np.errstate(all="ignore"):
            ties = np.where(own > 0, own * tie, 0)
        if 0 < own.max(initial=0) < _LEAST_TIE / tie:
            raise ValueError("the weights over the strength are too small for float64")
        part = columns if len(groups) == 1 else columns.take(group, axis=1)
        if (lost := _unreached(operator, own)) is not None:
            if advice and lost.any():
                which = f" in signal {group[0]}" * (len(groups) > 1)
                _refuse_unreached(
                    operator, lost, f"{which}, so nothing decides its values; {advice}"
                )
            # Fixed at a value that is known elsewhere, they leave the spread as it is.
            part = np.where(lost[:, None], _known_row(operator, part, own), part)
            ties[lost] = inf
        part = operator.solvers.tied(ties).solve(part, tol, are_data=True)
        if lost is not None:
            part[lost] = np.nan
        if len(groups) == 1:
            result = part
        else:
            result[:, group] = part
    with np.errstate(under="ignore"):
        return result.astype(signal.dtype, copy=False).reshape(signal.shape)


def _equal_columns(operator: Operator, trust: Array, width: int) -> list[list[int]]:
    """Return the signals in groups that have the same gaps and weights, and so share a system."""
    firsts = [0] * width
    if not (trust == trust[:, :1]).all():
        seen: dict[bytes, int] = {}
        firsts = [seen.setdefault(row.tobytes(), j) for j, row in enumerate(trust.T.copy())]
    groups: dict[tuple[int, ...], list[int]] = {}
    for j, key in enumerate(operator.backend.from_all_processes(firsts).T.tolist()):
        groups.setdefault(tuple(key), []).append(j)
    return list(groups.values())


def _unreached(operator: Operator, trust: Array) -> Array | None:
    """Return a mask of the nodes whose component has no value to go by, if there are any."""
    network, backend = operator.solvers.network, operator.backend
    if not backend.any_process(not trust.all()):
        return None
    reached = network.components.largest(network.at_nodes(trust > 0))
    if not backend.any_process(not reached.all()):
        return None
    return np.asarray(~reached[network.components.labels[: len(trust)]])


def _known_row(operator: Operator, columns: Array, trust: Array) -> Array:
    """Return the values at one known node, the same in all processes, or zeros if there is none."""
    own = columns[trust.argmax()] if trust.any() else np.zeros(columns.shape[1], columns.dtype)
    gathered = operator.backend.from_all_processes
    return np.asarray(gathered(own)[gathered(trust.any()).argmax()])


def _refuse_unreached(operator: Operator, lost: Array, rest: str) -> None:
    first, labels = int(lost.argmax()), operator.axes[0].labels
    name = show_label(operator.backend.first_row + first if labels is None else labels[first])
    parts = _core.components(operator.backend.matrix)
    size = "" if operator.processes else f", of size {np.count_nonzero(parts == parts[first])},"
    removal = ". G.subgraph(G.components() == 0) keeps only the largest component of a graph G"
    raise ValueError(
        f"the component of node {name}{size} has no known node{rest}"
        + removal * (not operator.processes)
    )
