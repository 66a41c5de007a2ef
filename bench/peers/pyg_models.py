"""PyG's twin of each model on nodes, and the loop that trains it.

A twin can take its graph as a cached CSR tensor or as an edge list, and its features as a dense or
a sparse tensor. `fastest` tries each form that works.
"""

import copy
import itertools
import warnings

import numpy as np
import torch
import torch_geometric.nn as pyg
from scipy import sparse
from torch.nn import functional

import specgcn as sg
from bench.harness import timed
from bench.peers import twins
from specgcn import nn

warnings.filterwarnings("ignore", ".*[Ss]parse.*")
PROBE_SECONDS = 0.2


def csr_tensor(matrix):
    """A float32 CSR tensor."""
    parts = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype("f")
    return torch.sparse_csr_tensor(*map(torch.from_numpy, parts), matrix.shape)


def _drop_scored_features(layer, inputs):
    """The paper's third dropout, which `GATConv` lacks. It falls on nodes, not on messages."""
    graph, size, named = inputs
    sources, targets = named["x"]
    sources = functional.dropout(sources, layer.dropout, layer.training)
    return graph, size, named | {"x": (sources, targets)}


class _ResidualBlock(torch.nn.Module):
    """`Problem` normalises the adjacency once, for all blocks."""

    def __init__(self, width):
        super().__init__()
        self.own, self.norm = torch.nn.Linear(width, width), torch.nn.LayerNorm(width)
        self.others = pyg.GCNConv(width, width, normalize=False, bias=False)

    def forward(self, x, *graph):
        return self.norm(self.own(x) + self.others(x, *graph)).relu_()

    def places(self, name, weights):
        yield name, self.own.weight, weights[name][0].T
        yield name, self.others.lin.weight, weights[name][1].T
        yield f"{name}.bias", self.own.bias, weights[f"{name}.bias"]
        yield from twins.norm_places(name, self.norm, weights)


class Twin(torch.nn.Module):
    """The network that one of our models describes."""

    def __init__(self, model, inputs, outputs):
        super().__init__()
        self.model, self.name, linear = model, type(model).__name__, torch.nn.Linear
        hidden = getattr(model, "hidden", 0)
        if self.name == "GCN":
            sizes = itertools.pairwise([inputs, *[hidden] * (model.layers - 1), outputs])
            if model.propagation == "chebyshev":
                terms = (model.degree or 2) + 1
                layers = [pyg.ChebConv(*size, terms, bias=model.bias) for size in sizes]
            else:
                layers = [pyg.GCNConv(*size, cached=True, bias=model.bias) for size in sizes]
        elif self.name == "SGC":
            layers = [pyg.SGConv(inputs, outputs, model.hops, cached=True)]
        elif self.name == "ResidualGCN":
            self.first_norm = torch.nn.LayerNorm(hidden)
            blocks = [_ResidualBlock(hidden) for _ in range(model.layers)]
            layers = [linear(inputs, hidden), linear(hidden, outputs), *blocks]
        elif self.name == "GAT":
            layers = [
                pyg.GATConv(inputs, hidden, model.heads, dropout=model.dropout),
                pyg.GATConv(hidden * model.heads, outputs, dropout=model.dropout),
            ]
            for layer in layers:
                layer.register_propagate_forward_pre_hook(_drop_scored_features)
        else:
            layers = [linear(inputs, hidden), linear(hidden, outputs), *self._propagation(outputs)]
        self.layers = torch.nn.ModuleList(layers)

    def _propagation(self, outputs):
        model = self.model
        if self.name == "APPNP":
            return [pyg.APPNP(model.steps, model.alpha, cached=True)]
        if self.name == "GCNII":
            # All layers share one normalised adjacency, which `Problem` makes once.
            return [
                pyg.GCN2Conv(model.hidden, model.alpha, model.strength, i + 1, normalize=False)
                for i in range(model.layers)
            ]
        # PyG has no ChebNetII. Its products are as in the paper's code, with the scaling cached.
        self.values = torch.nn.Parameter(torch.ones(model.degree + 1))
        self.interpolation = torch.tensor(nn.models.chebnet_ii._interpolation(model.degree)).float()
        return [pyg.SimpleConv()]

    def places(self, weights):
        if self.name == "GCN":
            for i, layer in enumerate(self.layers):
                linears = layer.lins if isinstance(layer, pyg.ChebConv) else [layer.lin]
                for linear, matrix in zip(linears, weights[f"layer{i}"], strict=True):
                    yield f"layer{i}", linear.weight, matrix.T
                if self.model.bias:
                    yield f"layer{i}.bias", layer.bias, weights[f"layer{i}.bias"]
        elif self.name == "SGC":
            yield from twins.linear_places("linear", self.layers[0].lin, weights)
        elif self.name == "GAT":
            yield from self._attention_places(weights)
        else:
            first, last, *rest = self.layers
            yield from twins.linear_places(
                "input" if "input" in weights else "hidden", first, weights
            )
            yield from twins.linear_places("output", last, weights)
            if self.name == "GCNII":
                for i, layer in enumerate(rest):
                    yield f"layer{i}", layer.weight1, weights[f"layer{i}"]
            elif self.name == "ResidualGCN":
                yield from twins.norm_places("input", self.first_norm, weights)
                for i, block in enumerate(rest):
                    yield from block.places(f"layer{i}", weights)
            elif self.name == "ChebNetII":
                yield "filter", self.values, weights["filter"]

    def _attention_places(self, weights):
        """Our columns run over heads within a channel, and PyG's over channels within a head."""
        inputs = slice(None)
        for i, layer in enumerate(self.layers):
            name, (own, other) = f"layer{i}", weights[f"layer{i}.attention"]
            columns = np.arange(own.size).reshape(own.shape).T.ravel()
            yield name, layer.lin.weight, weights[name][inputs][:, columns].T
            yield f"{name}.attention", layer.att_dst, own.T
            yield f"{name}.attention", layer.att_src, other.T
            yield f"{name}.bias", layer.bias, weights[f"{name}.bias"][columns]
            inputs = columns

    def drop(self, x):
        """Dropout, on the stored values alone if `x` is sparse."""
        if not self.training:
            return x
        if x.layout == torch.strided:
            return functional.dropout(x, self.model.dropout)
        values = functional.dropout(x.values(), self.model.dropout)
        if x.layout == torch.sparse_coo:
            return torch.sparse_coo_tensor(x.indices(), values, x.shape, is_coalesced=True)
        return torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)

    def forward(self, x, *graph):
        if self.name == "SGC":
            return self.layers[0](x, *graph)
        if self.name in ("GCN", "GAT"):
            activation = functional.relu if self.name == "GCN" else functional.elu
            for i, layer in enumerate(self.layers):
                x = layer(self.drop(activation(x) if i else x), *graph)
            return x
        first, last, *rest = self.layers
        if self.name == "ResidualGCN":
            x = self.drop(self.first_norm(first(x)).relu_())
            for block in rest:
                x = x + self.drop(block(x, *graph))
            return last(x)
        x = start = first(self.drop(x)).relu()
        if self.name == "GCNII":
            for layer in rest:
                x = layer(self.drop(x), start, *graph).relu()
            return last(self.drop(x))
        x = last(self.drop(x))
        if self.name == "APPNP":
            return rest[0](x, *graph)
        x = functional.dropout(x, self.model.filter_dropout, self.training)
        terms = [x, -rest[0](x, *graph)]
        while len(terms) < len(self.values):
            terms.append(-2 * rest[0](terms[-1], *graph) - terms[-2])
        return sum(
            c * term for c, term in zip(self.values.relu() @ self.interpolation, terms, strict=True)
        )


class Problem:
    """A data set in one form of tensors."""

    def __init__(self, model, d, graph_form, feature_form):
        self.model = model
        operator = dict.fromkeys(["GCNII", "ResidualGCN"], "renormalized_adjacency")
        operator["ChebNetII"] = "normalized_adjacency"
        matrix = getattr(d.graph, operator.get(type(model).__name__, "adjacency"))().tocsr()
        edges = torch.from_numpy(np.array(matrix.tocoo().coords, np.int64))
        weights = [torch.from_numpy(matrix.data).float()] * (type(model).__name__ in operator)
        self.graph = [csr_tensor(matrix)] if graph_form == "csr" else [edges, *weights]
        if getattr(model, "propagation", None) == "chebyshev":
            # No edge weights, no batch, and the eigenvalue that our fit spends time on finding.
            self.graph += [None, None, torch.tensor(sg.lambda_max(d.graph.laplacian()))]
        if feature_form == "dense":
            self.x = torch.tensor(
                d.features.toarray() if sparse.issparse(d.features) else d.features
            )
        else:
            self.x = csr_tensor(d.features)
            self.x = self.x.to_sparse_coo().coalesce() if feature_form == "coo" else self.x
        self.y, self.train, self.validation = map(torch.tensor, (d.labels, d.train, d.validation))

    def fit(self, start, epochs):
        """Train from our weights, with any validation at every epoch, and return its best loss."""
        torch.manual_seed(0)
        network = self.network = Twin(self.model, self.x.shape[1], int(self.y.max()) + 1)
        optimizer = twins.start_training(network, self.model, start)
        best, best_loss = None, np.inf
        for _ in range(epochs):
            optimizer.zero_grad()
            network.train()
            self._loss(self.train).backward()
            optimizer.step()
            if not len(self.validation):
                continue
            network.eval()
            with torch.no_grad():
                validation_loss = self._loss(self.validation).item()
            if validation_loss < best_loss:
                best_loss, best = validation_loss, copy.deepcopy(network.state_dict())
        network.load_state_dict(best or network.state_dict())
        return best_loss

    def scores(self):
        """Of every node, by the network of the last fit."""
        return self.network(self.x, *self.graph)

    def _loss(self, rows):
        return functional.cross_entropy(self.scores()[rows], self.y[rows])


def fastest(model, d, start):
    """The forms of the graph and of the features with which epochs are fastest."""
    found = []
    for form in itertools.product(
        ["csr", "edges"], ["csr", "coo", "dense"] if sparse.issparse(d.features) else ["dense"]
    ):
        problem = Problem(model, d, *form)
        try:
            problem.fit(start, 1)
            # Quick forms get more epochs, so that noise does not choose among them.
            once = _timed(problem, start, 1)
            epochs = int(np.clip(PROBE_SECONDS / once, 2, 40))
            seconds = min(_timed(problem, start, epochs) for _ in range(2))
        except RuntimeError, NotImplementedError, ValueError, AssertionError, IndexError:
            continue  # This layer does not take this form.
        found.append((seconds / epochs, form))
    return min(found)[1]


def _timed(problem, start, epochs):
    return timed(lambda: problem.fit(start, epochs))[0]
