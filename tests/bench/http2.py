"""HTTP/2 on both sides, with h2load. It knows no proxies, so socat makes its connection for it."""

import re
import time

from measure import ROWS, cpu_seconds, family, medians
from peers import Proxy, haproxy, stile
from stage import NAME, Stage, free_port

REQUESTS = 30_000


def cpu_per_stream(stage: Stage, proxy: Proxy, streams: int) -> float:
    """In microseconds."""
    port = free_port()
    onward = (
        f"PROXY:127.0.0.1:{stage.target},proxyport={proxy.port}"
        if proxy.needs_connect
        else f"TCP:127.0.0.1:{proxy.port}"
    )
    relay = ["socat", "-b65536", f"TCP-LISTEN:{port},bind=127.0.0.1,fork,nodelay", f"{onward},nodelay"]
    command = [
        "taskset",
        "--cpu-list",
        str(stage.load_core),
        "h2load",
        f"-m{streams}",
        f"--connect-to=127.0.0.1:{port}",
    ]
    command += ["-H", f"authorization: Bearer {proxy.token}", f"https://{NAME}:{stage.port}/small"]
    with stage.server(relay, stage.load_core, port, ""):
        stage.run([*command, "-n100"])
        pids = family(proxy.pid)
        before = cpu_seconds(pids)
        output = stage.run([*command, f"-n{REQUESTS}"])
        time.sleep(0.2)
        cost = (cpu_seconds(pids) - before) * 1e6 / REQUESTS
    if not re.search(rf"protocol: h2\n.*status codes: {REQUESTS} 2xx", output, re.DOTALL):
        raise SystemExit(output)
    return cost


def many_streams(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    with stage.origin(http2=True), stile(stage, True) as ours, haproxy(stage, True, http2=True) as theirs:
        turns = [(ours, 100), (theirs, 100), (ours, 10)]
        costs = [[cpu_per_stream(stage, *turn) for turn in turns] for _ in range(rounds)]
        row = ROWS["inspect-download"]
        our_download, their_download = medians(
            [row.measure(stage, each, row, 2).cost for each in (ours, theirs)] for _ in range(rounds)
        )
    hundred, baseline, ten = medians(costs)
    return [
        ("HTTP/2, 100 streams: CPU of a request", hundred, "µs"),
        ("The same, over HAProxy's", hundred / baseline, "times"),
        ("The same, over that with 10 streams", hundred / ten, "times"),
        ("CPU of a download from an HTTP/2 origin, over HAProxy's", our_download / their_download, "times"),
    ]
