"""Where the classes and functions that stored pickles name are today.

A pickle asks the import system for a module, so a finder answers for the modules in this table.
"""

from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

#: For each module of release 0.1.0: the module that has its names now, and those names.
MOVED = {
    "_approximation": ("filters.series", "Series"),
    "coarsening": ("graph.coarsening", "Coarsening coarsen"),
    "config": ("_runtime", "show_config"),
    "polynomials": ("filters", "chebyshev_basis chebyshev_filter polynomial_filter propagate"),
    "smoothing": ("solvers", "denoise dirichlet_energy interpolate"),
    "spectrum": ("graph", "lambda_max"),
    "threads": ("_runtime", "get_num_threads set_num_threads"),
    "wavelets": ("filters", "Wavelets"),
    "nn.estimators": ("nn", "NodeClassifier NodeRegressor SignalClassifier load"),
    "nn.gcn": ("nn", "GCN"),
    "nn.remedies": ("nn", "APPNP ChebNetII GCNII MagNet SGC"),
    "nn.signal_models": ("nn", "ChebNet RandomWalkCNN SpectralCNN"),
    "nn.spatial_models": ("nn", "GAT GraphSAGE"),
    "nn.stgcn": ("nn", "STGCN"),
    "nn.targets": ("nn.fitting.targets", "Classes Flags Numbers"),
    "nn.training": ("nn.fitting.training", "State"),
}


class StoredNames(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        return ModuleSpec(name, self) if package == "specgcn" and rest in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        home, names = MOVED[module.__name__.partition(".")[2]]
        for name in names.split():
            setattr(module, name, getattr(import_module(f"specgcn.{home}"), name))
