"""A case is a graph, weighted or not, a precision and a signal width.

Cases run in sorted order, so the small caches here build each input once.
"""

import functools
from typing import NamedTuple

import numpy as np

import specgcn as sg
from bench import graphs

DEGREE = 20

DEFAULT_AXES = {"weights": ["unweighted"], "dtypes": ["float32"], "widths": [1, 16, 64]}
FULL_AXES = {
    "weights": ["unweighted", "weighted"],
    "dtypes": ["float32", "float64"],
    "widths": [1, 4, 7, 16, 24, 47, 64, 100, 256],
}

# An operator plans itself once the work asked of it repays that, as MKL does in its optimize step.
WARM_UP_CALLS = 3
WARM_UP_PRODUCTS = 40


class Case(NamedTuple):
    """One cell of the benchmark grid. A width of 0 means that the work takes no signal."""

    graph: str
    weights: str = "unweighted"
    dtype: str = "float32"
    width: int = 0

    def __str__(self):
        return f"{self.graph}-{self.weights}-{self.dtype}" + (f"-w{self.width}" * bool(self.width))

    @property
    def is_default(self):
        """Whether a run without options includes this case."""
        axes = zip(self[1:], DEFAULT_AXES.values(), strict=True)
        return all(value in defaults for value, defaults in axes)

    @property
    def adjacency(self):
        """The adjacency matrix, in the case's precision."""
        return _adjacency(self.graph, self.weights, self.dtype)

    @property
    def signal(self):
        """An ordinary NumPy array, aligned only as NumPy happens to align it."""
        return _signal(self)

    @property
    def signal_bytes(self):
        """The size of the signal, without making it."""
        return graphs.pattern(self.graph).shape[0] * self.width * np.dtype(self.dtype).itemsize

    @property
    def matrix_bytes(self):
        """Plain CSR with 32-bit indices: values only if weighted, or else a scale for each row."""
        pattern, value = graphs.pattern(self.graph), np.dtype(self.dtype).itemsize
        n_values = pattern.nnz if self.weights == "weighted" else pattern.shape[0]
        return 4 * (pattern.nnz + pattern.shape[0]) + value * n_values

    @property
    def filter_bytes(self):
        """What a filter revisits at each step: the matrix, the input and two work signals."""
        return self.matrix_bytes + 3 * self.signal_bytes

    def operator_in_use(self, name):
        """`Graph.<name>()`, already used on signals of this precision."""
        operators = _operators(self.graph, self.weights, self.dtype)
        if name not in operators:
            operators[name] = getattr(sg.Graph(self.adjacency), name)()
            warm_up(operators[name], self.signal)
        return operators[name]


def warm_up(operator, signal):
    """Ask enough work of an operator that it has made its plan."""
    for _ in range(WARM_UP_CALLS):
        sg.propagate(operator, signal, -(-WARM_UP_PRODUCTS // WARM_UP_CALLS))


def random_signal(n_nodes, width, dtype):
    """Seeded noise of shape (n_nodes, width), or (n_nodes,) for a width of 1."""
    signal = np.random.default_rng(2).random((n_nodes, width) if width > 1 else n_nodes, dtype)
    signal -= 0.5
    return signal


def coefficients(degree, n_filters=None):
    """Seeded coefficients that do not decay, so that a wrong or missing term fails the check."""
    shape = degree + 1 if n_filters is None else (n_filters, degree + 1)
    rng = np.random.default_rng(3)
    return rng.uniform(0.5, 1, shape) * rng.choice([-1, 1], shape)


@functools.lru_cache(maxsize=1)
def _adjacency(graph, weights, dtype):
    return graphs.adjacency(graph, weights == "weighted").astype(dtype)


@functools.lru_cache(maxsize=1)
def _signal(case):
    return random_signal(case.adjacency.shape[0], case.width, case.dtype)


@functools.lru_cache(maxsize=1)
def _operators(graph, weights, dtype):
    """Where the cases that differ only in width keep the operators that they share."""
    return {}
