"""Fitting and predicting: labels as users have them, early stopping, and refusals."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from learners import NODE_MODELS, SIGNAL_MODELS, communities, waves
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_bits, large, signal
from threadpoolctl import threadpool_info

import specgcn as sg
from specgcn import _core, nn

G, X, LABELS = communities()
TRAIN, VALIDATION, TEST = np.split(np.arange(240), [90, 150])
PARTIAL = np.where(np.arange(240) < 90, LABELS, -1)

# Many of these fits are too brief to learn.
pytestmark = pytest.mark.filterwarnings("ignore:.*constant:UserWarning")


def classifier(model=None, **options):
    return nn.NodeClassifier(model or nn.GCN(), **{"max_epochs": 60} | options)


@pytest.mark.parametrize("model", NODE_MODELS, ids=str)
def test_a_node_model_learns_and_carries_over_to_another_graph(model):
    clf = classifier(model, learning_rate=0.03).fit(
        X, LABELS, G, train=TRAIN, validation=VALIDATION
    )
    other, features, labels = communities(seed=1, n=300)
    assert np.mean(clf.predict(X, graph=G)[TEST] == LABELS[TEST]) > 0.75
    assert np.mean(clf.predict(features, graph=other) == labels) > 0.75
    probabilities = clf.predict_proba(features, graph=other)
    assert probabilities.dtype == np.float32
    assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert_allclose(
        clf.predict_proba(sp.coo_array(features.astype(float)), other), probabilities, atol=1e-4
    )


@pytest.mark.parametrize("model", SIGNAL_MODELS, ids=str)
def test_a_signal_model_learns(model):
    ring, signals, labels = waves()
    clf = nn.SignalClassifier(model, max_epochs=15, batch_size=10, learning_rate=0.01)
    clf.fit(signals[:90], labels[:90], graph=ring, validation=range(70, 90))
    assert np.mean(clf.predict(signals[90:], graph=ring) == labels[90:]) > 0.9
    assert clf.predict_proba(signals[:0], graph=ring).shape == (0, 2)
    assert_allclose(
        clf.predict_proba(signals[:1], ring), clf.predict_proba(signals, ring)[:1], atol=1e-5
    )


def test_what_signal_models_say_to_another_graph():
    ring, signals, labels = waves()
    other = sg.graphs.path(16)

    def fitted(model):
        return nn.SignalClassifier(model, max_epochs=1).fit(signals, labels, graph=ring)

    with pytest.raises(ValueError, match="belongs to the graph"):
        fitted(nn.SpectralCNN()).predict(signals, graph=other)
    with pytest.raises(ValueError, match="mask for each edge"):
        fitted(SIGNAL_MODELS[-1]).predict(signals, graph=other)
    assert fitted(SIGNAL_MODELS[-1]).predict(signals[:, :, :3], graph=sg.graphs.ring(16)).shape == (
        120,
    )
    chebnet = fitted(SIGNAL_MODELS[0])
    assert not np.allclose(
        chebnet.predict_proba(signals, other), chebnet.predict_proba(signals, ring)
    )


NAMES = np.array(["007", "b", "nan"])
TEXT = [str(NAMES[label]) if label >= 0 else None for label in PARTIAL]


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (np.where(PARTIAL < 0, -1, 10 * PARTIAL - 5), [-5, 5, 15]),
        (np.where(PARTIAL < 0, np.nan, PARTIAL), [0, 1, 2]),
        (np.ma.masked_less(PARTIAL, 0), [0, 1, 2]),
        (pd.Series(PARTIAL, dtype="Int64").replace(-1, pd.NA), [0, 1, 2]),
        (TEXT, NAMES),
        ([np.nan if label is None else label for label in TEXT], NAMES),
        (pd.Series(TEXT), NAMES),
        (pd.Series(TEXT, dtype="string"), NAMES),
        (pd.Categorical(TEXT), NAMES),
    ],
    ids=lambda value: type(value).__name__,
)
def test_labels_of_any_type_give_the_same_model(y, classes):
    clf, expected = classifier().fit(X, y, graph=G), classifier().fit(X, LABELS, G, train=TRAIN)
    assert clf.classes_.tolist() == list(classes)
    assert clf.predict(X, G).tolist() == np.take(classes, expected.predict(X, G)).tolist()
    assert_same_bits(clf.predict_proba(X, G), expected.predict_proba(X, G))


def test_other_labels_never_reach_the_weights():
    scrambled = np.where(np.isin(np.arange(240), TRAIN), LABELS, np.arange(240) % 7)
    one, other = (
        classifier(patience=60).fit(X, y, G, train=TRAIN, validation=VALIDATION)
        for y in (LABELS, scrambled)
    )
    assert one.history_["loss"] == other.history_["loss"]
    assert other.classes_.tolist() == [0, 1, 2]
    assert (
        classifier(patience=60).fit(X, PARTIAL, G, validation=TRAIN[60:]).history_["loss"]
        == classifier().fit(X, LABELS, G, train=TRAIN[:60]).history_["loss"]
    )


def test_multi_label_with_unknown_entries():
    flags = np.column_stack([LABELS == 0, LABELS != 1])
    y = np.where(signal(flags.shape) > 0, flags, np.nan)
    clf = classifier(max_epochs=200).fit(X, y, graph=G, validation=VALIDATION)
    assert np.mean(clf.predict(X, G) == flags) > 0.9
    assert_array_equal(clf.predict_proba(X, G) > 0.5, clf.predict(X, G))
    assert clf.history_["validation_accuracy"][-1] > 0.85


@pytest.mark.parametrize("shape", [(240,), (240, 1), (240, 2)])
def test_regression_on_any_scale(shape):
    truth = (np.resize([1000, -1], shape[1:]) + 0.01 * (LABELS * np.ones(shape).T).T).astype(float)
    y = np.where(signal(shape) > 0, truth, np.nan)
    predicted = (
        nn.NodeRegressor(nn.GCN(dropout=0))
        .fit(X.astype(float), y, graph=G)
        .predict(X.astype(float), G)
    )
    assert predicted.shape == shape
    assert np.mean((predicted - truth) ** 2) < 0.2 * np.var(0.01 * LABELS)


@pytest.mark.parametrize(
    "targets",
    [nn.fitting.targets.Flags(np.arange(2)), nn.fitting.targets.Numbers(np.zeros(2), np.ones(2))],
)
def test_the_gradient_of_a_loss(targets):
    scores, step, places = signal((5, 2)), 1e-6 * signal((5, 2), seed=1), np.array([1, 3, 4])
    codes = np.array([[1, np.nan], [0, 1], [np.nan, 0]])
    ahead, behind = (
        targets.score(scores + sign * step, places, codes, False)[0] for sign in (1, -1)
    )
    assert_allclose(
        np.vdot(targets.score(scores, places, codes, True)[2], step), (ahead - behind) / 2
    )


@pytest.mark.parametrize("moments", [1, 2], ids=["momentum", "adam"])
def test_the_optimizers_follow_their_formulas(moments):
    weights, held = signal(50), np.zeros((moments, 50))
    expected, first, second = weights.copy(), 0, 0
    for step in range(1, 6):
        gradient = signal(50, seed=step)
        _core.update(weights, gradient, held, 0.1, 0.01, step)
        gradient += 0.01 * expected
        if moments == 1:
            expected -= 0.1 * (first := 0.9 * first + gradient)
        else:
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            expected -= 0.1 * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
    assert_allclose(weights, expected, rtol=1e-12)


def test_early_stopping_restores_the_best_weights():
    noisy = np.where(signal(240) > 0.3, (LABELS + 1) % 3, LABELS)
    clf = classifier(nn.GCN(64, dropout=0), max_epochs=500, patience=7, learning_rate=0.1)
    losses = clf.fit(X, noisy, G, train=TRAIN, validation=VALIDATION).history_["validation_loss"]
    assert len(losses) == np.argmin(losses) + 8 == len(clf.history_["loss"])
    chosen = clf.predict_proba(X, G)[VALIDATION, noisy[VALIDATION]]
    assert_allclose(-np.log(chosen).mean(), min(losses), rtol=1e-5)


def test_partial_fit_goes_on_with_a_changed_graph():
    clf, (other, features, labels) = classifier(max_epochs=5), communities(seed=1, n=300)
    first = clf.partial_fit(X, PARTIAL, graph=G).history_["loss"][0]
    for _ in range(40):
        clf.partial_fit(features, labels, graph=other, validation=range(30), epochs=1)
    assert len(clf.history_["loss"]) == len(clf.history_["validation_loss"]) == 45
    assert clf.history_["loss"][-1] < first / 2
    with pytest.raises(ValueError, match=r"y\[0\] is 5"):
        clf.partial_fit(X, LABELS + 5, graph=G)
    assert len(clf.fit(X, PARTIAL, graph=G).history_["loss"]) == 5


@pytest.mark.parametrize(
    "model", [nn.GCN(64), nn.GAT(), nn.GraphSAGE(32, aggregator="max", pool_width=16)], ids=str
)
def test_the_same_seed_gives_the_same_model_on_any_threads(model):
    graph, features = sg.Graph(large("power_law")), signal((22_499, 20), "float32")

    def weights(threads, seed=4):
        sg.set_num_threads(threads)
        clf = classifier(
            model,
            max_epochs=2,
            random_state=seed,
            batch_size=4000 if model.recipe.batch_size else None,
        )
        return np.concatenate(
            [
                array.ravel()
                for array in clf.fit(features, np.arange(22_499) % 4, graph).weights_.values()
            ]
        )

    expected = weights(1)
    assert_same_bits(weights(3), expected)
    assert not np.array_equal(weights(2, seed=5), expected)


def test_fits_in_several_threads_agree_and_leave_blas_as_it_was():
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: classifier().fit(X, PARTIAL, G).history_["loss"], range(8)))
    assert all(losses == found[0] for losses in found)
    assert threadpool_info() == before


def test_mostly_zero_features_give_one_model_however_they_are_stored():
    features = sp.random_array((240, 100), density=0.05, rng=0, dtype=np.float32)
    forms = (
        features,
        sp.csc_matrix(features),
        features.toarray("F"),
        pd.DataFrame(features.toarray()),
    )
    found = [classifier().fit(form, PARTIAL, G).history_["loss"] for form in forms]
    assert all(losses == found[0] for losses in found)


@dataclass(frozen=True)
class Skip(nn.Model):
    def prepare(self, X, graph, constants):
        return X, nn.Polynomials(graph.renormalized_adjacency())

    def forward(self, tape, X, context, outputs):
        H = tape(nn.layers.dense, X, tape.weight("W", (X.shape[1], outputs)))
        return tape(nn.layers.mix, H, tape(nn.layers.propagate, H, stack=context))


def test_a_model_of_ones_own_trains_saves_and_pickles(tmp_path):
    clf = classifier(Skip(), learning_rate=0.1).fit(X, PARTIAL, G)
    assert np.mean(clf.predict(X, G) == LABELS) > 0.8
    clf.save(tmp_path / "own.npz")
    with pytest.raises(ValueError, match="your own Skip"):
        nn.load(tmp_path / "own.npz")
    for copy in (nn.load(tmp_path / "own.npz", Skip()), pickle.loads(pickle.dumps(clf))):
        assert_same_bits(copy.predict_proba(X, G), clf.predict_proba(X, G))


def test_progress_is_shown_only_on_request(capsys):
    classifier().fit(X, PARTIAL, G)
    assert capsys.readouterr() == ("", "")
    classifier(progress=True).fit(X, PARTIAL, G)
    assert "60/60" in capsys.readouterr().err


def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_weights(run_python):
    run_python("""
        import signal, threading
        import numpy as np
        import specgcn as sg
        signal.signal(signal.SIGINT, signal.default_int_handler)
        G, X, y = sg.graphs.ring(50), np.eye(50), np.arange(50) % 2
        clf = sg.nn.NodeClassifier(sg.nn.GCN(), max_epochs=2).fit(X, y, graph=G)
        before = clf.predict_proba(X, graph=G)
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        try:
            clf.partial_fit(X, y, graph=G, epochs=10**9)
        except KeyboardInterrupt:
            assert (clf.predict_proba(X, graph=G) == before).all()
    """)


WITH_NAN = np.where(np.arange(240)[:, None] == 7, np.nan, X)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: classifier().fit(X[:-1], LABELS, G), ValueError, r"needs \(240, features\)"),
        (lambda: classifier().fit(X[:, 0], LABELS, G), ValueError, r"needs \(240, features\)"),
        (lambda: classifier().fit(X * 1j, LABELS, G), TypeError, "real"),
        (lambda: classifier().fit(WITH_NAN, LABELS, G), ValueError, r"X\[7, 0\] is nan"),
        (
            lambda: classifier().fit(sp.csr_array(WITH_NAN), LABELS, G),
            ValueError,
            r"\(7, 0\) is nan",
        ),
        (lambda: classifier().fit(X, LABELS[:90], G), ValueError, "each of X's 240"),
        (lambda: classifier().fit(X, np.full(240, -1), G), ValueError, "no labelled row"),
        (lambda: classifier().fit(X, LABELS, G, train=[]), ValueError, "no labelled row"),
        (lambda: classifier().fit(X, TEXT, G, train=[0, 200]), ValueError, "row 200 is in train"),
        (lambda: classifier().fit(X, LABELS, G, train=TRAIN, validation=[3]), ValueError, "both"),
        (lambda: classifier().fit(X, PARTIAL, G, validation=TEST), ValueError, "validation"),
        (lambda: classifier().fit(X, X[:, 0], G), ValueError, "NodeRegressor"),
        (lambda: classifier().fit(X, LABELS[:, None], G), ValueError, "1-D y"),
        (lambda: nn.NodeRegressor(nn.GCN()).fit(X, TEXT, G), TypeError, "real numbers"),
        (
            lambda: classifier(learning_rate=1e9).fit(X, LABELS, G),
            ValueError,
            "lower learning_rate",
        ),
        (
            lambda: classifier().fit(X, LABELS, G).predict(X[:, :3], G),
            ValueError,
            r"trained on \(8,\)",
        ),
        (lambda: classifier().predict(X, G), ValueError, "call fit"),
        (lambda: classifier(max_epochs=0).fit(X, LABELS, G), ValueError, "max_epochs"),
        (lambda: classifier(nn.GCN).fit(X, LABELS, G), TypeError, r"nn.GCN\(\)"),
        (lambda: classifier(nn.ChebNet()).fit(X, LABELS, G), TypeError, "SignalClassifier"),
        (lambda: nn.SignalClassifier(nn.ChebNet()).fit(X, LABELS, G), ValueError, r"samples, 240"),
        (lambda: nn.GCN(dropout=1), ValueError, "dropout"),
        (lambda: nn.GCN(propagation="cheb"), ValueError, "chebyshev"),
        (lambda: nn.GCN(degree=3), ValueError, "applies only"),
        (lambda: nn.ChebNet(pooling=3), ValueError, "power of 2"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_data_frames_of_mixed_numbers_keep_their_columns(tmp_path):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0, "c": pd.array(LABELS, "Int64")})
    classifier().fit(frame, PARTIAL, G).save(tmp_path / "model")
    clf, plain = nn.load(tmp_path / "model"), frame.astype(float).to_numpy()
    assert_same_bits(clf.predict_proba(frame, G), clf.predict_proba(plain, G))
    with pytest.raises(ValueError, match="columns"):
        clf.predict(frame[["c", "b", "a"]], G)


@pytest.mark.parametrize("dtype", ["Int64", "category"])
def test_large_integer_labels_with_gaps_stay_themselves(dtype):
    y = pd.Series([2**60 + 1, 2**60 + 2, None] * 80, dtype="Int64").astype(dtype)
    classes = classifier().fit(X, y, G).classes_
    assert (classes.dtype, classes.tolist()) == (np.int64, [2**60 + 1, 2**60 + 2])


def test_regression_keeps_small_variations_and_outgrows_a_constant():
    model = nn.GCN(propagation="none", dropout=0)
    times = nn.NodeRegressor(model).fit(X, 1.7e9 + X[:, 0].astype(float), G)
    assert np.std(times.predict(X, G) - 1.7e9 - X[:, 0]) < 0.2
    constant = nn.NodeRegressor(model).fit(X, np.full(240, 0.1), G)
    assert np.std(constant.partial_fit(X, X[:, 0], G).predict(X, G) - X[:, 0]) < 0.2
