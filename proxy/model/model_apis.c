#include "proxy/model/model_apis.h"

#include "base/ascii.h"
#include "base/listing.h"
#include "base/names/glob.h"
#include "base/names/scope.h"
#include "proxy/actions/strict_json.h"

static const unsigned char file[] = {
#include "conf/model-apis.txt.inc"
};

static const char *const list_names[MODEL_LISTS] = {
    "",     "exempt", "agent", "session",   "prompt", "inert", "other",   "get",  "get-or-data", "send",
    "host", "skip",   "ask",   "connector", "tools",  "parts", "setting", "tool", "narrowed",    "part"};

typedef struct entry {
    model_list list;
    slice word;
    model_key parent, key;
    const struct entry *next; // with the same hash of its key
} entry;

enum { ENTRIES_MAX = 512, BUCKETS = 256 };

// Every key of a prompt is looked up, so the file is indexed at its first use.
static struct {
    entry entries[ENTRIES_MAX];
    size_t count;
    size_t starts[MODEL_LISTS], ends[MODEL_LISTS]; // the lines of a list are next to each other
    const entry *buckets[BUCKETS];
} known;

model_key model_key_fold(slice text) {
    model_key key = {0};
    // Nearly every key is short and in ASCII.
    size_t length = 0, at = 0;
    for (; at < size_min(text.length, sizeof key.text) && ascii_is_visible(text.data[at]); at++)
        if (text.data[at] != '_' && text.data[at] != '-')
            key.text[length++] = ascii_lower(text.data[at]);
    key.length = (uint8_t)length;
    slice_take(&text, at);
    for (int32_t next; text.length && ((next = strict_json_take_folded(&text)) || text.length);) {
        if (key.length == sizeof key.text)
            bytes_copy(key.text, sizeof key.text, slice_bytes(key.text + 1, --key.length));
        key.text[key.length++] = (char)(next > 0 && next < 0x80 ? next : '?');
    }
    return key;
}

static const entry **bucket_of(const model_key *key) {
    size_t last = key->length ? key->length - 1U : 0;
    return &known.buckets[(key->length * 41U + (uint8_t)key->text[0] * 7U + (uint8_t)key->text[last]) %
                          BUCKETS];
}

static void index_member(entry *added) {
    slice parent = slice_contains(added->word, '.') ? slice_cut(&added->word, '.') : SLICE("");
    added->parent = model_key_fold(parent);
    added->key = model_key_fold(added->word);
    added->next = *bucket_of(&added->key);
    *bucket_of(&added->key) = added;
}

static void load(void) {
    if (known.count)
        return;
    for (listing each = {.lines = slice_bytes(file, sizeof file)}; listing_advance(&each);) {
        model_list list = MODEL_EXEMPT;
        while (list < MODEL_LISTS && !slice_is(each.kind, list_names[list]))
            list++;
        if (list == MODEL_LISTS || known.count == ENTRIES_MAX)
            abort(); // the file is part of the program
        known.starts[list] = known.ends[list] ? known.starts[list] : known.count;
        entry *added = &known.entries[known.count++];
        known.ends[list] = known.count;
        *added = (entry){list, .word = each.word};
        if (list >= MODEL_GET && list <= MODEL_SETTING)
            index_member(added);
    }
}

// A path that servers could read in several ways is left unread only if it is on such a list in all of them.
model_list model_apis_find_path(slice path) {
    load();
    for (const entry *each = known.entries; each < known.entries + known.ends[MODEL_OTHER]; each++) {
        bool exempts = each->list == MODEL_EXEMPT;
        if (!scope_path_matches(each->word, path, exempts ? MATCH_TO_GRANT : MATCH_TO_RESTRICT))
            continue;
        if (exempts)
            return MODEL_INERT;
        bool is_unread = each->list == MODEL_SESSION || each->list == MODEL_INERT;
        if (!is_unread || scope_path_matches(each->word, path, MATCH_TO_GRANT))
            return each->list;
        return each->list == MODEL_SESSION ? MODEL_AGENT : MODEL_PROMPT;
    }
    return MODEL_UNLISTED;
}

static const entry *find_member(slice parent, const model_key *key) {
    for (const entry *each = *bucket_of(key); each; each = each->next)
        if (slice_equal(model_key_view(&each->key), model_key_view(key)) &&
            slice_equal(model_key_view(&each->parent), parent))
            return each;
    return NULL;
}

model_list model_apis_find_member(const model_key *parent, const model_key *key, slice *name) {
    load();
    const entry *found = parent->length ? find_member(model_key_view(parent), key) : NULL;
    found = found ? found : find_member(SLICE("*"), key);
    *name = found ? found->word : SLICE("");
    return found ? found->list : MODEL_UNLISTED;
}

bool model_apis_have_setting(const model_key *key) {
    load();
    return find_member(SLICE(""), key) != NULL;
}

// Every part of a prompt has a type, so the ends of a pattern are compared before any star is tried.
static bool type_fits(slice pattern, slice type) {
    size_t head = 0, tail = 0;
    for (; head < pattern.length && pattern.data[head] != '*'; head++)
        if (head == type.length || type.data[head] != pattern.data[head])
            return false;
    if (head == pattern.length)
        return head == type.length;
    for (; pattern.data[pattern.length - 1 - tail] != '*'; tail++)
        if (head + tail == type.length ||
            type.data[type.length - 1 - tail] != pattern.data[pattern.length - 1 - tail])
            return false;
    return head + tail + 1 == pattern.length || glob_has_text(pattern, type, MATCH_TO_GRANT);
}

bool model_apis_have_type(model_list which, slice type) {
    load();
    for (size_t i = known.starts[which]; i < known.ends[which]; i++)
        if (type_fits(known.entries[i].word, type))
            return true;
    return false;
}
