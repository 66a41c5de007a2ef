"""Plain PyTorch twins of the models that PyG has no layer for, built as their papers' code is."""

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

import specgcn as sg
from bench.peers import twins
from bench.peers.pyg_models import csr_tensor
from bench.peers.torch_stgcn import SkeletonNetwork
from specgcn.graph import membership, merged
from specgcn.nn.models._ranking import ranked_neighbours
from specgcn.nn.models.spectral_cnn import _splines


class Symmetric(torch.autograd.Function):
    """A product whose pullback needs no transposed copy of the matrix."""

    @staticmethod
    def forward(context, matrix, x):
        context.matrix = matrix
        return matrix @ x

    @staticmethod
    def backward(context, gradient):
        return None, context.matrix @ gradient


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
        self.weights = torch.nn.Parameter(torch.empty(terms, inputs, outputs))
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

    def places(self, weights):
        for i, layer in enumerate(x for x in self.stages if isinstance(x, Convolution)):
            yield f"filters{i}", layer.weights, weights[f"filters{i}"]
            yield f"filters{i}.bias", layer.bias, weights[f"filters{i}.bias"]
        for i, layer in enumerate(x for x in self.dense if isinstance(x, torch.nn.Linear)):
            yield from twins.linear_places(f"dense{i}", layer, weights)

    def forward(self, x):
        return self.dense(self.stages(x.T.contiguous()[..., None]).swapaxes(0, 1).flatten(1))


class MagneticNetwork(torch.nn.Module):
    """MagNet of degree 1, with sparse features and products at the narrow width."""

    def __init__(self, model, graph, shape, outputs):
        super().__init__()
        shifted = graph.magnetic_laplacian(model.q).tocsr() - sparse.eye_array(graph.n_nodes)
        self.real, self.imaginary = (
            csr_tensor(part.multiply(part != 0)).to_sparse_coo().coalesce()
            for part in (shifted.real, shifted.imag)
        )
        widths, self.rate = [shape[0]] + [model.hidden] * (model.layers - 1), model.dropout
        self.layers = torch.nn.ModuleList(
            torch.nn.Linear(width, 2 * model.hidden, bias=False) for width in widths
        )
        self.biases = torch.nn.ParameterList(torch.zeros(model.hidden) for _ in widths)
        self.output = torch.nn.Linear(2 * model.hidden, outputs)

    def places(self, weights):
        for i, (layer, bias) in enumerate(zip(self.layers, self.biases, strict=True)):
            yield f"layer{i}", layer.weight, np.hstack(weights[f"layer{i}"]).T
            yield f"layer{i}.bias", bias, weights[f"layer{i}.bias"]
        yield from twins.linear_places("output", self.output, weights)

    def forward(self, x):
        real = imaginary = x
        for i, (layer, bias) in enumerate(zip(self.layers, self.biases, strict=True)):
            a, b = layer(real).chunk(2, 1)
            c, d = layer(imaginary).chunk(2, 1) if i else (a, b)
            real, imaginary = (
                a + self.real @ b - self.imaginary @ d + bias,
                c + self.real @ d + self.imaginary @ b + bias,
            )
            real, imaginary = real * (kept := real >= 0), imaginary * kept
        both = torch.cat([real, imaginary], 1)
        return self.output(functional.dropout(both, self.rate, self.training))


class Problem:
    """A data set in tensors."""

    def __init__(self, model, d):
        self.model, self.graph = model, d.graph
        self.x = torch.from_numpy(d.features) if model.on_signals else csr_tensor(d.features)
        self.y, self.train = torch.tensor(d.labels).long(), torch.tensor(d.train)

    def fit(self, start, epochs):
        """Train from our weights, with no validation, and return the last epoch's loss."""
        torch.manual_seed(0)
        model, x, y, train = self.model, self.x, self.y, self.train
        kinds = {"STGCN": SkeletonNetwork, "MagNet": MagneticNetwork}
        kind = kinds.get(type(model).__name__, SignalNetwork)
        network = self.network = kind(model, self.graph, x.shape[1:], int(y.max()) + 1)
        optimizer = twins.start_training(network, model, start)
        batches = -(-len(train) // (model.recipe.batch_size or len(train)))
        for _ in range(epochs):
            losses = []
            for rows in train[torch.randperm(len(train))].tensor_split(batches):
                optimizer.zero_grad()
                scores = network(x[rows]) if model.on_signals else network(x)[rows]
                losses.append(functional.cross_entropy(scores, y[rows]))
                losses[-1].backward()
                optimizer.step()
            for group in optimizer.param_groups:
                group["lr"] *= model.recipe.rate_decay
        return torch.stack(losses).mean().item()

    def scores(self):
        """Of every row, by the network of the last fit."""
        return self.network(self.x)
