// A random key in the desktop keyring. The vault names its item by a random id, so it can be moved.
#include "base/encoding.h"
#include "base/os/terminal.h"
#include "base/random.h"
#include "vault/keys/key_source.h"
#include "vault/keys/keyring.h"

enum { ID_SIZE = 16 };

static status make(const home *where, buffer *parameters, secret_value **key) {
    uint8_t id[ID_SIZE];
    random_fill(id, sizeof id);
    OWNED(secret_value_free) secret_value *made = NULL;
    TRY(key_generate(&made));
    CLEANUP(buffer_free) buffer name = {0}, label = {0}, text = {0};
    hex_encode(slice_bytes(id, sizeof id), &name);
    buffer_put_text(&label, "Key of the stile vault in ");
    terminal_escape(slice_of(where->data.text), &label);
    key_format(made, &text);
    if (!*buffer_text(&name) || !*buffer_text(&text))
        return failure_memory();
    status result = keyring_store(buffer_text(&name), buffer_text(&label), buffer_text(&text));
    if (result)
        return failure(result, "%s, or set STILE_KEY_SOURCE to passphrase or file", status_message());
    buffer_put(parameters, slice_bytes(id, sizeof id));
    *key = TAKE(made);
    return STATUS_OK;
}

static status find(__attribute__((unused)) const home *where, slice parameters, secret_value **key) {
    CLEANUP(buffer_free) buffer name = {0}, text = {0};
    hex_encode(slice_head(parameters, ID_SIZE), &name);
    TRY(keyring_look_up(buffer_text(&name), &text));
    return key_parse(buffer_view(&text), "its item in the keyring", key);
}

static status forget(__attribute__((unused)) const home *where, slice parameters) {
    CLEANUP(buffer_free) buffer name = {0};
    hex_encode(slice_head(parameters, ID_SIZE), &name);
    return keyring_remove(buffer_text(&name));
}

const key_source key_source_keyring = {
    .name = "keyring",
    .wrong_key = "the keyring holds the wrong key for it, or it was altered; restore both from one backup",
    .make = make,
    .find = find,
    .forget = forget,
};
