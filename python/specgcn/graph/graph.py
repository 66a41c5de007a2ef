"""Graphs, and the operators that they define."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np

from .. import _core
from .._inputs import Array, NetworkXGraph, Selection, Values, as_real, check_choice
from .._inputs.frames import adjacency_of_frame
from .._inputs.matrices import (
    StoredMatrix,
    as_matrix,
    entries_of,
    from_stored,
    has_signs,
    to_stored,
)
from .._inputs.selections import as_distinct_nodes
from .._inputs.tables import Nodes
from .._inputs.types import NetworkX
from .._runtime import lazy
from ..operator import Backend, Definition, Operator, operator_on
from ..operator.components import numbered, ranks_by_size
from .edges import adjacency_from_edges, edges_of
from .matrices import gradient_matrix, magnetic_adjacency
from .networkx import adjacency_from_networkx, is_networkx, to_networkx
from .operators import GraphOperators, read_only, require_undirected
from .weights import checked_weights, edge_name, refuse_asymmetry

type AdjacencyLike = Operator | NetworkXGraph | Values
_IF_ASYMMETRIC = (
    "build Graph(A, directed=True), and then call to_undirected() if the direction means nothing"
)


class Graph(GraphOperators):
    """An immutable graph with finite weights.

    A signed graph's degrees sum the absolute weights, so its Laplacians stay semidefinite. A signal
    is smooth on it if the two ends of each negative edge have opposite values.

    Parameters
    ----------
    adjacency : sparse matrix, array_like, DataFrame, Operator or NetworkX graph, shape (n, n)
        `A[i, j]` is the edge from i to j, in any of SciPy's formats. A stored zero is no edge, and
        repeated entries add. A frame's rows and columns are matched by name. Its names, or
        NetworkX's, become the graph's labels, by which a Series or frame is then matched to the
        nodes in every call.
    directed : bool
        Unless it is set, the matrix must be symmetric but for the rounding of its type.
    signed : bool
        Allow negative weights.
    weight : hashable or None
        The attribute that holds the weights of NetworkX's edges. None ignores them.

    Examples
    --------
    >>> import specgcn as sg
    >>> G = sg.Graph([[0, 2, 0], [2, 0, 1], [0, 1, 0]])
    >>> G
    <Graph: 3 nodes, 2 edges, undirected>
    >>> G.degrees
    array([2., 3., 1.])
    """

    def __init__(
        self,
        adjacency: AdjacencyLike,
        *,
        directed: bool = False,
        signed: bool = False,
        weight: Hashable = "weight",
    ) -> None:
        labels: Array | None
        if is_networkx(adjacency):
            matrix, labels = adjacency_from_networkx(adjacency, weight, bool(signed))
            given_type = "d"
        elif weight != "weight":
            raise TypeError("weight names an attribute of NetworkX's edges, and a matrix has none")
        else:
            entries, labels = _entries_and_labels(adjacency)
            matrix, given_type = checked_weights(entries, labels, bool(signed)), entries.dtype.char
        if not directed and not matrix.is_hermitian():
            rows, name = entries_of(matrix), partial(edge_name, labels)
            refuse_asymmetry(rows, rows.T.tocsr(), given_type, name, _IF_ASYMMETRIC)
            matrix = _core.symmetrized(matrix, _core.Joining.mean)
        self._adopt(matrix, bool(directed), labels, given_type, bool(signed))

    def _adopt(
        self,
        matrix: _core.Matrix,
        directed: bool,
        labels: Array | None,
        given_type: str,
        signed: bool,
    ) -> Self:
        super().__init__(matrix, directed, labels)
        self._given_type = given_type  # The weights' dtype says how much asymmetry is rounding.
        self._signed = signed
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
        signed: bool = False,
        duplicates: str = "error",
    ) -> Graph:
        """Build a graph from its edges, whose ends may have any labels.

        Undirected edges may be listed once or in both directions.

        Parameters
        ----------
        sources, targets : sequence, shape (edges,)
            The labels at the two ends of each edge, such as numbers, text or tuples.
        weights : array_like, shape (edges,), optional
            Finite weights, by default all 1.
        nodes : int or sequence, optional
            All the labels, in the order of the rows. By default they are the edges' own,
            sorted. With a count n, the ends are rows 0 to n - 1 and the graph has no labels.
        directed : bool
            Each edge runs only from its source to its target.
        signed : bool
            Allow negative weights.
        duplicates : {"error", "sum", "max"}
            A weighted pair that repeats, or whose two directions disagree, needs `"sum"` or
            `"max"`. Without `weights`, a repeated edge is one edge, unless this is `"sum"`,
            which counts its listings.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import specgcn as sg
        >>> G = sg.Graph.from_edges(["b", "b"], ["a", "c"], [2, 3])
        >>> G.nodes.tolist(), G.degrees.tolist()
        (['a', 'b', 'c'], [2.0, 5.0, 3.0])
        """
        edges, directed, signed = (sources, targets, weights), bool(directed), bool(signed)
        matrix, labels = adjacency_from_edges(
            edges, nodes, duplicates, directed=directed, signed=signed
        )
        given_type = np.asarray(weights).dtype.char if hasattr(weights, "dtype") else "d"
        if cls is not Graph:  # A subclass's own __init__ must run, and may not know `signed`.
            graph = cls(entries_of(matrix), directed=directed, **{"signed": True} if signed else {})
            return graph._adopt(graph.matrix, directed, labels, given_type, signed)
        return graph_of(matrix, directed, labels, given_type, signed)

    def __reduce__(self) -> tuple[object, ...]:
        stored, labels = to_stored(self.matrix), self.axis.labels
        return restore, (stored, self.directed, labels, self._given_type, self._signed)

    def __repr__(self) -> str:
        kind = ("directed" if self.directed else "undirected") + ", signed" * self._signed
        return f"<Graph: {self.n_nodes:,} nodes, {self.n_edges:,} edges, {kind}>"

    @property
    def signed(self) -> bool:
        """Whether the graph was built with `signed=True`."""
        return self._signed

    def require_unsigned(self, purpose: str) -> None:
        if self._signed and has_signs(self.matrix):
            flag = ", directed=True" * self.directed
            raise ValueError(
                f"{purpose} cannot use negative weights, which this graph has; with "
                f"s, t, w = G.edges(), Graph.from_edges(s, t, abs(w), G.nodes{flag}) drops signs"
            )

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
        """The label of each row, read-only, of shape (n,). Without labels they are 0 to n - 1."""
        labels = self.axis.labels
        return read_only(self._row_numbers if labels is None else labels)

    @lazy
    def _row_numbers(self) -> Array:
        return np.arange(self.n_nodes)

    def edges(self) -> tuple[Array, Array, Array]:
        """List the edges, sorted by row.

        An undirected edge appears once, from its earlier row.

        Returns
        -------
        sources : ndarray, shape (n_edges,)
            Where each edge starts, named as in `nodes`.
        targets : ndarray, shape (n_edges,)
            Where it ends.
        weights : ndarray, shape (n_edges,)
            The weight of each edge.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Graph.from_edges(["b", "b"], ["a", "c"], [2, 3]).edges()
        (array(['a', 'b'], dtype=object), array(['b', 'c'], dtype=object), array([2., 3.]))
        """
        rows, columns, weights = edges_of(self.matrix, upper=not self.directed)
        if (labels := self.axis.labels) is None:
            return rows, columns, weights
        return labels.take(rows), labels.take(columns), weights

    def components(self) -> Array:
        """Return the number of each node's connected component.

        Direction and signs do not count.

        Returns
        -------
        ndarray of int, shape (n,)
            The largest component is 0. Those of one size are in the order of their first nodes.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Graph.from_edges([0, 2, 3], [1, 3, 4]).components()
        array([1, 1, 0, 0, 0])
        """
        labels, count = numbered(_core.components(self.matrix, symmetric=not self.directed))
        if count <= 1:
            return np.zeros(len(labels), np.intp)
        return ranks_by_size(np.bincount(labels)).take(labels)

    def subgraph(self, nodes: Selection) -> Graph:
        """Return the graph on some of the nodes, with the edges among them.

        Parameters
        ----------
        nodes : boolean mask, sequence or set
            A mask of shape (n,), or nodes named as in `Graph.nodes`, each once. A sequence sets
            the order of the rows.

        Returns
        -------
        Graph
            The nodes keep their names, so if they had no labels their old row numbers become
            the labels.

        Examples
        --------
        >>> import specgcn as sg
        >>> G = sg.Graph.from_edges([0, 2, 3], [1, 3, 4])
        >>> G.subgraph(G.components() == 0).nodes
        array([2, 3, 4])
        """
        rows = as_distinct_nodes(nodes, self.axis, self.n_nodes, "nodes")
        labels = rows if self.axis.labels is None else self.axis.labels[rows]
        matrix = _core.subgraph(self.matrix, rows, symmetric=not self.directed)
        return graph_of(matrix, self.directed, labels, self._given_type, self._signed)

    def to_networkx(self) -> NetworkX:
        """Return a copy for NetworkX, which must be installed.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            It has these `nodes`, and each edge has the attribute `"weight"`.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Graph.from_edges(["a"], ["b"], [2]).to_networkx().edges["a", "b"]
        {'weight': 2.0}
        """
        return to_networkx(self.matrix, self.directed, self.nodes)

    def to_undirected(self) -> Graph:
        r"""Drop the directions, by averaging the two of each edge.

        $$ \frac{A + A^T}{2} $$

        Returns
        -------
        Graph
            A one-way edge has half its weight. An undirected graph returns itself.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Graph([[0, 4], [0, 0]], directed=True).to_undirected().degrees
        array([2., 2.])
        """
        if not self.directed:
            return self
        matrix = _core.symmetrized(self.matrix, _core.Joining.mean)
        return graph_of(matrix, False, self.axis.labels, signed=self._signed)

    def magnetic_laplacian(self, q: float = 0.25, kind: str = "sym") -> Operator:
        r"""Return the Hermitian Laplacian that keeps each edge's direction in a phase.

        $$ H_{jk} = \frac{a_{jk} + a_{kj}}{2} e^{2 \pi i q s_{jk}} $$

        Here $s_{jk}$ is the sign of $a_{jk} - a_{kj}$, and D holds the row sums of $|H|$. Each
        call builds the operator anew.

        Parameters
        ----------
        q : float
            The phase of a one-way edge, in turns. With 0 the direction is lost.
        kind : {"sym", "combinatorial"}
            `"combinatorial"` is $D - H$, and `"sym"` is $D^{-1/2} (D - H) D^{-1/2}$.

        Returns
        -------
        Operator, shape (n, n)

        Examples
        --------
        >>> import specgcn as sg
        >>> L = sg.Graph([[0, 2], [0, 0]], directed=True).magnetic_laplacian()
        >>> L.tocsr().toarray().imag + 0
        array([[ 0., -1.],
               [ 1.,  0.]])
        """
        check_choice(kind, "kind", ("sym", "combinatorial"))
        H = magnetic_adjacency(self.matrix, as_real(q, "q"), self._given_type)
        return operator_on(Backend(H, Definition(kind, hermitian=True)), (self.axis, self.axis))

    def gradient(self) -> Operator:
        r"""Return the operator that takes a signal's differences along the edges.

        It has a row for each edge with i < j, sorted by i and then j:

        $$ (\nabla f)_{ij} = \sqrt{a_{ij}} (f_j - f_i) $$

        A negative edge has the row $\sqrt{|a_{ij}|} (f_j + f_i)$, and a negative loop
        $\sqrt{2 |a_{ii}|} f_i$. A positive loop has none. The graph must be undirected.

        Returns
        -------
        Operator, shape (edges, n)
            Its transpose is minus the divergence, and `gradient.T @ gradient` is the
            combinatorial Laplacian.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Graph([[0, 4], [4, 0]]).gradient() @ [1, 10]
        array([18.])
        """
        require_undirected(self, "gradient")
        return self._gradient

    @lazy
    def _gradient(self) -> Operator:
        backend = Backend(gradient_matrix(self.matrix), Definition())
        return operator_on(backend, (Nodes(), self.axis))


type GraphLike = Graph | AdjacencyLike


def _entries_and_labels(adjacency: Operator | Values) -> tuple[Any, Array | None]:
    if isinstance(adjacency, Operator):
        return adjacency.tocsr(), adjacency.axes[0].labels
    values, labels = adjacency_of_frame(adjacency, "the adjacency")
    return as_matrix(values, "the adjacency"), labels


def graph_of(
    matrix: _core.Matrix,
    directed: bool,
    labels: Array | None,
    given_type: str = "d",
    signed: bool = False,
) -> Graph:
    """Return the graph of a matrix that is known to be an adjacency, with no check and no copy."""
    return object.__new__(Graph)._adopt(matrix, directed, labels, given_type, signed)


def as_graph(graph: GraphLike) -> Graph:
    """Return `graph` if it is one already, or else the undirected graph of this adjacency."""
    return graph if isinstance(graph, Graph) else Graph(graph)


def as_any_graph(graph: GraphLike) -> Graph:
    """Like `as_graph`, but a directed graph of NetworkX stays directed."""
    return Graph(graph, directed=graph.is_directed()) if is_networkx(graph) else as_graph(graph)


def restore(
    stored: StoredMatrix,
    directed: bool,
    labels: Array | None,
    given_type: str = "d",
    signed: bool = False,
) -> Graph:
    """Return a pickled graph, checked."""
    matrix = from_stored(stored, weights=not signed, hermitian=not directed)
    rows, columns = matrix.shape
    counts = (columns,) if labels is None else (columns, len(labels), len(set(labels.tolist())))
    if matrix.is_complex or any(count != rows for count in counts):
        raise ValueError("the pickle is damaged: its shape, weights and labels are no graph's")
    return graph_of(matrix, directed, labels, given_type, signed)
