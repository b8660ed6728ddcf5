"""What large sets of rules cost: in each request, and while they are reloaded."""

import contextlib
import http.client
import itertools
import ssl
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address

from answers import call
from measure import ROWS, medians
from peers import Proxy, Setup, stile
from scaling import ratios
from stage import NAME, Stage

Lines = list[tuple[str, float, str]]
PATH_FORMS = ["/files/{n}", "/s{n}/**", "/*/{n}/issues/*", "/**/key-{n}", "/small{n}*.tgz", "/**/*.{n}"]
PATTERN_FORMS = [r"cdn[0-9]+\.site{n}\.test", r"(www\.)?origin{n}\.(test|example)", r".*\.ads{n}\.test"]


def in_turn(forms: Sequence[str], count: int) -> str:
    """Each form with a number for {n}, in an allow rule and then in a deny rule."""
    pairs = itertools.cycle(itertools.product(forms, ("allow", "deny")))
    return "".join(f"{verdict} {form.format(n=n)}\n" for n, (form, verdict) in zip(range(count), pairs))


def names(count: int) -> str:
    return "".join(f"allow host{n}.test *.{n}.test\n" for n in range(count // 2))


def paths(stage: Stage) -> str:
    return in_turn([f"{stage.target} path={form}" for form in PATH_FORMS], 100_000)


def ranges() -> str:
    """Of 8 lengths in IPv4, and of 16 in IPv6."""
    return "".join(
        f"allow {IPv4Address((120 << 24) + (n << 11))}/{21 + n % 8}\n"
        f"deny 2001:db8:{n:x}::/{48 + n % 16}\n"
        for n in range(50_000)
    )


def request_costs(stage: Stage, rounds: int) -> Lines:
    sets = {
        "CPU of an inspected request, 100,000 `path=` rules on its host over none": paths(stage),
        "The same, where one of them matches": f"allow {stage.target} path=/sm*\n{paths(stage)}",
        "The same, 100,000 address ranges over none": f"allow 127.0.0.0/8:{stage.port}\n{ranges()}",
        "The same, 10,000 `re:` rules over none": in_turn([f"re:{form}" for form in PATTERN_FORMS], 10_000),
    }
    row, setups = ROWS["inspect-request"], [Setup(rules=each) for each in sets.values()]
    lines = [
        (title, cost, "times") for title, cost in zip(sets, ratios(stage, rounds, row, Setup(), *setups))
    ]
    two, many = (Setup(rules=in_turn([f"{stage.target} repo=acme/{{n}}"], count)) for count in (2, 100_000))
    return [
        *lines,
        ("The same, 100,000 `repo=` rules over two", ratios(stage, rounds, row, two, many)[0], "times"),
    ]


def open_tunnel(stage: Stage, proxy: Proxy, name: str, tls: ssl.SSLContext) -> http.client.HTTPSConnection:
    connection = http.client.HTTPSConnection("127.0.0.1", proxy.port, context=tls, timeout=30)
    connection.set_tunnel(name, stage.port)
    connection.connect()
    return connection


def time_of(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def reload_waits(stage: Stage, rounds: int) -> Lines:
    included = stage.write("many.conf", paths(stage))
    setup = Setup(rules=f"allow *.{stage.target} inspect\ninclude {included}\n")
    numbers = itertools.count()
    with stage.origin(), stile(stage, True, setup) as proxy, ThreadPoolExecutor(1) as owner:
        (control,) = stage.folder.glob("tmp*/run/*.sock")
        tls = ssl.create_default_context(cafile=proxy.roots)

        def reload() -> None:
            with included.open("a") as file:
                file.write(f"deny {stage.target} path=/added/{next(numbers)}\n")
            with call(control, "POST /v1/reload") as answer:
                answer.recv(1)

        def request() -> None:
            kept.request("GET", "/small", headers={"Authorization": f"Bearer {proxy.token}"})
            response = kept.getresponse()
            if not response.read() or response.status != 200:
                raise SystemExit("A request failed during a reload.")

        def handshake() -> None:
            open_tunnel(stage, proxy, f"n{next(numbers)}.{NAME}", tls).close()

        def longest(action: Callable[[], None]) -> list[float]:
            """It goes on after the reload, while the old rules are freed and their memory is given back."""
            reloading, waits = owner.submit(time_of, reload), [0.0]
            while not reloading.done():
                waits.append(time_of(action))
            end = time.monotonic() + 1.5
            while time.monotonic() < end:
                waits.append(time_of(action))
            return [max(waits) * 1e3, max(waits) / reloading.result()]

        with contextlib.closing(open_tunnel(stage, proxy, NAME, tls)) as kept:
            request()
            figures = medians(longest(request) + longest(handshake) for _ in range(rounds))
    titles = [
        ("Longest wait of a request while 100,000 rules are reloaded", "ms"),
        ("The same, over the time of the reload", "times"),
        ("Longest wait of a handshake that needs a new certificate, likewise", "ms"),
        ("The same, over the time of the reload", "times"),
    ]
    return [(title, figure, unit) for (title, unit), figure in zip(titles, figures)]


def many_rules(stage: Stage, rounds: int) -> Lines:
    few, many = (Setup(rules=names(count)) for count in (10, 100_000))
    [ratio] = ratios(stage, rounds, ROWS["tunnel-connect"], few, many)
    tunnels = [("CPU of a new tunnel, 100,000 rules over 10", ratio, "times")]
    return tunnels + request_costs(stage, rounds) + reload_waits(stage, rounds)
