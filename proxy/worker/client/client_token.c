// Tells which client a token belongs to.
#include "proxy/worker/client/client_state.h"

#include "base/encoding.h"
#include "vault/secret/issued.h"

#include <openssl/crypto.h>

// Wrong tokens are rate-limited. A right token is never limited, so a stranger cannot lock a team out.
enum { WRONG_TOKEN_COST = 1000, WRONG_TOKEN_BURST = 10 };

static status refuse_wrong(worker *owner, refusal *why) {
    milliseconds now = loop_now(&owner->loop),
                 spent = owner->wrong_tokens_until > now ? owner->wrong_tokens_until - now : 0;
    if (spent > (milliseconds)(WRONG_TOKEN_BURST - 1) * WRONG_TOKEN_COST)
        return refusal_set(why, REASON_TOO_MANY_TRIES, "too many wrong tokens have been tried");
    owner->wrong_tokens_until = now + spent + WRONG_TOKEN_COST;
    return refusal_set(why, REASON_TOKEN_NEEDED, "its token is wrong, or has been revoked");
}

status client_identify(client *self, slice token, refusal *why) {
    const snapshot *all = self->worker->snapshot;
    identity *who = &self->access.who;
    *who = (identity){.socket_inode = who->socket_inode};
    if (!self->needs_token && !slice_starts_with(token, SLICE(CLIENT_TOKEN_START)))
        return STATUS_OK;
    if (!token.length)
        return refusal_set(why, REASON_TOKEN_NEEDED,
                           "it needs a token from `stile client add`, as the proxy's password");
    CLEANUP(buffer_free) buffer digest = {0};
    TRY(hex_encode_sha256(token, &digest));
    for (const known_client *each = all->clients; each && each < all->clients + all->client_count; each++)
        if (CRYPTO_memcmp(each->digest, buffer_view(&digest).data, sizeof each->digest) == 0)
            *who = (identity){who->socket_inode, each->name, each->id};
    return who->id ? STATUS_OK : refuse_wrong(self->worker, why);
}

// The token is the password of Basic, or its user if there is no password, or a bearer token.
status client_identify_by_field(client *self, slice field, refusal *why) {
    slice scheme = slice_next_word(&field), token = slice_trim(field);
    CLEANUP(buffer_free) buffer pair = {0};
    if (slice_is_any_case(scheme, "basic") && base64_decode(token, &pair)) {
        token = buffer_view(&pair);
        slice user = slice_cut(&token, ':');
        token = token.length ? token : user;
    }
    return client_identify(self, token, why);
}
