#include "cli/changes/dialogue.h"

#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "base/words.h"
#include "cli/changes/applying.h"
#include "cli/changes/discarding.h"
#include "cli/changes/pager.h"
#include "cli/changes/showing.h"
#include "run/undo/journal.h"

enum { LISTED_MAX = 40 };

typedef struct {
    const home *home;
    int output;
    uint64_t stamp; // of the changes, as they were last shown
    bool is_over;
    size_t failed;
} dialogue;

void dialogue_tell_kept(void) {
    terminal_notice(
        "they are kept; see `stile changes diff`, then `stile changes apply` or `stile changes discard`");
}

void dialogue_tell_of_undo(void) {
    terminal_notice("for %d days, or until the next apply, `stile undo` takes this back", UNDO_DAYS);
}

static status show(dialogue *self, char *const *paths, bool has_diff) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(buffer_free) buffer text = {0};
    TRY(selection_open(self->home, paths, &chosen));
    TRY(has_diff ? showing_diff(&chosen, &text) : showing_list(&chosen, LISTED_MAX, &text));
    self->stamp = chosen.stamp;
    self->is_over = !buffer_length(&text);
    selection_close(&chosen);
    if (!has_diff && !self->is_over)
        terminal_notice("still held:");
    return has_diff ? pager_show(buffer_view(&text), self->output)
                    : descriptor_write_all(self->output, buffer_view(&text));
}

static status act(dialogue *self, char *const *paths, bool applies) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(outcome_free) outcome result = {0};
    TRY(selection_open(self->home, paths, &chosen));
    if (chosen.stamp != self->stamp)
        return failure(STATUS_REFUSED, "the changes are no longer those that you were shown; answer `diff`");
    TRY(applies ? applying_apply(&chosen, false, &result) : discarding_discard(&chosen, &result.done));
    selection_close(&chosen);
    self->failed = result.failed;
    terminal_notice(applies ? "applied %zu" : "discarded %zu", result.done);
    if (applies && result.done)
        dialogue_tell_of_undo();
    return show(self, (char *[]){NULL}, false);
}

// A path with a blank in it goes in quotes.
static status obey(dialogue *self, slice answer) {
    slice verb = slice_next_word(&answer);
    CLEANUP(buffer_free) buffer named = {0};
    while ((answer = slice_trim(answer)).length) {
        char quote = *answer.data;
        slice path = (quote == '"' || quote == '\'') && slice_take(&answer, 1).length
                         ? slice_cut(&answer, quote)
                         : slice_next_word(&answer);
        buffer_printf(&named, "%.*s%c", SLICE_ARGS(path), '\0');
    }
    OWNED(words_free) char **paths = words_list(buffer_view(&named));
    TRY(paths ? buffer_status(&named) : failure_memory());
    return slice_is(verb, "diff")    ? show(self, paths, true)
           : slice_is(verb, "apply") ? act(self, paths, true)
           : slice_is(verb, "discard")
               ? act(self, paths, false)
               : failure(STATUS_INVALID, "answer with a whole word, such as `apply` or `discard src`");
}

static bool ask(const char *question, buffer *line, slice *answer) {
    buffer_clear(line);
    bool is_answered = prompt_line(question, line);
    *answer = slice_trim(buffer_view(line));
    return is_answered;
}

status dialogue_hold(const home *where, int output, uint64_t stamp, size_t *failed) {
    dialogue self = {where, output, .stamp = stamp};
    CLEANUP(buffer_free) buffer line = {0};
    slice answer;
    bool goes_on =
        ask("Read the diff now? [Y/n] ", &line, &answer) && !slice_list_has(SLICE("n,no,keep"), answer);
    if (!answer.length || slice_list_has(SLICE("y,yes"), answer))
        answer = SLICE("diff");
    while (goes_on) {
        if (obey(&self, answer))
            terminal_notice("%s", status_message());
        goes_on =
            !self.is_over &&
            ask("apply, discard or diff, with paths for those alone; Enter keeps them: ", &line, &answer) &&
            answer.length && !slice_is(answer, "keep");
    }
    if (!self.is_over)
        dialogue_tell_kept();
    *failed = self.failed;
    return STATUS_OK;
}
