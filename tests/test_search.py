"""An estimator with no model: its scaling, its choice, and what it keeps of both."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from learners import communities
from numpy.testing import assert_allclose
from samples import assert_same_bits, signal

import specgcn as sg
from specgcn import nn
from specgcn.nn.fitting import candidates
from specgcn.nn.fitting.features import as_features
from specgcn.nn.fitting.scaling import Scaling
from specgcn.nn.sparse import SparseRows

G, X, LABELS = communities()
FAINT = X + 2 * signal(X.shape, "float32")
TRAIN, TEST = np.arange(140), np.arange(140, 240)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def quick(kind=nn.NodeClassifier, **options):
    return kind(**{"max_epochs": 60} | options)


def test_it_uses_a_graph_that_helps_and_can_do_without_one():
    clf = quick().fit(FAINT, LABELS, G, train=TRAIN)
    blind = [trial for trial in clf.search_ if "propagation='none'" in trial["model"]]
    assert clf.model is None
    assert blind
    assert repr(clf.model_) not in [trial["model"] for trial in blind]
    assert clf.score(FAINT, LABELS, G, rows=TEST) > 0.85
    graph, own = communities(n=600)[0], signal((600, 8), "float32", seed=9)
    clf = quick().fit(own, own[:, 0] > 0, graph, train=range(400))
    assert clf.score(own, own[:, 0] > 0, graph, rows=range(400, 600)) > 0.9


def test_it_keeps_the_lowest_loss_and_drops_what_falls_behind():
    graph, features, y = communities(n=600)
    estimator = nn.NodeRegressor(max_epochs=150).fit(
        features, features[:, 0], graph, validation=0.4
    )
    best = min(estimator.search_, key=lambda trial: trial["validation_loss"])
    assert best["model"] == repr(estimator.model_)
    assert estimator.history_["validation_loss"][estimator.best_epoch_] == best["validation_loss"]
    assert next(trial["epochs"] for trial in estimator.search_ if "APPNP" in trial["model"]) == 100
    clf = quick(monitor="accuracy").fit(features, y, graph, validation=0.4)
    kept = clf.history_["validation_accuracy"][clf.best_epoch_]
    assert kept == max(trial["validation_accuracy"] for trial in clf.search_)


def test_a_lead_on_a_few_labels_must_be_clear():
    chosen, leaders = [], []
    for seed in range(4):
        clf = quick(random_state=seed, max_epochs=100).fit(FAINT, LABELS, G, train=range(30))
        chosen.append(type(clf.model_).__name__)
        leaders.append(min(clf.search_, key=lambda trial: trial["validation_loss"])["model"])
    assert chosen.count("APPNP") > sum("APPNP" in leader for leader in leaders)


def test_labels_outside_train_and_validation_change_nothing():
    scrambled = np.where(np.arange(240) < 140, LABELS, np.arange(240) % 7)
    one, other = (quick(max_epochs=20).fit(X, y, G, train=TRAIN) for y in (LABELS, scrambled))
    assert one.search_ == other.search_


def test_the_units_of_the_columns_do_not_matter():
    stretched = X.astype(float) * np.logspace(-100, 100, 8) + 1.7e9 * np.eye(8)[4] * 1e14
    one, other = (quick(max_epochs=20).fit(features, LABELS, G) for features in (X, stretched))
    assert other.predict_proba(stretched, G).dtype == np.float64
    assert_allclose(one.predict_proba(X, G), other.predict_proba(stretched, G), atol=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_scaling_keeps_sparse_columns_sparse_however_they_are_stored(dtype):
    table = sp.random_array((240, 100), density=0.03, rng=0).toarray().astype(dtype)
    table[:, :3] = np.c_[2000 + X[:, 0], np.full(240, 0.1), np.zeros(240)]
    with np.errstate(all="raise"):
        found = [Scaling.of(given)(given) for given in (table, as_features(sp.csr_array(table)))]
    assert [type(each) for each in found] == [SparseRows, SparseRows]
    scaled = np.asarray(found[0])
    assert_allclose(np.asarray(found[1]), scaled, atol=1e-4)
    assert np.array_equal(scaled[:, 1:] != 0, table[:, 1:] != 0)
    assert_allclose([np.median(scaled[:, 0]), np.sum(scaled**2) / 240], [0, 1], atol=0.01)
    assert_allclose(
        np.sum(scaled[:, 0] ** 2) / np.count_nonzero(scaled[:, 0]), scaled[0, 1] ** 2, 1e-4
    )


@pytest.mark.parametrize("directed", [False, True])
def test_the_choice_is_saved_and_trains_on(directed, tmp_path):
    graph = sg.Graph(sp.triu(G.adjacency().tocsr()), directed=True) if directed else G
    features = 50 * FAINT + 7
    clf = quick(max_epochs=30).fit(features, LABELS, graph)
    assert any("MagNet" in trial["model"] for trial in clf.search_) == directed
    clf.save(tmp_path / "model")
    copies = nn.load(tmp_path / "model"), pickle.loads(pickle.dumps(clf))
    for _ in range(2):
        for copy in copies:
            assert (copy.model, copy.model_, copy.search_) == (None, clf.model_, clf.search_)
            assert_same_bits(
                copy.predict_proba(features, graph), clf.predict_proba(features, graph)
            )
        for each in (clf, *copies):
            each.partial_fit(features, LABELS, graph, epochs=2)
    assert clf.score(features, LABELS, graph) > 0.8


def test_one_label_of_each_class_is_enough():
    clf = nn.NodeClassifier().fit(np.eye(6), ["a", None, None, None, None, "b"], sg.graphs.path(6))
    assert "".join(clf.predict(np.eye(6), sg.graphs.path(6))) == "aaabbb"


def test_a_handful_of_labels_all_go_to_training():
    clf = quick().fit(X, LABELS, G, train=range(12))
    assert (type(clf.model_), list(clf.history_)) == (nn.APPNP, ["loss"])
    with warnings.catch_warnings(action="ignore", category=nn.ConvergenceWarning):
        assert type(quick().fit(X, LABELS, G, train=range(12), validation=[20]).model_) is nn.APPNP


def test_an_outlier_does_not_flatten_the_other_rows():
    spoiled = X.copy()
    spoiled[-1] = -9999
    clean, scaled = (Scaling.of(features)(features) for features in (X, spoiled))
    assert 0.8 < scaled[:-1].std() / clean[:-1].std() < 1
    assert quick().fit(spoiled, LABELS, G, train=TRAIN).score(spoiled, LABELS, G, rows=TEST) > 0.9


@pytest.mark.filterwarnings("ignore:.*constant:UserWarning")
def test_a_rare_class_is_held_out_for_the_area_under_the_curve():
    clf = quick(monitor="roc_auc", max_epochs=5).fit(X, np.arange(240) < 2, G)
    assert "validation_roc_auc" in clf.history_


def test_a_first_partial_fit_is_a_whole_search_and_fixes_the_model():
    clf = quick(max_epochs=20).partial_fit(X, LABELS, G, epochs=1)
    assert clf.search_ == quick(max_epochs=20).fit(X, LABELS, G).search_
    with pytest.raises(ValueError, match="call fit"):
        clf.set_params(model=clf.model_).partial_fit(X, LABELS, G)


def test_a_large_graph_is_sampled(monkeypatch):
    monkeypatch.setattr(candidates, "MOST_NODES_AT_ONCE", 100)
    assert quick().fit(FAINT, LABELS, G).model_ == nn.GraphSAGE(128)


def test_one_bar_covers_the_search_and_one_warning_its_result(capsys):
    with pytest.warns(nn.ConvergenceWarning) as caught:
        clf = quick(progress=True).fit(np.ones((240, 2)), LABELS, sg.graphs.ring(240))
    shown = capsys.readouterr().err
    assert f"{60 * len(clf.search_)}/{60 * len(clf.search_)}" in shown
    assert (shown.count("\n"), len(caught)) == (1, 1)


@pytest.mark.parametrize("name", ["texas", "wisconsin"])
def test_it_is_not_misled_by_unlike_neighbours(data, name):
    arrays = np.load(data / f"labelled/{name}.npz")
    adjacency, features = (
        sp.csr_array(
            (
                np.ones(len(arrays[f"{of}_indices"]), "f"),
                arrays[f"{of}_indices"],
                arrays[f"{of}_indptr"],
            )
        )
        for of in ("adj", "feat")
    )
    train, validation, test = (arrays[f"{part}_masks"][0] for part in ("train", "val", "test"))
    clf = nn.NodeClassifier().fit(
        features, arrays["labels"], adjacency, train=train, validation=validation
    )
    assert clf.score(features, arrays["labels"], adjacency, rows=test) > 0.72
