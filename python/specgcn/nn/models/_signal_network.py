"""What the networks on whole signals share: convolutions, pooling, and then dense layers."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..._inputs import Array
from ...graph import Graph, coarsen, membership, merged
from ...operator import Operator, Pattern
from .. import layers as L
from ..blocks import laplacian_for
from ..fields import Count, Share, Widths
from ..model import Model, Recipe, Tape, Value, Weights
from ..stacks import Polynomials, Stack
from ..tape import Initializer, by_fan_in


class Level(NamedTuple):
    terms: int  # weight matrices
    convolve: Callable[[Tape, Value, Value], Value]  # (tape, x, weights)
    pool: Pattern | None = None


def on_stack(stack: Polynomials | Stack, tape: Tape, x: Value, weights: Value) -> Value:
    return tape(L.graph_convolution, x, weights, stack=stack)


def on_spectrum(U: Array, responses: Array | None, tape: Tape, x: Value, weights: Value) -> Value:
    """The gains are the weights, or else their sum with `responses[f]` as the factors."""
    if responses is not None:
        terms, *channels = weights.shape
        weights = tape(L.dense, responses, tape(L.reshape, weights, shape=(terms, prod(channels))))
        weights = tape(L.reshape, weights, shape=(len(responses), *channels))
    return tape(L.spectral_convolution, x, weights, eigenvectors=U)


@dataclass(frozen=True)
class SignalNetwork(Model):
    filters: Widths
    hidden: Widths
    dropout: Share

    on_signals = True

    def _initializer(self, terms: int, inputs: int) -> Initializer:
        return by_fan_in(2, terms * inputs)

    def forward(self, tape: Tape, X: Value, context: list[Level], outputs: int) -> Value:
        X = np.asarray(X).reshape(*X.shape[:2], prod(X.shape[2:]))
        for i, (level, width) in enumerate(zip(context, self.filters, strict=True)):
            shape = level.terms, X.shape[2], width
            weights = tape.weight(f"filters{i}", shape, self._initializer(*shape[:2]), decay=0)
            X = level.convolve(tape, X, weights)
            if level.pool:  # A bias and a ReLU keep the order, so they can wait for fewer rows.
                X = tape(L.max_pool, X, pattern=level.pool)
            X = tape(L.relu, tape(L.add_bias, X, tape.bias(f"filters{i}.bias", width, decay=0)))
        X = tape(L.by_sample, X)
        for i, width in enumerate([*self.hidden, outputs]):
            if i or not self.hidden:
                X = tape(L.relu, X, **tape.noise(self.dropout))
            weights = tape.weight(f"dense{i}", (X.shape[1], width))
            X = tape(L.dense, X, weights, tape.bias(f"dense{i}.bias", width))
        return X


@dataclass(frozen=True)
class PooledNetwork(SignalNetwork):
    pooling: Count

    recipe = Recipe(
        learning_rate=0.03,
        weight_decay=5e-4,
        max_epochs=20,
        patience=20,
        optimizer="momentum",
        batch_size=100,
        rate_decay=0.95,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pooling.bit_count() != 1:
            raise ValueError(f"pooling must be a power of 2, not {self.pooling}")


def pyramid(
    model: PooledNetwork, graph: Graph, constants: Weights
) -> list[tuple[Operator, Pattern | None]]:
    """Return each layer's Laplacian and pooling. The clusters stay those of the first graph."""
    levels = []
    for i in range(len(model.filters)):
        laplacian, pool = laplacian_for(model, graph), None
        if model.pooling > 1:
            if (name := f"clusters{i}") not in constants:
                constants[name] = coarsen(graph, model.pooling.bit_length() - 1).clusters
            pool, coarse = Pattern(membership(constants[name])), merged(graph, constants[name])
            graph = Graph(coarse - sp.diags_array(coarse.diagonal()))
        levels.append((laplacian, pool))
    return levels
