#include "reader/process/agent_state_json.h"

#include "base/json.h"

static bool is_within(slice path, slice folder) {
    return slice_skip(&path, folder) && (!path.length || path.data[0] == '/' || slice_is(folder, "/"));
}

status agent_state_json_narrow(slice text, slice project, slice repository, buffer *out) {
    static const char trust[] = "hasTrustDialogAccepted";
    OWNED(json_decref) json_t *file = NULL, *kept = json_object();
    TRY(json_parse(text, &file));
    if (!json_is_object(file))
        return failure(STATUS_INVALID, "it is no JSON object");
    const char *path = NULL;
    json_t *entry = NULL;
    json_object_foreach (json_object_get(file, "projects"), path, entry) {
        bool is_own = is_within(slice_of(path), project) || slice_is(repository, path);
        // A project is trusted if a folder above it is.
        bool lends_trust = is_within(project, slice_of(path)) && json_is_true(json_object_get(entry, trust));
        if ((is_own || lends_trust) &&
            json_object_set_new(kept, path, is_own ? json_incref(entry) : json_pack("{sb}", trust, true)))
            return failure_memory();
    }
    json_object_del(file, "githubRepoPaths");
    return json_object_set(file, "projects", kept) ? failure_memory() : json_write(file, out);
}
