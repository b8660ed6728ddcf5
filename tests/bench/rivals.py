"""Other forward proxies. Each allows the origin alone, logs each request and, inspecting, sets the key."""

import base64
import contextlib
import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from peers import Proxy, haproxy, stile
from stage import NAME, Command, Stage, free_port

HERE = Path(__file__).resolve().parent

SQUID = """
pid_filename none
cache deny all
cache_log /dev/null
access_log stdio:{folder}/squid-access.log
hosts_file {folder}/hosts
dns_nameservers 127.0.0.1
pinger_enable off
shutdown_lifetime 0 seconds
max_filedescriptors 16384
acl origin dstdomain {name}
http_access allow origin
http_access deny all
http_port 127.0.0.1:{port}"""
SQUID_INSPECT = """ ssl-bump tls-cert={folder}/ca.pem tls-key={folder}/ca.key
sslcrtd_program /usr/lib/squid/security_file_certgen
sslcrtd_children 1
tls_outgoing_options cafile={folder}/ca.pem default-ca=off
ssl_bump bump all
request_header_access Authorization deny all
request_header_replace Authorization Bearer {key}
"""
TINYPROXY = """Port {port}
Listen 127.0.0.1
MaxClients 4096
LogLevel Connect
Filter "{folder}/tinyproxy.filter"
FilterDefaultDeny Yes
"""


def knowing_the_origin(stage: Stage, command: Command) -> Command:
    """For a proxy that asks libc for addresses."""
    script = f'mount --bind {stage.folder}/hosts /etc/hosts && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *command]


def forward_proxy(stage: Stage, pid: int, port: int, inspect: bool, login: str = "") -> Proxy:
    return Proxy(
        pid, port, True, stage.folder / "ca.pem", "0" * len(stage.key) if inspect else stage.key, login
    )


@contextlib.contextmanager
def squid(stage: Stage, inspect: bool) -> Iterator[Proxy]:
    port, text = free_port(), SQUID + (SQUID_INSPECT if inspect else "\n")
    settings = stage.write(
        "squid.conf", text.format(folder=stage.folder, name=NAME, port=port, key=stage.key)
    )
    # Started by root, it would become a user who cannot read the stage.
    command: Command = [
        "unshare",
        "--map-user=1",
        "--map-group=1",
        "squid",
        "-N",
        "-d1",
        "-n",
        "bench",
        "-f",
        settings,
    ]
    with stage.server(command, stage.proxy_core, port, "") as pid:
        yield forward_proxy(stage, pid, port, inspect)


@contextlib.contextmanager
def tinyproxy(stage: Stage, inspect: bool) -> Iterator[Proxy]:
    port = free_port()
    stage.write("tinyproxy.filter", f"^{NAME}$\n")
    settings = stage.write("tinyproxy.conf", TINYPROXY.format(port=port, folder=stage.folder))
    with stage.server(
        knowing_the_origin(stage, ["tinyproxy", "-d", "-c", settings]), stage.proxy_core, port, ""
    ) as pid:
        yield forward_proxy(stage, pid, port, inspect)


@contextlib.contextmanager
def mitmproxy(stage: Stage, inspect: bool) -> Iterator[Proxy]:
    port = free_port()
    stage.write(
        "mitmproxy-ca.pem", (stage.folder / "ca.key").read_text() + (stage.folder / "ca.pem").read_text()
    )
    options = [
        f"confdir={stage.folder}",
        f"ssl_verify_upstream_trusted_ca={stage.folder}/ca.pem",
        "stream_large_bodies=64k",
    ]
    options += [f"modify_headers=|~q|Authorization|Bearer {stage.key}" if inspect else "ignore_hosts=.*"]
    command = [
        "mitmdump",
        "--listen-host=127.0.0.1",
        f"--listen-port={port}",
        *(f"--set={each}" for each in options),
    ]
    with stage.server(knowing_the_origin(stage, command), stage.proxy_core, port, "") as pid:
        yield forward_proxy(stage, pid, port, inspect)


@contextlib.contextmanager
def sandbox_runtime(stage: Stage, inspect: bool) -> Iterator[Proxy]:
    subprocess.run(["bash", "-euc", ". scripts/lib/setup.sh; need_srt"], cwd=HERE.parents[1], check=True)
    port, node = free_port(), HERE.parents[1] / "build-clients/node/bin/node"
    command: Command = [node, HERE / "srt_proxy.mjs", NAME, str(port), stage.key if inspect else ""]
    with stage.server(
        knowing_the_origin(stage, command), stage.proxy_core, port, "", NODE_EXTRA_CA_CERTS="ca.pem"
    ) as pid:
        said = json.loads((stage.folder / "srt.json").read_text())
        login = (
            f"Proxy-Authorization: Basic {base64.b64encode(('srt:' + said['token']).encode()).decode()}\r\n"
        )
        yield Proxy(
            pid,
            said["port"],
            True,
            Path(said["roots"]),
            "0" * len(stage.key) if inspect else stage.key,
            login,
        )


PEERS: dict[str, Callable[[Stage, bool], contextlib.AbstractContextManager[Proxy]]] = {
    "stile": stile,
    "HAProxy": haproxy,
    "Squid": squid,
    "tinyproxy": tinyproxy,
    "mitmproxy": mitmproxy,
    "sandbox-runtime": sandbox_runtime,
}
BASELINE = "HAProxy"
CANNOT_INSPECT = {"tinyproxy"}
