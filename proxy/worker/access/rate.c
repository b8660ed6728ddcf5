#include "proxy/worker/access/rate.h"

#include "proxy/worker/access/asking.h"

// A period begins with the first request after the last one has ended. One shared word has its start, by the
// steady clock, and its count.
enum { COUNT_BITS = 24, COUNT_MAX = (1 << COUNT_BITS) - 1 };
_Static_assert((int)RATE_MAX < (int)COUNT_MAX, "a count can pass any rate");

typedef struct {
    access_state *sender;
    const rule *passed; // the limit that is in the way
    verdict verdict;
} rate_check;

static _Atomic uint64_t *word_of(const access_state *sender, const rule *limit) {
    CLEANUP(buffer_free) buffer key = {0};
    buffer_printf(&key, "rate %s", limit->text);
    return key.failed ? NULL : counters_find(sender->worker->counters, buffer_view(&key));
}

static uint64_t with_calls(uint64_t word, const rule *limit, uint32_t calls) {
    milliseconds now = clock_steady();
    if (!word || now - (milliseconds)(word >> COUNT_BITS) >= limit->period)
        word = (uint64_t)now << COUNT_BITS;
    return word + size_min(calls, COUNT_MAX - (word & COUNT_MAX));
}

static void check(const rule *limit, uint32_t calls, void *context) {
    rate_check *self = context;
    const _Atomic uint64_t *word = word_of(self->sender, limit);
    if (word && (with_calls(*word, limit, calls) & COUNT_MAX) <= limit->rate)
        return;
    verdict given = access_judge_excess(self->sender, EXCESS_RATE, limit);
    if (given < self->verdict) {
        self->verdict = given;
        self->passed = limit;
    }
}

static void spend(const rule *limit, uint32_t calls, void *sender) {
    _Atomic uint64_t *word = word_of(sender, limit);
    for (uint64_t before = word ? *word : 0; word;)
        if (atomic_compare_exchange_weak(word, &before, with_calls(before, limit, calls)))
            return;
}

status rate_take(access_state *sender, refusal *why) {
    rate_check found = {sender, NULL, VERDICT_ALLOW};
    if (!sender->decision.by_rules.has_rate && !sender->asking)
        return STATUS_OK;
    policy_query wanted = access_policy_query(sender);
    policy_query_visit_rates(sender->snapshot->policy, &wanted, check, &found);
    if (found.verdict == VERDICT_ASK)
        return asking_hold(sender, EXCESS_RATE, found.passed, why);
    asking_withdraw(sender);
    if (found.verdict == VERDICT_DENY)
        return access_refuse_excess(sender, EXCESS_RATE, found.passed, why);
    policy_query_visit_rates(sender->snapshot->policy, &wanted, spend, sender);
    return STATUS_OK;
}
