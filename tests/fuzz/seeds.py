"""Writes the inputs that each fuzzer starts from, in a folder for each. Usage: seeds.py FOLDER"""

import base64
import gzip
import hashlib
import hmac
import json
import sys
import zlib
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PLANTED = b"Zq8Lm3Xw9TbVc5Rn1Kd7Hs2Jf4GyP0aE"
STANDIN = b"standinAAAAbbbbCCCCddddEEEEffff0"
GUARDED = b"q7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ"
TEXT = b'{"a": "%s\\n%s%%41 %s %s"}\n' % (PLANTED, GUARDED, base64.b64encode(PLANTED), GUARDED.hex().encode())
ENV_FILE = (
    b"\xef\xbb\xbfexport A='b' # c\r\nTOKEN=\"x\\n\ny\"\nURL=pg://u:%s@h/x?k=v\nh:1:d:u:password1\n" % GUARDED
)
# The numbers of proxy/channel/channel.h.
WANT_VALUE, WANT_LEAF, ASK, WITHDRAW, TRAFFIC, WANT_LOCK, UNLOCK, WANT_ROUTE = range(13, 21)
P256_KEY = base64.b64decode(
    "MDkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDIgADaxfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY="
)


def counted(width: int, *parts: bytes) -> bytes:
    return len(b"".join(parts)).to_bytes(width, "big") + b"".join(parts)


def pausing_in_name(value: bytes) -> bytes:
    """Two gzip members. In steps of 48 bytes, the stream pauses within the second's file name."""
    return gzip.compress(b"a\n") + b"\x1f\x8b\x08\x08" + bytes(6) + value + b".\0\3\0" + bytes(8)


def texts(*parts: bytes) -> bytes:
    return b"".join(counted(4, part) for part in parts)


def pem(label: bytes, data: bytes) -> bytes:
    return b"-----BEGIN %s-----\n%s-----END %s-----\n" % (label, base64.encodebytes(data), label)


def http2_frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload


def http2(head: bytes) -> bytes:
    frames = [
        (4, 0, 0, b""),
        (1, 0, 1, head),
        (9, 4, 1, b"\0\1x\1y"),
        (0, 8, 1, b"\1data\0"),
        (1, 5, 1, b"\0\1t\1u"),
    ]
    frames += [
        (1, 4, 3, head),
        (8, 0, 0, b"\0\0\1\0"),
        (3, 0, 3, bytes(4)),
        (6, 0, 0, bytes(8)),
        (7, 0, 0, bytes(8)),
    ]
    return b"".join(http2_frame(*frame) for frame in frames) + http2_frame(6, 0, 0, bytes(8)) * 9


def client_hello() -> bytes:
    extensions = counted(
        2, b"\0\x2b\0\3\2\3\4", b"\0\0", counted(2, counted(2, b"\0", counted(2, b"a.test")))
    )
    hello = b"\1" + counted(3, b"\3\3", bytes(33), counted(2, b"\x13\1"), b"\1\0", extensions)
    return b"\x16\3\1" + counted(2, hello[:9]) + b"\x16\3\1" + counted(2, hello[9:])


def websocket(mask: bytes) -> bytes:
    frames = [
        (1, PLANTED[:9]),
        (0x89, PLANTED),
        (0x80, PLANTED[9:] + GUARDED),
        (0x82, b"x"),
        (0x88, b"\3\xe8"),
    ]
    return b"".join(bytes([first, len(data) | 0x80 * bool(mask)]) + mask + data for first, data in frames)


def request(url: bytes, fields: bytes, body: bytes = b"") -> bytes:
    name = url.split(b"/")[2]
    return b"POST %s HTTP/1.1\r\nHost: %s\r\n%s\r\nContent-Length: %d\r\n\r\n%s" % (
        url,
        name,
        fields,
        len(body),
        body,
    )


def vault() -> bytes:
    value = base64.b64encode(PLANTED).decode()
    pins = [{"host": "*.a.test:443", "methods": "GET", "path": "/v1/**"}]
    secret: dict[str, object] = {
        "name": "KEY",
        "value": value,
        "standin": STANDIN.decode(),
        "public_length": 0,
        "retired": [value],
    }
    secret |= {"pins": pins, "places": ["query:k"], "shared": False, "created": 1, "changed": 2, "notes": {}}
    return json.dumps(
        {"secrets": [secret], "ca_key": value, "ca_certificate": "x", "audit_key": value}
    ).encode()


def archives() -> list[bytes]:
    text = b" and then the key is q7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ"
    entry = b"PK\3\4\x14\0\x08\0\x08\0" + bytes(16) + b"\1\0\0\0a" + zlib.compress(text)[2:-4]
    delta = zlib.compress(b"\5\5\x90\1" + bytes([len(text)]) + text, 0)
    pack = b"0000PACK\0\0\0\2\0\0\0\2\x35" + zlib.compress(b"first") + b"\x75" + bytes(20) + delta
    plain = [entry + b"PK\5\6", pack, gzip.compress(text), gzip.compress(entry, 0)]
    return plain + [base64.b64encode(each) for each in plain]


def ssh_agent() -> list[bytes]:
    seeds = []
    for path in sorted((REPOSITORY / "tests/fixtures/ssh").glob("*.binding")):
        binding = path.read_bytes()
        key = binding[33 : 33 + int.from_bytes(binding[29:33], "big")]
        login = texts(bytes(range(32))) + b"\x32" + texts(PLANTED, b"ssh-connection", b"publickey")
        commit = b"SSHSIG" + texts(b"git", b"", b"sha256", bytes(32))
        signed = [
            b"\x0d" + texts(key, data) + bytes(4) for data in (login + b"\1" + texts(b"t", key), commit)
        ]
        known_hosts = b"|1|AAAA|AAAA t %s\n@revoked * t x\n*.test,!b? t %s\n" % ((base64.b64encode(key),) * 2)
        seeds.append(texts(known_hosts, binding, b"\x0b", *signed, b"\2\0\0" + texts(*[key[:9]] * 11)))
    return seeds


def keeper() -> list[bytes]:
    where = texts(b"a.test") + b"\1\xbb"
    messages = {
        WANT_VALUE: texts(b"KEY"),
        WANT_LEAF: where + texts(P256_KEY),
        ASK: bytes(8)
        + texts(b"xn--e1a.b.test")
        + b"\1\xbb"
        + bytes(4)
        + texts(b"POST", b"", b"/p")
        + b"\0\0"
        + texts(b"", b"", b"", b""),
        WITHDRAW: bytes(8),
        TRAFFIC: b"\1" + bytes(120),
        WANT_LOCK: bytes(8) + texts(b"LOGIN") + b"\0",
        UNLOCK: bytes(8) + texts(PLANTED, GUARDED) + bytes(4) + texts(b"{}"),
        WANT_ROUTE: bytes(8) + where + texts(b"a.test 127.0.0.1\n"),
    }
    push = (
        b"\1\0\0\1" + texts(b"", b"", b"") + b"\1\1\2\2" + bytes(6) + texts(b"", b"refs/heads/main", b"a/b")
    )
    asked = bytes(8) + texts(b"c.test") + b"\1\xbb" + bytes(4) + texts(b"POST", b"", b"/p") + b"\1\0"
    asked += texts(b"", b"", b"abc", b"{}") + push
    return [counted(2, bytes([kind]), fields) for kind, fields in [*messages.items(), (ASK, asked)]]


def packets(*lines: bytes) -> bytes:
    return b"".join(b"%04x%s" % (len(line) + 4, line) for line in lines) + b"0000"


COMMAND = b"1" * 40 + b" " + b"0" * 40 + b" refs/heads/a"
PUSHES = [
    packets(b"shallow " + b"1" * 40, COMMAND + b"\0report-status side-band-64k", COMMAND + b"b\n") + b"PACK",
    packets(b"push-cert\0a", b"nonce 1\n", b"\n", COMMAND + b"\n", b"-----BEGIN A\n", b"push-cert-end\n"),
]
DOCUMENTS = [
    'query A($v: [T!] = [1.5e3, {a: "\\u0041"}] @d) { b: repository(owner: "a", name: $v) { ...F } } '
    'fragment F on T { ... on U @e(a: """x\\""" """) { c } } # z',
    '{ search(type: ISSUE, query: "repo:a/b (c OR d)") { a } nodes(ids: ["A"]) { id } viewer { login } }',
    'mutation { updateRefs(input: {repositoryId: "R", refUpdates: [{name: "refs/a", afterOid: "0"}]}) { a } '
    'createCommitOnBranch(input: {branch: {id: "A", branchName: "b"}}) { a } }',
]
TOOLS = b'{"id": 1, "result": {"tools": [{"name": "a"}, {"name": "d"}]}}'


def actions() -> list[bytes]:
    call = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "a", "arguments": {}}}'
    lfs, as_json = b"application/vnd.git-lfs+json", b"application/json"
    queries = [json.dumps({"query": each, "variables": '{"v": "b"}'}).encode() for each in DOCUMENTS]
    requests = [
        *(
            (b"POST /a/b.git/git-receive-pack", b"application/x-git-receive-pack-request", each)
            for each in PUSHES
        ),
        *((b"POST /graphql", as_json, each) for each in [*queries, b"[%s]" % queries[0]]),
        (b"GET /a/b/info/refs?service=git-upload-pack", b"", b""),
        (b"POST /a/b.git/info/lfs/objects/batch", lfs, b'{"operation": "download"}'),
        (b"POST /api/graphql", b"application/x-www-form-urlencoded", b"query=%7Ba%7D&variables={}"),
        (b"GET /graphql", b"", b'{"id": "1", "type": "subscribe", "payload": %s}' % queries[0]),
        (b"POST /mcp", as_json, b"[%s, %s]" % (call, call)),
        (b"PUT /repos/a/b/contents/c", as_json, b'{"branch": "main", "a": [{"b": 1e2}]}'),
        (b"DELETE /api/v3/repositories/1/git/refs/heads/a%2Fb", b"", b""),
        (b"GET /search/code?q=repo:a/b+c", b"", b""),
    ]
    head = b"%s HTTP/1.1\r\nHost: a.test\r\nContent-Type: %s\r\n\r\n%s"
    return [bytes([flags]) + head % each for each in requests for flags in (31, 95)]


def postgres(kind: bytes, body: bytes) -> bytes:
    return kind + (len(body) + 4).to_bytes(4, "big") + body


def scram_proofs(password: bytes, salt: bytes, count: int, transcript: bytes) -> tuple[bytes, bytes]:
    """The client's and the server's, in base64."""
    salted = hashlib.pbkdf2_hmac("sha256", password, salt, count)
    client, server = (hmac.digest(salted, side + b" Key", "sha256") for side in (b"Client", b"Server"))
    mask = hmac.digest(hashlib.sha256(client).digest(), transcript, "sha256")
    proof = bytes(a ^ b for a, b in zip(client, mask))
    return base64.b64encode(proof), base64.b64encode(hmac.digest(server, transcript, "sha256"))


def postgres_clients() -> list[bytes]:
    """Each starts with its step, and whether it has TLS. tests/fuzz/postgres.c has the nonce and the salt."""
    startup = postgres(b"", b"\0\3\0\0user\0app\0database\0shop\0options\0-c a=b\0\0")
    transcript = b"n=,r=a,r=anonce,s=%s,i=4096,c=biws,r=anonce" % base64.b64encode(bytes(16))
    last = b"c=biws,r=anonce,p=" + scram_proofs(STANDIN, bytes(16), 4096, transcript)[0]
    scram = postgres(b"p", b"SCRAM-SHA-256\0" + counted(4, b"n,,n=,r=a")) + postgres(b"p", last)
    bound = postgres(b"p", b"SCRAM-SHA-256-PLUS\0" + counted(4, b"p=tls-server-end-point,,n=,r=a"))
    others = [postgres(b"", b"\4\xd2\x16" + rest) for rest in (b"\x2f", b"\x30", b"\x2e" + bytes(8))]
    others += [
        startup + postgres(b"p", each + b"\0") for each in (STANDIN, PLANTED, b"{{secret:KEY}}", b"own")
    ]
    others += [postgres(b"", b"\0\3\0\2user\0a\0options\0%s\0\0" % PLANTED)]
    return [b"\6\1" + startup + each for each in (scram, bound)] + [b"\6\0" + each for each in others]


def postgres_servers() -> list[bytes]:
    def request(code: int, data: bytes = b"") -> bytes:
        return postgres(b"R", code.to_bytes(4, "big") + data)

    first = b"r=nonceb,s=c2FsdA==,i=2"
    signature = scram_proofs(PLANTED, b"salt", 2, b"n=,r=nonce,%s,c=biws,r=nonceb" % first)[1]
    scram = request(10, b"SCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0\0") + request(11, first)
    ready = (
        request(0) + postgres(b"S", b"a\0%s\0" % PLANTED) + postgres(b"K", bytes(8)) + postgres(b"Z", b"I")
    )
    starts = [scram + request(12, b"v=" + signature), scram, request(3), request(5, b"salt")]
    starts += [postgres(b"v", bytes(8)), postgres(b"N", b"Ma\0\0") + postgres(b"E", b"M%s\0\0" % PLANTED)]
    return [bytes([6, has_tls]) + start + ready for start in starts for has_tls in (0, 1)]


SEEDS = {
    "postgres_client": postgres_clients(),
    "postgres_server": postgres_servers(),
    "http1": [
        b"\2POST /a?b HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"3;x=y\r\nabc\r\n0\r\nT: u\r\n\r\n",
        b"\0GET http://a.test/ HTTP/1.0\r\nConnection: keep-alive, x\r\nX: 1\r\nTE: trailers\r\n\r\n",
        b"\5HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nhi",
    ],
    "http2": [b"\x10" + http2(b"\x83\x87\x84\1\6a.test\0\6cookie\3a=b"), b"\x11" + http2(b"\x88")],
    "client_hello": [
        b"\x20" + client_hello(),
        b"\4GET / HTTP/1.1\r\n",
        b"\x09PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    ],
    "socks": [
        b"\5\2\0\2\1\1u\1p",
        b"\5\1\0\3\6a.test\1\xbb",
        b"\5\1\0\4" + bytes(17) + b"\1",
        b"\5\2\1\0\5\0\0\1" + bytes(6),
    ],
    "websocket": [b"\4" + websocket(bytes(4)), b"\5" + websocket(b"")],
    "websocket_messages": [b"\5" + websocket(b"")],
    "actions": actions(),
    "model": [
        b'\3{"mcp_servers": [{"url": "https://far.test"}], "metadata": {"url": [1, "\\\\"]}, "n": null}',
        b'\7{"tools": [{"a": {}, "type": "web_fetch_1"}, {"urlContext": {}}]}\n{"file_data": "gs://a/b"}',
        b'\1{"content": [{"type": "x", "source": {"\\u0075rl": "HTTP://a:1?b"}, "text": "%s"}]}'
        % (b'\\"a' * 3000),
    ],
    "git_commands": PUSHES,
    "graphql": [each.encode() for each in DOCUMENTS],
    "github_nodes": [
        b'{"data": {"nodes": [{"nameWithOwner": "a/b"}, '
        b'{"prefix": "refs/heads/", "name": "a", "repository": {"nameWithOwner": "a/b"}}]}}'
    ],
    "tool_listing": [TOOLS, b"id: 1\r\ndata: [%s\ndata: ]\r\n\r\n" % TOOLS],
    "dns": [b"id\1\0\0\1" + bytes(6) + b"\1a\4test\0\0\1\0\1"],
    "names": [
        *b"A.test. [::ffff:1.2.3.4]:80 *.b.test:1 10.0.0.0/8 re:a+\\.b:443".split(),
        b"https://u@b\xc3\xbccher.test/x",
        b"PROXY a:1; SOCKS5 b; DIRECT",
    ],
    "rules": [
        b"/repos/acme/%2e%2e;x//\\\n"
        + (REPOSITORY / "conf/stile.conf").read_bytes().replace(b"# allow", b"allow"),
        b"/\nallow a.test repo=a/b git=fetch,push ref=refs/a/** graphql=query:a* tool=b json=/a:b rate=1/1h",
        b"/a/%62/3\n" + b"".join(b"deny a.test 10.0.0.0/8 re:a.* path=/a/*/%d\n" % n for n in range(10)),
        b"/\nupstream socks5://u@p:1 secret=S bypass=a.test\nguard re:x+ 'a b'\n"
        b"resolve a.test ::1\nforbid allow\nworkers 2\ntimeout ask 1m",
    ],
    "env_file": [
        ENV_FILE,
        b"KEY=%s # %s\nURL='pg://u:%s@h'\n" % (PLANTED, PLANTED, PLANTED),
        ENV_FILE.decode("utf-8-sig").encode("utf-16"),
        b"A=postgresql+x://u:${DB_PASS}@[::1]:1,${H:-b}/d?port=2\nDB_PASS=p%40@s\nDB_HOST=h\nDB_TYPE=pgsql\n"
        b"B=jdbc:postgresql://h/d?password=a+b&host=%2Fs\nC=sqlserver://h:1;password=x\nMYSQL_PWD=$X\n",
        b"\0\0" + texts(b"A=b", b"", b"A", b"b") + bytes(12),
    ],
    "settings_keys": [
        rb'{"a": {"url": "https://u:p@a.test/k7Qm2xV9pL4sT8wZ1cB6nH3d?key=%41"}}',
        rb'{"a": {/**/ "headers": {"A": "Bearer \u0062"}}}',
        rb'{"a": {"args": ["--key", "b", "-H", "A-B: c", "A=b c"], "env": {"A": "A-B: c\nCookie: d"}}}',
        b"[[a.'b']]\nenv = { A.b = \"\"\"c\\\n d\"\"\" } # e\nquery_params.key = '''f'''\n",
        b"---\napi-key:\n- a=b # c\nset-env: [A=b]\nd:\n  openai-api-key: |\n    'e''f'\n",
        ENV_FILE,
        bytes(3) + texts(*[b"a"] * 8) + bytes(8),
    ],
    "guarded_file": [
        ENV_FILE,
        pem(
            b"OPENSSH PRIVATE KEY",
            b"openssh-key-v1\0" + texts(b"none", b"none", b"") + b"\0\0\0\1" + texts(PLANTED, GUARDED * 4),
        ),
        pem(b"PRIVATE KEY", bytes.fromhex("302e020100300506032b657004220420") + GUARDED),
    ],
    "git_settings": [
        b'[core]\n\thooksPath = "a\\\n b" ; c\n[includeIf "gitdir:x"] path=~/y\n',
        b'[Remote.up]\nurl = "a#b"\n[remote "u\\"p"]\n\tfetch = a\n\tfetch = b\n\tmirror',
        b"[http]extraHeader=a: b\n[remote.a]\n\turl = ssh://git@a.test/a",
        b"[remote.a]\nurl = ssh://git@a.test/a\nurl=https://a@a.test/a",
        bytes(5) + b"\0\0\0\1" + texts(b"name", b"value"),
    ],
    "difference": [b"a\nb\nc\nd\ne\nf\ng\nh\ni\0a\nc\nd\ne\nf\ng\nh\n\x1b\ti\n", b" +-\0 \n"],
    "jwt": [
        b'{"iss": "a", "aud": ["b"], "sub": "%s", "https://api.openai.com/auth": {"chatgpt_plan_type": 1}}'
        % PLANTED,
        b"\1" + texts(b'"a"', b"a") * 18,
    ],
    "agent_state": [
        b'{"theme": "x", "githubRepoPaths": {}, "projects": {"/a/b": {"a": [1]}, "/a/bc": {}, "/c": {},'
        b' "/a": {"hasTrustDialogAccepted": true, "a": 2}}}'
    ],
    "login": [
        b'{"claudeAiOauth": {"accessToken": "a", "refreshToken": "r", "expiresAt": 1}, "other": 1}',
        b'{"tokens": {"access_token": "a", "refresh_token": "r", "id_token": "a.b.c"}, "last_refresh": ""}',
        b'{"access_token": "a", "refresh_token": "r", "expiry_date": 1, "id_token": "a.b.c"}',
    ],
    "pac_response": [
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n"
        b"Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
        b"HTTP/1.1 302 Found\r\nLocation: https://b.test:8/p?q\r\nContent-Length: 0\r\n\r\n",
        b"\1" + texts(b"a.test\0", b"443\0", b"/p\0"),
    ],
    "terminal": [
        b"a\x1b[?1049h\x1b]4;1;red\x07\xc3\xa9\x1bP+q\x1b\\\x1b[2;9r"
        b"\x1b[>1u\x1b[200~y\x1b[201~\x1b[0n\x1b[1;1R"
    ],
    "command_line": [
        b"curl\0-sSu\0me:a\0-H\0Authorization: Basic a\0https://me:a@a.test/?token=a\0--password=a",
        b'sh\0-c\0A_KEY=\'a b\' mysql -pa; bash -c "x --token \\\n \\"a\\""; npm config set token a',
        b'{"secret": "a\\"b"}\0docker\0login\0-p\0a\0run(["x", "--token", "a"])',
    ],
    "vault": [vault(), (REPOSITORY / "tests/fixtures/vault-1-clients/vault").read_bytes()],
    "keeper": keeper(),
    "ssh_agent": ssh_agent(),
    "archives": [b"\7" + each for each in archives()],
    "redactor": [
        bytes([coding * 4 + mode, 7]) + data
        for coding, data in enumerate(
            [
                TEXT,
                gzip.compress(TEXT),
                zlib.compress(TEXT),
                b"\x0b\1\x80abc\3",
                b"\x28\xb5\x2f\xfd\x20\1\x09\0\0a",
            ]
        )
        for mode in range(4)
    ]
    + [bytes([4 + mode, 47]) + pausing_in_name(value) for mode, value in enumerate((PLANTED, GUARDED))]
    + [bytes([20 + mode, 7]) + (b"\0" + len(TEXT).to_bytes(4, "big") + TEXT) * 2 for mode in range(4)],
    "request": [
        request(url + b"/%s?k={{secret:KEY}}&v=%s" % (STANDIN, PLANTED) * has_url, *rest)
        for url in (b"https://a.test", b"https://b.test")
        for has_url in (0, 1)
        for rest in [
            (b"Authorization: Basic " + base64.b64encode(b"u:" + STANDIN), b""),
            (b"Authorization: Bearer " + base64.b64encode(STANDIN), b""),
            (b"X-Own: %s\r\nContent-Type: application/json" % PLANTED, b'{"j": "%s", "l": [1]}' % STANDIN),
            (b"Cookie: a=b\r\nContent-Type: application/x-www-form-urlencoded", b"a=b&f=" + STANDIN),
        ]
    ],
    "issued": [
        b"HTTP/1.1 %s\r\n\r\n%s" % pair
        for pair in [
            (b'307 X\r\nLocation: //b.test:8/c?sig=1#d\r\nSet-Cookie: a="b"; Domain=.a.test', b""),
            (b'401 X\r\nWWW-Authenticate: Bearer realm="https://a.test/t",service="s"', b'{"token": "t"}'),
            (b"200 X", b'{"objects": [{"actions": {"upload": {"href": "b?c", "header": {"A": "b"}}}}]}'),
            (
                b"200 X\r\nX-Xet-Access-Token: t\r\nX-Xet-Cas-Url: https://b.a.test",
                b'{"xorbs": {"a": [{"url": "/"}]}}',
            ),
        ]
    ]
    + [
        request(b"/lookup/a.test/%21b@v1?key=" + STANDIN, b"Cookie: a=b; sid=" + PLANTED, b""),
        b"paths=a&paths=b%2Fc",
    ],
    "repository_rules": [
        b"\xef\xbb\xbfuse npm, claude\r\nsecret A_KEY B\r\nallow *.a.test re:b+ 10.0.0.0/8 private # why\r\n",
        b"allow a.test:22 ssh\nask b.test:5432 postgres\nwrite '~/a b'\nread ${A:-~/c}\nhide .env\ninclude x",
    ],
    "host_list": [
        b'// x\n{"sandbox": {"network": {"allowedDomains": ["a",]}}, '
        b'/* y */ "permissions": {"deny": ["WebFetch(domain:b)"]}}',
        b'default_permissions = "p"\n[permissions.p.network]\ndomains = {"a" = "allow"}\n'
        b'[permissions.p.network.domains]\nb = "deny"',
        b"a.test, .b.test # c\n",
        b'{"sandbox": {"network": {"allowedDomains": ["*.a.test:81", "b.test"], '
        b'"ask": ["x.a.test"], "deny": ["*:80", {"domain": "a*.b.test", "path": "/"}]}}}',
        b'{"allowedUrls": ["*.a.test/x/*"], "deniedUrls": ["http://b.test"], '
        b'"sandbox": {"userPolicy": {"network": {"blockedHosts": ["c.test"]}}}}',
        b"acl a dstdomain .a.test\nacl b dstdomain x.a.test\nacl p port 1-90\nacl d dst 10.0.0.0/8\n"
        b"http_access deny d\nhttp_access deny b !p\nhttp_access allow localhost a\n",
        b"use github\nlimit secrets\nallow a.test private rate=1/s\nask re:.*:22\ndeny b.test # c\n",
    ],
}

for target, inputs in SEEDS.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(data)
