#include "config/warnings.h"

#include "base/ascii.h"
#include "base/names/name_libraries.h"
#include "base/os/terminal.h"
#include "config/lookalike.h"
#include "config/open_hosts.h"
#include "proxy/policy/address_class.h"
#include "proxy/policy/broad_pattern.h"

enum {
    CODE_LEAST = 8,      // a shorter run of letters and digits may be anything
    WORD_MOST = 27,      // a longer one is no word
    CODED_MOST = 19,     // so many coded characters are an ordinary identifier
    SUBDOMAIN_MOST = 100 // whatever they spell
};

static const struct {
    const char *kind, *text;
} open_kinds[] = {
    {"paste", "Anyone can post to this host, and read what was posted."},
    {"webhook", "Anyone can make an address on this host, and read what is sent to it."},
    {"tunnel", "This name can lead to anyone's machine."},
    {"hosting", "Anyone can publish or receive on this hosting service."},
};

PRINTF(3, 4) static status warn(json_t *warnings, const char *kind, const char *format, ...) {
    CLEANUP(buffer_free) buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    TRY(buffer_status(&text));
    json_t *warning = json_pack("{ss,so}", "kind", kind, "text", json_from_slice(buffer_view(&text)));
    return json_array_append_new(warnings, warning) ? failure_memory() : STATUS_OK;
}

static bool is_punycode(slice name) {
    return slice_starts_with(name, SLICE("xn--")) || slice_find(name, SLICE(".xn--")) != SLICE_NOWHERE;
}

// Words have vowels, and seldom change between letters and digits.
static bool is_code(slice run) {
    size_t changes = 0, vowels = 0;
    for (size_t i = 0; i < run.length; i++) {
        changes += i && ascii_is_digit(run.data[i]) != ascii_is_digit(run.data[i - 1]);
        vowels += slice_contains(SLICE("aeiouy"), run.data[i]);
    }
    return run.length > WORD_MOST || (run.length >= CODE_LEAST && (changes >= 3 || vowels * 6 < run.length));
}

// Looks only at the labels before the registrable domain, as only those can change from one request
// to the next.
static bool seems_to_carry_data(const host *asked, slice kind) {
    slice domain = slice_of(name_registrable_domain(asked->text));
    slice labels = slice_head(host_view(asked), asked->length - domain.length);
    if (labels.length > SUBDOMAIN_MOST)
        return true;
    size_t coded = 0;
    while (labels.length && !slice_is(kind, "shared"))
        for (slice label = slice_cut(&labels, '.'); label.length;) {
            slice run = slice_cut(&label, '-');
            coded += is_code(run) ? run.length : 0;
        }
    return coded > CODED_MOST;
}

static status warn_of_spelling(json_t *warnings, const policy *rules, const host *asked) {
    OWNED(free) char *decoded = NULL;
    if (is_punycode(host_view(asked))) {
        CLEANUP(buffer_free) buffer shown = {0};
        if (idn.idn2_to_unicode_8z8z(asked->text, &decoded, 0) == IDN2_OK)
            terminal_escape(slice_of(decoded), &shown);
        TRY(warn(warnings, "punycode", "This name is punycode. It reads as %s.",
                 decoded ? buffer_text(&shown) : "no valid name"));
    }
    slice imitated = lookalike_find(rules, asked, decoded ? slice_of(decoded) : host_view(asked));
    if (imitated.length)
        TRY(warn(warnings, "lookalike", "This looks like %.*s, which your rules name, but is another domain.",
                 SLICE_ARGS(imitated)));
    return STATUS_OK;
}

static status warn_of_all(json_t *warnings, const policy *rules, const host *asked) {
    if (host_is_localhost(asked) ||
        (asked->is_address && address_class_of(&asked->address) != ADDRESS_PUBLIC))
        return warn(warnings, "private", "This is your own machine or a private network, not the internet.");
    if (asked->is_address)
        return STATUS_OK;
    if (name_libraries_load())
        return warn(warnings, "unchecked", "This name could not be checked: %s.", status_message());
    TRY(warn_of_spelling(warnings, rules, asked));
    slice kind = open_hosts_kind_of(host_view(asked));
    if (seems_to_carry_data(asked, kind))
        TRY(warn(warnings, "carries_data",
                 "This name seems to carry data. Looking it up would send that out."));
    for (size_t i = 0; i < COUNT(open_kinds); i++)
        if (slice_is(kind, open_kinds[i].kind))
            TRY(warn(warnings, "open_to_anyone", "%s", open_kinds[i].text));
    return STATUS_OK;
}

json_t *warnings_about(const policy *rules, const host *asked) {
    OWNED(json_decref) json_t *warnings = json_array();
    return warn_of_all(warnings, rules, asked) ? NULL : TAKE(warnings);
}

json_t *warnings_about_request(const policy *rules, const host *asked, const judge_query *request) {
    OWNED(json_decref) json_t *all = warnings_about(rules, asked);
    if (all && query_reads_with_body(request) &&
        json_array_append_new(all, json_pack("{ss ss}", "kind", "body", "text",
                                             "It has a body or opens a WebSocket, so it can send any data.")))
        return NULL;
    return TAKE(all);
}

status warnings_add_postgres(json_t *warnings) {
    return warn(warnings, "postgres",
                "This is a database. Allowing it lets the agent do all that its role can, and stile does not "
                "read the queries.");
}

json_t *warnings_of_excess(const policy_query *asked, const rule *limit) {
    CLEANUP(buffer_free) buffer text = {0};
    if (asked->excess == EXCESS_MODULE)
        buffer_printf(&text,
                      "The proxy would visit %.*s, whose owner can read the module's path. An answer covers "
                      "the modules of that host.",
                      SLICE_ARGS(policy_query_get_module_host(asked)));
    else if (asked->excess == EXCESS_LOGIN)
        buffer_put_text(&text,
                        "It logs the agent in, and stile cannot tell whose account that is. Allow it only if "
                        "you are logging in now. A yes lets one login through, in place of any that it has.");
    else if (asked->excess == EXCESS_READING)
        buffer_put_text(
            &text, "It carries more data than reading needs. Allowing it lifts that limit for this host.");
    else
        buffer_printf(&text, "It has sent all that `%s` allows. Allowing it lifts that limit.", limit->text);
    return json_pack("[{ss so}]", "kind", excess_names[asked->excess], "text",
                     json_from_slice(buffer_view(&text)));
}

static bool allows_target(const policy *rules, const target *wanted, bool as_broad) {
    size_t cursor = 0;
    for (const rule *each; rules && (each = policy_next_rule(rules, &cursor));)
        if (each->action == VERDICT_ALLOW && (each->broad || !as_broad) &&
            strcmp(each->target.text, wanted->text) == 0)
            return true;
    return false;
}

static void print_if_broad(const policy *rules, const policy *before, const rule *allowing) {
    host example;
    if (allowing->action != VERDICT_ALLOW || allowing->broad ||
        !broad_pattern_find(&allowing->target, &example) || allows_target(rules, &allowing->target, true) ||
        allows_target(before, &allowing->target, false))
        return;
    CLEANUP(buffer_free) buffer place = {0};
    if (allowing->source)
        buffer_printf(&place, "%s:%u: ", allowing->source, allowing->line);
    terminal_notice(
        "%s%s covers names that anyone can register, such as %s; narrow it, or add the word broad",
        buffer_text(&place), allowing->target.text, example.text);
}

void warnings_print_if_broad(const policy *rules, const rule *allowing) {
    print_if_broad(rules, NULL, allowing);
}

void warnings_print_new_broad(const policy *rules, const policy *before, pacer *pace) {
    size_t cursor = 0;
    for (const rule *each; (each = policy_next_rule(rules, &cursor)); pacer_step(pace))
        print_if_broad(rules, before, each);
}

const char *warnings_safe_domain(const host *asked) {
    if (asked->is_address || host_is_localhost(asked) || open_hosts_kind_of(host_view(asked)).length ||
        name_libraries_load())
        return NULL;
    const char *domain = name_registrable_domain(asked->text);
    if (!domain || open_hosts_has_within(slice_of(domain)))
        return NULL;
    bool is_hosted = !name_is_icann_suffix(strchr(domain, '.') + 1);
    // Some domains are no suffix, but all their subdomains are.
    char child[HOST_MAX + sizeof "x."];
    text_format(child, sizeof child, "x.%s", domain);
    return is_hosted || name_is_public_suffix(child) ? NULL : domain;
}
