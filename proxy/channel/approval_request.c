#include "proxy/channel/approval_request.h"

#include "base/ascii.h"

void approval_request_pack(const approval_request *self, buffer *out) {
    pack_number(out, 8, self->waiter);
    pack_slice(out, host_view(&self->to.host));
    pack_number(out, 2, self->to.port);
    pack_number(out, 4, self->socket_inode);
    pack_slice(out, self->method);
    pack_slice(out, self->override);
    pack_slice(out, self->path);
    pack_number(out, 1, self->upload);
    pack_slice(out, slice_of(self->client.text));
}

static bool is_path_character(char c) {
    return ascii_is_visible(c) || (uint8_t)c >= 0x80;
}

status approval_request_unpack(unpacker *from, approval_request *out) {
    out->waiter = unpack_number(from, 8);
    TRY(host_parse(unpack_slice(from), &out->to.host));
    out->to.port = (uint16_t)unpack_number(from, 2);
    out->socket_inode = (uint32_t)unpack_number(from, 4);
    out->method = unpack_slice(from);
    out->override = unpack_slice(from);
    out->path = unpack_slice(from);
    out->upload = unpack_number(from, 1);
    TRY(client_name_read(unpack_slice(from), &out->client));
    if (from->failed || !out->to.port ||
        out->method.length + out->override.length + out->path.length > ASKED_REQUEST_MAX ||
        !slice_all(out->method, ascii_is_token) || !slice_all(out->override, ascii_is_token) ||
        !slice_all(out->path, is_path_character))
        return failure(STATUS_INVALID, "a malformed question");
    return STATUS_OK;
}
