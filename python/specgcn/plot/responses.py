"""Filters and kernels, drawn over the eigenvalues."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.sparse.linalg import LinearOperator

from .._inputs import Array, Interval, as_real
from ..filters import Filter, FilterBank
from ..filters.series import AnyKernel, chebyshev_values, evaluate
from ..kernels import Kernel
from .legends import draw_legend
from .scales import flat_axes, spread_out, thin_ticks

# About a sample for each pixel, and some that close in on the low end and on each peak.
_EVEN_SAMPLES, _CLOSE_SAMPLES = 513, np.geomspace(1e-9, 0.1, 192)
# The axis turns logarithmic if a curve does half its rising and falling in this share of it. A
# larger share would show more detail, on a scale that is harder to read.
_SQUEEZED = 0.01
# A curve that moves by less than this share of its size is flat but for rounding.
_FLAT = 1e-6
# Past this many kernels the colours repeat, so a legend would mislead.
_MOST_NAMED = 10


def response(
    f: Filter | FilterBank | AnyKernel | Iterable[AnyKernel],
    *,
    ax: Axes | None = None,
    interval: Interval | None = None,
) -> Axes:
    """Draw kernels or a filter over the eigenvalues.

    The axis turns logarithmic if a curve would be squeezed against 0. Complex responses are drawn
    as their real and imaginary parts.

    Parameters
    ----------
    f : Filter, FilterBank, Wavelets, callable or list of callables
        A callable is a kernel: a function of the eigenvalue. The polynomials of a filter or bank
        are drawn together with its kernels, which are dashed.
    ax : matplotlib.axes.Axes, optional
        2-D axes to draw on, by default the current ones.
    interval : (float, float), optional
        The range of eigenvalues. By default it is a filter's own. For kernels it runs from 0 to 2,
        or to the last band's peak if that is higher.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import specgcn as sg
    >>> from matplotlib.figure import Figure
    >>> ax = sg.plot.response(lambda x: 1 / (1 + x), ax=Figure().subplots(), interval=(0, 4))
    >>> ax.lines[0].get_xydata()[[0, -1]].tolist()
    [[0.0, 1.0], [4.0, 0.2]]
    """
    interval = None if interval is None else _as_interval(interval)
    if isinstance(f, Filter | FilterBank):
        ax, eigenvalues, responses = _draw_filter(f, ax, interval)
    else:
        kernels = _as_kernels(f)
        peaks = [peak for kernel in kernels for peak in getattr(kernel, "peaks", ())]
        ax, eigenvalues, responses = _draw_kernels(kernels, ax, interval or (0, max([2, *peaks])))
    thin_ticks(ax.xaxis, ax.yaxis)
    if narrowest := _narrowest(eigenvalues, responses):
        spread_out(ax.xaxis, narrowest, eigenvalues[-1])
    ax.margins(y=0.15)
    ax.set(xlabel="eigenvalue", ylabel="response")
    return ax


def _as_interval(interval: Any) -> Interval:
    if np.shape(interval) != (2,):
        raise TypeError(f"interval must be a pair such as (0, lambda_max), not {interval!r}")
    low, high = (as_real(end, "an end of the interval") for end in interval)
    if low >= high:
        raise ValueError(f"interval must run from low to high, but it is ({low:g}, {high:g})")
    return low, high


def _as_kernels(f: Any) -> list[AnyKernel]:
    kernels = list(f) if isinstance(f, Iterable) and not isinstance(f, str) else [f]
    if not kernels:
        raise ValueError("f is empty, but it needs at least one kernel")
    for kernel in kernels:
        # Operators and banks can be called too, but on signals.
        if not callable(kernel) or isinstance(kernel, LinearOperator | FilterBank):
            found = "its type is" if kernel is f else "it holds an item of type"
            raise TypeError(
                "f must be a Filter, a FilterBank, Wavelets, a function of the eigenvalue or a "
                f"list of such functions, but {found} {type(kernel).__name__}"
            )
    return kernels


def _draw_filter(
    f: Filter | FilterBank, ax: Axes | None, interval: Interval | None
) -> tuple[Axes, Array, Array]:
    series = f.approximation.series
    eigenvalues, kernels = series.eigenvalues, series.responses
    shown = eigenvalues
    if interval is not None:
        low, high = max(interval[0], f.interval[0]), min(interval[1], f.interval[1])
        if low >= high:
            raise ValueError(f"interval is {interval}, outside the filter's own, {f.interval}")
        # The kernels are kept only as samples. One more at each end carries them to the edge.
        first, last = np.searchsorted(eigenvalues, (low, high))
        inside = slice(max(first - 1, 0), last + 1)
        eigenvalues, kernels = eigenvalues[inside], kernels[:, inside]
        shown = np.union1d(eigenvalues, np.linspace(low, high, _EVEN_SAMPLES))
    polynomials = chebyshev_values(series.coefficients, series.interval, shown)
    ax = flat_axes(ax)
    for part in (np.real, np.imag) if np.iscomplexobj(polynomials) else (np.real,):
        drawn = ax.plot(shown, part(polynomials).T, linewidth=2.5)
        exact = ax.plot(eigenvalues, part(kernels).T, "k--", linewidth=0.8)
    labels = [f"degree {f.degree}", "kernel"]
    ax.legend([drawn[0], exact[0]], labels, loc="upper center", ncols=2, frameon=False, borderpad=0)
    if interval is not None:
        ax.set_xlim(interval)
    return ax, eigenvalues, kernels


def _draw_kernels(
    kernels: list[AnyKernel], ax: Axes | None, interval: Interval
) -> tuple[Axes, Array, Array]:
    low, high = interval
    offsets = (high - low) * _CLOSE_SAMPLES
    common = np.union1d(np.linspace(low, high, _EVEN_SAMPLES), low + offsets)
    curves = []
    for kernel in kernels:
        peaks = np.asarray(getattr(kernel, "peaks", ()), float)
        around: Array = np.r_[-offsets[::4], 0, offsets[::4]]
        near = np.add.outer(peaks, around)
        eigenvalues = np.union1d(common, near[(low <= near) & (near <= high)])
        curves.append((eigenvalues, evaluate(kernel, eigenvalues)))

    ax = flat_axes(ax)
    lines: list[Line2D] = []
    for place, (kernel, (eigenvalues, values)) in enumerate(zip(kernels, curves, strict=True)):
        lines += ax.plot(eigenvalues, values.real, linewidth=2, label=_name(kernel, place))
        if np.iscomplexobj(values):
            ax.plot(eigenvalues, values.imag, ":", linewidth=2, color=lines[-1].get_color())
    if 1 < len(lines) <= _MOST_NAMED:
        draw_legend(ax, lines, [str(line.get_label()) for line in lines])
    responses = [values[np.searchsorted(eigenvalues, common)] for eigenvalues, values in curves]
    return ax, common, np.array(responses)


def _name(kernel: AnyKernel, place: int) -> str:
    name = repr(kernel) if isinstance(kernel, Kernel) else getattr(kernel, "__name__", "<lambda>")
    return f"kernel {place}" if name == "<lambda>" else name


def _narrowest(eigenvalues: Array, responses: Array) -> float | None:
    """Return the least eigenvalue by which a curve has moved half its way, if it is near 0."""
    if abs(eigenvalues[0]) > _SQUEEZED**3 * eigenvalues[-1]:
        return None
    # The first step is left out: no scale would spread out a jump at 0.
    moved = np.cumsum(abs(np.diff(responses[:, 1:])), axis=1)
    moved = moved[moved[:, -1:].sum(axis=1) > _FLAT * abs(responses).max(axis=1)]
    if not moved.size:
        return None
    halfway = eigenvalues[2 + (moved >= moved[:, -1:] / 2).argmax(axis=1).min()]
    return float(halfway) if 0 < halfway < _SQUEEZED * eigenvalues[-1] else None
