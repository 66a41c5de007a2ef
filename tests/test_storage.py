"""Saved models open whole, and anything else gets a clear error."""

import os
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from learners import NODE_MODELS, SIGNAL_MODELS, communities, waves
from numpy.testing import assert_allclose
from samples import assert_same_bits

import specgcn as sg
from specgcn import nn

G, X, LABELS = communities()
FIXTURES = Path(__file__).parent / "saved_models"

# Many of these fits are too brief to learn.
pytestmark = pytest.mark.filterwarnings("ignore:.*constant:UserWarning")
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, owners and named pipes")


def saved(tmp_path, y=LABELS, kind=nn.NodeClassifier):
    estimator = kind(nn.GCN(hidden=2), max_epochs=2).fit(X, y, graph=G)
    estimator.save(tmp_path / "model")
    return estimator, tmp_path / "model"


@pytest.mark.parametrize("model", [*NODE_MODELS, *SIGNAL_MODELS], ids=str)
def test_a_loaded_model_predicts_and_trains_on_like_the_original(model, tmp_path):
    graph, features, labels = waves() if model.on_signals else communities()
    kind = nn.SignalClassifier if model.on_signals else nn.NodeClassifier
    clf = kind(model, max_epochs=2, random_state=3).fit(
        features, labels, graph, validation=range(9)
    )
    clf.save(tmp_path / "model.npz")
    loaded = nn.load(tmp_path / "model.npz")
    assert (type(loaded), loaded.model, loaded.history_) == (kind, model, clf.history_)
    for _ in range(2):
        assert_same_bits(*(each.predict_proba(features, graph) for each in (loaded, clf)))
        for each in (loaded, clf):
            each.partial_fit(features, labels, graph)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (np.array(["é\0", 7, 2.0], object)[LABELS], nn.NodeClassifier),
        (np.array(["1", "02", "x"])[LABELS], nn.NodeClassifier),
        (LABELS == 1, nn.NodeClassifier),
        (np.eye(3)[LABELS], nn.NodeClassifier),
        (X[:, 0], nn.NodeRegressor),
        (X[:, :2], nn.NodeRegressor),
    ],
)
def test_targets_keep_their_values_and_types(y, kind, tmp_path):
    estimator, path = saved(tmp_path, y, kind)
    assert repr(nn.load(path).predict(X, G).tolist()) == repr(estimator.predict(X, G).tolist())


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format*.npz")), ids=lambda path: path.stem)
def test_a_model_saved_in_any_format_still_opens(path):
    """These files never change. A later format needs a migration, not new fixtures."""
    clf, graph = nn.load(path), sg.graphs.ring(8)
    features = np.sin(np.arange(96.0)).reshape((4, 8, 3) if clf.model.on_signals else (8, 12))
    expected = np.load(FIXTURES / "probabilities.npz")[path.stem]
    assert_allclose(clf.predict_proba(features, graph), expected, atol=1e-9)
    assert clf.classes_.tolist() == ["even", "odd"]
    assert (
        len(
            clf.partial_fit(features, ["even", "odd"] * (len(features) // 2), graph).history_[
                "loss"
            ]
        )
        == 6
    )


def test_every_model_has_a_fixture():
    names = {path.stem.partition("_")[2] for path in FIXTURES.glob("format*.npz")}
    assert names == set(nn.models.MODELS), "run python tests/saved_models/add.py"


def test_truncated_foreign_and_newer_files(tmp_path):
    _, path = saved(tmp_path)
    content, arrays = path.read_bytes(), dict(np.load(path))
    np.savez(tmp_path / "foreign.npz", x=np.ones(3))
    np.savez(tmp_path / "pickled.npz", **arrays | {"description": np.array({}, object)})
    np.save(tmp_path / "plain.npy", np.ones(3))
    for length in (0, 10, len(content) // 2, len(content) - 1):
        (tmp_path / f"cut{length}").write_bytes(content[:length])
    for other in set(tmp_path.iterdir()) - {path}:
        with pytest.raises(ValueError, match="truncated, damaged or no specgcn model"):
            nn.load(other)
    np.savez(tmp_path / "newer.npz", **arrays | {"specgcn_format": 3})
    with pytest.raises(ValueError, match=r"format 3.*upgrade"):
        nn.load(tmp_path / "newer.npz")
    with pytest.raises(FileNotFoundError):
        nn.load(tmp_path / "absent")


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    estimator, path = saved(tmp_path)
    before = path.read_bytes()

    def fail(_):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        estimator.partial_fit(X, LABELS, G).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


@on_posix
def test_saving_again_keeps_a_private_file_private(tmp_path):
    estimator, path = saved(tmp_path)
    path.chmod(0o600)
    estimator.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@dataclass(frozen=True)
class Scaled(nn.GCN):
    factor: float = 1
    table: np.ndarray | None = None


def test_a_model_that_is_not_the_saved_one_is_refused(tmp_path):
    path = tmp_path / "model"
    wrong = {
        nn.GCN(layers=3): [(nn.GCN(), "layers=3, but model has layers=2"), (nn.SGC(), "a GCN")],
        Scaled(factor=2): [(Scaled(), "factor=2"), (Scaled(factor=2, table=X), "table=None")],
        nn.GCN(): [(Scaled(), "a GCN")],
        Scaled(table=range(2)): [(Scaled(table=range(5)), "table=")],
        Scaled(table="1"): [(Scaled(table=1), "table=")],
        Scaled(table=partial(max, 1j)): [(Scaled(table=partial(max, 2j)), "table=")],
    }
    for model, others in wrong.items():
        nn.NodeClassifier(model, max_epochs=1).fit(X, LABELS, G).save(path)
        assert nn.load(path, replace(model)).model == model
        for other, message in others:
            with pytest.raises(ValueError, match=message):
                nn.load(path, other)


def test_a_file_from_before_a_field_takes_a_model_with_that_field():
    path = next(Path(__file__).with_name("saved_models").glob("format1_GCN[._]*"))
    stored = nn.load(path).model
    assert not stored.bias
    assert nn.load(path, replace(stored, bias=True)).model == stored


def test_a_subclass_of_an_estimator_opens(tmp_path):
    estimator, path = saved(tmp_path, X[:, 0], type("Mine", (nn.NodeRegressor,), {}))
    assert_same_bits(nn.load(path).predict(X, G), estimator.predict(X, G))


@on_posix
def test_saving_writes_into_a_pipe(tmp_path):
    estimator, _ = saved(tmp_path)
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    estimator.save(pipe)
    assert pipe.is_fifo()
    assert np.load(BytesIO(os.read(reader, 10**6)))["specgcn_format"] == 2
    os.close(reader)


def test_saving_again_replaces_the_file_under_each_of_its_names(tmp_path):
    estimator, path = saved(tmp_path)
    estimator.partial_fit(X, LABELS, G).save(path)
    assert nn.load(path).history_ == estimator.history_
    os.link(path, tmp_path / "twin")
    estimator.partial_fit(X, LABELS, G).save(path)
    assert nn.load(tmp_path / "twin").history_ == estimator.history_


@on_posix
def test_saving_respects_a_read_only_file(run_python):
    """Root may write to anything, so it saves as someone else."""
    run_python("""
        import os, pathlib, tempfile
        import numpy as np, pytest, specgcn as sg
        clf = sg.nn.NodeClassifier(sg.nn.GCN(), max_epochs=1)
        clf.fit(np.eye(4), [0, 0, 1, 1], sg.graphs.path(4))
        with tempfile.TemporaryDirectory() as folder:
            clf.save(pathlib.Path(folder, "model"))  # It imports all that it needs, while it can.
        if os.geteuid() == 0:
            os.seteuid(65534)
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "model")
            path.write_text("precious")
            path.chmod(0o444)
            with pytest.raises(PermissionError):
                clf.save(path)
            assert path.read_text() == "precious"
    """)
