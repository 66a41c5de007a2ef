"""Estimators whose samples are whole graphs."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from learners import NODE_MODELS, Pass, molecules
from numpy.testing import assert_allclose
from samples import assert_same_bits, signal

import specgcn as sg
from specgcn import nn, reference
from specgcn.nn.fitting.whole_graphs import Pooled, as_union

FEATURES, KINDS, GRAPHS = molecules()
POOLINGS = "sum", "mean", "max"

pytestmark = pytest.mark.filterwarnings("ignore:.*constant:UserWarning")


def classifier(model=None, **options):
    return nn.GraphClassifier(model or nn.GCN(dropout=0), **{"max_epochs": 3} | options)


@pytest.mark.parametrize("model", NODE_MODELS, ids=str)
def test_any_node_model_learns_and_scores_each_graph_alone(model, tmp_path):
    marked = [X + np.float32(kind) for X, kind in zip(FEATURES, KINDS, strict=True)]
    clf = classifier(model, pooling="mean", max_epochs=15, batch_size=10, learning_rate=0.02)
    assert (
        clf.fit(marked, KINDS, GRAPHS, train=range(40)).score(
            marked, KINDS, GRAPHS, rows=range(40, 60)
        )
        > 0.9
    )
    marked = [X + signal(X.shape, "f") for X in marked]  # A constant would hide the spectrum.
    together = clf.transform(marked, GRAPHS)
    assert_allclose(clf.transform(marked[7:8], GRAPHS[7:8]), together[7:8], 1e-4, 1e-5)
    clf.save(tmp_path / "model")
    for copy in (nn.load(tmp_path / "model"), pickle.loads(pickle.dumps(clf))):
        assert (type(copy), copy.get_params()) == (nn.GraphClassifier, clf.get_params())
        assert_same_bits(copy.transform(marked, GRAPHS), together)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_the_network_is_its_formula(pooling):
    estimator = nn.GraphRegressor(nn.GCN(layers=1), pooling=pooling, width=5, max_epochs=3)
    weights = estimator.fit(features=FEATURES, y=KINDS, graphs=GRAPHS).weights_
    expected = []
    for X, graph in zip(FEATURES, GRAPHS, strict=True):
        P = reference.renormalized_adjacency(graph.adjacency().tocsr())
        H = (P @ X @ weights["layer0"][0] + weights["layer0.bias"]).clip(0)
        expected.append(getattr(H, pooling)(axis=0))
    expected = np.array(expected) / (np.mean([*map(len, FEATURES)]) if pooling == "sum" else 1)
    estimator.set_params(pooling="mean", width=2)  # These are for the next fit.
    assert_allclose(estimator.transform(FEATURES, GRAPHS), expected, atol=1e-6)
    scores = expected @ weights["pooling.output"] + weights["pooling.output.bias"]
    assert_allclose(
        estimator.predict(FEATURES, GRAPHS, [9, 2]), 0.5 + scores[[9, 2], 0] / 2, atol=1e-6
    )


@pytest.mark.parametrize("pooling", POOLINGS)
def test_the_gradient_is_the_derivative(pooling):
    union = as_union([signal(X.shape, seed=i) for i, X in enumerate(FEATURES)], GRAPHS, None)
    run = Pass(
        Pooled(nn.GCN(), pooling, 4, union.starts), union.features, union.graph, np.array([8, 1, 3])
    )
    cotangent, step = signal((3, 3)), 1e-7 * signal((1, 3, 16))
    ahead, behind = (
        run.scores(1, {"layer0": run.weights["layer0"] + sign * step}) for sign in (1, -1)
    )
    assert_allclose(
        np.vdot(run.gradients(cotangent, 1)["layer0"], step),
        np.vdot(cotangent, ahead - behind) / 2,
        1e-5,
    )


def test_a_sum_counts_nodes_in_larger_graphs_than_it_has_seen():
    sizes = np.arange(3, 60)
    graphs, ones = [*map(sg.graphs.ring, sizes)], [np.ones((n, 1)) for n in sizes]
    estimator = nn.GraphRegressor(nn.GCN(dropout=0), weight_decay=0, max_epochs=600).fit(
        ones[:30], sizes[:30], graphs[:30]
    )
    assert_allclose(estimator.predict(ones, graphs), sizes, atol=1)


def test_graphs_and_features_in_any_form_give_one_model():
    expected = classifier().fit(FEATURES, KINDS, GRAPHS).predict_proba(FEATURES, GRAPHS)
    named = [nx.relabel_nodes(graph.to_networkx(), "n{}".format) for graph in GRAPHS]
    frames = [
        pd.DataFrame(X, list(graph)).iloc[::-1] for X, graph in zip(FEATURES, named, strict=True)
    ]
    for features, graphs in (
        (frames, named),
        (
            [sp.csc_matrix(FEATURES[0]), *FEATURES[1:]],
            [graph.adjacency().tocsr() for graph in GRAPHS],
        ),
        (pd.Series(FEATURES), tuple(GRAPHS)),
    ):
        found = classifier().fit(features, 2 * KINDS - 1, graphs).predict_proba(features, graphs)
        assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_empty_lone_and_directed_graphs(pooling):
    graphs = [np.zeros((0, 0)), np.zeros((1, 1)), nx.DiGraph([(0, 1), (1, 2)])]
    features = [np.ones((n, 3), "f") for n in (0, 1, 3)]
    clf = classifier(pooling=pooling).fit(
        [*FEATURES, *features], [*KINDS, -1, -1, -1], [*GRAPHS, *graphs]
    )
    found = clf.transform(features, graphs)
    assert clf.classes_.tolist() == [-1, 0, 1]
    assert found.any(axis=1).tolist() == [False, True, True]
    assert_allclose(clf.transform(features[:1], graphs[:1]), found[:1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: classifier().fit(FEATURES[1:], KINDS, GRAPHS),
            ValueError,
            "59 items and graphs 60",
        ),
        (
            lambda: classifier().fit(FEATURES[::-1], KINDS, GRAPHS),
            ValueError,
            r"features\[0\] has shape",
        ),
        (
            lambda: classifier().fit([FEATURES[0], FEATURES[1][:, :2]], [0, 1], GRAPHS[:2]),
            ValueError,
            r"features\[1\] has 2 columns",
        ),
        (lambda: classifier().fit(FEATURES, KINDS, GRAPHS[0]), TypeError, "SignalClassifier"),
        (
            lambda: classifier().fit(np.vstack(FEATURES), KINDS, GRAPHS),
            TypeError,
            "an item for each graph",
        ),
        (lambda: classifier().fit(FEATURES[:1], [0], [np.tri(3)]), ValueError, r"graphs\[0\]"),
        (lambda: classifier(pooling="add").fit(FEATURES, KINDS, GRAPHS), ValueError, "'sum'"),
        (lambda: nn.GraphClassifier().fit(FEATURES, KINDS, GRAPHS), TypeError, r"nn.GCN\(\)"),
        (
            lambda: classifier(nn.ChebNet()).fit(FEATURES, KINDS, GRAPHS),
            TypeError,
            "SignalClassifier",
        ),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
