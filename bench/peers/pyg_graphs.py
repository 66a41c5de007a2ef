"""PyG's twin of `GraphClassifier` on a `GCN` or a `ResidualGCN`.

Each graph's edges are normalised once, before training. A batch is joined from ready tensors,
without the work that PyG's `DataLoader` does for each graph.
"""

import numpy as np
import torch
import torch_geometric.nn as pyg
from torch.nn import functional

from bench.peers import pyg_models, twins

BATCH_SIZE = 32
POOLS = {"sum": pyg.global_add_pool, "mean": pyg.global_mean_pool, "max": pyg.global_max_pool}


class Twin(torch.nn.Module):
    def __init__(self, estimator, weights):
        super().__init__()
        first = weights.get("input", weights["layer0"])
        self.on_nodes = pyg_models.Twin(estimator.model, first.shape[-2], estimator.width)
        for layer in self.on_nodes.modules():
            if isinstance(layer, pyg.GCNConv):
                layer.normalize = False
        self.output = torch.nn.Linear(*weights["pooling.output"].shape)
        self.pool = POOLS[estimator.pooling]
        self.divisor = float(weights["pooling.nodes"]) if estimator.pooling == "sum" else 1

    def places(self, weights):
        yield from self.on_nodes.places(weights)
        yield from twins.linear_places("pooling.output", self.output, weights)

    def forward(self, parts):
        features, edges, weights = zip(*parts, strict=True)
        sizes = torch.tensor([len(x) for x in features])
        counts = torch.tensor([len(each) for each in weights])
        edges = torch.cat(edges, 1) + (sizes.cumsum(0) - sizes).repeat_interleave(counts)
        x = self.on_nodes(torch.cat(features), edges, torch.cat(weights)).relu()
        return self.output(self.pool(x, torch.repeat_interleave(sizes), len(sizes)) / self.divisor)


def tensors(features, graphs):
    """The features, edges and normalised weights of each graph."""
    entries = (graph.renormalized_adjacency().tocsr().tocoo() for graph in graphs)
    return [
        (torch.tensor(x), torch.tensor(np.array(P.coords, np.int64)), torch.tensor(P.data).float())
        for x, P in zip(features, entries, strict=True)
    ]


def probabilities(estimator, start, parts, labels, train, test):
    """Train as `estimator` would from the weights `start`, and predict the graphs `test`."""
    torch.manual_seed(estimator.random_state)
    network, labels = Twin(estimator, start), torch.tensor(labels)
    optimizer = twins.start_training(network, estimator.model, start)
    for _ in range(estimator.max_epochs):
        shuffled = torch.tensor(train)[torch.randperm(len(train))]
        for rows in shuffled.tensor_split(-(-len(train) // BATCH_SIZE)):
            optimizer.zero_grad()
            scores = network([parts[row] for row in rows.tolist()])
            functional.cross_entropy(scores, labels[rows]).backward()
            optimizer.step()
    with torch.no_grad():
        return np.array(network.eval()([parts[row] for row in test]).softmax(1).numpy())


def ten_folds(runs, features, labels, graphs):
    """The call that trains each run and returns the mean accuracy. Its tensors are ready."""
    parts = tensors(features, graphs)

    def accuracy(estimator, start, train, test):
        found = probabilities(estimator, start, parts, labels, train, test)
        return np.mean(found.argmax(axis=1) == labels[test])

    return lambda: 100 * float(np.mean([accuracy(*run) for run in runs]))
