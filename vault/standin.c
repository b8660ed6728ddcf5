#include "vault/standin.h"

#include "base/random.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BASE62 DIGITS LOWER UPPER

// Only what a provider puts before every key of a kind. The longest that matches is taken.
static const char *const prefixes[] = {
    "sk-",           "sk-proj-",      "sk-svcacct-",   "sk-admin-",
    "sk-or-v1-",     "sk-ant-",       "sk-ant-api03-", "sk-ant-admin01-",
    "sk-ant-oat01-", "sk-ant-ort01-", "AIza",          "gsk_",
    "xai-",          "pplx-",         "hf_",           "r8_",
    "ghp_",          "gho_",          "ghu_",          "ghs_",
    "ghr_",          "github_pat_",   "glpat-",        "npm_",
    "pypi-",         "dckr_pat_",     "sk_live_",      "sk_test_",
    "rk_live_",      "rk_test_",      "xoxb-",         "xoxp-",
    "xapp-",         "AKIA",          "ASIA",          "dop_v1_",
    "lin_api_",      "shpat_",        "SG.",
};

// Narrowest first.
static const char *const alphabets[] = {
    DIGITS "abcdef", DIGITS "ABCDEF", UPPER "234567", DIGITS UPPER, DIGITS LOWER, BASE62, BASE62 "-_",
};

// A short value that starts like a key is more likely a password, of which nothing is public.
static size_t measure_prefix(slice value) {
    size_t longest = 0;
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        slice rest = value;
        if (slice_skip(&rest, slice_of(prefixes[i])) && rest.length >= STANDIN_RANDOM_LEAST)
            longest = size_max(longest, value.length - rest.length);
    }
    return longest;
}

static bool is_drawn_from(slice text, slice alphabet) {
    for (size_t i = 0; i < text.length; i++) {
        if (!slice_contains(alphabet, text.data[i]))
            return false;
    }
    return true;
}

// The alphabet of a short value would be a real help in guessing it.
static slice choose_alphabet(slice hidden) {
    for (size_t i = 0; hidden.length >= STANDIN_RANDOM_LEAST && i < COUNT(alphabets); i++) {
        if (is_drawn_from(hidden, slice_of(alphabets[i])))
            return slice_of(alphabets[i]);
    }
    return SLICE(BASE62);
}

const secret *standin_find(const secret_list *secrets, slice text) {
    for (size_t i = 0; i < secrets->count; i++) {
        const secret *each = &secrets->items[i];
        if (each->standin && slice_find(text, slice_of(each->standin)) != SLICE_NOWHERE)
            return each;
    }
    return NULL;
}

status standin_make(secret *self, const secret_list *others) {
    slice hidden = secret_value_expose(self->value);
    slice prefix = slice_take(&hidden, measure_prefix(hidden));
    size_t random_length = size_max(hidden.length, STANDIN_RANDOM_LEAST);
    char *text = calloc(prefix.length + random_length + 1, 1);
    if (!text)
        return failure_memory();
    bytes_copy(text, prefix.length, prefix);
    // A leading dash would make it a flag on a command line.
    do
        random_text(text + prefix.length, random_length, choose_alphabet(hidden));
    while (text[0] == '-' || standin_find(others, slice_of(text)));
    self->standin = text;
    self->public_length = prefix.length;
    return STATUS_OK;
}
