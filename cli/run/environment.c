#include "cli/run/environment.h"

#include "base/os/terminal.h"
#include "cli/run/masking.h"
#include "vault/store/standin.h"

#include <unistd.h>

static status set(json_t *variables, slice name, slice value) {
    json_t *text = json_stringn_nocheck(value.length ? value.data : "", value.length);
    return json_member_set_raw(variables, name, text) ? STATUS_OK : failure_memory();
}

status environment_to_json(slice entries, json_t **out) {
    OWNED(json_decref) json_t *variables = json_object();
    while (entries.length) {
        slice value = slice_cut(&entries, '\0');
        slice name = slice_cut(&value, '=');
        TRY(set(variables, name, value));
    }
    *out = TAKE(variables);
    return STATUS_OK;
}

status environment_from_json(json_t *variables, buffer *out) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (variables, name, value) {
        buffer_printf(out, "%s=%s", name, json_view(value).data);
        buffer_put_byte(out, '\0');
    }
    return buffer_status(out);
}

status environment_make(const client_setup *setup, const secret_list *stored, buffer *out) {
    OWNED(json_decref) json_t *variables = NULL;
    TRY(client_variables_make(setup, &variables));
    CLEANUP(buffer_free) buffer suspects = {0};
    for (char **each = environ; *each; each++) {
        slice given = slice_of(*each);
        slice name = slice_cut(&given, '=');
        // What stile set may have been built on the caller's value, so it is searched too.
        const json_t *own = json_member_get(variables, name);
        CLEANUP(buffer_free) buffer value = {0};
        buffer_put(&value, own ? json_view(own) : given);
        masking_replace_values(&value, setup->secrets);
        masking_replace_values(&value, stored);
        TRY(buffer_status(&value));
        slice text = buffer_view(&value);
        if (!own && masking_looks_like_a_key(name, text) && !standin_find(stored, text) &&
            !standin_find(setup->secrets, text))
            buffer_printf(&suspects, "%s%.*s", buffer_length(&suspects) ? ", " : "", SLICE_ARGS(name));
        TRY(set(variables, name, text));
    }
    if (buffer_length(&suspects))
        terminal_notice("warning: the command can read what look like real keys in %s; unset each, or store "
                        "it with `stile secret set`",
                        buffer_text(&suspects));
    return environment_from_json(variables, out);
}
