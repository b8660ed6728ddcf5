"""stile under strain: a crowd that holds connections, and a long mixed load. Each stops by itself."""

import contextlib
import json
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from measure import family, load_command, medians, status_field
from peers import Proxy, Setup, stile
from stage import Stage

TUNNELS, SLOW_CLIENTS = 8000, 1000
SOAK_SECONDS = 600


def latency(stage: Stage, proxy: Proxy, rounds: int) -> float:
    """Of a request on a new connection, in ms."""
    command = load_command(stage, proxy, "fresh", 1, "small", 1)
    return median(float(json.loads(stage.run(command))["p50_us"]) for _ in range(rounds)) / 1e3


def trickle(clients: list[socket.socket], done: threading.Event) -> None:
    while not done.wait(1):
        for client in clients:
            client.sendall(b"x")


def crowd(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    with stage.origin(), stile(stage, False) as proxy, contextlib.ExitStack() as held:
        usual, done = latency(stage, proxy, rounds), threading.Event()
        command = load_command(stage, proxy, "hold", TUNNELS, "small", 60)
        tunnels = held.enter_context(
            subprocess.Popen(command, env=stage.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        assert tunnels.stdout and tunnels.stdout.readline()
        slow = [
            held.enter_context(socket.create_connection(("127.0.0.1", proxy.port)))
            for _ in range(SLOW_CLIENTS)
        ]
        for client in slow:
            client.sendall(b"CONNECT a.test:443 HTTP/1.1\r\nX: ")
        trickling = held.enter_context(ThreadPoolExecutor()).submit(trickle, slow, done)
        held.callback(done.set)
        strained = latency(stage, proxy, rounds)
        done.set()
        trickling.result()
    if tunnels.returncode:
        raise SystemExit("The tunnels were not held.")
    crowded = f"{TUNNELS:,} tunnels and {SLOW_CLIENTS:,} slow clients"
    return [(f"Latency of a new request beside {crowded}, over the usual", strained / usual, "times")]


def one_pass(stage: Stage, proxies: list[Proxy]) -> int:
    """Every kind of traffic at once, for about a second. Gives the number of requests."""
    kinds = [("keep", 8, "small"), ("fresh", 8, "small"), ("keep", 1, "medium"), ("keep", 1, "upload")]
    commands = [load_command(stage, proxy, *kind, 1) for proxy in proxies for kind in kinds]
    with ThreadPoolExecutor(len(commands)) as pool:
        outputs = pool.map(stage.run, commands)
        for proxy in proxies:
            curl = ["curl", "-s", "-x", f"127.0.0.1:{proxy.port}", "--cacert", str(proxy.roots)]
            curl += ["-H", f"Authorization: Bearer {proxy.token}"]
            stage.run([*curl, "http://refused[1-20].test/", "-o/dev/null"])
            stage.run([*curl, "--http2", "--parallel", "-f", f"https://{stage.target}/small?[1-20]"])
        return sum(int(json.loads(output)["requests"]) for output in outputs) + 40 * len(proxies)


def soak(stage: Stage, _rounds: int) -> list[tuple[str, float, str]]:
    """A proxy that tunnels and one that inspects, whose rules change at each pass."""
    changing = stage.write("changing.conf", "")
    rules = f"default deny\ninclude {changing}\n"
    with stage.origin(http2=True), stile(stage, False, Setup(rules=rules)) as plain, stile(
        stage, True, Setup(rules=f"{rules}guard preset=keys\n")
    ) as inspecting:
        pids, requests, samples = family(plain.pid) + family(inspecting.pid), 0, []
        deadline = time.monotonic() + SOAK_SECONDS
        while time.monotonic() < deadline:
            changing.write_text(f"allow host{requests}.test\n")
            requests += one_pass(stage, [plain, inspecting])
            time.sleep(1)
            descriptors = sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids)
            samples.append((sum(status_field(pid, "RssAnon") for pid in pids) / 1024, descriptors))
        if family(plain.pid) + family(inspecting.pid) != pids:
            raise SystemExit("A process died.")
    reports = sum(
        "Sanitizer" in (text := log.read_text()) or "runtime error" in text
        for log in stage.folder.glob("stile*.log")
    )
    fifth = len(samples) // 5
    lines: list[tuple[str, float, str]] = [
        ("Requests in ten minutes of mixed load", requests, ""),
        ("Proxies with a sanitizer's report", reports, ""),
    ]
    for name, part in [("second", samples[fifth : 2 * fifth]), ("last", samples[-fifth:])]:
        memory, held = medians(part)
        lines += [
            (f"Memory in the {name} fifth", memory, "MiB"),
            (f"Descriptors in the {name} fifth", held, ""),
        ]
    return lines
