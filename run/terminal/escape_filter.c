#include "run/terminal/escape_filter.h"

#include "base/ascii.h"

enum { ENQUIRY = 0x05, CANCEL = 0x18, SUBSTITUTE = 0x1a, ESCAPE = 0x1b, DELETE = 0x7f };
// Room for an inline image.
enum { SEQUENCE_MAX = 16 << 20 };

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

// U+0080 to U+009F start sequences in some terminals and not in others. They become no-break spaces.
static char without_c1(char before, char byte) {
    if (before == '\xc2' && is_continuation(byte) && (unsigned char)byte < 0xa0)
        return '\xa0';
    return byte;
}

static bool is_plain(char byte) {
    return byte != ESCAPE && byte != ENQUIRY && (unsigned char)byte < 0x80;
}

static size_t character_length(char first) {
    unsigned char byte = (unsigned char)first;
    return byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;
}

static void start_sequence(escape_filter *self) {
    buffer_clear(&self->held);
    buffer_put_byte(&self->held, ESCAPE);
    self->within = WITHIN_ESCAPE;
    self->string_escape = false;
}

// Each of the next three functions returns whether it consumed the byte.
static bool add_to_character(escape_filter *self, char byte) {
    if (self->within == WITHIN_CHARACTER && !is_continuation(byte)) {
        self->complete = true;
        return false;
    }
    self->last_text = without_c1(self->last_text, byte);
    buffer_put_byte(&self->held, self->last_text);
    slice held = buffer_view(&self->held);
    self->within = WITHIN_CHARACTER;
    self->complete = !self->utf8 || held.length >= character_length(held.data[0]);
    return true;
}

static bool add_to_sequence(escape_filter *self, char byte) {
    if (byte < ' ' || (unsigned char)byte >= DELETE) {
        buffer_clear(&self->held);
        self->within = WITHIN_TEXT;
        return false;
    }
    bool first = buffer_length(&self->held) == 1;
    buffer_put_byte(&self->held, byte);
    if (first && byte == '[')
        self->within = WITHIN_CONTROL;
    else if (first && slice_contains(SLICE("]PX^_"), byte))
        self->within = WITHIN_STRING;
    else
        self->complete = byte >= (self->within == WITHIN_CONTROL ? '@' : '0');
    return true;
}

static bool add_to_string(escape_filter *self, char byte) {
    slice held = buffer_view(&self->held);
    bool escaped = self->string_escape;
    if (escaped && byte != '\\' && !escape_is_passthrough(held)) {
        start_sequence(self);
        return false;
    }
    if (byte == CANCEL || byte == SUBSTITUTE) {
        buffer_clear(&self->held);
        self->within = WITHIN_TEXT;
        self->string_escape = false;
        return true;
    }
    bool bell_ends = !held.length || held.data[1] == ']';
    self->complete = escaped ? byte == '\\' : byte == '\a' && bell_ends;
    self->string_escape = byte == ESCAPE && !escaped;
    if (held.length)
        buffer_put_byte(&self->held, without_c1(held.data[held.length - 1], byte));
    return true;
}

static bool add(escape_filter *self, char byte) {
    if (self->within == WITHIN_STRING)
        return add_to_string(self, byte);
    if (self->within == WITHIN_ESCAPE || self->within == WITHIN_CONTROL)
        return add_to_sequence(self, byte);
    if (self->within == WITHIN_CHARACTER || (byte != ESCAPE && byte != ENQUIRY))
        return add_to_character(self, byte);
    if (byte == ESCAPE)
        start_sequence(self);
    // ENQ is left out. All it does is to make the terminal type its answerback text.
    return true;
}

slice escape_filter_next(escape_filter *self, slice *input) {
    self->held.ceiling = SEQUENCE_MAX;
    for (;;) {
        if (self->complete) {
            buffer_clear(&self->held);
            self->complete = false;
            self->within = WITHIN_TEXT;
        }
        size_t plain = 0;
        while (self->within == WITHIN_TEXT && plain < input->length && is_plain(input->data[plain]))
            plain++;
        if (plain)
            self->last_text = input->data[plain - 1];
        if (plain || !input->length)
            return slice_take(input, plain);
        slice_take(input, add(self, input->data[0]));
        if (self->complete && buffer_length(&self->held))
            return buffer_view(&self->held);
    }
}

void escape_filter_free(escape_filter *self) {
    buffer_free(&self->held);
}

int escape_command_number(slice piece) {
    if (!slice_skip(&piece, SLICE("\x1b]")))
        return -1;
    size_t digits = 0;
    while (digits < piece.length && ascii_is_digit(piece.data[digits]))
        digits++;
    uint64_t number = 0;
    return slice_to_number(slice_head(piece, digits), INT16_MAX, &number) ? (int)number : -1;
}

bool escape_is_passthrough(slice piece) {
    return slice_starts_with(piece, SLICE("\x1bPtmux;"));
}

static bool is_parameter(char byte) {
    return ascii_is_digit(byte) || byte == ';' || byte == ':';
}

static bool is_silent_control(slice body) {
    char final = body.data[body.length - 1];
    slice parameters = slice_head(body, body.length - 1);
    slice finals = SLICE("@ABCDEFGHIJKLMPSTXZ`abdefghlmrsu");
    if (slice_skip(&parameters, SLICE("?")))
        finals = SLICE("hlJK");
    else if (slice_skip(&parameters, SLICE(">")) || slice_skip(&parameters, SLICE("<")))
        finals = SLICE("mu");
    else if (slice_ends_with(body, SLICE(" q")) || slice_is(body, "!p")) // the cursor's shape; a soft reset
        return slice_all(slice_head(body, body.length - 2), is_parameter);
    return slice_all(parameters, is_parameter) && slice_contains(finals, final);
}

bool escape_may_get_reply(slice piece) {
    // Titles, the working directory, links, notifications and prompt marks.
    static const int silent_commands[] = {0, 1, 2, 7, 8, 9, 133};
    int number = escape_command_number(piece);
    for (size_t i = 0; i < COUNT(silent_commands); i++)
        if (number == silent_commands[i])
            return false;
    if (!slice_skip(&piece, SLICE("\x1b")))
        return false;
    if (slice_skip(&piece, SLICE("[")))
        return !is_silent_control(piece);
    return !slice_contains(SLICE("()*+#78=>DEHMc\\"), piece.data[0]);
}
