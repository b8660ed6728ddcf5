#include "pac/own/pac_file.h"

#include "pac/own/write.h"

status pac_file_write(const authority *proxy, bool over_tls, bool only_listed, const policy *rules,
                      const secret_list *secrets, buffer *out) {
    char answer[sizeof "HTTPS " + sizeof(authority_text)];
    text_format(answer, sizeof answer, "%s %s", over_tls ? "HTTPS" : "PROXY",
                authority_format(proxy, 0).text);
    if (!only_listed) {
        pac_write_all(answer, out);
        return buffer_status(out);
    }
    pac_begin_listed(out);
    size_t cursor = 0;
    for (const rule *each = NULL; (each = policy_next_rule(rules, &cursor));)
        if (!rule_has_expired(each, clock_wall()))
            pac_add_listed(&each->target, out);
    for (size_t i = 0; i < secrets->count; i++)
        for (size_t j = 0; j < secrets->items[i].pin_count; j++)
            pac_add_listed(&secrets->items[i].pins[j].target, out);
    pac_end_listed(answer, out);
    return buffer_status(out);
}
