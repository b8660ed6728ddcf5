"""How long a held connection takes to go on after its answer."""

import json
import socket
import time
from pathlib import Path
from statistics import median

from stage import NAME, Stage, free_port


def call(control: Path, line: str, body: str = "") -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(control))
    connection.sendall(f"{line} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    return connection


def answer_delay(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    home, port, delays = stage.folder / "answers", free_port(), []
    home.mkdir()
    (home / "stile.conf").write_text(f"resolve {NAME} 127.0.0.1\n")
    command: list[str | Path] = [stage.build / "stile", "serve", "--listen", f"127.0.0.1:{port}"]
    with stage.server(
        command, stage.proxy_core, port, "listening on", STILE_HOME=str(home), STILE_KEY_SOURCE="file"
    ):
        (control,) = home.glob("run/*.sock")
        events = (
            json.loads(line) for line in call(control, "GET /v1/events?approver=1").makefile() if "{" in line
        )
        next(events)
        for _ in range(min(rounds * 3, 15)):
            with socket.create_server(("127.0.0.1", 0)) as origin, socket.create_connection(
                ("127.0.0.1", port)
            ) as held:
                held.sendall(f"CONNECT {NAME}:{origin.getsockname()[1]} HTTP/1.1\r\n\r\n".encode())
                question = next(event["question"] for event in events if event["type"] == "question")
                start = time.monotonic()
                with call(control, f"POST /v1/questions/{question['id']}/answer", '{"verdict": "allow"}'):
                    if not held.recv(100).startswith(b"HTTP/1.1 200"):
                        raise SystemExit("The held connection was refused.")
                    delays.append((time.monotonic() - start) * 1e3)
    return [("from an answer until the held connection is granted", median(delays), "ms")]
