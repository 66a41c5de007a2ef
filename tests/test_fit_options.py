"""Weights, a share to validate on, monitors, scores and embeddings."""

import numpy as np
import pandas as pd
import pytest
from learners import NODE_MODELS, SIGNAL_MODELS, communities, waves
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_bits, signal
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

import specgcn as sg
from specgcn import nn, reference
from specgcn.nn.fitting.supervision import Labelled, hold_out

G, X, LABELS = communities()
NOISY = np.where(signal(240) > 0.6, (LABELS + 1) % 3, LABELS)
RARE, FLAGS = np.where(signal(240) > 0.9, LABELS, 0), np.column_stack([NOISY == 0, NOISY != 1])
WEIGHTS, HELD = 0.1 + signal(240, seed=3) ** 2, np.arange(140, 240)

pytestmark = pytest.mark.filterwarnings("ignore:.*constant:UserWarning")


def classifier(**options):
    return nn.NodeClassifier(nn.GCN(dropout=0), **{"max_epochs": 30} | options)


def regressor(**options):
    return nn.NodeRegressor(nn.GCN(dropout=0), **{"max_epochs": 30} | options)


@pytest.mark.parametrize(
    ("make", "y"), [(classifier, NOISY), (classifier, FLAGS), (regressor, X[:, :2])]
)
def test_a_weight_counts_as_copies_of_a_node(make, y):
    counts, features = np.arange(240) % 4, X.astype(float)
    copies = np.repeat(np.arange(240), counts)
    model = nn.GCN(dropout=0, propagation="none")
    weighted = (
        make().set_params(model=model).fit(features, y, G, validation=HELD, sample_weight=counts)
    )
    repeated = make().set_params(model=model)
    repeated.fit(features[copies], y[copies], sg.graphs.path(len(copies)), validation=copies >= 140)
    for name, values in weighted.history_.items():
        assert_allclose(values, repeated.history_[name], rtol=1e-9)


def test_class_weights_are_sample_weights_by_class():
    for option in ("balanced", {1: 5, 2: 0.5}):
        expected = classifier().fit(
            X, RARE, G, sample_weight=compute_sample_weight(option, RARE) * WEIGHTS
        )
        if option == "balanced":
            shares = np.bincount(RARE, WEIGHTS)[RARE]
            expected = classifier().fit(X, RARE, G, sample_weight=WEIGHTS / shares)
        found = classifier(class_weight=option).fit(X, RARE, G, sample_weight=WEIGHTS)
        assert_allclose(found.predict_proba(X, G), expected.predict_proba(X, G), atol=1e-4)
    flags = np.column_stack([RARE == 1, RARE == 2])
    plain, balanced = (
        classifier(multilabel=True, class_weight=option)
        .fit(X, flags, G)
        .predict(X, G)[flags]
        .mean()
        for option in (None, "balanced")
    )
    assert plain + 0.4 < balanced


def test_weights_and_rows_follow_a_tables_labels():
    names = pd.Index([f"n{i:03}" for i in range(240)])
    graph = sg.Graph(pd.DataFrame(G.adjacency().tocsr().toarray(), names, names))
    frame, y, weights = (
        pd.DataFrame(X, names)[::-1],
        pd.Series(NOISY, names),
        pd.Series(WEIGHTS, names),
    )
    clf = classifier().fit(
        frame, y, graph, validation=0.3, sample_weight=weights.sample(frac=1, random_state=0)
    )
    plain = classifier().fit(X, NOISY, G, validation=0.3, sample_weight=WEIGHTS)
    assert clf.history_ == plain.history_
    expected = plain.predict_proba(X, G)[[7, 2, 7]]
    for rows in (["n007", "n002", "n007"], names[[7, 2, 7]], [232, 237, 232]):
        assert_allclose(clf.predict_proba(frame, graph, rows), expected, atol=1e-6)
    assert_same_bits(clf.transform(frame, graph), plain.transform(X, G)[::-1].copy())
    assert clf.score(frame, y, graph, rows=names[:50]) == plain.score(X, NOISY, G, rows=range(50))


def test_a_share_is_drawn_from_each_class_and_leaves_it_a_row():
    codes = np.repeat([0, 1, 2, 3], [100, 1, 50, 2])
    train, held = hold_out(Labelled(np.arange(153), codes), 0.8, seed=0)
    assert np.bincount(held.codes).tolist() == [80, 0, 40, 1]
    assert sorted([*train.rows, *held.rows]) == list(range(153))
    assert not np.array_equal(hold_out(Labelled(np.arange(153), codes), 0.8, 1)[1].rows, held.rows)


def test_a_share_comes_from_train_and_is_not_trained_on():
    pool = np.arange(100)
    held = hold_out(Labelled(pool, NOISY[pool]), 0.25, seed=0)[1].rows
    listed = classifier().fit(X, NOISY, G, train=np.setdiff1d(pool, held), validation=held)
    assert classifier().fit(X, NOISY, G, train=pool, validation=0.25).history_ == listed.history_


def _metric(monitor, y, clf):
    options = {"sample_weight": WEIGHTS[HELD]}
    if monitor == "roc_auc":
        truth = y if y.ndim == 2 else np.eye(3)[y]
        return metrics.roc_auc_score(truth[HELD], clf.predict_proba(X, G, HELD), **options)
    score, found = getattr(metrics, f"{monitor}_score"), clf.predict(X, G, HELD)
    pairs = zip(np.atleast_2d(y[HELD].T), np.atleast_2d(found.T), strict=True)
    return np.mean([score(*pair, **options) for pair in pairs])


@pytest.mark.parametrize("y", [NOISY, FLAGS], ids=["classes", "flags"])
@pytest.mark.parametrize("monitor", ["accuracy", "balanced_accuracy", "roc_auc"])
def test_the_best_epoch_by_the_monitor_is_kept(monitor, y):
    clf = classifier(monitor=monitor, max_epochs=300, patience=25, learning_rate=0.1)
    history = clf.fit(X, y, G, validation=HELD, sample_weight=WEIGHTS).history_[
        f"validation_{monitor}"
    ]
    assert history[clf.best_epoch_] == max(history) == pytest.approx(_metric(monitor, y, clf))
    assert len(history) == clf.best_epoch_ + 26


def test_the_best_epoch_is_a_place_in_the_history():
    clf = classifier(max_epochs=200, learning_rate=0.1).fit(X, NOISY, G, validation=HELD)
    assert (
        clf.best_epoch_
        == np.argmin(clf.history_["validation_loss"])
        == len(clf.history_["loss"]) - 11
    )
    assert clf.partial_fit(X, NOISY, G, epochs=3).best_epoch_ == len(clf.history_["loss"]) - 1


def test_scores_are_scikit_learns_on_the_labelled_rows():
    known, weights = np.arange(240) % 5 > 0, {"sample_weight": WEIGHTS}
    for make, y, blank, metric in (
        (classifier, NOISY, -1, metrics.accuracy_score),
        (classifier, np.eye(3)[NOISY], 0, metrics.accuracy_score),
        (classifier, FLAGS, np.nan, metrics.accuracy_score),
        (regressor, X[:, 0], np.nan, metrics.r2_score),
        (regressor, X[:, :2], np.nan, metrics.r2_score),
    ):
        fitted = make().fit(X, y, G)
        expected = metric(y[known], fitted.predict(X, G)[known], sample_weight=WEIGHTS[known])
        assert fitted.score(X, np.where(known, y.T, blank).T, G, **weights) == pytest.approx(
            expected, 1e-5
        )
        assert fitted.score(X, y, G, rows=known, **weights) == pytest.approx(expected, 1e-5)
    assert classifier().fit(X, LABELS, G).score(X, LABELS + 3, G) == 0
    with pytest.raises(ValueError, match="type that it had in fit"):
        classifier().fit(X, LABELS, G).score(X, LABELS.astype(str), G)


@pytest.mark.parametrize("model", [*NODE_MODELS, *SIGNAL_MODELS], ids=str)
def test_every_model_embeds_its_samples(model):
    graph, features, y = waves() if model.on_signals else communities()
    kind = nn.SignalRegressor if model.on_signals else nn.NodeRegressor
    estimator, y = kind(model, max_epochs=2), np.eye(3)[y]
    found = estimator.fit_transform(features, y, graph)
    assert (found.ndim, len(found), found.dtype) == (2, len(y), np.float32)
    assert found.shape[1] > 1
    assert not np.array_equal(found, features)
    if not isinstance(model, nn.GCN | nn.GAT | nn.APPNP | nn.ChebNetII):  # Their graph comes last.
        columns, predicted = np.c_[found, np.ones(len(y))], estimator.predict(features, graph)
        assert_allclose(columns @ np.linalg.lstsq(columns, predicted)[0], predicted, atol=1e-4)


def test_an_embedding_has_seen_the_graph():
    P = reference.renormalized_adjacency(G.adjacency().tocsr())
    gcn = classifier().fit(X, LABELS, G)
    hidden = P @ X @ gcn.weights_["layer0"][0] + gcn.weights_["layer0.bias"]
    assert_allclose(gcn.transform(X, G), hidden.clip(0), atol=1e-5)
    appnp = nn.NodeClassifier(nn.APPNP(steps=1), max_epochs=2).fit(X, LABELS, G)
    hidden = (X @ appnp.weights_["hidden"] + appnp.weights_["hidden.bias"]).clip(0)
    assert_allclose(appnp.transform(X, G), 0.9 * P @ hidden + 0.1 * hidden, atol=1e-5)


def test_a_signal_regressor_learns_and_is_saved(tmp_path):
    ring, signals, labels = waves()
    y, estimator = (
        500 + 3.0 * labels,
        nn.SignalRegressor(SIGNAL_MODELS[0], batch_size=10, learning_rate=0.003),
    )
    estimator.fit(signals[:90], y[:90], ring, validation=0.2).save(tmp_path / "model")
    loaded = nn.load(tmp_path / "model")
    assert type(loaded) is nn.SignalRegressor
    assert loaded.score(signals, y, ring, rows=range(90, 120)) > 0.9
    assert_allclose(
        loaded.predict(signals, ring, [5, 2]), estimator.predict(signals, ring)[[5, 2]], 1e-6
    )


def test_the_new_options_are_saved(tmp_path):
    clf = classifier(class_weight={np.int64(1): 2}, monitor="roc_auc").fit(
        X, NOISY, G, validation=0.3
    )
    clf.save(tmp_path / "model")
    loaded = nn.load(tmp_path / "model")
    assert (loaded.get_params(), loaded.best_epoch_) == (clf.get_params(), clf.best_epoch_)
    assert_array_equal(loaded.predict(X, G, []), np.zeros(0, int), strict=True)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"validation": 1}, "share above 0"),
        ({}, {"validation": 0.0}, "share above 0"),
        ({}, {"validation": 0.5, "train": [0, 1, 2]}, "of 3 labelled rows is none"),
        ({}, {"sample_weight": -WEIGHTS}, "for row 0"),
        ({}, {"sample_weight": WEIGHTS[:5]}, "each of X's 240"),
        (
            {},
            {"sample_weight": np.arange(240) < 140, "validation": HELD},
            "zero for all rows of validation",
        ),
        ({"class_weight": {"1": 2}}, {}, "has the class '1'"),
        ({"class_weight": "auto"}, {}, "balanced"),
        ({"class_weight": {0: -1}}, {}, "at least 0"),
        ({"monitor": "f1"}, {}, "roc_auc"),
        ({"monitor": "accuracy"}, {}, "pass validation="),
        ({"monitor": "roc_auc"}, {"validation": [0, 3]}, "two classes"),
    ],
)
def test_refusals(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        classifier(**options).fit(X, LABELS, G, **arguments)
