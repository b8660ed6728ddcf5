"""What the proxies of a run share: the origin, its files and certificates, the TLS settings and two cores."""

import contextlib
import json
import os
import random
import secrets
import socket
import string
import subprocess
import sysconfig
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

NAME = "origin.test"
BODY_SIZES = {"small": 1 << 10, "medium": (16 << 20) // 10, "large": 16 << 20}
TCP_LISTEN = "0A"
Command = Sequence[str | Path]

# A system's own settings may prefer a far dearer group, so no process here reads them.
OPENSSL_CONF = """
openssl_conf = start
[start]
ssl_conf = tls
[tls]
system_default = defaults
[defaults]
MinProtocol = TLSv1.3
Groups = X25519
Ciphersuites = TLS_AES_128_GCM_SHA256
"""

NGINX_CONF = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 16384; }}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    keepalive_requests 100000000;
    keepalive_timeout 600s;
    server {{
        listen 127.0.0.1:{port} ssl {options} backlog=4096;
        ssl_protocols TLSv1.3;
        ssl_certificate origin.pem;
        ssl_certificate_key origin.pem;
        root .;
        default_type text/plain;
        if ($http_authorization != "Bearer {key}") {{ return 401; }}
        client_max_body_size 0;
        client_body_buffer_size 32m;
        # Only a proxied request has its whole body read before it is answered.
        location ~ ^/upload$|/git-receive-pack$ {{
            proxy_method GET; proxy_pass_request_body off; proxy_set_header Content-Length "";
            rewrite ^ /small break;
            proxy_pass http://unix:{folder}/sink:;
        }}
    }}
    server {{
        listen unix:{folder}/sink;
        root .;
    }}
}}
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
    return any(row[1].endswith(f":{port:04X}") and row[3] == TCP_LISTEN for row in rows)


def prose(size: int) -> bytes:
    """Words of the characters that keys are made of: harder on a scanner than random bytes."""
    dice = random.Random(0)
    alphabet = string.ascii_letters + string.digits + "-_"
    words = ["".join(dice.choices(alphabet, k=dice.randint(2, 24))) for _ in range(5000)]
    return " ".join(dice.choices(words, k=size // 8)).encode()[: size - 1] + b"\n"


def source_as_json(size: int) -> bytes:
    """What an agent sends to a model: source code, here Python's own, in a JSON string."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text = json.dumps("".join(path.read_text(errors="replace") for path in files)).encode()
    return (text * (size // len(text) + 1))[:size]


class Stage:
    def __init__(self, folder: Path, build: Path) -> None:
        self.folder, self.build = folder, build
        cores = sorted(os.sched_getaffinity(0))
        if len(cores) < 2:
            raise SystemExit("The benchmark needs two cores: one for the proxy, one for the load and origin.")
        self.load_core, self.proxy_core = cores[0], cores[-1]
        self.key = secrets.token_hex(20)
        self.port = free_port()
        self.start_up_time = 0.0  # of the latest server
        self.target = f"{NAME}:{self.port}"
        self.environment = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(folder),
            "OPENSSL_CONF": str(self.write("openssl.cnf", OPENSSL_CONF)),
        }
        for name, size in BODY_SIZES.items():
            (folder / name).write_bytes(prose(size))
        (folder / "upload").write_bytes(source_as_json(BODY_SIZES["large"]))
        self.write("hosts", f"127.0.0.1 localhost {NAME}\n")
        self._make_certificates()

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def run(self, command: Command, text: str = "", **variables: str) -> str:
        environment = self.environment | variables
        result = subprocess.run(
            command, input=text, env=environment, cwd=self.folder, capture_output=True, text=True
        )
        if result.returncode:
            raise SystemExit(f"{command[0]} failed: {result.stderr}")
        return result.stdout

    def _make_certificates(self) -> None:
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
        authority = "-addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign"
        self.run(f"{new} -subj /CN=Benchmark {authority} -keyout ca.key -out ca.pem".split())
        # sandbox-runtime signs only with RSA.
        rsa = "openssl req -x509 -newkey rsa:2048 -noenc -days 2 -subj /CN=RSA"
        self.run(f"{rsa} -keyout rsa-ca.key -out rsa-ca.pem {authority}".split())
        leaf = f"-subj /CN={NAME} -addext subjectAltName=DNS:{NAME},DNS:*.{NAME} -CA ca.pem -CAkey ca.key"
        self.write("origin.pem", self.run(f"{new} {leaf} -keyout -".split()))

    @contextlib.contextmanager
    def server(self, command: Command, core: int, port: int, ready: str, **variables: str) -> Iterator[int]:
        """Runs a server on one core. Gives its process id once it listens and has printed `ready`."""
        log = self.folder / f"{Path(command[0]).name}-{port}.log"
        began = time.monotonic()
        with log.open("w") as output:
            process = subprocess.Popen(
                ["taskset", "--cpu-list", str(core), *command],
                env=self.environment | variables,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            deadline = time.monotonic() + 20
            while not (is_listening(port) and ready in log.read_text()):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.002)
            self.start_up_time = time.monotonic() - began
            yield process.pid
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()  # nginx, as one process, can miss the first signal.
            process.wait()
            if log.stat().st_size > 1 << 20:
                log.unlink()

    def origin(
        self, http2: bool = False, port: int = 0, options: str = ""
    ) -> contextlib.AbstractContextManager[int]:
        """`options` are those of nginx's `listen`."""
        port, options = port or self.port, options + " http2" * http2
        settings = self.write(
            "nginx.conf",
            NGINX_CONF.format(port=port, key=self.key, folder=self.folder, options=options),
        )
        (self.folder / "sink").unlink(missing_ok=True)
        return self.server(
            ["nginx", "-e", "stderr", "-p", self.folder, "-c", settings], self.load_core, port, ""
        )
