"""A stand-in for AWS that checks Signature Version 4 against made-up keys, and keeps what is put."""

import hashlib
import hmac
import re
from urllib.parse import parse_qsl, quote, unquote

KEYS = {
    "AWS_ACCESS_KEY_ID": "ASIAMADEUP234567TEST",
    "AWS_SECRET_ACCESS_KEY": "madeUp/Zq7Xw2+Lm9Rt4Kp8Vb3Nc6Hd1Gf5Js0Ye",
    "AWS_SESSION_TOKEN": "IQoJb3madeUp//" + "Tk9+aB3/" * 100 + "==",
}
AUTHORIZATION = re.compile(r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)")
IDENTITY = "<R><GetCallerIdentityResult><UserId>{}</UserId></GetCallerIdentityResult></R>"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def _sign(request, scope, algorithm, *lines):
    key = b"AWS4" + KEYS["AWS_SECRET_ACCESS_KEY"].encode()
    for text in [*scope.split("/"), "\n".join([algorithm, request["X-Amz-Date"], scope, *lines])]:
        key = hmac.digest(key, text.encode(), "sha256")
    return key.hex()


def _canonical(request, scope, names, payload):
    path, _, query = request.path.partition("?")
    pairs = sorted((quote(name, ""), quote(value, "")) for name, value in parse_qsl(query, True))
    lines = [request.method, quote(unquote(path) if "/s3/" in scope else path)]
    lines.append("&".join(map("=".join, pairs)))
    lines += [f"{name}:{' '.join(request[name].split())}" for name in names.split(";")]
    return "\n".join([*lines, "", names, payload]).encode()


def _read_chunks(request, scope, previous):
    rest, whole, data = request.body, b"", None
    while data != b"":
        line, _, rest = rest.partition(b"\r\n")
        size, _, signature = line.decode().partition(";chunk-signature=")
        data, rest = rest[: int(size, 16)], rest[int(size, 16) + 2 :]
        previous = _sign(request, scope, "AWS4-HMAC-SHA256-PAYLOAD", previous, sha256(b""), sha256(data))
        assert signature == previous
        whole += data
    return whole


def verify(request, token):
    """Gives the payload."""
    key_id, scope, names, signature = AUTHORIZATION.fullmatch(request["Authorization"]).groups()
    assert (key_id, request["X-Amz-Security-Token"]) == (KEYS["AWS_ACCESS_KEY_ID"], token)
    needed = {name.lower() for name, _ in request.fields if name.lower().startswith("x-amz-")}
    assert needed | {"host"} <= set(names.split(";"))
    payload = request["X-Amz-Content-Sha256"] or sha256(request.body)
    assert "PAYLOAD" in payload or payload == sha256(request.body)
    hashed = sha256(_canonical(request, scope, names, payload))
    assert signature == _sign(request, scope, "AWS4-HMAC-SHA256", hashed)
    return _read_chunks(request, scope, signature) if payload.startswith("STREAMING-AWS4") else request.body


class Aws:
    def __init__(self, origin):
        self.token = KEYS["AWS_SESSION_TOKEN"]
        self.objects = {}
        origin.head_handler = self._answer

    def _answer(self, peer, request):
        if request["Expect"]:
            peer.send("HTTP/1.1 100 Continue\r\n\r\n")
        payload = verify(peer.read_body(request), self.token)
        if request.method == "PUT":
            self.objects[request.path] = payload
            peer.respond()
        elif b"GetCallerIdentity" in payload:
            peer.respond(IDENTITY.format(KEYS["AWS_ACCESS_KEY_ID"]))
        else:
            peer.respond(self.objects.get(request.path, b""))
