#include "cli/accept/description.h"

#include "base/os/terminal.h"
#include "cli/accept/notes.h"
#include "reader/difference.h"

enum { NOTES_IN_SIGHT = 8 }; // on any screen, though each may take two rows

static size_t count_lines(slice text) {
    size_t count = 0;
    for (; text.length; count++)
        slice_cut(&text, '\n');
    return count;
}

static status put_text(const proposal *shown, buffer *out) {
    slice text = shown->rules.text;
    terminal_escape(slice_of(shown->path.text), out);
    buffer_put_text(out, !shown->is_there  ? " is gone. You accepted:\n"
                         : shown->has_copy ? " differs from what you accepted:\n"
                                           : " has rules for this project:\n");
    if (shown->has_copy)
        return difference_describe(NULL, shown->accepted, text, out);
    for (unsigned number = 1; text.length; number++) {
        buffer_printf(out, "%4u  ", number);
        terminal_escape_line(slice_cut(&text, '\n'), out);
        buffer_put_byte(out, '\n');
    }
    return STATUS_OK;
}

static void note_lost_limits(slice removed, buffer *out) {
    while (removed.length) {
        slice line = slice_cut(&removed, '\n'), words = line;
        if (slice_list_has(SLICE("allow,read,write,secret,version"), slice_next_word(&words)))
            continue;
        buffer_put_text(out, "  This line is gone or changed: ");
        terminal_escape_line(line, out);
        buffer_put_byte(out, '\n');
    }
}

// Other lines could push a rule or a note off the screen, so each count comes after what it counts.
status description_write(const proposal *shown, buffer *out) {
    CLEANUP(buffer_free) buffer added = {0}, removed = {0}, notes = {0};
    TRY(proposal_text_subtract(shown->rules.text, shown->accepted, &added));
    TRY(proposal_text_subtract(shown->accepted, shown->rules.text, &removed));
    TRY(notes_write(shown, &notes));
    note_lost_limits(buffer_view(&removed), &notes);
    TRY(buffer_status(&notes));
    TRY(put_text(shown, out));
    size_t note_count = count_lines(buffer_view(&notes));
    buffer_printf(out, "Lines that count: %zu added, %zu removed.%s\n%s", count_lines(buffer_view(&added)),
                  count_lines(buffer_view(&removed)), note_count ? " Take note:" : "", buffer_text(&notes));
    if (note_count > NOTES_IN_SIGHT)
        buffer_printf(out, "That is %zu notes. If they do not all fit on your screen, scroll up.\n",
                      note_count);
    if (strcmp(shown->home->project.text, shown->home->repository.text) != 0)
        buffer_put_text(out, "This is a linked worktree. A yes holds in every checkout of its repository.\n");
    return buffer_status(out);
}
