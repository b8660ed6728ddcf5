// Bounds what a request carries to a host that is open only for reading.
#include "proxy/worker/access/reads.h"
#include "proxy/worker/stages/stage.h"

enum { GRAPHQL_MAX = 16 << 10 };

// A POST that reads must have a body, and that of a fetch or an audit grows with the project.
static uint64_t measure_body(const stage_context *context) {
    const access_state *access = &context->access;
    const request_action *first = access->actions && access->actions->count ? access->actions->items : NULL;
    uint64_t length = context->ahead_is_whole ? buffer_length(&context->ahead) : context->request.length;
    if (!access->has_body)
        return 0;
    if (slice_is(access->method, "POST"))
        return first && first->kind == ACTION_GRAPHQL && length > GRAPHQL_MAX ? HTTP_NO_LENGTH : 0;
    // Trailers or a WebSocket's messages could follow a body that has no length, or an empty one.
    return length && context->request.version != HTTP_2 && !context->request.upgrade.length ? length
                                                                                            : HTTP_NO_LENGTH;
}

static status admit(void *progress, stage_context *context, refusal *why) {
    return reads_admit(progress, &context->access, &context->request, measure_body(context), why);
}

const stage stage_reads = {sizeof(reads_progress), .admit = admit};
