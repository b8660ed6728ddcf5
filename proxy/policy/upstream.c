#include "proxy/policy/upstream.h"

#include "base/encoding.h"

static const struct {
    const char *schemes, *pac_words;
    uint16_t port;
} kinds[] = {
    [HOP_DIRECT] = {"direct:", "DIRECT", 0},
    [HOP_HTTP] = {"http", "PROXY,HTTP", 80},
    [HOP_HTTPS] = {"https", "HTTPS", 443},
    [HOP_SOCKS5] = {"socks5,socks5h", "SOCKS5,SOCKS", 1080},
};

status hop_parse_url(slice url, hop *out, slice *login) {
    size_t scheme_length = slice_find(url, SLICE("://"));
    slice scheme = scheme_length == SLICE_NOWHERE ? SLICE("http") : slice_take(&url, scheme_length);
    slice_skip(&url, SLICE("://"));
    *login = slice_cut_last(&url, '@');
    url.length -= slice_ends_with(url, SLICE("/"));
    for (out->kind = HOP_HTTP; out->kind <= HOP_SOCKS5; out->kind++)
        if (slice_list_has(slice_of(kinds[out->kind].schemes), scheme) &&
            authority_parse(url, kinds[out->kind].port, &out->at) == STATUS_OK)
            return STATUS_OK;
    return failure(STATUS_INVALID, "a parent proxy is http://, https:// or socks5://, then HOST:PORT");
}

status hop_list_parse(slice pac_answer, hop_list *out) {
    out->count = 0;
    for (slice rest = pac_answer; rest.length && out->count < HOPS_MAX;) {
        slice item = slice_cut(&rest, ';'), word = slice_next_word(&item);
        hop *next = &out->items[out->count];
        for (next->kind = HOP_DIRECT; next->kind <= HOP_SOCKS5 && word.length; next->kind++)
            if (slice_list_has(slice_of(kinds[next->kind].pac_words), word) &&
                (next->kind == HOP_DIRECT ||
                 !authority_parse(slice_trim(item), kinds[next->kind].port, &next->at))) {
                out->count++;
                break;
            }
    }
    return out->count ? STATUS_OK : failure(STATUS_INVALID, "its answer names no way out that stile can use");
}

static status add_bypass(upstream *self, slice list, arena *memory) {
    while (list.length) {
        target *all = arena_grow(memory, self->bypass, self->bypass_count, sizeof *all);
        if (!all)
            return failure_memory();
        self->bypass = all;
        TRY(target_parse(slice_cut(&list, ','), &all[self->bypass_count++]));
    }
    return STATUS_OK;
}

static status read_option(upstream *self, slice word, arena *memory) {
    if (slice_skip(&word, SLICE("bypass=")))
        return add_bypass(self, word, memory);
    if (slice_skip(&word, SLICE("secret=")))
        self->secret = word;
    else if (slice_skip(&word, SLICE("user=")))
        self->user = word;
    else
        return failure(STATUS_INVALID,
                       "the options of `upstream` are user=NAME, secret=NAME and bypass=TARGET,...");
    return STATUS_OK;
}

status upstream_parse(slice arguments, arena *memory, upstream *out) {
    TRY(arena_copy(memory, arguments, &arguments));
    slice first = slice_next_word(&arguments);
    out->kind = slice_is(first, "none")  ? UPSTREAM_NONE
                : slice_is(first, "pac") ? UPSTREAM_PAC
                                         : UPSTREAM_PROXY;
    if (out->kind == UPSTREAM_PAC && !(out->pac = slice_next_word(&arguments)).length)
        return failure(STATUS_INVALID, "write it as `upstream pac FILE|URL`");
    if (out->kind == UPSTREAM_PROXY)
        TRY(hop_parse_url(first, &out->proxy, &out->user));
    for (slice word; (word = slice_next_word(&arguments)).length;)
        TRY(read_option(out, word, memory));
    if (slice_contains(out->user, ':'))
        return failure(STATUS_INVALID,
                       "a password does not belong in the rules; store it with `stile secret set NAME "
                       "--host PARENT:PORT`, and add secret=NAME");
    if (!out->user.length != !out->secret.length)
        return failure(STATUS_INVALID, "a login needs both user=NAME and secret=NAME");
    CLEANUP(buffer_free) buffer user = {0};
    percent_decode(out->user, &user);
    TRY(buffer_status(&user));
    return arena_copy(memory, buffer_view(&user), &out->user);
}

bool upstream_pac_is_url(const upstream *self) {
    return slice_starts_with(self->pac, SLICE("http://")) || slice_starts_with(self->pac, SLICE("https://"));
}

bool upstream_applies(const upstream *self, const authority *to) {
    if (self->kind < UPSTREAM_PROXY || host_is_localhost(&to->host) ||
        (to->host.is_address && address_is_loopback(&to->host.address)))
        return false;
    for (size_t i = 0; i < self->bypass_count; i++)
        if ((!self->bypass[i].port || self->bypass[i].port == to->port) &&
            target_has_host(&self->bypass[i], &to->host, MATCH_TO_GRANT))
            return false;
    return true;
}

// As curl reads it: a name covers its subdomains too, with or without a leading dot.
void upstream_put_bypass(slice no_proxy, buffer *out) {
    const char *before = " bypass=";
    while (no_proxy.length) {
        slice item = slice_trim(slice_cut(&no_proxy, ','));
        slice_skip(&item, SLICE("*"));
        slice_skip(&item, SLICE("."));
        CLEANUP(target_free) target parsed = {0};
        if (target_parse(item, &parsed) || parsed.kind == TARGET_PATTERN)
            continue;
        buffer_printf(out, "%s%s", before, parsed.text);
        if (parsed.kind == TARGET_NAME)
            buffer_printf(out, ",*.%s", parsed.text);
        before = ",";
    }
}

void upstream_free(upstream *self) {
    for (size_t i = 0; i < self->bypass_count; i++)
        target_free(&self->bypass[i]);
}
