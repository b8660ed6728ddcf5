#include "reader/process/key_parts.h"

#include "base/ascii.h"

enum { OPAQUE_LEAST = 20, OPAQUE_RUN = 12, ARGUMENT_LEAST = 8 };

static bool suits_a_name(char c) {
    return ascii_is_alphanumeric(c) || c == '_' || c == '-';
}

static bool suits_a_variable(char c) {
    return ascii_is_upper(c) || ascii_is_digit(c) || c == '_';
}

static bool suits_a_word(char c) {
    return (uint8_t)c > ' ' && !slice_contains(SLICE("\"'\\"), c);
}

static bool ends_a_word(char c) {
    return !suits_a_word(c);
}

static bool suits_a_server(char c) {
    return !slice_contains(SLICE("/?#"), c);
}

// The ways in which agents, shells and stile itself name a value that is kept elsewhere.
static bool is_reference(slice text) {
    static const char *const marks[] = {"${", "$(", "{env:", "{file:", "{{"};
    for (size_t i = 0; i < COUNT(marks); i++)
        if (slice_find(text, slice_of(marks[i])) != SLICE_NOWHERE)
            return true;
    return slice_skip(&text, SLICE("$")) && slice_all(text, suits_a_variable);
}

// Whether it looks drawn at random, as a UUID does and a row of words does not.
static bool is_opaque(slice text) {
    bool has_digit = false, has_letter = false;
    size_t run = 0, longest = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        if (!suits_a_name(c) && !slice_contains(SLICE("=+%"), c))
            return false;
        has_digit |= ascii_is_digit(c);
        has_letter |= ascii_is_lower(c) || ascii_is_upper(c);
        run = ascii_is_alphanumeric(c) ? run + 1 : 0;
        longest = size_max(longest, run);
    }
    return text.length >= OPAQUE_LEAST && longest >= OPAQUE_RUN && has_digit && has_letter;
}

static void give(slice value, key_part about, const key_part_handler *handler) {
    if (value.length && !is_reference(value))
        handler->take(handler->context, about, value);
}

typedef struct {
    slice scheme, password, server, path, query;
} url_parts;

static bool split_url(slice text, url_parts *out) {
    *out = (url_parts){.scheme = slice_take(&text, slice_find(text, SLICE("://")))};
    if (!slice_skip(&text, SLICE("://")) || !slice_all(out->scheme, suits_a_word) ||
        slice_contains(out->scheme, '='))
        return false;
    out->server = slice_take_while(&text, suits_a_server);
    slice user = slice_cut_last(&out->server, '@');
    // With no password, the user's name may be a token.
    out->password = user;
    if (!is_opaque(user))
        slice_cut(&out->password, ':');
    out->query = slice_cut(&text, '#');
    out->path = slice_cut(&out->query, '?');
    return true;
}

static bool is_web(const url_parts *url) {
    return slice_list_has(SLICE("https,http,wss,ws"), url->scheme);
}

static void put_origin(const url_parts *url, buffer *out) {
    buffer_printf(out, "%.*s://%.*s", SLICE_ARGS(url->scheme), SLICE_ARGS(url->server));
}

void key_parts_get_origin(slice text, buffer *out) {
    url_parts url;
    if (split_url(text, &url) && is_web(&url))
        put_origin(&url, out);
}

static void give_url(slice text, url_parts url, key_part about, const key_part_handler *handler) {
    CLEANUP(buffer_free) buffer origin = {0};
    put_origin(&url, &origin);
    key_part part = {CANDIDATE_ADDRESS, about.is_sent_by_agent, about.name, buffer_view(&origin),
                     .is_percent_encoded = true};
    if (about.name.length)
        handler->take(handler->context, part, slice_head(text, 0));
    part.kind = CANDIDATE_CERTAIN;
    give(url.password, part, handler);
    part.place = SLICE("path");
    for (slice segment; is_web(&url) && url.path.length;)
        if (is_opaque(segment = slice_cut(&url.path, '/')))
            give(segment, part, handler);
    part.place = SLICE("query");
    while (url.query.length) {
        slice value = slice_cut(&url.query, '&');
        part.field = slice_cut(&value, '=');
        part.kind = is_opaque(value) ? CANDIDATE_CERTAIN : CANDIDATE_POSSIBLE;
        give(value, part, handler);
    }
}

// As in a header, or in JSON that a variable holds.
static bool give_bearer_tokens(slice text, key_part about, const key_part_handler *handler) {
    bool has_any = false;
    about.kind = CANDIDATE_CERTAIN;
    for (size_t at; (at = slice_find(text, SLICE("Bearer "))) != SLICE_NOWHERE; has_any = true) {
        text = slice_trim(slice_after(text, at + strlen("Bearer ")));
        give(slice_take_while(&text, suits_a_word), about, handler);
    }
    return has_any;
}

// "NAME: VALUE", where the name has a dash or is Authorization. A password may have a colon too.
static bool give_header_line(slice text, key_part about, const key_part_handler *handler) {
    about.field = slice_take_while(&text, suits_a_name);
    bool is_header = slice_list_has(SLICE("authorization,cookie"), about.field) ||
                     (slice_contains(about.field, '-') && slice_starts_with(text, SLICE(": ")));
    if (!is_header || !slice_skip(&text, SLICE(":")))
        return false;
    key_parts_of_header(text, about, handler);
    return true;
}

void key_parts_of_header(slice text, key_part about, const key_part_handler *handler) {
    slice value = slice_trim(text), rest = value, scheme = slice_take_while(&rest, suits_a_name);
    bool is_login = slice_list_has(SLICE("authorization,cookie"), about.field);
    if (slice_starts_with(rest, SLICE(" ")) && (is_login || slice_is_any_case(scheme, "bearer"))) {
        value = slice_trim(rest);
        is_login = true;
    }
    about.kind = is_login || is_opaque(value) ? CANDIDATE_CERTAIN : CANDIDATE_POSSIBLE;
    about.place = SLICE("header");
    give(value, about, handler);
}

void key_parts_of_value(slice text, key_part about, const key_part_handler *handler) {
    while (text.length && (uint8_t)text.data[0] <= ' ')
        slice_take(&text, 1);
    while (text.length && (uint8_t)text.data[text.length - 1] <= ' ')
        text.length--;
    url_parts url;
    slice lines = text;
    if (split_url(text, &url) && !slice_contains(url.server, ';'))
        give_url(text, url, about, handler);
    else if (give_header_line(slice_cut(&lines, '\n'), about, handler))
        while (lines.length)
            give_header_line(slice_cut(&lines, '\n'), about, handler);
    else if (!give_bearer_tokens(text, about, handler))
        give(text, about, handler);
}

// An option such as --sort-key has a key's name too, so its value must be of some length.
static void give_word(slice word, slice before, bool is_in_line, const key_part_handler *handler) {
    slice value = word, name = slice_take_while(&value, suits_a_name);
    // Docker takes --env=NAME=VALUE.
    if (slice_is(name, "--env") && slice_skip(&value, SLICE("=")))
        name = slice_take_while(&value, suits_a_name);
    if (!name.length || !slice_skip(&value, SLICE("=")) || !value.length || value.data[0] == '=') {
        bool is_options = slice_starts_with(before, SLICE("-")) && slice_all(before, suits_a_name);
        name = is_options ? before : SLICE("");
        value = slice_starts_with(word, SLICE("-")) ? slice_head(word, 0) : word;
    }
    bool is_short = is_in_line ? value.length < OPAQUE_LEAST
                               : value.length < ARGUMENT_LEAST && slice_starts_with(name, SLICE("-")) &&
                                     !slice_ends_with(name, SLICE("password"));
    if (!is_short)
        key_parts_of_value(value, (key_part){.name = name}, handler);
}

static void give_line(slice text, const key_part_handler *handler) {
    for (slice before = {0}; slice_take_while(&text, ends_a_word), text.length;) {
        slice word = slice_take_while(&text, suits_a_word);
        if (slice_is(before, "Bearer") && word.length >= OPAQUE_LEAST)
            give(word, (key_part){.kind = CANDIDATE_CERTAIN}, handler);
        else if (slice_ends_with(before, SLICE("=")) ||
                 slice_ends_with(before, SLICE(":"))) // and then a quote
            give(word.length < OPAQUE_LEAST ? slice_head(word, 0) : word,
                 (key_part){.name = slice_head(before, before.length - 1)}, handler);
        else
            give_word(word, before, true, handler);
        before = word;
    }
}

void key_parts_of_argument(slice text, slice before, slice url, const key_part_handler *handler) {
    slice rest = text, name = slice_take_while(&rest, suits_a_variable);
    bool is_variable =
        name.length && slice_starts_with(rest, SLICE("=")) && !slice_is(before, "-c") && before.length;
    if (slice_list_has(SLICE("--header,--headers,-H"), before) && slice_contains(text, ':')) {
        key_part about = {.url = url, .field = slice_trim(slice_cut(&text, ':'))};
        key_parts_of_header(text, about, handler);
    } else if (slice_all(text, suits_a_word) || is_variable) {
        give_word(text, before, false, handler);
    } else {
        give_line(text, handler);
    }
}
