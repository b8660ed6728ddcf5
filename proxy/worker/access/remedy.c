#include "proxy/worker/access/remedy.h"

#include "proxy/filter/guard/guard_scanner.h"

static status conclude(const access_state *refused, status found, buffer *command, refusal *why) {
    CLEANUP(buffer_free) buffer storage = {0};
    slice written = buffer_view(command);
    if (action_list_was_looked_up(refused->actions)) // the command would name the repository
        return STATUS_REFUSED;
    if (found)
        return refusal_lack_fix(why, status_message());

    if (!slice_equal(written, guard_scanner_conceal(refused->snapshot->guard, written, &storage)))
        return refusal_lack_fix(why, "it would spell out a secret");
    refusal_set_fix(why, "%s", buffer_text(command));
    return STATUS_REFUSED;
}

status remedy_suggest_rule(const access_state *refused, refusal *why) {
    CLEANUP(buffer_free) buffer command = {0};
    policy_query asked = access_policy_query(refused);
    return conclude(refused, advice_to_allow(refused->snapshot->policy, &asked, &command), &command, why);
}

status remedy_suggest_option(const access_state *refused, advised_option option, refusal *why) {
    if (!refused->snapshot) // each of its requests has been judged, and had a record, for itself
        return STATUS_REFUSED;
    CLEANUP(buffer_free) buffer command = {0};
    policy_query asked = access_policy_query(refused);
    status found = advice_to_add(refused->snapshot->policy, &asked, &refused->decision, option, &command);
    return conclude(refused, found, &command, why);
}

slice remedy_find_rule(const access_state *refused, buffer *storage) {
    policy_query asked = access_policy_query(refused);
    return advice_to_allow(refused->snapshot->policy, &asked, storage) ? SLICE("") : buffer_view(storage);
}

slice remedy_find_lasting(const access_state *refused, slice fix, buffer *storage) {
    bool is_answer =
        slice_starts_with(fix, SLICE("stile approve ")) && refused->decision.by_rules.verdict == VERDICT_ASK;
    return is_answer ? remedy_find_rule(refused, storage) : SLICE("");
}
