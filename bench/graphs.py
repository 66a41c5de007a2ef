"""The benchmark graphs, as symmetric, loop-free SciPy matrices with 32-bit indices.

They are made without specgcn, so the peers' inputs owe nothing to the code under test.
"""

import functools
import math
import os
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

KNN_NEIGHBOURS = 10
RMAT_ENTRIES_PER_NODE = 32
# Cumulative chances of the four quadrants, in percent: Graph500's 57, 19, 19 and 5.
RMAT_QUADRANTS = (57, 76, 95)
COMMUNITY_ENTRIES_PER_NODE = 16
COMMUNITY_SIZES = (50, 2000)
# The edges that ignore the communities.
STRAY_SHARE = 0.15


def from_edges(sources, targets, n_nodes):
    """The unweighted, undirected graph on these edges, less loops and repeats."""
    keep = sources != targets
    edges = sources[keep].astype(np.int32), targets[keep].astype(np.int32)
    half = sparse.csr_array((np.ones(len(edges[0]), bool), edges), shape=(n_nodes, n_nodes))
    return (half + half.T).astype(np.float32)


def grid(entries):
    """A square grid in row order: the best case for a plain CSR product."""
    side = math.isqrt(entries // 4)
    nodes = np.arange(side * side, dtype=np.int32).reshape(side, side)
    sources = np.concatenate([nodes[:, :-1].ravel(), nodes[:-1].ravel()])
    targets = np.concatenate([nodes[:, 1:].ravel(), nodes[1:].ravel()])
    return from_edges(sources, targets, side * side)


def knn(entries, dimensions=3):
    """Nearest neighbours in a cloud in random order: local, but not as numbered."""
    # Edges that only one end chose add about a seventh.
    n_nodes = round(entries / (1.15 * KNN_NEIGHBOURS))
    points = np.random.default_rng(0).random((n_nodes, dimensions))
    _, neighbours = KDTree(points).query(points, KNN_NEIGHBOURS + 1, workers=-1)
    sources = np.repeat(np.arange(n_nodes), KNN_NEIGHBOURS + 1)
    return from_edges(sources, neighbours.ravel(), n_nodes)


def rmat(entries):
    """An R-MAT graph with shuffled labels: hubs, isolated nodes and no locality."""
    rng = np.random.default_rng(0)
    levels = round(math.log2(entries / RMAT_ENTRIES_PER_NODE))
    sources, targets = np.zeros((2, entries // 2), np.int32)
    for _ in range(levels):
        draw = rng.integers(100, size=len(sources), dtype=np.uint8)
        first, second, third = (draw >= limit for limit in RMAT_QUADRANTS)
        sources <<= 1
        sources |= second
        targets <<= 1
        targets |= first ^ second ^ third
    labels = rng.permutation(1 << levels).astype(np.int32)
    return from_edges(labels[sources], labels[targets], 1 << levels)


def communities(entries):
    """Planted communities of uneven sizes in random order: local, but with no geometry."""
    rng, n_nodes = np.random.default_rng(0), entries // COMMUNITY_ENTRIES_PER_NODE
    sizes = np.geomspace(*COMMUNITY_SIZES, 100).astype(int)
    ends = np.minimum(np.cumsum(rng.choice(sizes, n_nodes)), n_nodes)
    sources = rng.integers(n_nodes, size=entries // 2)
    own = np.searchsorted(ends, sources, side="right")
    targets = rng.integers(np.r_[0, ends][own], ends[own])
    strays = rng.random(len(targets)) < STRAY_SHARE
    targets[strays] = rng.integers(n_nodes, size=strays.sum())
    labels = rng.permutation(n_nodes)
    return from_edges(labels[sources], labels[targets], n_nodes)


GENERATORS = {
    "grid": grid,
    "knn": knn,
    "knn4": functools.partial(knn, dimensions=4),
    "rmat": rmat,
    "communities": communities,
}
# Large enough that wide signals leave the cache, small enough for a run of minutes.
GENERATED_ENTRIES = dict.fromkeys(GENERATORS, 2_000_000) | {"grid": 1_000_000}


def stored(folder="graphs"):
    """The files in a folder of $SPECGCN_DATA, by name."""
    root = os.environ.get("SPECGCN_DATA")
    return {path.stem: path for path in sorted(Path(root, folder).glob("*.npz"))} if root else {}


def names():
    """Every graph that this machine can benchmark."""
    return [*GENERATORS, *stored()]


def for_layers():
    """Those that torch's layers are timed on. They have up to a million undirected edges."""
    wanted = "cora", "pubmed", "email_enron", "cit_hepph", "knn", "rmat"
    return [name for name in wanted if name in names()]


@functools.cache
def pattern(name):
    """The named graph with every weight 1."""
    if name in GENERATORS:
        return GENERATORS[name](GENERATED_ENTRIES[name])
    matrix = sparse.load_npz(stored()[name]).tocoo()
    return from_edges(matrix.row, matrix.col, matrix.shape[0])


@functools.lru_cache(maxsize=2)
def adjacency(name, weighted):
    """The named graph; its weights, if any, are random and exact in float32."""
    if not weighted:
        return pattern(name)
    return with_weights(pattern(name), np.random.default_rng(1), np.float32)


def with_weights(graph, rng, dtype=float):
    """The same edges, with weights that are uniform from 0.5 to 1.5."""
    upper = sparse.triu(graph, format="csr")
    upper.data = rng.uniform(0.5, 1.5, upper.nnz).astype(dtype)
    return upper + upper.T
