#include "run/git/git_history.h"

#include "base/os/terminal.h"
#include "base/table.h"
#include "run/review/git_records.h"

enum { LISTED_MAX = 20, PATCHES_MAX = 200, PATCHES_SIZE_MAX = 2 << 20 };

// What one side's refs lead to. {0} has nothing, as the owner's side of a repository that the command has
// made.
typedef struct {
    buffer refs;    // on each line a name, a blank and a commit
    buffer stashes; // these and the next have a commit on each line
    buffer tips;    // of the refs, the HEADs and the stashes
} side;

static void side_free(side *self) {
    buffer_free(&self->refs);
    buffer_free(&self->stashes);
    buffer_free(&self->tips);
}

static status side_load(const git_view *view, side *out) {
    TRY(git_view_ask(view, SLICE("for-each-ref\0--format=%(refname) %(objectname)\0"), SLICE(""),
                     &out->refs));
    if (slice_starts_with(buffer_view(&out->refs), SLICE("refs/stash ")) ||
        strstr(buffer_text(&out->refs), "\nrefs/stash "))
        TRY(git_view_ask(view, SLICE("rev-list\0--walk-reflogs\0refs/stash\0"), SLICE(""), &out->stashes));
    return git_view_ask(view, SLICE("rev-list\0--no-walk\0--all\0--stdin\0"), buffer_view(&out->stashes),
                        &out->tips);
}

static status sides_load(const git_view *commands, side *before, side *after) {
    if (git_records_owner_has(commands->commands, commands->repository))
        TRY(side_load(&(git_view){commands->store, .repository = commands->repository}, before));
    return side_load(commands, after);
}

// Names to git's --stdin the commits that one side has and the other lacks. Both sides' objects are in the
// command's view.
static status put_difference(const side *has, const side *lacks, buffer *out) {
    buffer_put(out, buffer_view(&has->tips));
    for (slice rest = buffer_view(&lacks->tips); rest.length;) {
        slice tip = slice_cut(&rest, '\n');
        buffer_printf(out, "^%.*s\n", SLICE_ARGS(tip));
    }
    return buffer_status(out);
}

static status ask_of_difference(const git_view *commands, slice words, const side *has, const side *lacks,
                                buffer *out) {
    CLEANUP(buffer_free) buffer input = {0};
    TRY(put_difference(has, lacks, &input));
    return git_view_ask(commands, words, buffer_view(&input), out);
}

static void put_line(const char *indent, slice line, buffer *out) {
    buffer_put_text(out, indent);
    terminal_escape_line(line, out);
    buffer_put_byte(out, '\n');
}

static size_t put_lines(const char *indent, slice text, size_t most, buffer *out) {
    size_t count = 0;
    for (; text.length; count++) {
        slice line = slice_cut(&text, '\n');
        if (count < most)
            put_line(indent, line, out);
    }
    if (count > most)
        buffer_printf(out, "%sand %zu more\n", indent, count - most);
    return count;
}

// Each line of a listing is a ref's name, a blank and its commit.
static status compare_refs(slice before, slice after, buffer *out) {
    CLEANUP(table_free) table known = {0};
    for (slice rest = before; rest.length;) {
        slice line = slice_cut(&rest, '\n'), name = slice_cut(&line, ' ');
        TRY(table_put(&known, name, (void *)(uintptr_t)name.data)); // NOLINT(performance-no-int-to-ptr)
    }
    for (slice rest = after; rest.length;) {
        slice line = slice_cut(&rest, '\n'), id = line, name = slice_cut(&id, ' ');
        const char *old = table_get(&known, name);
        if (!old || !slice_equal((slice){old, strcspn(old, "\n")}, line))
            buffer_printf(out, "%.*s %s %.12s\n", SLICE_ARGS(name), old ? "moves to" : "is new, at",
                          id.length ? id.data : "");
        table_remove(&known, name);
    }
    for (slice rest = before; rest.length;) {
        slice line = slice_cut(&rest, '\n'), name = slice_cut(&line, ' ');
        if (table_get(&known, name))
            buffer_printf(out, "%.*s is removed\n", SLICE_ARGS(name));
    }
    return buffer_status(out);
}

void git_history_put_patches(slice text, buffer *out) {
    put_lines("", slice_head(text, PATCHES_SIZE_MAX), SIZE_MAX, out);
    if (text.length > PATCHES_SIZE_MAX)
        buffer_put_text(out, "the rest is too long to show; read it with git, under `stile run --review`\n");
}

static status put_commits(const git_view *commands, const side *before, const side *after, size_t count,
                          buffer *out) {
    CLEANUP(buffer_free) buffer words = {0}, text = {0};
    buffer_put(&words,
               SLICE("log\0--stdin\0--reverse\0--cc\0--no-notes\0--format=%n%h by %an <%ae>%n%w(0,4,4)%B\0"));
    buffer_printf(&words, "--max-count=%d%c", PATCHES_MAX, '\0');
    TRY(ask_of_difference(commands, buffer_view(&words), after, before, &text));
    if (count > PATCHES_MAX)
        buffer_printf(out,
                      "only the newest %d are shown; read the others with git, under `stile run --review`\n",
                      PATCHES_MAX);
    git_history_put_patches(buffer_view(&text), out);
    return STATUS_OK;
}

status git_history_describe(const git_view *commands, bool has_patches, size_t *commits, buffer *out) {
    CLEANUP(side_free) side before = {0}, after = {0};
    CLEANUP(buffer_free) buffer subjects = {0}, refs = {0}, lost = {0};
    TRY(sides_load(commands, &before, &after));
    if (buffer_length(&after.tips)) // with no commit named, `git log` would want HEAD
        TRY(ask_of_difference(commands, SLICE("log\0--stdin\0--format=%h %s\0"), &after, &before, &subjects));
    *commits = put_lines("    ", buffer_view(&subjects), has_patches ? PATCHES_MAX : LISTED_MAX, out);
    TRY(compare_refs(slice_of(buffer_text(&before.refs)), slice_of(buffer_text(&after.refs)), &refs));
    put_lines("    ", buffer_view(&refs), has_patches ? SIZE_MAX : LISTED_MAX, out);
    TRY(ask_of_difference(commands, SLICE("rev-list\0--count\0--stdin\0"), &before, &after, &lost));
    uint64_t number = 0;
    if (slice_to_number(slice_without_line_end(buffer_view(&lost)), UINT32_MAX, &number) && number)
        buffer_printf(out, "    %u of your commits would be on no branch and in no stash\n",
                      (unsigned)number);
    TRY(has_patches && *commits ? put_commits(commands, &before, &after, *commits, out) : STATUS_OK);
    return buffer_status(out);
}

status git_history_check(const git_view *commands) {
    CLEANUP(side_free) side before = {0}, after = {0};
    CLEANUP(buffer_free) buffer input = {0};
    TRY(sides_load(commands, &before, &after));
    TRY(put_difference(&after, &before, &input));
    return git_view_check_whole(commands, SLICE("--all\0"), buffer_view(&input));
}
