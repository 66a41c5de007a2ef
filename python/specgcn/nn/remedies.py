"""The remedies for GCN's limits: its cost, its depth, its fixed filter and direction."""

from dataclasses import dataclass
from functools import cache
from math import inf, log
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.polynomial.chebyshev import Chebyshev, chebpts1, chebvander

from .._arguments import as_real
from .._matrices import Array
from ..filters import Filter
from ..graph import Graph, as_graph
from . import layers as L
from .model import MOST_DEGREE, MOST_LAYERS, Model, Recipe, linear
from .stacks import Polynomials
from .tape import Tape, by_fan_in, constant


@dataclass(frozen=True)
class SGC(Model):
    """Wu et al. (2019): a linear model on ``P^hops X``."""

    hops: int = 2

    recipe = Recipe(learning_rate=0.2, weight_decay=2e-5, max_epochs=100, patience=100)

    def __post_init__(self) -> None:
        self._check_counts("hops", least=0, most=MOST_DEGREE)

    @property
    def depth(self) -> int:
        return 1

    def prepare(self, X: Any, graph: Graph, constants: dict[str, Array]) -> tuple[Any, Any]:
        power = Polynomials(graph.renormalized_adjacency(), np.eye(self.hops + 1)[-1:])
        if isinstance(X, np.ndarray):
            return power.expand(X)[0], Polynomials(power.operator, [[1]])
        return X, power  # Sparse features would fill in, so their scores are propagated instead.

    def forward(self, tape: Tape, X: Any, context: Any, outputs: int) -> Any:
        weights = tape.weight("linear", (X.shape[1], outputs), by_fan_in(1 / 3, X.shape[1]))
        scores = tape(L.dense, X, weights)
        if context.degree:
            scores = tape(L.propagate, scores, stack=context)
        return tape(L.add_bias, scores, tape.bias("linear.bias", outputs))


@dataclass(frozen=True)
class APPNP(Model):
    """Gasteiger et al. (2019): `steps` of ``Z <- (1 - alpha) P Z + alpha MLP(X)``.

    The MLP has biases, and a weight decay of 5e-4 on all of it. The authors' has no biases and
    5e-3 on its first layer alone, and they also drop edges of P.
    """

    hidden: int = 64
    steps: int = 10
    alpha: float = 0.1
    dropout: float = 0.5

    recipe = Recipe(max_epochs=1000, patience=100)

    def __post_init__(self) -> None:
        self._check_counts("hidden")
        self._check_counts("steps", least=0, most=MOST_DEGREE)
        self._check_reals("alpha", "dropout")

    @property
    def depth(self) -> int:
        return 1

    def prepare(self, X: Any, graph: Graph, constants: dict[str, Array]) -> tuple[Any, Any]:
        series = (1 - self.alpha) ** np.arange(self.steps + 1.0)
        series[:-1] *= self.alpha
        return X, Polynomials(graph.renormalized_adjacency(), [series])

    def forward(self, tape: Tape, X: Any, context: Any, outputs: int) -> Any:
        return tape(L.propagate, _perceptron(self, tape, X, outputs), stack=context)


def _perceptron(model: "APPNP | ChebNetII", tape: Tape, X: Any, outputs: int) -> Any:
    X = linear(tape, "hidden", tape(L.dropout, X, **tape.noise(model.dropout)), model.hidden)
    return linear(tape, "output", tape(L.relu, X, **tape.noise(model.dropout)), outputs)


@dataclass(frozen=True)
class GCNII(Model):
    """Chen et al. (2020): ``H <- relu(((1 - alpha) P H + alpha H_0) ((1 - b) I + b W))``.

    In layer l, ``b = log(strength / l + 1)``. Those W take 20 times the weight decay.
    """

    hidden: int = 64
    layers: int = 64
    alpha: float = 0.1
    strength: float = 0.5
    dropout: float = 0.6

    recipe = Recipe(max_epochs=1500, patience=100)

    def __post_init__(self) -> None:
        self._check_counts("hidden")
        self._check_counts("layers", most=MOST_LAYERS)
        self._check_reals("alpha", "dropout")
        self._check_reals("strength", below=inf)

    @property
    def depth(self) -> int:
        return self.layers

    def prepare(self, X: Any, graph: Graph, constants: dict[str, Array]) -> tuple[Any, Any]:
        return X, Polynomials(graph.renormalized_adjacency())

    def forward(self, tape: Tape, X: Any, context: Any, outputs: int) -> Any:
        H = linear(tape, "input", tape(L.dropout, X, **tape.noise(self.dropout)), self.hidden)
        # The factor 1 - alpha moves into the small matrix, which spares a pass over the nodes.
        first, kept = tape(L.relu, H), 1 - self.alpha
        identity, initial = np.eye(self.hidden, dtype=tape.dtype), by_fan_in(1 / 3, self.hidden)
        for i in range(self.layers):
            H = tape(L.propagate, tape(L.relu, H, **tape.noise(self.dropout)), stack=context)
            H = tape(L.mix, H, first, b=self.alpha / kept)
            weights = tape.weight(f"layer{i}", identity.shape, initial, decay=20)
            b = log(self.strength / (i + 1) + 1)
            H = tape(L.dense, H, tape(L.mix, weights, identity, a=kept * b, b=kept * (1 - b)))
        return linear(tape, "output", tape(L.relu, H, **tape.noise(self.dropout)), outputs)


@dataclass(frozen=True)
class ChebNetII(Model):
    """He et al. (2022): an MLP, then one filter that is learned as its values at Chebyshev's nodes.

    The filter starts at 1, where it ignores the graph. It has its own dropout, and its own factors
    on the learning rate and the weight decay.
    """

    hidden: int = 64
    degree: int = 10
    dropout: float = 0.5
    filter_dropout: float = 0.5
    filter_rate: float = 0.1
    filter_decay: float = 100

    recipe = Recipe(max_epochs=1000, patience=200)

    def __post_init__(self) -> None:
        self._check_counts("hidden")
        self._check_counts("degree", least=0, most=MOST_DEGREE)
        self._check_reals("dropout", "filter_dropout")
        self._check_reals("filter_rate", "filter_decay", below=inf)

    @property
    def depth(self) -> int:
        return 1

    def prepare(self, X: Any, graph: Graph, constants: dict[str, Array]) -> tuple[Any, Any]:
        return X, Polynomials.chebyshev(self._laplacian(graph), self.degree)

    def _coefficients(self, tape: Tape) -> Any:
        shape, start = (self.degree + 1,), constant(1)
        values = tape.weight("filter", shape, start, rate=self.filter_rate, decay=self.filter_decay)
        return tape(L.dense, tape(L.relu, values), _interpolation(self.degree))

    def forward(self, tape: Tape, X: Any, context: Any, outputs: int) -> Any:
        X = tape(L.dropout, _perceptron(self, tape, X, outputs), **tape.noise(self.filter_dropout))
        return tape(L.learned_filter, X, self._coefficients(tape), stack=context)

    def filter(self, weights: dict[str, Array], graph: Any) -> Filter:
        """Return the filter in an estimator's `weights_`, for `plot.response` or to apply."""
        series = Chebyshev(self._coefficients(Tape(weights, float)), domain=(0, 2))
        return Filter(self._laplacian(as_graph(graph)), series, degree=self.degree)


@cache
def _interpolation(degree: int) -> Array:
    """Return the matrix from values at the ascending Chebyshev nodes to coefficients."""
    return np.linalg.inv(chebvander(chebpts1(degree + 1), degree)).T


@dataclass(frozen=True)
class MagNet(Model):
    """Zhang et al. (2021): complex Chebyshev layers on the magnetic Laplacian of charge `q`."""

    hidden: int = 16
    layers: int = 2
    q: float = 0.25
    degree: int = 1
    dropout: float = 0.5

    recipe = Recipe(learning_rate=5e-3, max_epochs=3000, patience=500)

    def __post_init__(self) -> None:
        self._check_counts("hidden")
        self._check_counts("layers", most=MOST_LAYERS)
        self._check_counts("degree", least=0, most=MOST_DEGREE)
        self._check_reals("dropout")
        object.__setattr__(self, "q", as_real(self.q, "q"))

    def prepare(self, X: Any, graph: Graph, constants: dict[str, Array]) -> tuple[Any, Any]:
        # The weights are real, so a node's two parts can be two rows of a real problem.
        H = graph.magnetic_laplacian(self.q).tocsr()
        real_form = sp.kron(H.real, np.eye(2)) + sp.kron(H.imag, np.array([[0, -1], [1, 0]]))
        stack = Polynomials(real_form, np.eye(self.degree + 1), (0, 2))
        return X[np.repeat(np.arange(graph.n_nodes), 2)], stack

    def forward(self, tape: Tape, X: Any, context: Any, outputs: int) -> Any:
        for i in range(self.layers):
            weights = tape.weight(f"layer{i}", (len(context), X.shape[1], self.hidden))
            bias = tape.bias(f"layer{i}.bias", self.hidden)
            X = tape(L.complex_relu, tape(L.graph_convolution, X, weights, bias, stack=context))
        X = tape(L.reshape, X, shape=(X.shape[0] // 2, 2 * self.hidden))
        return linear(tape, "output", tape(L.dropout, X, **tape.noise(self.dropout)), outputs)
