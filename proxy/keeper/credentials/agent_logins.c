#include "proxy/keeper/credentials/agent_logins.h"

#include "base/os/file.h"
#include "base/os/terminal.h"

static status take_tokens(agent_logins *self, agent_reach reach, const login_format *format, const char *path,
                          json_t *entry) {
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20};
    OWNED(json_decref) json_t *contents = NULL;
    TRY(agent_path_read(reach, path, LINKS_REFUSED, &text));
    TRY(json_parse(buffer_view(&text), &contents));
    oauth_tokens tokens;
    if (!login_format_read(format, contents, &tokens))
        return STATUS_NOT_FOUND;
    oauth_login login;
    if (oauth_find(&self->secrets, slice_of(format->name), NULL, &login))
        TRY(oauth_install(&self->secrets,
                          &(oauth_declaration){.name = format->name, .hosts = (const char *[]){NULL}}, tokens,
                          clock_wall(), &login));
    else
        TRY(oauth_store(&login, &self->secrets, tokens, false, clock_wall()));
    return json_object_set(entry, "contents", contents) ? failure_memory() : STATUS_OK;
}

bool agent_logins_follow(agent_logins *self, agent_reach reach) {
    bool changed = false;
    for (size_t i = 0; i < reach.rules->login_count && (self->files || (self->files = json_object())); i++) {
        const char *name = reach.rules->logins[i].format->name, *path = reach.rules->logins[i].path;
        json_int_t stamp = (json_int_t)file_stamp(path);
        if (!json_object_get(self->files, name))
            json_object_set_new(self->files, name, json_pack("{so}", "path", json_string_nocheck(path)));
        json_t *entry = json_object_get(self->files, name);
        if (!entry || !slice_is(json_member_text(entry, "path"), path) ||
            stamp == json_integer_value(json_object_get(entry, "stamp")))
            continue;
        json_object_set_new(entry, "stamp", json_integer(stamp));
        status result = take_tokens(self, reach, login_format_find(slice_of(name)), path, entry);
        if (result && result != STATUS_NOT_FOUND)
            terminal_notice("cannot use the login in %s: %s; log in again, outside stile", path,
                            status_message());
        changed |= !result;
    }
    return changed;
}

static json_t *member_of(const agent_logins *self, const char *name, const char *member) {
    return json_object_get(json_object_get(self->files, name), member);
}

bool agent_logins_have(const agent_logins *self, const char *name) {
    return member_of(self, name, "contents") != NULL;
}

status agent_logins_store(agent_logins *self, agent_reach reach, const char *name, oauth_tokens given) {
    oauth_login login;
    TRY(oauth_find(&self->secrets, slice_of(name), NULL, &login));
    TRY(oauth_store(&login, &self->secrets, given, false, clock_wall()));
    json_t *contents = member_of(self, name, "contents");
    const char *path = json_string_value(member_of(self, name, "path"));
    CLEANUP(buffer_free) buffer text = {0};
    TRY(login_format_update(login_format_find(slice_of(name)), contents, given, clock_wall()));
    TRY(json_write(contents, &text));
    TRY(agent_path_replace(reach, path, buffer_view(&text), 0600));
    json_integer_set(member_of(self, name, "stamp"), (json_int_t)file_stamp(path));
    return STATUS_OK;
}

status agent_logins_disguise(const agent_logins *self, const secret_list *chosen, buffer *out) {
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (self->files, name, entry) {
        oauth_login login;
        if (!agent_logins_have(self, name) || oauth_find(chosen, slice_of(name), NULL, &login))
            continue;
        buffer_printf(out, "%s%c%s%c", name, '\0', json_string_value(json_object_get(entry, "path")), '\0');
        TRY(login_format_disguise(login_format_find(slice_of(name)), json_object_get(entry, "contents"),
                                  &login, out));
        buffer_put_byte(out, '\0');
    }
    return buffer_status(out);
}

void agent_logins_free(agent_logins *self) {
    secret_list_free(&self->secrets);
    json_decref(self->files);
}
