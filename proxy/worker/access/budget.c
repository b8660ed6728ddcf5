#include "proxy/worker/access/budget.h"

#include "proxy/worker/access/asking.h"

enum { SHARED_STEP = 16 << 10 };

static _Atomic uint64_t *count_of(const access_state *sender) {
    const rule *by = sender->decision.by_rules.upload_rule;
    return by ? counters_find(sender->worker->counters, slice_of(by->text)) : NULL;
}

status budget_room(access_state *sender, uint64_t least, uint64_t *room, refusal *why) {
    const rule *by = sender->decision.by_rules.upload_rule;
    const _Atomic uint64_t *count = count_of(sender);
    uint64_t sent = count ? *count : UINT64_MAX;
    *room = !by ? UINT64_MAX : sent < by->upload ? by->upload - sent : 0;
    // Other workers may be spending the same upload allowance, so each takes only a little at a time.
    if (by && sender->worker->has_siblings)
        *room = size_min(*room, size_max(least, SHARED_STEP));
    verdict given = *room >= least ? VERDICT_ALLOW : access_judge_excess(sender, EXCESS_UPLOAD, by);
    if (given == VERDICT_ASK)
        return asking_hold(sender, EXCESS_UPLOAD, by, why);
    if (sender->asks_about == EXCESS_UPLOAD)
        asking_withdraw(sender);
    if (given == VERDICT_DENY)
        return access_refuse_excess(sender, EXCESS_UPLOAD, by, why);
    if (*room < least)
        *room = UINT64_MAX;
    return STATUS_OK;
}

void budget_spend(access_state *sender, uint64_t count) {
    _Atomic uint64_t *sent = count ? count_of(sender) : NULL;
    if (sent)
        *sent += count;
}

status budget_take(access_state *sender, uint64_t count, refusal *why) {
    TRY(budget_room(sender, count, &(uint64_t){0}, why));
    budget_spend(sender, count);
    return STATUS_OK;
}
