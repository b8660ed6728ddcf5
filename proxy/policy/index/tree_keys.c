#include "proxy/policy/index/tree_keys.h"

#include "base/ascii.h"
#include "base/names/path_reading.h"
#include "proxy/policy/index/wildcard_tree.h"

enum { V4_OFFSET = 96, ADDRESS_BITS = 128 };

void tree_key_put_port(uint16_t port, buffer *out) {
    char digits[4];
    for (size_t i = 0; i < sizeof digits; i++)
        digits[i] = (char)('a' + (port >> 4 * i & 0xf));
    if (port)
        buffer_put(out, (slice){digits, sizeof digits});
    else
        buffer_put_byte(out, TREE_WILDCARD);
}

void tree_key_put_range(const ip_address *network, unsigned bits, buffer *out) {
    bool is_v4 = address_is_v4(network);
    char text[1 + ADDRESS_BITS];
    size_t length = 0;
    text[length++] = is_v4 ? '4' : '6';
    for (unsigned bit = is_v4 ? V4_OFFSET : 0; bit < bits; bit++)
        text[length++] = (char)('0' + (network->bytes[bit / 8] >> (7 - bit % 8) & 1));
    if (bits < ADDRESS_BITS)
        text[length++] = TREE_WILDCARD;
    buffer_put(out, (slice){text, length});
}

void tree_key_put_address(const ip_address *address, buffer *out) {
    tree_key_put_range(address, ADDRESS_BITS, out);
}

static char fold(char c, bool is_star) {
    bool is_reserved = c == TREE_WILDCARD || c == TREE_SEPARATOR;
    return (char)(is_star ? TREE_WILDCARD : is_reserved ? '?' : ascii_lower(c));
}

// Decodes and folds each character, as glob_has_path does. Returns how many bytes it wrote.
static size_t write_segment(slice segment, bool has_stars, char *out) {
    size_t length = 0;
    for (size_t i = 0; i < segment.length; i++) {
        char c = segment.data[i];
        bool is_star = has_stars && c == '*';
        if (c == '%' && i + 2 < segment.length) {
            int high = ascii_hex_value(segment.data[i + 1]), low = ascii_hex_value(segment.data[i + 2]);
            if (high >= 0 && low >= 0) {
                c = (char)(high * 16 + low);
                i += 2;
            }
        }
        out[length++] = fold(c, is_star);
    }
    return length;
}

// Each segment gets a slash on both sides, so that "**" can stand for none. Empty ones are left out.
static void put_segments(slice path, bool has_stars, buffer *out) {
    char *room = buffer_reserve(out, 2 * path.length + 1);
    if (!room)
        return;
    size_t length = 0;
    while (path.length) {
        slice segment = path_take_segment(&path);
        if (has_stars && slice_is(segment, "**")) {
            room[length++] = TREE_WILDCARD;
        } else if (segment.length) {
            room[length++] = '/';
            length += write_segment(segment, has_stars, room + length);
            room[length++] = '/';
        }
    }
    buffer_commit(out, length);
}

void tree_key_put_path_pattern(slice pattern, buffer *out) {
    put_segments(pattern, true, out);
}

void tree_key_put_path(slice path, buffer *out) {
    put_segments(path, false, out);
}

void tree_key_put_name_pattern(slice pattern, buffer *out) {
    for (size_t i = 0; i < pattern.length; i++)
        buffer_put_byte(out, fold(pattern.data[i], pattern.data[i] == '*'));
}

void tree_key_put_name(slice name, buffer *out) {
    for (size_t i = 0; i < name.length; i++)
        buffer_put_byte(out, fold(name.data[i], false));
}
