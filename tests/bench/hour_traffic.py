"""What an agent sends and is sent in an hour's work, made up of Python's own source."""

import base64
import gzip
import hashlib
import io
import itertools
import json
import random
import struct
import sysconfig
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

TURNS, LAST_PROMPT_SIZE = 150, 1_000_000
PACKAGES, VERSIONS, FILES_IN_A_PACKAGE = 400, 60, 12
FILES_PUSHED = 300
PACKED_BLOB = 3


@dataclass(frozen=True)
class Exchange:
    path: str
    body: bytes | None  # of a POST
    fields: dict[str, str]
    answer: list[bytes]  # an event stream has a part for each event
    answer_fields: dict[str, str] = field(default_factory=dict)


def source_in_pieces(size: int) -> Iterator[str]:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    source = "".join(path.read_text(errors="replace") for path in files)
    return itertools.cycle(source[at : at + size] for at in range(0, len(source), size))


def event(text: str) -> bytes:
    data = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}
    return f"event: content_block_delta\ndata: {json.dumps(data)}\n\n".encode()


def conversation(events: int) -> Iterator[Exchange]:
    """Each prompt has the tools and every earlier turn, in which the model has read one more file."""
    dice, words = random.Random(0), source_in_pieces(16)
    descriptions, files = source_in_pieces(3000), source_in_pieces(5600)
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in ("path", "url", "text")}}
    tools = [{"name": f"t{n}", "description": next(descriptions), "input_schema": schema} for n in range(15)]
    messages: list[object] = []
    for turn in range(1, TURNS + 1):
        while True:
            name = "toolu_" + base64.b32encode(dice.randbytes(15)).decode()
            use = {"type": "tool_use", "id": name, "name": "t1", "input": {"path": "lib/a.py"}}
            result = {"type": "tool_result", "tool_use_id": name, "content": next(files)}
            messages += [
                {"role": "assistant", "content": [{"type": "text", "text": "I will read on."}, use]},
                {"role": "user", "content": [result]},
            ]
            prompt = json.dumps({"messages": messages, "tools": tools, "stream": True}).encode()
            if len(prompt) >= LAST_PROMPT_SIZE * turn // TURNS:
                break
        yield Exchange(
            f"/v1/messages?turn={turn}&events={events}",
            prompt,
            {"Content-Type": "application/json"},
            [event(next(words)) for _ in range(events)],
            {"Content-Type": "text/event-stream"},
        )


def tarball(files: Iterator[str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for number in range(FILES_IN_A_PACKAGE):
            text = next(files).encode()
            entry = tarfile.TarInfo(f"package/lib/{number}.js")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    return packed.getvalue()


def installation(registry: str) -> Iterator[Exchange]:
    """For each package, its list of versions under gzip and its tarball, as npm asks for them."""
    dice, files = random.Random(0), source_in_pieces(12_000)
    for name in (f"package-{number}" for number in range(PACKAGES)):
        versions = {
            f"1.{minor}.0": {
                "name": name,
                "version": f"1.{minor}.0",
                "dependencies": {f"package-{dice.randrange(PACKAGES)}": "^1.0.0" for _ in range(4)},
                "dist": {
                    "tarball": f"https://{registry}/{name}/-/{name}-1.{minor}.0.tgz",
                    "shasum": dice.randbytes(20).hex(),
                    "integrity": "sha512-" + base64.b64encode(dice.randbytes(64)).decode(),
                },
            }
            for minor in range(VERSIONS)
        }
        listing = gzip.compress(json.dumps({"name": name, "versions": versions}).encode())
        fields = {"Accept-Encoding": "gzip,deflate", "User-Agent": "npm/11.0.0 node/v22.0.0 linux x64"}
        yield Exchange(
            f"/{name}",
            None,
            fields,
            [listing],
            {"Content-Type": "application/json", "Content-Encoding": "gzip"},
        )
        yield Exchange(
            f"/{name}/-/{name}-1.0.0.tgz",
            None,
            fields,
            [tarball(files)],
            {"Content-Type": "application/octet-stream"},
        )


def packed_blob(text: bytes) -> bytes:
    head, size = [PACKED_BLOB << 4 | len(text) & 15], len(text) >> 4
    while size:
        head[-1] |= 0x80
        head.append(size & 0x7F)
        size >>= 7
    return bytes(head) + zlib.compress(text)


def push() -> Iterator[Exchange]:
    files = itertools.islice(source_in_pieces(12_000), FILES_PUSHED)
    pack = (
        b"PACK" + struct.pack(">II", 2, FILES_PUSHED) + b"".join(packed_blob(each.encode()) for each in files)
    )
    command = b"%s %s refs/heads/agent/work\0 report-status" % (b"1" * 40, b"2" * 40)
    yield Exchange(
        "/acme/site.git/git-receive-pack",
        b"%04x%s0000%s%s" % (len(command) + 4, command, pack, hashlib.sha1(pack).digest()),
        {"Content-Type": "application/x-git-receive-pack-request"},
        [b"000eunpack ok\n001dok refs/heads/agent/work\n0000"],
        {"Content-Type": "application/x-git-receive-pack-result"},
    )
