"""Pauses stile before one of its steps, with steps.c. Like harness/faults.py, it needs `release`."""

import contextlib
import ctypes
import os
import shutil
import signal
import tempfile
import time

from harness import processes
from harness.faults import build_library, share
from harness.waiting import PATIENCE

PR_SET_CHILD_SUBREAPER = 36


class Shared(ctypes.Structure):
    _fields_ = [
        ("left", ctypes.c_int64),
        ("paused", ctypes.c_int64),
        ("only", ctypes.c_char * 64),
        ("at", ctypes.c_char * 256),
    ]


class Steps:
    def __init__(self, confined):
        self.confined = confined
        # In the workspace, which the processes inside the sandbox can see too.
        library, path = build_library("steps", confined.directory), confined.directory / "steps"
        self.shared = share(Shared, path)
        self.variables = {"LD_PRELOAD": str(library), "LD_STILE_STEPS": str(path)}

    def start(self, number, *arguments, only="", at="", input="", **options):
        """The command, paused before that step, or None if it ended well in fewer steps."""
        self.shared.left, self.shared.only, self.shared.at = number, only.encode(), str(at).encode()
        # The input is written first: a command that reads none may end before anything could be sent to it.
        with tempfile.TemporaryFile() as given:
            given.write(input.encode())
            given.seek(0)
            process = self.confined.start(*arguments, env=self.variables, stdin=given, **options)
        deadline = time.monotonic() + PATIENCE
        while not self.shared.paused and process.poll() is None:
            assert time.monotonic() < deadline
            time.sleep(0.001)
        if self.shared.paused:
            return process
        errors = process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == 0, errors
        return None

    def start_up_to_bubblewrap(self, *arguments):
        """Its first start only asks for its version."""
        return self.start(2, *arguments, only="execve", at=shutil.which("bwrap"))

    def resume(self):
        self.shared.paused = 0


@contextlib.contextmanager
def adopting():
    """Meanwhile, orphans become this process's children. Gives a function that lists those that live."""
    before = set(processes.children(os.getpid()))

    def orphans():
        found = set(processes.children(os.getpid())) - before
        # One that has ended may have left orphans of its own since they were listed.
        if [pid for pid in found if os.waitpid(pid, os.WNOHANG)[0]]:
            return orphans()
        return {pid: processes.command_line(pid) for pid in found}

    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield orphans
    finally:
        while left := orphans():
            for pid in left:
                os.kill(pid, signal.SIGKILL)
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def kill_whole(process):
    """Kills it with all that it started, so that none can clear up. Returns once their locks are free."""
    with adopting():
        family = [process.pid, *processes.descendants(process.pid)]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in family:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
        process.wait(PATIENCE)
    process.communicate(timeout=PATIENCE)
