#include "reader/host_list.h"

#include "reader/reader.h"

static status unpack_record(unpacker *fields, const host_list_handler *handler) {
    if (!unpack_number(fields, 1)) {
        char text[STATUS_MESSAGE_MAX];
        slice remark = unpack_slice(fields);
        text_format(text, sizeof text, "%.*s", SLICE_ARGS(remark));
        handler->remark(handler->context, text);
        return fields->failed ? reader_reject() : STATUS_OK;
    }
    uint64_t action = unpack_number(fields, 1);
    host_list_entry entry = {.action = (verdict)action, .only_reads = unpack_number(fields, 1)};
    entry.covers_subdomains = unpack_number(fields, 1);
    entry.wildcard = unpack_number(fields, 1) ? WILDCARD_UNSURE : WILDCARD_SUBDOMAINS;
    entry.pattern = unpack_slice(fields);
    if (fields->failed || (action != VERDICT_ALLOW && action != VERDICT_ASK && action != VERDICT_DENY))
        return reader_reject();
    return handler->take(handler->context, &entry);
}

status host_list_unpack(slice records, const host_list_handler *handler) {
    for (unpacker fields = {.rest = records}; fields.rest.length;)
        TRY(unpack_record(&fields, handler));
    return STATUS_OK;
}

status host_list_read(slice saved, const host_list_handler *handler) {
    CLEANUP(buffer_free) buffer records = {0};
    TRY(reader_ask(NULL, READ_HOST_LIST, &saved, 1, &records));
    return host_list_unpack(buffer_view(&records), handler);
}
