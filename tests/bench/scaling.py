"""Compares stile with itself: what more secrets or more rules cost."""

import contextlib
import secrets
from statistics import median

from measure import ROWS, Row, cpu_per_request
from peers import Setup, stile
from stage import Stage

SECONDS = 2


def ratios(stage: Stage, rounds: int, row: Row, base: Setup, *others: Setup) -> list[float]:
    """The median cost under each of `others`, over that under `base`. They take turns."""
    with stage.origin(), contextlib.ExitStack() as running:
        proxies = [running.enter_context(stile(stage, row.inspect, each)) for each in (base, *others)]
        costs = [[row.measure(stage, proxy, row, SECONDS).cost for proxy in proxies] for _ in range(rounds)]
    first, *rest = (median(column) for column in zip(*costs))
    return [each / first for each in rest]


def many_secrets(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    [ratio] = ratios(stage, rounds, ROWS["inspect-request"], Setup(secret_count=1), Setup(secret_count=1000))
    return [("CPU of an inspected request, 1,000 secrets over one", ratio, "times")]


def guarded_upload(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    file = stage.write("guarded.env", "".join(f"KEY_{n}={secrets.token_hex(20)}\n" for n in range(1000)))
    row = Row("inspected, 16 MiB uploads", "µs", cpu_per_request, True, "keep", 1, "upload")
    guards = [Setup(rules=f"guard {file} {more}\n") for more in ("", "preset=keys")]
    values, patterns = ratios(stage, rounds, row, Setup(), *guards)
    return [
        ("CPU of an upload with 1,000 guarded values, over one with no guard", values, "times"),
        ("The same, with the shipped patterns too", patterns, "times"),
    ]
