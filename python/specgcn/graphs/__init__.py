"""Standard graphs: paths, rings, grids, products, and the neighbours in a cloud or a table."""

from .correlations import correlation
from .lattices import grid, path, ring
from .neighbours import knn, radius
from .products import product

__all__ = ["correlation", "grid", "knn", "path", "product", "radius", "ring"]
