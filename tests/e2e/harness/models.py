"""Mocks of the model APIs, which answer any prompt with one word."""

import json

WORD = "pomegranate"


def respond_with_events(peer, events):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    peer.respond(text, {"Content-Type": "text/event-stream"})


def anthropic(peer, request):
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
    respond_with_events(
        peer,
        [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": WORD}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ],
    )


def openai(peer, request):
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
    respond_with_events(
        peer,
        [
            {"type": "response.created", "response": {"id": "resp_1"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "resp_1"}},
        ],
    )
