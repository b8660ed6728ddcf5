"""Compares stile with itself: what more secrets or more rules cost."""

import contextlib
from statistics import median

from measure import ROWS, Row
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
