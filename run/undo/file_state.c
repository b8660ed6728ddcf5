#include "run/undo/file_state.h"

#include <openssl/sha.h>

enum { READ_SIZE_MAX = 1 << 20 };

status file_state_take(const tree_path *file, file_state *out) {
    struct stat about;
    tree_path_examine(file, &about);
    *out = (file_state){.mode = about.st_mode};
    if (!S_ISREG(about.st_mode) && !S_ISLNK(about.st_mode))
        return STATUS_OK;
    out->stamp = file_stamp_of(&about);
    CLEANUP(buffer_free) buffer bytes = {0};
    if (about.st_size <= READ_SIZE_MAX)
        TRY(tree_path_read(file, &bytes));
    else
        buffer_printf(&bytes, "%lld %lld.%ld", (long long)about.st_size, (long long)about.st_mtim.tv_sec,
                      about.st_mtim.tv_nsec);
    TRY(buffer_status(&bytes));
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const uint8_t *)buffer_view(&bytes).data, buffer_length(&bytes), digest))
        return failure_memory();
    bytes_copy(out->content, sizeof out->content, slice_bytes(digest, sizeof out->content));
    return STATUS_OK;
}

bool file_state_matches(const file_state *self, const tree_path *file) {
    struct stat about;
    tree_path_examine(file, &about);
    file_state now;
    return about.st_mode == self->mode &&
           (self->stamp == file_stamp_of(&about) ||
            (!file_state_take(file, &now) && memcmp(now.content, self->content, sizeof now.content) == 0));
}

void file_state_pack(const file_state *self, buffer *out) {
    pack_number(out, 4, self->mode);
    pack_number(out, 8, self->stamp);
    buffer_put(out, slice_bytes(self->content, sizeof self->content));
}

file_state file_state_unpack(unpacker *fields) {
    file_state state = {.mode = (mode_t)unpack_number(fields, 4)};
    state.stamp = unpack_number(fields, 8);
    bytes_copy(state.content, sizeof state.content, unpack_bytes(fields, sizeof state.content));
    return state;
}
