"""An OAuth server with its API. Each grant ends the tokens before it, as the strictest real ones do."""

import base64
import json
import secrets
import threading
import urllib.parse

from harness.agent import basic

CLIENT_SECRET = "made-up-client-secret-Zq7Xw2Lm9Rt4"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}


def make_jwt(**claims):
    parts = b'{"alg":"RS256","typ":"JWT"}', json.dumps(claims).encode(), secrets.token_bytes(64)
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def claims_of(token):
    _, claims, _ = token.split(".")
    return json.loads(base64.urlsafe_b64decode(claims + "=="))


class Issuer:
    def __init__(self, endpoint, api):
        self.endpoint, self.api = endpoint, api
        endpoint.handler, api.handler = self._grant, self._serve
        self.access = self.refresh = self.account = None
        self.lifetime = 3600
        self.grants = []  # the type of each that succeeded
        self.hidden = []  # all that an agent must never see
        self.may_answer = threading.Event()
        self.may_answer.set()

    def _account_for(self, request, fields):
        if fields["grant_type"] == "authorization_code":
            return fields["code"]
        if fields["grant_type"] == "refresh_token":
            return fields["refresh_token"] == self.refresh and self.account
        by_header = request["Authorization"] == basic(f"app:{CLIENT_SECRET}")
        return (by_header or fields.get("client_secret") == CLIENT_SECRET) and "app"

    def _grant(self, peer, request):
        text = request.body.decode()
        is_json = request["Content-Type"] == JSON["Content-Type"]
        fields = json.loads(text) if is_json else dict(urllib.parse.parse_qsl(text))
        account = self._account_for(request, fields)
        if not account:
            error = {"error": "invalid_grant", "error_description": text}
            return peer.respond(json.dumps(error), JSON, "400 Bad Request")
        self.account = account
        self.access = make_jwt(jti=secrets.token_hex(16), sub=account)
        self.refresh = secrets.token_urlsafe(30)
        identity, other = make_jwt(sub=account), secrets.token_hex(20)
        self.hidden += [*self.access.split(".")[1:], self.refresh, identity.split(".")[2], other]
        self.grants.append(fields["grant_type"])
        answer = {"access_token": self.access, "token_type": "Bearer", "expires_in": self.lifetime}
        if account != "app":
            answer |= {"refresh_token": self.refresh, "id_token": identity, "user": {"token": other}}
        self.may_answer.wait()
        peer.respond(json.dumps(answer), {**JSON, "Set-Cookie": f"session={other}"})

    def _serve(self, peer, request):
        if request["Authorization"] == f"Bearer {self.access}":
            return peer.respond(self.account)
        return peer.respond("expired", status="401 Unauthorized")
