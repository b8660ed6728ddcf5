"""stile, and the bare relay that is the limit. rivals.py has the forward proxies that stile is set beside."""

import contextlib
import json
import secrets
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stage import NAME, Stage, free_port


@dataclass(frozen=True)
class Setup:
    """What a stile is given, beyond the rule that allows the origin."""

    secret_count: int = 20
    rules: str = ""


@dataclass(frozen=True)
class Proxy:
    pid: int
    port: int
    needs_connect: bool
    roots: Path  # what the client must trust
    token: str  # what the client sends as its key
    login: str = ""  # a field for its CONNECT


@contextlib.contextmanager
def stile_home(stage: Stage, inspect: bool, setup: Setup = Setup()) -> Iterator[dict[str, str]]:
    """Gives the variables of a stile whose rules allow the origin."""
    with tempfile.TemporaryDirectory(dir=stage.folder) as home:
        variables = {"STILE_HOME": home, "STILE_KEY_SOURCE": "file"}
        Path(home, "stile.conf").write_text(
            f"allow {stage.target}\nresolve {NAME} 127.0.0.1\n" f"trust {stage.folder}/ca.pem\n{setup.rules}"
        )
        if inspect:
            values = [stage.key, *(secrets.token_urlsafe(30) for _ in range(setup.secret_count - 1))]
            for index, value in enumerate(values):
                words = ["secret", "set", f"KEY_{index}", "--host", stage.target]
                stage.run([stage.build / "stile", *words], value, **variables)
        yield variables


@contextlib.contextmanager
def stile(stage: Stage, inspect: bool, setup: Setup = Setup()) -> Iterator[Proxy]:
    binary, port, roots, token = stage.build / "stile", free_port(), stage.folder / "ca.pem", stage.key
    with stile_home(stage, inspect, setup) as variables:
        command: list[str | Path] = [binary, "serve", "--listen", f"127.0.0.1:{port}"]
        with stage.server(command, stage.proxy_core, port, "listening on", **variables) as pid:
            if inspect:
                roots = stage.write(f"stile-ca-{port}.pem", stage.run([binary, "ca"], **variables))
                token = json.loads(stage.run([binary, "env", "--format", "json"], **variables))["KEY_0"]
            yield Proxy(pid, port, True, roots, token)


HAPROXY_COMMON = """
global
    nbthread 1
    maxconn 2500
    tune.bufsize 65536
    log stdout format raw local0
defaults
    log global
    timeout connect 10s
    timeout client 10m
    timeout server 10m
listen relay
"""
HAPROXY_TUNNEL = """
    mode tcp
    option tcplog
    option splice-request
    option splice-response
    bind 127.0.0.1:{port}
    server origin 127.0.0.1:{stage.port}
"""
HAPROXY_INSPECT = """
    mode http
    option httplog
    http-reuse always
    bind 127.0.0.1:{port} ssl crt origin.pem alpn h2,http/1.1
    http-request set-header Authorization "Bearer {stage.key}"
    server origin 127.0.0.1:{stage.port} ssl verify required ca-file ca.pem verifyhost {name}{alpn}
"""


@contextlib.contextmanager
def haproxy(stage: Stage, inspect: bool, http2: bool = False) -> Iterator[Proxy]:
    """A bare relay to one fixed origin, with no CONNECT, rules or scanning."""
    port = free_port()
    text = HAPROXY_COMMON + (HAPROXY_INSPECT if inspect else HAPROXY_TUNNEL)
    settings = stage.write(
        "haproxy.cfg", text.format(port=port, stage=stage, name=NAME, alpn=" alpn h2" * http2)
    )
    with stage.server(["haproxy", "-db", "-f", settings], stage.proxy_core, port, "") as pid:
        yield Proxy(pid, port, False, stage.folder / "ca.pem", "0" * len(stage.key) if inspect else stage.key)
