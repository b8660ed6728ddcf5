#include "vault/store/imported_files.h"

#define MEMBER "imported_files"

const json_t *imported_files_get(const vault_contents *contents) {
    return json_object_get(contents->notes, MEMBER);
}

status imported_files_add(vault_contents *contents, const char *path) {
    if (!contents->notes)
        contents->notes = json_object();
    if (!imported_files_get(contents) && json_object_set_new(contents->notes, MEMBER, json_array()))
        return failure_memory();
    json_t *paths = json_object_get(contents->notes, MEMBER);
    for (size_t i = 0; i < json_array_size(paths); i++)
        if (slice_is(json_view(json_array_get(paths, i)), path))
            return STATUS_OK;
    return json_array_append_new(paths, json_string(path)) ? failure_memory() : STATUS_OK;
}
