"""An origin server that records what reaches it and answers as the test says."""

import contextlib
import socket
import threading

from harness.waiting import PATIENCE, wait_for
from harness.wire import Peer

TLS_HANDSHAKE = b"\x16"


class Origin:
    """Speaks TLS or plain HTTP on one port, whichever the client starts.

    Set `handler(peer, request)` to answer a request whose body has been read, `head_handler(peer, request)`
    to read the body too, or `raw_handler(peer)` to take each connection from its first byte.
    """

    def __init__(self, name, context, address="127.0.0.1", port=0):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._listener = socket.create_server((address, port), family=family, backlog=256)
        self._peers = []
        self.context = context
        self.name = name
        self.address = address
        self.port = self._listener.getsockname()[1]
        self.target = f"{name}:{self.port}"
        self.handler = lambda peer, request: peer.respond("hello")
        self.head_handler = lambda peer, request: self.handler(peer, peer.read_body(request))
        self.raw_handler = self._serve_http
        self.requests = []
        self.spoken_to = False  # whether any connection has brought a byte
        self._finished = []
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def url(self, path="/", scheme="https"):
        return f"{scheme}://{self.target}{path}"

    @property
    def connections(self):
        return len(self._peers)

    def wait_until_idle(self):
        wait_for(lambda: len(self._finished) == self.connections, "the origin's connections to close")

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer = Peer(self._listener.accept()[0])
                peer.socket.settimeout(None)
                self._peers.append(peer)
                threading.Thread(target=self._serve, args=(peer,), daemon=True).start()

    def _serve(self, peer):
        try:
            with contextlib.suppress(OSError):
                self.raw_handler(peer)
        finally:
            peer.close()
            self._finished.append(peer)

    def _serve_http(self, peer):
        first = peer.socket.recv(1, socket.MSG_PEEK)
        self.spoken_to |= bool(first)
        if first == TLS_HANDSHAKE:
            peer.socket = self.context.wrap_socket(peer.socket, server_side=True)
        while True:
            request = peer.read_head()
            self.requests.append(request)
            self.head_handler(peer, request)

    def hang_up(self):
        """Ends every connection, as a server does with idle ones."""
        for peer in self._peers:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(peer.socket, socket.SHUT_RDWR)

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join(PATIENCE)
        self._listener.close()
        self.hang_up()
