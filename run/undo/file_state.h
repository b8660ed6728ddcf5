// Enough of a file to tell later whether anyone has changed it.
#pragma once

#include "base/os/tree_path.h"
#include "base/pack.h"

// {0} is that of a path where there is nothing.
typedef struct {
    mode_t mode;
    uint64_t stamp;      // while this is the same, the file need not be read
    uint8_t content[16]; // from a digest of its bytes or its link, or over 256 MiB of its size and its time
} file_state;

MUST_USE status file_state_take(const tree_path *file, file_state *out);
// That of a file with these bytes, and no mode.
MUST_USE status file_state_of_text(slice text, file_state *out);
bool file_state_has_content_of(const file_state *self, const file_state *other);
// A number for its content. 0 if there is nothing there.
uint64_t file_state_get_digest(const file_state *self);
// A folder is known by its mode alone.
bool file_state_matches(const file_state *self, const tree_path *file);
void file_state_pack(const file_state *self, buffer *out);
file_state file_state_unpack(unpacker *fields);
