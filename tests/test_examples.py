"""Every example runs, from outside the checkout, and so does every snippet in the docs."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from extras import require, require_pyg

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
    if "```python" in path.read_text()
]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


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
    names = {}
    for snippet in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        exec(compile(snippet, page.name, "exec"), names)


def test_the_api_reference_is_up_to_date():
    require("torch"), require("mpi4py.MPI")
    for path, make in runpy.run_path(f"{ROOT}/docs/make_api.py")["PAGES"].items():
        assert (ROOT / path).read_text() == make(), "run python docs/make_api.py"
