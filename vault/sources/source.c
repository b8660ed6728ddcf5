#include "vault/sources/source.h"

#include "base/random.h"
#include "base/utf8.h"
#include "vault/keys/keyring.h"
#include "vault/secret/admission.h"
#include "vault/sources/source_command.h"

enum { PLACEHOLDER_EXTRA = 32 };

status source_add_attribute(slice pair, secret_source *source) {
    slice name = slice_cut(&pair, '=');
    if (!name.length || !pair.length)
        return failure(STATUS_INVALID,
                       "--from-keyring takes an attribute and its value, as in service=github");
    if (!utf8_is_valid(name) || !utf8_is_valid(pair))
        return failure(STATUS_INVALID, "a keyring attribute must be UTF-8");
    text_list_add(&source->keyring, name);
    text_list_add(&source->keyring, pair);
    return text_list_status(&source->keyring);
}

status source_fetch(const secret_source *source, const text_list *unsafe, const secret_list *known,
                    buffer *value) {
    CLEANUP(buffer_free) buffer printed = {.ceiling = SECRET_VALUE_MAX + sizeof "\r\n"};
    TRY(source->keyring.count ? keyring_search(&source->keyring, &printed)
                              : source_command_run(source, unsafe, known, &printed));
    slice text = slice_without_line_end(buffer_view(&printed));
    if (admit_value(text))
        return failure(STATUS_INVALID, "it gave nothing, or more than one line");
    buffer_put(value, text);
    return buffer_status(value);
}

status source_attach(secret *self, secret_source *source) {
    secret_add_details(self, source);
    CLEANUP(buffer_free) buffer text = {0};
    size_t length = self->public_length + PLACEHOLDER_EXTRA;
    char *room = buffer_reserve(&text, length);
    TRY(buffer_status(&text));
    random_text(room, length, SLICE("abcdefghijklmnopqrstuvwxyz"));
    buffer_commit(&text, length);
    secret_value_free(TAKE(self->value));
    return secret_value_new(buffer_view(&text), &self->value);
}
