#include "run/git/git_history.h"

#include "base/os/terminal.h"
#include "base/table.h"
#include "run/review/git_records.h"

enum { LISTED_MAX = 20, PATCHES_MAX = 200, PATCHES_SIZE_MAX = 2 << 20 };

// A repository that the command has made has nothing on the owner's side.
static status ask_owners(const git_view *commands, slice words, buffer *out) {
    return git_records_owner_has(commands->commands, commands->repository)
               ? git_view_ask(&(git_view){commands->store, .repository = commands->repository}, words,
                              SLICE(""), out)
               : STATUS_OK;
}

// What the owner's refs and HEADs name, as lines for git's --stdin.
static status list_tips(const git_view *commands, buffer *included, buffer *excluded) {
    TRY(ask_owners(commands, SLICE("rev-list\0--no-walk\0--all\0"), included));
    for (slice rest = buffer_view(included); rest.length;) {
        slice tip = slice_cut(&rest, '\n');
        buffer_printf(excluded, "^%.*s\n", SLICE_ARGS(tip));
    }
    return buffer_status(excluded);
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

static status describe_refs(const git_view *commands, size_t most, buffer *out) {
    const slice listing = SLICE("for-each-ref\0--format=%(refname) %(objectname)\0");
    CLEANUP(buffer_free) buffer before = {0}, after = {0}, lines = {0};
    TRY(ask_owners(commands, listing, &before));
    TRY(git_view_ask(commands, listing, SLICE(""), &after));
    TRY(compare_refs(slice_of(buffer_text(&before)), slice_of(buffer_text(&after)), &lines));
    put_lines("    ", buffer_view(&lines), most, out);
    return STATUS_OK;
}

static status put_patches(const git_view *commands, slice excluded, buffer *out) {
    CLEANUP(buffer_free) buffer words = {0}, text = {0}, staged = {0};
    buffer_put(
        &words,
        SLICE("log\0--all\0--stdin\0--reverse\0--cc\0--no-notes\0--format=%n%h by %an <%ae>%n%w(0,4,4)%B\0"));
    buffer_printf(&words, "--max-count=%d%c", PATCHES_MAX, '\0');
    TRY(git_view_ask(commands, buffer_view(&words), excluded, &text));
    put_lines("", slice_head(buffer_view(&text), PATCHES_SIZE_MAX), SIZE_MAX, out);
    if (buffer_length(&text) > PATCHES_SIZE_MAX)
        buffer_put_text(out,
                        "the rest is too long to show; read it with `stile run --review -- git log -p`\n");
    TRY(git_view_ask(commands, SLICE("diff\0--cached\0--name-status\0"), SLICE(""), &staged));
    put_lines("    staged: ", buffer_view(&staged), SIZE_MAX, out);
    return STATUS_OK;
}

status git_history_describe(const git_view *commands, bool has_patches, size_t *commits, buffer *out) {
    CLEANUP(buffer_free) buffer tips = {0}, excluded = {0}, subjects = {0}, lost = {0};
    TRY(list_tips(commands, &tips, &excluded));
    TRY(git_view_ask(commands, SLICE("log\0--all\0--stdin\0--format=%h %s\0"), buffer_view(&excluded),
                     &subjects));
    *commits = put_lines("    ", buffer_view(&subjects), has_patches ? PATCHES_MAX : LISTED_MAX, out);
    TRY(describe_refs(commands, has_patches ? SIZE_MAX : LISTED_MAX, out));
    TRY(git_view_ask(commands, SLICE("rev-list\0--count\0--stdin\0--not\0--all\0"), buffer_view(&tips),
                     &lost));
    slice count = slice_without_line_end(buffer_view(&lost));
    uint64_t number = 0;
    if (slice_to_number(count, UINT32_MAX, &number) && number)
        buffer_printf(out, "    %u of your commits would be on no branch\n", (unsigned)number);
    TRY(has_patches ? put_patches(commands, buffer_view(&excluded), out) : STATUS_OK);
    return buffer_status(out);
}

status git_history_check(const git_view *commands) {
    CLEANUP(buffer_free) buffer tips = {0}, excluded = {0}, printed = {0};
    TRY(list_tips(commands, &tips, &excluded));
    return git_view_ask(
        commands,
        SLICE("rev-list\0--quiet\0--objects\0--missing=allow-promisor\0--all\0--indexed-objects\0--stdin\0"),
        buffer_view(&excluded), &printed);
}
