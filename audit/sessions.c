#include "audit/sessions.h"

#include "audit/audit_format.h"
#include "audit/log_folder.h"
#include "audit/log_project.h"
#include "audit/tally.h"

static const char *state_of(const log_ends *ends) {
    slice outcome = json_member_text(ends->stop, "outcome");
    if (ends->writer == WRITER_STOPPED)
        return slice_is(outcome, "not_started") ? "not_started"
               : slice_is(outcome, "killed")    ? "killed"
                                                : "ended";
    if (ends->writer == WRITER_RUNNING)
        return "running";
    // A full file is followed by another, which may have been removed with the `stop` record in it.
    return ends->writer == WRITER_UNKNOWN || ends->last_size >= AUDIT_PART_SIZE ? "unknown" : "killed";
}

static bool is_wanted(const home *where, const sessions_query *query, const log_ends *ends) {
    if (!ends->start && !ends->last_record)
        return false; // it has written nothing yet
    bool may_be_running = ends->writer == WRITER_RUNNING || ends->writer == WRITER_UNKNOWN;
    milliseconds last = ends->stop ? ends->last_record : ends->last_write;
    return (query->with_serve || !slice_is(json_member_text(ends->start, "kind"), "serve")) &&
           (may_be_running || last >= query->since) &&
           (!query->only_project || log_project_has(where, ends->start));
}

static json_t *add_up(const json_t *rows, const char *name) {
    json_int_t sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (__builtin_add_overflow(sum, json_member_number(json_array_get(rows, i), name), &sum))
            return json_integer(INT64_MAX);
    return json_integer(sum);
}

// The tally has a row for each port of a host.
static json_t *count_hosts(const json_t *rows) {
    OWNED(json_decref) json_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!json_member_set(seen, json_member_text(json_array_get(rows, i), "host"), json_true()))
            return NULL;
    return json_integer((json_int_t)json_object_size(seen));
}

static json_t *name_used_secrets(const json_t *rows) {
    OWNED(json_decref) json_t *names = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (tally_number(row, "uses") && json_array_append(names, json_object_get(row, "name")))
            return NULL;
    }
    return TAKE(names);
}

// One session with a damaged record must not hide the others, so its counts are null.
static status count(const home *where, const char *session, json_t **out) {
    OWNED(json_decref) json_t *totals = NULL;
    bool whole = false;
    status result = tally_session(where, session, &totals, &whole);
    if (result == STATUS_NOT_FOUND || result == STATUS_NO_MEMORY)
        return result;
    const json_t *hosts = json_object_get(totals, "hosts");
    if (result)
        *out = json_pack("{sn,sn,sn,sn,sn,sn,sb}", "allowed", "refused", "hosts", "secrets", "bytes_up",
                         "bytes_down", "complete", false);
    else
        *out = json_pack("{so,sO,so,so,so,so,sb}", "allowed", add_up(hosts, "count"), "refused",
                         json_object_get(totals, "refused"), "hosts", count_hosts(hosts), "secrets",
                         name_used_secrets(json_object_get(totals, "secrets")), "bytes_up",
                         add_up(hosts, "bytes_up"), "bytes_down", add_up(hosts, "bytes_down"), "complete",
                         whole && !tally_number(totals, "unlisted"));
    return STATUS_OK;
}

static json_t *describe(const char *session, const log_ends *ends) {
    return json_pack("{ss,sO?,sO?,sO?,sb,ss,sO?,sO?,sO?,sO?}", "session", session, "kind",
                     json_object_get(ends->start, "kind"), "project", json_object_get(ends->start, "project"),
                     "command", json_object_get(ends->command, "command"), "command_cut",
                     json_is_true(json_object_get(ends->command, "cut")), "state", state_of(ends), "started",
                     json_object_get(ends->start, "time"), "ended", json_object_get(ends->stop, "time"),
                     "exit", json_object_get(ends->stop, "exit"), "signal",
                     json_object_get(ends->stop, "signal"));
}

// A name gives only the second of a start, so those of one second are put in order by their records.
static bool started_later(const json_t *row, const json_t *other) {
    slice time = json_member_text(row, "started"), others = json_member_text(other, "started");
    return time.length && others.length && strcmp(time.data, others.data) > 0;
}

static status add_session(const home *where, const sessions_query *query, const log_folder *folder,
                          const log_session *session, json_t *rows) {
    CLEANUP(log_ends_free) log_ends ends = {0};
    TRY(log_folder_read_ends(folder, session, &ends));
    if (!is_wanted(where, query, &ends))
        return STATUS_OK;
    OWNED(json_decref) json_t *row = describe(session->name, &ends), *counts = NULL;
    TRY(count(where, session->name, &counts));
    size_t at = 0;
    while (started_later(row, json_array_get(rows, at)))
        at++;
    return json_object_update(row, counts) || json_array_insert(rows, at, row) ? failure_memory() : STATUS_OK;
}

status sessions_list(const home *where, const sessions_query *query, json_t **out) {
    CLEANUP(log_folder_free) log_folder folder = {0};
    TRY(log_folder_list(where, &folder));
    OWNED(json_decref) json_t *rows = json_array();
    if (!rows)
        return failure_memory();
    for (size_t i = folder.count; i-- > 0 && (!query->most || json_array_size(rows) < query->most);) {
        if (query->session && strcmp(query->session, folder.sessions[i].name) != 0)
            continue;
        status result = add_session(where, query, &folder, &folder.sessions[i], rows);
        TRY(result == STATUS_NOT_FOUND ? STATUS_OK : result); // it was removed meanwhile
    }
    *out = TAKE(rows);
    return STATUS_OK;
}
