"""The library's formulas in dense float64 NumPy, to read and to test against.

Nothing here is fast, checks its input or uses the compiled core. Matrices may be dense or SciPy
sparse, and results are dense. $A$ is an adjacency and $D$ the diagonal of the row sums of `abs(A)`;
the inverse of a zero degree is taken as zero. Nodes are axis 0 of a signal `X`. With a `mass`,
which is the diagonal of $M$, the operator is $M^{-1} L$.
"""

from .graphs import components, correlation, knn, product, radius
from .layers import attention, graph_convolution, max_pool, normalize
from .matrices import (
    gradient,
    laplacian,
    magnetic_laplacian,
    normalized_adjacency,
    random_walk,
    renormalized_adjacency,
)
from .polynomials import chebyshev_basis, chebyshev_filter, polynomial_filter, propagate
from .solvers import denoise, interpolate, pagerank, resistance, solve
from .spectra import fourier_basis, frame_bounds, heat, inverse, lambda_max, spectral_filter, trace

__all__ = [
    "attention",
    "chebyshev_basis",
    "chebyshev_filter",
    "components",
    "correlation",
    "denoise",
    "fourier_basis",
    "frame_bounds",
    "gradient",
    "graph_convolution",
    "heat",
    "interpolate",
    "inverse",
    "knn",
    "lambda_max",
    "laplacian",
    "magnetic_laplacian",
    "max_pool",
    "normalize",
    "normalized_adjacency",
    "pagerank",
    "polynomial_filter",
    "product",
    "propagate",
    "radius",
    "random_walk",
    "renormalized_adjacency",
    "resistance",
    "solve",
    "spectral_filter",
    "trace",
]
