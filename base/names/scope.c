#include "base/names/scope.h"

#include "base/arena.h"
#include "base/ascii.h"
#include "base/names/glob.h"
#include "base/names/path_reading.h"
#include "base/suggest.h"

enum { PATTERN_MAX = 1024 };

static bool is_method_character(char c) {
    return ascii_is_alphanumeric(c) || c == '-' || c == '_';
}

// Any method may be named, but a slip in a common one would leave a deny rule with nothing to deny.
static status check_method(slice method) {
    static const char *const common[] = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"};
    if (!method.length || !slice_all(method, is_method_character))
        return failure(STATUS_INVALID, "methods are words with commas between, like GET,HEAD");
    suggestion near = {.typed = method};
    for (size_t i = 0; i < COUNT(common); i++)
        suggest_offer(&near, common[i]);
    if (near.best && near.distance)
        return failure(STATUS_INVALID, "unknown method \"%.*s\"; did you mean %s?", SLICE_ARGS(method),
                       near.best);
    return STATUS_OK;
}

static status replace_text(char **field, slice text) {
    char *copy = text_copy(text);
    if (!copy)
        return failure_memory();
    free(*field);
    *field = copy;
    return STATUS_OK;
}

status scope_set_methods(scope *self, slice list) {
    CLEANUP(buffer_free) buffer methods = {0};
    do {
        slice method = slice_trim(slice_cut(&list, ','));
        TRY(check_method(method));
        if (slice_list_has(buffer_view(&methods), method))
            continue;
        buffer_put_text(&methods, buffer_length(&methods) ? "," : "");
        for (size_t i = 0; i < method.length; i++)
            buffer_put_byte(&methods, ascii_upper(method.data[i]));
    } while (list.length);
    TRY(buffer_status(&methods));
    return replace_text(&self->methods, buffer_view(&methods));
}

static bool is_pattern_character(char c) {
    return (ascii_is_visible(c) || (uint8_t)c >= 0x80) && c != '?' && c != '#' && c != '\\';
}

status scope_set_path(scope *self, slice pattern) {
    if (!slice_starts_with(pattern, SLICE("/")) || pattern.length > PATTERN_MAX)
        return failure(STATUS_INVALID,
                       "a path starts with a slash, like /repos/acme/**, and has at most %d bytes",
                       PATTERN_MAX);
    if (!slice_all(pattern, is_pattern_character))
        return failure(STATUS_INVALID,
                       "a path has no query, fragment, backslash or space; write a space as %%20");
    if (path_climbs(pattern))
        return failure(STATUS_INVALID, "a path cannot have a \"..\" segment; write where it leads");
    TRY(glob_check_segments(pattern));
    return replace_text(&self->path, pattern);
}

bool scope_is_everything(const scope *self) {
    return !self->methods && !self->path;
}

static bool has_method(slice list, slice method, match_purpose purpose) {
    // HEAD runs the same code as GET at most origins.
    if (purpose == MATCH_TO_RESTRICT)
        return slice_list_has(list, method) ||
               (slice_is_any_case(method, "HEAD") && slice_list_has(list, SLICE("GET")));
    while (list.length)
        if (slice_equal(slice_cut(&list, ','), method))
            return true;
    return false;
}

// An origin that rewrites the path would rewrite the path that the owner meant too, so both take each step.
typedef struct {
    slice pattern, path;
} reading;

typedef struct {
    reading items[SCOPE_READINGS_MAX];
    size_t count;
    buffer scratch;
    arena memory;
} reading_set;

static void reading_set_free(reading_set *self) {
    buffer_free(&self->scratch);
    arena_free(&self->memory);
}

// False if there is no room for a new reading.
static bool add_reading(reading_set *self, reading from, path_step *step) {
    buffer_clear(&self->scratch);
    step(from.pattern, &self->scratch);
    size_t split = buffer_length(&self->scratch);
    step(from.path, &self->scratch);
    slice both = buffer_view(&self->scratch);
    for (size_t i = 0; i < self->count; i++)
        if (slice_equal(self->items[i].pattern, slice_head(both, split)) &&
            slice_equal(self->items[i].path, slice_after(both, split)))
            return true;
    if (self->scratch.failed || self->count == SCOPE_READINGS_MAX || arena_copy(&self->memory, both, &both))
        return false;
    self->items[self->count++] = (reading){slice_head(both, split), slice_after(both, split)};
    return true;
}

static bool add_next_readings(reading_set *self, reading from, match_purpose purpose) {
    static path_step *const steps[] = {path_decode,           path_decode_segments, path_fold_unicode,
                                       path_turn_backslashes, path_drop_parameters, path_cut_short,
                                       path_trim_segments,    path_merge_slashes};
    bool plain = path_is_plain(from.pattern) && path_is_plain(from.path);
    for (size_t i = 0; !plain && i < COUNT(steps); i++)
        if (!add_reading(self, from, steps[i]))
            return false;
    return purpose == MATCH_TO_GRANT || add_reading(self, from, path_drop_final_slash);
}

static bool has_one_reading(slice path) {
    return path_is_plain(path) && !slice_ends_with(path, SLICE("/"));
}

bool scope_path_matches(slice pattern, slice path, match_purpose purpose) {
    path = slice_cut(&path, '?');
    // One reading of the path can decide: for a restriction, any that is in scope, and for a grant, any that
    // is not. A doubtful path is decided the same way: restricted, and not granted.
    bool settled = purpose == MATCH_TO_RESTRICT;
    if (!slice_starts_with(path, SLICE("/")))
        return settled;
    if (has_one_reading(path) && has_one_reading(pattern))
        return glob_has_path(pattern, path, purpose);
    CLEANUP(reading_set_free) reading_set readings = {.items = {{pattern, path}}, .count = 1};
    for (size_t i = 0; i < readings.count; i++) {
        reading each = readings.items[i];
        if (path_climbs(each.path) || glob_has_path(each.pattern, each.path, purpose) == settled ||
            !add_next_readings(&readings, each, purpose))
            return settled;
    }
    return !settled;
}

bool scope_visit_readings(slice path, size_t most, void (*visit)(slice reading, void *context),
                          void *context) {
    if (!slice_starts_with(path, SLICE("/")))
        return false;
    CLEANUP(reading_set_free) reading_set readings = {.items = {{SLICE("/"), path}}, .count = 1};
    for (size_t i = 0; i < readings.count; i++)
        if (i == most || path_climbs(readings.items[i].path) ||
            !add_next_readings(&readings, readings.items[i], MATCH_TO_RESTRICT))
            return false;
    for (size_t i = 0; i < readings.count; i++)
        visit(readings.items[i].path, context);
    return true;
}

bool scope_path_matches_any(const char *patterns, slice path, match_purpose purpose) {
    for (slice rest = slice_of(patterns); rest.length;)
        if (scope_path_matches(slice_cut(&rest, ' '), path, purpose))
            return true;
    return false;
}

bool scope_has(const scope *self, slice method, slice path, match_purpose purpose) {
    return (!self->methods || has_method(slice_of(self->methods), method, purpose)) &&
           (!self->path || scope_path_matches(slice_of(self->path), path, purpose));
}

static bool is_literal(char c) {
    return ascii_is_alphanumeric(c) || slice_contains(SLICE("/-._~@:+"), c);
}

status scope_set_request(scope *self, slice method, slice override, slice path) {
    path = slice_cut(&path, '?');
    if (override.length || !slice_all(method, ascii_is_upper) || !slice_all(path, is_literal) ||
        scope_set_methods(self, method) || scope_set_path(self, path) ||
        !scope_has(self, method, path, MATCH_TO_GRANT))
        return failure(STATUS_REFUSED, "no rule can name exactly this request");
    return STATUS_OK;
}

void scope_free(scope *self) {
    free(self->methods);
    free(self->path);
    *self = (scope){0};
}
