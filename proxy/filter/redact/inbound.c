#include "proxy/filter/redact/inbound.h"

#include "base/ascii.h"
#include "proxy/filter/redact/coding.h"
#include "vault/match/scan.h"
#include "vault/match/spellings.h"

// Whether the parameters of an Accept-Encoding item are "q=0", however many zeros it is written with.
static bool is_declined(slice parameters) {
    slice weight = slice_trim(parameters);
    if (!slice_is_any_case(slice_trim(slice_cut(&weight, '=')), "q"))
        return false;
    weight = slice_trim(weight);
    for (size_t i = 0; i < weight.length; i++)
        if (weight.data[i] != '0' && weight.data[i] != '.')
            return false;
    return true;
}

static void keep_readable(slice items, buffer *kept, coding_set *asked) {
    while (items.length) {
        slice item = slice_trim(slice_cut(&items, ',')), parameters = item;
        coding kind = coding_named(slice_trim(slice_cut(&parameters, ';')));
        if (kind == CODING_UNKNOWN || is_declined(parameters))
            continue;
        if (kind != CODING_IDENTITY)
            *asked |= 1U << kind;
        buffer_put_text(kept, buffer_length(kept) ? ", " : "");
        buffer_put(kept, item);
    }
}

status inbound_negotiate(const credentials *secrets, http_head *request, coding_set *asked) {
    *asked = 0;
    if (credentials_are_empty(secrets))
        return STATUS_OK;
    // A range of a compressed stream cannot be decoded.
    bool is_range = http_head_find(request, "range") != NULL;
    CLEANUP(buffer_free) buffer kept = {0};
    size_t count = 0;
    for (size_t i = 0; i < request->field_count && !is_range; i++) {
        if (slice_is_any_case(request->fields[i].name, "accept-encoding")) {
            keep_readable(request->fields[i].value, &kept, asked);
            count++;
        }
    }
    if (count == 0 && !is_range)
        return STATUS_OK;
    TRY(buffer_status(&kept));
    slice value = buffer_length(&kept) ? buffer_view(&kept) : SLICE("identity");
    if (count == 1)
        return http_head_replace(request, http_head_find(request, "accept-encoding"), value);
    http_head_remove(request, "accept-encoding");
    return http_head_add(request, SLICE("Accept-Encoding"), value);
}

static bool is_text(char c) {
    return http_is_text(slice_bytes(&c, 1));
}

// A stand-in may have characters that are not valid where the value was found.
static status redact_part(const needle_set *values, http_head *head, slice *part, bool (*is_valid)(char)) {
    if (part->length < needle_set_shape(values)->shortest)
        return STATUS_OK;
    CLEANUP(buffer_free) buffer storage = {0};
    slice redacted;
    TRY(scan_redact(values, *part, &storage, &redacted));
    if (redacted.data == part->data)
        return STATUS_OK;
    char *copy = arena_allocate(&head->memory, redacted.length + 1);
    if (!copy)
        return failure_memory();
    for (size_t i = 0; i < redacted.length; i++)
        copy[i] = (char)(is_valid(redacted.data[i]) ? redacted.data[i] : SPELLING_PADDING);
    part->data = copy;
    return STATUS_OK;
}

status inbound_redact_head(const credentials *secrets, http_head *head) {
    if (credentials_are_empty(secrets))
        return STATUS_OK;
    const needle_set *values = credentials_values(secrets);
    TRY(redact_part(values, head, &head->reason, is_text));
    TRY(redact_part(values, head, &head->upgrade, is_text));
    for (size_t i = 0; i < head->field_count; i++) {
        TRY(redact_part(values, head, &head->fields[i].name, ascii_is_token));
        TRY(redact_part(values, head, &head->fields[i].value, is_text));
    }
    return STATUS_OK;
}
