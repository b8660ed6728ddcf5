"""Real Squid and HAProxy, and a small SOCKS5 server, each on loopback."""

import contextlib
import errno
import os
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from harness.origin import Origin
from harness.waiting import wait_for

SQUID_SETTINGS = """
{listen}
pid_filename none
cache deny all
cache_log /dev/null
access_log stdio:{folder}/access.log
hosts_file {folder}/hosts
dns_nameservers 127.0.0.1
pinger_enable off
netdb_filename none
shutdown_lifetime 0 seconds
auth_param basic program {folder}/check
acl known proxy_auth REQUIRED
acl local dst 127.0.0.0/8
http_access allow known local
http_access deny all
"""
CHECK_PASSWORD = '#!/bin/sh\nwhile read -r pair; do [ "$pair" = "me %s" ] && echo OK || echo ERR; done\n'
QUIET_PORTS = range(20000, 32768)  # below those that Linux picks for a socket that names none
_claims = []


def free_port():
    """A port that is free on both loopback addresses, and that no other test is given while this one runs."""
    for port in QUIET_PORTS:
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0stile-test-port-{port}")
            with socket.socket() as four, socket.socket(socket.AF_INET6) as six:
                four.bind(("127.0.0.1", port))
                six.bind(("::1", port))
        except OSError as error:
            claim.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _claims.append(claim)
            return port
    raise OSError(f"every port in {QUIET_PORTS} is in use")


def is_listening(port):
    return f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


@contextlib.contextmanager
def running(command, port, **options):
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            wait_for(lambda: is_listening(port) or process.poll() is not None, f"{command[0]} to listen")
            assert process.poll() is None
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def squid(listen, password, names, files={}):
    """Only it knows `names`. `listen` may use {port} and {folder}. Gives its port and a reader of its log."""
    with tempfile.TemporaryDirectory(prefix="squid-") as name:
        folder, port = Path(name), free_port()
        settings = SQUID_SETTINGS.format(listen=listen.format(port=port, folder=folder), folder=folder)
        hosts = f"127.0.0.1 {' '.join(names)}\n"
        for file, text in {
            "squid.conf": settings,
            "hosts": hosts,
            "check": CHECK_PASSWORD % password,
            **files,
        }.items():
            (folder / file).write_text(text)
            (folder / file).chmod(0o755)
        folder.chmod(0o777)  # Started by root, Squid becomes another user.
        command = ["squid", "-N", "-d1", "-n", f"test{port}", "-f", folder / "squid.conf"]
        with running(command, port, env={"PATH": f"{os.defpath}:/usr/sbin"}):
            yield port, (folder / "access.log").read_text
        for leftover in Path("/dev/shm").glob(f"test{port}-*"):
            leftover.unlink()


class Parent(Origin):
    """Takes CONNECT or SOCKS5, and leads every name to loopback."""

    def __init__(self):
        super().__init__("parent.test", None)
        self.where = f"127.0.0.1:{self.port}"
        self.asked, self.logins, self.answer = [], [], b"HTTP/1.1 200 OK\r\n\r\n"
        self.raw_handler = self._serve_client

    def _read_socks(self, peer):
        if 2 in peer.read(peer.read(2)[1]):
            peer.send(b"\5\2")
            self.logins.append((peer.read(peer.read(2)[1]), peer.read(peer.read(1)[0])))
            peer.send(b"\1\0")
        else:
            peer.send(b"\5\0")
        name = peer.read(peer.read(5)[4]).decode()
        return f"{name}:{int.from_bytes(peer.read(2), 'big')}", b"\5\0\0\1" + bytes(6)

    def _serve_client(self, peer):
        if peer.socket.recv(1, socket.MSG_PEEK) == b"\5":
            target, granted = self._read_socks(peer)
        else:
            target, granted = peer.read_head().path, self.answer
        self.asked.append(target)
        with socket.create_connection(("127.0.0.1", int(target.rpartition(":")[2]))) as onward:
            peer.send(granted)
            threading.Thread(target=carry, args=(onward, peer.socket), daemon=True).start()
            carry(peer.socket, onward)


def carry(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
