"""An allocation that fails during a TLS handshake never lets an impostor in, and the next handshake works."""

import contextlib
import itertools
import os
import statistics

import pytest

from harness.agent import KEY, allow, assert_no_trace, bearer
from harness.certificates import Authority
from harness.faults import attempt, preload
from harness.origin import Origin
from harness.waiting import wait_for

pytestmark = pytest.mark.release


@pytest.fixture
def https_parent(authority):
    """A parent proxy that speaks TLS, and answers a plain request itself."""
    with contextlib.closing(Origin("127.0.0.1", authority.server_context("127.0.0.1"))) as server:
        yield server


class Trial:
    """One request that needs a new handshake with `side`, and no other."""

    def __init__(self, proxy, origin, https_parent, side):
        self.proxy, self.origin, self.side = proxy, origin, side
        self.server = https_parent if side == "parent" else origin
        self.faults, variables = preload(proxy)
        proxy.set_secret("API_KEY", KEY, "--host", origin.target)
        upstream = [f"upstream https://{https_parent.target}"] * (side == "parent")
        self.variables = {**variables, "SSL_CERT_FILE": proxy.user_roots}
        proxy.serve(allow(origin), *upstream, env=self.variables)
        self.context, self.standin = proxy.tls_context(), proxy.variables["API_KEY"]
        closes = {} if side == "client" else {"Connection": "close"}
        self.server.handler = lambda peer, request: peer.respond("hello", closes)
        if side != "resumed origin":
            self.server.context.num_tickets = 0

    def run(self, failing=0):
        """The response's status, or None. Allocation number `failing` fails, counted from the handshake."""
        target = self.origin.target
        with contextlib.closing(self.proxy.dial()) as peer:
            if self.side != "parent" and peer.request_tunnel(target).status != 200:
                return None
            if "origin" in self.side:
                peer.start_tls(self.context, "a.test")
            self.faults.allocations_left = failing
            if self.side == "client":
                peer.start_tls(self.context, "a.test")
            if self.side == "parent":
                response = peer.request(target, f"http://{target}/")
            else:
                response = peer.request(target, fields=bearer(self.standin))
        assert_no_trace(str(response))
        assert response.status != 200 or response.text == "hello"
        return response.status

    def warm_up(self):
        """After one handshake in each role, no failed allocation may end the worker."""
        with contextlib.closing(self.proxy.connect_tls(self.origin.target)) as peer:
            assert peer.request("other.test").status == 403
        assert self.run() == 200

    def fail_at(self, number, usual):
        """Gives the status, and how many allocations short of that number the request was."""
        wait_for(lambda: attempt(self.run) == usual, f"recovery before allocation {number}")
        status = attempt(lambda: self.run(number))
        unused, self.faults.allocations_left = self.faults.allocations_left, 0
        return status, unused

    def fail_in_turn(self, step, usual):
        """Gives every status that was seen."""
        seen = set()
        for number in itertools.count(1, step):
            status, unused = self.fail_at(number, usual)
            seen.add(status)
            if unused:
                assert number > 200
                return seen

    def fail_the_last(self, count):
        """Counts back until `count` have really failed, since the total varies between handshakes."""
        total = 10**6 - statistics.median(self.fail_at(10**6, 200)[1] for _ in range(5))
        results = (self.fail_at(number, 200) for number in range(total, 200, -1))
        return list(itertools.islice((status for status, unused in results if not unused), count))


# A handshake makes thousands of allocations, and to try each takes minutes. So most tests try every nth,
# unless STILE_EVERY_ALLOCATION is set. tests/unit/test_impostor.c always tries each, with a wrong name.
SLOW = [pytest.mark.slow, pytest.mark.timeout(900)]
FINE_STEP = 1 if os.environ.get("STILE_EVERY_ALLOCATION") else 11
SIDES = ["client", "origin", "resumed origin", "parent"]


@pytest.mark.parametrize("side", SIDES)
def test_each_of_the_last_allocations_of_a_request_fails_in_turn(proxy, origin, https_parent, side):
    trial = Trial(proxy, origin, https_parent, side)
    trial.warm_up()
    for _ in range(3):
        statuses = trial.fail_the_last(40)
        assert len(statuses) == 40 and set(statuses) - {200}


@pytest.mark.parametrize("step", [199, pytest.param(FINE_STEP, marks=SLOW)])
@pytest.mark.parametrize("side", SIDES)
def test_allocations_of_a_handshake_fail_in_turn(proxy, origin, https_parent, side, step):
    trial = Trial(proxy, origin, https_parent, side)
    trial.warm_up()
    assert trial.fail_in_turn(step, 200) > {200}
    assert proxy.run("log", "verify").returncode == 0


@pytest.mark.parametrize(
    "side, flaw, step",
    [
        ("origin", "name", 199),
        ("origin", "issuer", 199),
        ("parent", "name", 199),
        pytest.param("origin", "name", FINE_STEP, marks=SLOW),
        pytest.param("origin", "issuer", FINE_STEP, marks=SLOW),
        pytest.param("parent", "name", FINE_STEP, marks=SLOW),
    ],
)
def test_no_failed_allocation_lets_an_impostor_in(proxy, origin, https_parent, authority, side, flaw, step):
    trial = Trial(proxy, origin, https_parent, side)
    trial.warm_up()
    if flaw == "name":
        trial.server.context = authority.server_context("other.test")
    else:
        (folder := proxy.root / "forger").mkdir()
        trial.server.context = Authority(folder).server_context(trial.server.name)
    assert 200 not in trial.fail_in_turn(step, 502)
    assert len(trial.server.requests) == 1  # of the warm-up


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_allocations_of_a_workers_first_handshakes_fail(proxy, origin, https_parent):
    """OpenSSL sets much up when it is first used. A worker that cannot go on may end, and is replaced."""
    trial = Trial(proxy, origin, https_parent, "client")
    for number in itertools.count(1, 97):
        proxy.server.worker = None
        attempt(lambda: trial.run(number))
        unused, trial.faults.allocations_left = trial.faults.allocations_left, 0
        if unused:
            break
        wait_for(lambda: attempt(trial.run) == 200, f"recovery from allocation {number}")
        proxy.stop()
        proxy.serve(env=trial.variables)
    assert number > 5000
