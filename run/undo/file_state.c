#include "run/undo/file_state.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <unistd.h>

enum { READ_SIZE_MAX = 256 << 20 };

DEFINE_OWNED(EVP_MD_CTX, EVP_MD_CTX_free)

// Of `start`, and then of all in `file` unless that is -1.
static status digest(slice start, int file, file_state *out) {
    OWNED(EVP_MD_CTX_free) EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool is_sound = context && EVP_DigestInit_ex(context, EVP_sha256(), NULL) &&
                    EVP_DigestUpdate(context, start.data, start.length);
    uint8_t block[64 << 10];
    for (ssize_t length; is_sound && file >= 0 && (length = read(file, block, sizeof block));) {
        if (length < 0)
            return failure(STATUS_SYSTEM, "cannot read a file: %s", status_error_text(errno));
        is_sound = EVP_DigestUpdate(context, block, (size_t)length);
    }
    if (!is_sound || !EVP_DigestFinal_ex(context, block, NULL))
        return failure_memory();
    bytes_copy(out->content, sizeof out->content, slice_bytes(block, sizeof out->content));
    return STATUS_OK;
}

status file_state_of_text(slice text, file_state *out) {
    *out = (file_state){.mode = S_IFREG};
    return digest(text, -1, out);
}

status file_state_take(const tree_path *file, file_state *out) {
    struct stat about;
    tree_path_examine(file, &about);
    *out = (file_state){.mode = about.st_mode};
    if (!S_ISREG(about.st_mode) && !S_ISLNK(about.st_mode))
        return STATUS_OK;
    out->stamp = file_stamp_of(&about);
    CLEANUP(buffer_free) buffer text = {0};
    CLEANUP(descriptor_close) int opened = -1;
    if (S_ISLNK(about.st_mode))
        TRY(tree_path_read(file, &text));
    else if (about.st_size > READ_SIZE_MAX)
        buffer_printf(&text, "%lld %lld.%ld", (long long)about.st_size, (long long)about.st_mtim.tv_sec,
                      about.st_mtim.tv_nsec);
    else if ((opened = tree_path_open(file, O_RDONLY)) < 0)
        return failure_errno("cannot read %s", file->path.text);
    TRY(buffer_status(&text));
    return digest(buffer_view(&text), opened, out);
}

bool file_state_has_content_of(const file_state *self, const file_state *other) {
    return !((self->mode ^ other->mode) & S_IFMT) &&
           memcmp(self->content, other->content, sizeof self->content) == 0;
}

uint64_t file_state_get_digest(const file_state *self) {
    return unpack_number(&(unpacker){.rest = slice_bytes(self->content, sizeof self->content)}, 8);
}

bool file_state_matches(const file_state *self, const tree_path *file) {
    struct stat about;
    tree_path_examine(file, &about);
    file_state now;
    return about.st_mode == self->mode &&
           (self->stamp == file_stamp_of(&about) ||
            (!file_state_take(file, &now) && file_state_has_content_of(self, &now)));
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
