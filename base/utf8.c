#include "base/utf8.h"

int32_t utf8_take(slice *text) {
    uint8_t first = (uint8_t)slice_take(text, 1).data[0];
    if (first < 0x80)
        return first;
    size_t more = (size_t)1 + (first >= 0xe0) + (first >= 0xf0);
    if (first < 0xc2 || first > 0xf4 || more > text->length)
        return UTF8_INVALID;
    int32_t character = first & (0x3f >> more);
    for (size_t i = 0; i < more; i++) {
        if ((text->data[i] & 0xc0) != 0x80)
            return UTF8_INVALID;
        character = character << 6 | (text->data[i] & 0x3f);
    }
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    if (character < least[more] || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
        return UTF8_INVALID;
    *text = slice_after(*text, more);
    return character;
}

bool utf8_is_valid(slice text) {
    while (text.length)
        if (utf8_take(&text) == UTF8_INVALID)
            return false;
    return true;
}

bool utf8_is_printable(int32_t character) {
    static const int32_t unsafe[][2] = {{UTF8_INVALID, 0x1f}, {0x7f, 0x9f},      {0x61c, 0x61c},
                                        {0x200b, 0x200f},     {0x2028, 0x202e},  {0x2060, 0x206f},
                                        {0xfeff, 0xfeff},     {0xe0000, 0xe007f}};
    for (size_t i = 0; i < COUNT(unsafe) && character >= unsafe[i][0]; i++)
        if (character <= unsafe[i][1])
            return false;
    return true;
}
