// Holds a request while the keeper fetches the values that it may need (vault/sources/source.h).
#include "proxy/worker/stages/stage.h"

#include "vault/secret/kind_source.h"

static status refuse(const secret *item, refusal *why) {
    return refusal_set(
        why, REASON_SOURCE_FAILED,
        "the value of the secret %s could not be fetched; the owner can see why with `stile log --events`",
        item->name);
}

// New settings wake the task.
static status await_values(void *state, stage_context *context, refusal *why) {
    (void)state;
    const access_state *admitted = &context->access;
    const snapshot *now = admitted->snapshot;
    status result = STATUS_OK;
    for (size_t i = 0; i < now->sourced_count && stage_is_secure(context); i++) {
        const secret *each = now->sourced[i];
        if (source_state_of(each, clock_wall()) != SOURCE_STALE ||
            !secret_may_go(each, &admitted->to, admitted->method, admitted->path))
            continue;
        if (task_is_overdue(admitted->task))
            return refuse(each, why);
        CLEANUP(buffer_free) buffer fields = {0};
        pack_slice(&fields, slice_of(each->name));
        TRY(channel_send(admitted->worker->keeper, MESSAGE_WANT_VALUE, &fields, -1));
        result = STATUS_WAITING;
    }
    if (result && !admitted->task->deadline)
        task_set_deadline(admitted->task, SECONDS(3 * SOURCE_PATIENCE_SECONDS));
    return result;
}

// Refuses if the source of a secret that was swapped in has failed.
static status check_values(void *state, stage_context *context, refusal *why) {
    (void)state;
    const snapshot *swapped_under = context->snapshot;
    slice used = buffer_view(&context->notes.used);
    while (swapped_under->sourced_count && used.length) {
        const secret *each = credentials_named(swapped_under->credentials, slice_cut(&used, ','));
        if (each && source_of(each) && !source_of(each)->fresh_until)
            return refuse(each, why);
    }
    return STATUS_OK;
}

const stage stage_fetch = {.admit = await_values, .seal = check_values};
