"""Damage to what format 2 adds: a chosen model with its scaling, norms, and pooling."""

import numpy as np
import pytest
from fuzzing import attempt, flag, fuzz, pick
from numpy.testing import assert_array_equal

import specgcn as sg
from specgcn import nn

pytestmark = pytest.mark.filterwarnings("ignore::specgcn.nn.ConvergenceWarning")

G, X, Y = sg.graphs.ring(12), np.arange(24.0).reshape(12, 2) % 5, np.arange(12) % 2
FITS = {
    "chosen": (nn.NodeRegressor(max_epochs=1), X, Y, G),
    "norms": (nn.NodeClassifier(nn.ResidualGCN(3, 1, norm="batch"), max_epochs=1), X, Y, G),
    "pooled": (nn.GraphRegressor(nn.GCN(2), max_epochs=1, width=3), [X, -X], [0, 1], [G, G]),
}


@pytest.fixture(scope="module", params=FITS)
def saved(request, tmp_path_factory):
    """A file, and a function that opens a file and predicts."""
    estimator, features, y, graph = FITS[request.param]
    estimator.fit(features, y, graph).save(path := tmp_path_factory.mktemp("saved") / "model.npz")
    return path, lambda path: nn.load(path).predict(features, graph)


def test_changed_bytes_are_refused_or_harmless(saved, tmp_path):
    path, predict = saved
    whole, expected = np.fromfile(path, np.uint8), predict(path)

    def case(rng):
        content = whole[: rng.integers(1, len(whole)) if flag(rng, 0.1) else None].copy()
        content[rng.integers(len(content), size=2)] = rng.integers(256, size=2)
        content.tofile(tmp_path / "damaged.npz")
        assert_array_equal(attempt(predict, tmp_path / "damaged.npz"), expected)

    fuzz(case, 0.005, answered=0)


def test_a_rewritten_array_is_refused_or_gives_finite_predictions(saved, tmp_path):
    """The checksums are right, as after a script has edited the file."""
    path, predict = saved
    with np.load(path) as archive:
        arrays, shape = dict(archive), predict(path).shape

    def case(rng):
        changed = dict(arrays)
        array = np.atleast_1d(changed.pop(name := pick(rng, *arrays)))
        forms = [array[:0], array[..., 1:], array[None], np.concatenate([array, array])]
        if array.dtype.kind == "f":
            forms += [array * np.nan, array.astype(">f8")]
        if flag(rng, 0.9):
            changed[name] = pick(rng, *forms)
        np.savez(tmp_path / "edited.npz", **changed)
        found = attempt(predict, tmp_path / "edited.npz")
        assert found.shape == shape, name
        assert np.isfinite(found).all(), name

    fuzz(case, 0.003, answered=0)


@pytest.mark.parametrize("saved", ["chosen"], indirect=True)
@pytest.mark.parametrize("name", ["targets/deviation", "scaling/scale"])
@pytest.mark.parametrize("change", [lambda a: a[None], lambda a: a * np.nan], ids=["shape", "nan"])
def test_statistics_that_no_fit_could_give_are_refused(saved, name, change, tmp_path):
    with np.load(saved[0]) as archive:
        np.savez(tmp_path / "edited.npz", **dict(archive) | {name: change(archive[name])})
    with pytest.raises(ValueError, match="damaged"):
        nn.load(tmp_path / "edited.npz")
