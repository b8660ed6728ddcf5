"""Compares stile with itself: what more secrets, rules or load cost. And its start beside Squid's."""

import contextlib
import secrets
import time
from dataclasses import replace

from measure import ROWS, Row, cpu_per_later_request, cpu_per_request, family, medians, status_field
from peers import Setup, haproxy, stile
from rivals import PEERS
from stage import Stage

SECONDS = 1


def ratios(stage: Stage, rounds: int, row: Row, base: Setup, *others: Setup) -> list[float]:
    """The cost under each of `others` over that under `base`, as a median. They take turns, in each order."""
    with stage.origin(), contextlib.ExitStack() as running:
        proxies = [running.enter_context(stile(stage, row.inspect, each)) for each in (base, *others)]
        costs = []
        for step in (1, -1) * rounds:
            costs.append([row.measure(stage, proxy, row, SECONDS).cost for proxy in proxies[::step]][::step])
    return medians([each / first for each in rest] for first, *rest in costs)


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


def ten_times(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    few, downloads = replace(ROWS["inspect-request"], measure=cpu_per_later_request), ROWS["inspect-download"]
    many = replace(few, connections=320)
    with stage.origin(), stile(stage, True) as ours, haproxy(stage, True) as theirs:
        turns = [(ours, many), (ours, few), (theirs, many), (theirs, few)]
        turns += [(ours, downloads), (ours, replace(downloads, body="medium"))]
        costs = [[row.measure(stage, each, row, SECONDS).cost for each, row in turns] for _ in range(rounds)]
    our_many, our_few, their_many, their_few, large, medium = medians(costs)
    return [
        ("CPU of an inspected request, 320 connections over 32", our_many / our_few, "times"),
        ("The same for HAProxy", their_many / their_few, "times"),
        ("CPU of an inspected gigabyte, 16 MiB bodies over 1.6 MiB", large / medium, "times"),
    ]


def start_and_rest(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    def take(name: str) -> list[float]:
        with PEERS[name](stage, True) as proxy:
            time.sleep(1)
            pids = family(proxy.pid)
            sizes = [sum(status_field(pid, field) for pid in pids) / 1024 for field in ("RssAnon", "VmRSS")]
            return [stage.start_up_time * 1e3, *sizes]

    figures = medians(take("stile") + take("Squid") for _ in range(rounds))
    titles = [
        ("`serve`, until it is ready", "ms"),
        ("`serve` at rest, anonymous memory", "MiB"),
        ("`serve` at rest, with each process's mapped files", "MiB"),
    ]
    lines = []
    for (title, unit), ours, theirs in zip(titles, figures, figures[len(titles) :]):
        lines += [(title, ours, unit), ("The same, over Squid's", ours / theirs, "times")]
    return lines
