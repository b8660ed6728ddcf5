#include "base/encoding.h"

#include "base/ascii.h"

#include <openssl/sha.h>

// OpenSSL's base64 knows one alphabet, and reports padding as data.
void base64_encode(slice bytes, base64_style style, buffer *out) {
    const char *alphabet = style == BASE64_URL
                               ? "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
                               : "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    while (bytes.length) {
        slice group = slice_take(&bytes, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < group.length; i++)
            bits |= (uint32_t)(uint8_t)group.data[i] << (16 - 8 * i);
        char text[] = "====";
        for (size_t i = 0; i <= group.length; i++)
            text[i] = alphabet[bits >> (18 - 6 * i) & 63];
        buffer_put(out, (slice){text, style == BASE64_URL ? group.length + 1 : 4});
    }
}

int base64_digit_value(char c) {
    if (ascii_is_upper(c))
        return c - 'A';
    if (ascii_is_lower(c))
        return c - 'a' + 26;
    if (ascii_is_digit(c))
        return c - '0' + 52;
    if (c == '+' || c == '-')
        return 62;
    return c == '/' || c == '_' ? 63 : -1;
}

bool base64_decode(slice text, buffer *out) {
    for (int padding = 0; padding < 2 && slice_ends_with(text, SLICE("=")); padding++)
        text.length--;
    uint32_t bits = 0;
    unsigned held = 0;
    for (size_t i = 0; i < text.length; i++) {
        int value = base64_digit_value(text.data[i]);
        if (value < 0)
            return false;
        bits = bits << 6 | (uint32_t)value;
        held += 6;
        if (held >= 8) {
            held -= 8;
            buffer_put_byte(out, (char)(bits >> held));
        }
    }
    return held < 6;
}

static void put_hex(char byte, const char digits[static 16], buffer *out) {
    buffer_put(out, (slice){(char[]){digits[(uint8_t)byte >> 4], digits[byte & 15]}, 2});
}

// The byte that two leading hexadecimal digits spell, or -1.
static int hex_pair(slice text) {
    if (text.length < 2 || ascii_hex_value(text.data[0]) < 0 || ascii_hex_value(text.data[1]) < 0)
        return -1;
    return ascii_hex_value(text.data[0]) * 16 + ascii_hex_value(text.data[1]);
}

void hex_encode(slice bytes, buffer *out) {
    for (size_t i = 0; i < bytes.length; i++)
        put_hex(bytes.data[i], "0123456789abcdef", out);
}

bool hex_decode(slice text, buffer *out) {
    while (text.length) {
        int byte = hex_pair(slice_take(&text, 2));
        if (byte < 0)
            return false;
        buffer_put_byte(out, (char)byte);
    }
    return true;
}

void percent_encode(slice bytes, buffer *out) {
    for (size_t i = 0; i < bytes.length; i++) {
        char c = bytes.data[i];
        if (ascii_is_alphanumeric(c) || slice_contains(SLICE("-._~"), c)) {
            buffer_put_byte(out, c);
        } else {
            buffer_put_byte(out, '%');
            put_hex(c, "0123456789ABCDEF", out);
        }
    }
}

void percent_decode(slice text, buffer *out) {
    while (text.length) {
        buffer_put(out, slice_take(&text, slice_find_byte(text, '%')));
        int byte = hex_pair(slice_after(text, 1));
        if (byte < 0) {
            buffer_put(out, slice_take(&text, 1));
        } else {
            buffer_put_byte(out, (char)byte);
            text = slice_after(text, 3);
        }
    }
}

void form_decode(slice text, buffer *out) {
    for (size_t plus; (plus = slice_find_byte(text, '+')) != SLICE_NOWHERE; slice_take(&text, 1)) {
        percent_decode(slice_take(&text, plus), out);
        buffer_put_byte(out, ' ');
    }
    percent_decode(text, out);
}

status hex_encode_sha256(slice data, buffer *out) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const uint8_t *)data.data, data.length, digest))
        return failure(STATUS_SYSTEM, "OpenSSL could not make a SHA-256 digest");
    hex_encode(slice_bytes(digest, sizeof digest), out);
    return buffer_status(out);
}

static bool is_plain_in_shell(char c) {
    return ascii_is_alphanumeric(c) || slice_contains(SLICE("-_./:,=@+"), c);
}

void shell_quote(slice text, buffer *out) {
    if (text.length && slice_all(text, is_plain_in_shell)) {
        buffer_put(out, text);
        return;
    }
    buffer_put_byte(out, '\'');
    for (size_t i = 0; i < text.length; i++)
        buffer_put(out, text.data[i] == '\'' ? SLICE("'\\''") : (slice){&text.data[i], 1});
    buffer_put_byte(out, '\'');
}
