#include "vault/store/oauth.h"

#include "base/ascii.h"
#include "base/random.h"
#include "vault/secret/admission.h"
#include "vault/secret/members.h"
#include "vault/store/providers.h"
#include "vault/store/rotation.h"
#include "vault/store/standin.h"
#include "vault/store/standin_jwt.h"

enum { PLACEHOLDER_LENGTH = 48, HTTPS_PORT = 443, ANSWER_SECONDS = 10 };

static bool has_role(const secret *item, const char *role) {
    return item && slice_is(json_member_text(item->oauth, "role"), role);
}

bool oauth_is_refresh(const secret *item) {
    return has_role(item, "refresh") && slice_ends_with(slice_of(item->name), SLICE(OAUTH_REFRESH_SUFFIX));
}

slice oauth_name_of(const secret *item) {
    slice name = slice_of(item->name);
    return oauth_is_refresh(item) ? slice_head(name, name.length - strlen(OAUTH_REFRESH_SUFFIX)) : name;
}

static secret *find_half(const secret_list *all, slice name, const char *suffix, const char *project) {
    char whole[SECRET_NAME_MAX + 1];
    bool fits = text_format(whole, sizeof whole, "%.*s%s", SLICE_ARGS(name), suffix);
    return fits ? secret_list_find(all, whole, project) : NULL;
}

status oauth_find(const secret_list *all, slice name, const char *project, oauth_login *out) {
    *out =
        (oauth_login){find_half(all, name, "", project), find_half(all, name, OAUTH_REFRESH_SUFFIX, project)};
    if (!has_role(out->access, "access") || !has_role(out->refresh, "refresh"))
        return failure(STATUS_NOT_FOUND, "there is no OAuth login of that name here; `stile secret oauth` "
                                         "declares one, and a project's needs --project");
    TRY(members_check(out->access->oauth, "role,unused,issued,expires,answer"));
    return members_check(out->refresh->oauth, "role,unused,login_until");
}

void oauth_remove_with_partner(secret_list *all, secret *item) {
    oauth_login login;
    if (!item->oauth || oauth_find(all, oauth_name_of(item), item->project, &login)) {
        secret_list_remove(all, item);
        return;
    }
    // A removal moves only what comes after it.
    secret_list_remove(all, login.access > login.refresh ? login.access : login.refresh);
    secret_list_remove(all, login.access > login.refresh ? login.refresh : login.access);
}

static status set_placeholder(secret *item, const secret_list *all, milliseconds now) {
    char text[PLACEHOLDER_LENGTH];
    random_text(text, sizeof text, SLICE("0123456789abcdefghijklmnopqrstuvwxyz"));
    return rotation_set_value(item, all, slice_bytes(text, sizeof text), now);
}

// Gives it with no pins.
static status declare_half(secret_list *all, const char *name, const char *project, const char *role,
                           milliseconds now, secret **out) {
    TRY(admit_name(name));
    *out = secret_list_find(all, name, project);
    if (*out && !has_role(*out, role))
        return failure(STATUS_INVALID, "%s is already another secret; choose another name, or remove it",
                       name);
    if (!*out) {
        TRY(secret_list_add(all, out));
        TRY(member_copy_text(name, &(*out)->name));
        TRY(member_copy_text(project, &(*out)->project));
        TRY(set_placeholder(*out, all, now));
        (*out)->oauth = json_pack("{ss,sb}", "role", role, "unused", true);
    }
    secret_clear_pins(*out);
    return (*out)->oauth ? STATUS_OK : failure_memory();
}

static status add_pin(secret *item, slice where, pin **out) {
    TRY(secret_add_pin(item, out));
    TRY(target_parse(where, &(*out)->target));
    return admit_target(&(*out)->target);
}

static status pin_to_endpoint(secret *refresh, slice url) {
    bool secure = slice_skip(&url, SLICE("https://"));
    slice where = slice_take(&url, slice_find_byte(url, '/'));
    authority server;
    if (!secure || url.length < 2 || slice_contains(url, '*') || authority_parse(where, HTTPS_PORT, &server))
        return failure(STATUS_INVALID, "a token endpoint is one https:// URL with a path, like "
                                       "https://login.example.com/oauth/token");
    pin *added = NULL;
    TRY(add_pin(refresh, slice_of(authority_format(&server, HTTPS_PORT).text), &added));
    TRY(scope_set_methods(&added->scope, SLICE("POST")));
    return scope_set_path(&added->scope, url);
}

status oauth_declare(secret_list *all, const oauth_declaration *wanted, milliseconds now) {
    slice url = slice_of(wanted->token_url), hosts = {0};
    // A provider's hosts are not for another endpoint's tokens.
    if (wanted->token_url ? !wanted->hosts[0] : !provider_find_login(wanted->name, &url, &hosts))
        return failure(STATUS_INVALID, "a login needs --token-url, where its tokens come from, and --host, "
                                       "where its access token may go");
    secret *half = NULL;
    TRY(declare_half(all, wanted->name, wanted->project, "access", now, &half));
    for (const char *const *each = wanted->hosts; *each; each++)
        TRY(add_pin(half, slice_of(*each), &(pin *){NULL}));
    while (!wanted->hosts[0] && hosts.length)
        TRY(add_pin(half, slice_next_word(&hosts), &(pin *){NULL}));

    char name[SECRET_NAME_MAX + sizeof OAUTH_REFRESH_SUFFIX];
    text_format(name, sizeof name, "%s" OAUTH_REFRESH_SUFFIX, wanted->name);
    TRY(declare_half(all, name, wanted->project, "refresh", now, &half));
    half->shared = true; // the endpoint has a check of its own, and the rest of its host is not the login's
    return pin_to_endpoint(half, url);
}

// 0 removes it.
static status set_time(secret *item, const char *name, milliseconds time) {
    json_object_del(item->oauth, name);
    return time && json_object_set_new(item->oauth, name, json_integer(time)) ? failure_memory() : STATUS_OK;
}

static milliseconds get_time(const secret *item, const char *name) {
    return json_integer_value(json_object_get(item->oauth, name));
}

status oauth_expect_login(const oauth_login *self, milliseconds until) {
    return set_time(self->refresh, "login_until", until);
}

bool oauth_expects_login(const secret *refresh, milliseconds now) {
    return now < get_time(refresh, "login_until");
}

bool oauth_has_expired(const secret *access, milliseconds now) {
    return get_time(access, "expires") && now >= get_time(access, "expires");
}

slice oauth_recent_answer(const secret *access, milliseconds now, milliseconds *age) {
    milliseconds issued = get_time(access, "issued"), expires = get_time(access, "expires");
    *age = now - issued;
    bool recent = *age >= 0 && *age < SECONDS(ANSWER_SECONDS) && (!expires || *age < (expires - issued) / 2);
    return recent ? json_member_text(access->oauth, "answer") : SLICE("");
}

// An agent may hold the stand-in already, so it changes only for a shape that a client might check.
static status reshape_standin(secret *item, const secret_list *all) {
    secret shaped = {.value = item->value};
    TRY(standin_make(&shaped, all));
    if (shaped.public_length || standin_jwt_suits(secret_value_expose(item->value))) {
        free(item->standin);
        item->standin = TAKE(shaped.standin);
        item->public_length = shaped.public_length;
    }
    free(shaped.standin);
    return STATUS_OK;
}

static status store_token(secret *item, const secret_list *all, slice token, milliseconds now) {
    if (!token.length)
        return STATUS_OK;
    if (token.length < SECRET_VALUE_SHORT || token.length > SECRET_VALUE_MAX ||
        !slice_all(token, ascii_is_visible))
        return failure(STATUS_INVALID, "a token must be %d to %d visible ASCII characters",
                       SECRET_VALUE_SHORT, SECRET_VALUE_MAX);
    TRY(rotation_set_value(item, all, token, now));
    bool is_first = json_object_del(item->oauth, "unused") == 0;
    return is_first ? reshape_standin(item, all) : STATUS_OK;
}

// It stays text, so that nothing in it can make the vault unreadable.
static status store_answer(secret *access, slice answer) {
    json_object_del(access->oauth, "answer");
    if (answer.length &&
        (answer.length > OAUTH_ANSWER_MAX || slice_contains(answer, '\0') ||
         json_object_set_new(access->oauth, "answer", json_stringn(answer.data, answer.length))))
        return failure(STATUS_INVALID, "the endpoint's answer is too long, or is not text");
    return STATUS_OK;
}

status oauth_store(const oauth_login *self, const secret_list *all, oauth_tokens given, bool is_login,
                   milliseconds now) {
    if (is_login && !given.access.length)
        return failure(STATUS_INVALID, "a login must bring an access token");
    if (is_login)
        TRY(oauth_expect_login(self, 0));
    // Otherwise the next refresh would bring the earlier account back.
    if (is_login && !given.refresh.length)
        TRY(set_placeholder(self->refresh, all, now));
    TRY(store_token(self->access, all, given.access, now));
    TRY(store_token(self->refresh, all, given.refresh, now));
    // A client names the account that it reads in the stand-in, so that must not be the earlier login's.
    if (is_login && !standin_jwt_is_alike(slice_of(self->access->standin), given.access, all))
        TRY(reshape_standin(self->access, all));
    TRY(set_time(self->access, "issued", now));
    TRY(set_time(self->access, "expires", given.lifetime ? now + SECONDS((milliseconds)given.lifetime) : 0));
    return store_answer(self->access, given.answer);
}

status oauth_install(secret_list *all, const oauth_declaration *wanted, oauth_tokens given, milliseconds now,
                     oauth_login *out) {
    TRY(oauth_declare(all, wanted, now));
    TRY(oauth_find(all, slice_of(wanted->name), wanted->project, out));
    return oauth_store(out, all, given, true, now);
}
