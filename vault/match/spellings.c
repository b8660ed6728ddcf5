#include "vault/match/spellings.h"

#include "base/encoding.h"

// Anything shorter would turn up in ordinary text.
enum { BASE64_NEEDLE_MIN = 6, LINE_NEEDLE_MIN = 16 };

static slice alphabet(bool is_url_safe) {
    return is_url_safe ? SLICE("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_")
                       : SLICE("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
}

static size_t digit_value(char digit) {
    return size_min(slice_find_byte(alphabet(false), digit), slice_find_byte(alphabet(true), digit));
}

void spellings_mend_edge(const needle *found, needle_edge edge, char *character) {
    size_t value = edge.mask ? digit_value(*character) : SLICE_NOWHERE;
    if (value == SLICE_NOWHERE)
        return;
    size_t mended = (value & ~(size_t)edge.mask) | edge.bits;
    if (mended != value)
        *character = alphabet(found->is_url_safe).data[mended];
}

static needle_edge edge_of(slice encoded, size_t at, unsigned mask) {
    return (needle_edge){(uint8_t)mask, mask ? (uint8_t)(digit_value(encoded.data[at]) & mask) : 0};
}

static status encode_after(size_t lead, slice bytes, bool is_url_safe, buffer *out) {
    CLEANUP(buffer_free) buffer shifted = {0};
    buffer_put(&shifted, slice_bytes("\0\0", lead));
    buffer_put(&shifted, bytes);
    TRY(buffer_status(&shifted));
    base64_encode(buffer_view(&shifted), is_url_safe ? BASE64_URL : BASE64_STANDARD, out);
    return buffer_status(out);
}

// The needle is the digits that the value alone decides, when `lead` other bytes precede it in their group.
static status add_base64(needle_set *needles, const needle *plain, size_t lead, bool is_url_safe) {
    size_t first_bit = 8 * lead, end_bit = 8 * (lead + plain->text.length);
    size_t first = (first_bit + 5) / 6, end = end_bit / 6;
    if (end < first + BASE64_NEEDLE_MIN)
        return STATUS_OK;
    CLEANUP(buffer_free) buffer text = {0};
    CLEANUP(buffer_free) buffer replacement = {0};
    TRY(encode_after(lead, plain->text, is_url_safe, &text));
    TRY(encode_after(lead, plain->replacement, is_url_safe, &replacement));
    slice standin = buffer_view(&replacement);
    needle item = {
        .text = slice_after(slice_head(buffer_view(&text), end), first),
        .replacement = slice_after(slice_head(standin, end), first),
        .public_length = (8 * (lead + plain->public_length) + 5) / 6 - first,
        .owner = plain->owner,
        .is_url_safe = is_url_safe,
        .before = edge_of(standin, first_bit / 6, (1U << (6 * first - first_bit)) - 1),
        .after = edge_of(standin, end, 63U & ~(63U >> end_bit % 6)),
    };
    bool is_repeat = is_url_safe && !slice_contains(item.text, '-') && !slice_contains(item.text, '_');
    return is_repeat ? STATUS_OK : needle_set_add(needles, &item);
}

static status add_form(needle_set *needles, const needle *plain) {
    if (!slice_contains(plain->text, ' '))
        return STATUS_OK;
    CLEANUP(buffer_free) buffer text = {0};
    for (size_t i = 0; i < plain->text.length; i++)
        buffer_put_byte(&text, (char)(plain->text.data[i] == ' ' ? '+' : plain->text.data[i]));
    TRY(buffer_status(&text));
    needle item = *plain;
    item.text = buffer_view(&text);
    item.is_verbatim = false;
    return needle_set_add(needles, &item);
}

// A stream is never held back past a line end, so each line of a value must be found by itself.
static status add_lines(needle_set *needles, const needle *plain) {
    if (!slice_contains(plain->text, '\n'))
        return STATUS_OK;
    for (slice rest = plain->text; rest.length;) {
        size_t offset = plain->text.length - rest.length;
        slice line = slice_cut(&rest, '\n');
        if (slice_ends_with(line, SLICE("\r")))
            line.length--;
        if (line.length < LINE_NEEDLE_MIN || slice_starts_with(line, SLICE("-----")))
            continue;
        needle item = {
            .text = line,
            .replacement = slice_head(slice_after(plain->replacement, offset), line.length),
            .public_length = plain->public_length - size_min(plain->public_length, offset),
            .owner = plain->owner,
        };
        TRY(needle_set_add(needles, &item));
    }
    return STATUS_OK;
}

static status add_each_base64(needle_set *needles, const needle *plain) {
    for (size_t lead = 0; lead < 3; lead++) {
        TRY(add_base64(needles, plain, lead, false));
        TRY(add_base64(needles, plain, lead, true));
    }
    return STATUS_OK;
}

static status fit(slice standin, size_t length, buffer *out) {
    buffer_put(out, slice_head(standin, length));
    for (size_t i = standin.length; i < length; i++)
        buffer_put_byte(out, SPELLING_PADDING);
    return buffer_status(out);
}

status spellings_add(needle_set *needles, slice value, slice standin, size_t public_length,
                     const void *owner) {
    CLEANUP(buffer_free) buffer fitted = {0};
    TRY(fit(standin, value.length, &fitted));
    needle plain = {
        .text = value,
        .replacement = buffer_view(&fitted),
        .public_length = public_length,
        .owner = owner,
        .is_verbatim = true,
    };
    TRY(needle_set_add(needles, &plain));
    TRY(add_form(needles, &plain));
    TRY(add_lines(needles, &plain));
    return add_each_base64(needles, &plain);
}

status spellings_add_client_secret(needle_set *needles, slice value, slice standin, const void *owner) {
    // At worst each byte becomes three when escaped, and those become four digits of base64.
    needle_set_round_up(needles, 4 * value.length);
    CLEANUP(buffer_free) buffer encoded = {0}, fitted = {0};
    percent_encode(value, &encoded);
    TRY(buffer_status(&encoded));
    if (buffer_length(&encoded) == value.length)
        return STATUS_OK;
    TRY(fit(standin, buffer_length(&encoded), &fitted));
    return add_each_base64(
        needles,
        &(needle){.text = buffer_view(&encoded), .replacement = buffer_view(&fitted), .owner = owner});
}
