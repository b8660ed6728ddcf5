#include "proxy/filter/inject/secret_advice.h"

#include "base/encoding.h"
#include "vault/secret/admission.h"

enum { HTTPS_PORT = 443 };

static void put_flag(const char *flag, slice value, buffer *out) {
    buffer_printf(out, " %s ", flag);
    shell_quote(value, out);
}

static status begin_command(const secret *item, buffer *out) {
    if (secret_is_managed(item))
        return failure(STATUS_REFUSED,
                       "its value comes from a login or a source, which must be set up again");
    put_flag("set", slice_of(item->name), out);
    buffer_put_text(out, item->project ? " --project" : "");
    return STATUS_OK;
}

static status conclude(const inject_context *self, status found, buffer *words) {
    if (found || buffer_status(words))
        return refusal_lack_fix(self->why, status_message());
    refusal_set_fix(self->why, "stile secret%s", buffer_text(words));
    return STATUS_REFUSED;
}

// A new place, like sharing, applies on all of a secret's hosts, so it is advised only if this is
// its one host.
static status check_no_other_host(const inject_context *self, const secret *item) {
    for (size_t i = 0; i < item->pin_count; i++) {
        const target *pinned = &item->pins[i].target;
        if ((pinned->kind != TARGET_NAME && pinned->kind != TARGET_ADDRESS) ||
            !target_has(pinned, self->to, MATCH_TO_GRANT))
            return failure(STATUS_REFUSED, "that would change the secret's other hosts too");
    }
    return STATUS_OK;
}

// If the owner has limited any of the secret's pins by method, path or repository, the new pin allows
// only this request's.
static status put_pin(const inject_context *self, const secret *item, buffer *out) {
    put_flag("--host", slice_of(authority_format(self->to, HTTPS_PORT).text), out);
    bool is_narrowed = false;
    for (size_t i = 0; i < item->pin_count; i++)
        is_narrowed |= !scope_is_everything(&item->pins[i].scope) || item->pins[i].repositories;
    if (!is_narrowed)
        return STATUS_OK;
    CLEANUP(scope_free) scope request = {0};
    TRY(scope_set_request(&request, self->method, self->override, self->path));
    put_flag("--methods", slice_of(request.methods), out);
    put_flag("--path", slice_of(request.path), out);
    return STATUS_OK;
}

static status put_place(const inject_context *self, const secret *item, location at, buffer *out) {
    TRY(check_no_other_host(self, item));
    CLEANUP(buffer_free) buffer name = {0}, written = {0};
    buffer_put(&name, at.name);
    place_format(&(place){at.kind, (char *)buffer_text(&name)}, &written);
    place parsed = {0};
    status result = place_parse(buffer_view(&written), &parsed);
    result = result ? result : admit_place(&parsed);
    free(parsed.name);
    put_flag("--in", buffer_view(&written), out);
    return result ? failure(result, "no secret can have that place") : STATUS_OK;
}

static status write_sending(const inject_context *self, const secret *item, location at, buffer *out) {
    if (!self->secure || slice_is_any_case(self->method, "TRACE") ||
        (at.kind == PLACE_HEADER && !at.name.length))
        return failure(STATUS_REFUSED, "no secret is sent in that way");
    if (admit_name(item->name))
        return failure(STATUS_REFUSED, "no secret can have that name");
    TRY(begin_command(item, out));
    // Without --add, the command would drop any pins and places of a secret that this proxy was not given.
    buffer_put_text(out, " --add");
    TRY(secret_is_pinned_to(item, self->to) ? STATUS_OK : put_pin(self, item, out));
    return inject_context_is_place(item, at) ? STATUS_OK : put_place(self, item, at, out);
}

status secret_advice_to_send(const inject_context *self, const secret *item, location at) {
    CLEANUP(buffer_free) buffer words = {0};
    return conclude(self, write_sending(self, item, at, &words), &words);
}

static status write_sharing(const inject_context *self, const secret *claimant, buffer *out) {
    TRY(begin_command(claimant, out));
    TRY(check_no_other_host(self, claimant));
    const secret_list *all = credentials_secrets(self->secrets);
    for (const secret *each = all->items; each < all->items + all->count; each++)
        if (each != claimant && !each->shared && secret_is_pinned_to(each, self->to))
            return failure(STATUS_REFUSED, "the secret %s is pinned to it too", each->name);
    buffer_put_text(out, " --shared");
    return STATUS_OK;
}

status secret_advice_to_share(const inject_context *self, const secret *claimant) {
    CLEANUP(buffer_free) buffer words = {0};
    return conclude(self, write_sharing(self, claimant, &words), &words);
}
