"""Whole fits beside PyG's fastest set-up, or plain PyTorch where PyG has no such model.

Both sides start from the same weights. `agreement` first compares their outputs with no dropout.
The timed fits have it, and draw different random numbers, so their losses need only be alike.
"""

import os
import sys

import numpy as np
import pytest

from bench import agreement, fits
from bench.accuracy import automatic
from bench.cases import Case
from bench.harness import Row, timed
from bench.peers import kernels
from bench.worker import output_of
from specgcn import nn

pytestmark = pytest.mark.full
pytest.importorskip("torch_geometric")

CHEBYSHEV = nn.GCN(propagation="chebyshev")
# (title, model, data, epochs, target)
WITH_VALIDATION = [
    ("GCN", nn.GCN(), "cora", 200, 20),
    ("GCN", nn.GCN(), "pubmed", 200, 20),
    ("GCN", nn.GCN(), "amazon_computers", 30, 12),
    ("GCN, 128 hidden", nn.GCN(hidden=128), "medium", 30, 12),
    ("GCN, 256 hidden", fits.LARGE_GCN, "large", 10, 3),
    ("Chebyshev", CHEBYSHEV, "cora", 50, 20),
    ("Chebyshev", CHEBYSHEV, "pubmed", 20, 20),
    *(("SGC", nn.SGC(), name, 100, 1) for name in ("cora", "large")),
    *(("APPNP", nn.APPNP(), name, 50, 1) for name in ("cora", "pubmed")),
    *(("ChebNetII", nn.ChebNetII(), name, 50, 1) for name in ("cora", "pubmed")),
    ("GCNII", nn.GCNII(), "cora", 10, 1),
    *(
        ("ResidualGCN", nn.ResidualGCN(), name, 20, 3)
        for name in ("cora", "minesweeper", "amazon_computers", "medium")
    ),
    ("ResidualGCN, 128 hidden", nn.ResidualGCN(128, 3), "medium", 10, 3),
    ("GAT", nn.GAT(), "cora", 100, 5),
    ("GAT", nn.GAT(), "pubmed", 30, 5),
    ("GAT", nn.GAT(), "large", 3, 5),
]
WITHOUT_VALIDATION = [
    ("MagNet", nn.MagNet(), "chameleon_directed", 100, 1),
    *(
        (f"GraphSAGE, {how}", nn.GraphSAGE(aggregator=how), name, epochs, 3)
        for how in ("mean", "max")
        for name, epochs in (("cora", 20), ("large", 1))
    ),
    ("ChebNet", nn.ChebNet(), "mnist3000", 1, 3),
    (
        "ChebNet, 10 filters",
        nn.ChebNet(filters=10, pooling=1, hidden=(), dropout=0),
        "mnist10000",
        1,
        3,
    ),
    ("SpectralCNN", nn.SpectralCNN(), "mnist10000", 1, 1),
    ("RandomWalkCNN", nn.RandomWalkCNN(), "mnist5000", 1, 1),
    ("STGCN", nn.STGCN(), "utkinect", 10, 1),
]
SAMPLED_ROWS = 10_240


def each(cases):
    names = "title", "model", "name", "epochs", "target"
    return pytest.mark.parametrize(names, cases, ids=[f"{case[0]}-{case[2]}" for case in cases])


def load(name):
    return fits.dataset(name) or pytest.skip("needs SPECGCN_DATA")


def alike(ours, theirs):
    assert 0.4 < ours / theirs < 2.5, f"losses of {ours:.3g} and {theirs:.3g}"


@pytest.fixture
def race(compare):
    """Check a model against its twin, which `kind(model, d, *form)` trains, and time both."""
    from bench.peers import twins

    def run(name, row, kind, model, d, form, epochs):
        agreement.check(kernels.workers("torch")["own"], kind, model, d, form)
        start = dict(fits.untrained(model, d).weights_)
        peers = kernels.torch_peer("torch", twins.timed_fit, kind, model, d, form, start, epochs)
        compare(Case(name), fits.ours(model, d, epochs), peers, [row], check=alike)

    return run


@each(WITH_VALIDATION)
def test_fit(race, title, model, name, epochs, target):
    from bench.peers import pyg_models

    d = load(name)
    if name == "large":  # An edge list is several times slower here, and needs many gigabytes.
        form = ("edges" if title == "GAT" else "csr", "dense")
    else:
        start = dict(fits.untrained(model, d).weights_)
        form = kernels.workers("torch")["own"].ask(pyg_models.fastest, model, d, start)
    peer = "PyG, {} graph, {} features".format(*form)
    row = Row(f"{title} on {name}, {epochs} epochs", peer, ("torch",), target)
    race(name, row, pyg_models.Problem, model, d, form, epochs)


@each(WITHOUT_VALIDATION)
def test_steps(race, title, model, name, epochs, target):
    from bench.peers import pyg_sage, torch_models

    d = load(name)
    d = d._replace(train=d.train[:SAMPLED_ROWS], validation=np.arange(0))
    if isinstance(model, nn.GraphSAGE):
        peer, kind = "PyG on our samples", pyg_sage.Problem
    else:
        peer, kind = "plain PyTorch", torch_models.Problem
    row = Row(f"{title} on {name}, training steps", peer, ("torch",), target)
    race(name, row, kind, model, d, (), epochs)


@pytest.mark.skipif(not os.environ.get("SPECGCN_DATA"), reason="needs SPECGCN_DATA")
@pytest.mark.parametrize("name", automatic.PLANETOID + automatic.OTHERS)
def test_search(results, name):
    """The estimator with no model, on the first split."""
    d, estimator = automatic.load(name, 0), nn.NodeClassifier()
    split = {"train": d.train, "validation": d.validation}
    seconds, _ = timed(lambda: estimator.fit(d.features, d.labels, d.graph, **split))
    cells = {"Data": name, "Seconds": f"{seconds:.1f}", "Chosen": str(estimator.model_)}
    results.add_row("A fit with no model", cells)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_fit_memory(results):
    ours, theirs = (int(output_of("bench.fits", side)) for side in ("specgcn", "pyg"))
    cells = {"specgcn": f"{ours / 1e6:.0f} MB", "PyG": f"{theirs / 1e6:.0f} MB"}
    results.add_row("Peak memory of the large GCN's fit", cells | {"Share": f"{ours / theirs:.2f}"})
