#include "cli/command.h"

#include "base/ascii.h"
#include "base/os/terminal.h"
#include "base/os/text_file.h"
#include "cli/log/change.h"
#include "cli/rule_change.h"
#include "config/agent_path.h"
#include "config/rule_edit.h"
#include "proxy/policy/rule_line.h"
#include "reader/host_list.h"
#include <stdio.h>

typedef struct {
    buffer lines;
    bool has_any_port, is_unsure;
} translation;

static void translation_free(translation *self) {
    buffer_free(&self->lines);
}

static void remark(void *context, const char *text) {
    (void)context;
    terminal_notice("not carried over: %s", text);
}

static bool suits_a_pattern(char c) {
    return ascii_is_alphanumeric(c) || slice_contains(SLICE(".-_*?:/[]"), c) || (uint8_t)c >= 0x80;
}

// A "*" may stand for anything, dots too: a denial that is too wide is the safe mistake.
static void put_glob(const char *subdomains, slice glob, buffer *out) {
    buffer_printf(out, "re:%s", subdomains);
    glob.length -= slice_ends_with(glob, SLICE(".")); // names are compared without it
    for (size_t i = 0; i < glob.length; i++) {
        char c = glob.data[i];
        buffer_put(out, c == '*'   ? SLICE(".*")
                        : c == '?' ? SLICE(".")
                        : c == '.' ? SLICE("\\.")
                                   : (slice){&c, 1});
    }
}

static bool is_address(slice name) {
    CLEANUP(target_free) target parsed = {0};
    return !target_parse(name, &parsed) && (parsed.kind == TARGET_ADDRESS || parsed.kind == TARGET_RANGE);
}

static status put_targets(translation *self, const host_list_entry *entry, buffer *out) {
    slice name = entry->pattern;
    if (!name.length || !slice_all(name, suits_a_pattern))
        return failure(STATUS_INVALID, "it is not a host");
    bool allows = entry->action == VERDICT_ALLOW;
    bool with_name = slice_skip(&name, SLICE("**.")), is_wild = with_name || slice_skip(&name, SLICE("*."));
    bool is_unsure = is_wild && !with_name && entry->wildcard == WILDCARD_UNSURE;
    bool has_name = !is_wild || with_name || (is_unsure && !allows);
    bool has_subdomains = is_wild || (entry->covers_subdomains && !is_address(name));
    if (slice_contains(name, '*') || slice_contains(name, '?')) {
        put_glob(!has_subdomains ? "" : has_name ? "(.*\\.)?" : ".*\\.", name, out);
        terminal_notice("%.*s has no exact form in stile's rules", SLICE_ARGS(entry->pattern));
        return allows ? failure(STATUS_INVALID, "allow the hosts that it stands for by name") : STATUS_OK;
    }
    self->is_unsure |= is_unsure;
    self->has_any_port |= allows && !slice_contains(name, ':');
    if (has_name)
        buffer_printf(out, "%.*s ", SLICE_ARGS(name));
    if (has_subdomains)
        buffer_printf(out, "*.%.*s", SLICE_ARGS(name));
    // A bare word would be read as an option.
    return slice_contains(name, '.') || slice_contains(name, ':') || slice_is(name, "localhost")
               ? STATUS_OK
               : failure(STATUS_INVALID, "a host of one label needs its port");
}

static status take(void *context, const host_list_entry *entry) {
    translation *self = context;
    bool allows = entry->action == VERDICT_ALLOW;
    CLEANUP(buffer_free) buffer words = {0};
    CLEANUP(rule_line_free) rule_line parsed = {0};
    status result = put_targets(self, entry, &words);
    buffer_put_text(&words, allows && entry->only_reads ? " methods=GET,HEAD" : "");
    result = result ? result : rule_line_parse(entry->action, slice_trim(buffer_view(&words)), &parsed);
    if (result && !allows)
        return failure(STATUS_INVALID, "the %s \"%.*s\" cannot be carried over (%s), so nothing was",
                       entry->action == VERDICT_ASK ? "question about" : "denial of",
                       SLICE_ARGS(entry->pattern), status_message());
    if (result)
        terminal_notice("not carried over: \"%.*s\": %s", SLICE_ARGS(entry->pattern), status_message());
    for (size_t i = 0; i < parsed.count && !result; i++)
        buffer_printf(&self->lines, "%s\n", parsed.items[i].rule.text);
    return buffer_status(&self->lines);
}

static status run(invocation *call) {
    const char *path = call->operands[0], *file = rule_change_file(call);
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20};
    CLEANUP(translation_free) translation made = {0};
    if (agent_path_read((agent_reach){&call->home, NULL}, path, LINKS_WITHIN, &text))
        return STATUS_INVALID;
    if (host_list_read(buffer_view(&text), &(host_list_handler){take, remark, &made}))
        return failure(STATUS_INVALID, "cannot import %s: %s", path, status_message());
    if (!buffer_length(&made.lines))
        return failure(STATUS_INVALID, "%s has no host that stile can import; see `stile import --help`",
                       path);
    if (made.has_any_port)
        terminal_notice("a host with no port is allowed on 80 and 443 only");
    if (made.is_unsure)
        terminal_notice(
            "that tool's *.name may cover the name itself; here it does for a denial, and not for an allow");
    bool changed = false;
    if (!invocation_has(call, "dry-run")) {
        TRY(rule_edit_add_lines(&call->home, file, buffer_view(&made.lines), &changed));
        terminal_notice("%s %s", changed ? "saved in" : "already in", file);
    }
    if (changed)
        log_change_rules(&call->home, "rule_added", buffer_view(&made.lines), file, NULL);
    (void)fputs(buffer_text(&made.lines), stdout);
    return STATUS_OK;
}

const command command_import = {
    .name = "import",
    .group = GROUP_RULES,
    .summary = "Add another tool's allowlist to the rules",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"dry-run", NULL, "print the rules, and save nothing", false},
                            {"project", NULL, "only in this repository or directory", false},
                            {"client", "NAME", "for this client of `stile client add`", false},
                            {0}},
    .details = "FILE has the settings of Claude Code, sandbox-runtime, Codex, Cursor or Copilot, or one host "
               "a line.\n"
               "It prints the rules, and says what it could not carry over. It never allows more than the "
               "file did.\n",
    .example = "stile import ~/.claude/settings.json\n",
    .run = run,
};
