"""The Planetoid citation graphs, with the splits of Yang, Cohen and Salakhutdinov (2016)."""

import hashlib
import pickle
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ._inputs import Array, FilePath, Sparse, check_choice
from .graph import Graph

__all__ = ["Dataset", "planetoid"]

_SOURCE = "https://raw.githubusercontent.com/kimiyoung/planetoid/master/data/"
_VALIDATION_NODES = 500


class Dataset(NamedTuple):
    """A graph with features, labels and a split of its nodes, as a named tuple.

    Parameters
    ----------
    graph : Graph
        The n nodes and their edges.
    features : scipy.sparse.csr_array, shape (n, features)
        A row of float32 for each node.
    labels : ndarray of int, shape (n,)
        Each node's class, or -1 if it has none.
    train, validation, test : ndarray of int
        The rows of each split.

    Examples
    --------
    >>> import numpy as np, scipy.sparse as sp, specgcn as sg
    >>> X, y = sp.eye_array(4, dtype="float32", format="csr"), np.array([0, 1, 0, 1])
    >>> data = sg.datasets.Dataset(sg.graphs.ring(4), X, y, *np.split(np.arange(4), [2, 3]))
    >>> data.labels[data.train].tolist()
    [0, 1]
    """

    graph: Graph
    features: Sparse
    labels: Array
    train: Array
    validation: Array
    test: Array


def planetoid(name: str, root: FilePath | None = None, *, normalize: bool = False) -> Dataset:
    """Load a citation graph, with the split of Yang, Cohen and Salakhutdinov (2016).

    The files are pickles, so each is checked against a pinned hash before it is opened.

    Parameters
    ----------
    name : {"cora", "citeseer", "pubmed"}
        In upper or lower case.
    root : str or path, optional
        A folder that holds the `ind.*` files. Without it they are downloaded into the user's
        cache, which needs the `datasets` extra.
    normalize : bool
        Scale each row of features to sum to 1.

    Returns
    -------
    Dataset
        Its nodes are papers, and its undirected edges are citations.

    Examples
    --------
    >>> import specgcn as sg
    >>> cora = sg.datasets.planetoid("cora")  # doctest: +SKIP
    >>> cora.graph, cora.features.shape, len(cora.train)  # doctest: +SKIP
    (<Graph: 2,708 nodes, 5,278 edges, undirected>, (2708, 1433), 140)
    """
    name = name.lower() if isinstance(name, str) else name
    check_choice(name, "name", ("cora", "citeseer", "pubmed"))
    test = np.array(_checked_bytes(f"ind.{name}.test.index", root).split(), np.int64)
    y, allx, ally, tx, ty, neighbours = (
        _unpickle(_checked_bytes(f"ind.{name}.{part}", root))
        for part in ("y", "allx", "ally", "tx", "ty", "graph")
    )

    # The test rows come in their own order, and Citeseer's skip some nodes.
    n, rows = len(neighbours), np.r_[: len(ally), test]
    entries = sp.vstack([allx, tx]).tocoo()
    places = rows[entries.row].astype(np.int32), entries.col
    features = sp.csr_array((entries.data.astype(np.float32), places), (n, entries.shape[1]))
    if normalize:
        features.data /= np.repeat(features.sum(axis=1), np.diff(features.indptr))
    labels = np.full(n, -1)
    labels[rows] = np.vstack([ally, ty]).argmax(axis=1)

    sources = np.repeat(list(neighbours), [len(targets) for targets in neighbours.values()])
    graph = Graph.from_edges(sources, np.concatenate(list(neighbours.values())), nodes=n)
    validation = len(y) + np.arange(_VALIDATION_NODES)
    return Dataset(graph, features, labels, np.arange(len(y)), validation, np.sort(test))


def _checked_bytes(file: str, root: FilePath | None) -> bytes:
    lines = files(__package__).joinpath("planetoid.sha256").read_text().splitlines()
    expected = {name: digest for digest, name in map(str.split, lines)}[file]
    if root is None:
        import pooch

        path = Path(pooch.retrieve(_SOURCE + file, expected, file, pooch.os_cache("specgcn")))
    else:
        path = Path(root, file).expanduser()
    content = path.read_bytes()
    if file.endswith(".index"):  # A checkout on Windows changes the line ends of text.
        content = content.replace(b"\r\n", b"\n")
    if hashlib.sha256(content).hexdigest() != expected:
        raise ValueError(f"{path} is not the published file: its SHA-256 hash is not {expected}")
    return content


class _StoredCsr:
    """The attributes of a pickled SciPy matrix, whose class has moved since it was stored."""

    data: Array
    indices: Array
    indptr: Array
    _shape: tuple[int, int]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("scipy.sparse"):
            return _StoredCsr
        return super().find_class(module.replace("numpy.core", "numpy._core"), name)


def _unpickle(content: bytes) -> Any:
    found = _Unpickler(BytesIO(content), encoding="latin1").load()
    if isinstance(found, _StoredCsr):
        return sp.csr_array((found.data, found.indices, found.indptr), found._shape)
    return found
