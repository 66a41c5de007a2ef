"""Fits that learn with their defaults, say so when they do not, and go on from stored models."""

import json
import pickle
import tracemalloc
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest
import scipy.sparse as sp
from learners import communities, waves
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_bits, signal, star

import specgcn as sg
from specgcn import nn

G, X, LABELS = communities()
POINTS = np.random.default_rng(0).random((1000, 2))
CLOUD, PLACE = sg.graphs.knn(POINTS, 8), POINTS[:, :1].astype("f")
SPLIT = {"train": range(120), "validation": range(120, 240)}

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_gcn_learns_an_offset_and_a_threshold():
    y = 3 * PLACE[:, 0] + 1
    predicted = nn.NodeRegressor(nn.GCN()).fit(PLACE, y, CLOUD).predict(PLACE, CLOUD)
    assert np.mean((predicted - y) ** 2) < 0.1 * y.var()
    y = PLACE[:, 0] > 0.5
    assert (
        np.mean(nn.NodeClassifier(nn.GCN()).fit(PLACE, y, CLOUD).predict(PLACE, CLOUD) == y) > 0.95
    )


def test_residual_gcn_learns_from_raw_counts():
    rng = np.random.default_rng(0)
    counts = rng.poisson(20 + 5 * rng.random((3, 500))[LABELS])
    clf = nn.NodeClassifier(nn.ResidualGCN(layers=2), max_epochs=100).fit(
        counts, LABELS, G, **SPLIT
    )
    assert clf.score(counts, LABELS, G) > 0.9


def test_gcn_without_biases_has_the_papers_weights():
    clf = nn.NodeClassifier(nn.GCN(bias=False)).fit(X, LABELS, G)
    assert set(clf.weights_) == {"layer0", "layer1"}
    with pytest.raises(TypeError, match="bias must be True or False"):
        nn.GCN(bias="no")


@pytest.mark.parametrize("seed", range(3))
def test_a_deep_gcn_learns_from_faint_features(seed):
    y = (POINTS[:, 0] > 0.5) + 2 * (POINTS[:, 1] > 0.5)
    features = 0.05 * (np.eye(4, 12)[y] + 0.5 * signal((1000, 12))).astype("f")
    clf = nn.NodeClassifier(nn.GCN(layers=10), random_state=seed)
    clf.fit(features, y, CLOUD, train=range(100), validation=range(100, 300))
    assert np.mean(clf.predict(features, CLOUD) == y) > 0.8


@dataclass(frozen=True)
class Scripted(nn.Model):
    """Its validation scores in each epoch are given. The weight "epoch" counts the epochs."""

    script: np.ndarray

    recipe = nn.Recipe(patience=3, watch_accuracy=True)

    def prepare(self, X, graph, constants):
        return X, None

    def forward(self, tape, X, context, outputs):
        epoch = tape.state("epoch", (1,), lambda *_: [-1])
        epoch += tape.training
        scores = np.column_stack([np.zeros(len(X)), self.script[int(epoch[0])]])
        return tape(nn.layers.add_bias, scores, tape.bias("bias", 2))


RARE = np.arange(240) % 5 == 0
FLAT, GOOD = np.full(240, np.log(1 / 4)), np.where(RARE, -0.1, -3)


def kept_and_run(*script):
    clf = nn.NodeClassifier(Scripted(np.array(script)), max_epochs=len(script), learning_rate=0)
    clf.fit(X, RARE, G, **SPLIT)
    return clf.weights_["epoch"][0], len(clf.history_["loss"])


def test_patience_counts_once_the_loss_beats_a_constants():
    plateau = [FLAT + 0.01 * epoch for epoch in range(8)]
    assert kept_and_run(*plateau, *[GOOD] * 9) == (11, 12)


@pytest.mark.parametrize("start", [FLAT + 1, (FLAT + GOOD) / 2], ids=["untrained", "half trained"])
def test_a_lucky_accuracy_does_not_pin_an_early_epoch(start):
    lucky = np.where(np.arange(240) == 120, 0.1, start)
    assert kept_and_run(lucky, FLAT, GOOD, FLAT, FLAT, FLAT, FLAT) == (2, 6)


def test_a_real_gain_in_accuracy_outweighs_a_lower_loss():
    right = np.where(RARE, 0.1, -1)
    assert kept_and_run(right, GOOD, FLAT, FLAT, FLAT, FLAT) == (0, 5)


def test_a_recipe_can_put_accuracy_first(monkeypatch):
    half = np.where(RARE & (np.arange(240) % 2 == 0), 3, GOOD)
    script = half, np.where(RARE, 0.1, -1), FLAT, FLAT, FLAT, FLAT
    assert kept_and_run(*script)[0] == 0
    monkeypatch.setattr(Scripted, "recipe", Scripted.recipe._replace(accuracy_first=True))
    assert kept_and_run(*script)[0] == 1


def test_gat_keeps_a_trained_epoch_on_minesweeper(data):
    arrays = np.load(data / "labelled/minesweeper.npz")

    def matrix(name):
        indices = arrays[f"{name}_indices"]
        return sp.csr_array((np.ones(len(indices), "f"), indices, arrays[f"{name}_indptr"]))

    adjacency, features = matrix("adj"), matrix("feat")
    y, graph, held_out = arrays["labels"], sg.Graph(adjacency), arrays["val_masks"][0]
    clf = nn.NodeClassifier(nn.GAT(), max_epochs=60)
    clf.fit(features, y, graph, train=arrays["train_masks"][0], validation=held_out)
    loss = -np.log(clf.predict_proba(features, graph)[held_out, y[held_out]]).mean()
    assert loss < 0.5  # a constant's
    assert_allclose(loss, min(clf.history_["validation_loss"]), rtol=1e-4)


@pytest.mark.parametrize("split", [{}, SPLIT], ids=["training", "validation"])
@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (nn.NodeClassifier, RARE),
        (nn.NodeClassifier, np.column_stack([RARE, np.where(LABELS, LABELS - 1, np.nan)])),
        (nn.NodeRegressor, signal(240)),
    ],
    ids=["classes", "flags", "numbers"],
)
def test_no_gain_on_a_constant_is_a_warning_at_the_callers_line(kind, y, split):
    estimator = kind(nn.GCN(propagation="none"), max_epochs=60)
    with pytest.warns(nn.ConvergenceWarning, match="constant.*max_epochs from 60") as caught:
        estimator.fit(np.ones((240, 2)), y, G, **split)
    assert [warning.filename for warning in caught] == [__file__]
    assert len(estimator.history_["loss"]) == 60


def test_the_warning_blames_raw_counts():
    counts = np.random.default_rng(0).poisson(3000, (240, 6))
    with pytest.warns(nn.ConvergenceWarning, match=r"3e\+03 in size.*standardise"):
        nn.NodeClassifier(nn.GAT(), max_epochs=30).fit(counts, RARE, G, **SPLIT)


def test_single_steps_constant_targets_and_heavy_dropout_give_no_warning():
    clf = nn.NodeClassifier(nn.GCN())
    for _ in range(20):
        clf.partial_fit(np.ones((240, 2)), RARE, G, epochs=1)
    nn.NodeRegressor(nn.GCN(), max_epochs=20).fit(X, np.full(240, 0.1), G)
    clf = nn.NodeClassifier(nn.GCN(dropout=0.9), max_epochs=30).fit(10 * X, LABELS, G)
    assert clf.history_["loss"][-1] > np.log(3)


def test_partial_fit_learns_new_data_after_many_calls():
    ring, signals, labels = waves(20)
    clf = nn.SignalClassifier(nn.RandomWalkCNN(filters=4, neighbours=3), learning_rate=0.01)
    for y in (labels, 1 - labels):
        for _ in range(80):
            clf.partial_fit(signals, y, ring, epochs=1)
        assert_array_equal(clf.predict(signals, ring), y)


def test_no_batch_size_is_one_step_on_signals():
    sizes = []

    @dataclass(frozen=True)
    class Mean(nn.Model):
        on_signals = True

        def prepare(self, X, graph, constants):
            return X, None

        def forward(self, tape, X, context, outputs):
            sizes.append(X.shape[1])
            return tape(nn.layers.dense, X.mean(axis=0), tape.weight("W", (4, outputs)))

    ring, signals, labels = waves(1000)
    nn.SignalClassifier(Mean(), max_epochs=1).fit(signals, labels, ring)
    assert sizes == [1000]


def test_stgcn_learns_at_the_papers_depth():
    y, graph = np.arange(160) % 8, sg.graphs.path(5)
    poses = signal((8, 5, 1, 2), "f", seed=0)[y] + signal((160, 5, 4, 2), "f")
    clf = nn.SignalClassifier(nn.STGCN(channels=(16,) * 9), max_epochs=20)
    assert np.mean(clf.fit(poses[:96], y[:96], graph).predict(poses[96:], graph) == y[96:]) > 0.7


def test_chebnetiis_filter_starts_at_one():
    clf = nn.NodeClassifier(nn.ChebNetII(), max_epochs=1, learning_rate=0).fit(X, LABELS, G)
    assert_allclose(clf.model.filter(clf.weights_, G) @ X, X, atol=1e-4)
    assert clf.model.filter_decay == 100


@pytest.mark.parametrize(
    ("model", "graph", "shape"),
    [
        (nn.STGCN(channels=(2, 2)), sg.graphs.path(3), (2, 3, 3000)),
        (nn.RandomWalkCNN(filters=2, steps=2), sg.Graph(star(3000)), (2, 3001)),
    ],
    ids=["frames", "star"],
)
def test_memory_is_linear(model, graph, shape):
    tracemalloc.start()
    try:
        nn.SignalClassifier(model, max_epochs=1).fit(signal(shape, "f"), [0, 1], graph)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3000**2 * 2


@pytest.mark.parametrize(
    "model", [nn.GCN(bias=False), nn.STGCN(channels=(3, 4), residual=False)], ids=str
)
def test_a_stored_model_that_lacks_a_field_is_the_model_it_was(model, tmp_path):
    graph, features, labels = waves() if model.on_signals else communities()
    kind, added = nn.SignalClassifier if model.on_signals else nn.NodeClassifier, fields(model)[-1]
    clf = kind(replace(model), max_epochs=1).fit(features, labels, graph)
    expected = clf.predict_proba(features, graph)
    clf.weights_.pop("center", None)
    clf.save(tmp_path / "model.npz")
    arrays = dict(np.load(tmp_path / "model.npz"))
    description = json.loads(arrays["description"].item())
    del description["arguments"][added.name], vars(clf.model)[added.name]
    np.savez(tmp_path / "model.npz", **arrays | {"description": json.dumps(description)})
    for opened in (nn.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(clf))):
        assert opened.model == model
        assert_same_bits(opened.predict_proba(features, graph), expected)
        opened.partial_fit(features, labels, graph, epochs=1)
    assert pickle.loads(pickle.dumps(type(model)())) == type(model)()


def test_a_gain_that_only_shows_under_dropout_is_none():
    y = PLACE[:, 0] > 0.5
    with pytest.warns(nn.ConvergenceWarning, match="dropout=0"):
        nn.NodeClassifier(nn.APPNP()).fit(PLACE, y, CLOUD)
    clf = nn.NodeClassifier(nn.APPNP(dropout=0)).fit(PLACE, y, CLOUD)
    assert np.mean(clf.predict(PLACE, CLOUD) == y) > 0.95
