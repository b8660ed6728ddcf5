#include "proxy/filter/archive/signatures.h"

#include "base/simd/simd.h"

enum { ZIP_VERSION_AT = 4, ZIP_FLAGS_AT = 6, ZIP_METHOD_AT = 8, ZIP_NAME_AT = 26, ZIP_EXTRA_AT = 28 };
enum {
    ZIP_VERSION_MIN = 10,
    ZIP_VERSION_MAX = 63,
    ZIP_METHOD_MAX = 99,
    ZIP_UNUSED_FLAGS = 0xd780,
    ZIP_NAME_MAX = 4096,
    ZIP_DEFLATE = 8
};

static size_t read_16(slice text, size_t at) {
    return (uint8_t)text.data[at] | (size_t)(uint8_t)text.data[at + 1] << 8;
}

static bool is_gzip_header(slice text) {
    return (uint8_t)text.data[3] < 32; // the other flags are reserved (RFC 1952, 2.3.1)
}

static bool is_pack_header(slice text) {
    return text.data[7] == 2 || text.data[7] == 3;
}

static bool is_zip_header(slice text) {
    size_t name = read_16(text, ZIP_NAME_AT), method = read_16(text, ZIP_METHOD_AT);
    uint8_t version = (uint8_t)text.data[ZIP_VERSION_AT];
    if (method == ZIP_DEFLATE && !(text.data[ZIP_FLAGS_AT] & 1))
        return true; // inflating it will tell
    // A program that reads zip files has the signature in its code.
    return !(read_16(text, ZIP_FLAGS_AT) & ZIP_UNUSED_FLAGS) && version >= ZIP_VERSION_MIN &&
           version <= ZIP_VERSION_MAX && method <= ZIP_METHOD_MAX && name && name <= ZIP_NAME_MAX;
}

// clang-format off
#define START(literal) literal, sizeof(literal) - 1
// clang-format on

static bool has_zlib_second(slice text) {
    return signature_is_zlib(slice_after(text, 1));
}

static const struct {
    const char *start;
    size_t start_length, length;
    bool (*is_sound)(slice text);
    signature kind;
} known[] = {
    {START("\x1f\x8b\x08"), 4, is_gzip_header, SIGNATURE_GZIP},
    {START("PACK\0\0\0"), 12, is_pack_header, SIGNATURE_PACK},
    {START("PK\3\4"), SIGNATURE_MAX, is_zip_header, SIGNATURE_ZIP_ENTRY},
    {START("PK\5\6"), 4, NULL, SIGNATURE_ZIP_END},
    {START("\0x"), 3, has_zlib_second, SIGNATURE_ZERO_THEN_ZLIB},
    {START("H4sI"), 4, NULL, SIGNATURE_BASE64},
    {START("UEFDSwAAAA"), 10, NULL, SIGNATURE_BASE64},
    {START("UEsDB"), 5, NULL, SIGNATURE_BASE64},
};

// False if `text` cannot start with one. True with SIGNATURE_NONE if it is too short to tell.
static bool may_start_with_one(slice text, signature *kind) {
    for (size_t i = 0; i < COUNT(known); i++) {
        slice start = slice_head(slice_bytes(known[i].start, known[i].start_length), text.length);
        if (text.data[0] != start.data[0] || !slice_starts_with(text, start))
            continue;
        if (text.length >= known[i].length && known[i].is_sound && !known[i].is_sound(text))
            return false;
        *kind = text.length >= known[i].length ? known[i].kind : SIGNATURE_NONE;
        return true;
    }
    return false;
}

// How each of `known` starts.
static const simd_pair first_bytes[SIMD_PAIRS] = {{'\x1f', '\x8b'}, {'P', 'A'}, {'P', 'K'},
                                                  {'\0', 'x'},      {'H', '4'}, {'U', 'E'}};

size_t signature_find(slice text, signature *kind) {
    *kind = SIGNATURE_NONE;
    size_t at = 0;
    while ((at = simd->skip_to_pair(text, at, first_bytes)) < text.length &&
           !may_start_with_one(slice_after(text, at), kind))
        at++;
    return at;
}

zip_header signature_read_zip(slice text) {
    size_t method = read_16(text, ZIP_METHOD_AT);
    return (zip_header){text.data[ZIP_FLAGS_AT] & 1 ? ZIP_ENCRYPTED
                        : method == ZIP_DEFLATE     ? ZIP_DEFLATED
                        : method                    ? ZIP_OTHER_METHOD
                                                    : ZIP_STORED,
                        SIGNATURE_MAX + read_16(text, ZIP_NAME_AT) + read_16(text, ZIP_EXTRA_AT)};
}

bool signature_is_zlib(slice text) {
    return slice_starts_with(text, SLICE("\x78")) && text.length > 1 &&
           slice_contains(SLICE("\x01\x5e\x9c\xda"), text.data[1]);
}
