"""The operators of a graph, whether one process holds it or several."""

from .. import _core
from .._inputs import Array, check_choice
from .._inputs.tables import Nodes
from .._runtime import lazy
from ..operator import Backend, Definition, Operator, Shareable, collective, operator_on


class GraphOperators(Shareable):
    """A checked adjacency `matrix`, whose rows stand for the nodes of `axis`."""

    def __init__(self, matrix: _core.Matrix, directed: bool, labels: Array | None) -> None:
        self.matrix, self.axis, self._directed = matrix, Nodes(labels), directed
        self._operators: dict[str, Operator] = {}

    @property
    def directed(self) -> bool:
        """Whether the graph was built with `directed=True`."""
        return self._directed

    @property
    def degrees(self) -> Array:
        """The sum of the absolute weights that leave each node, read-only, of shape (n,).

        A loop counts once.
        """
        return read_only(self._degrees)

    @lazy
    def _degrees(self) -> Array:
        return self.matrix.row_sums()

    def adjacency(self) -> Operator:
        r"""Return the adjacency A, which sums over the nodes that each one points to.

        $$ (A x)_i = \sum_j a_{ij} x_j $$

        Returns
        -------
        Operator, shape (n, n)

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.graphs.path(3).adjacency() @ [1, 10, 100]
        array([ 10., 101.,  10.])
        """
        return self.operator("matrix")

    def normalized_adjacency(self) -> Operator:
        r"""Return the adjacency, divided on both sides by the roots of the degrees.

        $$ D^{-1/2} A D^{-1/2} $$

        If the graph is directed, out-degrees divide the rows and in-degrees the columns.

        Returns
        -------
        Operator, shape (n, n)
            An isolated node has a zero row.

        Examples
        --------
        >>> import specgcn as sg
        >>> (sg.graphs.path(3).normalized_adjacency() @ [0, 1, 0]).round(2)
        array([0.71, 0.  , 0.71])
        """
        return self.operator("normalized")

    def renormalized_adjacency(self) -> Operator:
        r"""Return GCN's propagation matrix: the normalised adjacency, with a loop at each node.

        $$ (D + I)^{-1/2} (A + I) (D + I)^{-1/2} $$

        If the graph is directed, out-degrees divide the rows and in-degrees the columns.

        Returns
        -------
        Operator, shape (n, n)

        Examples
        --------
        >>> import specgcn as sg
        >>> (sg.graphs.path(3).renormalized_adjacency() @ [0, 1, 0]).round(2)
        array([0.41, 0.33, 0.41])
        """
        return self.operator("renormalized")

    def random_walk(self) -> Operator:
        r"""Return the operator that averages over the nodes that each one points to.

        $$ P = D^{-1} A $$

        Returns
        -------
        Operator, shape (n, n)
            Its transpose moves a distribution one step. A dead end has a zero row.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.graphs.path(3).random_walk().T @ [0, 1, 0]
        array([0.5, 0. , 0.5])
        """
        return self.operator("mean")

    @collective
    def laplacian(self, kind: str = "sym") -> Operator:
        r"""Return a Laplacian of an undirected graph.

        $$ L = D - A $$

        Parameters
        ----------
        kind : {"sym", "combinatorial", "rw"}
            `"combinatorial"` is L, `"sym"` is $D^{-1/2} L D^{-1/2}$, and `"rw"` is $D^{-1} L$.
            The last two have the same eigenvalues, which lie between 0 and 2.

        Returns
        -------
        Operator, shape (n, n)
            An isolated node has a zero row in all three.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.graphs.path(3).laplacian("combinatorial").tocsr().toarray()
        array([[ 1., -1.,  0.],
               [-1.,  2., -1.],
               [ 0., -1.,  1.]])
        """
        check_choice(kind, "kind", ("sym", "combinatorial", "rw"))
        require_undirected(self, "Laplacian")
        return self.operator(kind)

    def operator(self, kind: str) -> Operator:
        if kind not in self._operators:
            backend = self.backend_for(Definition(kind, hermitian=not self._directed))
            self._operators[kind] = operator_on(backend, (self.axis, self.axis))
        return self._operators[kind]

    def backend_for(self, definition: Definition) -> Backend:
        return Backend(self.matrix, definition)


def require_undirected(graph: GraphOperators, wanted: str) -> None:
    if graph.directed:
        raise ValueError(
            f"a directed graph has no {wanted}; "
            "call magnetic_laplacian() to keep the direction, or to_undirected() to drop it"
        )


def read_only(array: Array) -> Array:
    view = array.view()
    array.flags.writeable = view.flags.writeable = False
    return view
