"""GraphSAGE on PyG's layers, in mini-batches.

PyG's own samplers need compiled extras that are not on PyPI, so it is handed specgcn's samples.
"""

import copy

import numpy as np
import torch
import torch_geometric.nn as pyg
from scipy import sparse
from torch.nn import functional

from bench.peers import twins
from bench.peers.pyg_models import csr_tensor
from specgcn import _core
from specgcn._inputs.matrices import entries_of


class Network(torch.nn.Module):
    """With the max aggregator, a dense layer comes before the pooling."""

    def __init__(self, model, inputs, outputs):
        super().__init__()
        widths, pooled = [inputs] + [model.hidden] * (model.depth - 1), model.aggregator == "max"
        self.pools = torch.nn.ModuleList(
            torch.nn.Linear(width, model.pool_width) for width in widths if pooled
        )
        self.layers = torch.nn.ModuleList(
            pyg.SAGEConv(
                (model.pool_width if pooled else width, width), model.hidden, model.aggregator
            )
            for width in widths
        )
        self.output = torch.nn.Linear(model.hidden, outputs)
        for name, parameter in self.named_parameters():
            if name.endswith("bias"):  # As ours start.
                torch.nn.init.zeros_(parameter)

    def places(self, weights):
        for i, layer in enumerate(self.layers):
            own, others = f"layer{i}.own", f"layer{i}.neighbours"
            yield own, layer.lin_r.weight, weights[own].T
            yield others, layer.lin_l.weight, weights[others][0].T
            yield f"{own}.bias", layer.lin_l.bias, weights[f"{own}.bias"]
        for i, pool in enumerate(self.pools):
            yield from twins.linear_places(f"layer{i}.pool", pool, weights)
        yield from twins.linear_places("output", self.output, weights)

    def forward(self, x, blocks):
        for i, (layer, (graph, count)) in enumerate(zip(self.layers, blocks, strict=True)):
            sources = self.pools[i](x).relu() if self.pools else x
            x = functional.normalize(layer((sources, x[:count]), graph).relu())
        return self.output(x)


def _block(matrix):
    return csr_tensor(sparse.csr_array(matrix, dtype=bool)), matrix.shape[0]


def _dense(features):
    return torch.as_tensor(features.toarray() if sparse.issparse(features) else features)


class Classifier:
    """Trains as it is made, by the model's recipe, and from our weights if `start` has them."""

    def __init__(self, model, d, seed, max_epochs=None, start=None):
        torch.manual_seed(seed)
        self.model, rng, recipe = model, np.random.default_rng(seed), model.recipe
        x, y = _dense(d.features), torch.tensor(d.labels)
        self.network = network = Network(model, x.shape[1], int(y.max()) + 1)
        if start:
            optimizer = twins.start_training(network, model, start)
        else:
            optimizer = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
        whole = [_block(d.graph.adjacency().tocsr())] * model.depth if len(d.validation) else None
        best, best_loss, waited = None, np.inf, 0
        for _ in range(max_epochs or recipe.max_epochs):
            losses = []
            for rows in np.array_split(
                rng.permutation(d.train), -(-len(d.train) // recipe.batch_size)
            ):
                blocks, nodes = [], rows
                for fanout in reversed(model.samples):
                    mean, nodes = _core.sample_neighbours(
                        d.graph.matrix, nodes, fanout, rng.integers(2**62)
                    )
                    blocks.insert(0, _block(entries_of(mean)))
                optimizer.zero_grad()
                loss = functional.cross_entropy(
                    network(x.index_select(0, torch.from_numpy(nodes)), blocks), y[rows]
                )
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
            self.loss = np.mean(losses)
            if whole:
                with torch.no_grad():
                    loss = functional.cross_entropy(
                        network(x, whole)[d.validation], y[d.validation]
                    )
                if loss < best_loss:
                    best, best_loss, waited = copy.deepcopy(network.state_dict()), loss, 0
                elif (waited := waited + 1) >= recipe.patience:
                    break
        network.load_state_dict(best or network.state_dict())

    @torch.no_grad()
    def scores(self, features, graph):
        """With all neighbours."""
        blocks = [_block(graph.adjacency().tocsr())] * self.model.depth
        return self.network(_dense(features), blocks)

    def predict(self, features, graph):
        """The class with the highest score."""
        return self.scores(features, graph).argmax(dim=1).numpy()


class Problem:
    """A data set whose features are a dense tensor already."""

    def __init__(self, model, d):
        self.model, self.d = model, d._replace(features=_dense(d.features))

    def fit(self, start, epochs):
        """Train from our weights, and return the last epoch's loss."""
        self.classifier = Classifier(self.model, self.d, 0, epochs, start)
        self.network = self.classifier.network
        return self.classifier.loss

    def scores(self):
        """Of every node, by the network of the last fit."""
        return self.classifier.scores(self.d.features, self.d.graph)
