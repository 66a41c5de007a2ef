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
        """Whether the graph was built with ``directed=True``."""
        return self._directed

    @property
    def degrees(self) -> Array:
        """The sum of the absolute weights that leave each node, read-only. A loop counts once."""
        return read_only(self._degrees)

    @lazy
    def _degrees(self) -> Array:
        return self.matrix.row_sums()

    def adjacency(self) -> Operator:
        """Return A."""
        return self.operator("matrix")

    def normalized_adjacency(self) -> Operator:
        """Return ``D^-1/2 A D^-1/2``. If directed, out-degrees divide rows, in-degrees columns."""
        return self.operator("normalized")

    def renormalized_adjacency(self) -> Operator:
        """Return the normalised adjacency of ``A + I``, which is GCN's propagation matrix."""
        return self.operator("renormalized")

    def random_walk(self) -> Operator:
        """Return ``D^-1 A``, which averages over the nodes that each one points to.

        Its transpose moves a distribution one step. A dead end has a zero row.

        >>> import specgcn as sg
        >>> sg.graphs.path(3).random_walk().T @ [0, 1, 0]
        array([0.5, 0. , 0.5])
        """
        return self.operator("mean")

    @collective
    def laplacian(self, kind: str = "sym") -> Operator:
        """Return ``L = D - A`` (``"combinatorial"``), ``D^-1/2 L D^-1/2`` or ``D^-1 L`` (``"rw"``).

        An isolated node has a zero row in all three.

        >>> import specgcn as sg
        >>> sg.Graph([[0, 1], [1, 0]]).laplacian().tocsr().toarray()
        array([[ 1., -1.],
               [-1.,  1.]])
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
