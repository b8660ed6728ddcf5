#include "audit/audit_rules.h"

#include "base/table.h"

enum {
    LISTED_MAX = 100, // each way, for one reload: an included blocklist may change by the thousand
    REASON_MAX = 1 << 10,
};

json_t *audit_rule_fields(slice text, const char *source, const char *reason, const char *by) {
    return json_pack("{so,so*,so,ss}", "rule", json_from_slice(text), "reason",
                     reason ? json_from_slice(slice_head(slice_of(reason), REASON_MAX)) : NULL, "source",
                     json_from_slice(slice_of(source)), "by", by);
}

// Records the rules of `these` that `others` lacks. Returns how many more there were than it recorded.
static json_int_t record_missing(audit *log, const char *event, const policy *these, const policy *others,
                                 pacer *pace) {
    CLEANUP(table_free) table known = {0};
    const rule *each = NULL;
    for (size_t cursor = 0; (each = policy_next_rule(others, &cursor)); pacer_step(pace))
        if (table_put(&known, slice_of(each->text), log))
            break; // out of memory: too much is recorded, rather than too little
    json_int_t count = 0;
    for (size_t cursor = 0; (each = policy_next_rule(these, &cursor)); pacer_step(pace))
        if (!table_get(&known, slice_of(each->text)) && count++ < LISTED_MAX)
            audit_event(log, event,
                        audit_rule_fields(slice_of(each->text), each->source, each->reason, "reload"));
    return count > LISTED_MAX ? count - LISTED_MAX : 0;
}

void audit_rules_reloaded(audit *log, const policy *before, const policy *after, pacer *pace) {
    if (!log)
        return;
    audit_seal_commands(log);
    json_int_t removed = record_missing(log, "rule_removed", before, after, pace);
    json_int_t added = record_missing(log, "rule_added", after, before, pace);
    if (added || removed)
        audit_event(log, "rules_unlisted", json_pack("{sI,sI}", "added", added, "removed", removed));
    verdict from = policy_get_settings(before)->otherwise, to = policy_get_settings(after)->otherwise;
    if (from != to)
        audit_event(log, "default_changed",
                    json_pack("{ss,ss}", "from", verdict_name(from), "to", verdict_name(to)));
}
