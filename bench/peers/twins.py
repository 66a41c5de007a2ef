"""What the torch twins of our models share: our weights, our recipe, and how they are checked.

A twin has `places(weights)`, which yields the name of each of our arrays, the tensor that stands
for it, and its values in that tensor's layout.
"""

import functools

import numpy as np
import torch


def adopt(network, weights):
    """Copy an estimator's `weights_` into a twin, and return each parameter's name among them."""
    names = {}
    with torch.no_grad():
        for name, tensor, values in network.places(weights):
            tensor.copy_(torch.as_tensor(values).reshape(tensor.shape))
            names[tensor] = name
    return {parameter: names[parameter] for parameter in network.parameters()}


def linear_places(name, layer, weights):
    """The places of one of our dense layers in a `Linear`."""
    yield name, layer.weight, weights[name].T
    yield f"{name}.bias", layer.bias, weights[f"{name}.bias"]


def norm_places(name, norm, weights):
    """The places of a norm's scale and shift."""
    yield f"{name}.scale", norm.weight, weights[f"{name}.scale"]
    yield f"{name}.shift", norm.bias, weights[f"{name}.shift"]


def _factors(model, name):
    """A weight's factors on the recipe's learning rate and weight decay."""
    kind = type(model).__name__
    if kind == "GCN":
        return 1, name == "layer0" or name.startswith("pooling.")
    if kind == "GCNII" and name.startswith("layer"):
        return 1, 20
    if kind == "ChebNetII" and name == "filter":
        return model.filter_rate, model.filter_decay
    return 1, not (name.startswith("filters") or name.endswith((".mask", ".scale", ".shift")))


def start_training(network, model, weights):
    """Give a twin these weights, and return a fused optimizer that follows the model's recipe."""
    recipe, shared = model.recipe, {}
    for parameter, name in adopt(network, weights).items():
        shared.setdefault(_factors(model, name), []).append(parameter)
    groups = [
        {
            "params": each,
            "lr": rate * recipe.learning_rate,
            "weight_decay": decay * recipe.weight_decay,
        }
        for (rate, decay), each in shared.items()
    ]
    if recipe.optimizer == "adam":
        return torch.optim.Adam(groups, fused=True)
    return torch.optim.SGD(groups, momentum=0.9, fused=True)


def timed_fit(kind, model, d, form, start, epochs):
    """The call that trains a twin from `start` and returns its loss. Its tensors are ready."""
    return functools.partial(kind(model, d, *form).fit, start, epochs)


def outputs(kind, model, d, form, uneven, start, epochs):
    """A twin's probabilities with the weights `uneven`, with `start`, and trained from there."""
    problem = kind(model, d, *form)

    @torch.no_grad()
    def probabilities(weights=None):
        if weights:
            adopt(problem.network, weights)
        problem.network.eval()
        return np.array(problem.scores().softmax(1).numpy())

    problem.fit(start, epochs)
    trained = probabilities()
    return probabilities(uneven), probabilities(start), trained
