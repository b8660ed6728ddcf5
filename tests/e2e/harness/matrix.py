"""What the client matrix shares: the two ways through stile, and nginx as an origin."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

from harness.agent import KEY, assert_no_trace, assert_only_other_hosts_refused, basic

CLIENTS = Path(__file__).resolve().parents[1] / "clients"
MODULES = CLIENTS / "node_modules"
NODE_FOLDER = CLIENTS.parents[2] / "build-clients/node/bin"
NAME = "matrix.test"

NGINX_SETTINGS = """
user root; # Ignored for anyone else. Without it, the workers of root could not use the folder.
daemon off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off; client_max_body_size 0;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:%(port)d ssl http2;
        ssl_certificate %(identity)s; ssl_certificate_key %(identity)s; ssl_protocols TLSv1.2 TLSv1.3;
        gzip on; gzip_types application/json text/plain;
        location / {
            proxy_pass http://127.0.0.1:%(backend)d;
            proxy_http_version 1.1; proxy_buffering off;
            proxy_set_header X-Protocol $server_protocol;
        }
    }
}
"""


class Route:
    """A way to one server. Tunnelled, the client holds the key. Under `strict`, a stand-in."""

    def __init__(self, proxy, inspected):
        self.proxy = proxy
        self.inspected = inspected

    def open(self, port):
        self.target = f"{NAME}:{port}"
        if self.inspected:
            self.proxy.set_secret("API_KEY", KEY, "--host", self.target)
        strict = "use strict" if self.inspected else ""
        self.proxy.serve("default deny", f"allow {self.target} private", strict)
        self.credential = self.proxy.variables["API_KEY"] if self.inspected else KEY

    def url(self, path="/"):
        return f"https://{self.target}{path}"

    def run(self, *command, env=None, **options):
        """The output of a client, which must succeed by way of the proxy."""
        path = f"{NODE_FOLDER}:{self.proxy.environment['PATH']}"
        env = {"PATH": path, "API_KEY": self.credential, **(env or {})}
        result = self.proxy.agent(*command, env=env, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        if self.inspected:
            assert_no_trace(result.stdout + result.stderr)
        self.proxy.logged(host=NAME, verdict="allow", **({"secrets": ["API_KEY"]} if self.inspected else {}))
        assert_only_other_hosts_refused(self.proxy, NAME)
        return result.stdout


def needing_the_key(handler):
    accepted = {f"Bearer {KEY}", basic(f"x-access-token:{KEY}")}

    def guarded(peer, request):
        if request["Authorization"] in accepted or request["X-Api-Key"] == KEY:
            handler(peer, request)
        else:
            peer.respond(fields={"WWW-Authenticate": 'Basic realm="matrix"'}, status="401 Unauthorized")

    return guarded


@contextlib.contextmanager
def nginx(folder, identity, backend):
    """Ends TLS, in either version of HTTP, for the plain server on port `backend`. Gives its own port."""
    # nginx takes over the sockets that NGINX lists, so no other test can get the port first.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        (folder / "nginx.conf").write_text(
            NGINX_SETTINGS % {"port": port, "identity": identity, "backend": backend}
        )
        process = subprocess.Popen(
            ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"],
            env={"PATH": f"{os.defpath}:/usr/sbin", "NGINX": f"{listener.fileno()};"},
            pass_fds=[listener.fileno()],
        )
    try:
        yield port
    finally:
        process.terminate()
        process.wait()


def http_backend(folder, login=True):
    def answer(peer, request):
        path, _, query = request.path.partition("?")
        environment = {
            "PATH": os.defpath,
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request["Git-Protocol"] or "",
            "REMOTE_USER": "test",
            "GIT_CONFIG_GLOBAL": str(folder / "settings"),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": request["Content-Encoding"] or "",
        }
        output = subprocess.check_output(["git", "http-backend"], input=request.body, env=environment)
        head, _, body = output.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        peer.respond(body, fields, fields.pop("Status", "200 OK"))

    (folder / "settings").write_text("[safe]\ndirectory = *\n")  # the repositories may be another account's
    return needing_the_key(answer) if login else answer
