"""The rows of the table, and how one figure is taken. To add a row, put it in ROWS."""

import json
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from peers import Proxy
from stage import BODY_SIZES, NAME, Stage

IDLE_CONNECTIONS = 2000


@dataclass(frozen=True)
class Sample:
    cost: float  # in the row's unit
    speed: tuple[float, float, float] | None = None  # requests a second; median and 99th percentile in ms


@dataclass(frozen=True)
class Row:
    title: str
    unit: str
    measure: Callable[[Stage, Proxy, "Row", int], Sample]
    inspect: bool
    mode: str  # of the load generator
    connections: int
    body: str


def status_field(pid: int, name: str) -> int:
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) for line in lines if line.startswith(f"{name}:")), 0)


def medians(rounds: Iterable[Sequence[float]]) -> list[float]:
    """Of the first figure of each round, of the second, and so on."""
    return [median(column) for column in zip(*rounds)]


def family(pid: int) -> list[int]:
    """A process and all its descendants."""
    parents = {
        int(entry.name): status_field(int(entry.name), "PPid") for entry in Path("/proc").glob("[0-9]*")
    }
    members = [pid]
    for member in members:
        members += [child for child, parent in parents.items() if parent == member]
    return members


def cpu_seconds(pids: list[int]) -> float:
    # The clock that clock_getcpuclockid(3) would name: user and system time, of every thread.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids if Path(f"/proc/{pid}").exists())


def load_command(
    stage: Stage, proxy: Proxy, mode: str, connections: int, body: str, seconds: int
) -> list[str]:
    host = f"Host: {stage.target}\r\n"
    start, files = f"GET /{body} HTTP/1.1\r\n", [body]
    if body == "upload":
        start, files = f"POST /upload HTTP/1.1\r\nContent-Length: {BODY_SIZES['large']}\r\n", ["small", body]
    return [
        *("taskset", "--cpu-list", str(stage.load_core), str(stage.build / "tests/bench/load")),
        *(mode, str(connections), str(seconds), f"127.0.0.1:{proxy.port}"),
        f"CONNECT {stage.target} HTTP/1.1\r\n{host}{proxy.login}\r\n" if proxy.needs_connect else "",
        *(NAME, str(proxy.roots)),
        f"{start}{host}Authorization: Bearer {proxy.token}\r\n\r\n",
        *(str(stage.folder / name) for name in files),
    ]


def cpu_of_load(stage: Stage, proxy: Proxy, row: Row, seconds: int) -> tuple[float, dict[str, int]]:
    """In microseconds, with the load's report. In no seconds, each connection makes one request."""
    pids = family(proxy.pid)
    before = cpu_seconds(pids)
    result = json.loads(stage.run(load_command(stage, proxy, row.mode, row.connections, row.body, seconds)))
    time.sleep(0.2)  # Closing connections and writing the last of the log are part of the work.
    return (cpu_seconds(pids) - before) * 1e6, result


def cpu_per_request(stage: Stage, proxy: Proxy, row: Row, seconds: int) -> Sample:
    """In microseconds."""
    stage.run(load_command(stage, proxy, row.mode, row.connections, row.body, 0))  # to warm up
    cost, result = cpu_of_load(stage, proxy, row, seconds)
    rate = result["requests"] * 1e6 / result["elapsed_us"]
    return Sample(cost / result["requests"], (rate, result["p50_us"] / 1e3, result["p99_us"] / 1e3))


def cpu_per_later_request(stage: Stage, proxy: Proxy, row: Row, seconds: int) -> Sample:
    """Without each connection's handshake and first request, which would weigh more where there are more."""
    _, (opening, first), (cost, result) = (cpu_of_load(stage, proxy, row, each) for each in (0, 0, seconds))
    return Sample((cost - opening) / (result["requests"] - first["requests"]))


def cpu_per_gigabyte(stage: Stage, proxy: Proxy, row: Row, seconds: int) -> Sample:
    sample = cpu_per_request(stage, proxy, row, seconds)
    return Sample(sample.cost / 1e6 / (BODY_SIZES[row.body] / 1e9), sample.speed)


def memory_per_connection(stage: Stage, proxy: Proxy, row: Row, seconds: int) -> Sample:
    """In KiB of anonymous resident memory. The kernel's memory for sockets and pipes is not counted."""
    stage.run(load_command(stage, proxy, "keep", 32, row.body, 0))
    pids = family(proxy.pid)
    before = sum(status_field(pid, "RssAnon") for pid in pids)
    command = load_command(stage, proxy, row.mode, row.connections, row.body, seconds)
    with subprocess.Popen(
        command, env=stage.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as load:
        assert load.stdout
        load.stdout.readline()
        time.sleep(1)  # Lets a proxy give back what only a busy connection needs.
        after = sum(status_field(pid, "RssAnon") for pid in pids)
    if load.returncode:
        raise SystemExit("The connections could not be held open.")
    return Sample((after - before) / row.connections)


ROWS = {
    "tunnel-download": Row("tunnel, 16 MiB downloads", "s/GB", cpu_per_gigabyte, False, "keep", 4, "large"),
    "tunnel-connect": Row(
        "tunnel, a new connection each request", "µs", cpu_per_request, False, "fresh", 32, "small"
    ),
    "inspect-request": Row(
        "inspected, 1 KiB, 32 kept-alive connections", "µs", cpu_per_request, True, "keep", 32, "small"
    ),
    "inspect-connect": Row(
        "inspected, a new connection each request", "µs", cpu_per_request, True, "fresh", 32, "small"
    ),
    "inspect-download": Row(
        "inspected, 16 MiB downloads", "s/GB", cpu_per_gigabyte, True, "keep", 4, "large"
    ),
    "tunnel-idle": Row(
        "memory, an idle tunnel", "KiB", memory_per_connection, False, "hold", IDLE_CONNECTIONS, "small"
    ),
    "inspect-idle": Row(
        "memory, an idle inspected connection",
        "KiB",
        memory_per_connection,
        True,
        "hold",
        IDLE_CONNECTIONS,
        "small",
    ),
}
