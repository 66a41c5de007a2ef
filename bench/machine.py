"""What the machine offers: its cache, its bandwidth, quiet cores, and its account of memory."""

import ctypes
import functools
import platform
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

# Longer than the default spin of any OpenMP runtime or of OpenBLAS.
LONGEST_SPIN_SECONDS = 0.25
ASSUMED_CACHE_BYTES = 32 << 20
# Each array of the bandwidth test is this many times the last-level cache.
STREAM_CACHES = 8
STREAM_ROUNDS = 10


def wait_for_idle_pools():
    """Return once this process's other threads have stopped spinning.

    specgcn, MKL, torch and OpenBLAS each keep workers that spin after a call, and take a core
    from whichever library runs next. Turning the spin off would slow each one's own loop.
    """
    tasks = Path("/proc/self/task")
    if not tasks.exists():
        time.sleep(LONGEST_SPIN_SECONDS)
        return
    own = str(threading.get_native_id())
    deadline = time.perf_counter() + LONGEST_SPIN_SECONDS
    while time.perf_counter() < deadline:
        if not any(_is_running(task) for task in tasks.iterdir() if task.name != own):
            return
        time.sleep(0.001)


def _is_running(task):
    try:
        return (task / "stat").read_text().rpartition(") ")[2].startswith("R")
    except OSError:  # The thread has just ended.
        return False


@functools.cache
def cache_bytes():
    """The size of the last-level cache."""
    files = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    sizes = [int(file.read_text().strip().removesuffix("K")) << 10 for file in files]
    return max(sizes, default=ASSUMED_CACHE_BYTES)


@functools.cache
def bandwidth(threads):
    """The best bytes per second of `a += b` in main memory: two reads and a write."""
    length = STREAM_CACHES * cache_bytes() // 8 // threads
    totals, terms = np.ones((2, threads, length))
    wait_for_idle_pools()
    seconds = []
    with ThreadPoolExecutor(threads) as pool:  # NumPy releases the GIL.
        for _ in range(STREAM_ROUNDS):
            start = time.perf_counter()
            list(pool.map(np.add, totals, terms, totals))
            seconds.append(time.perf_counter() - start)
    return 3 * totals.nbytes / min(seconds)


def memory_status(field):
    """A line of /proc/self/status, in bytes: "VmRSS" is resident now, and "VmHWM" its peak."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def reset_peak(*, trim=True):
    """Start the peak afresh. `trim` returns free pages first, so that reusing them counts."""
    if trim:
        ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def added_memory(call):
    """The bytes by which a call raises the process's resident memory, at its peak."""
    reset_peak()
    before = memory_status("VmRSS")
    call()
    return memory_status("VmHWM") - before


def _processor_fields():
    file = Path("/proc/cpuinfo")
    lines = file.read_text().splitlines() if file.exists() else []
    return {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}


def is_amd():
    """Whether Linux says that AMD made the processor."""
    return _processor_fields().get("vendor_id") == "AuthenticAMD"


def processor():
    """The processor's name and, where Linux gives it, its family."""
    fields = _processor_fields()
    name = fields.get("model name") or platform.processor() or platform.machine()
    return name + (f" (family {fields['cpu family']})" if "cpu family" in fields else "")
