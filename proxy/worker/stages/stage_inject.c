// Swaps secrets into a request's head.
#include "proxy/filter/inject/outbound.h"
#include "proxy/worker/stages/stage.h"

static status swap(void *state, stage_context *context, refusal *why) {
    (void)state;
    return outbound_prepare(context->snapshot->credentials, &context->access.to, stage_is_secure(context),
                            context->access.repositories, &context->request, &context->notes, why);
}

// No value is swapped into a trailer, but a misplaced stand-in or someone else's key is refused there, as it
// is in a head.
static status check_trailers(void *state, stage_context *context, http_head *trailers, refusal *why) {
    (void)state;
    return outbound_prepare(context->snapshot->credentials, &context->access.to, false, SLICE(""), trailers,
                            &context->notes, why);
}

const stage stage_inject = {.head = swap, .request.trailers = check_trailers};
