#include "vault/secret/id_token.h"

#define NO_SIGNATURE "c3RpbGUw" // any base64 that needs no padding

void id_token_put_unsigned(slice token, buffer *out) {
    slice header = slice_cut(&token, '.'), claims = slice_cut(&token, '.');
    if (token.length && !slice_contains(token, '.'))
        buffer_printf(out, "%.*s.%.*s." NO_SIGNATURE, SLICE_ARGS(header), SLICE_ARGS(claims));
}
