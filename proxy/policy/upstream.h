// The parent proxy: what an `upstream` line, HTTPS_PROXY or a PAC file's answer says about the way out.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/names/target.h"

enum { HOPS_MAX = 8 };

typedef struct {
    enum { HOP_DIRECT, HOP_HTTP, HOP_HTTPS, HOP_SOCKS5 } kind;
    authority at;
} hop;

// To be tried in order.
typedef struct {
    hop items[HOPS_MAX];
    size_t count;
} hop_list;

// {0} is unset. Its text belongs to the arena that it was parsed into.
typedef struct {
    enum { UPSTREAM_UNSET, UPSTREAM_NONE, UPSTREAM_PROXY, UPSTREAM_PAC } kind;
    hop proxy;
    slice pac;    // a path, or a URL
    slice user;   // empty for no login
    slice secret; // the name of the password
    target *bypass;
    size_t bypass_count;
} upstream;

// No message here quotes a URL, which may hold a password.

// `login` is what precedes an "@", still escaped.
MUST_USE status hop_parse_url(slice url, hop *out, slice *login);
// "PROXY a:3128; DIRECT". Kinds that stile does not speak are passed over.
MUST_USE status hop_list_parse(slice pac_answer, hop_list *out);

// Free `out` after a failure too.
MUST_USE status upstream_parse(slice arguments, arena *memory, upstream *out);
bool upstream_pac_is_url(const upstream *self);
// False for this machine, and for what is bypassed.
bool upstream_applies(const upstream *self, const authority *to);
// Appends a `bypass=` word that means what the value of NO_PROXY does, or nothing.
void upstream_put_bypass(slice no_proxy, buffer *out);
void upstream_free(upstream *self);
