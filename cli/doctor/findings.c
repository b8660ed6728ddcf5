#include "cli/doctor/findings.h"

#include "cli/output.h"

static const char *const words[] = {"ok", "failed", "blocked", "open", "unknown"};

void findings_set(json_t *self, const char *check, finding result, const char *fix, const char *format, ...) {
    CLEANUP(buffer_free) buffer detail = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&detail, format, arguments);
    va_end(arguments);
    json_t *row = json_pack("{ss,ss,so,ss?}", "check", check, "result", words[result], "detail",
                            json_from_slice(buffer_view(&detail)), "fix", fix);
    size_t count = json_array_size(self), at = 0;
    while (at < count && !slice_is(json_member_text(json_array_get(self, at), "check"), check))
        at++;
    if (at < count ? json_array_set_new(self, at, row) : json_array_append_new(self, row))
        abort();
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
