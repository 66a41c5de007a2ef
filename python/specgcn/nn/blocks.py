"""Parts that several models share."""

from ..graph import Graph
from ..operator import Operator
from . import layers as L
from .model import Model
from .tape import Tape, Value, by_fan_in


def laplacian_for(model: Model, graph: Graph) -> Operator:
    if graph.directed:
        raise ValueError(
            f"{model} is built on a Laplacian, which a directed graph does not have; "
            "use MagNet to keep the direction, or graph.to_undirected() to drop it"
        )
    return graph.laplacian()


def linear(tape: Tape, name: str, x: Value, width: int, *, decay: float = 1) -> Value:
    """Apply a dense layer with a bias, whose weights start small."""
    inputs = x.shape[-1]
    weights = tape.weight(name, (inputs, width), by_fan_in(1 / 3, inputs), decay=decay)
    return tape(L.dense, x, weights, tape.bias(f"{name}.bias", width, decay=decay))


def perceptron(tape: Tape, X: Value, hidden: int, outputs: int, dropout: float) -> Value:
    """Apply two dense layers with a ReLU between them, and dropout before each."""
    X = linear(tape, "hidden", tape(L.dropout, X, **tape.noise(dropout)), hidden)
    return linear(tape, "output", tape(L.relu, X, **tape.noise(dropout)), outputs)
