"""The Planetoid files, from a folder and from a server on loopback, and quick accuracy checks."""

import pickle
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pooch
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import specgcn as sg
from specgcn import nn


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Make a folder the source of downloads, with a cache of the test's own."""
    servers = []

    def start(folder):
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(sg.datasets, "_SOURCE", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(
    ("name", "shape", "edges", "classes", "train", "absent"),
    [
        ("cora", (2708, 1433), 5278, 7, 140, 0),
        ("Citeseer", (3327, 3703), 4552 + 124, 6, 120, 15),
        ("pubmed", (19717, 500), 44324 + 3, 3, 60, 0),
    ],
)
def test_the_published_sizes(data, name, shape, edges, classes, train, absent):
    d = sg.datasets.planetoid(name, data / "planetoid", normalize=True)
    assert (d.features.shape, d.features.dtype, d.graph.n_edges) == (shape, np.float32, edges)
    assert (d.labels.max() + 1, np.sum(d.labels == -1)) == (classes, absent)
    assert [len(rows) for rows in d[3:]] == [train, 500, 1000]
    assert_allclose(d.features.sum(axis=1), d.labels >= 0, rtol=1e-5)
    # Test rows in the wrong order would not share their neighbours' labels.
    links = d.graph.adjacency().tocsr()[d.test].tocoo()
    assert np.mean(d.labels[d.test[links.row]] == d.labels[links.col]) > 0.7


def test_a_download_is_kept(data, serve, tmp_path):
    serve(data / "planetoid")
    expected = sg.datasets.planetoid("cora", data / "planetoid").labels
    assert_array_equal(sg.datasets.planetoid("cora").labels, expected)
    serve(tmp_path)
    assert_array_equal(sg.datasets.planetoid("cora").labels, expected)


@pytest.mark.parametrize("downloaded", [False, True])
def test_a_changed_file_is_never_unpickled(serve, tmp_path, monkeypatch, downloaded):
    for part in ("y", "allx", "ally", "tx", "ty", "graph", "test.index"):
        (tmp_path / f"ind.cora.{part}").write_bytes(pickle.dumps([1]))
    monkeypatch.setattr(pickle, "loads", lambda *_, **__: pytest.fail("unpickled"))
    serve(tmp_path)
    with pytest.raises(ValueError, match="hash"):
        sg.datasets.planetoid("cora", None if downloaded else tmp_path)


@pytest.mark.parametrize(
    ("model", "name", "seeds", "least"),
    [
        (nn.GCN(), "cora", 10, 80.5),
        (nn.GCN(), "citeseer", 10, 69.3),
        (nn.GCN(), "pubmed", 5, 78.0),
        (nn.GCN(propagation="chebyshev"), "cora", 10, 80.2),
        (nn.SGC(), "cora", 2, 80.0),
        (nn.APPNP(), "cora", 3, 82.5),
        (nn.GAT(), "cora", 3, 82.0),
    ],
    ids=str,
)
def test_accuracy_near_the_papers(data, model, name, seeds, least):
    d, scores = sg.datasets.planetoid(name, data / "planetoid", normalize=True), []
    for seed in range(seeds):
        clf = nn.NodeClassifier(model, random_state=seed)
        clf.fit(d.features, d.labels, d.graph, train=d.train, validation=d.validation)
        scores.append(np.mean(clf.predict(d.features, d.graph)[d.test] == d.labels[d.test]))
    assert 100 * np.mean(scores) >= least


def test_a_short_run_of_the_deep_chebnet_on_mnist(data):
    arrays = np.load(data / "signals/mnist.npz")
    images, labels = (
        arrays["train_images"][:6000].reshape(-1, 784) / np.float32(255),
        arrays["train_labels"],
    )
    graph = sg.graphs.knn(np.argwhere(np.ones((28, 28))), 8)
    clf = nn.SignalClassifier(nn.ChebNet(), max_epochs=2).fit(images[:5000], labels[:5000], graph)
    assert np.mean(clf.predict(images[5000:], graph) == labels[5000:6000]) > 0.92


def test_the_files_open_without_the_modules_that_they_name(data, monkeypatch):
    for module in ("scipy.sparse.csr", "numpy.core.multiarray"):
        monkeypatch.setitem(sys.modules, module, None)
    assert sg.datasets.planetoid("cora", data / "planetoid").features.nnz == 49_216
