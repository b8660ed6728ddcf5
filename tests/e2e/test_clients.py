"""Real clients, set up by `stile env` alone, and the certificates that they are shown."""

import pathlib
import subprocess
import time
import ssl
import sys

import pytest
from cryptography import x509

from harness.agent import KEY, allow, basic
from harness.waiting import wait_for

PYTHON_CLIENTS = {
    "urllib": "from urllib.request import *; get = lambda url, headers: urlopen(Request(url, None, headers))",
    "requests": "from requests import get",
    "httpx": "from httpx import get",
}
VISIT_BOTH = """
import os, sys
get(sys.argv[1], headers={"X-Api-Key": os.environ["API_KEY"]})
get(sys.argv[2], headers={})
"""


def leaf(proxy, origin):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with proxy.connect(origin.target).start_tls(context, origin.name).socket as connection:
        return connection.getpeercert(binary_form=True)


@pytest.mark.parametrize("library", PYTHON_CLIENTS)
def test_one_process_verifies_an_inspected_and_a_tunnelled_host(proxy, origin, stranger, standin, library):
    proxy.change_rules(allow(origin), allow(stranger))
    result = proxy.agent(
        sys.executable, "-c", PYTHON_CLIENTS[library] + VISIT_BOTH, origin.url(), stranger.url()
    )
    assert result.returncode == 0, result.stderr
    assert (origin.requests[0]["X-Api-Key"], len(stranger.requests)) == (KEY, 1)


def test_git_answers_a_challenge_with_the_stand_in(proxy, origin, standin):
    def answer(peer, request):
        if request["Authorization"] != basic(f"x-access-token:{KEY}"):
            peer.respond(fields={"WWW-Authenticate": 'Basic realm="git"'}, status="401 Unauthorized")
        else:
            peer.respond(
                "ref: refs/heads/main\n" if "HEAD" in request.path else "1" * 40 + "\trefs/heads/main\n"
            )

    origin.handler = answer
    result = proxy.agent("git", "ls-remote", origin.url("/project.git"))
    assert "refs/heads/main" in result.stdout, result.stderr


def test_the_variables_suit_fussy_clients(proxy, standin):
    assert proxy.variables["NO_PROXY"] == "localhost,127.0.0.1,::1"
    assert proxy.variables["NODE_USE_ENV_PROXY"] == "1"
    for name in ["HTTPS_PROXY", "https_proxy", "http_proxy"]:
        assert proxy.variables[name] == "http://%s:%d" % proxy.address


def test_a_shell_can_evaluate_the_variables(proxy, origin, standin):
    script = 'eval "$("$0" env)" && test "$https_proxy" && curl -sS -H "X-Api-Key: $API_KEY" "$1"'
    result = proxy.execute(["sh", "-c", script, proxy.binary, origin.url()])
    assert result.stdout == "hello", result.stderr
    assert origin.requests[0]["X-Api-Key"] == KEY


def test_a_leaf_passes_strict_verification(proxy, origin, standin):
    (proxy.directory / "ca.pem").write_text(proxy.run("ca").stdout)
    (proxy.directory / "leaf.pem").write_text(ssl.DER_cert_to_PEM_cert(leaf(proxy, origin)))
    checks = ["-x509_strict", "-purpose", "sslserver", "-verify_hostname", "a.test"]
    result = proxy.execute(["openssl", "verify", *checks, "-CAfile", "ca.pem", "leaf.pem"])
    assert result.returncode == 0, result.stderr


def test_a_leaf_is_cached_and_the_ca_outlasts_a_restart(proxy, origin, standin):
    assert leaf(proxy, origin) == leaf(proxy, origin)
    before = proxy.tls_context()
    proxy.stop()
    proxy.serve()
    assert proxy.connect(origin.target).start_tls(before, "a.test").request(origin.target).status == 200


@pytest.mark.slow
@pytest.mark.release  # AddressSanitizer allows no library to be loaded ahead of it.
def test_a_leaf_is_renewed_before_it_expires(proxy, origin):
    library = proxy.root / "fast_clock.so"
    source = pathlib.Path(__file__).with_name("fast_clock.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-DSTART={int(time.time())}", "-o", library, source], check=True
    )
    proxy.serve(allow(origin, "inspect"), env={"LD_PRELOAD": str(library)})
    first = leaf(proxy, origin)
    second = wait_for(lambda: (current := leaf(proxy, origin)) != first and current, "a new certificate")
    old, new = map(x509.load_der_x509_certificate, (first, second))
    assert new.not_valid_before < old.not_valid_after < new.not_valid_after


def test_the_log_explains_a_rejected_certificate(proxy, origin, authority):
    proxy.serve(allow(origin, "inspect"))
    # A newer curl judges the certificate only after the handshake, and closes without an alert.
    assert proxy.curl("--cacert", authority.file, origin.url()).returncode == 60
    assert "`tunnel`" in proxy.logged(host="a.test")["detail"]
    with pytest.raises(ssl.SSLCertVerificationError):
        proxy.connect(origin.target).start_tls(ssl.create_default_context(cafile=authority.file), "a.test")
    assert "`tunnel`" in proxy.logged(reason="client_tls_failed", host="a.test")["detail"]
