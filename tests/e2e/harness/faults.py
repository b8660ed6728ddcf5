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


def preload(stile):
    """The steering, and the variables that put faults.c in a command."""
    library, path = stile.root / "faults.so", stile.root / "steering"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", library, Path(__file__).parents[1] / "faults.c"], check=True
    )
    path.write_bytes(bytes(ctypes.sizeof(Steering)))
    with path.open("r+b") as file:
        steering = Steering.from_buffer(mmap.mmap(file.fileno(), 0))
    return steering, {"LD_PRELOAD": str(library), "LD_STILE_FAULTS": str(path)}
