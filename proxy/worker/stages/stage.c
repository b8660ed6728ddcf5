#include "proxy/worker/stages/stage.h"

bool stage_is_secure(const stage_context *context) {
    return slice_is(context->request.scheme, "https");
}

void stage_pass(stage_piece *piece) {
    piece->out = slice_take(&piece->in, piece->in.length);
}

status stage_limit_hold(uint64_t size, refusal *why) {
    if (size <= MEMORY_HOLD_MAX)
        return STATUS_OK;
    return refusal_set(why, REASON_BODY_TOO_LARGE,
                       "its body must be read whole to be edited or signed, and is over %d MiB",
                       MEMORY_HOLD_MAX >> 20);
}

status stage_ask_for_plain(stage_context *context) {
    http_head_remove(&context->request, "accept-encoding");
    return http_head_add(&context->request, SLICE("Accept-Encoding"), SLICE("identity"));
}

// Sends 100 Continue to a client that expects it (RFC 9110, 10.1.1).
status stage_invite_body(stage_context *context) {
    const http_field *expect = http_head_find(&context->request, "expect");
    if (!expect || !slice_list_has(expect->value, SLICE("100-continue")))
        return STATUS_OK;
    http_head_remove(&context->request, "expect");
    http_head go_on = HTTP_HEAD_EMPTY;
    go_on.status = 100;
    go_on.reason = SLICE("Continue");
    return context->client->methods->send_head(context->client, &go_on);
}
