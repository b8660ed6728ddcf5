"""What /proc tells anybody about a process, even an undumpable one."""

import os
from pathlib import Path


def status(pid):
    """The fields of /proc/PID/status, or none if the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def command_line(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return b""


def _state_and_parent(pid):
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
            return stat.read().rpartition(b")")[2].decode().split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return []


def _all():
    return (int(name) for name in os.listdir("/proc") if name.isdigit())


def children(parent):
    return [pid for pid in _all() if _state_and_parent(pid)[1:] == [str(parent)]]


def started_as(program):
    """The command line of each process whose first word is `program`."""
    return [line for line in map(command_line, _all()) if line.startswith(bytes(program) + b"\0")]


def kibibytes(pid, field):
    return int(status(pid)[field].split()[0])


def is_alive(pid):
    """A process that is ending holds its locks for a while after its command line and its pipes have gone."""
    return _state_and_parent(pid)[:1] not in ([], ["Z"])


def is_stopped(pid):
    return _state_and_parent(pid)[0] == "T"


def descendants(parent):
    return [each for child in children(parent) for each in (*descendants(child), child)]
