"""The classifier with no model, beside each model at its defaults, on every labelled node set."""

import functools

from sklearn.metrics import roc_auc_score

from bench.accuracy import data
from bench.accuracy.baseline import logistic_regression
from specgcn import nn

PLANETOID = "cora", "citeseer", "pubmed"
OTHERS = "amazon_computers", "texas", "wisconsin", "actor", "chameleon_filtered", "minesweeper"


def load(name, seed):
    """The split of this seed."""
    return data.planetoid(name) if name in PLANETOID else data.labelled(name, seed % 10)


def _score(model, name, seed, on):
    d = load(name, seed)
    estimator, rows = nn.NodeClassifier(model, random_state=seed), getattr(d, on)
    estimator.fit(d.features, d.labels, d.graph, train=d.train, validation=d.validation)
    if name != "minesweeper":
        return 100 * estimator.score(d.features, d.labels, d.graph, rows=rows)
    chances = estimator.predict_proba(d.features, d.graph, rows)[:, 1]
    return 100 * roc_auc_score(d.labels[rows], chances)


def _baseline(name, seed, on):
    scoring = "roc_auc" if name == "minesweeper" else "accuracy"
    return logistic_regression(load(name, seed), on, scoring)


def automatic():
    """The seed also picks the split, but for Planetoid's one. Minesweeper is scored by ROC AUC."""
    models = {row: kind() for row, kind in nn.models.MODELS.items() if not kind.on_signals}
    for name in (*PLANETOID, *OTHERS):
        for row, model in {"No model": None, **models}.items():
            yield row, name, None, functools.partial(_score, model, name)
        yield "Logistic regression", name, None, functools.partial(_baseline, name)
