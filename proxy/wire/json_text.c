#include "proxy/wire/json_text.h"

#include "base/ascii.h"
#include "base/json.h"
#include "proxy/wire/json_string.h"

#define BYTE_ORDER_MARK SLICE("\xef\xbb\xbf")

static bool is_word_character(char c) {
    return ascii_is_alphanumeric(c) || c == '-' || c == '+' || c == '.';
}

static bool is_space(char c) {
    return ascii_is_blank(c) || c == '\r' || c == '\n';
}

// A string that never ends gives 1: its quote alone.
static size_t string_length(slice text) {
    size_t end = 1 + json_string_find_end(slice_after(text, 1));
    return end < text.length ? end + 1 : 1;
}

// Empty at the end.
static slice take_token(slice *rest) {
    while (rest->length && is_space(rest->data[0]))
        slice_take(rest, 1);
    if (rest->length && rest->data[0] == '"')
        return slice_take(rest, string_length(*rest));
    size_t length = 0;
    while (length < rest->length && is_word_character(rest->data[length]))
        length++;
    return slice_take(rest, size_max(length, 1));
}

static bool is_mark(slice token, char mark) {
    return token.length == 1 && token.data[0] == mark;
}

static bool is_string(slice token) {
    return token.length > 1 && token.data[0] == '"';
}

static bool opens(slice token) {
    return is_mark(token, '{') || is_mark(token, '[');
}

static bool closes(slice token) {
    return is_mark(token, '}') || is_mark(token, ']');
}

// `awaited` has the closing bracket of each container that is open.
static char innermost(const buffer *awaited) {
    slice all = buffer_view(awaited);
    if (!all.length)
        return '\0';
    return all.data[all.length - 1];
}

// Takes a key, if one is due, and the first token of a value. Empty if they are not there.
static slice take_member(slice *rest, char closer) {
    if (closer == '}' && !(is_string(take_token(rest)) && is_mark(take_token(rest), ':')))
        return SLICE("");
    slice token = take_token(rest);
    return opens(token) || is_string(token) || slice_all(token, is_word_character) ? token : SLICE("");
}

status json_text_check(slice text) {
    CLEANUP(buffer_free) buffer awaited = {0};
    slice rest = text;
    slice_skip(&rest, BYTE_ORDER_MARK);
    for (slice token; (token = take_member(&rest, innermost(&awaited))).length;) {
        if (opens(token)) {
            buffer_put_byte(&awaited, is_mark(token, '{') ? '}' : ']');
            TRY(buffer_status(&awaited));
            slice ahead = rest;
            if (!closes(take_token(&ahead)))
                continue;
        }
        for (token = take_token(&rest); closes(token) && is_mark(token, innermost(&awaited));
             token = take_token(&rest))
            buffer_truncate(&awaited, buffer_length(&awaited) - 1);
        if (!buffer_length(&awaited) && !token.length)
            return STATUS_OK;
        if (!buffer_length(&awaited) || !is_mark(token, ','))
            break;
    }
    return failure(STATUS_INVALID, "it is not JSON at byte %zu", text.length - rest.length);
}

static void skip_container(slice *rest) {
    for (size_t depth = 1; depth && rest->length;) {
        slice token = take_token(rest);
        depth = depth + opens(token) - closes(token);
    }
}

// A container that has been entered.
typedef struct {
    bool is_array;
    size_t count, pointer_length;
} level;

typedef struct {
    slice rest;
    buffer pointer, key;
    level *levels;
    size_t depth;
} walk;

static void walk_free(walk *self) {
    buffer_free(&self->pointer);
    buffer_free(&self->key);
    free(self->levels);
}

static status enter_container(walk *self, bool is_array) {
    level *levels = reallocarray(self->levels, self->depth + 1, sizeof *levels);
    if (!levels)
        return failure_memory();
    self->levels = levels;
    levels[self->depth++] = (level){is_array, 0, buffer_length(&self->pointer)};
    return STATUS_OK;
}

// Points at the member that starts with `token`, and gives the first token of its value.
static slice point_at_member(walk *self, slice token) {
    level *parent = &self->levels[self->depth - 1];
    buffer_truncate(&self->pointer, parent->pointer_length);
    buffer_put_byte(&self->pointer, '/');
    if (parent->is_array) {
        buffer_put_number(&self->pointer, parent->count++);
        return token;
    }
    buffer_truncate(&self->key, 0);
    json_text_unquote(token, &self->key);
    slice key = buffer_view(&self->key);
    for (size_t i = 0; i < key.length; i++) {
        char c = key.data[i];
        buffer_put(&self->pointer, c == '~' ? SLICE("~0") : c == '/' ? SLICE("~1") : slice_bytes(&c, 1));
    }
    take_token(&self->rest); // the colon
    return take_token(&self->rest);
}

status json_text_walk(slice text, json_text_visitor *visit, void *context) {
    CLEANUP(walk_free) walk self = {.rest = text};
    slice_skip(&self.rest, BYTE_ORDER_MARK);
    for (slice token; (token = take_token(&self.rest)).length;) {
        self.depth -= self.depth && closes(token);
        if (closes(token) || is_mark(token, ','))
            continue;
        if (self.depth)
            token = point_at_member(&self, token);
        TRY(buffer_status(&self.key));
        TRY(buffer_status(&self.pointer));
        bool enter = false;
        TRY(visit(context, buffer_view(&self.pointer), token, &enter));
        if (opens(token) && enter)
            TRY(enter_container(&self, is_mark(token, '[')));
        else if (opens(token))
            skip_container(&self.rest);
    }
    return STATUS_OK;
}

void json_text_unquote(slice token, buffer *out) {
    OWNED(json_decref) json_t *parsed = NULL;
    if (slice_contains(token, '\\'))
        parsed = json_loadb(token.data, token.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    buffer_put(out, parsed ? json_view(parsed) : slice_after(slice_head(token, token.length - 1), 1));
}

void json_text_quote(slice text, buffer *out) {
    buffer_put_byte(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        if (c == '"' || c == '\\')
            buffer_put_byte(out, '\\');
        if ((uint8_t)c < ' ')
            buffer_printf(out, "\\u%04x", (unsigned)c);
        else
            buffer_put_byte(out, c);
    }
    buffer_put_byte(out, '"');
}
