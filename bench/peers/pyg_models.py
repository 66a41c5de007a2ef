"""PyG's twin of each model on nodes, and the loop that trains it.

A twin can take its graph as a cached CSR tensor or as an edge list, and its features as a dense or
a sparse tensor. `fastest` tries each form that works.
"""

import copy
import itertools
import time
import warnings

import numpy as np
import torch
import torch_geometric.nn as pyg
from scipy import sparse
from torch.nn import functional

from specgcn import nn

warnings.filterwarnings("ignore", ".*[Ss]parse.*")
PROBE_SECONDS = 0.2


def csr_tensor(matrix):
    """A float32 CSR tensor."""
    parts = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype("f")
    return torch.sparse_csr_tensor(*map(torch.from_numpy, parts), matrix.shape)


class Twin(torch.nn.Module):
    """The network that one of our models describes."""

    def __init__(self, model, inputs, outputs):
        super().__init__()
        self.model, self.name, linear = model, type(model).__name__, torch.nn.Linear
        hidden = getattr(model, "hidden", 0)
        if self.name == "GCN":
            sizes = itertools.pairwise([inputs, *[hidden] * (model.layers - 1), outputs])
            if model.propagation == "chebyshev":
                layers = [
                    pyg.ChebConv(*size, (model.degree or 2) + 1, bias=False) for size in sizes
                ]
            else:
                layers = [pyg.GCNConv(*size, cached=True, bias=False) for size in sizes]
        elif self.name == "SGC":
            layers = [pyg.SGConv(inputs, outputs, model.hops, cached=True)]
        elif self.name == "GAT":
            layers = [
                pyg.GATConv(inputs, hidden, model.heads, dropout=model.dropout),
                pyg.GATConv(hidden * model.heads, outputs, dropout=model.dropout),
            ]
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
        self.interpolation = torch.tensor(nn.remedies._interpolation(model.degree)).float()
        return [pyg.SimpleConv()]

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
        x = start = first(self.drop(x)).relu()
        if self.name == "GCNII":
            for layer in rest:
                x = layer(self.drop(x), start, *graph).relu()
            return last(self.drop(x))
        x = last(self.drop(x))
        if self.name == "APPNP":
            return rest[0](x, *graph)
        terms = [x := self.drop(x), -rest[0](x, *graph)]
        while len(terms) < len(self.values):
            terms.append(-2 * rest[0](terms[-1], *graph) - terms[-2])
        return sum(
            c * term for c, term in zip(self.values.relu() @ self.interpolation, terms, strict=True)
        )


class Problem:
    """A data set in one form of tensors."""

    def __init__(self, model, d, graph_form, feature_form):
        self.model = model
        operator = {"GCNII": "renormalized_adjacency", "ChebNetII": "normalized_adjacency"}
        matrix = getattr(d.graph, operator.get(type(model).__name__, "adjacency"))().tocsr()
        edges = torch.from_numpy(np.array(matrix.tocoo().coords, np.int64))
        weights = [torch.from_numpy(matrix.data).float()] * (type(model).__name__ in operator)
        self.graph = [csr_tensor(matrix)] if graph_form == "csr" else [edges, *weights]
        if feature_form == "dense":
            self.x = torch.tensor(
                d.features.toarray() if sparse.issparse(d.features) else d.features
            )
        else:
            self.x = csr_tensor(d.features)
            self.x = self.x.to_sparse_coo().coalesce() if feature_form == "coo" else self.x
        self.y, self.train, self.validation = map(torch.tensor, (d.labels, d.train, d.validation))

    def fit(self, epochs):
        """Train with validation at every epoch, and return the best validation loss."""
        torch.manual_seed(0)
        network, recipe = (
            Twin(self.model, self.x.shape[1], int(self.y.max()) + 1),
            self.model.recipe,
        )
        optimizer = torch.optim.Adam(
            network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )
        best_loss = np.inf
        for _ in range(epochs):
            optimizer.zero_grad()
            loss = self._loss(network.train(), self.train)
            loss.backward()
            optimizer.step()
            with torch.no_grad():
                validation_loss = self._loss(network.eval(), self.validation).item()
            if validation_loss < best_loss:
                best_loss, best = validation_loss, copy.deepcopy(network.state_dict())
        network.load_state_dict(best)
        return best_loss

    def _loss(self, network, rows):
        return functional.cross_entropy(network(self.x, *self.graph)[rows], self.y[rows])


def fastest(model, d):
    """The `Problem` whose epochs are fastest, and the name of its form."""
    found = []
    for form in itertools.product(
        ["csr", "edges"], ["csr", "coo", "dense"] if sparse.issparse(d.features) else ["dense"]
    ):
        problem = Problem(model, d, *form)
        try:
            problem.fit(1)
            # Quick forms get more epochs, so that noise does not choose among them.
            once = _timed(problem, 1)
            epochs = int(np.clip(PROBE_SECONDS / once, 2, 40))
            seconds = min(_timed(problem, epochs) for _ in range(2))
        except (RuntimeError, NotImplementedError, ValueError, AssertionError, IndexError):
            continue  # This layer does not take this form.
        found.append((seconds / epochs, form))
    form = min(found)[1]
    return Problem(model, d, *form), form


def _timed(problem, epochs):
    start = time.perf_counter()
    problem.fit(epochs)
    return time.perf_counter() - start
