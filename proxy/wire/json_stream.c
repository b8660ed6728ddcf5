#include "proxy/wire/json_stream.h"

#include "base/ascii.h"
#include "proxy/wire/json_string.h"

static status malformed(void) {
    return failure(STATUS_INVALID, "its body is not sound JSON");
}

// How many bytes of `text`, which starts within a string, are surely of that string. They end with its quote
// if `*has_ended`, and never within an escape's first two bytes.
static size_t measure_string(slice text, bool *has_ended) {
    size_t end = json_string_find_end(text);
    *has_ended = end < text.length;
    return *has_ended ? end + 1 : end - json_string_ends_in_escape(text);
}

static bool is_in_object(const json_stream *self) {
    return self->is_object[(self->depth - 1) / 8] >> (self->depth - 1) % 8 & 1;
}

static void end_value(json_stream *self) {
    self->expects = self->depth ? EXPECT_COMMA : EXPECT_VALUE;
}

static status take_string(json_stream *self, slice *input, json_token *out) {
    bool has_ended = false, is_key = self->expects == EXPECT_KEY || self->expects == EXPECT_FIRST_KEY;
    slice unseen = slice_after(slice_head(*input, JSON_STREAM_TOKEN_MAX), 1 + self->measured);
    self->measured += measure_string(unseen, &has_ended);
    if (!has_ended && input->length < JSON_STREAM_TOKEN_MAX)
        return STATUS_WAITING;
    *out = (json_token){is_key ? TOKEN_KEY : TOKEN_STRING, slice_take(input, 1 + self->measured), !has_ended};
    self->measured = 0;
    self->is_in_string = !has_ended;
    if (is_key)
        self->expects = EXPECT_COLON;
    else
        end_value(self);
    return STATUS_OK;
}

static bool suits_a_word(char c) {
    return ascii_is_alphanumeric(c) || c == '-' || c == '+' || c == '.';
}

// A number or a literal. Nothing can hide in one, so its spelling is left to the origin.
static status take_word(json_stream *self, slice *input, json_token *out) {
    size_t length = 0;
    while (length < input->length && length <= JSON_STREAM_TOKEN_MAX && suits_a_word(input->data[length]))
        length++;
    if (!length || !self->depth || length > JSON_STREAM_TOKEN_MAX)
        return malformed();
    if (length == input->length)
        return STATUS_WAITING;
    *out = (json_token){TOKEN_WORD, .text = slice_take(input, length)};
    end_value(self);
    return STATUS_OK;
}

static status take_opening(json_stream *self, slice *input, json_token *out) {
    if (self->depth == JSON_STREAM_DEPTH_MAX)
        return failure(STATUS_TOO_LARGE, "its JSON is nested more than %d deep", JSON_STREAM_DEPTH_MAX);
    bool is_object = input->data[0] == '{';
    uint8_t *bits = &self->is_object[self->depth / 8], bit = (uint8_t)(1U << self->depth % 8);
    *bits = is_object ? *bits | bit : *bits & (uint8_t)~bit;
    self->depth++;
    self->expects = is_object ? EXPECT_FIRST_KEY : EXPECT_FIRST_VALUE;
    *out = (json_token){is_object ? TOKEN_OBJECT : TOKEN_ARRAY, .text = slice_take(input, 1)};
    return STATUS_OK;
}

static status take_closing(json_stream *self, slice *input, json_token *out) {
    if ((self->expects != EXPECT_COMMA && self->expects != EXPECT_FIRST_KEY &&
         self->expects != EXPECT_FIRST_VALUE) ||
        is_in_object(self) != (input->data[0] == '}'))
        return malformed();
    self->depth--;
    end_value(self);
    *out = (json_token){TOKEN_END, .text = slice_take(input, 1)};
    return STATUS_OK;
}

static status take_token(json_stream *self, slice *input, json_token *out) {
    char first = input->data[0];
    if (first == '}' || first == ']')
        return take_closing(self, input, out);
    if (self->expects == EXPECT_COLON || self->expects == EXPECT_COMMA)
        return malformed();
    // A text that is one string could be decoded twice.
    if (first == '"' && self->depth)
        return take_string(self, input, out);
    if (self->expects == EXPECT_KEY || self->expects == EXPECT_FIRST_KEY)
        return malformed();
    return first == '{' || first == '[' ? take_opening(self, input, out) : take_word(self, input, out);
}

status json_stream_next(json_stream *self, slice *input, json_token *out) {
    if (self->is_in_string) {
        bool has_ended = false;
        slice_take(input, measure_string(*input, &has_ended));
        self->is_in_string = !has_ended;
    }
    for (; input->length && !self->is_in_string; slice_take(input, 1)) {
        char next = input->data[0];
        if (next == ':' && self->expects == EXPECT_COLON)
            self->expects = EXPECT_VALUE;
        else if (next == ',' && self->expects == EXPECT_COMMA)
            self->expects = is_in_object(self) ? EXPECT_KEY : EXPECT_VALUE;
        else if (next != ' ' && next != '\n' && next != '\r' && next != '\t')
            return take_token(self, input, out);
    }
    return STATUS_WAITING;
}

bool json_stream_is_whole(const json_stream *self) {
    return !self->depth;
}
