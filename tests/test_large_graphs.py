"""Scoring in pieces, and computing only what some rows need."""

import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse as sp
from learners import NODE_MODELS, communities, needs_laplacian
from numpy.testing import assert_allclose, assert_array_equal
from samples import awkward, directed, signal

import specgcn as sg
from specgcn import _core, nn
from specgcn._inputs.matrices import entries_of
from specgcn.nn import piecewise

pytestmark = pytest.mark.filterwarnings("ignore:.*constant:UserWarning")


def in_small_pieces(monkeypatch):
    monkeypatch.setattr(piecewise, "MOST_WHOLE_ROWS", 100)
    monkeypatch.setattr(piecewise, "PIECE_ROWS", 70)


@pytest.mark.parametrize("kind", ["dense", "wide", "sparse", "directed"])
@pytest.mark.parametrize("model", NODE_MODELS, ids=str)
def test_pieces_and_rows_give_what_the_whole_does(model, kind, monkeypatch):
    graph, X, y = communities(n=600)
    if kind == "directed" and not needs_laplacian(model):
        graph = sg.Graph(sp.triu(graph.adjacency().tocsr()), directed=True)
    X = X.astype(float) @ signal((8, 40)) / 3 if kind == "wide" else X.astype(float)
    X = sp.csr_array(X.clip(0)) if kind == "sparse" else X
    results, rows = [], np.array([599, *range(0, 600, 4), 8])
    for _ in range(2):
        clf = nn.NodeClassifier(model, max_epochs=2).fit(X, y, graph, validation=range(150))
        whole = clf.predict_proba(X, graph)
        for some in (rows, rows[:2]):
            assert_allclose(clf.predict_proba(X, graph, rows=some), whole[some], atol=1e-10)
        results.append([whole, clf.transform(X, graph), clf.history_["validation_loss"]])
        in_small_pieces(monkeypatch)
    for plain, pieced in zip(*results, strict=True):
        assert_allclose(pieced, plain, atol=1e-10)


@pytest.mark.parametrize(
    ("model", "most"),
    [(nn.GraphSAGE(64), 1), (nn.GCN(64), 0), (nn.APPNP(), 0), (nn.ResidualGCN(64, 2), 2)],
    ids=str,
)
def test_only_what_a_product_reads_is_held_whole(model, most, monkeypatch):
    graph, X = sg.graphs.grid(40, 40), signal((1600, 4), "float32")
    clf = nn.NodeClassifier(model, max_epochs=1).fit(X, X[:, 0] > 0, graph)
    in_small_pieces(monkeypatch)
    tracemalloc.start()
    try:
        monkeypatch.setattr(_core, "recycle_blocks", lambda on: None)  # Then NumPy owns each array.
        clf.predict(X, graph)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (most + 0.7) * 1600 * 64 * 4


@pytest.mark.parametrize("model", [model for model in NODE_MODELS if model.depth], ids=str)
def test_a_batch_and_its_rows_never_assemble_the_whole_operator(model, monkeypatch):
    graph, X, sizes = sg.graphs.grid(70, 70), signal((4900, 3)), []
    run = _core.run
    monkeypatch.setattr(
        sg.Operator, "tocsr", None if not isinstance(model, nn.GAT) else sg.Operator.tocsr
    )
    monkeypatch.setattr(
        _core, "run", lambda *given: sizes.append(given[2].shape[-2]) or run(*given)
    )
    features = (
        sp.csr_array(X) if isinstance(model, nn.SGC) else X
    )  # Dense ones are propagated once.
    clf = nn.NodeClassifier(model, batch_size=1, max_epochs=1)
    clf.fit(features, np.arange(4900) % 2, graph, train=[0, 2485]).predict(
        features, graph, rows=[9]
    )
    assert max(sizes, default=0) < 4900


@dataclass(frozen=True)
class Joined(nn.Model):
    """It uses what depends on no weight as an array, and has a context of its own."""

    depth = 1

    def prepare(self, X, graph, constants):
        return X, [nn.Polynomials(graph.random_walk())]

    def batch(self, X, context, rows, seed):
        return X, context, rows

    def forward(self, tape, X, context, outputs):
        both = np.hstack([X, 0.5 * tape(nn.layers.propagate, X, stack=context[0])])
        return tape(nn.layers.dense, both, tape.weight("W", (both.shape[1], outputs)))


def test_a_model_of_ones_own_works_in_pieces_and_on_whole_graphs(monkeypatch):
    graph, X, y = communities()
    clf = nn.NodeClassifier(Joined(), max_epochs=2).fit(X, y, graph)
    whole = clf.predict_proba(X, graph)
    in_small_pieces(monkeypatch)
    assert_allclose(clf.predict_proba(X, graph), whole, atol=1e-6)
    pooled = nn.GraphClassifier(Joined()).fit([X, -X], [0, 1], [graph, graph])
    assert pooled.predict([-X, X], [graph, graph]).tolist() == [1, 0]
    with pytest.raises(ValueError, match="call fit"):
        pooled.set_params(pooling="max").partial_fit([X, -X], [0, 1], [graph, graph])


@pytest.mark.parametrize("weighted", [False, True])
def test_a_block_is_scipys_slice(weighted):
    graph, other = sg.Graph(awkward(weighted, 200)), sg.Graph(directed(), directed=True)
    operators = graph.laplacian("rw").T, graph.adjacency(), other.renormalized_adjacency().T
    for operator in (*operators, -2 * graph.laplacian()):
        n, backend = operator.shape[0], operator.backend
        rows = np.random.default_rng(0).integers(n, size=n)
        for columns in (None, np.unique(rows[::2]), rows[:0]):
            found = entries_of(_core.block(backend.core, rows, columns, backend.definition.factor))
            expected = operator.tocsr()[rows][:, slice(None) if columns is None else columns]
            assert_array_equal(found.toarray(), expected.toarray())
    for rows, columns in (([200], None), ([0], [3, 3]), ([0], [200]), ([0], [-1])):
        with pytest.raises(ValueError, match=r"range|ascend"):
            _core.block(
                graph.adjacency().backend.core, np.array(rows), columns and np.array(columns)
            )
