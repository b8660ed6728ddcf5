"""What many tests do in the agent's part: ask by each entrance, and recognise a refusal."""

import base64
import json
import urllib.parse

import pytest

# Made up. Its punctuation makes the percent, JSON and two base64 spellings all differ.
KEY = "Zq7/Xw2+Lm9?Rt4>Kp8~Vb3/Nc6+Hd1?Gf5>Js0~Ye=="

every_entrance = pytest.mark.parametrize("entrance", ["tls", "plain", "plain in connect"])
both_relays = pytest.mark.parametrize("relay", ["tunnel", "inspect"])


def allow(origin, *options):
    return " ".join(["allow", origin.target, "private", *options])


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


def fetch(proxy, entrance, target, path="/", **request):
    """The origin's response, or the first refusal on the way to it."""
    peer = proxy.dial()
    try:
        if entrance == "plain":
            return peer.request(target, f"http://{target}{path}", **request)
        response = peer.request_tunnel(target)
        if response.status != 200:
            return response
        if entrance == "tls":
            peer.start_tls(proxy.tls_context(), target.rpartition(":")[0].strip("[]").rstrip("."))
        return peer.request(target, path, **request)
    finally:
        peer.close()


def assert_refused(response, status=403):
    assert response.status == status, response
    assert (response["Proxy-Status"] or "").startswith("stile"), response


def assert_only_other_hosts_refused(stile, *allowed):
    """Nothing that was sent to these hosts was refused, asked about or blanked."""
    records = [each for each in stile.json("log") if each.get("host") in allowed]
    assert records and [each for each in records if each["verdict"] != "allow" or each.get("guarded")] == []


def _base64_cores(value, encode):
    """At each of three alignments, the characters that do not depend on the neighbouring bytes."""
    for shift in range(3):
        text = encode(b"x" * shift + value.encode()).decode()
        yield text[(shift * 8 + 5) // 6 : (shift + len(value)) * 8 // 6]


def spellings(value):
    yield value
    yield urllib.parse.quote(value, safe="")
    yield json.dumps(value)[1:-1].replace("/", "\\/")
    yield from _base64_cores(value, base64.b64encode)
    yield from _base64_cores(value, base64.urlsafe_b64encode)


def assert_no_trace(text, value=KEY):
    """Also finds a spelling that has lost only a few characters."""
    for spelling in spellings(value):
        for start in range(len(spelling) - 15):
            assert spelling[start : start + 16] not in text
