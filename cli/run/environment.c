#include "cli/run/environment.h"

#include "base/ascii.h"
#include "base/os/terminal.h"
#include "vault/secret/admission.h"
#include "vault/store/standin.h"

#include <unistd.h>

enum { KEY_SHORTEST = 8 };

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

// Within longer text, such as a URL, a short value is more likely to be chance.
static void replace(buffer *text, const secret_value *known, const char *standin) {
    slice value = secret_value_expose(known), rest = buffer_view(text);
    if (value.length < SECRET_VALUE_SHORT ? !slice_equal(rest, value)
                                          : slice_find(rest, value) == SLICE_NOWHERE)
        return;
    buffer replaced = {0};
    while (rest.length) {
        buffer_put(&replaced, slice_take(&rest, slice_find(rest, value)));
        buffer_put_text(&replaced, slice_skip(&rest, value) ? standin : "");
    }
    buffer_free(text);
    *text = replaced;
}

void environment_replace_values(buffer *text, const secret_list *secrets) {
    for (const secret *each = secrets->items; each && each < secrets->items + secrets->count; each++) {
        replace(text, each->value, each->standin);
        for (size_t i = 0; i < each->retired_count; i++)
            replace(text, each->retired[i], each->standin);
    }
}

// As in postgres://user:password@host. A reference such as ${PASSWORD} is none.
static bool is_url_with_password(slice value) {
    size_t scheme = slice_find(value, SLICE("://"));
    if (scheme == SLICE_NOWHERE)
        return false;
    slice rest = slice_after(value, scheme + 3), server = slice_cut(&rest, '/');
    slice password = slice_cut(&server, '@');
    slice_cut(&password, ':');
    return server.length && password.length >= KEY_SHORTEST && password.data[0] != '$';
}

static bool names_a_key(slice word) {
    // These end longer words too, as in PGPASSWORD and npm's _authToken.
    static const char *const endings[] = {"APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"};
    for (size_t i = 0; i < COUNT(endings); i++) {
        size_t length = strlen(endings[i]);
        if (word.length >= length && slice_is_any_case(slice_after(word, word.length - length), endings[i]))
            return true;
    }
    return slice_list_has(SLICE("KEY,PASS,PAT,CREDENTIALS"), word);
}

bool environment_looks_like_a_key(slice name, slice value) {
    if (value.length < KEY_SHORTEST || slice_starts_with(value, SLICE("/")) ||
        slice_starts_with(name, SLICE("GIT_CONFIG_")))
        return false;
    while (name.length)
        if (names_a_key(slice_cut(&name, '_')))
            return true;
    return is_url_with_password(value);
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
        environment_replace_values(&value, setup->secrets);
        environment_replace_values(&value, stored);
        TRY(buffer_status(&value));
        slice text = buffer_view(&value);
        if (!own && environment_looks_like_a_key(name, text) && !standin_find(stored, text) &&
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
