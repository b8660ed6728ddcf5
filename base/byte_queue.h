// Bytes that wait in order. Unlike a buffer it never moves what it holds, so it stays cheap at megabytes.
#pragma once

#include "base/buffer.h"
#include "base/list.h"

// {0} is empty. It must not move.
typedef struct {
    list blocks;
} byte_queue;

// It grows by `block_size` at a time. After a failure, some of `bytes` may be missing.
MUST_USE status byte_queue_put(byte_queue *self, slice bytes, size_t block_size);
// The first of its bytes; empty only if the queue is. They stay valid until the next put or peek.
slice byte_queue_peek(byte_queue *self);
// Drops `count` of the bytes that were peeked.
void byte_queue_consume(byte_queue *self, size_t count);
void byte_queue_free(byte_queue *self);
