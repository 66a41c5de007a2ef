"""The labelled data under $SPECGCN_DATA, as specgcn takes it."""

import functools
import itertools
import os
from pathlib import Path

import numpy as np
from scipy import sparse

import specgcn as sg
from specgcn.datasets import Dataset

SKELETON_FRAMES = 16
MNIST_VALIDATION = 5_000


def root():
    """The folder of real data."""
    return Path(os.environ["SPECGCN_DATA"])


@functools.cache
def planetoid(name):
    """With feature rows that sum to 1, as in the papers."""
    return sg.datasets.planetoid(name, root() / "planetoid", normalize=True)


def _matrix(arrays, prefix):
    indices, indptr, shape = (arrays[f"{prefix}_{part}"] for part in ("indices", "indptr", "shape"))
    data = arrays.get(f"{prefix}_data", np.ones(len(indices)))
    return sparse.csr_array((data.astype(np.float32), indices, indptr), tuple(shape))


def labelled(name, split=0):
    """With a public split if there is one, or else a seeded one of 60, 20 and 20 percent."""
    arrays = dict(np.load(root() / f"labelled/{name}.npz"))
    graph = sg.Graph(_matrix(arrays, "adj"), directed=name.endswith("_directed"))
    n, rng = graph.n_nodes, np.random.default_rng(split)
    if "train_masks" in arrays:
        rows = [np.flatnonzero(arrays[f"{part}_masks"][split]) for part in ("train", "val", "test")]
    else:
        rows = map(np.sort, np.split(rng.permutation(n), [6 * n // 10, 8 * n // 10]))
    # A graph with no features gets a constant one, so that only its edges can teach.
    features = _matrix(arrays, "feat") if "feat_indptr" in arrays else np.ones((n, 1), np.float32)
    return Dataset(graph, features, arrays["labels"], *rows)


def twitch():
    """Seven graphs by name, each with 80 and 20 percent of its nodes to train and validate on."""
    arrays, graphs = dict(np.load(root() / "labelled/twitch.npz")), {}
    adjacency, features, ends = _matrix(arrays, "adj"), _matrix(arrays, "feat"), arrays["graph_ptr"]
    for name, first, last in zip(arrays["graph_names"], ends[:-1], ends[1:], strict=True):
        nodes, order = slice(first, last), np.random.default_rng(0).permutation(last - first)
        rows = map(np.sort, np.split(order, [8 * len(order) // 10]))
        graph = sg.Graph(adjacency[nodes, nodes])
        graphs[str(name)] = Dataset(
            graph, features[nodes], arrays["labels"][nodes], *rows, np.sort(order)
        )
    return graphs


def mutag():
    """188 molecules: the one-hot atoms of each, their labels from 0, and their graphs."""
    arrays = dict(np.load(root() / "labelled/mutag.npz"))
    adjacency, atoms = _matrix(arrays, "adj"), _matrix(arrays, "feat").toarray()
    parts = [slice(*ends) for ends in itertools.pairwise(arrays["graph_ptr"])]
    labels = np.unique_inverse(arrays["labels"]).inverse_indices
    return [atoms[part] for part in parts], labels, [sg.Graph(adjacency[p, p]) for p in parts]


@functools.cache
def mnist():
    """On the 8-nearest-neighbour graph of the pixels. The last training images validate."""
    arrays = np.load(root() / "signals/mnist.npz")
    images = np.concatenate([arrays["train_images"], arrays["test_images"]]).reshape(-1, 784)
    labels = np.concatenate([arrays["train_labels"], arrays["test_labels"]])
    rows = np.split(np.arange(70_000), [60_000 - MNIST_VALIDATION, 60_000])
    graph = sg.graphs.knn(np.argwhere(np.ones((28, 28))), 8)
    return Dataset(graph, images / np.float32(255), labels, *rows)


def utkinect():
    """Joint positions about the body's mean place, and their velocities. Also the centre joint."""
    arrays = dict(np.load(root() / "signals/utkinect.npz"))
    center, sequences = int(arrays["center"]), []
    for joints in np.split(arrays["joints"], arrays["seq_ptr"][1:-1]):
        joints = joints[np.linspace(0, len(joints) - 1, SKELETON_FRAMES).round().astype(int)]
        channels = [joints - joints[:, center].mean(axis=0), np.gradient(joints, axis=0)]
        sequences.append(np.concatenate(channels, axis=2).swapaxes(0, 1))
    graph = sg.Graph.from_edges(*arrays["bones"].T)
    rows = arrays["train_idx"], np.zeros(0, int), arrays["test_idx"]
    return Dataset(graph, np.array(sequences, np.float32), arrays["labels"], *rows), center
