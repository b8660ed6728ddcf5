"""What judging actions costs: a large push under `ref=`, and requests that no such rule is about."""

import contextlib
import random
from pathlib import Path

from measure import ROWS, cpu_seconds, family, medians, status_field
from peers import Proxy, Setup, stile
from scaling import ratios
from stage import Stage

PUSH_SIZES = (100 << 20, 1000 << 20)


def write_push(stage: Stage, size: int) -> Path:
    command = b"%s %s refs/heads/agent/work\0 report-status" % (b"1" * 40, b"2" * 40)
    block = random.Random(0).randbytes(1 << 20)  # a pack is compressed
    path = stage.folder / f"push-{size}"
    with path.open("wb") as body:
        body.write(b"%04x%s0000" % (len(command) + 4, command))
        for _ in range(size // len(block)):
            body.write(block)
    return path


def push(stage: Stage, proxy: Proxy, body: Path) -> float:
    """The proxy's CPU time. It is sent as git sends a large one: in chunks, over HTTP/1.1."""
    fields = [
        f"Authorization: Bearer {proxy.token}",
        "Content-Type: application/x-git-receive-pack-request",
        "Transfer-Encoding: chunked",
    ]
    command = ["taskset", "--cpu-list", str(stage.load_core), "curl", "--silent", "--fail", "--http1.1"]
    command += ["--proxy", f"127.0.0.1:{proxy.port}", "--cacert", str(proxy.roots), "--request", "POST"]
    command += [word for field in fields for word in ("--header", field)]
    pids = family(proxy.pid)
    before = cpu_seconds(pids)
    answer = stage.run(
        [*command, "--upload-file", body, f"https://{stage.target}/acme/site.git/git-receive-pack"]
    )
    if answer != (stage.folder / "small").read_text():
        raise SystemExit(f"The push did not reach the origin: {answer}")
    return cpu_seconds(pids) - before


def peak_memory(proxy: Proxy) -> float:
    return sum(status_field(pid, "VmHWM") for pid in family(proxy.pid))


def action_costs(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    limited = Setup(rules=f"deny {stage.target} ref=refs/heads/main\n")
    small, large = (write_push(stage, size) for size in PUSH_SIZES)
    with stage.origin(), contextlib.ExitStack() as running:
        proxies = [running.enter_context(stile(stage, True, each)) for each in (Setup(), limited)]
        push(stage, proxies[1], small)
        after_small = peak_memory(proxies[1])
        # Each goes first in half of the turns.
        turns = [[push(stage, proxies[each], large) for each in (0, 1, 1, 0)] for _ in range(rounds)]
        plain, judged = medians([[turn[0] + turn[3], turn[1] + turn[2]] for turn in turns])
        growth = peak_memory(proxies[1]) / after_small
    small.unlink()
    large.unlink()
    elsewhere, same_host = ratios(
        stage, rounds, ROWS["inspect-request"], Setup(), Setup(rules="use github\n"), limited
    )
    return [
        ("CPU of a 1 GB push under a `ref=` rule, over one under none", judged / plain, "times"),
        ("Peak memory after those pushes, over that after one of 100 MB", growth, "times"),
        (
            "CPU of an inspected request, with such rules on other hosts, over none",
            elsewhere,
            "times",
        ),
        ("The same, with a `ref=` rule on its own host", same_host, "times"),
    ]
