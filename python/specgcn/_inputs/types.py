"""Names for the types that many modules share."""

from collections.abc import Hashable, Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol

import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

type Array = NDArray[Any]
type Sparse = sp.csr_array[Any]
type AnySparse = sp.sparray[Any, Any] | sp.spmatrix[Any]
#: Numbers in any container that a caller may hold: dense, sparse, or a table.
type Values = ArrayLike | AnySparse
#: A mask, row numbers or labels.
type Selection = ArrayLike | Iterable[Hashable]
type FilePath = str | PathLike[str]
type Interval = tuple[float, float]
type Pandas = pd.Series[Any] | pd.DataFrame
type Index = pd.Index[Any]
type NetworkX = nx.Graph


class NetworkXGraph(Protocol):
    def is_directed(self) -> bool: ...
    def is_multigraph(self) -> bool: ...
