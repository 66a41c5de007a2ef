"""An edge list as a CSR pattern, which a layer keeps for as long as it gets the same edges."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._inputs import Array
from .._inputs.matrices import entries_of
from .._runtime import lazy
from .._runtime.tokens import register
from ..operator import Pattern
from . import _backend
from ._backend import as_array
from ._edges import Edges
from ._handles import behind, fake_handle, handle_of
from ._modes import unwrapped
from ._operator import ScaledOperator

#: What becomes of the loops. GIVEN keeps them, ADDED gives each node one more, and REPLACED leaves
#: each with exactly one. MERGED is REPLACED, and also makes one edge of any repeats.
GIVEN, ADDED, REPLACED, MERGED = "given", "added", "replaced", "merged"


def listed_ends(edges: Edges, loops: str) -> Tensor:
    """Return the ends of the edges, and then those of any new loops, as PyG lists them."""
    ends = edges.ends.long()
    if loops == GIVEN:
        return ends
    if loops == MERGED and not ((ends[1] * edges.shape[1] + ends[0]).diff() > 0).all():
        ends = torch.unique(ends, dim=1)
    if loops != ADDED and (is_loop := ends[0] == ends[1]).any():
        ends = ends[:, ~is_loop]
    return torch.cat([ends, torch.arange(min(edges.shape), device=ends.device).expand(2, -1)], 1)


class EdgePattern(Pattern):
    """Edge e adds to entry ``entries[e]``, in row ``ends[into, e]``.

    On the CPU each edge has its own entry. Elsewhere repeats share one, as torch's products need.
    """

    def __init__(self, ends: Tensor, into: int, shape: tuple[int, int]) -> None:
        both, threads = as_array(ends), torch.get_num_threads()
        core, self.places = _core.pattern_of_edges(
            shape, both[into], both[1 - into], threads, _backend.is_native(ends)
        )
        super().__init__(core)
        self.device = ends.device
        #: The operators that depend on no weights, by the name of their normalisation.
        self.operators: dict[str, ScaledOperator] = {}

    @lazy
    def token(self) -> int:
        return register(self)

    def _tensor(self, array: Array) -> Tensor:
        with torch.inference_mode(False):  # It is kept, and a later call may need gradients.
            return unwrapped(torch.as_tensor(array, dtype=torch.int64, device=self.device))

    @lazy
    def entries(self) -> Tensor:
        return self._tensor(self.places)

    def coordinates(self) -> list[Tensor]:
        """Return the row and the column of each entry."""
        return list(map(self._tensor, entries_of(self.core).tocoo().coords))

    @lazy
    def on_device(self) -> list[list[Tensor]]:
        """The indptr, indices and order of values, of the pattern and of its transpose."""
        sides = (self.core, np.arange(self.core.entries)), self.flipped
        found = [(entries_of(pattern), order) for pattern, order in sides]
        return [list(map(self._tensor, (m.indptr, m.indices, order))) for m, order in found]


def pattern_of(edges: Edges, loops: str = GIVEN) -> EdgePattern:
    def build() -> EdgePattern:
        return EdgePattern(listed_ends(edges, loops), edges.into, edges.shape)

    name, settings = f"pattern, loops {loops}", (edges.shape, edges.into, edges.origin)
    return edges.memory.recall(name, settings, [] if edges.origin else [edges.ends], build)


class Indexed(NamedTuple):
    """A pattern as ops take it: its handle, and the entry of each edge.

    Compiled code cannot know how many entries there are. So an array of values has a place for
    each item of `entries`, and any that the pattern does not need come last.
    """

    handle: Tensor
    entries: Tensor

    def values(self, weights: Tensor) -> Tensor:
        """Return the values of the entries, given those of the edges."""
        return torch.zeros_like(weights).index_add(0, self.entries, weights)


def padded(values: Tensor, places: int) -> Tensor:
    """Return the values of a pattern's entries, and then zeros."""
    if len(values) == places:
        return values
    return torch.cat([values, values.new_zeros(places - len(values), *values.shape[1:])])


@torch.library.custom_op("specgcn::index_edges", mutates_args=())
def _index(
    memory: Tensor, ends: Tensor, rows: int, columns: int, into: int, loops: str, places: int
) -> tuple[Tensor, Tensor]:
    pattern = pattern_of(Edges(ends, None, (rows, columns), into, behind(memory)), loops)
    return handle_of(pattern), padded(pattern.entries.clone(), places)


_index.register_fake(
    lambda _, ends, *options: (fake_handle(), ends.new_empty(options[-1], dtype=torch.int64))
)


def indexed(edges: Edges, loops: str = GIVEN) -> Indexed:
    """Return `pattern_of` for ops. Where the edges cannot be read yet, an op reads them later."""
    if not (torch.compiler.is_compiling() or edges.ends.is_meta):
        pattern = pattern_of(edges, loops)
        return Indexed(handle_of(pattern), pattern.entries)
    places = edges.ends.shape[1] + (0 if loops == GIVEN else torch.sym_min(*edges.shape))
    given = edges.memory.handle, edges.ends, *edges.shape, edges.into
    return Indexed(*_index(*given, loops, places))
