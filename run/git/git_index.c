#include "run/git/git_index.h"

#include "base/os/terminal.h"
#include "base/table.h"
#include "run/git/git_history.h"
#include "run/git/git_view.h"

// Each entry is "TAG MODE ID STAGE", a tab, its path and a NUL.
#define LIST_ENTRIES SLICE("ls-files\0--stage\0-v\0-z\0")

static status ask(const project_store *store, const review *commands, const char *repository,
                  const char *index, slice words, buffer *out) {
    file_path checkout = file_path_parent(index);
    return git_view_ask(&(git_view){store, commands, repository, .checkout = checkout.text}, words, SLICE(""),
                        out);
}

uint64_t git_index_digest(const project_store *store, const review *commands, const char *repository,
                          const char *index) {
    CLEANUP(buffer_free) buffer listed = {0};
    file_state state;
    return ask(store, commands, repository, index, LIST_ENTRIES, &listed) ||
                   file_state_of_text(buffer_view(&listed), &state)
               ? 0
               : file_state_get_digest(&state);
}

typedef struct {
    buffer text;
    table by_path; // the start of each
} entries;

static void entries_free(entries *self) {
    buffer_free(&self->text);
    table_free(&self->by_path);
}

static status entries_load(const review *held, const review_change *index, bool are_commands, entries *out) {
    if (!(are_commands ? index->after : index->before))
        return STATUS_OK;
    TRY(ask(held->store, are_commands ? held : NULL, index->repository, index->path, LIST_ENTRIES,
            &out->text));
    char *start = buffer_edit(&out->text);
    for (slice rest = buffer_view(&out->text); rest.length;) {
        slice path = slice_cut(&rest, '\0'), head = slice_cut(&path, '\t');
        TRY(table_put(&out->by_path, path, start + (head.data - start)));
    }
    return STATUS_OK;
}

static void put_path(const char *words, slice path, buffer *out) {
    buffer_printf(out, "    %s ", words);
    terminal_escape(path, out);
    buffer_put_byte(out, '\n');
}

// Git gives each staged path as ":MODE MODE ID ID STATUS", a NUL, the path and a NUL.
static status put_unstaged(const review *held, const review_change *index, const entries *commands,
                           buffer *out) {
    CLEANUP(buffer_free) buffer staged = {0}, wanted = {0};
    TRY(ask(held->store, NULL, index->repository, index->path,
            SLICE("diff\0--cached\0--raw\0--no-abbrev\0--no-renames\0-z\0"), &staged));
    for (slice rest = buffer_view(&staged); rest.length;) {
        slice record = slice_cut(&rest, '\0'), path = slice_cut(&rest, '\0'), words[5];
        for (size_t i = 0; i < COUNT(words); i++)
            words[i] = slice_next_word(&record);
        buffer_clear(&wanted);
        buffer_printf(&wanted, " %.*s %.*s 0\t", SLICE_ARGS(words[1]), SLICE_ARGS(words[3]));
        const char *entry = table_get(&commands->by_path, path);
        if (slice_is(words[4], "D")
                ? entry != NULL
                : !slice_starts_with(slice_after(slice_of(entry), 1), buffer_view(&wanted)))
            put_path("would replace what you have staged of", path, out);
    }
    return buffer_status(out);
}

bool git_index_has_all_staged(const review *held, const review_change *index) {
    CLEANUP(entries_free) entries commands = {0};
    CLEANUP(buffer_free) buffer lost = {0};
    return !entries_load(held, index, true, &commands) && !put_unstaged(held, index, &commands, &lost) &&
           !buffer_length(&lost);
}

status git_index_describe(const review *held, const review_change *index, buffer *out) {
    CLEANUP(entries_free) entries owners = {0}, commands = {0};
    CLEANUP(buffer_free) buffer patch = {0};
    TRY(entries_load(held, index, false, &owners));
    TRY(entries_load(held, index, true, &commands));
    TRY(index->before ? put_unstaged(held, index, &commands, out) : STATUS_OK);
    for (slice rest = buffer_view(&commands.text); rest.length;) {
        slice path = slice_cut(&rest, '\0'), head = slice_cut(&path, '\t');
        const char *before = table_get(&owners.by_path, path);
        if (head.length && *head.data != 'H' && *head.data != 'M' && (!before || *before != *head.data))
            put_path("git would no longer notice changes to", path, out);
    }
    TRY(index->after
            ? ask(held->store, held, index->repository, index->path, SLICE("diff\0--cached\0"), &patch)
            : STATUS_OK);
    if (buffer_length(&patch))
        buffer_put_text(out, "\nstaged, and so in your next commit:\n");
    git_history_put_patches(buffer_view(&patch), out);
    return buffer_status(out);
}
