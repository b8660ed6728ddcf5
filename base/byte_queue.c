#include "base/byte_queue.h"

enum { BULK = 4 << 10 };

typedef struct {
    list_link link;
    buffer bytes;
    size_t room; // space left; never reused, or the block would move its bytes
} block;

static block *block_at(list_link *link) {
    return link ? CONTAINER_OF(link, block, link) : NULL;
}

static void block_free(block *self) {
    list_remove(&self->link);
    buffer_free(&self->bytes);
    free(self);
}

status byte_queue_put(byte_queue *self, slice bytes, size_t block_size) {
    while (bytes.length) {
        block *last = block_at(list_last(&self->blocks));
        if (!last || !last->room) {
            if (!(last = calloc(1, sizeof *last)))
                return failure_memory();
            last->room = last->bytes.ceiling = block_size;
            list_append(&self->blocks, &last->link);
        }
        if (bytes.length >= BULK) // more is likely to follow
            buffer_reserve(&last->bytes, last->room);
        slice part = slice_take(&bytes, last->room);
        last->room -= part.length;
        buffer_put(&last->bytes, part);
        TRY(buffer_status(&last->bytes));
    }
    return STATUS_OK;
}

slice byte_queue_peek(byte_queue *self) {
    LIST_EACH (link, &self->blocks) {
        block *each = block_at(link);
        if (buffer_length(&each->bytes))
            return buffer_view(&each->bytes);
        block_free(each);
    }
    return SLICE("");
}

void byte_queue_consume(byte_queue *self, size_t count) {
    if (count)
        buffer_consume(&block_at(list_first(&self->blocks))->bytes, count);
}

void byte_queue_free(byte_queue *self) {
    LIST_EACH (link, &self->blocks)
        block_free(block_at(link));
}
