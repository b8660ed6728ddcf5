"""How long a server-sent event takes to reach a client: directly, and through an inspected stream."""

import http.client
import multiprocessing
import socket
import ssl
import time
from statistics import median

from peers import stile
from stage import NAME, Stage

EVENTS = 500
PAUSE = 0.002


def serve(stage: Stage, listener: socket.socket) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(stage.folder / "origin.pem")
    while True:
        with context.wrap_socket(listener.accept()[0], server_side=True) as peer:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peer.recv(1 << 16)
            peer.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n")
            for _ in range(EVENTS):
                time.sleep(PAUSE)
                event = b"data: %d\n\n" % time.monotonic_ns()
                peer.sendall(b"%x\r\n%s\r\n" % (len(event), event))
            peer.sendall(b"0\r\n\r\n")


def median_delay(stage: Stage, port: int, roots: str) -> float:
    """In microseconds."""
    client = http.client.HTTPConnection("127.0.0.1", port)
    if port != stage.port:
        client.set_tunnel(stage.target)
    client.connect()
    client.sock = ssl.create_default_context(cafile=roots).wrap_socket(client.sock, server_hostname=NAME)
    client.request("GET", "/", headers={"Host": stage.target})
    return median(
        (time.monotonic_ns() - int(line[6:])) / 1e3 for line in client.getresponse() if line.strip()
    )


def event_delay(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    with socket.create_server(("127.0.0.1", stage.port)) as listener, stile(stage, True) as proxy:
        origin = multiprocessing.get_context("fork").Process(target=serve, args=(stage, listener))
        origin.start()
        try:
            routes = [(stage.port, str(stage.folder / "ca.pem")), (proxy.port, str(proxy.roots))]
            delays = [[median_delay(stage, *route) for route in routes] for _ in range(rounds)]
        finally:
            origin.terminate()
            origin.join()
    direct, inspected = (median(column) for column in zip(*delays))
    return [("an event, direct", direct, "µs"), ("an event, inspected and redacted", inspected, "µs")]
