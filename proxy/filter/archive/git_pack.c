#include "proxy/filter/archive/git_pack.h"

#include "proxy/filter/archive/signatures.h"

enum { TYPE_COMMIT = 1, TYPE_TAG = 4, TYPE_OFFSET_DELTA = 6, TYPE_REF_DELTA = 7 };
enum { MORE = 0x80, NUMBER_MAX = 10, SHA1_LENGTH = 20, SHA256_LENGTH = 32, ZLIB_HEADER = 2 };

git_pack git_pack_begin(slice *text) {
    slice_take(text, strlen("PACK") + sizeof(uint32_t));
    git_pack self = {0};
    for (slice count = slice_take(text, sizeof(uint32_t)); count.length;)
        self.objects_left = self.objects_left << 8 | (uint8_t)slice_take(&count, 1).data[0];
    return self;
}

static status take_number(slice *text) {
    for (size_t i = 0; i < NUMBER_MAX; i++) {
        if (!text->length)
            return STATUS_WAITING;
        if (!(slice_take(text, 1).data[0] & MORE))
            return STATUS_OK;
    }
    return failure(STATUS_INVALID, "a number is too long");
}

// A pack does not say which hash it uses, so the first id is taken to end where a zlib stream begins.
static status take_id(git_pack *self, slice *text) {
    if (!self->id_length && text->length >= SHA1_LENGTH + ZLIB_HEADER)
        self->id_length = signature_is_zlib(slice_after(*text, SHA1_LENGTH)) ? SHA1_LENGTH : SHA256_LENGTH;
    if (!self->id_length || text->length < self->id_length)
        return STATUS_WAITING;
    slice_take(text, self->id_length);
    return STATUS_OK;
}

status git_pack_take_header(git_pack *self, slice *text) {
    slice rest = *text;
    TRY(take_number(&rest));
    unsigned type = (uint8_t)text->data[0] >> 4 & 7;
    if (type == TYPE_OFFSET_DELTA)
        TRY(take_number(&rest));
    else if (type == TYPE_REF_DELTA)
        TRY(take_id(self, &rest));
    else if (type < TYPE_COMMIT || type > TYPE_TAG)
        return failure(STATUS_INVALID, "an object is of no known type");
    // A delta starts with the sizes of its base and its result.
    *self = (git_pack){self->objects_left - 1, self->id_length, .is_delta = type > TYPE_TAG, .sizes_left = 2};
    *text = rest;
    return STATUS_OK;
}

static void read_instruction(git_pack *self, uint8_t byte, buffer *out) {
    if (self->sizes_left) {
        self->sizes_left -= !(byte & MORE);
    } else if (byte & MORE) {
        self->to_skip = (size_t)__builtin_popcount(byte) - 1;
        buffer_put_byte(out, '\n');
    } else {
        self->to_insert = byte;
    }
}

void git_pack_read_delta(git_pack *self, slice delta, buffer *out) {
    while (delta.length) {
        if (self->to_skip) {
            self->to_skip -= slice_take(&delta, self->to_skip).length;
        } else if (self->to_insert) {
            slice inserted = slice_take(&delta, self->to_insert);
            self->to_insert -= inserted.length;
            buffer_put(out, inserted);
        } else {
            read_instruction(self, (uint8_t)slice_take(&delta, 1).data[0], out);
        }
    }
}
