"""The rules of docs/architecture.md that import-linter cannot see."""

import ast
import importlib
import inspect
import pickle
import re
import shutil
from pathlib import Path

import pytest

import specgcn as sg
from specgcn._runtime.stored_names import MOVED

ROOT, PACKAGE = Path(__file__).parent.parent, Path(sg.__file__).parent
TREES = {
    path.relative_to(PACKAGE): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")
}
CORE_LAYERS = "runtime simd points sparse graph spectral runner solvers nn bindings".split()  # noqa: SIM905


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_definitions(tree):
    """The private functions, classes, constants and attributes that a module makes."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.id if isinstance(node, ast.Name) else node.attr)
    return set(filter(is_private, names))


def foreign_private_uses(trees):
    """Each place at which a module reads or imports a private name that only others make."""
    made = {path: private_definitions(tree) for path, tree in trees.items()}
    anywhere = set().union(*made.values())
    for path, tree in trees.items():
        for node in ast.walk(tree):
            names = [node.attr] if isinstance(node, ast.Attribute) else []
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                names = [alias.name for alias in node.names]
            yield from (f"{path}:{node.lineno} {n}" for n in names if n in anywhere - made[path])


def test_no_module_uses_the_private_names_of_another():
    assert list(foreign_private_uses(TREES)) == []
    trespass = {
        "a": ast.parse("def _f(self): self._x = 1"),
        "b": ast.parse("from .a import _f\ny._x"),
    }
    assert list(foreign_private_uses(trespass)) == ["b:1 _f", "b:2 _x"]


def test_no_module_reaches_a_higher_layer_through_the_package_itself():
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            is_root = isinstance(node, ast.ImportFrom) and node.level == len(path.parts) > 1
            if is_root and not node.module:
                assert {alias.name for alias in node.names} <= {"_core", "kernels"}, path


def test_only_the_operator_package_asks_for_a_kind():
    asking = {
        path.as_posix()
        for path, tree in TREES.items()
        if re.search(r"\bKINDS\b|definition\.kind", ast.unparse(tree))
    }
    naming = {"distributed/backend.py"}  # It puts the kind into its messages.
    assert {path for path in asking if not path.startswith("operator/")} == naming


def test_the_core_includes_run_down_its_layers():
    assert {folder.name for folder in (ROOT / "cpp").iterdir()} == set(CORE_LAYERS)
    for path in (ROOT / "cpp").glob("*/*"):
        below = CORE_LAYERS[: CORE_LAYERS.index(path.parent.name) + 1]
        assert set(re.findall(r'#include "(\w+)/', path.read_text("utf-8"))) <= set(below), path


def test_every_argument_of_the_core_has_a_name():
    owners = [sg._core, *filter(inspect.isclass, vars(sg._core).values())]
    for name, member in (item for owner in owners for item in vars(owner).items()):
        if not name.startswith("_") or name == "__init__":
            assert not re.search(r"\barg\d", getattr(member, "__doc__", "") or ""), name


def public_functions(module):
    for name in module.__all__:
        thing = getattr(module, name)
        members = inspect.getmembers(thing) if inspect.isclass(thing) else [(name, thing)]
        for member_name, member in members:
            function = inspect.unwrap(getattr(member, "fget", getattr(member, "func", member)))
            is_ours = (getattr(function, "__module__", None) or "").startswith("specgcn")
            if is_ours and inspect.isroutine(function) and not is_private(member_name):
                yield f"{name}.{member_name}", function


@pytest.mark.parametrize(
    "name", ["", ".graphs", ".kernels", ".plot", ".datasets", ".nn", ".nn.layers"]
)
def test_public_signatures_name_their_types(name):
    free = {"context", "style"}  # A model's context and matplotlib's style are the caller's own.
    for where, function in public_functions(importlib.import_module(f"specgcn{name}")):
        for parameter, kind in function.__annotations__.items():
            assert parameter in free or str(kind) not in ("typing.Any", "Any"), (where, parameter)


@pytest.mark.parametrize("module", MOVED)
def test_the_names_in_stored_pickles_lead_to_todays(module):
    home, names = MOVED[module]
    assert not list(PACKAGE.glob(f"{module.replace('.', '/')}.py"))
    for name in names.split():
        found = pickle.loads(f"cspecgcn.{module}\n{name}\n.".encode())
        assert found is getattr(importlib.import_module(f"specgcn.{home}"), name)
        assert found.__module__ != f"specgcn.{module}"


def test_the_model_in_the_docs_needs_only_its_own_file(tmp_path, run_python):
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    (file, source), *_ = re.findall(r"^```py\n# (\S+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    shutil.copytree(PACKAGE, tmp_path / "python/specgcn", copy_function=shutil.copyfile)
    shutil.copy(sg._core.__file__, tmp_path / "python/specgcn")
    for libraries in PACKAGE.parent.glob("specgcn.libs"):  # those that a repaired wheel brings
        shutil.copytree(
            libraries, tmp_path / "python" / libraries.name, copy_function=shutil.copyfile
        )
    (tmp_path / file).write_text(source)
    run_python(
        f"""
        import sys  # An editable install's finder would lead back to the checkout.
        sys.meta_path[:] = [f for f in sys.meta_path if "ScikitBuild" not in type(f).__name__]
        import numpy as np, specgcn as sg
        from specgcn import nn
        G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
        nn.NodeClassifier(nn.TAGCN(hops=2)).fit(X, y, G).save(r"{tmp_path}/model.npz")
        stored = nn.load(r"{tmp_path}/model.npz")
        assert stored.model == nn.TAGCN(hops=2) and "TAGCN" in nn.__all__
        assert stored.predict(X, G)[[0, 5]].tolist() == ["a", "b"]
        """,
        PYTHONPATH=str(tmp_path / "python"),
    )


def test_the_benchmarks_import_names_that_exist():
    """They reach below the public names, and load their peers too late for collection to tell."""
    for path in (ROOT / "bench").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            home = isinstance(node, ast.ImportFrom) and node.module
            if home and re.match(r"specgcn(?!\.torch|\.distributed)", home):
                for alias in node.names:
                    assert hasattr(importlib.import_module(home), alias.name), (path, alias.name)
