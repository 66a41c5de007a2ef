"""The NumPy models give PyG's outputs and gradients, given the same weights."""

import numpy as np
import pytest
from extras import require, require_pyg
from learners import Pass
from samples import assert_close, directed, signal

import specgcn as sg
from specgcn import nn

torch, pyg = require("torch"), require_pyg()
A = directed() * (1 - np.eye(40))  # PyG replaces a loop where we add to it.
X = signal((40, 6))
# Our row i gathers from the nodes that it points to, and PyG's from those that point to it.
ENDS = torch.tensor(np.array(A.nonzero())).flip(0)


def call(layer, parameters, *arguments):
    return torch.func.functional_call(layer.double(), parameters, arguments)


def gcn(w, x):
    both = A + A.T
    graph = torch.tensor(np.array(both.nonzero())), torch.tensor(both[both.nonzero()])
    first, second = (
        {"lin.weight": w[f"layer{i}"][0].T, "bias": w[f"layer{i}.bias"]} for i in (0, 1)
    )
    x = call(pyg.GCNConv(6, 16), first, x, *graph).relu()
    return call(pyg.GCNConv(16, 3), second, x, *graph)


def sage(w, x):
    parameters = {
        "lin_r.weight": w["layer0.own"].T,
        "lin_l.bias": w["layer0.own.bias"],
        "lin_l.weight": w["layer0.neighbours"][0].T,
    }
    if pooled := "layer0.pool" in w:
        parameters |= {"lin.weight": w["layer0.pool"].T, "lin.bias": w["layer0.pool.bias"]}
    x = call(pyg.SAGEConv(6, 8, "max" if pooled else "mean", project=pooled), parameters, x, ENDS)
    return torch.nn.functional.normalize(x.relu()) @ w["output"] + w["output.bias"]


def gat(w, x):
    """Our channels come before our heads, and PyG's after."""
    for i, concat in enumerate([True, False]):
        _, channels, heads = w[f"layer{i}.attention"].shape
        weight, bias = w[f"layer{i}"].unflatten(1, (channels, heads)), w[f"layer{i}.bias"]
        parameters = {
            "lin.weight": weight.mT.flatten(1).T,
            "att_dst": w[f"layer{i}.attention"][0].T[None],
            "att_src": w[f"layer{i}.attention"][1].T[None],
            "bias": bias.view(channels, -1).T.flatten(),
        }
        x = call(pyg.GATConv(x.shape[1], channels, heads, concat), parameters, x, ENDS)
        x = torch.nn.functional.elu(x).view(40, heads, channels).mT.flatten(1) if concat else x
    return x


@pytest.mark.parametrize(
    ("model", "adjacency", "twin"),
    [
        (nn.GCN(dropout=0), A + A.T, gcn),
        (nn.GraphSAGE(8, 40), A > 0, sage),
        (nn.GraphSAGE(8, 40, "max", 6), A > 0, sage),
        (nn.GAT(4, 3, output_heads=2, dropout=0), A, gat),
    ],
    ids=["GCN", "mean", "max", "GAT"],
)
def test_outputs_and_gradients(model, adjacency, twin):
    run, cotangent = Pass(model, X, sg.Graph(adjacency, directed=True)), signal((40, 3), seed=9)
    weights = {name: torch.tensor(array, requires_grad=True) for name, array in run.weights.items()}
    expected = twin(weights, torch.tensor(X))
    expected.backward(torch.tensor(cotangent))
    assert_close(run.scores(), expected.detach().numpy())
    for name, gradient in run.gradients(cotangent, seed=0).items():
        assert_close(gradient, weights[name].grad.numpy(), ulps=1e4, note=name)
