#include "proxy/actions/strict_json.h"

#include "base/ascii.h"
#include "base/utf8.h"
#include "proxy/policy/action.h"
#include "proxy/wire/json_string.h"

enum { START_MAX = 256 };

// Readers pass over blanks, byte order marks and the zeros of UTF-16, and some over comments.
bool strict_json_may_begin(slice start) {
    for (size_t i = 0; i < start.length && i < START_MAX; i++)
        if (!slice_contains(SLICE(" \t\r\n\0\xef\xbb\xbf\xfe\xff"), start.data[i]))
            return slice_contains(SLICE("{[/"), start.data[i]);
    return true;
}

// Whether a string has a letter or a digit as an escape.
static bool hides_letter(slice string) {
    for (slice_cut(&string, '\\'); string.length; slice_cut(&string, '\\')) {
        if (slice_starts_with(string, SLICE("u00")) && string.length >= strlen("u0041") &&
            ascii_is_alphanumeric(
                (char)(ascii_hex_value(string.data[3]) * 16 + ascii_hex_value(string.data[4]))))
            return true;
        slice_take(&string, 1);
    }
    return false;
}

// A tree takes many times the memory of its text, so its size is checked before it is built.
static status check_shape(slice text) {
    size_t depth = 0, values = 0;
    for (slice string = {0}; text.length;) {
        char c = slice_take(&text, 1).data[0];
        if (c == '"') {
            string = slice_take(&text, json_string_find_end(text));
            slice_take(&text, 1);
        }
        if (c == ':' && hides_letter(slice_take(&string, string.length)))
            return failure(STATUS_INVALID, "a key of its JSON spells a letter as an escape");
        depth += c == '{' || c == '[';
        depth -= depth && (c == '}' || c == ']');
        values += c == '{' || c == '[' || c == ',';
        if (depth > STRICT_JSON_DEPTH_MAX)
            return failure(STATUS_TOO_LARGE, "its JSON is nested more than %d deep", STRICT_JSON_DEPTH_MAX);
        if (values > STRICT_JSON_VALUES_MAX)
            return failure(STATUS_TOO_LARGE, "its JSON has more than %d values", STRICT_JSON_VALUES_MAX);
    }
    return STATUS_OK;
}

status strict_json_parse(slice text, json_t **out) {
    TRY(check_shape(text));
    json_error_t error;
    *out =
        json_loadb(text.data ? text.data : "", text.length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (*out)
        return STATUS_OK;
    enum json_error_code code = json_error_code(&error);
    if (code == json_error_out_of_memory)
        return failure_memory();
    return failure(STATUS_INVALID, "its JSON %s at byte %d",
                   code == json_error_duplicate_key      ? "repeats a key"
                   : code == json_error_numeric_overflow ? "has a number too large to read exactly"
                   : code == json_error_invalid_utf8     ? "is not UTF-8"
                                                         : "is malformed",
                   error.position);
}

// Go and Java also fold the Kelvin sign, the long s and the Turkish forms of i into ASCII.
int32_t strict_json_take_folded(slice *key) {
    while (key->length && (key->data[0] == '_' || key->data[0] == '-'))
        slice_take(key, 1);
    int32_t c = key->length ? utf8_take(key) : 0;
    if (c == 0x212a || c == 0x17f || c == 0x130 || c == 0x131)
        return c == 0x212a ? 'k' : c == 0x17f ? 's' : 'i';
    return c > 0 && c < 0x80 ? ascii_lower((char)c) : c;
}

bool strict_json_keys_are_alike(slice a, slice b) {
    while (a.length || b.length)
        if (strict_json_take_folded(&a) != strict_json_take_folded(&b))
            return false;
    return true;
}

bool strict_json_mentions(const json_t *value, const char *key) {
    const json_t *member = NULL;
    return strict_json_member(value, slice_of(key), &member) || member;
}

status strict_json_member(const json_t *object, slice key, const json_t **out) {
    const char *name = NULL;
    json_t *value = NULL;
    *out = NULL;
    json_object_foreach ((json_t *)object, name, value) {
        if (slice_is(key, name))
            *out = value;
        else if (strict_json_keys_are_alike(key, slice_of(name)))
            return failure(STATUS_INVALID, "its JSON has a key that some readers would take for \"%.*s\"",
                           SLICE_ARGS(key));
    }
    return STATUS_OK;
}

bool strict_json_has_only(const json_t *value, const char *keys) {
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, name, member)
        if (!action_words_have(slice_of(keys), ',', slice_of(name)))
            return false;
    return json_is_object(value);
}
