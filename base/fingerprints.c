#include "base/fingerprints.h"

#include "base/pack.h"
#include "base/random.h"

#include <openssl/sha.h>

// The first process that needs the salt chooses it.
static uint64_t get_salt(fingerprint_set *self) {
    while (!self->salt) {
        uint64_t none = 0, fresh = 0;
        random_fill(&fresh, sizeof fresh);
        atomic_compare_exchange_strong(&self->salt, &none, fresh);
    }
    return self->salt;
}

fingerprint fingerprint_of(fingerprint_set *self, const slice *parts, size_t count) {
    CLEANUP(buffer_free) buffer text = {0};
    pack_number(&text, 8, get_salt(self));
    for (size_t i = 0; i < count; i++)
        pack_slice(&text, parts[i]);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (text.failed || !SHA256((const uint8_t *)buffer_view(&text).data, buffer_length(&text), digest))
        return 0;
    return unpack_number(&(unpacker){.rest = slice_bytes(digest, sizeof digest)}, sizeof(fingerprint));
}

static bool has(const _Atomic fingerprint *items, size_t count, fingerprint wanted) {
    for (size_t i = 0; wanted && i < count; i++)
        if (items[i] == wanted)
            return true;
    return false;
}

bool fingerprint_set_has(const fingerprint_set *self, fingerprint wanted) {
    return has(self->buckets[wanted % FINGERPRINT_BUCKETS], FINGERPRINT_BUCKET_SIZE, wanted);
}

void fingerprint_set_add(fingerprint_set *self, fingerprint added) {
    size_t bucket = added % FINGERPRINT_BUCKETS;
    if (added && !fingerprint_set_has(self, added))
        self->buckets[bucket][self->next[bucket]++ % FINGERPRINT_BUCKET_SIZE] = added;
}

bool fingerprint_ring_has(const fingerprint_ring *self, fingerprint wanted) {
    return has(self->items, FINGERPRINT_RING_SIZE, wanted);
}

void fingerprint_ring_add(fingerprint_ring *self, fingerprint added) {
    if (added && !fingerprint_ring_has(self, added))
        self->items[self->next++ % FINGERPRINT_RING_SIZE] = added;
}
