"""The built-in models, one to a file. Each is found here by itself, so no list names them."""

from importlib import import_module
from pkgutil import iter_modules

from ..model import Model

MODELS: dict[str, type[Model]] = {
    name: kind
    for file in iter_modules(__path__, f"{__name__}.")
    if not file.name.rpartition(".")[2].startswith("_")
    for name, kind in vars(import_module(file.name)).items()
    if isinstance(kind, type) and issubclass(kind, Model) and kind.__module__ == file.name
}
globals().update(MODELS)
__all__ = sorted(MODELS)
