"""The gates: from whatever a caller passes to checked arrays, in the nodes' order."""

from .arrays import as_columns, as_numbers, check_finite, contiguous
from .columns import culprit, is_missing
from .precision import MOST_SINGLE_DEGREE, PRECISIONS, doubled, in_double, precision_of, rounding_in
from .scalars import MAX_DEGREE, as_count, as_real, as_tolerance, check_choice, check_node_count
from .selections import as_mask, as_rows
from .signals import as_finite_signal, as_real_array, as_signal, as_signals, densified
from .types import AnySparse, Array, FilePath, Interval, NetworkXGraph, Selection, Sparse, Values
