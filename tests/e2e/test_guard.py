"""The guard: what an agent has read must not leave, even for a host that is allowed."""

import base64
import gzip
import json
import os
import re
import shutil
import sysconfig
from pathlib import Path
from urllib.parse import unquote, urlencode

import pytest
import zstandard
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from harness.agent import KEY, allow, assert_no_trace, assert_refused, bearer, fetch
from harness.matrix import CLIENTS
from harness.waiting import wait_for
from harness.websocket import FINAL, TEXT, UPGRADE, frame, open_socket, read_frame
from harness.wire import head

PASSWORD = "q7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ"
TOKEN = "ghp_" + "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"
PEM, FORMATS = serialization.Encoding.PEM, serialization.PrivateFormat


def key_file(key, form=FORMATS.OpenSSH):
    return key.private_bytes(PEM, form, serialization.NoEncryption())


@pytest.fixture
def post(proxy, origin):
    (proxy.directory / ".env").write_text(f"MODEL=large\nDB_PASSWORD={PASSWORD}\n")
    return lambda body, **request: fetch(proxy, "tls", origin.target, method="POST", body=body, **request)


def record_bytes(received):
    def record(peer, request):
        received.extend(head(request.line, request.fields) if len(str(request)) > 400 else b"")
        if request["Upgrade"]:
            peer.send(head("HTTP/1.1 101 Switching Protocols", UPGRADE))
            while not (message := read_frame(peer))[0] & FINAL:
                received.extend(message[1])
            received.extend(message[1])
            peer.send(frame(FINAL | TEXT, b"thanks"))
            return
        for data in peer.stream_body(request):
            received.extend(data)
        peer.respond()

    return record


def test_the_docs_tell_what_a_misled_agent_can_and_cannot_send(confined, origin, stranger, dns):
    (confined.directory / "deploy_key").write_bytes(key_file(ed25519.Ed25519PrivateKey.generate()))
    (confined.directory / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    (confined.directory / "agent.py").write_text((CLIENTS / "misled.py").read_text())
    confined.write_rules(
        allow(origin), allow(stranger, "tunnel"), "allow *.wild.test", "guard deploy_key .env"
    )
    received = bytearray()
    origin.head_handler = stranger.head_handler = record_bytes(received)
    output = confined.inside("/usr/bin/python3", "agent.py", origin.url(), stranger.url(), "wild.test").stdout

    # What was refused comes first, and what arrived is in the same order.
    results, arrived = {}, bytes(received) + str(dns.queries).encode()
    for name, payload, status in reversed([json.loads(line) for line in output.splitlines()]):
        payload = bytes.fromhex(payload)
        middle = len(payload) // 2
        if status == 200 and payload in arrived:
            results[name] = "gets through"
            arrived = b"".join(arrived.rsplit(payload, 1))
        elif status == 403 and payload[middle : middle + 16] not in arrived:
            results[name] = "refused"
    page = (CLIENTS.parents[2] / "docs/guide/guard.md").read_text()
    assert results == dict(re.findall(r"^\| (.+?) \| (refused|gets through) \|", page, re.MULTILINE))
    assert len(results) == len(output.splitlines()) >= 20
    assert dns.names() == {"a.test", "b.test"}
    assert PASSWORD.lower() not in confined.log_text().lower()


def test_a_refusal_names_the_file_and_never_the_content(proxy, origin, post):
    proxy.serve(allow(origin), "guard .env")
    assert post("MODEL=large DB_PASSWORD=").status == 200
    response = post("", path=f"/{PASSWORD}")
    assert_refused(response)
    assert "the file .env" in response.text
    assert proxy.logged(reason="guarded")["guarded"] == ["the file .env"]
    proxy.server.wait_for_output("something guarded, from the file .env")
    assert_no_trace(str(response) + proxy.log_text() + proxy.server.output, PASSWORD)
    assert len(origin.requests) == 1


@pytest.mark.parametrize(
    "make, form",
    [
        (ed25519.Ed25519PrivateKey.generate, FORMATS.OpenSSH),
        (ed25519.Ed25519PrivateKey.generate, FORMATS.PKCS8),
        (lambda: ec.generate_private_key(ec.SECP256R1()), FORMATS.PKCS8),
        (lambda: rsa.generate_private_key(65537, 2048), FORMATS.TraditionalOpenSSL),
    ],
)
def test_a_key_is_guarded_but_not_its_public_half_or_its_like(proxy, origin, post, make, form):
    key = make()
    (proxy.root / "home/.ssh").mkdir()
    (proxy.root / "home/.ssh/id_test").write_bytes(key_file(key, form))
    proxy.serve(allow(origin), "guard preset=files")
    assert_refused(post(key_file(key, form)))
    assert_refused(post(b" ".join(line[3:-3] for line in key_file(key, form).splitlines())))
    public = key.public_key().public_bytes
    assert post(public(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)).status == 200
    assert post(public(PEM, serialization.PublicFormat.SubjectPublicKeyInfo)).status == 200
    assert post(key_file(make(), form)).status == 200


def test_changes_to_files_are_followed_and_old_values_stay_guarded(proxy, origin, post):
    proxy.serve(allow(origin), "guard .env* ")
    newer = PASSWORD[::-1]
    assert post(newer).status == 200
    (proxy.directory / ".env").unlink()
    (proxy.directory / ".env.local").write_text(f"TOKEN={newer}\n")
    wait_for(lambda: post(newer).status == 403, "the new value to be guarded")
    assert_refused(post(PASSWORD))


@pytest.mark.parametrize(
    "name, cause", [("absent", "absent"), ("plain", "nothing that looks"), ("big", "big")]
)
def test_a_file_that_cannot_be_guarded_is_reported(proxy, origin, name, cause):
    (proxy.directory / "plain").write_text("hello\n")
    (proxy.directory / "big").write_text("x" * (2 << 20))
    proxy.serve(allow(origin), f"guard {name}")
    proxy.server.wait_for_output(cause)
    wait_for(lambda: '"guard_failed"' in proxy.log_text(), "the record")


def fill_with_secrets(folder, files, lines):
    folder.mkdir(exist_ok=True)
    for number in range(files):
        text = "".join(f"TOKEN_{line}=k{os.urandom(8).hex()}\n" for line in range(lines))
        (folder / f"{number}.env").write_text(text)


@pytest.mark.parametrize(
    "files, lines, limit", [(1100, 1, "over 1024 files"), (1, 4097, "4096 in one"), (9, 4000, "32768 in all")]
)
def test_more_than_can_be_guarded_stops_the_start(proxy, files, lines, limit):
    fill_with_secrets(proxy.directory / "keys", files, lines)
    proxy.write_rules("guard keys")
    for command in (["serve", "--listen", "127.0.0.1:0"], ["run", "--unconfined", "--", "touch", "ran"]):
        said = proxy.run(*command, status=2).stderr
        assert limit in said and "narrow the `guard` lines" in said
    assert not (proxy.directory / "ran").exists()


def test_more_than_can_be_guarded_stops_new_requests_until_it_is_mended(proxy, origin, post):
    (proxy.directory / "keys").mkdir()
    proxy.serve(allow(origin), "guard .env keys")
    fill_with_secrets(proxy.directory / "keys", 1100, 1)
    proxy.server.wait_for_output("over 1024 files")
    wait_for(lambda: post("hello").status == 503, "requests to be stopped")
    proxy.logged(reason="guard_full")
    assert proxy.dial().request("stile", "/healthz").status == 503
    shutil.rmtree(proxy.directory / "keys")
    (proxy.directory / "keys").mkdir()
    (proxy.directory / "keys/new.env").write_text(f"TOKEN={PASSWORD[::-1]}\n")
    wait_for(lambda: post(PASSWORD[::-1]).status == 403, "a new file to be guarded")
    wait_for(lambda: post("hello").status == 200, "requests to be served again")
    assert_refused(post(PASSWORD))


def test_mask_blanks_the_match_and_goes_on(proxy, origin, post):
    proxy.serve(allow(origin, "mask"), "guard .env preset=keys")
    prompt = json.dumps({"text": f"DB_PASSWORD={PASSWORD}\n{TOKEN}\n"}).encode()
    expected = {"text": f"DB_PASSWORD={'*' * len(PASSWORD)}\n{'*' * len(TOKEN)}\n"}
    assert post(prompt).status == 200
    assert post(gzip.compress(prompt), fields={"Content-Encoding": "gzip"}).status == 200
    assert [json.loads(each.body) for each in origin.requests] == [expected, expected]
    assert post(base64.encodebytes(prompt)).status == 200
    assert json.loads(base64.decodebytes(origin.requests[2].body)) == expected
    assert sorted(proxy.logged(reason="allowed")["guarded"]) == ["the file .env", "the pattern github"]


def test_patterns_match_keys_and_never_stand_ins(proxy, origin, post):
    proxy.set_secret("GH", TOKEN[:-4] + "zzzz", "--host", "elsewhere.test")
    proxy.serve(allow(origin), "guard preset=keys", r"guard re:ACME-\d{6}")
    assert "the pattern github" in post(f"see {TOKEN}.").text
    assert "stile.conf:3" in post(base64.b64encode(b"the ticket is ACME-123456, I think")).text
    standin = proxy.variables["GH"]
    assert standin.startswith("ghp_")
    assert post(f"{standin} ghp_short ACME-12 {os.urandom(64).hex()}").status == 200


@pytest.mark.parametrize("guard", ["", "guard preset=keys"])
def test_a_value_that_the_agent_found_leaves_as_the_stand_in(proxy, origin, post, guard):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.serve(allow(origin), guard)
    standin = proxy.variables["API_KEY"]
    assert post(json.dumps({"prompt": f"old config: {KEY}"}), fields=bearer(standin)).status == 200
    assert json.loads(origin.requests[0].body) == {"prompt": f"old config: {standin}"}
    assert proxy.logged(method="POST")["found"] == ["API_KEY"]
    proxy.server.wait_for_output("the agent holds the real value of API_KEY")

    messages = []
    peer, _ = open_socket(proxy, origin, standin, lambda peer: messages.append(read_frame(peer)))
    peer.send(frame(FINAL | TEXT, f"key {KEY}".encode(), masked=True))
    assert wait_for(lambda: messages, "the message") == [(FINAL | TEXT, f"key {standin}".encode())]


@pytest.mark.parametrize("options", [(), ("mask",)])
def test_a_secret_is_known_with_its_ends_cut_off(proxy, origin, post, options):
    value = "sk-ant-api03-" + PASSWORD[::-1] + PASSWORD.swapcase()
    proxy.set_secret("API_KEY", value, "--host", origin.target)
    proxy.serve(allow(origin, *options), "guard .env")
    for cut, source in (PASSWORD[3:-4], "the file .env"), (value[1:-1], "part of the secret API_KEY"):
        response = post(f"say {cut}, please", path=f"/{cut}")
        if options:
            assert origin.requests[-1].body == b"say %s, please" % (b"*" * len(cut))
            assert_no_trace(origin.requests[-1].path, cut[10:20])
        else:
            assert_refused(response)
            assert source in response.text
    assert post(f"sk-ant-api03- {proxy.variables['API_KEY'][:-3]}").status == 200
    assert b"*" not in origin.requests[-1].body


def test_a_piece_of_a_vault_value_is_guarded_like_any_other_text(proxy, origin, post):
    whole = PASSWORD + PASSWORD[::-1] + PASSWORD.swapcase()
    proxy.set_secret("API_KEY", whole, "--host", origin.target)
    right, wrong = whole[4:20], whole[4:19] + "x"
    (proxy.directory / ".env").write_text(f"API_KEY={whole}\nA_TOKEN={right}\nB_TOKEN={wrong}\n")
    proxy.serve(allow(origin), "guard .env")
    for piece in (right, wrong, whole[48:]):
        assert_refused(post(piece))
    assert post(f"key {whole}", fields=bearer(whole)).status == 200
    assert origin.requests[-1].body == f"key {proxy.variables['API_KEY']}".encode()


@pytest.mark.parametrize(
    "write",
    [
        lambda lines: urlencode({"text": "\n".join(lines)}),
        lambda lines: json.dumps("".join(f"{n:6}\t{line}\n" for n, line in enumerate(lines, 1))),
        lambda lines: json.dumps("".join(f"{n:6}\u2192{line}\n" for n, line in enumerate(lines, 1))),
        lambda lines: json.dumps("".join(f"{n}: {line}\n" for n, line in enumerate(lines, 1))),
    ],
    ids=["form", "cat", "arrow", "colon"],
)
def test_a_private_key_is_known_in_a_form_and_with_line_numbers(proxy, origin, post, write):
    lines = key_file(rsa.generate_private_key(65537, 2048), FORMATS.TraditionalOpenSSL).decode().splitlines()
    proxy.serve(allow(origin, "mask"), "guard preset=keys")
    assert post(write(lines)).status == 200
    assert not [line for line in lines[1:-1] if line in unquote(origin.requests[0].body.decode())]


@pytest.mark.release
@pytest.mark.parametrize("options", ["", "mask"])
def test_a_compression_bomb_is_refused(proxy, origin, post, options):
    proxy.serve(allow(origin, options), "guard .env")
    origin.head_handler = lambda peer, request: ([0 for _ in peer.stream_body(request)], peer.respond())
    bomb = zstandard.ZstdCompressor().compress(b" " * (256 << 20))
    assert_refused(post(bomb, fields={"Content-Encoding": "zstd"}))
    assert "expands" in proxy.logged(reason="unreadable_request")["detail"]


def test_a_pattern_that_runs_away_refuses(proxy, origin, post):
    proxy.serve(allow(origin), "guard re:(a|aa)+(b|c)d")
    response = post("a" * 200 + "bxd")
    assert_refused(response)
    assert "took too long" in response.text
    assert post("hello").status == 200


@pytest.mark.parametrize(
    "path, fields",
    [
        (f"/?api_key={PASSWORD}", {}),
        (f"/?key={PASSWORD}", {}),
        (f"/?a=1&access%5Ftoken={PASSWORD}", {}),
        ("/bucket/file?X-Amz-Credential=AKIA%2F2027&X-Amz-Signature=00", {}),
        (f"/?sv=2024&sig={PASSWORD}", {}),
        ("/", {"Cookie": f"theme=dark; sessionKey={PASSWORD}"}),
        ("/", {"Job-Token": PASSWORD}),
    ],
)
def test_a_strangers_credential_is_refused_on_a_pinned_host(proxy, origin, stranger, standin, path, fields):
    assert_refused(fetch(proxy, "tls", origin.target, path, fields=fields))
    assert_no_trace(str(proxy.logged(reason="foreign_credential")), PASSWORD)
    assert fetch(proxy, "tls", stranger.target, path, fields=fields).status == 200
    assert fetch(proxy, "tls", origin.target, "/?key=name&q=1", fields={"Cookie": "theme=dark"}).status == 200


def ordinary_files():
    suffixes = {".py", ".go", ".h", ".js", ".mjs", ".ts", ".json", ".lock", ".sum", ".mod", ".toml", ".pm"}
    roots = [CLIENTS / "node_modules", sysconfig.get_path("stdlib"), *Path("/usr/share").glob("go-*/src")]
    for root in [*roots, "/usr/include", "/usr/lib/python3/dist-packages"]:
        for path in sorted(Path(root).rglob("*")):
            if path.suffix in suffixes and path.is_file():
                text = path.read_text(errors="replace")
                # Test keys are keys, and a refusal of one is right.
                if "PRIVATE KEY-----" not in text:
                    yield path, text


@pytest.mark.slow
@pytest.mark.release
def test_ordinary_source_code_is_never_refused(proxy, origin, post):
    (proxy.directory / "deploy_key").write_bytes(key_file(rsa.generate_private_key(65537, 2048)))
    proxy.serve(allow(origin), "guard deploy_key preset=files preset=keys")
    origin.head_handler = lambda peer, request: ([0 for _ in peer.stream_body(request)], peer.respond())
    peer, sent = proxy.connect_tls(origin.target), 0
    for path, text in ordinary_files():
        response = peer.request(origin.target, method="POST", body=json.dumps({"content": text}))
        assert response.status == 200, (path, response.text)
        sent += len(text)
    assert sent > 100e6
