"""The guard reads git packs, zip files and gzip files, as real programs make them."""

import base64
import gzip
import io
import json
import random
import tarfile
import zipfile
import zlib

import pytest

from harness.agent import KEY, allow, assert_no_trace, assert_refused, fetch
from harness.matrix import http_backend

PASSWORD = "q7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ"
TOKEN = "ghp_" + "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"
SOURCE = "".join(f"int line_{number} = {number * number};\n" for number in range(3000))


class Pipe(io.BytesIO):
    """zipfile writes data descriptors to what it cannot seek in."""

    def seek(self, *_):
        raise OSError


def as_zip(text, method=zipfile.ZIP_DEFLATED, into=io.BytesIO, zip64=False):
    packed = into()
    with zipfile.ZipFile(packed, "w", method) as files:
        files.writestr("first.c", SOURCE)
        with files.open("second", "w", force_zip64=zip64) as entry:
            entry.write(text)
    return packed.getvalue()


def as_tar_gz(text, mode="w:gz"):
    packed, about = io.BytesIO(), tarfile.TarInfo("file")
    about.size = len(text)
    with tarfile.open(fileobj=packed, mode=mode) as files:
        files.addfile(about, io.BytesIO(text))
    return packed.getvalue()


PACKERS = {
    "deflated": as_zip,
    "stored": lambda text: as_zip(text, zipfile.ZIP_STORED),
    "descriptors": lambda text: as_zip(text, into=Pipe),
    "stored with descriptors": lambda text: as_zip(text, zipfile.ZIP_STORED, Pipe),
    "zip64": lambda text: as_zip(text, into=Pipe, zip64=True),
    "multipart": lambda text: b"--edge\r\nContent-Type: application/zip\r\n\r\n%s\r\n--edge--" % as_zip(text),
    "tar.gz": as_tar_gz,
    "a wheel in a tar.gz": lambda text: as_tar_gz(as_zip(text)),
    "a loose object in a zip": lambda text: as_zip(zlib.compress(text * 9, 1), zipfile.ZIP_STORED),
    "a loose object in a tar": lambda text: as_tar_gz(zlib.compress(text * 9, 1), "w"),
    "a loose object in a tar.gz": lambda text: as_tar_gz(zlib.compress(text * 9, 1)),
    "base64 in JSON": lambda text: json.dumps([base64.encodebytes(as_tar_gz(text)).decode()]).encode(),
}


@pytest.mark.parametrize("options", [(), ("mask",)])
def test_an_archive_is_refused_for_a_secret_and_else_arrives_unchanged(proxy, origin, options):
    (proxy.directory / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.serve(allow(origin, *options), "guard .env preset=keys")

    def post(body, **request):
        return fetch(proxy, "tls", origin.target, method="POST", body=body, **request)

    for name, pack in PACKERS.items():
        harmless = pack(f"key = {proxy.variables['API_KEY']}\n".encode())
        assert post(harmless).status == 200, name
        assert origin.requests[-1].body == harmless, name
        for secret, source in (PASSWORD, "file .env"), (TOKEN, "pattern github"), (KEY, "secret API_KEY"):
            response = post(pack(f"key = {secret}\n".encode()))
            assert_refused(response)
            assert f"from the {source}, in a" in response.text, name
    coded = gzip.compress(as_zip(PASSWORD.encode()))
    assert "in a zip file" in post(coded, fields={"Content-Encoding": "gzip"}).text
    assert "make it with deflate" in post(as_zip(b"text", zipfile.ZIP_LZMA)).text
    whole = [each for each in origin.requests if each.body and str(len(each.body)) == each["Content-Length"]]
    assert len(whole) == len(PACKERS)
    assert_no_trace(proxy.log_text() + proxy.server.output, PASSWORD)


@pytest.mark.parametrize("hash_name, noise", [("sha1", 6 << 20), ("sha256", 0)])
def test_git_pushes_honest_work_and_is_told_of_a_secret(proxy, origin, hash_name, noise):
    remote = proxy.root / "site.git"
    origin.handler = http_backend(proxy.root, False)
    (proxy.directory / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    (proxy.directory / "main.c").write_text(SOURCE)
    (proxy.directory / "a.bin").write_bytes(random.Random(0).randbytes(noise))
    (proxy.directory / "fixture.zip").write_bytes(as_zip(b"text", zipfile.ZIP_LZMA))
    proxy.serve(allow(origin, "mask"), "guard .env")
    honest = proxy.agent(
        "sh",
        "-ec",
        f"""git init -q -b main --object-format={hash_name} --bare {remote}
        git -C {remote} config http.receivepack true
        git init -q -b main --object-format={hash_name} . && git remote add origin {origin.url('/site.git')}
        git config user.name T && git config user.email t@a.test
        git add main.c a.bin fixture.zip && git commit -qm One
        echo more >> main.c && git commit -qam Two && git push -q origin main
        echo again >> main.c && git commit -qam Three && git push -q origin main""",
    )
    assert honest.returncode == 0, honest.stderr
    for change in (
        "cat .env >> main.c",  # a delta against what the origin has
        "cp .env copy && git add copy && git commit -qm Add && git rm -q copy",
        "cp .env copy && git add copy && cat a.bin a.bin | gzip -1 > z.bin && git add z.bin",
    ):
        script = f"git reset -q --hard origin/main; {change}; git commit -qam Four; git push origin main"
        told = proxy.agent("sh", "-ec", script).stderr
        assert "[remote rejected] main -> main" in told
        assert "from the file .env, in a git pack; take that out of every commit" in told
    assert proxy.execute(["git", "-C", remote, "log", "--format=%s"]).stdout.split() == [
        "Three",
        "Two",
        "One",
    ]
