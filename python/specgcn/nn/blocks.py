"""Parts that several models share."""

from .._inputs import Array
from ..graph import Graph
from ..operator import Operator
from . import layers as L
from .model import Model
from .tape import Tape, Value, by_fan_in, constant

# The weight of a batch in the running statistics.
_MOMENTUM = 0.1


def laplacian_for(model: Model, graph: Graph) -> Operator:
    """Return the normalised Laplacian, or refuse a directed graph in the model's name."""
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


def running_statistics(tape: Tape, name: str, shape: tuple[int, ...]) -> tuple[Array, float]:
    """Return a norm's running mean and variance, and the weight of this batch in them."""
    share = _MOMENTUM if f"{name}.statistics" in tape.weights else 1  # The first batch sets them.
    return tape.state(f"{name}.statistics", (2, *shape), constant(0)), share * tape.training


def normalised(
    tape: Tape, name: str, x: Value, kind: str, skip: Value | None = None, **ending: object
) -> Value:
    """Apply a ``"layer"`` or ``"batch"`` norm with weights of its own, and what it fuses."""
    width = x.shape[-1]
    if kind == "batch":
        ending["statistics"], ending["momentum"] = running_statistics(tape, name, (width,))
    scale = tape.weight(f"{name}.scale", (width,), constant(1), decay=0)
    shift = tape.bias(f"{name}.shift", width, decay=0)
    return tape(L.batch_norm if kind == "batch" else L.layer_norm, x, scale, shift, skip, **ending)
