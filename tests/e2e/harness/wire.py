"""HTTP/1.1 over a bare socket, for either end. It sends whatever it is told to, however wrong."""

import contextlib
import socket
import ssl
from dataclasses import dataclass, field

from harness.waiting import PATIENCE

LAST_CHUNK = b"0\r\n\r\n"


class CutShort(ConnectionError):
    """The connection ended inside a message, or before one."""


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def head(first_line, fields=()):
    """`fields` is a dictionary, or pairs where a name must repeat."""
    pairs = fields.items() if isinstance(fields, dict) else fields
    return as_bytes(first_line + "\r\n" + "".join(f"{name}: {value}\r\n" for name, value in pairs) + "\r\n")


def chunk(data):
    data = as_bytes(data)
    return b"%x\r\n%s\r\n" % (len(data), data)


def client_hello(name, padding=0):
    """The first flight of a real TLS client. Each unit of `padding` adds about 200 bytes."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.set_alpn_protocols(["http/1.1"] + [f"{index:0200}" for index in range(padding)])
    outgoing = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    return outgoing.read()


@dataclass
class Message:
    line: str
    fields: list
    body: bytes = b""
    trailers: list = field(default_factory=list)

    def __getitem__(self, name):
        """The values of a field, joined, or None."""
        values = [value for key, value in self.fields if key.lower() == name.lower()]
        return ", ".join(values) if values else None

    @property
    def status(self):
        return int(self.line.split()[1])

    @property
    def method(self):
        return self.line.split()[0]

    @property
    def path(self):
        return self.line.split()[1]

    @property
    def text(self):
        return self.body.decode()


class Peer:
    def __init__(self, connection):
        self.socket = connection
        self.socket.settimeout(PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._pending = bytearray()

    @classmethod
    def dial(cls, address):
        return cls(socket.create_connection(address, PATIENCE))

    def start_tls(self, context, name):
        self.socket = context.wrap_socket(self.socket, server_hostname=name)
        return self

    def close(self):
        self.socket.close()

    def send(self, *parts):
        self.socket.sendall(b"".join(map(as_bytes, parts)))

    def _fill(self):
        try:
            data = self.socket.recv(1 << 18)
        except (ConnectionError, ssl.SSLError):
            return False
        self._pending += data
        return bool(data)

    def read_some(self, most=1 << 18):
        """Empty once the other end has closed, in any manner."""
        if not self._pending:
            self._fill()
        data = bytes(self._pending[:most])
        del self._pending[:most]
        return data

    def _stream(self, count):
        while count:
            if not (data := self.read_some(count)):
                raise CutShort
            count -= len(data)
            yield data

    def read(self, count):
        return b"".join(self._stream(count))

    def read_to_end(self):
        return b"".join(iter(self.read_some, b""))

    def read_line(self):
        while (end := self._pending.find(b"\r\n")) < 0:
            if not self._fill():
                raise CutShort
        return self.read(end + 2)[:-2].decode("latin-1")

    def _read_fields(self):
        parts = (line.partition(":") for line in iter(self.read_line, ""))
        return [(name, value.strip()) for name, _, value in parts]

    def read_head(self):
        return Message(self.read_line(), self._read_fields())

    def stream_body(self, message):
        """Yields the body as it arrives."""
        if message["Transfer-Encoding"]:
            while size := int(self.read_line(), 16):
                yield from self._stream(size)
                assert self.read_line() == ""
            message.trailers = self._read_fields()
        elif message["Content-Length"]:
            yield from self._stream(int(message["Content-Length"]))
        elif message.line.startswith("HTTP/"):
            yield from iter(self.read_some, b"")

    def read_body(self, message):
        message.body = b"".join(self.stream_body(message))
        return message

    def read_response(self, method="GET"):
        response = self.read_head()
        opens_tunnel = method == "CONNECT" and response.status == 200
        if opens_tunnel or method == "HEAD" or response.status < 200 or response.status in (204, 304):
            return response
        return self.read_body(response)

    def request(self, host, path="/", fields=None, method="GET", body=b""):
        length = {"Content-Length": len(as_bytes(body))} if body else {}
        self.send(head(f"{method} {path} HTTP/1.1", {"Host": host, **length, **(fields or {})}), body)
        return self.read_response(method)

    def request_tunnel(self, target):
        return self.request(target, target, method="CONNECT")

    def respond(self, body=b"", fields=None, status="200 OK"):
        self.send(head(f"HTTP/1.1 {status}", {"Content-Length": len(as_bytes(body)), **(fields or {})}), body)

    def begin_chunks(self, fields=None):
        self.send(head("HTTP/1.1 200 OK", {"Transfer-Encoding": "chunked", **(fields or {})}))
