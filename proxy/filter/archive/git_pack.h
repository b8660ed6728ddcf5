// The parts of a git pack that lie around its zlib streams, and within those of deltas (gitformat-pack(5)).
#pragma once

#include "base/buffer.h"

// The most bytes that must be seen to read an object's header.
enum { GIT_OBJECT_HEADER_MAX = 48 };

// {0} has no objects left.
typedef struct {
    uint32_t objects_left;
    size_t id_length; // 0 until a delta has named its base
    // Of the object in hand:
    bool is_delta;
    unsigned sizes_left;
    size_t to_skip, to_insert;
} git_pack;

// Takes the header, which signature_find has found.
git_pack git_pack_begin(slice *text);
// Takes all up to an object's zlib stream. STATUS_WAITING, taking nothing, if that is not all there, and
// STATUS_INVALID if it is no object.
MUST_USE status git_pack_take_header(git_pack *self, slice *text);
// Appends what more of a delta inserts, with a line end for each stretch that it copies from its base.
void git_pack_read_delta(git_pack *self, slice delta, buffer *out);
