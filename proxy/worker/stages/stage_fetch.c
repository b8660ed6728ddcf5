// Waits for the values that come from elsewhere.
#include "proxy/worker/access/fetching.h"
#include "proxy/worker/stages/stage.h"

static status await_values(void *state, stage_context *context, refusal *why) {
    (void)state;
    return stage_is_secure(context) ? fetching_await(&context->access, why) : STATUS_OK;
}

static status check_values(void *state, stage_context *context, refusal *why) {
    (void)state;
    return fetching_check(context->snapshot, buffer_view(&context->notes.used), why);
}

const stage stage_fetch = {.admit = await_values, .seal = check_values};
