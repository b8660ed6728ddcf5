#include "proxy/policy/broad_pattern.h"

#include "base/ascii.h"
#include "base/buffer.h"
#include "base/names/name_libraries.h"

// A label that no rule would name.
#define STRANGER "anyonesname"

enum { WORDS_MAX = 24, LABELS_MAX = 5 };

typedef struct {
    slice items[WORDS_MAX];
    size_t count;
} word_list;

static bool is_label_character(char c) {
    return ascii_is_alphanumeric(c) || c == '-';
}

// The words that could be labels. A class such as [a-z] or \w is none.
static word_list words_of(slice text) {
    word_list words = {0};
    while (text.length && words.count < WORDS_MAX) {
        size_t length = 0;
        while (length < text.length && is_label_character(text.data[length]))
            length++;
        if (length)
            words.items[words.count++] = slice_take(&text, length);
        else if (text.data[0] == '[')
            slice_cut(&text, ']');
        else
            slice_take(&text, text.data[0] == '\\' ? 2 : 1);
    }
    return words;
}

static bool has(const target *wanted, const char *before, const host *name, const char *after,
                host *example) {
    static const char *const subdomains[] = {"", "www."};
    for (size_t i = 0; i < COUNT(subdomains); i++) {
        char text[HOST_MAX + 1];
        if (text_format(text, sizeof text, "%s%s%s%s", subdomains[i], before, name->text, after) &&
            !host_parse(slice_of(text), example) && target_has_host(wanted, example, MATCH_TO_GRANT))
            return true;
    }
    return false;
}

// Tries names near `text` that a stranger could register: one under it if it is a public suffix, one with a
// longer first label if it is a domain, and `text` as a prefix of the stranger's own domain.
static bool has_name_near(const target *wanted, slice text, host *example) {
    host name;
    if (host_parse(text, &name) || name.is_address)
        return false;
    if (name_is_public_suffix(name.text))
        return has(wanted, STRANGER ".", &name, "", example);
    return (name_registrable_domain(name.text) == name.text && has(wanted, STRANGER, &name, "", example)) ||
           has(wanted, "", &name, "." STRANGER ".com", example);
}

// `tail` is made of the words from `first` on. Any earlier word may go before it, as in (a|b)\.io.
static bool has_name_ending(const target *wanted, const word_list *words, size_t first, slice tail,
                            host *example) {
    for (size_t i = 0; i < first; i++) {
        char text[HOST_MAX + 1];
        if (text_format(text, sizeof text, "%.*s.%.*s", SLICE_ARGS(words->items[i]), SLICE_ARGS(tail)) &&
            has_name_near(wanted, slice_of(text), example))
            return true;
    }
    return has_name_near(wanted, tail, example);
}

bool broad_pattern_find(const target *wanted, host *example) {
    if (wanted->kind != TARGET_PATTERN)
        return false;
    if (has_name_near(wanted, SLICE("com"), example) || has_name_near(wanted, SLICE("io"), example))
        return true;
    word_list words = words_of(slice_after(slice_of(wanted->text), strlen("re:")));
    for (size_t first = 0; first < words.count; first++) {
        CLEANUP(buffer_free) buffer tail = {0};
        for (size_t i = first; i < size_min(words.count, first + LABELS_MAX); i++) {
            buffer_printf(&tail, "%s%.*s", i > first ? "." : "", SLICE_ARGS(words.items[i]));
            if (has_name_ending(wanted, &words, first, buffer_view(&tail), example))
                return true;
        }
    }
    return false;
}
