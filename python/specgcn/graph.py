"""Graphs, and the operators that they define."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from . import _core, threads
from ._arguments import as_real, check_choice, rounding_in
from ._edges import adjacency_from_edges, adjacency_from_networkx
from ._frames import adjacency_of_frame
from ._matrices import (
    Array,
    State,
    as_matrix,
    entries_of,
    first_asymmetry,
    from_state,
    to_core,
    to_state,
)
from ._tables import Nodes
from .operator import Operator, Recipe, as_operator, is_graph


class Graph:
    """An immutable graph with finite, non-negative weights.

    `adjacency` is a SciPy sparse matrix of any format, a dense array, a pandas frame or a NetworkX
    graph. ``A[i, j]`` is the edge i -> j. A stored zero is no edge, and repeated entries add.
    Unless `directed` is set, the matrix must be symmetric but for the rounding of its type.

    A frame's rows and columns are matched by name. Its names, or NetworkX's, become the graph's
    labels, by which a Series or frame is then matched to the nodes in every call.

    >>> G = Graph([[0, 2, 0], [2, 0, 1], [0, 1, 0]])
    >>> G
    <Graph: 3 nodes, 2 edges, undirected>
    >>> G.degrees
    array([2., 3., 1.])
    """

    def __init__(self, adjacency: Any, *, directed: bool = False) -> None:
        labels: Array | None
        if hasattr(adjacency, "is_multigraph"):
            adjacency, labels, _ = adjacency_from_networkx(adjacency)
        elif isinstance(adjacency, Operator):
            adjacency, labels = adjacency.tocsr(), adjacency._axes[0].labels
        else:
            adjacency, labels = adjacency_of_frame(adjacency)
        adjacency = as_matrix(adjacency, "the adjacency")
        matrix, given_type = _checked_weights(adjacency, labels), adjacency.dtype.char
        matrix = matrix if directed else _symmetric(matrix, labels, given_type)
        self._adopt(matrix, bool(directed), labels, given_type)

    def _adopt(
        self, matrix: _core.Matrix, directed: bool, labels: Array | None, given_type: str = "d"
    ) -> Graph:
        self._matrix = matrix
        self._directed = directed
        self._nodes = Nodes(labels)
        self._given_type = given_type  # It says how much asymmetry is rounding.
        self._degrees: Array | None = None
        self._operators: dict[str, Operator] = {}
        return self

    @classmethod
    def from_edges(
        cls,
        sources: Any,
        targets: Any,
        weights: Any = None,
        nodes: Any = None,
        *,
        directed: bool = False,
        duplicates: str = "error",
    ) -> Graph:
        """Build a graph from its edges, whose ends may have any labels.

        Rows follow the labels' sorted order, unless `nodes`, a count or a sequence, sets it.
        With a count, the graph has no labels. Undirected edges may be listed once or in both
        directions. Without `weights`, a repeated edge is one edge, unless `duplicates` is
        ``"sum"``, which counts its listings. A weighted pair that repeats, or whose two directions
        disagree, needs ``"sum"`` or ``"max"``.

        >>> Graph.from_edges(["b", "b"], ["a", "c"]).nodes.tolist()
        ['a', 'b', 'c']
        """
        adjacency, labels = adjacency_from_edges(
            sources, targets, weights, nodes, directed, duplicates
        )
        graph = cls(adjacency, directed=directed)
        graph._nodes = Nodes(None if isinstance(nodes, int | np.integer) else labels)
        if hasattr(weights, "dtype"):
            graph._given_type = np.asarray(weights[:0]).dtype.char
        return graph

    def __reduce__(self) -> tuple[Any, ...]:
        state = to_state(self._matrix)
        return _restore, (state, self._directed, self._nodes.labels, self._given_type)

    def __repr__(self) -> str:
        kind = "directed" if self._directed else "undirected"
        return f"<Graph: {self.n_nodes:,} nodes, {self.n_edges:,} edges, {kind}>"

    @property
    def directed(self) -> bool:
        """Whether the graph was built with ``directed=True``."""
        return self._directed

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return self._matrix.shape[0]

    @property
    def n_edges(self) -> int:
        """The number of edges. A loop, and an undirected edge, count once."""
        if self._directed:
            return self._matrix.entries
        return (self._matrix.entries + self._matrix.diagonal_entries(threads.requested)) // 2

    @property
    def nodes(self) -> Array:
        """The label of each row, read-only. A graph without labels gives 0 to n - 1."""
        labels = self._nodes.labels
        return _read_only(self._row_numbers if labels is None else labels)

    @cached_property
    def _row_numbers(self) -> Array:
        return np.arange(self.n_nodes)

    @property
    def degrees(self) -> Array:
        """The sum of the weights that leave each node, read-only. A loop counts once."""
        if self._degrees is None:
            self._degrees = self._matrix.row_sums(threads.requested)
        return _read_only(self._degrees)

    def to_undirected(self) -> Graph:
        """Return the graph of ``(A + A.T) / 2``, in which a one-way edge has half its weight."""
        if not self._directed:
            return self
        return Graph.__new__(Graph)._adopt(_averaged(self._matrix), False, self._nodes.labels)

    def adjacency(self) -> Operator:
        """Return A."""
        return self._operator("matrix")

    def normalized_adjacency(self) -> Operator:
        """Return ``D^-1/2 A D^-1/2``. If directed, out-degrees divide rows, in-degrees columns."""
        return self._operator("normalized")

    def renormalized_adjacency(self) -> Operator:
        """Return the normalised adjacency of ``A + I``, which is GCN's propagation matrix."""
        return self._operator("renormalized")

    def laplacian(self, kind: str = "sym") -> Operator:
        """Return ``L = D - A`` (``"combinatorial"``), ``D^-1/2 L D^-1/2`` or ``D^-1 L`` (``"rw"``).

        An isolated node has a zero row in all three.

        >>> Graph([[0, 1], [1, 0]]).laplacian().tocsr().toarray()
        array([[ 1., -1.],
               [-1.,  1.]])
        """
        check_choice(kind, "kind", ("sym", "combinatorial", "rw"))
        self._require_undirected("Laplacian")
        return self._operator(kind)

    @np.errstate(under="ignore")
    def magnetic_laplacian(self, q: float = 0.25, kind: str = "sym") -> Operator:
        """Return the Hermitian Laplacian that keeps each edge's direction in a phase.

        It is ``D - H`` (``"combinatorial"``) or ``D^-1/2 (D - H) D^-1/2``, where H is
        ``(A + A.T) / 2`` times ``exp(2 pi i q sign(A - A.T))`` and D the degrees of ``abs(H)``.
        Each call builds it anew.

        >>> Graph([[0, 2], [0, 0]], directed=True).magnetic_laplacian().tocsr()[0, 1].imag.item()
        -1.0
        """
        check_choice(kind, "kind", ("sym", "combinatorial"))
        degrees = 360 * (as_real(q, "q") % 1)  # In degrees, quarter turns are exact.
        phase = complex(scipy.special.cosdg(degrees), scipy.special.sindg(degrees))
        half: Any = entries_of(self._matrix) / 2
        H = half + 1j * half.T
        there, back = H.data.real, H.data.imag
        relative, absolute = rounding_in(self._given_type)
        signs = np.sign(there - back)
        signs *= abs(there - back) > relative * np.maximum(there, back) + absolute
        H.data = (there + back) * np.array([1, phase, phase.conjugate()])[signs.astype(np.intp)]
        matrix, axes = to_core(H, "H", weights=False), (self._nodes, self._nodes)
        return Operator._from_recipe(matrix, Recipe(kind, hermitian=True), axes)

    def gradient(self) -> Operator:
        """Return the operator with a row ``sqrt(a_ij) (f_j - f_i)`` for each edge i < j.

        Rows are sorted by i, then j. Its transpose is minus the divergence, and
        ``gradient.T @ gradient`` is the combinatorial Laplacian.

        >>> Graph([[0, 4], [4, 0]]).gradient() @ [1, 10]
        array([18.])
        """
        self._require_undirected("gradient")
        if "gradient" not in self._operators:
            weights, columns, indptr = _core.Operator(self._matrix).to_arrays(threads.requested)
            rows = np.repeat(np.arange(self.n_nodes, dtype=np.int32), np.diff(indptr))
            upper = np.flatnonzero(rows < columns)
            roots, ends = np.sqrt(weights[upper]), np.column_stack([rows[upper], columns[upper]])
            data, starts = np.column_stack([-roots, roots]).ravel(), np.arange(0, ends.size + 1, 2)
            matrix = from_state((data, ends.ravel(), starts, (len(ends), self.n_nodes)))
            axes = Nodes(), self._nodes
            self._operators["gradient"] = Operator._from_recipe(matrix, Recipe(), axes)
        return self._operators["gradient"]

    def _require_undirected(self, wanted: str) -> None:
        if self._directed:
            raise ValueError(
                f"a directed graph has no {wanted}; "
                "call magnetic_laplacian() to keep the direction, or to_undirected() to drop it"
            )

    def _operator(self, kind: str) -> Operator:
        if kind not in self._operators:
            recipe, axes = Recipe(kind, hermitian=not self._directed), (self._nodes, self._nodes)
            self._operators[kind] = Operator._from_recipe(self._matrix, recipe, axes)
        return self._operators[kind]


def as_graph(graph: Any) -> Graph:
    """Return `graph` if it is one already, or else the undirected graph of this adjacency."""
    return graph if isinstance(graph, Graph) else Graph(graph)


def as_laplacian(L: Any, *, distributed: bool = False) -> Operator:
    """Return the combinatorial Laplacian of a graph, and `as_operator` of anything else."""
    if not isinstance(L, Operator):
        L = Graph(L, directed=L.is_directed()) if hasattr(L, "is_multigraph") else L
        L = L.laplacian("combinatorial") if is_graph(L) else L
    return as_operator(L, distributed=distributed)


def _checked_weights(adjacency: Any, labels: Array | None) -> _core.Matrix:
    """Return `to_core` of an adjacency, whose errors name labels and recognise a Laplacian."""
    try:
        return to_core(adjacency, "the adjacency", weights=True)
    except ValueError as error:
        if not (edge := re.match(r"edge \((\d+), (\d+)\)", message := str(error))):
            raise
        if labels is not None:
            ends = tuple(labels[list(map(int, edge.groups()))].tolist())
            message = f"edge {ends}{message[edge.end() :]}"
        if "weight -" in message and adjacency.diagonal().any():
            message += (
                ". If this is a Laplacian, pass it to the filters as it is, or as sg.Operator(L), "
                "and as -L if its diagonal is negative"
            )
        raise ValueError(message) from None


def _symmetric(matrix: _core.Matrix, labels: Array | None, given_type: str) -> _core.Matrix:
    """Return an exactly symmetric matrix, or raise if that would drop a direction."""
    if matrix.is_hermitian(threads.requested):
        return matrix
    entries = entries_of(matrix)
    if place := first_asymmetry(entries, entrywise=True, dtype=given_type):
        edge = place if labels is None else tuple(labels[list(place)].tolist())
        raise ValueError(
            f"the adjacency is not symmetric: edge {edge} has weight {entries[place]:.9g}, and "
            f"{edge[::-1]} has {entries[place[::-1]]:.9g}; pass directed=True, and then call "
            "to_undirected() if the direction means nothing"
        )
    return _averaged(matrix)


@np.errstate(under="ignore")
def _averaged(matrix: _core.Matrix) -> _core.Matrix:
    half = entries_of(matrix) / 2
    return to_core(half + half.T, "the adjacency", weights=True)


def _read_only(array: Array) -> Array:
    view = array.view()
    array.flags.writeable = view.flags.writeable = False
    return view


def _restore(state: State, directed: bool, labels: Array | None, given_type: str = "d") -> Graph:
    matrix = from_state(state, weights=True, hermitian=not directed)
    rows, columns = matrix.shape
    counts = (columns,) if labels is None else (columns, len(labels), len(set(labels.tolist())))
    if matrix.is_complex or any(count != rows for count in counts):
        raise ValueError("the pickle is damaged: its shape, weights and labels are no graph's")
    return Graph.__new__(Graph)._adopt(matrix, directed, labels, given_type)
