#include "proxy/worker/access/fetching.h"

#include "vault/secret/kind_source.h"

static status refuse(const secret *item, refusal *why) {
    return refusal_set(
        why, REASON_SOURCE_FAILED,
        "the value of the secret %s could not be fetched; the owner can see why with `stile log --events`",
        item->name);
}

status fetching_await(const access_state *admitted, refusal *why) {
    const snapshot *now = admitted->snapshot;
    status result = STATUS_OK;
    for (size_t i = 0; i < now->sourced_count; i++) {
        const secret *each = now->sourced[i];
        if (source_state_of(each, clock_wall()) != SOURCE_STALE ||
            !secret_may_go(each, &admitted->to, admitted->method, admitted->path, admitted->repositories))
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

status fetching_check(const snapshot *swapped_under, slice used, refusal *why) {
    while (swapped_under->sourced_count && used.length) {
        const secret *each = credentials_named(swapped_under->credentials, slice_cut(&used, ','));
        if (each && source_of(each) && !source_of(each)->fresh_until)
            return refuse(each, why);
    }
    return STATUS_OK;
}
