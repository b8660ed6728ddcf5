// A random key in a file beside the vault.
#include "vault/keys/key_source.h"

#include <unistd.h>

static status key_path(const home *where, file_path *out) {
    return file_path_format(out, "%s/vault.key", where->data.text);
}

static status find(const home *where, __attribute__((unused)) slice parameters, secret_value **key) {
    file_path path;
    TRY(key_path(where, &path));
    CLEANUP(buffer_free) buffer text = {.ceiling = 4096};
    status result = file_read(path.text, &text);
    if (result == STATUS_NOT_FOUND)
        return failure(result,
                       "its key file %s is missing; put it back, or move the vault aside to start afresh",
                       path.text);
    return result ? result : key_parse(buffer_view(&text), path.text, key);
}

static status make(const home *where, buffer *parameters, secret_value **key) {
    // A key that is there already is used again: a vault that was moved aside may still need it.
    status result = find(where, buffer_view(parameters), key);
    if (result != STATUS_NOT_FOUND)
        return result;
    file_path path;
    TRY(key_path(where, &path));
    TRY(key_generate(key));
    CLEANUP(buffer_free) buffer text = {0};
    key_format(*key, &text);
    buffer_put_byte(&text, '\n');
    TRY(buffer_status(&text));
    return file_replace(path.text, buffer_view(&text), 0600);
}

static status forget(const home *where, __attribute__((unused)) slice parameters) {
    file_path path;
    TRY(key_path(where, &path));
    return unlink(path.text) < 0 ? failure_errno("cannot remove %s", path.text) : STATUS_OK;
}

const key_source key_source_file = {
    .name = "file",
    .wrong_key =
        "vault.key is the wrong key for it, or it was altered; restore the two files from one backup",
    .make = make,
    .find = find,
    .forget = forget,
};
