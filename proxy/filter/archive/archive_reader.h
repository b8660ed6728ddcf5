// Unpacks each git pack, zip file and gzip file that lies anywhere in a stream, however the stream is split.
//
// It goes by signatures, and believes no stated size. So a multipart body, a tar file, data descriptors and
// zip64 need no code. Where an archive turns out to be damaged, it looks for the next signature.
#pragma once

#include "proxy/filter/archive/base64_reader.h"
#include "proxy/filter/archive/git_pack.h"
#include "proxy/filter/archive/inflater.h"

typedef enum { ARCHIVE_GZIP, ARCHIVE_ZIP, ARCHIVE_PACK, ARCHIVE_OBJECT, ARCHIVE_BASE64 } archive_kind;

// A failure of any of these stops the reader.
typedef struct {
    status (*unpacked)(void *context, slice bytes);
    // Bytes of a zip file that are not compressed. The reader looks for archives in them itself.
    status (*stored)(void *context, slice bytes);
    // What comes next is not a part of what was last unpacked.
    status (*end_entry)(void *context);
    void *context;
} archive_sink;

// Start with {.sink = ...}, and with `is_outermost` for a body itself. It allocates nothing until it needs
// to.
typedef struct {
    archive_sink sink;
    bool is_outermost;
    archive_kind kind; // of the latest archive

    enum { SEEKING, IN_ZIP_HEADER, AT_OBJECT, INFLATING, IN_BASE64 } state;
    bool has_begun; // a file whose start has been looked at
    bool is_in_zip, is_stored, is_push;
    uint32_t last_bytes; // the four before the place that is being sought from
    size_t header_left;
    git_pack pack;
    base64_reader base64;
    inflater *inflater;
    buffer unread; // a few bytes that mean nothing until more have come
    buffer output, inserted;
} archive_reader;

// Gives the sink all that can be made of the stream so far. If `is_outermost`, fails with STATUS_INVALID at a
// zip entry that it cannot read, and at a push whose pack is damaged.
MUST_USE status archive_reader_feed(archive_reader *self, slice in);
// Whether it is partway through something that it unpacks.
bool archive_reader_is_in_entry(const archive_reader *self);
// Gets ready for another stream, keeping its memory.
void archive_reader_restart(archive_reader *self);
// Leaves it as new.
void archive_reader_free(archive_reader *self);
