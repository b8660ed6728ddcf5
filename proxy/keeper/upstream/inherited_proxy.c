#include "proxy/keeper/upstream/inherited_proxy.h"

#include "base/encoding.h"
#include "control/registry.h"
#include "vault/secret/members.h"
#include "vault/store/rotation.h"

#define PASSWORD_NAME "STILE_UPSTREAM_PASSWORD"

static slice either_variable(const char *first, const char *second) {
    return slice_of(getenv(first)).length ? slice_of(getenv(first)) : slice_of(getenv(second));
}

static bool is_at(const authority *proxy, slice listener) {
    authority other;
    return authority_parse(listener, 0, &other) == STATUS_OK && other.port == proxy->port &&
           (host_equal(&other.host, &proxy->host) || host_is_this_machine(&proxy->host));
}

static bool is_a_stile(const home *where, const authority *proxy, const listening_list *own) {
    bool found = is_at(proxy, SLICE(DEFAULT_LISTEN));
    for (size_t i = 0; i < own->count; i++)
        found |= is_at(proxy, slice_of(own->items[i].name));
    OWNED(json_decref) json_t *running = NULL;
    if (registry_list(where, &running))
        return found;
    for (size_t i = 0; i < json_array_size(running); i++) {
        const json_t *names = json_object_get(json_array_get(running, i), "listen");
        for (size_t j = 0; j < json_array_size(names); j++)
            found |= is_at(proxy, json_view(json_array_get(names, j)));
    }
    return found;
}

static status keep_password(slice escaped, const authority *proxy, secret_list *out) {
    CLEANUP(buffer_free) buffer password = {0};
    percent_decode(escaped, &password);
    secret *item = NULL;
    pin *only = NULL;
    TRY(secret_list_add(out, &item));
    TRY(member_copy_text(PASSWORD_NAME, &item->name));
    TRY(secret_add_pin(item, &only));
    TRY(target_parse(slice_of(authority_format(proxy, 0).text), &only->target));
    return rotation_set_value(item, out, buffer_view(&password), clock_wall());
}

status inherited_proxy_find(const home *where, const listening_list *own, inherited_proxy *out) {
    slice url = either_variable("HTTPS_PROXY", "https_proxy"),
          no_proxy = either_variable("NO_PROXY", "no_proxy"), password;
    if (!url.length || slice_is(slice_trim(no_proxy), "*"))
        return STATUS_OK;
    hop parent;
    if (hop_parse_url(url, &parent, &password))
        return failure(STATUS_INVALID, "HTTPS_PROXY: %s; mend it, or write `upstream none` in the rules",
                       status_message());
    if (is_a_stile(where, &parent.at, own))
        return STATUS_OK;
    buffer_printf(&out->line, "upstream %s://%s",
                  parent.kind == HOP_SOCKS5  ? "socks5"
                  : parent.kind == HOP_HTTPS ? "https"
                                             : "http",
                  authority_format(&parent.at, 0).text);
    upstream_put_bypass(no_proxy, &out->line);
    slice user = slice_cut(&password, ':');
    if (password.length) {
        buffer_printf(&out->line, " user=%.*s secret=" PASSWORD_NAME, SLICE_ARGS(user));
        TRY(keep_password(password, &parent.at, &out->password));
    }
    return buffer_status(&out->line);
}

status inherited_proxy_apply(const inherited_proxy *self, policy *rules) {
    return policy_add_line(rules, "HTTPS_PROXY", 1, buffer_view(&self->line));
}

void inherited_proxy_free(inherited_proxy *self) {
    buffer_free(&self->line);
    secret_list_free(&self->password);
}
