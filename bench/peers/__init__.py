"""The libraries that specgcn is measured against, each driven as a skilled user would."""

import functools
import importlib

import specgcn as sg
from bench.peers import kernels

DEFAULT = ("mkl", "scipy", "pyg")
ALL = ("mkl", "mkl-rcm", "scipy", "torch", "pyg")
MODULES = {"scipy": "scipy", "torch": "torch", "pyg": "torch_geometric"}

skipped = {}
"""Why each peer that was asked for cannot run here."""


@functools.cache
def available(name):
    """Load a peer and give it as many threads as specgcn has; False if it cannot run here."""
    try:
        if name.startswith("mkl"):
            kernels.workers("mkl")
        elif name == "torch":
            kernels.workers("torch")
        if name in MODULES:
            importlib.import_module(MODULES[name])
        if name in ("torch", "pyg"):
            importlib.import_module("torch").set_num_threads(sg.get_num_threads())
    except (ImportError, OSError) as error:
        skipped[name] = str(error)
        return False
    return True
