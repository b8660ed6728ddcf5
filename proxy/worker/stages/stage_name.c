// Works out where a request is going, and keeps the connection from becoming a way to anywhere else.
#include "proxy/filter/guard/guard_scanner.h"
#include "proxy/filter/upgrade.h"
#include "proxy/worker/stages/stage.h"

static status begin(void *logged_path, stage_context *context, const entrance *through, refusal *why) {
    access_state *access = &context->access;
    access->method = context->request.method;
    access->path = context->request.path;
    access->has_body =
        context->request.has_body || slice_list_has(context->request.upgrade, SLICE("websocket"));
    CLEANUP(buffer_free) buffer concealed = {0};
    outbound_describe_path(guard_scanner_conceal(access->worker->snapshot->guard, access->path, &concealed),
                           logged_path);
    access->record.path = buffer_view(logged_path);
    TRY(addressing_settle(through, &context->request, &access->to, why));
    return addressing_find_override(&context->request, &access->override, why);
}

static status narrow_head(void *state, stage_context *context, refusal *why) {
    (void)state, (void)why;
    context->request.closes = false;
    upgrade_narrow_offer(&context->request);
    return STATUS_OK;
}

// Alt-Svc would send the client round the proxy, by QUIC or to another host.
static status respond(void *state, stage_context *context, http_head *head, refusal *why) {
    (void)state, (void)context, (void)why;
    http_head_remove(head, "alt-svc");
    return STATUS_OK;
}

static void release(void *logged_path, stage_context *context) {
    (void)context;
    buffer_free(logged_path);
}

const stage stage_name = {sizeof(buffer), .begin = begin, .head = narrow_head, .respond = respond,
                          .free = release};
