#include "proxy/actions/git_commands.h"

#include "base/ascii.h"
#include "base/utf8.h"

enum { LENGTH_DIGITS = 4, PACKET_MAX = 65520, SHA1_DIGITS = 40, SHA256_DIGITS = 64 };

// Gives an empty `line` for a flush, and STATUS_WAITING if the packet is not all there.
static status take_packet(slice *rest, slice *line) {
    if (rest->length < LENGTH_DIGITS)
        return STATUS_WAITING;
    size_t length = 0;
    for (size_t i = 0; i < LENGTH_DIGITS; i++) {
        if (ascii_hex_value(rest->data[i]) < 0)
            return STATUS_INVALID;
        length = length * 16 + (size_t)ascii_hex_value(rest->data[i]);
    }
    if ((length && length <= LENGTH_DIGITS) || length > PACKET_MAX)
        return STATUS_INVALID;
    if (rest->length < length)
        return STATUS_WAITING;
    *line = slice_after(slice_take(rest, size_max(length, LENGTH_DIGITS)), LENGTH_DIGITS);
    return STATUS_OK;
}

void git_put_packet(slice text, buffer *out) {
    buffer_printf(out, "%04zx", text.length + LENGTH_DIGITS);
    buffer_put(out, text);
}

bool git_commands_are_whole(slice start, size_t *length) {
    for (slice rest = slice_after(start, *length), line;;) {
        status result = take_packet(&rest, &line);
        if (result)
            return result != STATUS_WAITING;
        *length = start.length - rest.length;
        if (!line.length)
            return true;
    }
}

static bool suits_a_ref(char c) {
    return (uint8_t)c > ' ' && !slice_contains(SLICE("\x7f~^:?*[\\"), c);
}

bool git_is_ref_name(slice text) {
    if (!slice_starts_with(text, SLICE("refs/")) || text.length > REF_MAX || !slice_all(text, suits_a_ref) ||
        !utf8_is_valid(text) || slice_ends_with(text, SLICE("/")) || slice_ends_with(text, SLICE(".")) ||
        slice_find(text, SLICE("..")) != SLICE_NOWHERE || slice_find(text, SLICE("@{")) != SLICE_NOWHERE)
        return false;
    while (text.length) {
        slice part = slice_cut(&text, '/');
        if (!part.length || part.data[0] == '.' || slice_ends_with(part, SLICE(".lock")))
            return false;
    }
    return true;
}

static bool is_hex(char c) {
    return ascii_hex_value(c) >= 0;
}

static bool is_zero(char c) {
    return c == '0';
}

static bool is_object_id(slice text) {
    return (text.length == SHA1_DIGITS || text.length == SHA256_DIGITS) && slice_all(text, is_hex);
}

bool git_id_may_mean(slice id, git_verb verb) {
    return !is_object_id(id) || slice_all(id, is_zero) == (verb == GIT_DELETE);
}

static status malformed(void) {
    return failure(STATUS_INVALID, "its list of refs is not as git writes one");
}

static status read_command(slice line, request_action model, action_reading *out) {
    slice before = slice_cut(&line, ' '), after = slice_cut(&line, ' ');
    if (!is_object_id(before) || after.length != before.length || !is_object_id(after))
        return malformed();
    if (!git_is_ref_name(line))
        return failure(STATUS_INVALID, "it names a ref that is not valid, or is over %d bytes", REF_MAX);
    model.git = slice_all(after, is_zero) ? GIT_DELETE : GIT_PUSH;
    model.ref = line;
    return action_list_add(&out->actions, model);
}

static slice without_line_feed(slice line) {
    line.length -= slice_ends_with(line, SLICE("\n"));
    return line;
}

// A signed push has its commands in a certificate, between a blank line and the signature. A server joins the
// packets before it looks for those, so each packet must be one line, and nothing else may look like a
// command.
static status read_certificate(slice *rest, request_action model, action_reading *out) {
    enum { HEADER, COMMANDS, SIGNATURE } part = HEADER;
    for (slice line; take_packet(rest, &line) == STATUS_OK;) {
        if (slice_find_byte(line, '\n') != line.length - 1 || !line.length || slice_contains(line, '\0'))
            break;
        line = without_line_feed(line);
        if (slice_is(line, "push-cert-end"))
            return STATUS_OK;
        if (part == COMMANDS && slice_starts_with(line, SLICE("-----BEGIN ")))
            part = SIGNATURE;
        if (part == COMMANDS)
            TRY(read_command(line, model, out));
        else if (slice_contains(line, ' ') && is_object_id(slice_head(line, slice_find_byte(line, ' '))))
            break;
        if (part == HEADER && !line.length)
            part = COMMANDS;
    }
    return malformed();
}

static void note_capabilities(slice words, action_reading *out) {
    for (slice word; (word = slice_next_word(&words)).length;) {
        if (slice_is(word, "report-status") || slice_is(word, "report-status-v2"))
            out->reply = REPLY_AS_GIT_REPORT;
        out->has_side_band |= slice_is(word, "side-band-64k");
    }
}

status git_commands_read(slice body, request_action model, action_reading *out) {
    size_t before = out->actions.count;
    for (slice line; take_packet(&body, &line) == STATUS_OK;) {
        if (!line.length)
            return out->actions.count > before ? STATUS_OK : malformed();
        slice capabilities = without_line_feed(line);
        line = slice_cut(&capabilities, '\0');
        note_capabilities(capabilities, out);
        if (slice_is(line, "push-cert"))
            TRY(read_certificate(&body, model, out));
        else if (!slice_skip(&line, SLICE("shallow ")))
            TRY(read_command(line, model, out));
        else if (!is_object_id(line))
            break;
    }
    return malformed();
}
