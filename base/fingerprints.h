// Remembers texts by their fingerprints, in a fixed amount of memory that processes can share.
//
// A fingerprint is 64 bits of a salted SHA-256 digest. Neither it nor the salt is ever shown, so nobody can
// search for two texts that have the same. When there is no room, an older text is forgotten.
#pragma once

#include "base/slice.h"

#include <stdatomic.h>

// 0 stands for a failure: it is never added, and never found.
typedef uint64_t fingerprint;

enum { FINGERPRINT_BUCKETS = 8192, FINGERPRINT_BUCKET_SIZE = 8, FINGERPRINT_RING_SIZE = 64 };

// All zeros is an empty set.
typedef struct {
    _Atomic uint64_t salt;
    _Atomic fingerprint buckets[FINGERPRINT_BUCKETS][FINGERPRINT_BUCKET_SIZE];
    _Atomic uint8_t next[FINGERPRINT_BUCKETS];
} fingerprint_set;

// Of a list of texts, for this set.
fingerprint fingerprint_of(fingerprint_set *self, const slice *parts, size_t count);
void fingerprint_set_add(fingerprint_set *self, fingerprint added);
bool fingerprint_set_has(const fingerprint_set *self, fingerprint wanted);

// The latest few, for a caller that must go through them. All zeros is an empty ring.
typedef struct {
    _Atomic fingerprint items[FINGERPRINT_RING_SIZE];
    _Atomic uint8_t next;
} fingerprint_ring;

void fingerprint_ring_add(fingerprint_ring *self, fingerprint added);
bool fingerprint_ring_has(const fingerprint_ring *self, fingerprint wanted);
