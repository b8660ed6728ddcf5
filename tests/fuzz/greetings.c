// The short messages that open a connection or name a host.
#include "tests/fuzz/fuzz.h"

#include "base/ascii.h"
#include "proxy/policy/typed_url.h"
#include "proxy/policy/upstream.h"
#include "proxy/wire/client_hello.h"
#include "proxy/wire/dns.h"
#include "proxy/wire/sniff.h"
#include "proxy/wire/socks.h"

static bool suits_a_host(char c) {
    return ascii_is_lower(c) || ascii_is_digit(c) || slice_contains(SLICE(".-_:"), c);
}

static void require_one_spelling(const host *name) {
    host again;
    REQUIRE(slice_all(host_view(name), suits_a_host));
    REQUIRE(!host_parse(host_view(name), &again) && slice_equal(host_view(name), host_view(&again)));
}

// A part of it either waits for more, or says what the whole does.
void fuzz_client_hello(slice input) {
    size_t cut = fuzz_take_step(&input);
    bool named = false, part_named = false;
    host name, part_name;
    status whole = client_hello_read(input, &named, &name),
           part = client_hello_read(slice_head(input, cut), &part_named, &part_name);
    REQUIRE(part == STATUS_WAITING || part == whole);
    REQUIRE(part || (named == part_named && (!named || host_equal(&name, &part_name))));
    if (!whole && named)
        require_one_spelling(&name);
    protocol early = sniff_protocol(slice_head(input, cut));
    REQUIRE(early == PROTOCOL_UNDECIDED || early == sniff_protocol(input));
}

void fuzz_socks(slice input) {
    slice rest = input, text;
    socks_method method;
    if (!socks_read_greeting(&rest, &text) && !socks_read_login(&rest, &text, &text))
        REQUIRE(rest.length < input.length);
    rest = input;
    if (!socks_read_method(&rest, &method) && !socks_read_login_result(&rest) && !socks_read_reply(&rest))
        REQUIRE(rest.length < input.length);
    authority to, again;
    if (socks_read_request(&input, &to))
        return;
    require_one_spelling(&to.host);
    CLEANUP(buffer_free) buffer written = {0};
    socks_write_request(&to, &written);
    rest = buffer_view(&written);
    REQUIRE(!socks_read_request(&rest, &again) && !rest.length && authority_equal(&to, &again));
}

void fuzz_dns(slice input) {
    dns_query query;
    if (dns_read_query(input, &query))
        return;
    if (query.has_name)
        require_one_spelling(&query.name);
    CLEANUP(buffer_free) buffer reply = {0};
    ip_address address = address_loopback(true);
    dns_write_answer(&query, DNS_NO_ERROR, query.wants_ipv4 ? &address : NULL, &reply);
    REQUIRE(slice_starts_with(buffer_view(&reply), slice_head(input, 2)) &&
            buffer_length(&reply) <= input.length + 16);
    // The input is a server's reply too, of which no more than itself is passed on.
    CLEANUP(buffer_free) buffer passed = {0};
    dns_pass_answer(&query, input, &passed);
    REQUIRE(buffer_length(&passed) <= input.length);
    REQUIRE(dns_read_query(buffer_view(&reply), &query)); // an answer is never answered
}

void fuzz_names(slice input) {
    host name;
    authority to, again;
    typed_url url;
    hop_list hops;
    if (!host_parse(input, &name) || !host_parse_typed(input, &name))
        require_one_spelling(&name);
    if (!authority_parse(input, 443, &to))
        REQUIRE(!authority_parse(slice_of(authority_format(&to, 0).text), 0, &again) &&
                authority_equal(&to, &again));
    if (!typed_url_parse(input, &url))
        require_one_spelling(&url.to.host);
    if (!hop_list_parse(input, &hops) && hops.items[0].kind != HOP_DIRECT)
        require_one_spelling(&hops.items[0].at.host);
    CLEANUP(target_free) target parsed = {0}, reparsed = {0};
    if (!target_parse(input, &parsed))
        REQUIRE(!target_parse(slice_of(parsed.text), &reparsed) && strcmp(parsed.text, reparsed.text) == 0);
}
