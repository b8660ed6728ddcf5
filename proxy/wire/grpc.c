#include "proxy/wire/grpc.h"

enum { PREFIX_LENGTH = 5, FLAG_COMPRESSED = 1 };

bool grpc_is_type_of(const http_head *head) {
    const http_field *field = http_head_find(head, "content-type");
    slice type = field ? field->value : SLICE("");
    type = slice_cut(&type, ';');
    return slice_is_any_case(slice_trim(slice_cut(&type, '+')), "application/grpc");
}

status grpc_read(grpc_reader *self, slice bytes) {
    while (bytes.length) {
        if (self->prefix_length == PREFIX_LENGTH) {
            self->remaining -= (uint32_t)slice_take(&bytes, self->remaining).length;
        } else {
            uint8_t byte = (uint8_t)slice_take(&bytes, 1).data[0];
            if (self->prefix_length++)
                self->remaining = self->remaining << 8 | byte;
            else if (byte > FLAG_COMPRESSED)
                return failure(STATUS_INVALID, "the body is not gRPC, though its Content-Type says so");
        }
        if (self->prefix_length == PREFIX_LENGTH && !self->remaining)
            self->prefix_length = 0;
    }
    return STATUS_OK;
}

bool grpc_is_between_messages(const grpc_reader *self) {
    return self->prefix_length == 0;
}
