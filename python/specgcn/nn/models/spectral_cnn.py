"""The spectral CNN, whose filters are values at the eigenvalues."""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from scipy.interpolate import BSpline

from ..._inputs import Array
from ...fourier import FourierBasis
from ..blocks import laplacian_for
from ..fields import Count, Share, Widths, counts
from ..model import Features, Graph, Prepared, Weights
from ..tape import Initializer, by_fan_in
from ._signal_network import Level, PooledNetwork, on_spectrum, pyramid


@dataclass(frozen=True, kw_only=True)
class SpectralCNN(PooledNetwork):
    r"""Filters that are learned in the Fourier basis, then dense layers (Bruna et al., 2014).

    $$ h_j' = \mathrm{relu}(\sum_i U \, \mathrm{diag}(\theta_{ij}) \, U^T h_i + b_j) $$

    It scores whole signals. $h_i$ is a channel, and $U$ holds all eigenvectors of the normalised
    Laplacian, as a dense matrix. The model thus belongs to the undirected graph that it was trained
    on, and refuses any other.

    Parameters
    ----------
    filters : int or tuple of int
        The output channels of each convolution.
    control_points : int or None
        Each $\theta_{ij}$ is a cubic spline of the eigenvalue with this many weights, at least 4.
        With None it has a free weight for each eigenvalue.
    pooling : int
        About how many nodes each max-pooling merges: a power of 2, or 1 for none.
    hidden : int or tuple of int
        The width of each hidden dense layer, if any.
    dropout : float in [0, 1)
        The share dropped after each hidden dense layer, or with none, before the output layer.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(8), np.eye(8), ["left"] * 4 + ["right"] * 4
    >>> model = sg.nn.SpectralCNN(control_points=4)
    >>> clf = sg.nn.SignalClassifier(model, learning_rate=0.3).fit(X, y, G)
    >>> clf.predict(X[[0, 7]], G).tolist()
    ['left', 'right']
    """

    filters: Widths = (10,)
    control_points: Annotated[int, counts(4)] | None = 25
    pooling: Count = 1
    hidden: Widths = ()
    dropout: Share = 0

    recipe = PooledNetwork.recipe._replace(learning_rate=0.02)

    def _initializer(self, terms: int, inputs: int) -> Initializer:
        return by_fan_in(0.3, inputs)

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        entries = laplacian_for(self, graph).tocsr()
        # Which edges there are must agree exactly, and their weights but for rounding.
        digest = hashlib.sha256(np.r_[entries.indptr, entries.indices].astype("<i8").tobytes())
        edges = np.frombuffer(digest.digest(), np.uint8)
        if not (
            np.array_equal(constants.setdefault("edges", edges), edges)
            and np.allclose(constants.setdefault("laplacian", entries.data), entries.data, 1e-5, 0)
        ):
            raise ValueError(
                "a SpectralCNN belongs to the graph that it was trained on, whose Fourier basis "
                "its weights are in, and this is another; ChebNet's filters carry over"
            )
        levels = []
        for i, (laplacian, pool) in enumerate(pyramid(self, graph, constants)):
            if f"eigenvectors{i}" not in constants:  # Another LAPACK could choose other vectors.
                basis = FourierBasis(laplacian)
                constants[f"eigenvalues{i}"] = basis.eigenvalues.copy()
                constants[f"eigenvectors{i}"] = basis.eigenvectors.astype(X.dtype)
            U, count = constants[f"eigenvectors{i}"], self.control_points
            eigenvalues = constants[f"eigenvalues{i}"]
            curves = _splines(eigenvalues, count).astype(X.dtype) if count else None
            levels.append(Level(count or len(U), partial(on_spectrum, U, curves), pool))
        return X, levels


def _splines(eigenvalues: Array, count: int) -> Array:
    """Return the cubic B-splines with even knots over the spectrum, a column each."""
    places = eigenvalues.astype(float) / (float(eigenvalues.max()) or 1)
    knots = np.pad(np.linspace(0, 1, count - 2), 3, "edge")
    return np.asarray(BSpline.design_matrix(places, knots, 3).toarray())
