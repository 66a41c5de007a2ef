"""`Operator`, what is known of it (`Facts`), and what does its work (`Backend`)."""

from .backend import PRODUCT, Backend, Query
from .definition import Definition
from .operator import (
    MatrixLike,
    Operator,
    as_operator,
    hermitian_twin,
    operator_on,
    require_hermitian,
    require_square,
    signal_for,
)
from .operator import restore as _restore  # as stored pickles name it
from .pattern import Pattern, nodes_in_reach
from .together import Shareable, collective
