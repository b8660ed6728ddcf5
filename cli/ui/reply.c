#include "cli/ui/reply.h"

static const struct {
    const char *name, *value;
} safeguards[] = {
    // With Trusted Types required and no policy permitted, no string can become markup or script.
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
};

static void release_response(struct MHD_Response *response) {
    web.MHD_destroy_response(response);
}
DEFINE_OWNED(struct MHD_Response, release_response)

enum MHD_Result ui_reply(struct MHD_Connection *connection, unsigned code, const char *type,
                         struct MHD_Response *response) {
    OWNED(release_response) struct MHD_Response *owned = response;
    if (!owned || !web.MHD_add_response_header(owned, "Content-Type", type))
        return MHD_NO;
    for (size_t i = 0; i < COUNT(safeguards); i++)
        if (!web.MHD_add_response_header(owned, safeguards[i].name, safeguards[i].value))
            return MHD_NO;
    return web.MHD_queue_response(connection, code, owned);
}

enum MHD_Result ui_reply_bytes(struct MHD_Connection *connection, unsigned code, const char *type,
                               slice bytes) {
    return ui_reply(connection, code, type,
                    web.MHD_create_response_from_buffer(bytes.length, (void *)(uintptr_t)bytes.data,
                                                        MHD_RESPMEM_MUST_COPY));
}

enum MHD_Result ui_reply_json(struct MHD_Connection *connection, unsigned code, const json_t *value) {
    CLEANUP(buffer_free) buffer text = {0};
    if (json_write(value, &text))
        return MHD_NO;
    return ui_reply_bytes(connection, code, "application/json", buffer_view(&text));
}

enum MHD_Result ui_reply_error(struct MHD_Connection *connection, unsigned code, const char *cause) {
    OWNED(json_decref) json_t *error = json_pack("{so}", "error", json_from_slice(slice_of(cause)));
    return ui_reply_json(connection, code, error);
}

enum MHD_Result ui_reply_failure(struct MHD_Connection *connection, status result) {
    unsigned code = result == STATUS_NOT_FOUND ? MHD_HTTP_NOT_FOUND
                    : result == STATUS_INVALID ? MHD_HTTP_BAD_REQUEST
                                               : MHD_HTTP_INTERNAL_SERVER_ERROR;
    return ui_reply_error(connection, code, status_message());
}
