#include "proxy/actions/replies.h"

#include "proxy/actions/git_commands.h"

// In the range that JSON-RPC leaves to servers, and clear of the codes that MCP uses.
enum { JSON_RPC_REFUSED = -32050 };
enum { BAND_DATA = 1, BAND_PROGRESS = 2, BAND_PIECE = 32 << 10 };

static void put_in_band(char band, slice text, buffer *out) {
    CLEANUP(buffer_free) buffer piece = {0};
    while (text.length) {
        buffer_clear(&piece);
        buffer_put_byte(&piece, band);
        buffer_put(&piece, slice_take(&text, BAND_PIECE));
        git_put_packet(buffer_view(&piece), out);
    }
}

// gitprotocol-pack(5), "Report Status".
static status write_git_report(const action_reading *refused, reply_text text, buffer *out) {
    CLEANUP(buffer_free) buffer report = {0}, line = {0};
    git_put_packet(SLICE("unpack ok\n"), &report);
    for (size_t i = 0; i < refused->actions.count; i++) {
        const request_action *each = &refused->actions.items[i];
        slice why = each == text.culprit || (!text.culprit && !i) ? text.summary
                    : text.is_refused && text.is_refused(each, text.context)
                        ? SLICE("stile does not allow this ref either")
                        : SLICE("not pushed, as stile refused another ref");
        buffer_clear(&line);
        buffer_printf(&line, "ng %.*s %.*s\n", SLICE_ARGS(each->ref),
                      SLICE_ARGS(slice_head(why, BAND_PIECE)));
        git_put_packet(buffer_view(&line), &report);
    }
    buffer_put_text(&report, "0000");
    if (refused->has_side_band) {
        put_in_band(BAND_PROGRESS, text.explanation, out);
        put_in_band(BAND_DATA, buffer_view(&report), out);
    }
    buffer_put(out, refused->has_side_band ? SLICE("0000") : buffer_view(&report));
    TRY(buffer_status(&report));
    return buffer_status(out);
}

static json_t *graphql_error(const json_t *message) {
    return json_pack("{sO ss s{ss}}", "message", message, "type", "FORBIDDEN", "extensions", "code",
                     "FORBIDDEN");
}

static json_t *graphql_response(const json_t *call, const json_t *message) {
    (void)call;
    return json_pack("{s[o]}", "errors", graphql_error(message));
}

static const json_t *id_of(const json_t *call) {
    const json_t *id = json_object_get(call, "id");
    return json_is_string(id) || json_is_number(id) ? id : json_null();
}

static json_t *json_rpc_response(const json_t *call, const json_t *message) {
    return json_pack("{ss sO s{si sO}}", "jsonrpc", "2.0", "id", id_of(call), "error", "code",
                     JSON_RPC_REFUSED, "message", message);
}

static bool awaits_response(const json_t *call) {
    return json_object_get(call, "method") && !json_is_null(id_of(call));
}

// One response, or for a batch one for each of its calls, up to as many as a batch may have.
static json_t *respond_to_each(const action_reading *refused, const json_t *message,
                               json_t *(*respond)(const json_t *, const json_t *)) {
    enum { RESPONSES_MAX = 256 };
    OWNED(json_decref) json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(refused->body) && i < RESPONSES_MAX; i++) {
        const json_t *call = json_array_get(refused->body, i);
        if ((refused->reply == REPLY_AS_GRAPHQL || awaits_response(call)) &&
            json_array_append_new(all, respond(call, message)))
            return NULL;
    }
    return json_array_size(all) ? TAKE(all) : respond(refused->body, message);
}

static json_t *make_json(const action_reading *refused, const json_t *message) {
    if (refused->reply == REPLY_AS_LFS || refused->reply == REPLY_AS_TEXT)
        return json_pack("{sO}", "message", message);
    if (refused->reply == REPLY_AS_GRAPHQL || refused->reply == REPLY_AS_JSON_RPC)
        return respond_to_each(refused, message,
                               refused->reply == REPLY_AS_GRAPHQL ? graphql_response : json_rpc_response);
    return json_pack(refused->reply == REPLY_AS_GRAPHQL_EVENT ? "{sO ss s[o]}" : "{sO ss so}", "id",
                     id_of(refused->body), "type", "error", "payload", graphql_error(message));
}

// A client of MCP's older transport awaits each response on another connection, and reads this one only if it
// is an error. So does any client that sent no call.
static bool reads_json_rpc_here(const http_head *request, const json_t *response) {
    const http_field *accept = http_head_find(request, "accept");
    return accept && slice_find(accept->value, SLICE("application/json")) != SLICE_NOWHERE &&
           (json_is_array(response) || !json_is_null(id_of(response)));
}

bool action_reply_suits_github(const http_head *request) {
    const http_field *accept = http_head_find(request, "accept");
    return accept && !request->upgrade.length &&
           slice_starts_with(accept->value, SLICE("application/vnd.github"));
}

status action_reply_write(const action_reading *refused, const http_head *request, reply_text text,
                          action_reply *out) {
    if (refused->reply == REPLY_AS_TEXT && !action_reply_suits_github(request))
        return STATUS_OK;
    if (refused->reply == REPLY_AS_GIT_REPORT) {
        out->media_type = "application/x-git-receive-pack-result";
        out->is_success = true;
        return write_git_report(refused, text, &out->body);
    }
    OWNED(json_decref) json_t *message = json_from_slice(slice_without_line_end(text.explanation));
    OWNED(json_decref) json_t *response = message ? make_json(refused, message) : NULL;
    out->media_type = refused->reply == REPLY_AS_LFS ? "application/vnd.git-lfs+json" : "application/json";
    out->is_success = refused->reply == REPLY_AS_GRAPHQL ||
                      (refused->reply == REPLY_AS_JSON_RPC && reads_json_rpc_here(request, response));
    return json_write(response, &out->body);
}

void action_reply_free(action_reply *self) {
    buffer_free(&self->body);
}
