#include "run/git/git_summary.h"

#include "base/os/terminal.h"
#include "run/git/git_history.h"
#include "run/git/git_index.h"
#include "run/review/git_records.h"

// HEAD and its like are in no list of refs.
static void put_pointer(const review *held, const review_change *item, buffer *out) {
    tree_path file = review_commands(held, item->path);
    CLEANUP(buffer_free) buffer text = {.ceiling = PATH_MAX};
    const char *name = item->path + strlen(item->repository) + 1;
    if (strcmp(name, "shallow") == 0)
        buffer_put_text(out, "    the depth of this shallow clone changes\n");
    if (!slice_ends_with(slice_of(name), SLICE("HEAD")) || tree_path_read(&file, &text))
        return;
    slice named = slice_without_line_end(buffer_view(&text));
    slice_skip(&named, SLICE("ref: "));
    buffer_put_text(out, "    ");
    terminal_escape(slice_of(name), out);
    buffer_put_text(out, " is now ");
    terminal_escape(named, out);
    buffer_put_byte(out, '\n');
}

static status put_all(const review *held, const review_changes *found, const char *repository,
                      bool has_patches, size_t *commits, buffer *out) {
    if (git_records_are_odd(found, repository))
        return failure(STATUS_INVALID, "one of its records is a link or a special file");
    const review_change *first = found->items, *end = first + found->count;
    bool has_pointers = false;
    for (const review_change *each = first; each < end; each++) {
        if (each->role != GIT_POINTER || !git_record_is_of(each, repository))
            continue;
        has_pointers = true;
        put_pointer(held, each, out);
    }
    TRY(has_pointers ? git_history_describe(&(git_view){held->store, held, .repository = repository},
                                            has_patches, commits, out)
                     : STATUS_OK);
    for (const review_change *each = first; each < end; each++) {
        if (each->role != GIT_INDEX || !git_record_is_of(each, repository))
            continue;
        if (!each->moves_head && each->before)
            buffer_put_text(out, "    what is staged changes\n");
        TRY(has_patches ? git_index_describe(held, each, out) : STATUS_OK);
    }
    return STATUS_OK;
}

size_t git_summary_put(const review *held, const review_changes *found, const char *repository,
                       bool has_patches, buffer *out) {
    size_t commits = 0, start = buffer_length(out);
    if (!git_records_command_has(held, found, repository)) {
        buffer_put_text(out, "    the repository is removed\n");
    } else if (put_all(held, found, repository, has_patches, &commits, out)) {
        buffer_put_text(out, "    its commits cannot be shown: ");
        terminal_escape(slice_of(status_message()), out);
        buffer_put_byte(out, '\n');
    } else if (buffer_length(out) == start) {
        buffer_put_text(out, "    no commit or ref changes\n");
    }
    return commits;
}
