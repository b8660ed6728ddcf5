// The memory that holds values: OpenSSL's secure heap, and the ordinary one when that is missing or busy.
#include "vault/secret/secret.h"

#include <openssl/crypto.h>

// Pages are locked as they are first touched, so a large heap costs no time. If the limit on locked memory is
// below HEAP_SIZE, the heap is not locked at all. A smaller heap would fit more limits, but OpenSSL takes
// each handshake's key from it too, and fails when it is full. For the same reason, values get only half.
enum { HEAP_SIZE = 4 << 20, HEAP_FOR_VALUES = HEAP_SIZE / 2, HEAP_GRAIN = 32 };

struct secret_value {
    size_t length;
    char bytes[];
};

void secret_memory_init(void) {
    if (!CRYPTO_secure_malloc_initialized())
        CRYPTO_secure_malloc_init(HEAP_SIZE, HEAP_GRAIN);
}

static size_t size_for(size_t length) {
    return sizeof(secret_value) + length + 1;
}

status secret_value_new(slice bytes, secret_value **out) {
    size_t size = size_for(bytes.length);
    bool has_room = CRYPTO_secure_malloc_initialized() && CRYPTO_secure_used() + size <= HEAP_FOR_VALUES;
    secret_value *self = has_room ? OPENSSL_secure_zalloc(size) : NULL;
    if (!self)
        self = OPENSSL_zalloc(size);
    if (!self)
        return failure_memory();
    self->length = bytes.length;
    bytes_copy(self->bytes, bytes.length, bytes);
    *out = self;
    return STATUS_OK;
}

slice secret_value_expose(const secret_value *self) {
    return (slice){self->bytes, self->length};
}

void secret_value_free(secret_value *self) {
    if (self)
        OPENSSL_secure_clear_free(self, size_for(self->length)); // takes memory from either heap
}
