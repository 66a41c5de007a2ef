"""Ten folds of MUTAG beside the same network in PyG, from the same weights."""

import functools
import os

import numpy as np
import pytest

from bench import agreement
from bench.accuracy import data
from bench.cases import Case
from bench.harness import Row
from bench.peers import kernels
from specgcn import nn

pytestmark = pytest.mark.full
pytest.importorskip("torch_geometric")

EPOCHS = 100
MODELS = {
    "GCN": nn.GCN(32, dropout=0),
    "GCN, 64 hidden": nn.GCN(64, dropout=0),
    "ResidualGCN": nn.ResidualGCN(layers=3),
}
MOST_POINTS_BEHIND = 2


def start_of(estimator, molecules, train):
    """The weights that a fit starts from."""
    idle = nn.GraphClassifier(**estimator.get_params(deep=False))
    return dict(
        idle.set_params(max_epochs=1, learning_rate=0).fit(*molecules, train=train).weights_
    )


def check_agreement(model, pooling, molecules):
    """Three steps on one batch, without dropout, must end in the same place."""
    from bench.peers import pyg_graphs

    (features, labels, graphs), train = molecules, np.arange(pyg_graphs.BATCH_SIZE)
    ours = nn.GraphClassifier(model, pooling=pooling, max_epochs=agreement.STEPS)
    start, parts = (
        start_of(ours.set_params(model__dropout=0), molecules, train),
        pyg_graphs.tensors(features, graphs),
    )
    twin = functools.partial(
        pyg_graphs.probabilities, ours, start, parts, labels, train, range(len(labels))
    )
    trained, found = twin(), ours.fit(*molecules, train=train).predict_proba(features, graphs)
    ours.set_params(max_epochs=0)
    assert np.linalg.norm(found - trained) < agreement.SAME_TRAINING * np.linalg.norm(
        trained - twin()
    )


@pytest.mark.skipif(not os.environ.get("SPECGCN_DATA"), reason="needs SPECGCN_DATA")
@pytest.mark.filterwarnings("ignore::specgcn.nn.ConvergenceWarning")
@pytest.mark.parametrize(
    ("title", "pooling"), [*((title, "sum") for title in MODELS), ("GCN", "mean"), ("GCN", "max")]
)
def test_molecules(compare, results, title, pooling):
    from sklearn.model_selection import StratifiedKFold

    from bench.peers import pyg_graphs

    features, labels, graphs = molecules = data.mutag()
    check_agreement(MODELS[title], pooling, molecules)
    runs, name = [], f"{title}, {pooling} pooling"
    folds = StratifiedKFold(10, shuffle=True, random_state=0).split(labels, labels)
    for seed, (train, test) in enumerate(folds):
        options = {"pooling": pooling, "max_epochs": EPOCHS, "random_state": seed}
        estimator = nn.GraphClassifier(MODELS[title], **options)
        runs.append((estimator, start_of(estimator, molecules, train), train, test))

    def ours():
        scores = [
            estimator.fit(*molecules, train=train).score(*molecules, rows=test)
            for estimator, _, train, test in runs
        ]
        return 100 * np.mean(scores)

    def as_accurate(our_score, their_score):
        cells = {"Model": name, "specgcn": f"{our_score:.1f}", "PyG": f"{their_score:.1f}"}
        results.add_row("Accuracy on MUTAG", cells)
        assert our_score > their_score - MOST_POINTS_BEHIND

    peers = kernels.torch_peer("torch", pyg_graphs.ten_folds, runs, features, labels, graphs)
    row = Row(f"{name}, 10 folds of MUTAG", "PyG", ("torch",), 5)
    compare(Case("mutag"), ours, peers, [row], check=as_accurate)
