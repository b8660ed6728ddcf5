#include "config/lookalike.h"

#include "base/names/name_libraries.h"
#include "base/suggest.h"
#include "base/utf8.h"

// Short names are all near each other, so typos count only in a label at least this long.
enum { LENGTH_FOR_ONE_SLIP = 5, LENGTH_FOR_TWO_SLIPS = 11 };

// What the eye takes for each letter: Latin variants, Cyrillic, Greek and Armenian.
static const struct {
    char letter;
    const char *twins;
} shapes[] = {
    {'a', "à á â ã ä å ā ă ą ạ ɑ а α"},
    {'b', "ḃ ḅ ƅ ь"},
    {'c', "ç ć ċ č с ϲ"},
    {'d', "ď đ ḍ ԁ"},
    {'e', "è é ê ë ē ė ę ě ẹ е ё ε"},
    {'g', "ğ ġ ģ ɡ ց"},
    {'h', "ĥ ḥ һ հ"},
    {'j', "ĵ ј ϳ"},
    {'k', "ķ ḳ к κ"},
    {'l', "ì í î ï ī ı ị ɩ і ї ι ĺ ļ ł ḷ ӏ"},
    {'m', "ṃ м"},
    {'n', "ñ ń ņ ň ṇ п η ո"},
    {'o', "ò ó ô õ ö ø ō ő ọ о ο ό օ"},
    {'p', "р ρ"},
    {'q', "ԛ"},
    {'r', "ŕ ř ṛ г"},
    {'s', "ś ş š ṣ ѕ"},
    {'t', "ţ ť ṭ т τ"},
    {'u', "ù ú û ü ū ů ụ υ ս"},
    {'v', "ν ѵ"},
    {'w', "ŵ ẃ ԝ ω"},
    {'x', "х χ"},
    {'y', "ý ÿ ỵ у ү γ"},
    {'z', "ź ż ž ẓ"},
};

static char take_ascii_shape(slice *text) {
    if (slice_skip(text, SLICE("rn")))
        return 'm';
    if (slice_skip(text, SLICE("vv")))
        return 'w';
    const slice twins = SLICE("01i35"), letters = SLICE("olles");
    char first = *slice_take(text, 1).data;
    size_t at = slice_find_byte(twins, first);
    return (char)(at == SLICE_NOWHERE ? first : letters.data[at]);
}

static char take_shape(slice *text) {
    slice before = *text;
    if ((uint8_t)*before.data < 0x80)
        return take_ascii_shape(text);
    utf8_take(text);
    for (size_t i = 0; i < COUNT(shapes); i++)
        if (slice_find(slice_of(shapes[i].twins), slice_head(before, before.length - text->length)) !=
            SLICE_NOWHERE)
            return shapes[i].letter;
    return '?';
}

// Names that look the same get the same outline.
static void put_outline(slice name, buffer *out) {
    while (name.length)
        buffer_put_byte(out, take_shape(&name));
}

// Within `name`. Empty for a public suffix.
static slice domain_of(slice name) {
    char text[HOST_MAX + 1] = {0};
    bytes_copy(text, HOST_MAX, name);
    return slice_after(name, name.length - slice_of(name_registrable_domain(text)).length);
}

static size_t count_labels(slice name) {
    size_t count = 0;
    for (; name.length; count++)
        slice_cut(&name, '.');
    return count;
}

static slice last_labels(slice name, size_t wanted) {
    for (size_t count = count_labels(name); count > wanted; count--)
        slice_cut(&name, '.');
    return name;
}

// Whether `domain` is within a typo or two of `allowed`. One owner often has the same label under several
// suffixes, so another suffix counts only if it is itself one typo away.
static bool is_slip_of(slice domain, slice allowed) {
    slice suffix = domain, allowed_suffix = allowed;
    slice_cut(&suffix, '.');
    size_t length = slice_cut(&allowed_suffix, '.').length;
    size_t slips = length >= LENGTH_FOR_ONE_SLIP;
    slips += length >= LENGTH_FOR_TWO_SLIPS && slice_equal(suffix, allowed_suffix);
    return suggest_distance(domain, allowed) <= slips;
}

static bool is_break(char c) {
    return c == '.' || c == '-';
}

// As in github.com.example.org, github-com.example.org and api-github.com.
static bool holds_whole(slice name, slice allowed) {
    for (size_t start = 0; start + allowed.length <= name.length; start++) {
        size_t same = 0, end = start + allowed.length;
        while (same < allowed.length && (name.data[start + same] == allowed.data[same] ||
                                         (is_break(name.data[start + same]) && is_break(allowed.data[same]))))
            same++;
        if (same == allowed.length && (!start || is_break(name.data[start - 1])) &&
            (end == name.length || is_break(name.data[end])))
            return true;
    }
    return false;
}

slice lookalike_find(const policy *rules, const host *asked, slice reading) {
    slice domain = domain_of(host_view(asked)), found = {0};
    CLEANUP(buffer_free) buffer outline = {0}, allowed_outline = {0};
    put_outline(reading, &outline);
    slice domain_outline = last_labels(buffer_view(&outline), count_labels(domain));
    size_t cursor = 0;
    for (const rule *each = NULL; (each = policy_next_rule(rules, &cursor));) {
        bool named = each->target.kind == TARGET_NAME || each->target.kind == TARGET_SUBDOMAINS;
        slice allowed = named && each->action == VERDICT_ALLOW ? domain_of(each->target.name) : (slice){0};
        if (!allowed.length)
            continue;
        if (slice_equal(allowed, domain))
            return (slice){0};
        if (found.length)
            continue;
        buffer_clear(&allowed_outline);
        put_outline(allowed, &allowed_outline);
        if (holds_whole(buffer_view(&outline), buffer_view(&allowed_outline)) ||
            is_slip_of(domain, allowed) ||
            (!slice_equal(reading, host_view(asked)) &&
             is_slip_of(domain_outline, buffer_view(&allowed_outline))))
            found = allowed;
    }
    return found;
}
