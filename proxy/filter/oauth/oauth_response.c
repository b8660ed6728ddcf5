#include "proxy/filter/oauth/oauth_response.h"

#include "proxy/filter/redact/inbound.h"
#include "vault/match/scan.h"
#include "vault/secret/id_token.h"

status oauth_response_take_head(oauth_response *self, const http_head *received) {
    slice kept = SLICE("content-type,cache-control,pragma,date,retry-after,www-authenticate,dpop-nonce");
    self->head.status = received->status;
    TRY(arena_copy(&self->head.memory, received->reason, &self->head.reason));
    for (size_t i = 0; i < received->field_count; i++) {
        const http_field *each = &received->fields[i];
        if (slice_is_any_case(each->name, "content-encoding") && !slice_is_any_case(each->value, "identity"))
            return failure(STATUS_INVALID, "it is compressed, though that was not asked for");
        if (slice_list_has(kept, each->name))
            TRY(http_head_add(&self->head, each->name, each->value));
    }
    return STATUS_OK;
}

// 0 if it is not given. Some endpoints give it as text.
static uint32_t lifetime_of(const oauth_body *body) {
    json_int_t seconds = json_integer_value(json_object_get(body->fields, "expires_in"));
    uint64_t written = 0;
    if (slice_to_number(oauth_body_get(body, "expires_in"), UINT32_MAX, &written))
        return (uint32_t)written;
    return seconds > 0 && seconds <= UINT32_MAX ? (uint32_t)seconds : 0;
}

static oauth_tokens tokens_of(const oauth_response *self) {
    if (self->head.status >= 300)
        return (oauth_tokens){0};
    return (oauth_tokens){oauth_body_get(&self->body, "access_token"),
                          oauth_body_get(&self->body, "refresh_token"), .lifetime = lifetime_of(&self->body)};
}

status oauth_response_read(oauth_response *self, oauth_tokens *out) {
    TRY(buffer_status(&self->text));
    if (self->head.status / 100 == 3)
        return failure(STATUS_INVALID, "it is a redirect; declare the endpoint that it leads to");
    if (oauth_body_parse(&self->head, buffer_view(&self->text), &self->body)) {
        oauth_body_free(&self->body);
        if (self->head.status < 400) // an error page may be anything
            return failure(STATUS_INVALID, "it is neither a form nor a JSON object, or has a field twice");
    }
    *out = tokens_of(self);
    return STATUS_OK;
}

static bool speaks_of_tokens(slice text) {
    for (; text.length; slice_take(&text, 1))
        if (slice_is_any_case(slice_head(text, strlen("token")), "token") ||
            slice_is_any_case(slice_head(text, strlen("secret")), "secret"))
            return true;
    return false;
}

static bool may_hold_token(slice name, const json_t *value) {
    if (json_is_string(value))
        return speaks_of_tokens(name) && !slice_ends_with(name, SLICE("_type")) &&
               slice_find(name, SLICE("_expires")) == SLICE_NOWHERE;
    if (!json_is_object(value) && !json_is_array(value))
        return false;
    CLEANUP(buffer_free) buffer nested = {0};
    return speaks_of_tokens(name) || json_write(value, &nested) || speaks_of_tokens(buffer_view(&nested));
}

// Puts these texts in place of the two tokens, and drops any other.
static status replace_tokens(oauth_body *body, oauth_tokens had, const char *access, const char *refresh) {
    CLEANUP(buffer_free) buffer identity = {0};
    id_token_put_unsigned(oauth_body_get(body, "id_token"), &identity);
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(body->fields, next, name, value) {
        if (may_hold_token(slice_of(name), value))
            json_object_del(body->fields, name);
    }
    if (had.access.length)
        TRY(oauth_body_set(body, "access_token", slice_of(access)));
    if (had.refresh.length)
        TRY(oauth_body_set(body, "refresh_token", slice_of(refresh)));
    return buffer_length(&identity) ? oauth_body_set(body, "id_token", buffer_view(&identity)) : STATUS_OK;
}

status oauth_response_save(const oauth_response *self, json_t *asked, buffer *out) {
    CLEANUP(oauth_body_free) oauth_body copy = {.fields = json_copy(self->body.fields)};
    TRY(replace_tokens(&copy, tokens_of(self), "-", "-"));
    OWNED(json_decref)
    json_t *answer =
        json_pack("{sO,sO,sb}", "asked", asked, "fields", copy.fields, "form", self->body.is_form);
    return answer ? json_write(answer, out) : failure_memory();
}

bool oauth_response_recall(oauth_response *self, const secret *access, const json_t *asked) {
    milliseconds age = 0;
    slice saved = oauth_recent_answer(access, clock_wall(), &age);
    OWNED(json_decref) json_t *answer = NULL;
    if (!saved.length || json_parse(saved, &answer) || !json_equal(asked, json_object_get(answer, "asked")) ||
        !json_is_object(json_object_get(answer, "fields")) ||
        http_head_add(&self->head, SLICE("Cache-Control"), SLICE("no-store")))
        return false;
    self->head.status = 200;
    self->head.reason = SLICE("OK");
    self->body = (oauth_body){json_incref(json_object_get(answer, "fields")),
                              json_is_true(json_object_get(answer, "form"))};
    json_t *lifetime = json_object_get(self->body.fields, "expires_in");
    if (json_integer_value(lifetime) > 0)
        json_integer_set(lifetime, json_integer_value(lifetime) - age / SECONDS(1));
    return true;
}

status oauth_response_rewrite(oauth_response *self, const oauth_login *login) {
    if (!self->body.fields)
        return STATUS_OK;
    TRY(replace_tokens(&self->body, tokens_of(self), login->access->standin, login->refresh->standin));
    buffer_clear(&self->text);
    return oauth_body_write(&self->body, &self->head, &self->text);
}

status oauth_response_redact(oauth_response *self, const credentials *secrets) {
    CLEANUP(buffer_free) buffer storage = {0};
    slice redacted;
    TRY(scan_redact(credentials_values(secrets), buffer_view(&self->text), &storage, &redacted));
    if (redacted.data != buffer_view(&self->text).data) {
        buffer_clear(&self->text);
        buffer_put(&self->text, redacted);
    }
    TRY(buffer_status(&self->text));
    self->head.has_body = true;
    self->head.length = buffer_length(&self->text);
    return inbound_redact_head(secrets, &self->head);
}

void oauth_response_free(oauth_response *self) {
    http_head_free(&self->head);
    buffer_free(&self->text);
    oauth_body_free(&self->body);
}
