"""Standard graphs: paths, rings, grids and nearest-neighbour graphs of point clouds."""

from .lattices import grid, path, ring
from .neighbours import correlation, knn

__all__ = ["correlation", "grid", "knn", "path", "ring"]
