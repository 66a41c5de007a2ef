"""Every example runs, from outside the checkout, and so does every snippet and tutorial."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.sparse as sp
from extras import require, require_pyg
from scipy.sparse.linalg import eigsh, expm_multiply

ROOT = Path(__file__).parent.parent
# What an example's printed figures must satisfy, in terms of its own variables.
EXAMPLES = {
    "denoising": "error(denoised) < error(noisy) / 2 and error(low_passed) < error(noisy) / 2",
    "diffusion": "np.allclose(spread.sum(axis=1), 1) and (np.diff(spread.max(axis=1)) < 0).all()",
    "wavelets": "abs(restored - x).max() < 1e-4",
    "filling_gaps": "error < 0.1",
    "quickstart": "abs(smooth - expected).max() < 1e-4 and accuracy > alone + 0.15",
    "torch_gcn": "accuracy > 0.9",
}
NEEDS = {"torch_gcn": "torch", "pytorch": "torch", "mpi": "mpi4py.MPI"}
PAGES = [
    path
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in path.read_text(encoding="utf-8")
]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def run_snippets(page):
    """Run a page's Python blocks in order, and return their variables."""
    names, text = {}, page.read_text(encoding="utf-8")
    for snippet in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        exec(compile(snippet, page.name, "exec"), names)
    return SimpleNamespace(**names)


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    if name in NEEDS:
        require(NEEDS[name])
    assert eval(EXAMPLES[name], runpy.run_path(f"{ROOT}/examples/{name}.py"))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_snippets_of_a_page_run_in_order(page):
    if page.stem in NEEDS:
        require(NEEDS[page.stem])
    if page.stem == "pytorch":
        require_pyg()
    run_snippets(page)


def run_tutorial(name):
    """Return a tutorial's variables, once it has drawn the picture that its page shows."""
    page, picture = ROOT / f"docs/tutorials/{name}.md", f"{name}.png"
    variables = run_snippets(page)
    assert f"]({picture})" in page.read_text(encoding="utf-8")
    drawn = plt.imread(picture)
    assert drawn.shape == plt.imread(page.with_name(picture)).shape
    assert drawn[..., :3].std() > 0.05, "the picture is blank"
    return variables


def test_the_sensors_tutorial(capsys):
    page = run_tutorial("sensors")
    L = sp.csgraph.laplacian(page.G.adjacency().tocsr()).toarray()
    for hour, column in page.readings.items():
        known, y = column.notna().to_numpy(), column.fillna(0).to_numpy()
        filled = np.linalg.solve(np.where(known[:, None], np.eye(len(L)), L), y)
        cleaned = np.linalg.solve(np.diag(known) + 0.1 * L, y)
        assert np.allclose(page.filled[hour], filled, rtol=0, atol=1e-4)
        assert np.allclose(page.cleaned[hour], cleaned, rtol=0, atol=1e-4)
    text = (ROOT / "docs/tutorials/sensors.md").read_text(encoding="utf-8")
    assert re.findall(r"\d\.\d\d", capsys.readouterr().out) == re.findall(r"(\S+) °C \|", text)


def test_the_point_cloud_tutorial():
    page = run_tutorial("point-cloud")
    L, degrees = sp.csgraph.laplacian(page.G.adjacency().tocsr(), return_diag=True)
    start = (np.arange(len(degrees)) == page.source).astype(float)
    assert np.allclose(page.warmth, expm_multiply(-40 * L, start), rtol=0, atol=1e-6)
    lowest = eigsh(L, 3, sp.diags_array(degrees), sigma=-1e-3, return_eigenvectors=False)
    assert np.allclose(page.basis.eigenvalues, np.sort(lowest))
    assert np.round(page.agreement, 2).tolist() == [0.99, 0.97]


def test_the_mesh_tutorial():
    page = run_tutorial("mesh")
    assert page.eigenvalues.round(1).tolist() == [0, 2, 2, 2, 6, 6, 6, 6, 6]
    L = page.laplacian(page.rough, page.faces).tocsr()
    assert np.allclose(page.smooth, expm_multiply(-0.004 * L, page.rough), rtol=0, atol=1e-4)
    before, after = (np.linalg.norm(shape - page.pebble) for shape in (page.rough, page.smooth))
    assert after < 0.8 * before


def test_the_nodes_tutorial():
    page = run_tutorial("nodes")
    unlabelled = page.members[page.members.sport.isna()]
    for column, quoted in {"blind guess": 0.51, "guess": 0.99}.items():
        right = np.mean(unlabelled[column] == page.truth[unlabelled.index])
        assert page.accuracy[column] == pytest.approx(right)
        assert right == pytest.approx(quoted, abs=0.01)  # A fit's rounding depends on the CPU.


def test_the_torch_geometric_tutorial():
    require_pyg()
    page = run_tutorial("pyg")
    assert page.routes(page.fast) == {"convs.0": "specgcn", "convs.1": "specgcn"}
    assert np.allclose(page.losses["accelerated"], page.losses["PyG"], rtol=1e-3)
    assert page.losses["accelerated"][-1] < 0.1
    assert page.kept["accelerated"] < page.kept["PyG"] / 4
    page.plain.load_state_dict(page.fast.state_dict())
