// A key derived from a passphrase by scrypt (RFC 7914).
#include "base/os/prompt.h"
#include "base/pack.h"
#include "base/random.h"
#include "vault/keys/key_source.h"

#include <fcntl.h>
#include <openssl/evp.h>

// A cost is the logarithm of scrypt's N. A new vault needs 128 MiB. The header is read before it can be
// authenticated, so the most that it may ask for is 1 GiB.
enum { COST_LEAST = 14, COST_NEW = 17, COST_MOST = 20, BLOCK_SIZE = 8, LANES_MOST = 4, SALT_SIZE = 16 };
enum { PASSPHRASE_FILE_MAX = 4096 };

typedef struct {
    uint64_t cost, block_size, lanes;
    slice salt;
} derivation;

static status derive(const derivation *how, slice passphrase, secret_value **key) {
    uint8_t bytes[VAULT_KEY_SIZE];
    status result =
        EVP_PBE_scrypt(passphrase.data, passphrase.length, (const uint8_t *)how->salt.data, how->salt.length,
                       UINT64_C(1) << how->cost, how->block_size, how->lanes, INT32_MAX, bytes, sizeof bytes)
            ? secret_value_new(slice_bytes(bytes, sizeof bytes), key)
            : failure(STATUS_SYSTEM, "scrypt failed; it needs %u MiB of memory", 1U << (how->cost - 10));
    explicit_bzero(bytes, sizeof bytes);
    return result;
}

// Not file_read: a pipe, as from <(pass show stile), keeps the passphrase off the disk.
static status read_file(const char *path, buffer *out) {
    CLEANUP(descriptor_close) int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    CLEANUP(buffer_free) buffer contents = {.ceiling = PASSPHRASE_FILE_MAX};
    // The message leaves out the path, in case the variable holds the passphrase itself.
    if (file < 0 ? failure_errno("cannot open it") : descriptor_read_all(file, &contents))
        return failure(STATUS_INVALID,
                       "the passphrase's file (STILE_PASSPHRASE_FILE or --passphrase-file): %s",
                       status_message());
    buffer_put(out, slice_without_line_end(buffer_view(&contents)));
    return buffer_status(out);
}

static status ask(const char *opening, const char *of, buffer *out) {
    char question[64];
    text_format(question, sizeof question, "%s%s: ", opening, of);
    status result = prompt_hidden(question, out);
    if (result == STATUS_NOT_FOUND)
        return failure(STATUS_INVALID,
                       "there is no terminal to ask for the passphrase; set STILE_PASSPHRASE_FILE");
    return result;
}

static status ask_twice(const char *of, buffer *out) {
    CLEANUP(buffer_free) buffer again = {0};
    TRY(ask("Passphrase for the new ", of, out));
    TRY(ask("The same again", "", &again));
    if (!slice_equal(buffer_view(out), buffer_view(&again)))
        return failure(STATUS_INVALID, "the passphrases differ; try again");
    return STATUS_OK;
}

static status obtain(const char *of, const char *file, const derivation *how, bool is_new,
                     secret_value **key) {
    CLEANUP(buffer_free) buffer passphrase = {0};
    const char *path = file ? file : getenv("STILE_PASSPHRASE_FILE");
    if (path && *path)
        TRY(read_file(path, &passphrase));
    else
        TRY(is_new ? ask_twice(of, &passphrase) : ask("Passphrase for the ", of, &passphrase));
    if (!buffer_length(&passphrase))
        return failure(STATUS_INVALID, "the passphrase is empty");
    return derive(how, buffer_view(&passphrase), key);
}

status key_passphrase_make(const char *of, const char *file, buffer *parameters, secret_value **key) {
    uint8_t salt[SALT_SIZE];
    random_fill(salt, sizeof salt);
    derivation how = {COST_NEW, BLOCK_SIZE, 1, slice_bytes(salt, sizeof salt)};
    pack_number(parameters, 1, how.cost);
    pack_number(parameters, 1, how.block_size);
    pack_number(parameters, 1, how.lanes);
    buffer_put(parameters, how.salt);
    return obtain(of, file, &how, true, key);
}

status key_passphrase_find(const char *of, const char *file, slice parameters, secret_value **key) {
    unpacker reader = {.rest = parameters};
    derivation how;
    how.cost = unpack_number(&reader, 1);
    how.block_size = unpack_number(&reader, 1);
    how.lanes = unpack_number(&reader, 1);
    how.salt = unpack_bytes(&reader, SALT_SIZE);
    if (!unpack_is_done(&reader) || how.cost < COST_LEAST || how.cost > COST_MOST ||
        how.block_size != BLOCK_SIZE || how.lanes < 1 || how.lanes > LANES_MOST)
        return failure(STATUS_REFUSED, "its scrypt settings are out of bounds; restore it from a backup");
    return obtain(of, file, &how, false, key);
}

static status make(__attribute__((unused)) const home *where, buffer *parameters, secret_value **key) {
    return key_passphrase_make("vault", NULL, parameters, key);
}

static status find(__attribute__((unused)) const home *where, slice parameters, secret_value **key) {
    return key_passphrase_find("vault", NULL, parameters, key);
}

const key_source key_source_passphrase = {
    .name = "passphrase",
    .wrong_key = "the passphrase is wrong, or the file was altered; try again",
    .make = make,
    .find = find,
};
