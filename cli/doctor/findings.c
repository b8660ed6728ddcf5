#include "cli/doctor/findings.h"

#include "cli/output.h"

static const char *const words[] = {"ok", "failed", "blocked", "open", "unknown"};

// Past the end if there is none.
static size_t place_of(const json_t *self, const char *check) {
    size_t at = 0;
    while (at < json_array_size(self) &&
           !slice_is(json_member_text(json_array_get(self, at), "check"), check))
        at++;
    return at;
}

void findings_set(json_t *self, const char *check, finding result, const char *fix, const char *format, ...) {
    CLEANUP(buffer_free) buffer detail = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&detail, format, arguments);
    va_end(arguments);
    json_t *row = json_pack("{ss,ss,so,ss?}", "check", check, "result", words[result], "detail",
                            json_from_slice(buffer_view(&detail)), "fix", fix);
    size_t at = place_of(self, check);
    if (at < json_array_size(self) ? json_array_set_new(self, at, row) : json_array_append_new(self, row))
        abort();
}

status findings_attach(json_t *self, const char *check, const char *name, json_t *value) {
    return json_object_set(json_array_get(self, place_of(self, check)), name, value) ? failure_memory()
                                                                                     : STATUS_OK;
}

bool findings_have(const json_t *self, const char *check, finding result) {
    return slice_is(json_member_text(json_array_get(self, place_of(self, check)), "result"), words[result]);
}

size_t findings_count(const json_t *self, finding result) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(self); i++)
        count += slice_is(json_member_text(json_array_get(self, i), "result"), words[result]);
    return count;
}

static void print_row(const json_t *row) {
    slice result = json_member_text(row, "result"), fix = json_member_text(row, "fix");
    if (slice_is(result, words[FINDING_OPEN]))
        result = SLICE("OPEN");
    if (slice_is(result, words[FINDING_FAILED]))
        result = SLICE("FAILED");
    output_line("%-8.*s %-12.*s %.*s", SLICE_ARGS(result), SLICE_ARGS(json_member_text(row, "check")),
                SLICE_ARGS(json_member_text(row, "detail")));
    if (fix.length)
        output_line("%21s fix: %.*s", "", SLICE_ARGS(fix));
}

status findings_print(const json_t *self, bool as_json) {
    for (size_t i = 0; i < json_array_size(self); i++) {
        if (as_json)
            TRY(output_json(json_incref(json_array_get(self, i))));
        else
            print_row(json_array_get(self, i));
    }
    return STATUS_OK;
}
