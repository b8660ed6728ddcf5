#include "cli/command_line/labelled.h"

#include "base/ascii.h"
#include "base/buffer.h"

enum { DEPTH_MAX = 8, NAME_LONGEST = 64 };

// Short flags that take a password only after a certain word.
static const struct {
    const char *after, *flag;
    bool is_joined; // the password follows it at once, and never as the next word
} password_flags[] = {
    {"mysql,mysqladmin,mysqldump,mariadb,mariadb-dump", "-p", true},
    {"sshpass,login,mongo,mongosh", "-p", false},
    {"redis-cli", "-a", false},
};

// One list of words: the arguments, or those of a script within one.
typedef struct {
    key_visitor *visit;
    void *context;
    unsigned depth;
    slice previous;  // without its quotes
    bool has_shell;  // one was named, and only flags have followed
    bool is_setting; // `previous` came after `set` or `config` and any flags, as in `npm config set NAME
                     // VALUE`
    unsigned active; // a bit for each of password_flags whose word has come
} word_list;

static bool is_quote(char c) {
    return c == '"' || c == '\'' || c == '\\';
}

static bool is_name(char c) {
    return ascii_is_word(c) || c == '-' || c == '.';
}

static bool is_flag_name(char c) {
    return ascii_is_lower(c) || c == '-';
}

static bool separates(char c) {
    return ascii_is_blank(c) || c == '\n' || c == '\r';
}

// Removes and returns the bytes at the end that pass the test, up to `most`.
static slice take_last(slice *text, bool (*test)(char), size_t most) {
    slice whole = *text;
    while (text->length && whole.length - text->length < most && test(text->data[text->length - 1]))
        text->length--;
    return slice_after(whole, text->length);
}

static slice unquoted(slice word) {
    slice_take_while(&word, is_quote);
    take_last(&word, is_quote, SIZE_MAX);
    return word;
}

// Removes a quoted text from the start, and gives what is between the quotes. False if none starts there. A
// script within double quotes writes its own as \".
static bool take_quoted(slice *text, slice *within) {
    slice rest = *text, quote = slice_take(&rest, slice_starts_with(rest, SLICE("\\\"")) ? 2 : 1);
    if (!quote.length || !is_quote(quote.data[0]) || slice_is(quote, "\\"))
        return false;
    for (size_t at = 0; at < rest.length; at++) {
        if (slice_starts_with(slice_after(rest, at), quote)) {
            *within = slice_head(rest, at);
            *text = slice_after(rest, at + quote.length);
            return true;
        }
        at += rest.data[at] == '\\' && quote.data[0] != '\'';
    }
    return false;
}

// As a shell splits a script, but the word keeps its quotes. An operator, or the comma of a list, ends a word
// only before a blank.
static slice take_word(slice *script) {
    slice_take_while(script, separates);
    while (slice_skip(script, SLICE("\\\n")))
        slice_take_while(script, separates);
    slice word = *script, within;
    while (script->length && !separates(script->data[0]))
        if (!take_quoted(script, &within))
            slice_take(script, script->data[0] == '\\' ? 2 : 1);
    word.length -= script->length;
    word.length -=
        word.length > 1 && (slice_ends_with(word, SLICE(";")) || slice_ends_with(word, SLICE(",")));
    return word;
}

// Judges `api-key` and `apiKey` as the variable API_KEY.
static bool is_label(slice name, slice value) {
    char spelled[2 * NAME_LONGEST];
    size_t length = 0;
    slice_skip(&name, SLICE("-H")); // a header that is joined to its flag
    for (size_t i = 0; i < size_min(name.length, NAME_LONGEST); i++) {
        if (i && ascii_is_lower(name.data[i - 1]) && ascii_is_upper(name.data[i]))
            spelled[length++] = '_';
        spelled[length++] = (char)(ascii_is_alphanumeric(name.data[i]) ? name.data[i] : '_');
    }
    slice variable = {spelled, length}, last = variable;
    last = take_last(&last, ascii_is_alphanumeric, SIZE_MAX);
    // With the last test, a password is found even if it looks like a path or a switch.
    return slice_list_has(SLICE("authorization,bearer,cookie,auth,pw,pwd,sig,signature"), last) ||
           key_guess_is_named(variable, value) || key_guess_is_named(variable, SLICE("x"));
}

// Where nothing else shows the end of a value, it is all the rest of the word.
static slice take_value(slice *rest, slice before_name) {
    slice value = slice_trim(*rest), within;
    if (take_quoted(&value, &within) && (!value.length || slice_contains(SLICE(",;} "), value.data[0]))) {
        *rest = value;
        return within;
    }
    bool in_query = slice_ends_with(before_name, SLICE("?")) || slice_ends_with(before_name, SLICE("&"));
    value = slice_trim(slice_take(rest, in_query ? slice_find_byte(*rest, '&') : SIZE_MAX));
    // A quote that opened before the name is no part of the value.
    if (before_name.length && is_quote(before_name.data[before_name.length - 1]))
        value.length -= slice_ends_with(value, slice_after(before_name, before_name.length - 1));
    return value;
}

// A URL ends where the next one starts, so that a word with many is read only once.
static void find_url_password(const word_list *self, slice word, size_t colon) {
    slice before = slice_head(word, colon);
    take_last(&before, is_name, NAME_LONGEST);
    size_t start = colon + strlen("://");
    size_t length = size_min(slice_find(slice_after(word, start), SLICE("://")), word.length);
    slice url = slice_after(slice_head(word, start + length), before.length);
    self->visit(self->context, key_guess_find_password(slice_next_word(&url)));
}

// NAME=VALUE and NAME: VALUE, anywhere in the word.
static void find_pairs(const word_list *self, slice word) {
    for (size_t at = 0; at < word.length; at++) {
        if (word.data[at] != '=' && word.data[at] != ':')
            continue;
        slice before = slice_head(word, at), rest = slice_after(word, at + 1);
        if (word.data[at] == ':' && slice_starts_with(rest, SLICE("//"))) {
            find_url_password(self, word, at);
            continue;
        }
        take_last(&before, ascii_is_blank, NAME_LONGEST);
        before.length -= slice_ends_with(before, SLICE("]")); // as in env["NAME"]
        take_last(&before, is_quote, 2);
        slice name = take_last(&before, is_name, NAME_LONGEST);
        bool is_user =
            word.data[at] == ':' && slice_ends_with(before, SLICE("://")) && slice_contains(rest, '@');
        if (name.length && !is_user && is_label(name, rest)) {
            self->visit(self->context, take_value(&rest, before));
            at = word.length - rest.length - 1;
        }
    }
}

static bool follows_label(const word_list *self, slice word) {
    slice flag = self->previous;
    for (size_t i = 0; i < COUNT(password_flags); i++)
        if (self->active >> i & 1 && !password_flags[i].is_joined && slice_is(flag, password_flags[i].flag))
            return true;
    if (slice_ends_with(flag, SLICE(":"))) { // as in YAML
        flag.length--;
        return slice_all(flag, is_name) && is_label(flag, word);
    }
    if (self->is_setting && !slice_starts_with(flag, SLICE("-")))
        return !slice_contains(flag, '=') && is_label(take_last(&flag, is_name, NAME_LONGEST), word);
    slice name = slice_head(word, slice_find_byte(word, '='));
    bool is_flag = slice_starts_with(name, SLICE("--")) && slice_all(name, is_flag_name);
    return !is_flag && slice_skip(&flag, SLICE("-")) && slice_all(flag, is_name) && is_label(flag, word);
}

// -uUSER, also after other short flags.
static bool is_joined_to_user_flag(slice word) {
    slice letters =
        slice_skip(&word, SLICE("-")) ? slice_take_while(&word, ascii_is_alphanumeric) : SLICE("");
    return slice_contains(letters, 'u') || slice_contains(letters, 'U');
}

// -u USER:PASSWORD in its spellings, and a password that is joined to its flag.
static slice find_login(const word_list *self, slice word) {
    for (size_t i = 0; i < COUNT(password_flags); i++)
        if (self->active >> i & 1 && slice_skip(&word, slice_of(password_flags[i].flag)))
            return word;
    slice flag = self->previous;
    bool is_login = slice_list_has(SLICE("--user,--proxy-user"), flag) ||
                    (slice_skip(&flag, SLICE("-")) && slice_all(flag, ascii_is_alphanumeric) &&
                     slice_is_any_case(slice_after(flag, flag.length - 1), "u")) ||
                    is_joined_to_user_flag(word) || slice_starts_with(word, SLICE("--user=")) ||
                    slice_starts_with(word, SLICE("--proxy-user="));
    if (!is_login)
        return SLICE("");
    // Some APIs take their key as the user's name, with an empty password.
    if (word.length && slice_find_byte(word, ':') == word.length - 1)
        return slice_head(word, word.length - 1);
    slice_cut(&word, ':');
    return word;
}

static void note_program(word_list *self, slice word) {
    bool is_flag = slice_starts_with(word, SLICE("-"));
    slice program = take_last(&word, is_name, NAME_LONGEST);
    self->has_shell =
        (self->has_shell && is_flag) || slice_list_has(SLICE("sh,bash,dash,zsh,ksh,ash,fish"), program);
    for (size_t i = 0; i < COUNT(password_flags); i++)
        self->active |= (unsigned)slice_list_has(slice_of(password_flags[i].after), program) << i;
}

static void read_word(word_list *self, slice word);

// NOLINTNEXTLINE(misc-no-recursion): up to DEPTH_MAX
static void read_script(const word_list *outer, slice script) {
    word_list inner = {outer->visit, outer->context, .depth = outer->depth + 1};
    if (inner.depth > DEPTH_MAX)
        outer->visit(outer->context, script);
    for (slice word; inner.depth <= DEPTH_MAX && (word = take_word(&script)).length;)
        read_word(&inner, word);
}

// NOLINTNEXTLINE(misc-no-recursion): up to DEPTH_MAX
static void read_word(word_list *self, slice word) {
    // An argument has lost its quotes already, so any that it has are its own.
    slice text = word, rest = word, within;
    bool is_whole = !self->depth || (take_quoted(&rest, &within) && !rest.length);
    if (self->depth && is_whole)
        text = within;
    bool is_script = is_whole && self->has_shell && slice_starts_with(self->previous, SLICE("-")) &&
                     slice_ends_with(self->previous, SLICE("c"));
    if (follows_label(self, text))
        self->visit(self->context, text);
    if (!is_script) {
        self->visit(self->context, find_login(self, text));
        find_pairs(self, text);
    }
    if (is_whole)
        read_script(self, text);
    for (rest = word; !is_whole && rest.length;) {
        if (take_quoted(&rest, &within))
            read_script(self, within);
        else
            slice_take(&rest, rest.data[0] == '\\' ? 2 : 1);
    }
    self->is_setting = slice_list_has(SLICE("set,config"), self->previous) ||
                       (self->is_setting && slice_starts_with(self->previous, SLICE("-")));
    self->previous = unquoted(word);
    note_program(self, self->previous);
}

void labelled_find(const slice *words, size_t count, key_visitor *visit, void *context) {
    word_list arguments = {visit, context, .depth = 0};
    for (size_t i = 0; i < count; i++)
        read_word(&arguments, words[i]);
}
