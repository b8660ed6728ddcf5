#include "vault/store/login_format.h"

#include "base/clock.h"
#include "vault/secret/id_token.h"

static const login_format formats[] = {
    {"CLAUDE_LOGIN", "claude", "ANTHROPIC_API_KEY", "claudeAiOauth", "accessToken", "refreshToken",
     "expiresAt", "organizationUuid"},
    {"CODEX_LOGIN", "codex", "OPENAI_API_KEY CODEX_API_KEY", "tokens", "access_token", "refresh_token", NULL,
     "auth_mode,last_refresh"},
    {"GEMINI_LOGIN", "gemini", "GEMINI_API_KEY GOOGLE_API_KEY", NULL, "access_token", "refresh_token",
     "expiry_date", "scope,token_type,expiry_date"},
};

const login_format *login_format_find(slice name) {
    for (size_t i = 0; i < COUNT(formats); i++)
        if (slice_is(name, formats[i].name))
            return &formats[i];
    return NULL;
}

status login_format_check(slice name) {
    return login_format_find(name)
               ? STATUS_OK
               : failure(STATUS_INVALID,
                         "stile knows the files of CLAUDE_LOGIN, CODEX_LOGIN and GEMINI_LOGIN");
}

static json_t *holder_in(const login_format *self, const json_t *file) {
    return self->holder ? json_object_get(file, self->holder) : (json_t *)file;
}

bool login_format_read(const login_format *self, const json_t *file, oauth_tokens *out) {
    const json_t *holder = holder_in(self, file);
    *out = (oauth_tokens){.access = json_member_text(holder, self->access),
                          .refresh = json_member_text(holder, self->refresh)};
    return out->access.length && out->refresh.length;
}

static status set_text(json_t *object, const char *name, slice text) {
    return text.length && json_object_set_new(object, name, json_from_slice(text)) ? failure_memory()
                                                                                   : STATUS_OK;
}

status login_format_update(const login_format *self, json_t *file, oauth_tokens given, milliseconds now) {
    json_t *holder = holder_in(self, file);
    TRY(set_text(holder, self->access, given.access));
    TRY(set_text(holder, self->refresh, given.refresh));
    if (self->expiry && given.lifetime &&
        json_object_set_new(holder, self->expiry, json_integer(now + SECONDS(given.lifetime))))
        return failure_memory();
    return json_object_get(file, "last_refresh") &&
                   json_object_set_new(file, "last_refresh", json_from_time(now))
               ? failure_memory()
               : STATUS_OK;
}

static status unsign_identity(json_t *holder) {
    CLEANUP(buffer_free) buffer text = {0};
    id_token_put_unsigned(json_member_text(holder, "id_token"), &text);
    json_object_del(holder, "id_token");
    return set_text(holder, "id_token", buffer_view(&text));
}

status login_format_disguise(const login_format *self, const json_t *file, const oauth_login *login,
                             buffer *out) {
    OWNED(json_decref) json_t *copy = json_deep_copy(file);
    if (!copy)
        return failure_memory();
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(copy, next, name, value) {
        if (!slice_is(slice_of(name), self->holder) &&
            !slice_list_has(slice_of(self->harmless), slice_of(name)))
            json_object_del(copy, name);
    }
    TRY(set_text(holder_in(self, copy), self->access, slice_of(login->access->standin)));
    TRY(set_text(holder_in(self, copy), self->refresh, slice_of(login->refresh->standin)));
    TRY(unsign_identity(holder_in(self, copy)));
    return json_write(copy, out);
}
