"""A client of the control API, as a script would write it."""

import http.client
import json
import socket

from harness.waiting import PATIENCE, wait_for


class Control:
    def __init__(self, proxy):
        (self.path,) = (proxy.home / "run").glob("*.sock")

    def _send(self, method, route, body=None):
        connection = http.client.HTTPConnection("stile")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(PATIENCE)
        connection.sock.connect(str(self.path))
        connection.request(method, route, body if body is None or isinstance(body, str) else json.dumps(body))
        return connection

    def call(self, method, route, body=None):
        response = self._send(method, route, body).getresponse()
        return response.status, json.load(response)

    def get(self, route):
        status, reply = self.call("GET", route)
        assert status == 200, reply
        return reply

    def questions(self):
        return self.get("/v1/questions")["questions"]

    def question(self, **members):
        """Waits for an open question with these members."""
        return wait_for(
            lambda: next((each for each in self.questions() if members.items() <= each.items()), None),
            lambda: f"a question with {members} in {self.questions()}",
        )

    def answer(self, question, verdict, lasting="session", **more):
        return self.call(
            "POST", f"/v1/questions/{question['id']}/answer", {"verdict": verdict, "for": lasting, **more}
        )

    def subscribe(self, query="approver=1"):
        return Subscription(self._send("GET", f"/v1/events?{query}"))


class Subscription:
    def __init__(self, connection):
        self._connection = connection
        self._response = connection.getresponse()
        self.next("ready")

    def next(self, kind):
        return next(event for event in map(json.loads, self._response) if event["type"] == kind)

    def close(self):
        self._response.close()
        self._connection.close()
