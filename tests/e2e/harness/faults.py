"""Steers faults.c. It needs `release`: AddressSanitizer allows no library ahead of it."""

import ctypes
import mmap
import subprocess
from pathlib import Path


class Steering(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_int64)
        for name in ("allocations_left", "clock_shift", "call", "call_error", "ring_error")
    ]


def build_library(name, folder):
    library, source = folder / f"{name}.so", Path(__file__).parents[1] / f"{name}.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


def share(structure, path):
    """One of that structure, which lives in a new file."""
    path.write_bytes(bytes(ctypes.sizeof(structure)))
    with path.open("r+b") as file:
        return structure.from_buffer(mmap.mmap(file.fileno(), 0))


def preload(stile):
    """The steering, and the variables that put faults.c in a command."""
    library, path = build_library("faults", stile.root), stile.root / "steering"
    return share(Steering, path), {"LD_PRELOAD": str(library), "LD_STILE_FAULTS": str(path)}


def attempt(request):
    """None if its connection broke. A hang is still an error."""
    try:
        return request()
    except TimeoutError:
        raise
    except OSError:
        return None
