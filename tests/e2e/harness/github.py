"""GitHub in small, on port 443 of a loopback address: git, LFS, REST, and GraphQL by its published schema."""

import hashlib
import json
import os
import re
import subprocess
import threading

from harness.agent import KEY
from harness.matrix import CLIENTS, NODE_FOLDER, http_backend, needing_the_key
from harness.origin import Origin

GH_FOLDER = NODE_FOLDER.parents[1] / "gh/bin"
NAMES = ("github.com", "api.github.com", "lfs.github.com", "github-cloud.githubusercontent.com")
JSON = {"Content-Type": "application/json"}


def lfs_server(objects, store, others, signature="", fields=None):
    """Serves LFS, with `objects` below the URL `store(request)`. Leaves the rest to `others`."""

    def answer(peer, request):
        name = request.path.partition("?")[0].rpartition("/")[2]
        if request.path.endswith("/objects/batch"):
            asked = json.loads(request.body)
            for each in asked["objects"]:
                url = f"{store(request)}/{each['oid']}{signature}"
                each["actions"] = {asked["operation"]: {"href": url, "header": fields or {}}}
            peer.respond(
                json.dumps({"objects": asked["objects"]}), {"Content-Type": "application/vnd.git-lfs+json"}
            )
        elif request.path.endswith("/locks/verify"):
            peer.respond("{}", {"Content-Type": "application/vnd.git-lfs+json"})
        elif re.fullmatch("[0-9a-f]{64}", name) and request.method == "PUT":
            objects[hashlib.sha256(request.body).hexdigest()] = request.body
            peer.respond()
        elif name in objects:
            peer.respond(objects[name])
        else:
            others(peer, request)

    return answer


class GitHub:
    def __init__(self, authority, folder):
        address = f"127.79.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"
        self.origin = Origin(NAMES[0], authority.server_context(*NAMES), address, 443)
        self.origin.handler = self._answer
        self.settings = [f"resolve {name} {address}" for name in NAMES]
        self.folder = folder
        self.objects, self.mutations, self.rest_calls, self.lookups, self.errors = {}, [], [], [], []
        self.lookup_status = "200 OK"
        for name in ("acme/site", "other/hidden"):
            subprocess.run(["git", "init", "-q", "--bare", "-b", "main", folder / f"{name}.git"], check=True)
        backend = http_backend(folder, login=False)
        locked = needing_the_key(backend)

        def git(peer, request):
            (locked if "git-receive-pack" in request.path else backend)(peer, request)

        self._git = lfs_server(self.objects, lambda request: f"https://{NAMES[3]}/objects", git)
        self._lock = threading.Lock()
        self._schema = subprocess.Popen(
            [NODE_FOLDER / "node", CLIENTS / "github_graphql.mjs"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def branches(self, name="acme/site"):
        command = ["git", "-C", self.folder / f"{name}.git", "for-each-ref", "--format=%(refname:short)"]
        return subprocess.check_output(command, text=True).split()

    def _graphql(self, peer, request):
        asked = json.loads(request.body)
        if request["User-Agent"] == "stile":
            self.lookups.append(asked["variables"]["ids"])
            if self.lookup_status != "200 OK":
                return peer.respond("{}", JSON, self.lookup_status)
        with self._lock:
            self._schema.stdin.write(json.dumps(asked).encode() + b"\n")
            self._schema.stdin.flush()
            result = json.loads(self._schema.stdout.readline())
        self.mutations += result["mutations"]
        self.errors += result["response"].get("errors", [])
        return peer.respond(json.dumps(result["response"]), JSON)

    def _answer(self, peer, request):
        if request["Host"] != "api.github.com":
            self._git(peer, request)
        elif request["Authorization"] not in (f"token {KEY}", f"Bearer {KEY}"):
            peer.respond('{"message": "Bad credentials"}', JSON, "401 Unauthorized")
        elif request.path == "/graphql":
            self._graphql(peer, request)
        else:
            self.rest_calls.append(f"{request.method} {request.path}")
            peer.respond("{}", JSON)

    def close(self):
        self.origin.close()
        self._schema.stdin.close()
        self._schema.wait()
        self._schema.stdout.close()
