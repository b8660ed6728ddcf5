"""Real HTTP clients against nginx, tunnelled and inspected, with nothing but `stile env` to set them up."""

import base64
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import urllib.parse
import zipfile

import pytest

from harness.matrix import CLIENTS, needing_the_key

pytestmark = pytest.mark.slow

# Larger than HTTP/2's first window.
TEXT = "".join(f"line {number}\n" for number in range(20000))
CURL = 'curl -sS --data-binary @- -H "Authorization: Bearer $API_KEY" "$@"'
WGET = 'cat >body && wget -nv -O- --post-file body --header "Authorization: Bearer $API_KEY" "$@"'
POSTERS = {
    "curl-http1.1": (["sh", "-c", CURL, "curl", "--http1.1"], None),
    "curl-http2": (["sh", "-c", CURL, "curl", "--http2"], "HTTP/2.0"),
    "wget": (["sh", "-c", WGET, "wget"], None),
    "urllib": ([sys.executable, CLIENTS / "post.py", "urllib.request"], None),
    "requests": ([sys.executable, CLIENTS / "post.py", "requests"], None),
    "httpx": ([sys.executable, CLIENTS / "post.py", "httpx"], None),
    "node": (["node", CLIENTS / "fetch.mjs"], None),
    "java": (["java", CLIENTS / "Post.java"], "HTTP/2.0"),
}
PAGE = """<body><script>
const request = new XMLHttpRequest();
request.open("POST", "/shout", false);
request.setRequestHeader("Authorization", "Bearer " + decodeURIComponent(location.hash.slice(1)));
request.send("from the page");
document.body.textContent = request.responseText;
</script>"""


@needing_the_key
def shout(peer, request):
    peer.respond(request.body.upper(), {"Content-Type": "text/plain"})


def files(contents):
    """A handler for a dictionary of path to (type, body)."""

    def answer(peer, request):
        if request.path not in contents:
            return peer.respond(status="404 Not Found")
        kind, body = contents[request.path]
        peer.respond(body, {"Content-Type": kind})

    return needing_the_key(answer)


def check_post(route, site, command, protocol):
    site.handler = shout
    assert route.run(*command, route.url(), input=TEXT).split("\n") == TEXT.upper().split("\n")
    (request,) = site.requests
    assert protocol in (None, request["X-Protocol"])


@pytest.mark.parametrize("client", POSTERS)
def test_a_client_posts_and_reads_the_answer(route, site, client):
    check_post(route, site, *POSTERS[client])


@pytest.fixture(scope="session")
def go_program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "GOPROXY": "off"}
    subprocess.run(["go", "build", "-o", folder / "post", CLIENTS / "post.go"], env=environment, check=True)
    return folder / "post"


def test_go_posts_and_reads_the_answer(route, site, go_program):
    check_post(route, site, [go_program], "HTTP/2.0")


def test_npm_installs_from_a_private_registry(route, site):
    manifest = {"name": "greeting", "version": "1.0.0"}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in {"package.json": json.dumps(manifest), "lines.txt": TEXT}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    digest = base64.b64encode(hashlib.sha512(packed.getvalue()).digest()).decode()
    version = {**manifest, "dist": {"tarball": route.url("/greeting.tgz"), "integrity": f"sha512-{digest}"}}
    listing = {"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    site.handler = files(
        {
            "/greeting": ("application/json", json.dumps(listing)),
            "/greeting.tgz": ("application/octet-stream", packed.getvalue()),
        }
    )
    project = route.proxy.directory
    (project / "package.json").write_text("{}")
    (project / ".npmrc").write_text(f"registry={route.url()}\n//{route.target}/:_authToken=${{API_KEY}}\n")
    route.run("npm", "install", "--no-audit", "--no-update-notifier", "--fetch-retries=0", "greeting")
    assert (project / "node_modules/greeting/lines.txt").read_text() == TEXT


def test_pip_installs_from_a_private_index(route, site):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("greeting/lines.txt", TEXT)
        about = "greeting-1.0.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")
    path = "/greeting-1.0-py3-none-any.whl"
    link = f'<!DOCTYPE html><a href="{path}#sha256={hashlib.sha256(packed.getvalue()).hexdigest()}">1.0</a>'
    site.handler = files(
        {"/simple/greeting/": ("text/html", link), path: ("application/octet-stream", packed.getvalue())}
    )
    index = f"https://x-access-token:{urllib.parse.quote(route.credential, safe='')}@{route.target}/simple"
    options = ["--disable-pip-version-check", "--retries=0", "--target=installed", f"--index-url={index}"]
    route.run(
        sys.executable, "-m", "pip", "install", *options, "greeting", env={"PIP_CONFIG_FILE": os.devnull}
    )
    assert (route.proxy.directory / "installed/greeting/lines.txt").read_text() == TEXT


def test_chromium_loads_a_page_that_calls_an_api(route, site, authority):
    def answer(peer, request):
        if request.path == "/shout":
            shout(peer, request)
        else:
            peer.respond(PAGE, {"Content-Type": "text/html"})

    site.handler = answer
    proxy = route.proxy
    database = proxy.root / "home/.pki/nssdb"
    database.mkdir(parents=True)
    root = proxy.run("ca").stdout if route.inspected else authority.file.read_text()
    for action in (["-N", "--empty-password"], ["-A", "-a", "-n", "root", "-t", "C,,"]):
        proxy.execute(["certutil", "-d", f"sql:{database}", *action], input=root).check_returncode()
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking".split()
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={proxy.root}/profile"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    url = route.url("/#" + urllib.parse.quote(route.credential, safe=""))
    assert "FROM THE PAGE" in route.run("chromium", *flags, "--dump-dom", url)
    assert {request["X-Protocol"] for request in site.requests} == {"HTTP/2.0"}
