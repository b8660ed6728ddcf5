#include "audit/last_use.h"

static status path_of(const home *where, file_path *out) {
    return file_path_format(out, "%s/log/last-use.v1.json", where->state.text);
}

json_t *last_use_load(const home *where) {
    file_path path;
    CLEANUP(buffer_free) buffer text = {0};
    OWNED(json_decref) json_t *uses = NULL;
    if (path_of(where, &path) || file_read(path.text, &text) || json_parse(buffer_view(&text), &uses) ||
        !json_is_object(uses))
        return json_object();
    return TAKE(uses);
}

// Uses are keyed by stand-in, which tells apart secrets that share a name, now or after one was removed.
milliseconds last_use_of(const json_t *uses, const secret *item) {
    return json_integer_value(json_object_get(uses, item->standin));
}

status last_use_save(const home *where, const secret_list *secrets, const time_table *by_name) {
    file_path path;
    CLEANUP(descriptor_close) int lock = -1;
    TRY(path_of(where, &path));
    TRY(file_lock(path.text, &lock));
    OWNED(json_decref) json_t *uses = last_use_load(where);
    for (size_t i = 0; i < secrets->count; i++) {
        milliseconds used = time_table_get(by_name, slice_of(secrets->items[i].name));
        if (used > last_use_of(uses, &secrets->items[i]) &&
            json_object_set_new(uses, secrets->items[i].standin, json_integer(used)))
            return failure_memory();
    }
    CLEANUP(buffer_free) buffer text = {0};
    TRY(json_write(uses, &text));
    return file_replace(path.text, buffer_view(&text), 0600);
}
