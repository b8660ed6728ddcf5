// The settings of Claude Code, sandbox-runtime, Cursor and Copilot.
#include "reader/process/foreign_list.h"

typedef struct {
    const char *place, *allowed, *denied; // `place` is a path of members
    wildcard_meaning wildcard;
    bool empty_allows_all, denies_subdomains;
} host_list;

static const host_list lists[] = {
    {"sandbox network", "allowedDomains", "deniedDomains", .wildcard = WILDCARD_SUBDOMAINS},
    {"network", "allowedDomains", "deniedDomains", .wildcard = WILDCARD_SUBDOMAINS},
    {"networkPolicy", "allow", "deny", .wildcard = WILDCARD_UNSURE},
    {"sandbox userPolicy network", "allowedHosts", "blockedHosts", WILDCARD_UNSURE, .empty_allows_all = true,
     .denies_subdomains = true},
};

static size_t length_of_comment(slice text) {
    if (slice_starts_with(text, SLICE("//")))
        return size_min(slice_find_byte(text, '\n'), text.length);
    size_t end =
        slice_starts_with(text, SLICE("/*")) ? slice_find(slice_after(text, 2), SLICE("*/")) : SLICE_NOWHERE;
    return end == SLICE_NOWHERE ? 0 : end + 4;
}

// Blanks out comments and trailing commas, so that a mistake is still reported at its own line.
static void make_strict(char *text, size_t length) {
    size_t comma = SLICE_NOWHERE;
    for (size_t at = 0; at < length; at++) {
        for (size_t end = at + length_of_comment((slice){text + at, length - at}), i = at; i < end; i++)
            text[i] = text[i] == '\n' ? '\n' : ' ';
        if ((text[at] == '}' || text[at] == ']') && comma != SLICE_NOWHERE)
            text[comma] = ' ';
        if (!slice_contains(SLICE(" \t\n"), text[at]))
            comma = text[at] == ',' ? at : SLICE_NOWHERE;
        if (text[at] == '"')
            for (at++; at < length && text[at] != '"'; at++)
                at += text[at] == '\\';
    }
}

static status take_all(const json_t *array, host_list_entry entry, const host_list_handler *handler) {
    if (array && !json_is_array(array))
        return failure(STATUS_INVALID, "a list of hosts in it is not an array");
    for (size_t i = 0; i < json_array_size(array); i++) {
        entry.pattern = json_view(json_array_get(array, i));
        if (entry.only_reads && !(slice_skip(&entry.pattern, SLICE("WebFetch(domain:")) &&
                                  slice_ends_with(entry.pattern, SLICE(")"))))
            continue;
        entry.pattern.length -= entry.only_reads;
        TRY(handler->take(handler->context, &entry));
    }
    return STATUS_OK;
}

static status take_list(const json_t *settings, const host_list *list, const host_list_handler *handler) {
    const json_t *holder = settings;
    for (slice path = slice_of(list->place), name; (name = slice_next_word(&path)).length;)
        holder = json_member_get(holder, name);
    const json_t *allowed = json_object_get(holder, list->allowed);
    if (json_is_false(json_object_get(holder, "allowOutbound"))) {
        handler->remark(handler->context, "its allowed hosts, since allowOutbound is false");
    } else {
        TRY(take_all(allowed, (host_list_entry){VERDICT_ALLOW, .wildcard = list->wildcard}, handler));
        if (slice_is(json_member_text(holder, "default"), "allow") ||
            (holder && list->empty_allows_all && !json_array_size(allowed)))
            handler->remark(handler->context,
                            "it allows every host that is not denied, which stile never does");
    }
    host_list_entry denial = {VERDICT_DENY, .covers_subdomains = list->denies_subdomains,
                              .wildcard = list->wildcard};
    return take_all(json_object_get(holder, list->denied), denial, handler);
}

static bool has_text(const json_t *array, const char *text) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (slice_is(json_view(json_array_get(array, i)), text))
            return true;
    return false;
}

// Claude Code's rules. As in stile, a denial beats a question, which beats an allow.
static status take_fetch_rules(const json_t *permissions, const host_list_handler *handler) {
    const json_t *asked = json_object_get(permissions, "ask"), *denied = json_object_get(permissions, "deny");
    bool asks_all = has_text(asked, "WebFetch") || has_text(asked, "WebFetch(domain:*)");
    if (asks_all || has_text(denied, "WebFetch")) {
        handler->remark(handler->context,
                        "what it allows WebFetch, since another rule asks about or denies every fetch");
    } else {
        TRY(take_all(json_object_get(permissions, "allow"),
                     (host_list_entry){VERDICT_ALLOW, .only_reads = true}, handler));
        TRY(take_all(asked, (host_list_entry){VERDICT_ASK, .only_reads = true}, handler));
    }
    return take_all(denied, (host_list_entry){VERDICT_DENY, .only_reads = true}, handler);
}

status foreign_json_read(slice text, const host_list_handler *handler) {
    CLEANUP(buffer_free) buffer strict = {0};
    buffer_put(&strict, text);
    make_strict(buffer_edit(&strict), buffer_length(&strict));
    OWNED(json_decref) json_t *settings = NULL;
    TRY(json_parse(buffer_view(&strict), &settings));
    for (size_t i = 0; i < COUNT(lists); i++)
        TRY(take_list(settings, &lists[i], handler));
    return take_fetch_rules(json_object_get(settings, "permissions"), handler);
}
