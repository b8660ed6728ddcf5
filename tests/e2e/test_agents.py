"""The real Claude Code, Codex and sandbox-runtime, with rules that allow only a mock."""

import base64
import json
import os
import shutil
import time

import pytest

from harness import models
from harness.agent import KEY, allow, assert_no_trace, assert_only_other_hosts_refused
from harness.matrix import MODULES, NODE_FOLDER
from harness.models import API_KEY

pytestmark = pytest.mark.slow


@pytest.fixture
def agent(confined):
    """Runs an agent with `strict` and its preset, less the hosts. Gives what it printed and could read."""

    def run(name, rule, env=None):
        (program,) = [
            *MODULES.glob(f"@anthropic-ai/claude-code-*/{name}"),
            *MODULES.glob(f"@openai/*/vendor/*/*/{name}"),
        ][:1]
        if not (copy := confined.directory / name).exists():
            shutil.copy(program, copy)
        preset = confined.run("presets", name).stdout.splitlines()
        confined.write_rules(
            "default deny", "use strict", *(line for line in preset if not line.startswith("allow")), rule
        )
        words = {"claude": "-p hello", "codex": "exec --skip-git-repo-check hello"}[name]
        script = f'env; cat ~/.{name}/.credentials.json ~/.{name}/auth.json; "$0" {words}'
        output = confined.inside("sh", "-c", script, copy, env=env).stdout
        assert output.endswith(models.WORD + "\n")
        assert_only_other_hosts_refused(confined, *(word.partition(":")[0] for word in rule.split()))
        return output

    return run


def test_claude_code_finishes_a_prompt_with_a_stand_in(confined, agent, origin):
    origin.handler = models.anthropic
    confined.set_secret("ANTHROPIC_API_KEY", API_KEY, "--host", origin.target)
    output = agent("claude", allow(origin, "model mask"), env={"ANTHROPIC_BASE_URL": origin.url("")})
    assert {each["X-Api-Key"] for each in origin.requests if each.method == "POST"} == {API_KEY}
    assert_no_trace(output, API_KEY[13:])


def test_codex_finishes_a_prompt_with_a_stand_in(confined, agent, origin):
    origin.handler = models.openai
    (confined.user_home / ".codex").mkdir()
    (confined.user_home / ".codex/config.toml").write_text(
        'model_provider = "mock"\n[model_providers.mock]\nname = "mock"\n'
        f'base_url = "{origin.url("/v1")}"\nenv_key = "OPENAI_API_KEY"\n'
    )
    confined.set_secret("OPENAI_API_KEY", API_KEY, "--host", origin.target)
    output = agent("codex", allow(origin, "model mask"))
    assert {each["Authorization"] for each in origin.requests if each.method == "POST"} == {
        f"Bearer {API_KEY}"
    }
    assert_no_trace(output, API_KEY[13:])


def jwt(signature, **claims):
    parts = [json.dumps(part).encode() for part in ({"alg": "RS256"}, claims)] + [signature.encode() * 9]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def with_refresh(api, tokens):
    def answer(peer, request):
        if request.path.endswith("/oauth/token"):
            peer.respond(json.dumps({**tokens, "expires_in": 28800}), {"Content-Type": "application/json"})
        else:
            api(peer, request)

    return answer


@pytest.mark.root
def test_claude_code_refreshes_a_subscription_that_still_works_outside(confined, agent, service):
    old, new = (
        {
            kind: f"sk-ant-{prefix}-{os.urandom(40).hex()}"
            for kind, prefix in [("access_token", "oat01"), ("refresh_token", "ort01")]
        }
        for _ in range(2)
    )
    server, rule = service("api.anthropic.com", "platform.claude.com")
    server.handler = with_refresh(models.anthropic, new)
    file = confined.user_home / ".claude/.credentials.json"
    file.parent.mkdir()
    login = {
        "accessToken": old["access_token"],
        "refreshToken": old["refresh_token"],
        "expiresAt": 1,
        "scopes": ["user:inference"],
    }
    file.write_text(json.dumps({"claudeAiOauth": login, "mcpOAuth": {"other": KEY}}))
    confined.set_secret("ANTHROPIC_API_KEY", API_KEY)

    output = agent("claude", rule)
    (refresh,) = (each for each in server.requests if each.path.endswith("/oauth/token"))
    assert json.loads(refresh.body)["refresh_token"] == old["refresh_token"]
    prompts = [each for each in server.requests if each.path.startswith("/v1/messages")]
    assert {(each["Authorization"], each["X-Api-Key"]) for each in prompts} == {
        (f"Bearer {new['access_token']}", None)
    }
    for value in (KEY, *old.values(), *new.values()):
        assert_no_trace(output, value[13:])
    saved = json.loads(file.read_text())
    assert saved["mcpOAuth"] == {"other": KEY} and saved["claudeAiOauth"]["expiresAt"] > time.time() * 1000
    assert [saved["claudeAiOauth"][name] for name in ("accessToken", "refreshToken")] == list(new.values())


@pytest.mark.root
def test_codex_uses_a_subscription(confined, agent, service):
    claims = {
        "exp": 4_000_000_000,
        "https://api.openai.com/auth": {"chatgpt_account_id": "account-1", "chatgpt_plan_type": "plus"},
    }
    tokens = {
        "access_token": jwt("access", **claims),
        "id_token": jwt("identity", **claims),
        "refresh_token": os.urandom(30).hex(),
    }
    server, rule = service("chatgpt.com", "auth.openai.com")
    server.handler = models.openai
    file = confined.user_home / ".codex/auth.json"
    file.parent.mkdir()
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    file.write_text(
        saved := json.dumps({"tokens": {**tokens, "account_id": "account-1"}, "last_refresh": now})
    )
    confined.set_secret("OPENAI_API_KEY", API_KEY)

    output = agent("codex", rule)
    prompts = [each for each in server.requests if each.path.endswith("/responses")]
    assert {each["Authorization"] for each in prompts} == {f"Bearer {tokens['access_token']}"}
    assert not any(value[-30:] in output for value in tokens.values())
    assert file.read_text() == saved


def test_sandbox_runtime_works_with_exported_settings(proxy, origin, stranger, standin):
    proxy.change_rules("default deny", allow(origin))
    (proxy.root / "srt.json").write_text(proxy.run("export", "srt").stdout)
    script = f"""curl -sS -H "X-Api-Key: $API_KEY" {origin.url()}
        curl -s {stranger.url()} || cat {proxy.home}/vault.key || echo ' held'"""
    command = [
        NODE_FOLDER / "node",
        MODULES / ".bin/srt",
        "--settings",
        proxy.root / "srt.json",
        "-c",
        script,
    ]
    result = proxy.agent(*command)
    assert result.stdout == "hello held\n", result.stderr
    assert origin.requests[0]["X-Api-Key"] == KEY
    proxy.logged(host="b.test", verdict="deny")
