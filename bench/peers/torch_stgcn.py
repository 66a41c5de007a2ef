"""ST-GCN's twin in plain PyTorch, on 2-D convolutions over (frames, nodes)."""

import numpy as np
import torch
from torch.nn import functional

from bench.peers import twins


def _norm_places(name, norm, weights):
    yield from twins.norm_places(name, norm, weights)
    yield f"{name}.statistics", norm.running_mean, weights[f"{name}.statistics"][0]
    yield f"{name}.statistics", norm.running_var, weights[f"{name}.statistics"][1]


class Normalized(torch.nn.Sequential):
    """A convolution over `frames`, then a batch norm."""

    def __init__(self, inputs, outputs, frames=1, stride=1):
        shape = (frames, 1), (stride, 1), (frames // 2, 0)
        super().__init__(
            torch.nn.Conv2d(inputs, outputs, *shape, bias=False), torch.nn.BatchNorm2d(outputs)
        )

    def places(self, name, weights):
        convolution, norm = self
        by_frame = weights[name].reshape(convolution.kernel_size[0], -1, convolution.out_channels)
        yield name, convolution.weight, by_frame.T
        yield from _norm_places(name, norm, weights)


class Block(torch.nn.Module):
    """Space, then time. A block after the first halves the frames, and adds its input."""

    def __init__(self, model, subsets, inputs, width, *, is_first):
        super().__init__()
        self.subsets, self.rate, self.is_first = subsets, model.dropout, is_first
        self.mask = torch.nn.Parameter(torch.ones(subsets.shape))
        self.space = Normalized(inputs * len(subsets), width)
        self.time = Normalized(width, width, model.kernel, 1 if is_first else 2)
        self.skip = None if is_first or inputs == width else Normalized(inputs, width)

    def places(self, name, weights):
        mask = np.ones(self.mask.shape, np.float32)
        mask[self.subsets.numpy() != 0] = weights[f"{name}.mask"]
        yield f"{name}.mask", self.mask, mask
        for part, layer in self.named_children():
            yield from layer.places(f"{name}.{part}", weights)

    def forward(self, x):
        y = torch.einsum("kvw,sctw->skctv", self.subsets * self.mask, x).flatten(1, 2)
        y = self.space(y.contiguous(memory_format=torch.channels_last)).relu()
        y = functional.dropout(self.time(y), self.rate, self.training)
        if not self.is_first:
            y = y + (self.skip(x[:, :, ::2]) if self.skip else x[:, :, ::2])
        return y.relu()


class SkeletonNetwork(torch.nn.Module):
    """A norm of each node's channels, the blocks, and a dense layer on their mean."""

    def __init__(self, model, graph, shape, outputs):
        super().__init__()
        subsets = torch.tensor(np.array([part.toarray() for part in model.subsets(graph)])).float()
        widths = [shape[2], *model.channels]
        self.norm = torch.nn.BatchNorm1d(shape[0] * shape[2])
        self.blocks = torch.nn.Sequential(
            *(
                Block(model, subsets, widths[i], width, is_first=not i)
                for i, width in enumerate(model.channels)
            )
        )
        self.output = torch.nn.Linear(widths[-1], outputs)

    def places(self, weights):
        yield from _norm_places("input", self.norm, weights)
        for i, block in enumerate(self.blocks):
            yield from block.places(f"block{i}", weights)
        yield from twins.linear_places("output", self.output, weights)

    def forward(self, x):
        nodes = x.shape[1]
        x = self.norm(x.swapaxes(2, 3).flatten(1, 2)).unflatten(1, (nodes, -1))
        return self.output(self.blocks(x.permute(0, 2, 3, 1)).mean((2, 3)))
