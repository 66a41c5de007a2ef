"""What the two layers share: the options of PyG's MessagePassing, and the keeping of a graph."""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from .. import _core
from .._inputs import check_choice
from ..graph import Graph
from ..operator import Operator, operator_of
from ._backend import as_array, widened
from ._edges import Edges, plain_weights, read_edges, sparse_edges, with_loops
from ._matrix import FixedMatrix, LearnedMatrix, Matrix
from ._memory import Memory
from ._modes import is_varying, reads_edges, refuse_tracing
from ._pattern import EdgePattern


class _Glorot(torch.nn.Linear):
    def reset_parameters(self) -> None:
        if not torch.nn.parameter.is_lazy(self.weight) and self.weight.numel():
            torch.nn.init.xavier_uniform_(self.weight)


class _LazyGlorot(torch.nn.LazyLinear, _Glorot):
    cls_to_become = _Glorot


def glorot_linear(inputs: int, outputs: int) -> torch.nn.Linear:
    """Return PyG's dense layer, which finds its input size if that is given as -1."""
    return _Glorot(inputs, outputs, bias=False) if inputs > 0 else _LazyGlorot(outputs, bias=False)


class Convolution(torch.nn.Module):
    """A layer whose messages are summed, so that passing them is a sparse product."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        bias: bool,
        *,
        aggr: str = "add",
        aggr_kwargs: None = None,
        flow: str = "source_to_target",
        node_dim: int = -2,
        decomposed_layers: int = 1,
    ) -> None:
        super().__init__()
        check_choice(flow, "flow", ("source_to_target", "target_to_source"))
        if aggr not in ("add", "sum") or aggr_kwargs:
            raise ValueError(f"a sparse product sums, so aggr must be 'add', not {aggr!r}")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.aggr, self.flow, self.node_dim = aggr, flow, node_dim
        self.decomposed_layers = decomposed_layers  # No effect: no message is ever stored.
        self.bias = torch.nn.Parameter(torch.zeros(out_channels)) if bias else None
        self._memory = Memory()

    def reset_parameters(self) -> None:
        """Draw new weights, and set the bias to 0."""
        for module in self.modules():
            if isinstance(module, torch.nn.Linear):
                module.reset_parameters()
        if self.bias is not None:
            torch.nn.init.zeros_(self.bias)

    @property
    def receiving_end(self) -> int:
        """The end of an edge that receives its message."""
        return int(self.flow == "source_to_target")

    def checked_edges(self, x: Tensor, graph: Tensor | Graph, weights: Tensor | None) -> Edges:
        refuse_tracing()
        if isinstance(x, tuple | list):
            raise ValueError(f"{type(self).__name__} does not support bipartite message passing")
        edges = read_edges(graph, weights, self._memory, x, x.shape[self.node_dim])
        if edges.shape and not self.receiving_end:
            raise ValueError("flow='target_to_source' takes no sparse adjacency; transpose it")
        return edges

    def undirected_operator(self, x: Tensor, edges: Edges, kind: str) -> Operator | None:
        """Return `Graph`'s operator of this kind, if the edges are unweighted and go both ways.

        Without its loops such a graph is normalised as in PyG, and the core does that far faster.
        """
        if edges.weights is not None:
            return None
        nodes = x.shape[self.node_dim]

        def build() -> Operator | None:
            (rows, columns), threads = as_array(edges.ends.long()), torch.get_num_threads()
            links = _core.count_links(nodes, rows, columns, threads)
            return operator_of(links, kind, hermitian=True) if links.is_hermitian(threads) else None

        return self._memory.recall("undirected", (nodes, kind), [edges.ends], build)

    def matrix_of_edges(
        self,
        x: Tensor,
        edges: Edges,
        loops: bool,
        settings: Hashable,
        weigh: Callable[[torch.dtype], Tensor],
        *inputs: Tensor | None,
    ) -> Matrix:
        """Return the matrix of the values `weigh(dtype)`, made of the weights and `inputs`."""
        nodes, into = x.shape[self.node_dim], self.receiving_end
        shape = edges.shape or (nodes, nodes)
        if loops and shape[0] != nodes:
            raise ValueError(f"the adjacency must be square, not {shape}")

        def build() -> EdgePattern:
            return EdgePattern(with_loops(edges, nodes) if loops else edges.ends, into, shape)

        pattern = self._memory.recall("pattern", (shape, loops, into), [edges.ends], build)
        dtype = torch.float64 if x.dtype == torch.float64 else torch.float32
        sources = edges.weights, *inputs
        given = [source for source in sources if source is not None]
        if any(map(is_varying, given)):
            return LearnedMatrix(pattern, weigh(dtype))
        key = pattern, dtype, settings, edges.shape, *(source is None for source in sources)
        fixed = self._memory.recall("operator", key, given, lambda: pattern.operator(weigh(dtype)))
        return FixedMatrix(fixed)

    def through_linear(self, linear: torch.nn.Module, x: Tensor) -> Tensor:
        y: Tensor = linear(x) if x.layout == torch.strided else self._project_sparse(linear, x)
        return y

    @reads_edges  # type: ignore[untyped-decorator]
    def _project_sparse(self, linear: torch.nn.Linear, x: Tensor) -> Tensor:
        """Torch's own pullback would sort the entries anew at every step."""
        edges, shape = sparse_edges(x, self._memory, "x"), (x.shape[0], x.shape[1])
        ends, values = edges.ends, plain_weights(edges, torch.promote_types(x.dtype, torch.float32))
        empty = linear(values.new_zeros(0, shape[1], dtype=x.dtype))  # It also sizes a lazy layer.
        pattern = self._memory.recall("x", shape, [ends], lambda: EdgePattern(ends, 1, shape))
        return LearnedMatrix(pattern, values).times(widened(linear.weight.T)).to(empty.dtype)

    def with_nodes_first(self, x: Tensor, undo: bool = False) -> Tensor:
        if self.node_dim % x.ndim == 0:  # Even a view that changes nothing slows a small graph.
            return x
        return x.movedim(0, self.node_dim) if undo else x.movedim(self.node_dim, 0)

    def through_matrix(self, matrix: Matrix, x: Tensor) -> Tensor:
        return self.with_nodes_first(matrix.times(self.with_nodes_first(widened(x))), undo=True)

    def propagates_first(self, x: Tensor) -> bool:
        """Whether to propagate before the dense layer, and not after it."""
        return x.layout == torch.strided and x.shape[-1] < self.out_channels

    def with_bias(self, out: Tensor) -> Tensor:
        return (out if self.bias is None else out + self.bias).contiguous()
