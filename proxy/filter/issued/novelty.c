#include "proxy/filter/issued/novelty.h"

#include "vault/match/mentions.h"

// Blanks do not end a word, or the words of a text would soon all be known.
static slice take_word(slice *text) {
    size_t length = 0;
    while (length < text->length && !slice_contains(SLICE("/?&;"), text->data[length]))
        length++;
    slice word = slice_take(text, length);
    slice_take(text, 1);
    return word;
}

static fingerprint identify(const known_words *known, slice word) {
    const slice parts[] = {slice_bytes(&known->client, sizeof known->client), slice_trim(word)};
    return fingerprint_of(known->words, parts, COUNT(parts));
}

typedef struct {
    const known_words *known;
    const credentials *secrets;
    fingerprint_ring fresh; // the head's own new words: npm repeats a package's URL in a header
    size_t total;
} measurement;

static size_t measure_word(measurement *self, slice word) {
    fingerprint print = identify(self->known, word);
    if (fingerprint_set_has(self->known->words, print) || fingerprint_ring_has(&self->fresh, print))
        return word.length - slice_trim(word).length;
    fingerprint_ring_add(&self->fresh, print);
    mention_list found;
    if (mentions_find(self->secrets, word, &found) || !found.count || found.items[0].kind != MENTION_STANDIN)
        return word.length;
    return word.length - (found.items[0].end - found.items[0].start);
}

static void measure(measurement *self, slice text) {
    while (text.length && self->total <= NOVELTY_MAX)
        self->total += 1 + measure_word(self, take_word(&text));
}

size_t novelty_measure(const known_words *known, const credentials *secrets, const http_head *request) {
    measurement self = {known, .secrets = secrets};
    measure(&self, request->path);
    for (size_t i = 0; i < request->field_count; i++) {
        measure(&self, request->fields[i].name);
        measure(&self, request->fields[i].value);
    }
    return self.total;
}

static void note(const known_words *known, slice text) {
    while (text.length)
        fingerprint_set_add(known->words, identify(known, take_word(&text)));
}

void novelty_note_request(const known_words *known, const http_head *request) {
    note(known, request->path);
    for (size_t i = 0; i < request->field_count; i++) {
        note(known, request->fields[i].name);
        note(known, request->fields[i].value);
    }
}

void novelty_note_issued(const known_words *known, const issued_item *item) {
    CLEANUP(buffer_free) buffer sent = {0};
    if (item->kind == ISSUED_BEARER || item->kind == ISSUED_REALM_TOKEN)
        buffer_put_text(&sent, "Bearer ");
    else if (item->name.length)
        buffer_printf(&sent, "%.*s=", SLICE_ARGS(item->name));
    buffer_put(&sent, item->kind == ISSUED_URL ? item->path : item->value);
    note(known, buffer_view(&sent));
}
