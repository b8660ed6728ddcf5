// Asks the rules about a request and, if they say so, the owner.
#include "proxy/worker/stages/stage.h"

static status admit(void *state, stage_context *context, refusal *why) {
    (void)state;
    return access_admit(&context->access, why);
}

const stage stage_judge = {.admit = admit};
