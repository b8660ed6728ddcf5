"""HTTP/2 over a connected Peer, for either end. It checks nothing that it sends."""

import collections
import ctypes
import re
import struct
from dataclasses import dataclass, field

import h2.config
import h2.connection
import h2.events

from harness.wire import CutShort, as_bytes


@dataclass
class Stream:
    heads: list = field(default_factory=list)
    body: bytes = b""
    ended: bool = False
    reset: int = None
    stalled: bool = False  # its data is not acknowledged

    def __getitem__(self, name):
        return next((value for head in self.heads for key, value in head if key == name), None)


def frame(kind, flags=0, stream=0, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def nghttp2_version(stile):
    """Of the library that stile loads, as (1, 52)."""
    (path,) = re.findall(r"libnghttp2\S* => (\S+)", stile.execute(["ldd", stile.binary]).stdout)
    library = ctypes.CDLL(path)
    library.nghttp2_version.restype = ctypes.POINTER(ctypes.c_int)
    return divmod(library.nghttp2_version(0)[1] >> 8, 256)


def spares_the_connection(stile):
    """Whether nghttp2 ends only the stream of a message that it finds malformed.

    1.67 and 1.68 end the connection, as RFC 9113 allows in section 5.4.1.
    """
    return nghttp2_version(stile) not in {(1, 67), (1, 68)}


class Http2:
    def __init__(self, peer, target=None, scheme="https"):
        """With a target it is the client."""
        self.peer, self.target, self.scheme = peer, target, scheme
        self.streams = collections.defaultdict(Stream)
        self.goaway = None
        self.h2 = h2.connection.H2Connection(
            h2.config.H2Configuration(
                client_side=bool(target),
                header_encoding="latin-1",
                validate_outbound_headers=False,
                normalize_outbound_headers=False,
            )
        )
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(1 << 30)
        self.flush()

    @classmethod
    def through(cls, proxy, target):
        context = proxy.tls_context()
        context.set_alpn_protocols(["h2"])
        peer = proxy.connect(target).start_tls(context, target.partition(":")[0])
        assert peer.socket.selected_alpn_protocol() == "h2"
        return cls(peer, target)

    def flush(self):
        self.peer.send(self.h2.data_to_send())

    def _note(self, event):
        if isinstance(event, h2.events.ConnectionTerminated):
            self.goaway = event.error_code
        elif hasattr(event, "headers"):
            self.streams[event.stream_id].heads.append(event.headers)
        elif isinstance(event, h2.events.DataReceived):
            self.streams[event.stream_id].body += event.data
            if not self.streams[event.stream_id].stalled:
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, h2.events.StreamEnded):
            self.streams[event.stream_id].ended = True
        elif isinstance(event, h2.events.StreamReset):
            self.streams[event.stream_id].reset = event.error_code

    def until(self, condition):
        while not condition():
            if not (data := self.peer.read_some()):
                raise CutShort
            for event in self.h2.receive_data(data):
                self._note(event)
            if self.goaway is None:
                self.flush()

    def send_head(self, number, fields, end=False):
        self.h2.send_headers(number, list(fields.items()) if isinstance(fields, dict) else fields, end)
        self.flush()

    def send_data(self, number, data, end=False):
        data = memoryview(as_bytes(data))
        while data:
            self.until(lambda: self.h2.local_flow_control_window(number) > 0)
            count = min(self.h2.local_flow_control_window(number), self.h2.max_outbound_frame_size)
            self.h2.send_data(number, bytes(data[:count]))
            data = data[count:]
            self.flush()
        if end:
            self.h2.end_stream(number)
            self.flush()

    def begin(self, path="/", fields=None, method="GET", end=True):
        number = self.h2.get_next_available_stream_id()
        pseudo = {":method": method, ":scheme": self.scheme, ":authority": self.target, ":path": path}
        self.send_head(number, {**pseudo, **(fields or {})}, end)
        return number

    def finish(self, number):
        stream = self.streams[number]
        self.until(lambda: stream.ended or stream.reset is not None)
        return stream

    def get(self, *arguments, **options):
        return self.finish(self.begin(*arguments, **options))

    def respond(self, number, body="hello", fields=None):
        self.send_head(number, {":status": "200", **(fields or {})})
        self.send_data(number, body, end=True)


def serve_http2(origin, handler, secure=True):
    """Makes an origin speak HTTP/2 alone. `handler(connection, number)` is called for each request's head."""

    def serve(peer):
        if secure:
            peer.socket = origin.context.wrap_socket(peer.socket, server_side=True)
        connection, served = Http2(peer), set()
        while True:
            connection.until(lambda: connection.streams.keys() - served)
            number = min(connection.streams.keys() - served)
            served.add(number)
            origin.requests.append(connection.streams[number])
            handler(connection, number)

    origin.context.set_alpn_protocols(["h2"])
    origin.raw_handler = serve
