#include "approver/panel.h"

#include "base/utf8.h"

// Continued rows are indented, so that an agent's text cannot pose as a row of stile's.
#define INDENT "  "

// Terminals disagree about widths, so all but ASCII is given the most that it could take.
static size_t take_width(slice *text) {
    int32_t character = utf8_take(text);
    return character > 0 && character < 0x80 ? 1 : 2;
}

static size_t width_of(slice text) {
    size_t width = 0;
    while (text.length)
        width += take_width(&text);
    return width;
}

void panel_end_row(panel *self) {
    if (!self->column)
        return;
    buffer_put_text(&self->text, "\r\n");
    self->rows++;
    self->column = 0;
}

static void continue_below(panel *self) {
    panel_end_row(self);
    buffer_put_text(&self->text, INDENT);
    self->column = strlen(INDENT);
}

// Takes what fits on this row, and at least one character.
static slice take_fitting(panel *self, slice *text) {
    slice rest = *text;
    self->column += take_width(&rest);
    for (slice ahead = rest; ahead.length; rest = ahead) {
        size_t width = take_width(&ahead);
        if (self->column + width >= self->columns)
            break;
        self->column += width;
    }
    return slice_take(text, text->length - rest.length);
}

void panel_put_whole(panel *self, const char *style, slice text) {
    if (self->column && self->column + 1 + width_of(text) >= self->columns) {
        continue_below(self);
    } else if (self->column) {
        buffer_put_byte(&self->text, ' ');
        self->column++;
    }
    while (text.length) {
        slice part = take_fitting(self, &text);
        if (style && self->colour)
            buffer_printf(&self->text, "\x1b[%sm%.*s\x1b[0m", style, SLICE_ARGS(part));
        else
            buffer_put(&self->text, part);
        if (text.length)
            continue_below(self);
    }
}

void panel_put_words(panel *self, const char *style, slice text) {
    for (slice word; (word = slice_next_word(&text)).length;)
        panel_put_whole(self, style, word);
}

void panel_keep_last(panel *self, size_t rows) {
    for (; self->rows > rows; self->rows--) {
        slice rest = buffer_view(&self->text);
        slice_cut(&rest, '\n');
        buffer_consume(&self->text, buffer_length(&self->text) - rest.length);
    }
}

void panel_free(panel *self) {
    buffer_free(&self->text);
}
