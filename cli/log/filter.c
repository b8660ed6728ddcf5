#include "cli/log/filter.h"

#include "audit/log_reader.h"
#include "base/clock.h"

#define CHANGES                                                                                              \
    "answer,revoke,rule_added,rule_removed,rules_unlisted,default_changed,secret_set,secret_removed,"        \
    "secret_revealed,vault_rekeyed,vault_backed_up,vault_restored,ca_rotated,oauth_login,log_lost,"          \
    "log_removed,changes_applied,changes_discarded,changes_undone"

status log_filter_read_time(const invocation *call, const char *name, milliseconds *out) {
    slice text = slice_of(invocation_value(call, name));
    milliseconds when = 0, ago = 0;
    if (!text.data)
        return STATUS_OK;
    if (clock_parse_duration(text, &ago) == STATUS_OK)
        when = clock_wall() - ago;
    else if (clock_parse_time(text, &when))
        return failure(STATUS_INVALID,
                       "--%s takes a duration or a time, like 15m, 7d, 2027-01-31 or 2027-01-31T18:00:00Z",
                       name);
    *out = when > 0 ? when : 0;
    return STATUS_OK;
}

static status read_time(const invocation *call, const char *name, buffer *out) {
    milliseconds when = 0;
    TRY(log_filter_read_time(call, name, &when));
    if (invocation_has(call, name))
        clock_format_time(when, true, out);
    return buffer_status(out);
}

static status read_verdict(const invocation *call, slice *out) {
    *out = slice_of(invocation_value(call, "verdict"));
    if (out->data && !slice_is(*out, "allow") && !slice_is(*out, "deny"))
        return failure(STATUS_INVALID, "--verdict is allow or deny");
    if (!invocation_has(call, "denied"))
        return STATUS_OK;
    if (slice_is(*out, "allow"))
        return failure(STATUS_INVALID, "--denied means --verdict deny; leave one of the two out");
    *out = SLICE("deny");
    return STATUS_OK;
}

// Times are written in one width and zone, so their text sorts as they do.
static int compare_times(slice a, slice b) {
    return memcmp(a.data, b.data, size_min(a.length, b.length));
}

status log_filter_read(const invocation *call, log_filter *out) {
    out->session = slice_of(invocation_value(call, "session"));
    out->events = invocation_has(call, "events");
    out->changes = !invocation_has(call, "json") && !invocation_has(call, "summary");
    TRY(read_verdict(call, &out->verdict));
    TRY(read_time(call, "since", &out->since));
    TRY(read_time(call, "until", &out->until));
    if (compare_times(buffer_view(&out->since), buffer_view(&out->until)) > 0)
        return failure(STATUS_INVALID, "--since is later than --until; a duration counts back from now");
    const char *wanted = invocation_value(call, "host");
    return wanted ? target_parse(slice_of(wanted), &out->host) : STATUS_OK;
}

static bool has_kind(const log_filter *self, slice record) {
    slice verdict = log_member(record, "verdict");
    if (self->verdict.length)
        return slice_equal(verdict, self->verdict);
    return verdict.length || self->events ||
           (self->changes && slice_list_has(SLICE(CHANGES), log_member(record, "event")));
}

// As in a deny rule, a target with no port is about every port.
static bool has_host(const target *wanted, slice record) {
    uint64_t port = log_number(record, "port");
    host named;
    return port && (!wanted->port || wanted->port == port) &&
           host_parse(log_member(record, "host"), &named) == STATUS_OK &&
           target_has_host(wanted, &named, MATCH_TO_RESTRICT);
}

bool log_filter_is_past(const log_filter *self, slice record) {
    return buffer_length(&self->until) &&
           compare_times(log_member(record, "time"), buffer_view(&self->until)) > 0;
}

bool log_filter_passes(const log_filter *self, slice record) {
    return has_kind(self, record) && !log_filter_is_past(self, record) &&
           (!buffer_length(&self->since) ||
            compare_times(log_member(record, "time"), buffer_view(&self->since)) >= 0) &&
           (!self->session.length || slice_starts_with(log_member(record, "session"), self->session)) &&
           (!self->host.text || has_host(&self->host, record));
}

void log_filter_free(log_filter *self) {
    target_free(&self->host);
    buffer_free(&self->since);
    buffer_free(&self->until);
}
