#include "vault/keys/key_source.h"

#include "base/encoding.h"
#include "base/os/terminal.h"
#include "base/random.h"

#define KEY_LABEL SLICE("stile-key-1:")

static const key_source *const sources[] = {&key_source_keyring, &key_source_passphrase, &key_source_file};

const key_source *key_source_named(slice name) {
    for (size_t i = 0; i < COUNT(sources); i++) {
        if (slice_is(name, sources[i]->name))
            return sources[i];
    }
    return NULL;
}

// A keyring that is locked or does not answer is an error, which its owner can fix. Only a missing one falls
// back to a key file.
static status make_by_default(const home *where, const key_source **chosen, buffer *parameters,
                              secret_value **key) {
    *chosen = &key_source_keyring;
    status result = (*chosen)->make(where, parameters, key);
    if (result != STATUS_NOT_FOUND)
        return result;
    char cause[STATUS_MESSAGE_MAX];
    slice message = slice_of(status_message());
    slice first_clause = slice_cut(&message, ';');
    text_format(cause, sizeof cause, "%.*s", SLICE_ARGS(first_clause));
    *chosen = &key_source_file;
    TRY((*chosen)->make(where, parameters, key));
    terminal_notice("%s, so the vault's key is in the file %s/vault.key", cause, where->data.text);
    return STATUS_OK;
}

status key_source_make(const home *where, const key_source **chosen, buffer *parameters, secret_value **key) {
    slice name = slice_of(getenv("STILE_KEY_SOURCE"));
    if (!name.length)
        return make_by_default(where, chosen, parameters, key);
    *chosen = key_source_named(name);
    if (!*chosen)
        return failure(STATUS_INVALID, "STILE_KEY_SOURCE must be keyring, passphrase or file");
    return (*chosen)->make(where, parameters, key);
}

status key_generate(secret_value **out) {
    uint8_t bytes[VAULT_KEY_SIZE];
    random_fill(bytes, sizeof bytes);
    status result = secret_value_new(slice_bytes(bytes, sizeof bytes), out);
    explicit_bzero(bytes, sizeof bytes);
    return result;
}

void key_format(const secret_value *key, buffer *out) {
    buffer_put(out, KEY_LABEL);
    hex_encode(secret_value_expose(key), out);
}

status key_parse(slice text, const char *origin, secret_value **out) {
    CLEANUP(buffer_free) buffer bytes = {0};
    slice line = slice_cut(&text, '\n');
    line = slice_trim(slice_cut(&line, '\r'));
    if (!slice_skip(&line, KEY_LABEL) || !hex_decode(line, &bytes) || buffer_length(&bytes) != VAULT_KEY_SIZE)
        return failure(STATUS_REFUSED, "%s does not hold a key of stile's; restore it from a backup", origin);
    return secret_value_new(buffer_view(&bytes), out);
}
