"""Write api.md and the models' type stub. It needs the plot, torch and mpi extras."""

import importlib
import inspect
import re
from pathlib import Path

MODULES = [
    "",
    ".graphs",
    ".kernels",
    ".plot",
    ".datasets",
    ".nn",
    ".nn.layers",
    ".torch",
    ".distributed",
    ".reference",
]
# What every model overrides is described once, under Model.
HOOKS = {"prepare", "batch", "depth", "embed", "row_shape"}
PARTS = {"GraphOperators", "Parameters", "Estimator", "Classifier"}


def signature(thing):
    """The parameters and their defaults, without annotations."""
    if inspect.isclass(thing) and issubclass(thing, Warning):
        return ""
    found = inspect.signature(
        thing.__init__ if inspect.isclass(thing) and "__init__" in vars(thing) else thing
    )
    kept = [
        parameter.replace(annotation=parameter.empty)
        for parameter in found.parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(kept)))


def text(thing):
    """A docstring as Markdown."""
    prose, _, example = inspect.cleandoc(thing.__doc__).replace("``", "`").partition(">>> ")
    return prose.strip() + (f"\n\n```pycon\n>>> {example}\n```" if example else "")


def is_part(base):
    """Whether a base class has no entry of its own, and is no plumbing for SciPy."""
    return base.__name__.startswith("_") or base.__name__ in PARTS


def members(kind):
    """The documented methods and properties that specgcn gives a class."""
    owners = [
        base
        for base in kind.__mro__
        if base.__module__.startswith("specgcn") and (base is kind or is_part(base))
    ]
    found = {name: member for owner in reversed(owners) for name, member in vars(owner).items()}
    for name, member in found.items():
        member = getattr(member, "__func__", None) or getattr(member, "func", member)
        is_public = not name.startswith("_") or name == "__call__"
        is_hook = name in HOOKS and kind.__name__ != "Model"
        if (
            is_public
            and not is_hook
            and (inspect.isfunction(member) or isinstance(member, property))
            and member.__doc__
        ):
            call = (
                signature(member)
                if inspect.isfunction(found[name]) or isinstance(found[name], classmethod)
                else ""
            )
            yield f"#### `{kind.__name__}.{name}{call}`\n\n{text(member)}"


def reference():
    """The whole page."""
    parts = ["# API reference\n\nMade from the docstrings by `python docs/make_api.py`."]
    for module in (importlib.import_module(f"specgcn{suffix}") for suffix in MODULES):
        parts.append(f"## `{module.__name__}`\n\n{text(module)}")
        for name in module.__all__:
            if callable(thing := getattr(module, name)):
                parts.append(f"### `{name}{signature(thing)}`\n\n{text(thing)}")
                parts += members(thing) if inspect.isclass(thing) else []
    return "\n\n".join(parts) + "\n"


def models_stub():
    """The models, for editors and type checkers, which cannot run the search for them."""
    models = importlib.import_module("specgcn.nn.models").MODELS
    homes = sorted((kind.__module__.rpartition(".")[2], name) for name, kind in models.items())
    lines = ["# Written by docs/make_api.py.", "from ..model import Model"]
    lines += [f"from .{home} import {name} as {name}" for home, name in homes]
    return "\n".join(lines) + "\n\nMODELS: dict[str, type[Model]]\n"


PAGES = {"docs/api.md": reference, "python/specgcn/nn/models/__init__.pyi": models_stub}

if __name__ == "__main__":
    for path, make in PAGES.items():
        (Path(__file__).parent.parent / path).write_text(make())
