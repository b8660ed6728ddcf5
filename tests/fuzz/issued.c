// What a response issues can be found again, and the search of a request for credentials takes any head.
#include "tests/fuzz/fuzz.h"

#include "proxy/actions/read_bodies.h"
#include "proxy/filter/issued/issuing_calls.h"
#include "proxy/filter/issued/issuing_head.h"
#include "proxy/filter/issued/novelty.h"
#include "proxy/filter/issued/strangers.h"
#include "proxy/policy/go_proxy.h"
#include "proxy/wire/http1_head.h"

static fingerprint_set items, words;
static fingerprint_ring realms;
static const issued_store store = {&items, &realms, 0};
static const known_words known = {&words, 0};

static void take(void *context, const issued_item *item, bool is_trusted) {
    (void)context, (void)is_trusted;
    issued_add(&store, item);
    novelty_note_issued(&known, item);
    REQUIRE(item->realm ? issued_is_realm(&store, item->realm, item->path) : issued_has(&store, item));
    REQUIRE(item->kind != ISSUED_URL || slice_starts_with(item->path, SLICE("/")));
}

static void read_request(const authority *to, http_head *request) {
    slice module = go_proxy_find_module(request->path);
    REQUIRE(module.length <= request->path.length);
    novelty_measure(&known, fuzz_secrets(), request);
    stranger_search search = {fuzz_secrets(), &store, to, .drops_cookies = true};
    REQUIRE(!strangers_find(&search, request));
}

void fuzz_issued(slice input) {
    CLEANUP(http_head_free) http_head request = HTTP_HEAD_EMPTY, response = HTTP_HEAD_EMPTY;
    slice section;
    authority to;
    REQUIRE(!authority_parse(SLICE("a.test"), 443, &to));
    read_body_is_usual(input);
    if (http1_find_section(input, &(size_t){0}, &section))
        return;
    if (!http1_read_request(section, &request))
        read_request(&to, &request);
    if (http1_read_response(section, SLICE("GET"), &response))
        return;
    issuer from = {&to, true, SLICE("GET"), SLICE("/a/b?c"), .take = take};
    issuing_head_read(&from, &response);
    issuing_call_read_head(&from, &response);
    for (issuing_call call = CALL_REGISTRY_TOKEN; call <= CALL_XET_RECONSTRUCTION; call++)
        issuing_call_read_body(&from, call, slice_after(input, section.length));
}
