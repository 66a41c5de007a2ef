"""Names for the types that many modules share."""

from collections.abc import Hashable, Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = sp.csr_array[Any]
AnySparse: TypeAlias = sp.sparray[Any, Any] | sp.spmatrix[Any]
#: Numbers in any container that a caller may hold: dense, sparse, or a table.
Values: TypeAlias = ArrayLike | AnySparse
#: A mask, row numbers or labels.
Selection: TypeAlias = ArrayLike | Iterable[Hashable]
FilePath: TypeAlias = str | PathLike[str]
Interval: TypeAlias = tuple[float, float]
Pandas: TypeAlias = Union["pd.Series[Any]", "pd.DataFrame"]
Index: TypeAlias = "pd.Index[Any]"


class NetworkXGraph(Protocol):
    def is_directed(self) -> bool: ...
    def is_multigraph(self) -> bool: ...
