"""ST-GCN, for signals that change in time. Inside, a row is one node in one frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra

from ..._inputs import Array, Sparse
from ...operator import Pattern
from .. import layers as L
from ..blocks import linear, normalised, running_statistics
from ..fields import Count, Flag, Share, Widths, counts, one_of
from ..layers.gate import Layer
from ..layers.norms import LEAST_VARIANCE
from ..model import Features, Graph, Model, Prepared, Recipe, Tape, Value, Weights
from ..stacks import Stack
from ..tape import by_fan_in, constant

# The centre is sought from this many nodes. Searching from all would take quadratic time.
_SEARCHES = 255


class _Block(NamedTuple):
    pattern: Pattern  # the subsets' matrices for all frames, one below the other
    places: Array  # for each of its entries, the edge of `subsets` that it repeats
    values: Array
    shifts: Stack  # in time
    kept_frames: Stack  # those that the block's output has


_Context = tuple[list[_Block], int, int]  # the blocks, and the counts of subsets and of their edges


@dataclass(frozen=True, kw_only=True)
class STGCN(Model):
    r"""Blocks of a graph convolution and a convolution in time (Yan et al., 2018).

    $$ Y_t = \sum_k (A_k \odot M_k) X_t W_k $$

    It scores whole signals of shape (samples, nodes, frames, ...), and $X_t$ is one frame. The
    $A_k$ split each node and its neighbours into `subsets`, each with its own weights $W_k$ and
    learned edge mask $M_k$. So the number of frames may change after training, but not the edges.

    The input is batch-normalised, and so is each convolution. Each block after the first halves the
    frames, and adds its input to its output. A dense layer scores the mean over nodes and frames.

    Parameters
    ----------
    channels : int or tuple of int
        The output channels of each block.
    kernel : int
        The frames that a convolution in time spans.
    strategy : str
        `"uniform"` makes one subset, and `"distance"` two: the node and its neighbours. `"spatial"`
        makes three: those as far from `center` as the node is, those nearer and those further.
    center : int, optional
        The row of the central node. By default it is the node with the fewest hops to all others,
        which past 255 nodes is found from a sample.
    dropout : float in [0, 1)
        The share dropped after each convolution in time.
    residual : bool
        False gives blocks with biases in place of the norms, and no path from input to output.
        Those learn only in shallow stacks.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, wave = sg.graphs.path(4), np.eye(4)  # In frame t, node t is lit.
    >>> X, y = np.array([wave, wave[:, ::-1]]), ["forth", "back"]
    >>> clf = sg.nn.SignalClassifier(sg.nn.STGCN(channels=8), max_epochs=50).fit(X, y, G)
    >>> clf.predict(X, G).tolist()
    ['forth', 'back']
    """

    channels: Widths = (64,)
    kernel: Count = 5
    strategy: Annotated[str, one_of("uniform", "distance", "spatial")] = "spatial"
    center: Annotated[int, counts(0)] | None = None
    dropout: Share = 0.2
    residual: Flag = True

    added_fields: ClassVar[dict[str, object]] = {"residual": False}
    recipe = Recipe(
        learning_rate=0.01,
        weight_decay=1e-4,
        max_epochs=100,
        patience=100,
        batch_size=16,
        rate_decay=0.98,
    )
    on_signals = True

    def subsets(self, graph: Graph) -> list[Sparse]:
        """Return the normalised adjacency of each subset that `strategy` makes.

        Parameters
        ----------
        graph : Graph
            The graph of n nodes, such as a skeleton.

        Returns
        -------
        list of sparse matrices, each of shape (n, n)
            The $A_k$, in the order in which `strategy` names them.

        Examples
        --------
        >>> import specgcn as sg
        >>> same, nearer, further = sg.nn.STGCN(center=0).subsets(sg.graphs.path(3))
        >>> nearer.toarray()
        array([[0., 0., 0.],
               [1., 0., 0.],
               [0., 1., 0.]])
        """
        links, loops = graph.adjacency().tocsr(), sp.eye_array(graph.n_nodes, format="csr")
        parts: list[Any] = [loops + links] if self.strategy == "uniform" else [loops, links]
        if self.strategy == "spatial":
            hops, edges = self._hops_from_center(links), (loops + links).tocoo()
            own, other = hops[edges.row], hops[edges.col]
            sides = other == own, other < own, other > own
            parts = [sp.coo_array((edges.data * side, edges.coords), edges.shape) for side in sides]
        return [Graph(part, directed=True).normalized_adjacency().tocsr() for part in parts]

    def _hops_from_center(self, links: Sparse) -> Array:
        n = links.shape[0]
        if self.center is not None and self.center >= n:
            raise ValueError(f"center is {self.center}, but the rows are 0 to {n - 1}")
        center = _central_node(links, _SEARCHES) if self.center is None else self.center
        return _hops(links + links.T, center)

    def _with_center(self, graph: Graph, constants: Weights) -> STGCN:
        """Return the model with its centre, which is sought once and kept with the weights."""
        if self.strategy != "spatial" or self.center is not None:
            return self
        if "center" not in constants:
            # Masks that were stored without their centre belong to the exact one.
            searches = graph.n_nodes if "edges" in constants else _SEARCHES
            constants["center"] = np.array([_central_node(graph.adjacency().tocsr(), searches)])
        return replace(self, center=int(constants["center"][0]))

    def row_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[:1] + shape[2:]

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        if len(X.shape) < 3:
            raise ValueError(f"STGCN needs X of shape (samples, nodes, frames, ...), not {X.shape}")
        subsets, frames, blocks = self._with_center(graph, constants).subsets(graph), X.shape[2], []
        edges = sp.vstack(subsets, format="csr")
        pattern = np.r_[edges.indptr, edges.indices]
        if not np.array_equal(constants.setdefault("edges", pattern), pattern):
            raise ValueError("an STGCN learns a mask for each edge, and these are other edges")
        numbered = edges.copy()
        numbered.data = np.arange(1.0, edges.nnz + 1)
        for i in range(len(self.channels)):
            repeated = sp.csr_array(sp.kron(numbered, sp.eye_array(frames), "csr")).sorted_indices()
            places = repeated.data.astype(np.intp) - 1
            offsets = range(-(self.kernel // 2), (self.kernel + 1) // 2)
            kept = np.arange(0, frames, 2 if i else 1)
            shifts = [_frames_at(kept + offset, frames, graph.n_nodes) for offset in offsets]
            stacks = Stack(shifts), Stack([shifts[offsets.index(0)]])
            blocks.append(_Block(Pattern(repeated), places, edges.data[places], *stacks))
            frames = len(kept)
        return X, (blocks, len(subsets), edges.nnz)

    def forward(self, tape: Tape, X: Value, context: _Context, outputs: int) -> Value:
        blocks, subsets, edges = context
        nodes, samples, frames = X.shape[:3]
        X = np.asarray(X).swapaxes(1, 2).reshape(nodes, frames * samples, prod(X.shape[3:]))
        X = tape(L.reshape, _normalized(tape, X), shape=(nodes * frames, samples, X.shape[2]))
        for i, (block, width) in enumerate(zip(blocks, self.channels, strict=True)):
            mask = tape.weight(f"block{i}.mask", (edges,), constant(1), decay=0)
            values = tape(L.tile, mask, places=block.places, factors=block.values)
            terms = tape(L.weighted_product, X, values, pattern=block.pattern)
            terms = tape(L.reshape, terms, shape=(subsets, *X.shape))
            H = self._convolved(tape, f"block{i}.space", L.dense_sum, terms, subsets, width)
            shift = partial(L.graph_convolution, stack=block.shifts)
            H = self._convolved(tape, f"block{i}.time", shift, tape(L.relu, H), self.kernel, width)
            if not self.residual or i == 0:
                X = tape(L.relu, H, **tape.noise(self.dropout))
                continue
            X = tape(L.propagate, X, stack=block.kept_frames)
            if X.shape[-1] != width:
                X = tape(L.reshape, X, shape=(1, *X.shape))
                X = self._convolved(tape, f"block{i}.skip", L.dense_sum, X, 1, width)
            X = tape(L.relu, tape(L.mix, tape(L.dropout, H, **tape.noise(self.dropout)), X))
        return linear(tape, "output", tape(L.mean_over_nodes, X), outputs)

    def _convolved(
        self, tape: Tape, name: str, layer: Callable[..., Layer], x: Value, terms: int, width: int
    ) -> Value:
        """Apply a layer with `terms` weight matrices, and then its norm or its bias."""
        inputs = x.shape[-1]
        weights = tape.weight(name, (terms, inputs, width), by_fan_in(2, terms * inputs))
        if not self.residual:
            return tape(layer, x, weights, tape.bias(f"{name}.bias", width))
        return normalised(tape, name, tape(layer, x, weights), "batch")


def _hops(links: Sparse, node: int) -> Array:
    """Return each node's hops from `node` on symmetric `links`, or the node count if cut off."""
    return dijkstra(links, True, [node], unweighted=True).ravel().clip(max=links.shape[0])


def _central_node(links: Sparse, searches: int) -> int:
    """Return the node with the fewest hops to all others, exactly if there are `searches` or fewer.

    Otherwise it is the best of those with the fewest hops to an evenly spaced sample.
    """
    both_ways, n = links + links.T, links.shape[0]
    sample = np.linspace(0, n - 1, min(n, searches)).round().astype(int)
    totals = sum((_hops(both_ways, node) for node in sample), np.zeros(n))
    if n <= searches:
        return int(totals.argmin())
    candidates = np.sort(totals.argsort(kind="stable")[:searches])
    return int(min(candidates, key=lambda node: _hops(both_ways, node).sum()))


def _frames_at(chosen: Array, frames: int, nodes: int) -> Sparse:
    """Return the matrix that picks each node's `chosen` frames, and 0 for those out of range."""
    rows = np.flatnonzero((chosen >= 0) & (chosen < frames))
    picks = sp.csr_array((np.ones(len(rows)), (rows, chosen[rows])), (len(chosen), frames))
    return sp.kron(sp.eye_array(nodes), picks, "csr")


def _normalized(tape: Tape, X: Array) -> Value:
    """Batch normalisation of each node's channels, along axis 1."""
    nodes, count, channels = X.shape
    running, share = running_statistics(tape, "input", (nodes, channels))
    mean = np.einsum("nsc->nc", X) / count if tape.training else running[0]
    X = X - mean[:, None].astype(X.dtype)
    variance = np.einsum("nsc,nsc->nc", X, X) / count if tape.training else running[1]
    if tape.training:
        running += share * (np.stack([mean, variance]) - running)
    X /= np.sqrt(variance + LEAST_VARIANCE)[:, None]
    scale = tape.weight("input.scale", (nodes, channels), constant(1), decay=0)
    shift = tape.weight("input.shift", (nodes, channels), constant(0), decay=0)
    return tape(L.affine, X, scale, shift)
