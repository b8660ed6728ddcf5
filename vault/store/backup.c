#include "vault/store/backup.h"

#include "vault/keys/key_source.h"
#include "vault/store/contents.h"

status backup_seal(const vault_contents *contents, const char *passphrase_file, buffer *out) {
    CLEANUP(buffer_free) buffer parameters = {0}, text = {0};
    OWNED(secret_value_free) secret_value *key = NULL;
    TRY(key_passphrase_make("backup", passphrase_file, &parameters, &key));
    TRY(buffer_status(&parameters));
    TRY(contents_write(contents, &text));
    return envelope_seal(slice_of(key_source_passphrase.name), buffer_view(&parameters), key,
                         buffer_view(&text), out);
}

status backup_open(slice file, const char *passphrase_file, vault_contents *out) {
    secret_memory_init();
    envelope sealed;
    TRY(envelope_parse(file, &sealed));
    if (key_source_named(sealed.source) != &key_source_passphrase)
        return failure(
            STATUS_INVALID,
            "it is a vault with a key of its own, and not a backup; copy it into place with that key");
    OWNED(secret_value_free) secret_value *key = NULL;
    TRY(key_passphrase_find("backup", passphrase_file, sealed.parameters, &key));
    CLEANUP(buffer_free) buffer text = {0};
    status result = envelope_open(&sealed, key, &text);
    if (result == STATUS_REFUSED)
        return failure(result, "%s", key_source_passphrase.wrong_key);
    return result ? result : contents_parse(buffer_view(&text), out);
}
