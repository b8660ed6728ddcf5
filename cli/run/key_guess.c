#include "cli/run/key_guess.h"

#include "base/ascii.h"
#include "base/names/server_kind.h"
#include "base/os/file.h"
#include "base/pattern.h"
#include "vault/secret/admission.h"
#include "vault/secret/sample_key.h"

#include <unistd.h>

enum { KEY_SHORTEST = 8 };

static const unsigned char formats[] = {
#include "conf/key-patterns.txt.inc"
};

// What stands before the host. People leave an @ unescaped in it, as when a user's name is a mail address.
static slice find_login(slice login_and_server) {
    slice server = login_and_server;
    slice_cut(&server, '@');
    server = slice_next_word(&server);
    slice_cut_last(&server, '@');
    return slice_head(login_and_server,
                      server.length ? (size_t)(server.data - login_and_server.data) - 1 : 0);
}

// As in postgres://user:password@host, or in a parameter. A reference such as ${PASSWORD} is none.
static slice find_url_password(slice rest, size_t shortest) {
    size_t parameter = size_min(slice_find(rest, SLICE("?password=")), slice_find(rest, SLICE("&password=")));
    if (parameter != SLICE_NOWHERE && server_kind_of_url(rest)) {
        slice tail = slice_after(rest, parameter + strlen("?password=")), password = slice_cut(&tail, '&');
        if (password.length >= shortest && password.data[0] != '$')
            return password;
    }
    for (size_t scheme; (scheme = slice_find(rest, SLICE("://"))) != SLICE_NOWHERE;) {
        rest = slice_after(rest, scheme + 3);
        slice password = find_login(slice_head(rest, slice_find_byte(rest, '/')));
        slice_cut(&password, ':');
        if (password.length >= shortest && password.data[0] != '$')
            return password;
    }
    return SLICE("");
}

// People leave an @ or a / unescaped in a database's password, so all up to the last @ counts.
static slice find_password(slice value, size_t shortest) {
    slice found = find_url_password(value, shortest), rest = value;
    if (!server_kind_of_url(value) ||
        (found.length && slice_find(value, SLICE("password=")) != SLICE_NOWHERE))
        return found;
    slice login = slice_after(slice_cut_last(&rest, '@'), slice_find(value, SLICE("://")) + 3);
    slice_cut(&login, ':');
    return login.length >= shortest && login.data[0] != '$' &&
                   slice_find(login, SLICE("?user=")) == SLICE_NOWHERE
               ? login
               : found;
}

static bool names_a_key(slice word) {
    // These end longer words too, as in PGPASSWORD and npm's _authToken.
    static const char *const endings[] = {"APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"};
    for (size_t i = 0; i < COUNT(endings); i++) {
        size_t length = strlen(endings[i]);
        if (word.length >= length && slice_is_any_case(slice_after(word, word.length - length), endings[i]))
            return true;
    }
    return slice_list_has(SLICE("KEY,PASS,PAT,CREDENTIALS"), word);
}

static slice last_word(slice name) {
    slice word = name;
    while (name.length)
        word = slice_cut(&name, '_');
    return word;
}

// A name such as API_KEY_FILE is about a key, and holds none.
static bool has_keys_name(slice name) {
    if (slice_starts_with(name, SLICE("GIT_CONFIG_")) ||
        slice_list_has(SLICE("FILE,PATH,DIR,URL,URI,ENDPOINT,SOURCE,NAME,HELPER,COMMAND,CMD,TTL,MS,LIMIT"),
                       last_word(name)))
        return false;
    while (name.length)
        if (names_a_key(slice_cut(&name, '_')))
            return true;
    return false;
}

// As where the password is also the user's name. `part` lies within `text`.
static bool is_repeated(slice text, slice part) {
    return part.length &&
           slice_find(slice_after(text, slice_find(text, part) + part.length), part) != SLICE_NOWHERE;
}

key_use key_guess_use(slice name, slice value) {
    if (text_is_connection_string(value))
        return KEY_FOR_DATABASE;
    const server_kind *spoken = server_kind_of_url(value);
    slice password = spoken ? find_password(value, 1) : value;
    if (!spoken && slice_find(value, SLICE("://")) != SLICE_NOWHERE)
        return KEY_FOR_HTTP;
    spoken = spoken ? spoken : server_kind_of_password(name);
    if (!spoken && !variable_names_database(name))
        return KEY_FOR_HTTP;
    return (spoken && spoken != SERVER_POSTGRES) || is_repeated(value, password) ||
                   admit_password(password, SECRET_VALUE_SHORT)
               ? KEY_NEVER_SWAPPED
               : KEY_FOR_DATABASE;
}

bool key_guess_is_likely(slice name, slice value) {
    slice password = find_password(value, KEY_SHORTEST);
    if (key_guess_use(name, value) != KEY_FOR_HTTP &&
        sample_key_is_usual_password(password.length ? password : value))
        return false;
    return value.length >= KEY_SHORTEST && value.data[0] != '/' &&
           !slice_starts_with(name, SLICE("GIT_CONFIG_")) &&
           (has_keys_name(name) || password.length || server_kind_of_password(name) ||
            text_is_connection_string(value)) &&
           !sample_key_is_in(name, value);
}

slice key_guess_find_password(slice url) {
    return find_password(url, 1);
}

void key_guess_find_pattern(slice source, const slice *texts, size_t count, key_visitor *visit,
                            void *context) {
    OWNED(pattern_free) pattern *format = NULL;
    status made = pattern_new(source, PATTERN_ANYWHERE, &format);
    for (const slice *text = texts; text < texts + count; text++) {
        for (size_t at = 0; at < text->length;) {
            slice key = {0};
            status found = made ? made : pattern_find(format, *text, at, &key);
            if (found == STATUS_NOT_FOUND)
                break;
            key = found ? slice_after(*text, at) : key;
            visit(context, key);
            at = size_max(at + 1, (size_t)(key.data - text->data) + key.length);
        }
    }
}

void key_guess_find_formats(slice text, key_visitor *visit, void *context) {
    for (slice lines = slice_bytes(formats, sizeof formats); lines.length;) {
        slice line = slice_cut(&lines, '\n'), name = slice_next_word(&line), start = slice_next_word(&line);
        if (name.length && name.data[0] != '#' && slice_find(text, start) != SLICE_NOWHERE)
            key_guess_find_pattern(slice_trim(line), &text, 1, visit, context);
    }
}

static void note_found(void *found, slice key) {
    (void)key;
    *(bool *)found = true;
}

static bool has_known_format(slice value) {
    bool found =
        slice_starts_with(value, SLICE("eyJ")) && slice_find(value, SLICE(".eyJ")) != SLICE_NOWHERE; // a JWT
    key_guess_find_formats(value, note_found, &found);
    return found;
}

// A key in base64 may start with a slash, so a path must start with a folder that exists.
static bool is_path(slice value) {
    if (slice_starts_with(value, SLICE("~/")) || slice_starts_with(value, SLICE("./")) ||
        slice_starts_with(value, SLICE("../")))
        return true;
    file_path top;
    if (!slice_skip(&value, SLICE("/")))
        return false;
    slice first = slice_cut(&value, '/');
    return first.length && !file_path_format(&top, "/%.*s", SLICE_ARGS(first)) && access(top.text, F_OK) == 0;
}

static bool is_switch(slice value) {
    return slice_list_has(SLICE("true,false,yes,no,on,off,none"), value) ||
           (value.length < 4 && slice_all(value, ascii_is_digit));
}

// direnv and its like keep a packed copy of each variable that they have set.
static bool is_known_to_hold_keys(slice name) {
    return slice_list_has(SLICE("DIRENV_DIFF,__MISE_DIFF,__MISE_SESSION,__shadowenv_data,BW_SESSION"),
                          name) ||
           slice_starts_with(name, SLICE("OP_SESSION_"));
}

// As in a header, or a database's connection string.
static bool has_labelled_key(slice value) {
    OWNED(pattern_free) pattern *label = NULL;
    return (slice_contains(value, '=') || slice_contains(value, ':')) &&
           (pattern_new(SLICE("(?i)(authorization|api-key): *\\S|(^|[; ])(password|pwd|accountkey)=[^;$ ]"),
                        PATTERN_ANYWHERE, &label) ||
            pattern_find(label, value, 0, &(slice){0}) != STATUS_NOT_FOUND);
}

bool key_guess_is_possible(slice name, slice value) {
    return is_known_to_hold_keys(name) || has_known_format(value) || find_password(value, 1).length ||
           has_labelled_key(value) || key_guess_is_named(name, value);
}

bool key_guess_is_named(slice name, slice value) {
    if (is_path(value) || is_switch(value))
        return false;
    slice last = last_word(name);
    // PWD alone is the working directory.
    bool ends_as_key = names_a_key(last) || (last.length < name.length &&
                                             slice_list_has(SLICE("PWD,AUTH,DSN,COOKIE,WEBHOOK"), last));
    // MAX_TOKENS is a count.
    ends_as_key |= slice_list_has(SLICE("KEYS,SECRETS,PASSWORDS,TOKENS"), last) &&
                   value.length >= KEY_SHORTEST && !slice_all(value, ascii_is_digit);
    return ends_as_key || (value.length >= KEY_SHORTEST && has_keys_name(name));
}
