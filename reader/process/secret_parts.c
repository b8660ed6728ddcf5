// The values in files of names and values, whatever their syntax: .env, INI, JSON, YAML, TOML or .netrc.
#include "reader/process/secret_parts.h"

#include "base/ascii.h"
#include "base/encoding.h"

enum { TOKEN_RUN_MIN = 16, WORDS_MAX = 20, NAME_MAX_LENGTH = 128, PGPASS_FIELDS = 4 };

static bool has_any(slice name, slice words, bool at_end) {
    while (words.length) {
        slice word = slice_cut(&words, ',');
        if (at_end ? slice_ends_with(name, word) : slice_find(name, word) != SLICE_NOWHERE)
            return true;
    }
    return false;
}

typedef enum { NAME_PLAIN, NAME_PUBLIC, NAME_SECRET } name_kind;

static name_kind kind_of(slice name) {
    char lower[NAME_MAX_LENGTH];
    name = slice_after(name, name.length - size_min(name.length, sizeof lower));
    for (size_t i = 0; i < name.length; i++)
        lower[i] = ascii_lower(name.data[i]);
    name.data = lower;
    if (has_any(name, SLICE("public,publishable,expir,certificate,fingerprint"), false) ||
        has_any(name, SLICE("_id,-id,clientid,accountid,_path,_file,_type,_name,sha,commit"), true))
        return NAME_PUBLIC;
    bool is_secret = has_any(name, SLICE("secret,token,pass,credential,apikey"), false) ||
                     has_any(name, SLICE("key,auth,pwd,salt,cookie"), true);
    return is_secret ? NAME_SECRET : NAME_PLAIN;
}

static bool is_of_words(char c) {
    return ascii_is_lower(c) || c == '-' || c == '_' || c == ' ' || c == '.';
}

// "changeme", a path, or a reference to something else.
static bool is_ordinary(slice value) {
    return (value.length < WORDS_MAX && slice_all(value, is_of_words)) || slice_all(value, ascii_is_digit) ||
           slice_starts_with(value, SLICE("your")) || slice_starts_with(value, SLICE("${")) ||
           slice_contains(SLICE("<{~."), value.data[0]) ||
           (value.data[0] == '/' && slice_contains(value, '.'));
}

// A long run of letters with digits among them, which no name of a model or a host has.
static bool is_token(slice value) {
    for (size_t i = 0, run = 0, digits = 0; i < value.length; i++) {
        run = ascii_is_alphanumeric(value.data[i]) ? run + 1 : 0;
        digits = run ? digits + ascii_is_digit(value.data[i]) : 0;
        if (run >= TOKEN_RUN_MIN && digits > 1 && digits < run)
            return true;
    }
    return false;
}

static void add_parts(slice value, buffer *out) {
    // Only a JWT's signature is guarded. Its header and claims can be the same in other tokens, and
    // in its stand-in.
    while (slice_starts_with(value, SLICE("eyJ")) && slice_contains(value, '.'))
        slice_cut(&value, '.');
    if (value.length < SECRET_PART_MIN || is_ordinary(value))
        return;
    for (size_t left = (value.length - 1) / SECRET_PART_MAX + 1; left; left--) {
        slice part = slice_take(&value, value.length / left);
        buffer_printf(out, "%.*s\n", SLICE_ARGS(part));
    }
}

static void add_login(slice login, buffer *out) {
    slice password = login, user = slice_cut(&password, ':');
    add_parts(password.length || !is_token(user) ? password : user, out);
}

// Whether what looks like HOST:PORT is a user and the start of a password that has an unescaped /.
static bool is_cut_short(slice authority) {
    slice user = slice_cut_last(&authority, ':');
    return user.length && user.data[0] != '[' && !(authority.length && slice_all(authority, ascii_is_digit));
}

// Adds the secret parts of a URL: its password, and a path or query that is a key, as a webhook's is.
static void add_url(slice url, name_kind kind, buffer *out) {
    slice whole = url, query = url, path = slice_cut(&query, '?'), authority = slice_cut(&url, '/');
    // Of several @, the last ends a login that has one unescaped, and the first if a list or a query follows.
    slice login = slice_cut_last(&authority, '@');
    if (slice_contains(login, '@'))
        add_login(slice_head(login, slice_find_byte(login, '@')), out);
    add_login(login, out);
    size_t next_at = slice_find_byte(url, '@');
    if (next_at != SLICE_NOWHERE && is_cut_short(authority))
        add_login(slice_head(whole, whole.length - url.length + next_at), out);
    for (slice_cut(&path, '/'); path.length && kind != NAME_PUBLIC;) {
        slice segment = slice_cut(&path, '/');
        if (is_token(segment))
            add_parts(segment, out);
    }
    while (query.length && kind != NAME_PUBLIC) {
        slice value = slice_cut(&query, '&'), name = slice_cut(&value, '=');
        value = value.length ? value : name;
        if (is_token(value))
            add_parts(value, out);
    }
}

static status add_value(slice name, slice value, buffer *out) {
    CLEANUP(buffer_free) buffer decoded = {0}, unused = {0};
    // Kubernetes keeps PEM in base64.
    if (slice_starts_with(value, SLICE("LS0tLS1CRUdJTi")) && base64_decode(value, &decoded))
        return secret_parts_of_keys(buffer_view(&decoded), out, &unused);
    name_kind kind = kind_of(name);
    size_t scheme = slice_find(value, SLICE("://"));
    if (scheme != SLICE_NOWHERE)
        add_url(slice_after(value, scheme + 3), kind, out);
    else if (kind == NAME_SECRET || (kind == NAME_PLAIN && is_token(value)))
        add_parts(value, out);
    return STATUS_OK;
}

static bool is_separator(char c) {
    return ascii_is_blank(c) || slice_contains(SLICE(",:={}[]"), c);
}

// A quoted string, or a bare word. One that follows "=" runs to a blank, and any other stops at "=" too.
static slice take_token(slice *line) {
    bool is_value = false;
    for (; line->length && is_separator(line->data[0]); slice_take(line, 1))
        is_value |= line->data[0] == '=';
    char first = (char)(line->length ? line->data[0] : ' ');
    if (first == '"' || first == '\'') {
        slice_take(line, 1);
        return slice_cut(line, first);
    }
    size_t length = 0;
    while (length < line->length && !ascii_is_blank(line->data[length]) &&
           (is_value || line->data[length] != '='))
        length++;
    slice word = slice_take(line, length);
    word.length -= slice_ends_with(word, SLICE(":"));
    return word;
}

// host:port:database:user:password
static bool is_pgpass(slice line, slice *password) {
    *password = line;
    for (int i = 0; i < PGPASS_FIELDS; i++)
        if (slice_contains(slice_cut(password, ':'), '='))
            return false;
    return password->length && slice_all(line, ascii_is_visible) && !slice_contains(line, '"');
}

// Whether the line has an OpenSSH public key: a key type, then base64.
static bool has_public_key(slice line) {
    for (slice type = SLICE(""), word; (word = slice_next_word(&line)).length; type = word)
        if (slice_starts_with(word, SLICE("AAAA")) && has_any(type, SLICE("ssh-,ecdsa-"), false) &&
            !slice_ends_with(type, SLICE(":")))
            return true;
    return false;
}

static status add_line(slice line, buffer *out) {
    slice name = SLICE("");
    if (has_public_key(line))
        return STATUS_OK;
    if (is_pgpass(line, &name)) {
        add_parts(name, out);
        return STATUS_OK;
    }
    for (name = SLICE(""); line.length;) {
        slice token = take_token(&line);
        TRY(add_value(name, token, out));
        name = token;
    }
    return STATUS_OK;
}

status secret_parts_find(slice text, buffer *out) {
    CLEANUP(buffer_free) buffer lines = {0}, rest = {0};
    // JSON and .env files write a key's line ends as escapes.
    while (text.length) {
        buffer_put(&lines, slice_take(&text, slice_find(text, SLICE("\\n"))));
        buffer_put_text(&lines, slice_skip(&text, SLICE("\\n")) ? "\n" : "");
    }
    TRY(buffer_status(&lines));
    TRY(secret_parts_of_keys(buffer_view(&lines), out, &rest));
    for (text = buffer_view(&rest); text.length;)
        for (slice line = slice_cut(&text, '\n'); line.length;) // a NUL ends a line too
            TRY(add_line(slice_trim(slice_cut(&line, '\0')), out));
    return buffer_status(out);
}
