#include "cli/accept/proposal.h"

#include "base/os/terminal.h"
#include "base/words.h"
#include "cli/ask_registries.h"
#include "cli/log/change.h"
#include "cli/run/planning.h"
#include "config/agent_path.h"
#include "proxy/policy/rule_line.h"

#include <errno.h>
#include <unistd.h>

#define COPY_HEAD "version 1  # what `stile accept` last stored of this project's " PROPOSAL_NAME "\n"

bool proposal_text_has(slice text, slice line) {
    line_parts wanted, each;
    if (line_split(line, &wanted))
        return false;
    while (text.length)
        if (line_split(slice_cut(&text, '\n'), &each) == STATUS_OK &&
            slice_equal(each.keyword, wanted.keyword) && slice_equal(each.arguments, wanted.arguments))
            return true;
    return false;
}

status proposal_text_subtract(slice text, slice other, buffer *out) {
    for (line_parts parts; text.length;) {
        slice line = slice_cut(&text, '\n');
        if (line_split(line, &parts) == STATUS_OK && parts.keyword.length && !proposal_text_has(other, line))
            buffer_printf(out, "%.*s %.*s\n", SLICE_ARGS(parts.keyword), SLICE_ARGS(parts.arguments));
    }
    return buffer_status(out);
}

static status read_copy(proposal *self) {
    status result = file_read(self->home->accepted_rules.text, &self->copy);
    self->has_copy = result == STATUS_OK;
    self->accepted = buffer_view(&self->copy);
    slice_skip(&self->accepted, SLICE(COPY_HEAD));
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}

status proposal_open(proposal *self) {
    TRY(read_copy(self));
    const char *project = self->home->project.text, *path = self->path.text;
    TRY(file_path_format(&self->path, "%s/" PROPOSAL_NAME, project[1] ? project : ""));
    struct stat about;
    if (lstat(path, &about) < 0)
        return errno == ENOENT ? STATUS_OK : failure_errno("cannot read %s", path);
    if (!S_ISREG(about.st_mode))
        return failure(STATUS_INVALID, "%s is %s; put a plain file in its place", path,
                       S_ISLNK(about.st_mode) ? "a symbolic link, which could lead to any file of yours"
                                              : "no file");
    self->is_there = true;
    self->saved.ceiling = REPOSITORY_RULES_MAX;
    status result = agent_path_read_real(self->home, path, &self->saved);
    return result == STATUS_TOO_LARGE ? failure(STATUS_INVALID,
                                                "%s is over %d KiB, which is too much to read before a yes; "
                                                "shorten it with wildcards or presets",
                                                path, REPOSITORY_RULES_MAX >> 10)
                                      : result;
}

status proposal_parse(proposal *self) {
    return self->is_there ? repository_rules_read(self->path.text, buffer_view(&self->saved), &self->rules)
                          : STATUS_OK;
}

bool proposal_is_accepted(const proposal *self) {
    slice text = self->rules.notes ? self->rules.text : buffer_view(&self->saved);
    return self->is_there == self->has_copy && slice_equal(text, self->accepted);
}

// Some presets take their hosts from a tool, which must be asked before the rules can load.
static status prepare_presets(const proposal *self) {
    CLEANUP(buffer_free) buffer names = {0};
    for (size_t i = 0; i < self->rules.note_count; i++)
        if (self->rules.notes[i].kind == NOTE_PRESET)
            buffer_printf(&names, "%.*s%c", SLICE_ARGS(self->rules.notes[i].subject), '\0');
    OWNED(words_free) char **presets = words_list(buffer_view(&names));
    TRY(presets ? buffer_status(&names) : failure_memory());
    home with_presets = *self->home;
    with_presets.presets = (const char *const *)presets;
    return ask_registries_for_rules(&with_presets, NULL);
}

// It is loaded under the name of the project's file, so that a mistake is reported at its own line.
static status try_text(const proposal *self, slice text, bool plans) {
    home where = *self->home;
    where.accepted_rules = self->path;
    where.presets = NULL;
    CLEANUP(rule_files_free) rule_files rules = {0};
    CLEANUP(planning_free) planning planned = PLANNING_NONE;
    TRY(rule_files_load_draft(&where, &(rule_draft){self->path.text, text}, &rules));
    return plans
               ? planning_make((file_plan_options){self->home, &rules, .command = (char *[]){NULL}}, &planned)
               : STATUS_OK;
}

// Records each line of `text` that `other` lacks.
static void record(const home *where, const char *event, slice text, slice other) {
    CLEANUP(buffer_free) buffer lines = {0};
    if (proposal_text_subtract(text, other, &lines))
        terminal_notice("warning: the change is not wholly in the log: %s", status_message());
    log_change_rules(where, event, buffer_view(&lines), where->accepted_rules.text, NULL);
}

status proposal_forget(const home *where) {
    CLEANUP(proposal_free) proposal self = {.home = where};
    TRY(read_copy(&self));
    if (!self.has_copy)
        return failure(STATUS_NOT_FOUND, "no " PROPOSAL_NAME " has been accepted for this project");
    if (unlink(where->accepted_rules.text) < 0)
        return failure_errno("cannot remove %s", where->accepted_rules.text);
    record(where, "rule_removed", self.accepted, SLICE(""));
    terminal_notice("what you accepted of " PROPOSAL_NAME " no longer counts");
    return STATUS_OK;
}

status proposal_accept(const proposal *self) {
    if (!self->is_there)
        return proposal_forget(self->home);
    TRY(prepare_presets(self));
    bool starts_here = try_text(self, SLICE(""), true) == STATUS_OK;
    if (try_text(self, self->rules.text, starts_here))
        return failure(STATUS_INVALID, "%s (nothing was accepted)", status_message());
    CLEANUP(buffer_free) buffer copy = {0};
    buffer_put_text(&copy, COPY_HEAD);
    buffer_put(&copy, self->rules.text);
    TRY(buffer_status(&copy));
    TRY(file_replace(self->home->accepted_rules.text, buffer_view(&copy), 0600));
    record(self->home, "rule_removed", self->accepted, self->rules.text);
    record(self->home, "rule_added", self->rules.text, self->accepted);
    terminal_notice("accepted; a later change counts only once you accept it too");
    return STATUS_OK;
}

status proposal_extend(const home *where, slice lines, bool *has_grown) {
    CLEANUP(proposal_free) proposal self = {.home = where};
    CLEANUP(buffer_free) buffer text = {0}, saved = {0};
    TRY(proposal_open(&self));
    TRY(proposal_parse(&self));
    buffer_put(&text, self.is_there
                          ? self.rules.text
                          : SLICE("# What agents need in this project. `stile accept` puts it in force.\n"));
    size_t before = buffer_length(&text);
    TRY(proposal_text_subtract(lines, self.rules.text, &text));
    *has_grown = buffer_length(&text) > before;
    text_file_encode(buffer_view(&text), self.rules.style, &saved);
    TRY(buffer_status(&saved));
    if (buffer_length(&saved) > REPOSITORY_RULES_MAX)
        return failure(STATUS_INVALID, "%s would be over %d KiB; add the rules by hand, with wildcards",
                       self.path.text, REPOSITORY_RULES_MAX >> 10);
    return *has_grown ? file_replace_exact(self.path.text, buffer_view(&saved), 0644) : STATUS_OK;
}

void proposal_free(proposal *self) {
    buffer_free(&self->saved);
    buffer_free(&self->copy);
    repository_rules_free(&self->rules);
}
