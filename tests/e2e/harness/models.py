"""Mocks of the model APIs. Each calls the shell tool with the next of `calls`, or else says one word."""

import json
import uuid

WORD = "pomegranate"
API_KEY = "sk-ant-api03-" + "Zq7Xw2Lm9Rt4Kp8Vb3Nc6Hd1Gf5Js0Ye" * 3


def respond_with_events(peer, events):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    peer.respond(text, {"Content-Type": "text/event-stream"})


def anthropic(peer, request, calls=()):
    if request.path.endswith("/hello"):
        return peer.respond("{}")
    if not request.path.startswith("/v1/messages"):
        return peer.respond("{}", status="404 Not Found") if request.method != "HEAD" else peer.respond()
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": [],
        "usage": usage,
    }
    block, delta, ending = {"type": "text", "text": ""}, {"type": "text_delta", "text": WORD}, "end_turn"
    if calls and b'"name":"Bash"' in request.body:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": "Bash", "input": {}}
        delta, ending = {"type": "input_json_delta", "partial_json": json.dumps(calls.pop(0))}, "tool_use"
    respond_with_events(
        peer,
        [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": usage},
            {"type": "message_stop"},
        ],
    )


def openai(peer, request, calls=()):
    if request["Upgrade"]:
        return peer.respond(status="426 Upgrade Required")
    if request.path.endswith("/accounts/check"):
        routing = {
            "workspace_backend_origin": "https://chatgpt.com",
            "account_routing_override": "NO_CONSTRAINT",
        }
        return peer.respond(json.dumps({"accounts": [{"id": request["ChatGPT-Account-Id"], **routing}]}))
    if not request.path.endswith("/responses"):
        return peer.respond("{}", status="404 Not Found")
    item = {
        "type": "message",
        "role": "assistant",
        "id": "msg_1",
        "content": [{"type": "output_text", "text": WORD}],
    }
    if calls and b'"name":"exec"' in request.body and b'"json_schema"' not in request.body:
        program = f"text(await tools.exec_command({json.dumps(calls.pop(0))}))"
        item = {"type": "custom_tool_call", "name": "exec", "call_id": uuid.uuid4().hex, "input": program}
    respond_with_events(
        peer,
        [
            {"type": "response.created", "response": {"id": "resp_1"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "resp_1"}},
        ],
    )
