"""Every public name has a full docstring and a place in the manual, and the examples run."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest
from extras import require, require_pyg

import specgcn as sg

EXTRAS = {"torch": "torch", "distributed": "mpi4py.MPI"}
FOLDER = Path(sg.__file__).parent
REFERENCE = Path(__file__).parent.parent / "docs/reference"
MODULES = sorted(
    ".".join(path.relative_to(FOLDER).with_suffix("").parts) for path in FOLDER.rglob("*.py")
)
PUBLIC = [
    "__init__",
    "datasets",
    "distributed",
    "graphs",
    "kernels",
    "nn",
    "nn.layers",
    "plot",
    "reference",
    "torch",
]
# What models override is described once, under Model.
HOOKS = {"batch", "depth", "embed", "forward", "prepare", "row_shape"}
# Base classes that have no entry in the manual, and whose methods are public in their subclasses.
MIXINS = {"Classifier", "Estimator", "GraphOperators", "Parameters"}


def imported(name):
    if extra := EXTRAS.get(name.partition(".")[0]):
        require(extra)
    return importlib.import_module(f"specgcn.{name}".removesuffix(".__init__"))


def exported(module):
    """The functions and classes in a module's `__all__`, by their full names."""
    found = {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    return {name: thing for name, thing in found.items() if callable(thing)}


def methods(kind):
    """The methods that the manual shows. One with no docstring is for the package's own use."""
    found = {}
    for base in reversed(kind.__mro__):
        is_mixin = base.__name__ in MIXINS or base.__name__.startswith("_")
        if base is kind or (is_mixin and base.__module__.startswith("specgcn")):
            found |= vars(base)
    for name, member in found.items():
        function = getattr(member, "__func__", member)
        is_public = not name.startswith("_") or name == "__call__"
        is_hook = name in HOOKS and issubclass(kind, sg.nn.Model)
        if is_public and not is_hook and inspect.isfunction(function) and function.__doc__:
            yield function


def public_calls(module):
    for name, thing in exported(module).items():
        if not inspect.isclass(thing):
            yield name, thing
        elif not issubclass(thing, Warning):
            yield name, thing
            yield from ((method.__qualname__, method) for method in methods(thing))


def parameters_of(call):
    # SciPy's LinearOperator has a __new__ that takes anything, and would hide the __init__.
    if inspect.isclass(call) and inspect.isfunction(call.__init__):
        call = call.__init__
    return [name for name in inspect.signature(call).parameters if name not in ("self", "cls")]


def sections_of(docstring):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def faults_of(call):
    sections = sections_of(call.__doc__ or "")
    entries = re.findall(r"^[^\s:][^:\n]*", sections.get("Parameters", ""), re.MULTILINE)
    described = sorted(name.strip(" *") for entry in entries for name in entry.split(","))
    if described != (taken := sorted(parameters_of(call))):
        yield f"describes {described} and takes {taken}"
    if ">>> " not in sections.get("Examples", ""):
        yield "has no example"


@pytest.mark.parametrize("name", MODULES)
def test_examples(name):
    if name.startswith(("torch._pyg", "torch.acceleration")):
        require_pyg()
    assert doctest.testmod(imported(name)).failed == 0


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_call_has_its_parameters_and_an_example(name):
    calls = dict(public_calls(imported(name)))
    faults = [f"{title} {fault}" for title, call in calls.items() for fault in faults_of(call)]
    assert calls
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_reference_covers_every_public_name(name):
    module = imported(name)
    pages = "\n".join(page.read_text(encoding="utf-8") for page in REFERENCE.glob("*.md"))
    listed = set(re.findall(r"^::: (\S+)", pages, re.MULTILINE))
    assert module.__name__ in listed or exported(module).keys() - listed == set()


def test_the_public_modules_are_those_that_the_package_offers():
    offered = {name for name in sg.__all__ if inspect.ismodule(getattr(sg, name))}
    assert {*offered, *sg._ON_DEMAND, "__init__", "nn.layers"} == set(PUBLIC)


def test_the_stub_lists_exactly_the_models():
    stub = (FOLDER / "nn/models/__init__.pyi").read_text(encoding="utf-8")
    listed = re.findall(r"^from \.\w.*", stub, re.MULTILINE)
    assert sorted(listed) == sorted(
        f"from .{kind.__module__.rpartition('.')[2]} import {name} as {name}"
        for name, kind in sg.nn.models.MODELS.items()
    )
