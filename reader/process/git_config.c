#include "reader/process/git_config.h"

#include "base/ascii.h"
#include "base/pack.h"

static char take(slice *rest) {
    return (char)(rest->length ? slice_take(rest, 1).data[0] : '\n');
}

static slice take_name(slice *rest) {
    size_t length = 0;
    while (length < rest->length && (ascii_is_alphanumeric(rest->data[length]) || rest->data[length] == '-'))
        length++;
    return slice_take(rest, length);
}

// Either [section "subsection"], or the older [section.subsection], which has no upper case.
static void read_subsection(slice *rest, buffer *out) {
    bool is_dotted = slice_skip(rest, SLICE(".")), quoted = false;
    for (char c; (c = take(rest)) != '\n' && (quoted || c != ']');) {
        if (c == '"')
            quoted = !quoted;
        else if (quoted)
            buffer_put_byte(out, (char)(c == '\\' ? take(rest) : c));
        else if (is_dotted)
            buffer_put_byte(out, ascii_lower(c));
    }
}

static void read_escape(slice *rest, buffer *out) {
    slice_skip(rest, SLICE("\r"));
    char c = take(rest);
    if (c != '\n')
        buffer_put_byte(out, (char)(c == 'n' ? '\n' : c == 't' ? '\t' : c == 'b' ? '\b' : c));
}

// A name with no "=" means true.
static void read_value(slice *rest, buffer *out) {
    bool started = false, quoted = false;
    size_t without_blanks = 0;
    for (char c; (c = take(rest)) != '\n';) {
        bool blank = !quoted && (ascii_is_blank(c) || c == '\r');
        if (!quoted && (c == '#' || c == ';')) {
            slice_cut(rest, '\n');
            break;
        }
        if (!started)
            started = c == '=';
        else if (c == '"')
            quoted = !quoted;
        else if (c == '\\')
            read_escape(rest, out);
        else if (!blank || buffer_length(out))
            buffer_put_byte(out, c);
        if (!blank)
            without_blanks = buffer_length(out);
    }
    buffer_truncate(out, without_blanks);
    if (!started)
        buffer_put_text(out, "true");
}

status git_config_pack(slice text, buffer *out) {
    CLEANUP(buffer_free) buffer value = {0};
    for (slice rest = text; rest.length;) {
        size_t start = text.length - rest.length;
        while (rest.length && ascii_is_blank(rest.data[0]))
            take(&rest);
        bool is_header = slice_skip(&rest, SLICE("["));
        slice name = take_name(&rest);
        buffer_clear(&value);
        if (is_header) {
            read_subsection(&rest, &value);
            slice_skip(&rest, SLICE("\n"));
        } else if (name.length) {
            read_value(&rest, &value);
        } else {
            if (slice_contains(SLICE("#;"), take(&rest)))
                slice_cut(&rest, '\n');
            continue;
        }
        TRY(buffer_status(&value));
        pack_number(out, 1, is_header);
        pack_number(out, 4, start);
        pack_number(out, 4, text.length - rest.length - start);
        pack_slice(out, name);
        pack_slice(out, buffer_view(&value));
    }
    return STATUS_OK;
}
