#include "base/slice.h"

#include "base/ascii.h"

bool slice_equal_any_case(slice a, slice b) {
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++)
        if (ascii_lower(a.data[i]) != ascii_lower(b.data[i]))
            return false;
    return true;
}

bool slice_starts_with(slice self, slice prefix) {
    return slice_equal(slice_head(self, prefix.length), prefix);
}

bool slice_ends_with(slice self, slice suffix) {
    return self.length >= suffix.length &&
           slice_equal(slice_after(self, self.length - suffix.length), suffix);
}

bool slice_skip(slice *self, slice prefix) {
    if (!slice_starts_with(*self, prefix))
        return false;
    *self = slice_after(*self, prefix.length);
    return true;
}

size_t slice_find_byte(slice self, char byte) {
    const char *found = self.length ? memchr(self.data, byte, self.length) : NULL;
    return found ? (size_t)(found - self.data) : SLICE_NOWHERE;
}

size_t slice_find(slice self, slice needle) {
    if (needle.length == 0)
        return 0;
    const char *found = self.length ? memmem(self.data, self.length, needle.data, needle.length) : NULL;
    return found ? (size_t)(found - self.data) : SLICE_NOWHERE;
}

bool slice_contains(slice self, char byte) {
    return slice_find_byte(self, byte) != SLICE_NOWHERE;
}

bool slice_all(slice self, bool (*test)(char)) {
    for (size_t i = 0; i < self.length; i++)
        if (!test(self.data[i]))
            return false;
    return true;
}

slice slice_take_while(slice *self, bool (*test)(char)) {
    size_t length = 0;
    while (length < self->length && test(self->data[length]))
        length++;
    return slice_take(self, length);
}

slice slice_trim(slice self) {
    while (self.length && ascii_is_blank(self.data[0]))
        self = slice_after(self, 1);
    while (self.length && ascii_is_blank(self.data[self.length - 1]))
        self.length--;
    return self;
}

slice slice_without_line_end(slice self) {
    if (slice_ends_with(self, SLICE("\n")))
        self.length -= slice_ends_with(self, SLICE("\r\n")) ? 2 : 1;
    return self;
}

slice slice_cut(slice *self, char separator) {
    slice head = slice_take(self, slice_find_byte(*self, separator));
    *self = slice_after(*self, 1);
    return head;
}

slice slice_cut_last(slice *self, char separator) {
    const char *last = self->length ? memrchr(self->data, separator, self->length) : NULL;
    slice head = slice_take(self, last ? (size_t)(last - self->data) : 0);
    *self = slice_after(*self, last != NULL);
    return head;
}

slice slice_next_word(slice *self) {
    *self = slice_trim(*self);
    size_t length = 0;
    while (length < self->length && !ascii_is_blank(self->data[length]))
        length++;
    return slice_take(self, length);
}

bool slice_list_has(slice list, slice item) {
    while (list.length)
        if (slice_equal_any_case(slice_trim(slice_cut(&list, ',')), item))
            return true;
    return false;
}

bool slice_to_number(slice self, uint64_t most, uint64_t *out) {
    uint64_t value = 0;
    for (size_t i = 0; i < self.length; i++) {
        if (!ascii_is_digit(self.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, self.data[i] - '0', &value))
            return false;
    }
    if (self.length == 0 || value > most)
        return false;
    *out = value;
    return true;
}
