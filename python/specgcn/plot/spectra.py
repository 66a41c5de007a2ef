"""What is drawn over the eigenvalues: a filter's response, and their own density."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from ..filters import Filter, FilterBank
from ..filters.series import chebyshev_values
from ..fourier import FourierBasis, spectral_density
from ..graph import LaplacianLike


def response(f: Filter | FilterBank, *, ax: Axes | None = None) -> Axes:
    """Draw the polynomial of a filter, or of each filter in a bank, over its dashed kernel.

    Complex responses are drawn as their real and imaginary parts.
    """
    if not isinstance(f, Filter | FilterBank):
        raise TypeError(f"f must be a Filter, FilterBank or Wavelets, not {type(f).__name__}")
    ax, series = ax or plt.gca(), f.approximation.series
    polynomials = chebyshev_values(series.coefficients, series.interval, series.eigenvalues)
    parts = (np.real, np.imag) if np.iscomplexobj(polynomials) else (np.real,)
    for part in parts:
        drawn = ax.plot(series.eigenvalues, part(polynomials).T, linewidth=2.5)
        exact = ax.plot(series.eigenvalues, part(series.responses).T, "k--", linewidth=0.8)
    ax.margins(y=0.15)
    labels = [f"degree {f.degree}", "kernel"]
    ax.legend([drawn[0], exact[0]], labels, loc="upper center", ncols=2, frameon=False, borderpad=0)
    ax.set(xlabel="eigenvalue", ylabel="response")
    return ax


def spectrum(L: FourierBasis | LaplacianLike, *, ax: Axes | None = None) -> Axes:
    """Draw the density of a graph's or operator's eigenvalues, or those of a `FourierBasis`."""
    if isinstance(L, FourierBasis):
        ax = ax or plt.gca()
        ax.plot(L.eigenvalues, ".")
        ax.set(xlabel="index", ylabel="eigenvalue")
        return ax
    grid, density = spectral_density(L)
    ax = ax or plt.gca()
    ax.fill_between(grid, density, alpha=0.7, linewidth=0)
    # The estimate has thin spikes at its two ends, which would flatten all the rest.
    inner = density[len(grid) // 20 : -len(grid) // 20]
    ax.set(xlabel="eigenvalue", ylabel="density", ylim=(0, 1.1 * inner.max(initial=0) or None))
    return ax
