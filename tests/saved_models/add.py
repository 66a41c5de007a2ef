"""Save a copy of each built-in model that has none yet. Later releases must open it."""

import warnings
from pathlib import Path

import numpy as np

import specgcn as sg
from specgcn import nn
from specgcn.nn.fitting.storage import FORMAT

warnings.simplefilter("ignore", nn.ConvergenceWarning)  # Any weights will do.
FOLDER, graph = Path(__file__).parent, sg.graphs.ring(8)
expected = dict(np.load(FOLDER / "probabilities.npz"))
for name, kind in nn.models.MODELS.items():
    stem = f"format{FORMAT}_{name}"
    if not list(FOLDER.glob(f"format*_{name}.npz")):
        X = np.sin(np.arange(96.0)).reshape((4, 8, 3) if kind.on_signals else (8, 12))
        estimator = nn.SignalClassifier if kind.on_signals else nn.NodeClassifier
        clf = estimator(kind(), max_epochs=3).fit(X, ["even", "odd"] * (len(X) // 2), graph)
        clf.save(FOLDER / f"{stem}.npz")
        expected[stem] = clf.predict_proba(X, graph)
        np.savez(FOLDER / "probabilities.npz", **expected)
