// Finds where an archive, or an entry of a zip file, begins among other bytes.
#pragma once

#include "base/slice.h"
#include "base/status.h"

// The most bytes that must be seen to tell.
enum { SIGNATURE_MAX = 30 };

typedef enum {
    SIGNATURE_NONE,
    SIGNATURE_GZIP,
    SIGNATURE_PACK,
    SIGNATURE_ZIP_ENTRY,
    SIGNATURE_ZIP_END,
    SIGNATURE_ZERO_THEN_ZLIB, // which may be the end of a tar file's header, and its contents
    SIGNATURE_BASE64,         // of gzip, a pack or a zip file
} signature;

// The offset of the first signature. With SIGNATURE_NONE, it is that of the last few bytes if they could
// start one, or else the length.
size_t signature_find(slice text, signature *kind);

// The header of a zip file's entry (APPNOTE.TXT 4.3.7).
typedef struct {
    enum { ZIP_STORED, ZIP_DEFLATED, ZIP_OTHER_METHOD, ZIP_ENCRYPTED } form;
    size_t length; // with the name and the extra fields
} zip_header;

// `text` starts with a SIGNATURE_ZIP_ENTRY.
zip_header signature_read_zip(slice text);
// Whether these first two bytes are as git starts a zlib stream (RFC 1950), with the largest window.
bool signature_is_zlib(slice text);
