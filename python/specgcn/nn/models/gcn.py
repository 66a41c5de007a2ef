"""GCN, and the propagation rules that lead to it."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from ..._inputs import Array
from ...graph import Graph, lambda_max
from .. import layers as L
from ..blocks import laplacian_for
from ..fields import Count, Degree, Flag, Layers, Share, one_of
from ..model import Batch, Features, Model, Prepared, Tape, Value, Weights
from ..sparse import rows_of
from ..stacks import Polynomials, Stacks
from ..tape import glorot

# The rules that are polynomials in the normalised adjacency, with a row for each weight matrix.
_POWERS_OF_S = {
    "first_order": [[1, 0], [0, 1]],
    "single_parameter": [[1, 1]],
    "first_order_term": [[0, 1]],
    "none": [[1]],
}
_RULES = "renormalized", "chebyshev", *_POWERS_OF_S


@dataclass(frozen=True)
class GCN(Model):
    r"""The graph convolutional network of Kipf and Welling (2017), at any depth.

    $$ Z = P \, \mathrm{relu}(P X W_0 + b_0) \, W_1 + b_1 $$

    $P$ is the renormalised adjacency. Layers between the first and the last start as the identity,
    and only the first has weight decay.

    Parameters
    ----------
    hidden : int
        The channels between layers.
    layers : int
        The number of convolutions.
    dropout : float in [0, 1)
        The share dropped from the inputs of the first and the last layer.
    propagation : str
        What a layer computes, with $S$ the normalised adjacency and $L$ the normalised Laplacian:

        - `"renormalized"`: $P X W$
        - `"chebyshev"`: $\sum_k T_k(2 L / \lambda_{\max} - I) X W_k$
        - `"first_order"`: $X W_0 + S X W_1$
        - `"single_parameter"`: $(I + S) X W$
        - `"first_order_term"`: $S X W$
        - `"none"`: $X W$
    degree : int, optional
        The highest $k$, by default 2. Only for `"chebyshev"`, which needs an undirected graph.
    bias : bool
        Whether each layer adds a bias. False is the paper's model.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
    >>> clf = sg.nn.NodeClassifier(sg.nn.GCN()).fit(X, y, G)
    >>> clf.predict(X, G, rows=[1, 4]).tolist()
    ['a', 'b']
    """

    hidden: Count = 16
    layers: Layers = 2
    dropout: Share = 0.5
    propagation: Annotated[str, one_of(*_RULES)] = "renormalized"
    degree: Degree | None = None
    bias: Flag = True

    added_fields: ClassVar[dict[str, object]] = {"bias": False}
    takes_signs = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degree is not None and self.propagation != "chebyshev":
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
        # Whole graphs share a fixed lambda_max, or a graph's scores would depend on the others.
        top = float(constants["lambda_max"]) if "lambda_max" in constants else lambda_max(laplacian)
        return X, Polynomials.chebyshev(laplacian, degree, lambda_max=top)

    def batch(self, X: Features, context: Polynomials, rows: Array, seed: int | None) -> Batch:
        if self.propagation != "renormalized":
            return super().batch(X, context, rows, seed)
        blocks, nodes, places = context.narrowing(rows, self.layers)
        X = rows_of(X, nodes)
        # Validation has no dropout, so its first product is the same in every epoch.
        blocks[0] = blocks[0].with_constant(X)
        return X, blocks, places

    def _identity(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Weights that pass a smooth signal on as it is. Random ones would fade it with depth."""
        weights = np.zeros(shape)
        weights[0] = np.eye(self.hidden) / (2 if self.propagation == "single_parameter" else 1)
        return weights

    def forward(self, tape: Tape, X: Value, context: Stacks, outputs: int) -> Value:
        X = tape(L.dropout, X, **tape.noise(self.dropout))
        stacks = context if isinstance(context, list) else [context] * self.layers
        for i, stack in enumerate(stacks):
            is_last = i == self.layers - 1
            if i:
                X = tape(L.relu, X, in_place=True, **tape.noise(self.dropout * is_last))
            shape = len(stack), X.shape[1], outputs if is_last else self.hidden
            initial = glorot if i == 0 or is_last else self._identity
            weights = tape.weight(f"layer{i}", shape, initial, decay=i == 0)
            bias = tape.bias(f"layer{i}.bias", shape[2], decay=0) if self.bias else None
            X = tape(L.graph_convolution, X, weights, bias, stack=stack)
        return X
