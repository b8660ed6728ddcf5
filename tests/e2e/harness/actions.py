"""Requests that do something, and an owner who is asked about them."""

import json

from harness.wire import as_bytes

JSON = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
RECEIVE_PACK = {"Content-Type": "application/x-git-receive-pack-request"}
OLD, NEW, ZERO = "1" * 40, "2" * 40, "0" * 40


def packet(text):
    return b"%04x%s" % (len(as_bytes(text)) + 4, as_bytes(text))


def commands(*lines):
    """The start of a push."""
    return (
        b"".join(packet(line + "\0 report-status" * (not index)) for index, line in enumerate(lines))
        + b"0000"
    )


def call(name, number=1, **arguments):
    return {
        "jsonrpc": "2.0",
        "id": number,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }


def post(proxy, origin, path, body, fields=JSON):
    peer = proxy.connect_tls(origin.target)
    try:
        text = json.dumps(body) if isinstance(body, (dict, list)) else body
        return peer.request(origin.target, path, fields, "POST", text)
    finally:
        peer.close()


def passed(response):
    return not response["Proxy-Status"]
