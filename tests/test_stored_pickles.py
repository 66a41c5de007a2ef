"""Pickles that version 0.1.0 wrote open, and give the answers that it gave.

Each file is a pair: the object, and what `ASK` returned for it then. They never change.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import specgcn as sg

FOLDER = Path(__file__).parent / "saved_pickles"
RING, X = sg.graphs.ring(8), np.sin(np.arange(24.0)).reshape(8, 3)
SIGNALS = np.sin(np.arange(96.0)).reshape(4, 8, 3)
ASK = {
    "Graph": lambda G: np.c_[G.magnetic_laplacian() @ X, [int(name[1]) for name in G.nodes]],
    "Operator": lambda M: M @ X,
    "Filter": lambda f: (2 * f.T) @ X,
    "FilterBank": lambda bank: bank.adjoint(bank(X)),
    "Wavelets": lambda W: W.inverse(W.transform(X) ** 2),
    "FourierBasis": lambda basis: basis.filter(X, np.cos),
    "NodeClassifier": lambda clf: clf.predict_proba(X, RING),
    "NodeRegressor": lambda regressor: regressor.predict(X, RING),
    "SignalClassifier": lambda clf: clf.predict_proba(SIGNALS, RING),
}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.pkl")), ids=lambda path: path.stem)
def test_a_stored_pickle_answers_as_it_did(path):
    thing, expected = pickle.loads(path.read_bytes())
    for each in (thing, pickle.loads(pickle.dumps(thing))):
        assert_allclose(ASK[type(each).__name__](each), expected, atol=1e-6)


def test_every_kind_has_a_pickle():
    assert {path.stem.partition("_")[0] for path in FOLDER.glob("*.pkl")} == set(ASK)
