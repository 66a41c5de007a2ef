"""The page for PyGSP's users names all that PyGSP has, and its recipes give PyGSP's results."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pygsp
from numpy.testing import assert_allclose
from samples import signal

import specgcn as sg

MODULES = "graphs filters features learning optimization plotting reduction utils"
THEIRS = pygsp.graphs.Sensor(40, seed=0)
THEIRS.compute_fourier_basis()
G = sg.Graph(THEIRS.W)


def test_every_public_name_has_a_row():
    page = (Path(__file__).parent.parent / "docs/pygsp.md").read_text("utf-8")
    listed = set(re.findall(r"\w+", " ".join(re.findall(r"^\| (.*?) \|", page, re.MULTILINE))))
    names = {*dir(pygsp.graphs.Graph(THEIRS.W)), *dir(pygsp.filters.Filter(THEIRS, np.exp))}
    for module in MODULES.split():
        members = vars(import_module(f"pygsp.{module}")).items()
        is_theirs = (
            name
            for name, member in members
            if getattr(member, "__module__", "").startswith("pygsp")
            and not inspect.ismodule(member)
        )
        names.update(is_theirs)
    assert len(names) > 120
    assert {name for name in names - listed if not name.startswith("_")} == set()


def test_the_recipes():
    x, top, n = signal(40), sg.lambda_max(G), 40
    wave = sg.Filter(G, lambda v: np.cos(5 * np.arccos(1 - v / (2 * top))))
    heat, theirs = sg.Filter(G, sg.kernels.heat(10 / top)), pygsp.filters.Heat(THEIRS, 10)
    known, gradient = np.arange(n) % 3 == 0, G.gradient()
    THEIRS.compute_differential_operator()
    for ours, expected in [
        (wave @ x, pygsp.filters.Wave(THEIRS, 5).filter(x, method="exact")),
        (heat @ (np.arange(n) == 3) * n**0.5, theirs.localize(3)),
        (heat @ np.eye(n), theirs.compute_frame()),
        (heat.response(THEIRS.e), theirs.evaluate(THEIRS.e)[0]),
        (gradient.T @ (gradient @ x), THEIRS.div(THEIRS.grad(x))),
        (abs(sg.FourierBasis(G).eigenvectors).max(), THEIRS.coherence),
        (G.adjacency().tocsr().count_nonzero(axis=1), THEIRS.d),
        (G.edges(), THEIRS.get_edge_list()),
        (sg.interpolate(G, x, known), pygsp.learning.regression_tikhonov(THEIRS, x, known, 0)),
    ]:
        assert_allclose(ours, expected, atol=2e-5)
