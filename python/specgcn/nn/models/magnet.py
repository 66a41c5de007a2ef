"""MagNet, which keeps the direction of edges."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from ..._inputs import as_real
from .. import layers as L
from ..blocks import linear
from ..fields import Check, Count, Degree, Layers, Share
from ..model import Features, Graph, Model, Prepared, Recipe, Tape, Value, Weights
from ..stacks import Polynomials


@dataclass(frozen=True)
class MagNet(Model):
    r"""Complex Chebyshev layers that keep the direction of edges (Zhang et al., 2021).

    $$ H' = \sigma(\sum_{k=0}^K T_k(L_q - I) H W_k + (1 + i) b) $$

    $L_q$ is the normalised magnetic Laplacian, and the weights are real. $H$ starts as
    $(1 + i) X$, and $\sigma$ zeroes the values whose real part is negative. A dense layer scores
    the real and the imaginary parts of the last $H$.

    Parameters
    ----------
    hidden : int
        The complex channels of every layer.
    layers : int
        The number of convolutions.
    q : float
        The charge: a one-way edge turns the phase by $2 \pi q$. With 0, direction is ignored.
    degree : int
        The degree $K$ of the filters.
    dropout : float in [0, 1)
        The share dropped from the input of the dense layer.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X = sg.Graph([[0, 1], [0, 0]], directed=True), np.ones((2, 1))
    >>> clf = sg.nn.NodeClassifier(sg.nn.MagNet(), max_epochs=100).fit(X, ["from", "to"], G)
    >>> clf.predict(X, G).tolist()  # Only the direction tells them apart.
    ['from', 'to']
    """

    hidden: Count = 16
    layers: Layers = 2
    q: Annotated[float, Check(as_real)] = 0.25
    degree: Degree = 1
    dropout: Share = 0.5

    recipe = Recipe(learning_rate=5e-3, max_epochs=3000, patience=500)
    takes_signs = True

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        # The weights are real, so a node's two parts can be two rows of a real problem.
        H = graph.magnetic_laplacian(self.q).tocsr()
        real_form = sp.kron(H.real, np.eye(2)) + sp.kron(H.imag, np.array([[0, -1], [1, 0]]))
        stack = Polynomials(real_form, np.eye(self.degree + 1), (0, 2))
        return X[np.repeat(np.arange(graph.n_nodes), 2)], stack

    def forward(self, tape: Tape, X: Value, context: Polynomials, outputs: int) -> Value:
        for i in range(self.layers):
            weights = tape.weight(f"layer{i}", (len(context), X.shape[1], self.hidden))
            bias = tape.bias(f"layer{i}.bias", self.hidden)
            X = tape(L.complex_relu, tape(L.graph_convolution, X, weights, bias, stack=context))
        X = tape(L.reshape, X, shape=(X.shape[0] // 2, 2 * self.hidden))
        return linear(tape, "output", tape(L.dropout, X, **tape.noise(self.dropout)), outputs)
