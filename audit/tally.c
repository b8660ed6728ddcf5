#include "audit/tally.h"

#include "audit/audit_format.h"
#include "audit/log_reader.h"
#include "base/names/host.h"

#include <dirent.h>

// Caps the tally's memory, since the agent chooses how many hosts appear in the log.
enum { ROWS_MAX = 5000 };

// Each object maps a key to a row. jansson keeps them in the order that they were added.
typedef struct {
    json_t *hosts, *secrets, *refusals, *learned;
    json_t *open; // records that await their second, by id
    json_int_t refused, unlisted, signatures;
    bool dropped, stopped; // whether records were lost, and whether the last was written
} tally;

static void tally_free(tally *self) {
    json_t *members[] = {self->hosts, self->secrets, self->refusals, self->learned, self->open};
    for (size_t i = 0; i < COUNT(members); i++)
        json_decref(members[i]);
}

unsigned long long tally_number(const json_t *row, const char *name) {
    return (unsigned long long)json_integer_value(json_object_get(row, name));
}

static void add_to(json_t *row, const char *name, uint64_t amount) {
    uint64_t sum = tally_number(row, name) + amount;
    json_integer_set(json_object_get(row, name), sum > INT64_MAX ? INT64_MAX : (json_int_t)sum);
}

// Takes the reference to `row`, and lends it back. NULL, which add_to ignores, if there is no room for it.
static json_t *add_row(tally *self, json_t *rows, const char *key, json_t *row) {
    OWNED(json_decref) json_t *taken = row;
    if (json_object_size(rows) < ROWS_MAX && json_object_set_nocheck(rows, key, taken) == 0)
        return row;
    self->unlisted++;
    return NULL;
}

// As a rule spells it: 80 and 443 go without saying, but a one-label name would be taken for an option.
static authority_text target_of(const authority *to) {
    bool bare = (to->port == 80 || to->port == 443) && slice_contains(host_view(&to->host), '.');
    return authority_format(to, bare ? to->port : 0);
}

static void count_secrets(tally *self, slice record, const char *opening, const char *counter) {
    slice names = slice_after(record, slice_find(record, slice_of(opening)));
    slice_cut(&names, '[');
    for (names = slice_cut(&names, ']'); slice_cut(&names, '"'), names.length;) {
        char name[256];
        slice listed = slice_cut(&names, '"');
        text_format(name, sizeof name, "%.*s", SLICE_ARGS(listed));
        json_t *row = json_object_get(self->secrets, name);
        if (!row)
            row = add_row(self, self->secrets, name,
                          json_pack("{ss,si,si}", "name", name, "uses", 0, "found", 0));
        add_to(row, counter, 1);
    }
}

static void learn(tally *self, const authority *to) {
    authority_text name = target_of(to);
    if (!json_object_get(self->learned, name.text))
        add_row(self, self->learned, name.text, json_sprintf("allow %s", name.text));
}

static void count_allowed(tally *self, slice record, const authority *to) {
    authority_text key = authority_format(to, 0);
    json_t *row = json_object_get(self->hosts, key.text);
    if (!row)
        row = add_row(self, self->hosts, key.text,
                      json_pack("{ss,si,si,si,si,si}", "host", to->host.text, "port", to->port, "count", 0,
                                "failed", 0, "bytes_up", 0, "bytes_down", 0));
    slice reason = log_member(record, "reason");
    add_to(row, "count", 1);
    add_to(row, "failed",
           !slice_is(reason, "allowed") && !slice_is(reason, "client_closed") &&
               !slice_is(reason, "stopped"));
    add_to(row, "bytes_up", log_number(record, "bytes_up"));
    add_to(row, "bytes_down", log_number(record, "bytes_down"));
    if (slice_is(log_member(record, "rule"), "learn") && !slice_is(reason, "dns_failed"))
        learn(self, to);
}

static bool is_signature(slice record) {
    return slice_is(log_member(record, "event"), "signature");
}

// A question ends with its run, so advice to approve it would come too late.
static const char *choose_fix(slice record) {
    return slice_starts_with(log_member(record, "fix"), SLICE("stile approve ")) ? "lasting_fix" : "fix";
}

static status count_refusal(tally *self, slice line, const authority *to) {
    char key[1024];
    slice reason = log_member(line, "reason"), rule = log_member(line, "rule");
    // One rule refuses many different actions, and the cause names each.
    if (slice_find(line, SLICE("\"actions\":[")) != SLICE_NOWHERE)
        rule = log_member(line, "detail");
    text_format(key, sizeof key, "%s %u %.*s %.*s %.*s", to->host.text, to->port, SLICE_ARGS(reason),
                SLICE_ARGS(rule), SLICE_ARGS(log_member(line, choose_fix(line))));
    json_t *row = json_object_get(self->refusals, key);
    if (!row) {
        OWNED(json_decref) json_t *record = NULL;
        TRY(json_parse(line, &record));
        row = add_row(self, self->refusals, key,
                      json_pack("{so*,ss,si,si,sO?,sO?,sO?}", "signature",
                                is_signature(line) ? json_true() : NULL, "host", to->host.text, "port",
                                to->port, "count", 0, "reason", json_object_get(record, "reason"), "detail",
                                json_object_get(record, "detail"), "fix",
                                json_object_get(record, choose_fix(line))));
    }
    add_to(row, "count", 1);
    self->refused++;
    return STATUS_OK;
}

// The host is parsed again because it comes from the worker, and may end up in a rule.
static status count(tally *self, slice record) {
    authority to = {.port = (uint16_t)log_number(record, "port")};
    if (host_parse(log_member(record, "host"), &to.host))
        to.host = (host){0};
    count_secrets(self, record, "\"secrets\":[", "uses");
    count_secrets(self, record, "\"found\":[", "found");
    if (!slice_is(log_member(record, "verdict"), "allow"))
        return count_refusal(self, record, &to);
    if (is_signature(record))
        self->signatures++;
    else if (to.host.length)
        count_allowed(self, record, &to);
    return STATUS_OK;
}

static status read_record(tally *self, slice record) {
    slice event = log_member(record, "event");
    self->stopped |= slice_is(event, "stop");
    if (slice_is(event, "dropped") || slice_is(event, "log_lost")) {
        self->dropped = true;
        self->unlisted += (json_int_t)log_number(record, "records");
    }
    if (!log_member(record, "verdict").length)
        return STATUS_OK;
    slice id = log_member(record, "id");
    json_member_remove(self->open, id);
    if (log_member(record, "quiet").length)
        return STATUS_OK;
    if (!log_member(record, "open").length)
        return count(self, record);
    return json_member_set(self->open, id, json_from_slice(record)) ? STATUS_OK : failure_memory();
}

static status read_part(tally *self, const char *path) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(file_read(path, &text));
    // A line with no end was cut by a full disk.
    for (slice rest = buffer_view(&text); slice_contains(rest, '\n');)
        TRY(read_record(self, slice_cut(&rest, '\n')));
    return STATUS_OK;
}

DEFINE_OWNED(DIR, closedir)

static bool has_later_part(const char *folder, const char *session, uint64_t part) {
    OWNED(closedir) DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        slice name;
        uint64_t found = 0;
        if (audit_read_file_name(slice_of(entry->d_name), &name, &found) && slice_is(name, session) &&
            found > part)
            return true;
    }
    return false;
}

// A part may have been deleted during the run.
static status read_parts(tally *self, const home *where, const char *session) {
    file_path folder, path;
    TRY(file_path_format(&folder, "%s/log", where->state.text));
    for (uint64_t part = 1; !self->stopped; part++) {
        TRY(audit_path(folder.text, session, part, &path));
        status result = read_part(self, path.text);
        if (result != STATUS_NOT_FOUND)
            TRY(result);
        else if (has_later_part(folder.text, session, part))
            self->dropped = true;
        else
            return part > 1 ? STATUS_OK : result;
    }
    return STATUS_OK;
}

static json_t *values_of(json_t *rows) {
    OWNED(json_decref) json_t *values = json_array();
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach (rows, key, row) {
        if (json_array_append(values, row))
            return NULL;
    }
    return TAKE(values);
}

status tally_session(const home *where, const char *session, json_t **out, bool *whole) {
    CLEANUP(tally_free)
    tally self = {json_object(), json_object(), json_object(), json_object(), .open = json_object()};
    TRY(read_parts(&self, where, session));
    *whole = self.stopped && !self.dropped;
    self.unlisted += !self.stopped; // the missing last record counts as one
    const char *id = NULL;
    json_t *unfinished = NULL;
    json_object_foreach (self.open, id, unfinished) {
        TRY(count(&self, json_view(unfinished)));
    }
    *out = json_pack("{so,so,so,so,sI,sI,so*}", "hosts", values_of(self.hosts), "secrets",
                     values_of(self.secrets), "refusals", values_of(self.refusals), "learned",
                     values_of(self.learned), "refused", self.refused, "unlisted", self.unlisted,
                     "signatures", self.signatures ? json_integer(self.signatures) : NULL);
    return *out ? STATUS_OK : failure_memory();
}
