"""`Operator`, what is known of it (`Facts`), and what does its work (`Backend`)."""

from .backend import PRODUCT, Backend, Query
from .definition import Definition
from .operator import MatrixLike, Operator, as_operator, operator_of, operator_on, signal_for
from .operator import restore as _restore  # as stored pickles name it
from .pattern import Pattern, nodes_in_reach
from .spectrum import chebyshev_interval, hermitian_twin, proven_bounds, spectral_interval
from .together import Shareable, collective
