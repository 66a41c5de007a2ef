"""The norms and the estimators on random, degenerate and extreme samples."""

import numpy as np
import pytest
import scipy.sparse as sp
from fuzzing import adjacency, assert_within, attempt, flag, fuzz, pick
from numpy.testing import assert_allclose, assert_array_equal

import specgcn as sg
from specgcn import nn, reference

pytestmark = pytest.mark.filterwarnings("ignore::specgcn.nn.ConvergenceWarning")


def any_model(rng):
    width, layers = pick(rng, 1, 3, 17), pick(rng, 1, 3)
    residual = [nn.ResidualGCN(width, layers, norm=norm) for norm in ("layer", "batch")]
    return pick(rng, *residual * 2, nn.GCN(width, layers), nn.GAT(width, 2), nn.GraphSAGE(width))


def any_graph(rng, n):
    kind = {"directed": flag(rng, 0.2), "signed": flag(rng, 0.05)}
    return sg.Graph(adjacency(rng, n, decades=pick(rng, 1, 1, 20), **kind), **kind)


def any_features(rng, n, width):
    X = rng.standard_normal((n, width)) * (rng.random((n, width)) < pick(rng, 0, 0.2, 1, 1))
    return sp.csr_array(X) if flag(rng, 0.3) else X


def test_norms():
    def case(rng):
        shape = pick(rng, 1, 2, 7, 70), pick(rng, 1, 2, 15, 16, 33)
        dtype, size = pick(rng, "f", "d"), pick(rng, 0, 1e-30, 1, 1, 1e4, 1e15)
        x = (size * (rng.standard_normal(shape) + pick(rng, 0, 100))).astype(dtype)
        scale, shift = rng.standard_normal((2, shape[1])).astype(dtype)
        skip, relu = rng.standard_normal(shape).astype(dtype), flag(rng)
        if axis := rng.integers(2):
            found, pullback = nn.layers.layer_norm(x, scale, shift, skip, relu=relu)
        else:
            running = {"statistics": np.ones((2, shape[1]), dtype), "momentum": 0.1}
            found, pullback = nn.layers.batch_norm(x, scale, shift, skip, relu=relu, **running)
        expected = reference.normalize(x, scale, shift, axis=axis)
        # The mean's rounding is magnified where the values lie close together.
        magnified = 1 + abs(x).max() / np.sqrt(x.var(axis, float, keepdims=True) + 1e-5)
        allowed = 100 * np.finfo(dtype).eps * magnified
        assert_within(found, (expected.clip(0) if relu else expected) + skip, allowed)
        to_x, *others = pullback(skip)
        assert all(np.isfinite(gradient).all() for gradient in (to_x, *others))

    fuzz(case, 0.03)


def test_rows_and_transductive_agree_with_a_whole_prediction():
    def case(rng):
        n = pick(rng, 2, 3, 9, 60)
        G, y = any_graph(rng, n), rng.integers(pick(rng, 2, 5), size=n)
        X = any_features(rng, n, pick(rng, 1, 5)) * pick(rng, 1, 1, 1e-30, 1e6)
        clf = nn.NodeClassifier(any_model(rng), max_epochs=2, batch_size=pick(rng, None, 1, 16))
        train = rng.permutation(n)[: rng.integers(2, min(n, 12) + 1)]
        on_nodes = attempt(nn.Transductive(clf, X, G).fit, train, y[train])
        whole = clf.fit(X, np.where(np.isin(range(n), train), y, -1), G).predict_proba(X, G)
        assert_within(whole.sum(axis=1), np.ones(n), 1e-5)
        rows = rng.integers(n, size=pick(rng, 0, 1, 2 * n))
        assert_within(clf.predict_proba(X, G, rows), whole[rows], 1e-6)
        assert_within(on_nodes.predict_proba(rows), whole[rows], 1e-6)

    fuzz(case, 0.006)


def test_a_whole_graph_is_scored_alike_in_any_company():
    def case(rng):
        sizes = rng.choice([0, 1, 2, 5, 12], 5, p=[0.02, 0.2, 0.2, 0.3, 0.28])
        width = pick(rng, 1, 4)
        graphs = [any_graph(rng, n) for n in sizes]
        features = [any_features(rng, n, width) for n in sizes]
        options = {"pooling": pick(rng, "sum", "mean", "max"), "width": pick(rng, 1, 9)}
        options |= {"max_epochs": 2, "batch_size": pick(rng, None, 1, 2)}
        if flag(rng):
            y = pick(rng, 0, 1, 1e-100, 1e100) * rng.standard_normal(5)
            estimator = nn.GraphRegressor(any_model(rng), **options)
        else:
            y, estimator = [0, 1, -1, 1, 0], nn.GraphClassifier(any_model(rng), **options)
        attempt(estimator.fit, features, y, graphs)
        predict = getattr(estimator, "predict_proba", estimator.predict)
        whole, rows = predict(features, graphs), rng.integers(5, size=pick(rng, 1, 7))
        assert np.isfinite(whole).all()
        close = {"rtol": 1e-6, "atol": 1e-6 * abs(whole).max()}
        assert_allclose(predict(features, graphs, rows), whole[rows], **close)
        alone = attempt(predict, [features[i] for i in rows], [graphs[i] for i in rows])
        assert_allclose(alone, whole[rows], **close)

    fuzz(case, 0.0025)


def test_a_saved_model_predicts_and_trains_on_as_it_would_have(tmp_path):
    def case(rng):
        G, X = any_graph(rng, 8), any_features(rng, 8, 3)
        classes = pick(
            rng, [-1, 1], [True, False], ["", "é\n"], [2**62, 0], np.eye(2), [[1, 1], [0, 1]]
        )
        y = np.array(classes)[np.arange(8) % 2]
        clf = nn.NodeClassifier(
            any_model(rng), max_epochs=1, class_weight=pick(rng, None, "balanced")
        )
        attempt(clf.fit, X, y, G).save(tmp_path / "model.npz")
        loaded = nn.load(tmp_path / "model.npz")
        assert_array_equal(loaded.predict(X, G), clf.predict(X, G), strict=True)
        found, expected = (each.partial_fit(X, y, G).predict_proba(X, G) for each in (loaded, clf))
        assert_array_equal(found, expected)

    fuzz(case, 0.002)
