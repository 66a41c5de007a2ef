"""Workers in which MKL, the wheel's or torch's, runs on its generic and on its own kernels.

MKL chooses once in a process, and on AMD processors it chooses the generic ones. Neither kind wins
everywhere, so a peer is timed on both, as "name/generic" and "name/own".
"""

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import specgcn as sg
from bench import machine
from bench.peers import frameworks, mkl_library
from bench.peers.mkl_loops import TunedMKL
from bench.worker import Worker

LIBRARIES = {"mkl": mkl_library.start, "torch": frameworks.start_torch}

loaded = {}
"""For each library and kind of kernels in use, what its worker says that it has loaded."""


def _need_unlocking():
    isas = sg.show_config(mode="dicts")["available_isas"]
    return machine.is_amd() and "x86-64-v3" in isas


def _limit():
    """The environment that holds MKL to AVX2 where specgcn is held to it."""
    is_held = sg.show_config(mode="dicts")["isa"] == "x86-64-v3"
    return {"MKL_ENABLE_INSTRUCTIONS": "AVX2"} if is_held else {}


def unlock_here():
    """Give torch in this process its own kernels. It must not have been imported yet."""
    os.environ.update(_limit())
    if _need_unlocking():
        with tempfile.TemporaryDirectory() as folder:
            ctypes.CDLL(str(_compile(folder)), ctypes.RTLD_GLOBAL)


@functools.cache
def workers(library):
    """{kind: worker} for "mkl" or "torch". Raises ImportError or OSError if either cannot run."""
    found, variables = {}, _limit()
    with tempfile.TemporaryDirectory() as folder:
        if _need_unlocking():
            found["generic"] = Worker(**variables)
            variables["LD_PRELOAD"] = f"{_compile(folder)} {os.environ.get('LD_PRELOAD', '')}"
        found["own"] = Worker(**variables)
        kernels = {
            kind: worker.ask(LIBRARIES[library], sg.get_num_threads())
            for kind, worker in found.items()
        }
    if kernels["own"] == kernels.get("generic"):
        raise OSError(f"own_kernels.c has no effect on {kernels['own']}")
    loaded.update({f"{library}/{kind}": text for kind, text in kernels.items()})
    return found


def torch_peer(name, make, *arguments):
    """{"name/kind": call} for a function that returns one call to torch."""
    return {
        f"{name}/{kind}": worker.hold(make, *arguments) for kind, worker in workers("torch").items()
    }


class MKLPeer:
    """A `TunedMKL` of one matrix in each worker."""

    def __init__(self, matrix):
        self._held = {kind: each.hold(TunedMKL, matrix) for kind, each in workers("mkl").items()}

    def calls(self, method, *arguments):
        """{"layout/kind": call} for a method of `TunedMKL`."""
        return {
            f"{layout}/{kind}": call
            for kind, held in self._held.items()
            for layout, call in held.worker.calls(method, held, *arguments).items()
        }


def _compile(folder):
    source, library = Path(__file__).with_name("own_kernels.c"), Path(folder, "own_kernels.so")
    compiler = shlex.split(os.environ.get("CC", "cc"))
    command = [*compiler, "-O2", "-shared", "-fPIC", "-o", library, source]
    if subprocess.call(command):
        raise OSError(f"{compiler[0]} cannot compile {source.name}")
    return library
