"""A PyG-style model that needs no PyG. With `from torch_geometric.nn import ...` it is PyG's."""

import torch
from torch.nn import functional

from specgcn.torch import ChebConv, GCNConv


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = GCNConv(16, 32), ChebConv(32, 4, K=2)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


# Four communities whose features barely tell them apart, and 200 labelled nodes.
torch.manual_seed(0)
labels = torch.arange(4000) % 4
sources = torch.randint(4000, (20_000,))
targets = (sources + 4 * torch.randint(1000, (20_000,))) % 4000
edge_index = torch.stack([torch.cat([sources, targets]), torch.cat([targets, sources])])
x = torch.randn(4000, 16) + 0.7 * functional.one_hot(labels, 16)

network = Network()
optimizer = torch.optim.Adam(network.parameters(), 0.01, weight_decay=0.01)
for _ in range(60):
    optimizer.zero_grad()
    functional.cross_entropy(network(x, edge_index)[:200], labels[:200]).backward()
    optimizer.step()
accuracy = (network(x, edge_index).argmax(1) == labels)[200:].float().mean().item()
print(f"accuracy on the unlabelled nodes: {accuracy:.1%}")
