#include "reader/process/git_config.h"

#include "base/ascii.h"

static char take(git_config *self) {
    return (char)(self->rest.length ? slice_take(&self->rest, 1).data[0] : '\n');
}

static slice take_name(git_config *self) {
    size_t length = 0;
    while (length < self->rest.length &&
           (ascii_is_alphanumeric(self->rest.data[length]) || self->rest.data[length] == '-'))
        length++;
    return slice_take(&self->rest, length);
}

static void read_section(git_config *self) {
    self->section = take_name(self);
    bool quoted = false;
    for (char c; (c = take(self)) != '\n' && (quoted || c != ']');) {
        quoted ^= c == '"';
        if (c == '\\')
            take(self);
    }
}

static void read_escape(git_config *self) {
    slice_skip(&self->rest, SLICE("\r"));
    char c = take(self);
    if (c != '\n')
        buffer_put_byte(&self->value, (char)(c == 'n' ? '\n' : c == 't' ? '\t' : c));
}

static void read_value(git_config *self) {
    buffer_clear(&self->value);
    bool started = false, quoted = false;
    size_t without_blanks = 0;
    for (char c; (c = take(self)) != '\n';) {
        bool blank = !quoted && (ascii_is_blank(c) || c == '\r');
        if (!quoted && (c == '#' || c == ';')) {
            slice_cut(&self->rest, '\n');
            break;
        }
        if (!started)
            started = c == '=';
        else if (c == '"')
            quoted = !quoted;
        else if (c == '\\')
            read_escape(self);
        else if (!blank || buffer_length(&self->value))
            buffer_put_byte(&self->value, c);
        if (!blank)
            without_blanks = buffer_length(&self->value);
    }
    buffer_truncate(&self->value, without_blanks);
}

bool git_config_next(git_config *self) {
    while (self->rest.length) {
        self->name = take_name(self);
        if (self->name.length) {
            read_value(self);
            return true;
        }
        char c = take(self);
        if (c == '[')
            read_section(self);
        else if (c == '#' || c == ';')
            slice_cut(&self->rest, '\n');
    }
    return false;
}

void git_config_free(git_config *self) {
    buffer_free(&self->value);
}
