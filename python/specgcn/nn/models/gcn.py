"""GCN, and the propagation rules that lead to it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..._inputs import Array, check_choice
from ...graph import Graph, lambda_max
from .. import layers as L
from ..blocks import laplacian_for
from ..fields import MOST_DEGREE, MOST_LAYERS, check_counts, check_flags, check_reals
from ..model import Batch, Model, Prepared
from ..sparse import Features, rows_of
from ..stacks import Polynomials
from ..tape import Tape, Value, Weights, glorot

# The rules that are polynomials in the normalised adjacency, with a row for each weight matrix.
_POWERS_OF_S = {
    "first_order": [[1, 0], [0, 1]],
    "single_parameter": [[1, 1]],
    "first_order_term": [[0, 1]],
    "none": [[1]],
}


@dataclass(frozen=True)
class GCN(Model):
    """Kipf and Welling (2017): ``softmax(P relu(P X W_0) W_1)``, at any depth.

    With S the normalised adjacency, `propagation` makes a layer ``"renormalized"`` (P X W),
    ``"chebyshev"`` (of `degree`, by default 2), ``"first_order"`` (X W_0 + S X W_1),
    ``"single_parameter"`` ((I + S) X W), ``"first_order_term"`` (S X W) or ``"none"`` (X W).

    Each layer adds a bias; ``bias=False`` is the paper's model. `dropout` falls on the inputs of
    the first and the last layer, and the layers between them start as the identity.
    """

    hidden: int = 16
    layers: int = 2
    dropout: float = 0.5
    propagation: str = "renormalized"
    degree: int | None = None
    bias: bool = True

    added_fields: ClassVar[dict[str, object]] = {"bias": False}

    def __post_init__(self) -> None:
        check_counts(self, "hidden")
        check_counts(self, "layers", most=MOST_LAYERS)
        check_reals(self, "dropout")
        check_flags(self, "bias")
        check_choice(self.propagation, "propagation", ("renormalized", "chebyshev", *_POWERS_OF_S))
        if self.degree is not None:
            check_counts(self, "degree", least=0, most=MOST_DEGREE)
            if self.propagation != "chebyshev":
                raise ValueError('degree applies only to propagation="chebyshev"')

    @property
    def depth(self) -> int:
        return self.layers

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        if self.propagation == "renormalized":
            return X, Polynomials(graph.renormalized_adjacency())
        if self.propagation != "chebyshev":
            return X, Polynomials(graph.normalized_adjacency(), _POWERS_OF_S[self.propagation])
        laplacian, degree = laplacian_for(self, graph), 2 if self.degree is None else self.degree
        return X, Polynomials.chebyshev(laplacian, degree, lambda_max=lambda_max(laplacian))

    def batch(self, X: Features, context: Polynomials, rows: Array, seed: int | None) -> Batch:
        if self.propagation != "renormalized":
            return super().batch(X, context, rows, seed)
        blocks, nodes, places = context.narrowing(rows, self.layers)
        return X if nodes is None else rows_of(X, nodes), blocks, places

    def _identity(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Weights that pass a smooth signal on as it is. Random ones would fade it with depth."""
        weights = np.zeros(shape)
        weights[0] = np.eye(self.hidden) / (2 if self.propagation == "single_parameter" else 1)
        return weights

    def forward(
        self, tape: Tape, X: Value, context: Polynomials | list[Polynomials], outputs: int
    ) -> Value:
        X = tape(L.dropout, X, **tape.noise(self.dropout))
        for i, stack in enumerate(
            context if isinstance(context, list) else [context] * self.layers
        ):
            is_last = i == self.layers - 1
            if i:
                X = tape(L.relu, X, in_place=True, **tape.noise(self.dropout * is_last))
            shape = len(stack), X.shape[1], outputs if is_last else self.hidden
            initial = glorot if i == 0 or is_last else self._identity
            weights = tape.weight(f"layer{i}", shape, initial, decay=i == 0)
            bias = tape.bias(f"layer{i}.bias", shape[2], decay=0) if self.bias else None
            X = tape(L.graph_convolution, X, weights, bias, stack=stack)
        return X
