// Asks the rules about a request and, if they say so, the owner.
#include "proxy/worker/access/rate.h"
#include "proxy/worker/stages/stage.h"

static status admit(void *state, stage_context *context, refusal *why) {
    bool *is_counted = state;
    TRY(access_admit(&context->access, why));
    TRY(*is_counted ? STATUS_OK : rate_take(&context->access, why));
    *is_counted = true;
    return STATUS_OK;
}

const stage stage_judge = {sizeof(bool), .admit = admit};
