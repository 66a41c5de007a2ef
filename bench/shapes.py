"""The graphs of the solvers' benchmarks: those of `graphs`, and kinds on which solvers differ."""

import functools

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.spatial import KDTree

from bench import graphs


def symmetric(sources, targets, weights, n):
    """The undirected graph on these edges, with the greater weight where both ends list one."""
    edges = sources.astype(np.int32), targets.astype(np.int32)
    half = sparse.csr_array((weights, edges), shape=(n, n))
    return half.maximum(half.T).tocsr()


def lattice(*sides, weigh=lambda sources, _: np.ones(len(sources))):
    """A path, or a grid of any dimension."""
    nodes = np.arange(np.prod(sides)).reshape(sides)
    lines = [np.moveaxis(nodes, axis, 0) for axis in range(len(sides))]
    sources = np.concatenate([line[:-1].ravel() for line in lines])
    targets = np.concatenate([line[1:].ravel() for line in lines])
    return symmetric(sources, targets, weigh(sources, targets), nodes.size)


def neighbours(n, dimensions):
    """Gaussian weights on the nearest neighbours in a cube, in random order."""
    points = np.random.default_rng(0).random((n, dimensions))
    distances, found = KDTree(points).query(points, range(2, graphs.KNN_NEIGHBOURS + 2))
    weights = np.exp(-((distances / distances.mean()) ** 2))
    return symmetric(np.arange(n).repeat(found.shape[1]), found.ravel(), weights.ravel(), n)


def image(side):
    """The pixels of a noisy picture with sharp regions. Its weights span six decades."""
    rng = np.random.default_rng(0)
    smooth = ndimage.gaussian_filter(rng.standard_normal((side, side)), side / 30)
    grey = ((smooth > 0) / 2 + smooth / smooth.std() / 10).ravel() + rng.normal(0, 0.02, side**2)
    return lattice(side, side, weigh=lambda i, j: np.exp(-100 * (grey[i] - grey[j]) ** 2) + 1e-6)


def mesh(path):
    """The edges of a mesh, without the vertices that are in no face."""
    used, faces = np.unique(np.load(path)["faces"], return_inverse=True)
    faces = faces.reshape(-1, 3)
    return graphs.from_edges(faces.ravel(), np.roll(faces, 1, 1).ravel(), len(used))


def part_of(adjacency, n):
    """The n nodes nearest to the middle one."""
    nodes = np.sort(breadth_first_order(adjacency, adjacency.shape[0] // 2)[0][:n])
    return adjacency[nodes][:, nodes]


GENERATORS = {
    "path_1k": lambda: lattice(1000),
    "path_100k": lambda: lattice(100_000),
    "grid_1k": lambda: lattice(32, 32),
    "grid_90k": lambda: lattice(300, 300),
    "cube_64k": lambda: lattice(40, 40, 40),
    "knn3_2k": lambda: neighbours(2000, 3),
    "knn3_50k": lambda: neighbours(50_000, 3),
    "knn8_20k": lambda: neighbours(20_000, 8),
    "image_65k": lambda: image(256),
}


def names():
    """Every graph that this machine can benchmark."""
    return [*GENERATORS, *graphs.stored("meshes"), *graphs.stored()]


@functools.lru_cache(maxsize=1)
def adjacency(name):
    """The named graph, in float64."""
    if name in GENERATORS:
        return GENERATORS[name]()
    meshes = graphs.stored("meshes")
    return (mesh(meshes[name]) if name in meshes else graphs.pattern(name)).astype(float)
