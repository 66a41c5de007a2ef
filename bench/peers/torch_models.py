"""Plain PyTorch twins of the models that PyG has no layer for, built as their papers' code is."""

import numpy as np
import torch
from torch.nn import functional

import specgcn as sg
from bench.peers.pyg_models import csr_tensor
from specgcn.coarsening import membership, merged
from specgcn.nn.ranking import ranked_neighbours
from specgcn.nn.signal_models import _splines


class Symmetric(torch.autograd.Function):
    """A product whose pullback needs no transposed copy of the matrix."""

    @staticmethod
    def forward(context, matrix, x):
        context.matrix = matrix
        return matrix @ x

    @staticmethod
    def backward(context, gradient):
        return None, context.matrix @ gradient


def _parameter(*shape, fan_in):
    return torch.nn.Parameter(torch.randn(shape) / fan_in**0.5)


class Convolution(torch.nn.Module):
    """One layer of a ChebNet, SpectralCNN or RandomWalkCNN, on (nodes, samples, channels)."""

    def __init__(self, model, graph, inputs, outputs):
        super().__init__()
        self.kind, n = type(model).__name__, graph.n_nodes
        if self.kind == "ChebNet":
            self.matrix, terms = csr_tensor(-graph.normalized_adjacency().tocsr()), model.degree + 1
        elif self.kind == "SpectralCNN":
            basis, terms = sg.FourierBasis(graph.laplacian()), model.control_points
            self.U, self.splines = (
                torch.tensor(array).float()
                for array in (basis.eigenvectors, _splines(basis.eigenvalues, terms))
            )
        else:
            picks, terms = ranked_neighbours(graph, model.neighbours, model.steps), model.neighbours
            self.picks = [torch.tensor(pick @ np.arange(n)).long() for pick in picks]
        self.weights = _parameter(terms, inputs, outputs, fan_in=terms * inputs)
        self.bias = torch.nn.Parameter(torch.zeros(outputs))

    def forward(self, x):
        flat = x.reshape(len(x), -1)
        if self.kind == "SpectralCNN":
            gains = torch.tensordot(self.splines, self.weights, 1)
            y = torch.bmm((self.U.T @ flat).view(x.shape), gains)
            return (self.U @ y.flatten(1)).view(y.shape) + self.bias
        if self.kind == "RandomWalkCNN":
            terms = [flat.index_select(0, pick) for pick in self.picks]
        else:
            terms = [flat, Symmetric.apply(self.matrix, flat)]
            while len(terms) < len(self.weights):
                terms.append(2 * Symmetric.apply(self.matrix, terms[-1]) - terms[-2])
        if x.shape[2] == 1:
            y = torch.addmm(self.bias, torch.stack(terms).flatten(1).T, self.weights[:, 0])
        else:
            y = self.bias
            for term, weights in zip(terms, self.weights, strict=True):
                y = torch.addmm(y, term.view(-1, x.shape[2]), weights)
        return y.view(*x.shape[:2], -1)


class Pool(torch.nn.Module):
    """The maximum over each cluster, whose last member pads it to full size."""

    def __init__(self, clusters, size):
        super().__init__()
        members = membership(clusters)
        places = np.minimum(
            members.indptr[:-1, None] + np.arange(size), members.indptr[1:, None] - 1
        )
        self.members, self.size = torch.tensor(members.indices[places].ravel()).long(), size

    def forward(self, x):
        return x.index_select(0, self.members).unflatten(0, (-1, self.size)).max(dim=1).values


class SignalNetwork(torch.nn.Module):
    """Convolutions and pooling, then dense layers."""

    def __init__(self, model, graph, shape, outputs):
        super().__init__()
        stages, dense, inputs = [], [], 1
        for width in model.filters:
            stages.append(Convolution(model, graph, inputs, inputs := width))
            if (size := getattr(model, "pooling", 1)) > 1:
                clusters = sg.coarsen(graph, size.bit_length() - 1).clusters
                stages.append(Pool(clusters, size))
                coarse = merged(graph, clusters)
                coarse.setdiag(0)
                graph = sg.Graph(coarse)
            stages.append(torch.nn.ReLU())
        inputs *= graph.n_nodes
        for width in model.hidden:
            dense += [torch.nn.Linear(inputs, inputs := width), torch.nn.ReLU()]
        self.stages = torch.nn.Sequential(*stages)
        self.dense = torch.nn.Sequential(
            *dense, torch.nn.Dropout(model.dropout), torch.nn.Linear(inputs, outputs)
        )

    def forward(self, x):
        return self.dense(self.stages(x.T.contiguous()[..., None]).swapaxes(0, 1).flatten(1))


class SkeletonNetwork(torch.nn.Module):
    """ST-GCN on 2-D convolutions over (frames, nodes)."""

    def __init__(self, model, graph, shape, outputs):
        super().__init__()
        self.subsets = torch.tensor(
            np.array([part.toarray() for part in model.subsets(graph)])
        ).float()
        self.norm, self.rate, inputs = (
            torch.nn.BatchNorm1d(shape[0] * shape[2]),
            model.dropout,
            shape[2],
        )
        self.masks = torch.nn.Parameter(torch.ones(len(model.channels), *self.subsets.shape))
        self.space, self.time = torch.nn.ModuleList(), torch.nn.ModuleList()
        for i, width in enumerate(model.channels):
            self.space.append(torch.nn.Conv2d(inputs * len(self.subsets), inputs := width, 1))
            self.time.append(
                torch.nn.Conv2d(
                    width, width, (model.kernel, 1), (2 if i else 1, 1), (model.kernel // 2, 0)
                )
            )
        self.output = torch.nn.Linear(inputs, outputs)

    def forward(self, x):
        x = (
            self.norm(x.swapaxes(2, 3).flatten(1, 2))
            .unflatten(1, (x.shape[1], -1))
            .permute(0, 2, 3, 1)
        )
        for mask, space, time in zip(self.masks, self.space, self.time, strict=True):
            x = torch.einsum("kvw,sctw->skctv", self.subsets * mask, x).flatten(1, 2)
            x = space(x.contiguous(memory_format=torch.channels_last)).relu()
            x = functional.dropout(time(x).relu(), self.rate)
        return self.output(x.mean((2, 3)))


class MagneticNetwork(torch.nn.Module):
    """MagNet of degree 1, with sparse features and products at the narrow width."""

    def __init__(self, model, graph, shape, outputs):
        super().__init__()
        shifted = graph.magnetic_laplacian(model.q).tocsr()
        shifted.setdiag(0)
        self.real, self.imaginary = (
            csr_tensor(part.copy()).to_sparse_coo().coalesce()
            for part in (shifted.real, shifted.imag)
        )
        widths, self.rate = [shape[0]] + [model.hidden] * (model.layers - 1), model.dropout
        self.layers = torch.nn.ModuleList(
            torch.nn.Linear(width, 2 * model.hidden) for width in widths
        )
        self.output = torch.nn.Linear(2 * model.hidden, outputs)

    def forward(self, x):
        real = imaginary = x
        for i, layer in enumerate(self.layers):
            a, b = layer(real).chunk(2, 1)
            c, d = layer(imaginary).chunk(2, 1) if i else (a, b)
            real, imaginary = (
                a + self.real @ b - self.imaginary @ d,
                c + self.real @ d + self.imaginary @ b,
            )
            real, imaginary = real * (kept := real >= 0), imaginary * kept
        return self.output(functional.dropout(torch.cat([real, imaginary], 1), self.rate))


def fit(model, d, epochs):
    """Train by the model's recipe, with no validation, and return the last epoch's loss."""
    torch.manual_seed(0)
    kind = {"STGCN": SkeletonNetwork, "MagNet": MagneticNetwork}.get(
        type(model).__name__, SignalNetwork
    )
    network, recipe = (
        kind(model, d.graph, d.features.shape[1:], int(d.labels.max()) + 1),
        model.recipe,
    )
    options = {"lr": recipe.learning_rate, "weight_decay": recipe.weight_decay, "fused": True}
    if recipe.optimizer == "adam":
        optimizer = torch.optim.Adam(network.parameters(), **options)
    else:
        optimizer = torch.optim.SGD(network.parameters(), momentum=0.9, **options)
    x = torch.from_numpy(d.features) if model.on_signals else csr_tensor(d.features)
    y, train = torch.tensor(d.labels).long(), torch.tensor(d.train)
    for _ in range(epochs):
        losses = []
        for rows in train[torch.randperm(len(train))].split(recipe.batch_size or len(train)):
            optimizer.zero_grad()
            scores = network(x[rows]) if model.on_signals else network(x)[rows]
            losses.append(functional.cross_entropy(scores, y[rows]))
            losses[-1].backward()
            optimizer.step()
    return torch.stack(losses).mean().item()
