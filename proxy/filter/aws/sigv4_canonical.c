#include "proxy/filter/aws/sigv4_canonical.h"

#include "base/arena.h"
#include "base/ascii.h"
#include "base/encoding.h"

typedef struct {
    slice name, value;
    size_t rank; // orders those of one name, before their values do
} entry;

static int compare_slices(slice a, slice b) {
    size_t shared = size_min(a.length, b.length);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    int order = compare_slices(a->name, b->name);
    if (!order)
        order = (a->rank > b->rank) - (a->rank < b->rank);
    return order ? order : compare_slices(a->value, b->value);
}

// Escapes `text` in the one way that AWS does, whichever way it came.
static status put_escaped_afresh(slice text, buffer *out) {
    CLEANUP(buffer_free) buffer plain = {0};
    percent_decode(text, &plain);
    percent_encode(buffer_view(&plain), out);
    return buffer_status(&plain);
}

// An object's key may have empty segments and dots, so S3 keeps them.
static status put_s3_path(slice path, buffer *out) {
    for (size_t slash; (slash = slice_find_byte(path, '/')) != SLICE_NOWHERE;) {
        TRY(put_escaped_afresh(slice_head(path, slash), out));
        buffer_put_byte(out, '/');
        path = slice_after(path, slash + 1);
    }
    return put_escaped_afresh(path, out);
}

// Services other than S3 resolve empty and dot segments, and percent-encode the path a second time.
static void put_usual_path(slice path, buffer *out) {
    size_t root = buffer_length(out);
    bool ends_in_slash = slice_ends_with(path, SLICE("/"));
    while (path.length) {
        slice segment = slice_cut(&path, '/');
        if (slice_is(segment, "..")) {
            slice so_far = buffer_view(out);
            size_t end = so_far.length;
            while (end > root && so_far.data[--end] != '/')
                continue;
            buffer_truncate(out, end);
        } else if (segment.length && !slice_is(segment, ".")) {
            buffer_put_byte(out, '/');
            percent_encode(segment, out);
        }
    }
    if (ends_in_slash || buffer_length(out) == root)
        buffer_put_byte(out, '/');
}

static status copy_query_word(arena *memory, slice text, slice *out) {
    CLEANUP(buffer_free) buffer plain = {0}, escaped = {0};
    form_decode(text, &plain);
    TRY(buffer_status(&plain));
    percent_encode(buffer_view(&plain), &escaped);
    TRY(buffer_status(&escaped));
    return arena_copy(memory, buffer_view(&escaped), out);
}

static status put_query(arena *memory, slice query, buffer *out) {
    size_t most = 1, count = 0;
    for (size_t i = 0; i < query.length; i++)
        most += query.data[i] == '&';
    entry *entries = arena_allocate(memory, most * sizeof *entries);
    if (!entries)
        return failure_memory();
    while (query.length) {
        slice parameter = slice_cut(&query, '&');
        if (!parameter.length)
            continue;
        entries[count].rank = 0;
        TRY(copy_query_word(memory, slice_cut(&parameter, '='), &entries[count].name));
        TRY(copy_query_word(memory, parameter, &entries[count++].value));
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%.*s=%.*s", i ? "&" : "", SLICE_ARGS(entries[i].name),
                      SLICE_ARGS(entries[i].value));
    return STATUS_OK;
}

static status copy_lower(arena *memory, slice text, slice *out) {
    char *copy = arena_allocate(memory, text.length + 1);
    if (!copy)
        return failure_memory();
    for (size_t i = 0; i < text.length; i++)
        copy[i] = ascii_lower(text.data[i]);
    *out = slice_bytes(copy, text.length);
    return STATUS_OK;
}

static void put_single_spaced(slice value, buffer *out) {
    buffer_put(out, slice_next_word(&value));
    for (slice word; (word = slice_next_word(&value)).length;) {
        buffer_put_byte(out, ' ');
        buffer_put(out, word);
    }
}

static status put_fields(arena *memory, const sigv4_request *request, buffer *names, buffer *out) {
    size_t count = request->field_count;
    entry *entries = arena_allocate(memory, (count + 1) * sizeof *entries);
    if (!entries)
        return failure_memory();
    for (size_t i = 0; i < count; i++) {
        entries[i] = (entry){.value = request->fields[i].value, .rank = i};
        TRY(copy_lower(memory, request->fields[i].name, &entries[i].name));
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        if (i && slice_equal(entries[i].name, entries[i - 1].name)) {
            buffer_put_byte(out, ',');
        } else {
            buffer_printf(names, "%s%.*s", i ? ";" : "", SLICE_ARGS(entries[i].name));
            buffer_printf(out, "\n%.*s:", SLICE_ARGS(entries[i].name));
        }
        put_single_spaced(entries[i].value, out);
    }
    return buffer_status(names);
}

status sigv4_canonical(const sigv4_request *request, bool is_s3, buffer *names, buffer *out) {
    CLEANUP(arena_free) arena memory = {0};
    slice query = request->target, path = slice_cut(&query, '?');
    buffer_printf(out, "%.*s\n", SLICE_ARGS(request->method));
    if (is_s3)
        TRY(put_s3_path(path, out));
    else
        put_usual_path(path, out);
    buffer_put_byte(out, '\n');
    TRY(put_query(&memory, query, out));
    TRY(put_fields(&memory, request, names, out));
    buffer_printf(out, "\n\n%s\n%.*s", buffer_text(names), SLICE_ARGS(request->payload));
    return buffer_status(out);
}
