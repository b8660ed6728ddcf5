#include "vault/store/client_tokens.h"

#include "base/encoding.h"
#include "base/random.h"
#include "vault/secret/issued.h"

#define MEMBER "clients"

enum { TOKEN_RANDOM = 40 }; // 206 bits, so a plain hash is enough

json_t *client_tokens_get(const vault_contents *contents) {
    return json_object_get(contents->notes, MEMBER);
}

status client_tokens_add(vault_contents *contents, const client_name *name, json_t *secrets, buffer *token) {
    contents->notes = contents->notes ? contents->notes : json_object();
    if (!client_tokens_get(contents) && json_object_set_new(contents->notes, MEMBER, json_object()))
        return failure_memory();
    json_t *all = client_tokens_get(contents);
    if (json_object_get(all, name->text))
        return failure(STATUS_INVALID,
                       "there is a client %s already; for a new token, first run `stile client rm %s`",
                       name->text, name->text);
    if (json_object_size(all) == CLIENT_TOKENS_MAX)
        return failure(STATUS_TOO_LARGE, "there are %d clients already; remove one", CLIENT_TOKENS_MAX);
    char random[TOKEN_RANDOM];
    random_text(random, sizeof random, SLICE("abcdefghijklmnopqrstuvwxyz0123456789"));
    buffer_printf(token, CLIENT_TOKEN_START "%.*s", TOKEN_RANDOM, random);
    explicit_bzero(random, sizeof random);
    CLEANUP(buffer_free) buffer digest = {0};
    TRY(buffer_status(token));
    TRY(hex_encode_sha256(buffer_view(token), &digest));
    json_t *entry = json_pack("{ss sO so}", "digest", buffer_text(&digest), "secrets", secrets, "created",
                              json_from_time(clock_wall()));
    return json_object_set_new(all, name->text, entry) ? failure_memory() : STATUS_OK;
}

status client_tokens_remove(vault_contents *contents, const client_name *name) {
    if (json_object_del(client_tokens_get(contents), name->text))
        return failure(STATUS_NOT_FOUND, "there is no client %s; `stile client list` shows them", name->text);
    return STATUS_OK;
}
