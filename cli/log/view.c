#include "cli/log/view.h"

#include "audit/log_reader.h"
#include "base/clock.h"
#include "base/os/terminal.h"
#include "base/utf8.h"

#include <time.h>

void log_view_size(uint64_t bytes, buffer *out) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 999.5 && unit + 1 < COUNT(units); unit++)
        size /= 1000;
    buffer_printf(out, "%.*f %s", unit && size < 9.95, size, units[unit]);
}

void log_view_time(slice time, buffer *out) {
    milliseconds when = 0;
    struct tm local;
    char text[32];
    if (clock_parse_time(time, &when) == STATUS_OK && localtime_r(&(time_t){when / 1000}, &local))
        buffer_put(out, (slice){text, strftime(text, sizeof text, "%F %T", &local)});
}

static void put_destination(const json_t *record, buffer *out) {
    slice host = json_member_text(record, "host");
    if (json_member_text(record, "method").length)
        buffer_printf(out, "%.*s ", SLICE_ARGS(json_member_text(record, "method")));
    if (host.length)
        buffer_printf(out, slice_contains(host, ':') ? "[%.*s]:%lld" : "%.*s:%lld", SLICE_ARGS(host),
                      json_member_number(record, "port"));
    else
        buffer_put_text(out,
                        slice_is(json_member_text(record, "event"), "signature") ? "ssh-agent" : "(no host)");
    buffer_put(out, json_member_text(record, "path"));
    if (json_member_number(record, "status"))
        buffer_printf(out, " %lld", json_member_number(record, "status"));
}

static void put_traffic_as_written(const json_t *record, buffer *out) {
    put_destination(record, out);
    if (json_object_get(record, "open")) {
        buffer_put_text(out, "  (open)");
    } else if (json_member_number(record, "bytes_up") || json_member_number(record, "bytes_down")) {
        buffer_put_text(out, "  sent ");
        log_view_size((uint64_t)json_member_number(record, "bytes_up"), out);
        buffer_put_text(out, ", got ");
        log_view_size((uint64_t)json_member_number(record, "bytes_down"), out);
    }
    size_t index = 0;
    const json_t *name = NULL;
    json_array_foreach (json_object_get(record, "actions"), index, name)
        buffer_printf(out, "%s%.*s", index ? ", " : "  ", SLICE_ARGS(json_view(name)));
    json_array_foreach (json_object_get(record, "secrets"), index, name)
        buffer_printf(out, "%s%.*s", index ? ", " : "  with ", SLICE_ARGS(json_view(name)));
    json_array_foreach (json_object_get(record, "found"), index, name)
        buffer_printf(out, "%s%.*s", index ? ", " : "  the agent has the real value of ",
                      SLICE_ARGS(json_view(name)));
    if (json_member_text(record, "detail").length)
        buffer_printf(out, "  %.*s", SLICE_ARGS(json_member_text(record, "detail")));
    if (json_member_text(record, "fix").length)
        buffer_printf(out, "; try: %.*s", SLICE_ARGS(json_member_text(record, "fix")));
}

// A traffic record has a character for each byte that the agent sent.
static void put_traffic(const json_t *record, buffer *out) {
    CLEANUP(buffer_free) buffer written = {0};
    put_traffic_as_written(record, &written);
    for (slice rest = buffer_view(&written); rest.length;)
        buffer_put_byte(out, (char)utf8_take(&rest));
}

// A refusal with no escape and no list in it is read without the JSON parser, which would take half the
// time of `log --denied`.
static bool is_simple(slice line) {
    return slice_is(log_member(line, "verdict"), "deny") && !slice_contains(line, '\\') &&
           slice_ends_with(line, SLICE("\"}")) && slice_find(line, SLICE("[\"")) == SLICE_NOWHERE &&
           !log_member(line, "open").length;
}

status log_view_read(slice line, json_t **out) {
    static const char *const texts[] = {"time",   "event", "verdict", "host",
                                        "detail", "fix",   "method",  "path"};
    static const char *const numbers[] = {"port", "status", "bytes_up", "bytes_down"};
    if (!is_simple(line))
        return json_parse(line, out);
    OWNED(json_decref) json_t *record = json_object();
    for (size_t i = 0; i < COUNT(texts); i++) {
        slice text = log_member(line, texts[i]);
        if (json_object_set_new(record, texts[i], json_stringn(text.data, text.length)))
            return json_parse(line, out);
    }
    for (size_t i = 0; i < COUNT(numbers); i++)
        if (json_object_set_new(record, numbers[i], json_integer((json_int_t)log_number(line, numbers[i]))))
            return failure_memory();
    *out = TAKE(record);
    return STATUS_OK;
}

// The members that an event's line leads with, bare. The others follow by name.
static const char *put_subject(const json_t *record, buffer *out) {
    if (json_member_text(record, "answer").length) {
        buffer_printf(out, "  %.*s ", SLICE_ARGS(json_member_text(record, "answer")));
        if (json_member_number(record, "port")) // a signature for git has none, and its rule says so
            put_destination(record, out);
        return "answer,method,host,port,path";
    }
    const char *subject = json_object_get(record, "name") ? "name" : "rule";
    if (json_member_text(record, subject).length)
        buffer_printf(out, "  %.*s", SLICE_ARGS(json_member_text(record, subject)));
    return subject;
}

static bool says_nothing(const json_t *value) {
    return json_is_null(value) || json_is_false(value) ||
           (json_is_string(value) && !json_string_length(value)) ||
           (json_is_array(value) && !json_array_size(value));
}

static void put_event(const json_t *record, buffer *out) {
    buffer_put(out, json_member_text(record, "event"));
    slice shown = slice_of(put_subject(record, out));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)record, name, value) {
        if (slice_list_has(SLICE("v,seq,time,session,event,mac"), slice_of(name)) ||
            slice_list_has(shown, slice_of(name)) || says_nothing(value))
            continue;
        buffer_printf(out, "  %s=", name);
        if (json_is_string(value))
            buffer_put(out, json_view(value));
        else if (json_is_integer(value))
            buffer_printf(out, "%lld", (long long)json_integer_value(value));
        else if (json_is_true(value))
            buffer_put_text(out, "true");
        else if (json_write(value, out))
            return;
    }
}

void log_view_describe(const json_t *record, bool colour, buffer *out) {
    slice verdict = json_member_text(record, "verdict");
    const char *label = "     ", *shade = "0";
    if (slice_is(verdict, "deny")) {
        label = "deny ";
        shade = "31";
    } else if (verdict.length) {
        label = "allow";
        shade = slice_is(json_member_text(record, "reason"), "allowed") ? "32" : "33";
    }
    log_view_time(json_member_text(record, "time"), out);
    buffer_put_text(out, "  ");
    if (colour)
        buffer_printf(out, "\x1b[%sm%s\x1b[0m  ", shade, label);
    else
        buffer_printf(out, "%s  ", label);
    CLEANUP(buffer_free) buffer text = {0};
    (verdict.length ? put_traffic : put_event)(record, &text);
    terminal_escape(buffer_view(&text), out);
}
