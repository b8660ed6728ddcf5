"""Fixtures for every end-to-end test. Each test has its own stile, folders and ports."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import postgres as postgresql  # noqa: E402
from harness.agent import KEY, allow  # noqa: E402
from harness.certificates import Authority  # noqa: E402
from harness.confined import Confined  # noqa: E402
from harness.dns import DnsServer  # noqa: E402
from harness.internet import Internet  # noqa: E402
from harness.matrix import NAME, Route, nginx  # noqa: E402
from harness.origin import Origin  # noqa: E402
from harness.servers import Parent  # noqa: E402
from harness.stile import Stile  # noqa: E402
from harness.tmux import Tmux  # noqa: E402

REPOSITORY = Path(__file__).resolve().parents[2]

# A script's background job ignores these, and would pass that on to each program that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_itemcollected(item):
    if "confined" in item.fixturenames:
        item.add_marker("sandboxed")


@pytest.fixture
def binary(request):
    if request.node.get_closest_marker("release"):
        path = os.environ.get("STILE_RELEASE_BINARY", REPOSITORY / "build-release/stile")
    else:
        path = os.environ.get("STILE_BINARY", REPOSITORY / "build/stile")
    assert Path(path).is_file(), f"{path} is not built: run scripts/test --sanitize"
    return Path(path).resolve()


@pytest.fixture
def stile(binary):
    """The binary in an empty home. The test fails on a sanitizer report, a dead worker or an unclean exit."""
    # pytest's own folders have names too long for a socket's address.
    with tempfile.TemporaryDirectory(prefix="stile-") as root:
        instance = Stile(binary, Path(root).resolve())
        yield instance
        if instance.server:
            print(instance.server.output, instance.log_text(), sep="\n")
        instance.stop()


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def dns():
    server = DnsServer()
    yield server
    server.close()


@pytest.fixture
def proxy(stile, dns, authority):
    """A stile, not yet serving, that asks the test's DNS server and trusts the test's origins."""
    stile.settings += [f"dns {dns.address}", f"trust {authority.file}"]
    stile.user_roots = str(authority.file)
    stile.write_rules()
    return stile


@pytest.fixture(params=["root", "user"])
def confined(request, binary, dns, authority):
    """Like `proxy`, for `stile run`: once as root and once as an ordinary user."""
    with tempfile.TemporaryDirectory(prefix="stile-") as root:
        instance = Confined(binary, Path(root).resolve(), request.param)
        instance.user_roots = shutil.copy(authority.file, f"{instance.root}/roots.pem")
        instance.environment["SSL_CERT_FILE"] = instance.user_roots
        instance.settings += [f"dns {dns.address}", f"trust {instance.user_roots}"]
        instance.write_rules()
        yield instance
        instance.stop()
        instance.wait_for_every_process()


@pytest.fixture
def make_origin(authority, dns):
    """Starts an origin and gives its name to the DNS server. A rule for it needs `private`."""
    origins = []

    def make(name, address="127.0.0.1", port=0):
        origins.append(Origin(name, authority.server_context(name, address), address, port))
        dns.set(name, address)
        return origins[-1]

    yield make
    for each in origins:
        each.close()


@pytest.fixture
def origin(make_origin):
    """The host that tests allow."""
    return make_origin("a.test")


@pytest.fixture
def stranger(make_origin):
    """The host that they do not."""
    return make_origin("b.test")


@pytest.fixture
def standin(proxy, origin, stranger):
    """Starts the proxy with KEY pinned to `origin`, and `stranger` inspected too. Gives the stand-in."""
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.serve(allow(origin), allow(stranger, "inspect"))
    return proxy.variables["API_KEY"]


@pytest.fixture(params=["tunnelled", "inspected"])
def route(request, proxy, dns):
    """One column of the client matrix."""
    dns.set(NAME, "127.0.0.1")
    return Route(proxy, request.param == "inspected")


@pytest.fixture
def site(route, make_origin, authority, tmp_path):
    """An origin behind nginx, with `route` open to it."""
    backend = make_origin(NAME)
    with nginx(tmp_path, authority.server_file(NAME), backend.port) as port:
        route.open(port)
        yield backend


@pytest.fixture
def parent():
    server = Parent()
    yield server
    server.close()


@pytest.fixture
def remote(authority):
    """An origin whose name only a parent proxy can resolve."""
    server = Origin("far.test", authority.server_context("far.test"))
    yield server
    server.close()


@pytest.fixture
def service(confined, authority, dns):
    """Starts a mock on port 443, under a service's own names."""
    servers = []

    def start(*names):
        address = f"127.77.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"
        servers.append(Origin(names[0], authority.server_context(*names), address, 443))
        for name in names:
            dns.set(name, address)
        return servers[-1], f"allow {' '.join(names)} private mask"

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def internet(confined, authority):
    """Answers for every host, so that the rules need no line for the mocks. `write_rules` names it."""
    server = Internet(authority)
    confined.settings.append(f"upstream http://{server.target}")
    confined.write_rules()
    yield server
    server.close()


@pytest.fixture(scope="session")
def postgres_server(authority):
    with postgresql.serving(authority.server_file(postgresql.NAME)) as server:
        yield server


@pytest.fixture
def postgres(postgres_server, dns):
    """A real PostgreSQL with TLS as db.test, which all tests share. A rule for it needs `private`."""
    dns.set(postgresql.NAME, "127.0.0.1")
    return postgres_server


@pytest.fixture
def terminal(confined):
    """The owner's shell, where a.test is on loopback and has no rule."""
    confined.settings.append("resolve a.test 127.0.0.1")
    confined.write_rules()
    tmux = Tmux(confined)
    yield tmux
    tmux.close()
