"""Graphs, and the operators that they define."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np
import scipy

from .. import _core
from .._inputs import Array, NetworkXGraph, Values, as_real, check_choice, rounding_in
from .._inputs.frames import adjacency_of_frame
from .._inputs.matrices import StoredMatrix, as_matrix, entries_of, from_stored, to_core, to_stored
from .._inputs.tables import Nodes
from .._runtime import lazy
from ..operator import Backend, Definition, Operator, operator_on
from .edges import adjacency_from_edges, adjacency_from_networkx, is_networkx
from .operators import GraphOperators, read_only, require_undirected
from .weights import averaged, checked_weights, edge_name, refuse_asymmetry

type AdjacencyLike = Operator | NetworkXGraph | Values
_IF_ASYMMETRIC = (
    "build Graph(A, directed=True), and then call to_undirected() if the direction means nothing"
)


class Graph(GraphOperators):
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

    def __init__(self, adjacency: AdjacencyLike, *, directed: bool = False) -> None:
        if is_networkx(adjacency):
            values, labels = adjacency_from_networkx(adjacency)
        elif isinstance(adjacency, Operator):
            values, labels = adjacency.tocsr(), adjacency.axes[0].labels
        else:
            values, labels = adjacency_of_frame(adjacency, "the adjacency")
        entries = as_matrix(values, "the adjacency")
        matrix, given_type = checked_weights(entries, labels), entries.dtype.char
        if not directed and not matrix.is_hermitian():
            rows, name = entries_of(matrix), partial(edge_name, labels)
            refuse_asymmetry(rows, rows.T.tocsr(), given_type, name, _IF_ASYMMETRIC)
            matrix = averaged(matrix)
        self._adopt(matrix, bool(directed), labels, given_type)

    def _adopt(
        self, matrix: _core.Matrix, directed: bool, labels: Array | None, given_type: str = "d"
    ) -> Self:
        super().__init__(matrix, directed, labels)
        self._given_type = given_type  # It says how much asymmetry is rounding.
        return self

    @classmethod
    def from_edges(
        cls,
        sources: Iterable[Hashable],
        targets: Iterable[Hashable],
        weights: Iterable[float] | None = None,
        nodes: int | Iterable[Hashable] | None = None,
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
        edges, directed = (sources, targets, weights), bool(directed)
        matrix, labels = adjacency_from_edges(*edges, nodes, directed, duplicates)
        given_type = np.asarray(weights).dtype.char if hasattr(weights, "dtype") else "d"
        if cls is not Graph:  # A subclass's own __init__ must run.
            graph = cls(entries_of(matrix), directed=directed)
            return graph._adopt(graph.matrix, directed, labels, given_type)
        return object.__new__(cls)._adopt(matrix, directed, labels, given_type)

    def __reduce__(self) -> tuple[object, ...]:
        return restore, (to_stored(self.matrix), self.directed, self.axis.labels, self._given_type)

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        return f"<Graph: {self.n_nodes:,} nodes, {self.n_edges:,} edges, {kind}>"

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return self.matrix.shape[0]

    @property
    def n_edges(self) -> int:
        """The number of edges. A loop, and an undirected edge, count once."""
        if self.directed:
            return self.matrix.entries
        return (self.matrix.entries + self.matrix.diagonal_entries()) // 2

    @property
    def nodes(self) -> Array:
        """The label of each row, read-only. A graph without labels gives 0 to n - 1."""
        labels = self.axis.labels
        return read_only(self._row_numbers if labels is None else labels)

    @lazy
    def _row_numbers(self) -> Array:
        return np.arange(self.n_nodes)

    def to_undirected(self) -> Graph:
        """Return the graph of ``(A + A.T) / 2``, in which a one-way edge has half its weight."""
        if not self.directed:
            return self
        return object.__new__(Graph)._adopt(averaged(self.matrix), False, self.axis.labels)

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
        angle = 360 * (as_real(q, "q") % 1)  # In degrees, quarter turns are exact.
        phase = complex(scipy.special.cosdg(angle), scipy.special.sindg(angle))
        half: Any = entries_of(self.matrix) / 2
        H = half + 1j * half.T
        there, back = H.data.real, H.data.imag
        relative, absolute = rounding_in(self._given_type)
        signs = np.sign(there - back)
        signs *= abs(there - back) > relative * np.maximum(there, back) + absolute
        H.data = (there + back) * np.array([1, phase, phase.conjugate()])[signs.astype(np.intp)]
        backend = Backend(to_core(H, "H", weights=False), Definition(kind, hermitian=True))
        return operator_on(backend, (self.axis, self.axis))

    def gradient(self) -> Operator:
        """Return the operator with a row ``sqrt(a_ij) (f_j - f_i)`` for each edge i < j.

        Rows are sorted by i, then j. Its transpose is minus the divergence, and
        ``gradient.T @ gradient`` is the combinatorial Laplacian.

        >>> Graph([[0, 4], [4, 0]]).gradient() @ [1, 10]
        array([18.])
        """
        require_undirected(self, "gradient")
        return self._gradient

    @lazy
    def _gradient(self) -> Operator:
        weights, columns, indptr = _core.Operator(self.matrix).to_arrays()
        rows = np.repeat(np.arange(self.n_nodes, dtype=np.int32), np.diff(indptr))
        upper = np.flatnonzero(rows < columns)
        roots, ends = np.sqrt(weights[upper]), np.column_stack([rows[upper], columns[upper]])
        data, starts = np.column_stack([-roots, roots]).ravel(), np.arange(0, ends.size + 1, 2)
        matrix = from_stored((data, ends.ravel(), starts, (len(ends), self.n_nodes)))
        return operator_on(Backend(matrix, Definition()), (Nodes(), self.axis))


type GraphLike = Graph | AdjacencyLike


def as_graph(graph: GraphLike) -> Graph:
    """Return `graph` if it is one already, or else the undirected graph of this adjacency."""
    return graph if isinstance(graph, Graph) else Graph(graph)


def as_any_graph(graph: GraphLike) -> Graph:
    """The same for a call that takes directed graphs too, as NetworkX's can say that they are."""
    return Graph(graph, directed=graph.is_directed()) if is_networkx(graph) else as_graph(graph)


def restore(
    stored: StoredMatrix, directed: bool, labels: Array | None, given_type: str = "d"
) -> Graph:
    matrix = from_stored(stored, weights=True, hermitian=not directed)
    rows, columns = matrix.shape
    counts = (columns,) if labels is None else (columns, len(labels), len(set(labels.tolist())))
    if matrix.is_complex or any(count != rows for count in counts):
        raise ValueError("the pickle is damaged: its shape, weights and labels are no graph's")
    return object.__new__(Graph)._adopt(matrix, directed, labels, given_type)
