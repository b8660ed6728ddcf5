"""WebSocket, frame by frame."""

import itertools
import operator
import struct

from harness.agent import bearer
from harness.wire import head

CONTINUATION, TEXT, BINARY, CLOSE, PING, FINAL, COMPRESSED = 0, 1, 2, 8, 9, 0x80, 0x40
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket"}


def frame(first, payload, masked=False):
    """A mask of zeroes changes nothing."""
    size, mask = len(payload), 0x80 * masked
    length = bytes([mask | size]) if size < 126 else struct.pack(">BQ", mask | 127, size)
    return bytes([first]) + length + bytes(4 * masked) + payload


def read_frame(peer):
    first, second = peer.read(2)
    size = second & 127
    if size >= 126:
        size = int.from_bytes(peer.read(2 if size == 126 else 8), "big")
    mask, payload = peer.read(4 * (second >> 7)), peer.read(size)
    return first, bytes(map(operator.xor, payload, itertools.cycle(mask))) if any(mask) else payload


def open_socket(proxy, origin, standin, talk, accepts=UPGRADE):
    def accept(peer, request):
        peer.send(head("HTTP/1.1 101 Switching Protocols", accepts))
        talk(peer)
        peer.read_to_end()

    origin.handler = accept
    peer = proxy.connect_tls(origin.target)
    fields = {**UPGRADE, **bearer(standin), "Sec-WebSocket-Extensions": "permessage-deflate"}
    return peer, peer.request(origin.target, fields=fields)
