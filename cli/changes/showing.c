#include "cli/changes/showing.h"

#include "base/os/terminal.h"
#include "base/table.h"
#include "cli/changes/names.h"
#include "run/git/git_summary.h"
#include "run/review/ledger.h"

// Past this much text, only the rows are listed.
enum { TEXT_MAX = 64 << 20, PAGE_TEXT_MAX = 2 << 20, PAGE_ROWS_MAX = 2000 };

typedef struct {
    selection *chosen;
    rows all;
    reader reader;
    table removed; // files, by their content
    size_t room;   // for text
} display;

static void display_free(display *self) {
    rows_free(&self->all);
    reader_stop(&self->reader);
    table_free(&self->removed);
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static void put_note(const selection *chosen, const row *item, buffer *out) {
    static const char *const notes[ROW_FOLDED + 1] = {[ROW_OBEYED] = "your tools obey it",
                                                      [ROW_EXECUTABLE] = "a new executable",
                                                      [ROW_LINK] = "a link",
                                                      [ROW_SPECIAL] = "a pipe or a socket",
                                                      [ROW_IGNORED] = "git ignores it",
                                                      [ROW_REPOSITORY] = "git's records"};
    const review_change *single = item->reviewed;
    CLEANUP(buffer_free) buffer link = {0};
    tree_path file = review_commands(&chosen->review, item->path);
    if (single && single->is_unread)
        buffer_put_text(out, "too deep, or cannot be read");
    else if (item->is_folder && !single)
        buffer_printf(out, "%zu file%s", item->files, plural(item->files));
    else if (notes[item->kind] && chosen->reviewed.count)
        buffer_put_text(out, notes[item->kind]);
    if (item->kind == ROW_FOLDED && item->removed)
        buffer_printf(out, "; removed: %zu", item->removed);
    if (item->kind == ROW_FOLDED && item->runnable)
        buffer_printf(out, "; executables and links: %zu", item->runnable);
    if (single && S_ISLNK(single->after) && !tree_path_read(&file, &link)) {
        buffer_put_text(out, item->kind == ROW_LINK ? " to " : "; a link to ");
        terminal_escape(buffer_view(&link), out);
    }
    if (single && single->before != single->after && !((single->before ^ single->after) & S_IFMT))
        buffer_printf(out, "%smode %o, was %o", buffer_length(out) ? "; " : "", single->after & ALLPERMS,
                      single->before & ALLPERMS);
    else if (single && single->before && single->after && S_ISDIR(single->before) != S_ISDIR(single->after))
        buffer_printf(out, "%sit was a %s", buffer_length(out) ? "; " : "",
                      S_ISDIR(single->before) ? "folder" : "file");
    if (item->conflicts)
        buffer_printf(out, "%syou have changed it too", buffer_length(out) ? "; " : "");
}

void showing_put_heading(const selection *chosen, const row *item, buffer *out) {
    CLEANUP(buffer_free) buffer note = {0};
    put_note(chosen, item, &note);
    buffer_printf(out, "%-8s ", change_kind_name(item->change));
    terminal_escape(slice_of(name_in_project(chosen->home, item->path)), out);
    buffer_printf(out, buffer_length(&note) ? "%s  (%s)\n" : "%s%s\n", item->is_folder ? "/" : "",
                  buffer_text(&note));
}

static slice content_of(const file_state *state) {
    return slice_bytes(state->content, sizeof state->content);
}

// A file that has only moved needs no reading.
static status index_removed(display *self) {
    for (size_t i = 0; i < self->chosen->reviewed.count; i++) {
        review_change *each = &self->chosen->reviewed.items[i];
        if (!each->after && S_ISREG(each->before) && each->has_base && !each->conflicts && !each->role)
            TRY(table_put(&self->removed, content_of(&each->base), each));
    }
    return STATUS_OK;
}

static status put_file(display *self, const row *shown, buffer *out) {
    review_change *item = shown->reviewed;
    tree_path owners = review_owners(&self->chosen->review, item->path),
              commands = review_commands(&self->chosen->review, item->path);
    CLEANUP(sample_free) sample before = {0}, after = {0};
    file_state now;
    TRY(sample_take(&owners, &before));
    TRY(sample_take(&commands, &after));
    bool may_have_moved = self->removed.count && shown->kind == ROW_ORDINARY && !item->before &&
                          after.is_text && buffer_length(&after.bytes);
    const review_change *source = may_have_moved && !file_state_take(&commands, &now)
                                      ? table_get(&self->removed, content_of(&now))
                                      : NULL;
    if (source) {
        buffer_put_text(out, "moved, unchanged, from ");
        terminal_escape(slice_of(name_in_project(self->chosen->home, source->path)), out);
        buffer_put_byte(out, '\n');
    } else {
        TRY(sample_describe(&self->reader, &before, &after, out));
    }
    ledger_mark_shown(item, SHOWN_IN_FULL, &after);
    return STATUS_OK;
}

// What goes under a row's own line.
static status put_text(display *self, const row *item, showing how, size_t *commits, buffer *out) {
    size_t start = buffer_length(out);
    if (how == SHOWN_IN_FULL && !self->room) {
        buffer_put_text(out, "there is too much to show at once; name its path to `stile changes diff`\n");
        how = SHOWN_BY_NAME;
    }
    if (item->held)
        TRY(change_show(item->held, how, how == SHOWN_IN_FULL ? out : NULL));
    else if (item->kind == ROW_REPOSITORY)
        *commits = git_summary_put(&self->chosen->review, &self->chosen->reviewed, item->path,
                                   how == SHOWN_IN_FULL, out);
    else if (how == SHOWN_IN_FULL && !item->reviewed)
        buffer_put_text(out, "to see its files, name this folder to `stile changes diff`\n");
    else if (how == SHOWN_IN_FULL && put_file(self, item, out))
        return failure(STATUS_SYSTEM, "cannot show %s: %s", item->path, status_message());
    const review_changes *found = &self->chosen->reviewed;
    for (size_t i = 0; how == SHOWN_IN_FULL && item->kind == ROW_REPOSITORY && i < found->count; i++)
        if (found->items[i].row == item->number)
            ledger_mark_shown(&found->items[i], SHOWN_IN_FULL, NULL);
    self->room -= size_min(self->room, buffer_length(out) - start);
    return buffer_status(out);
}

static status display_begin(selection *chosen, bool folds, size_t room, display *out) {
    *out = (display){chosen, .room = room};
    TRY(rows_make(chosen, folds, &out->all));
    return room ? index_removed(out) : STATUS_OK;
}

// On a full disk they can still be read, and discarded.
static status display_finish(const display *self) {
    review_changes *found = &self->chosen->reviewed;
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].is_chosen)
            ledger_mark_shown(&found->items[i], SHOWN_BY_NAME, NULL);
    if (found->count && ledger_write(&self->chosen->review, found))
        terminal_notice("warning: %s", status_message());
    return STATUS_OK;
}

static status show(selection *chosen, showing how, size_t most, buffer *out) {
    CLEANUP(display_free) display self = {0};
    out->ceiling = 1 << 30;
    TRY(display_begin(chosen, true, how == SHOWN_IN_FULL ? TEXT_MAX : 0, &self));
    size_t unlisted = 0;
    for (size_t i = 0; i < self.all.count; i++) {
        const row *item = &self.all.items[i];
        bool is_listed = i < most || (!item->held && item->kind != ROW_ORDINARY);
        if (is_listed)
            showing_put_heading(chosen, item, out);
        unlisted += !is_listed;
        TRY(put_text(&self, item, how, &(size_t){0}, out));
    }
    if (unlisted)
        buffer_printf(out, "and %zu more\n", unlisted);
    TRY(buffer_status(out));
    return display_finish(&self);
}

status showing_list(selection *chosen, size_t most, buffer *out) {
    return show(chosen, SHOWN_BY_NAME, most, out);
}

status showing_diff(selection *chosen, buffer *out) {
    return show(chosen, SHOWN_IN_FULL, SIZE_MAX, out);
}

static status add_object(display *self, const row *item, bool has_text, json_t *array) {
    CLEANUP(buffer_free) buffer note = {0}, text = {0};
    size_t commits = 0;
    put_note(self->chosen, item, &note);
    TRY(put_text(self, item, has_text ? SHOWN_IN_FULL : SHOWN_BY_NAME, &commits, &text));
    json_t *object = json_pack(
        "{so,ss,sb,ss?}", "path", json_from_text(name_in_project(self->chosen->home, item->path)), "change",
        change_kind_name(item->change), "conflicts", item->conflicts, "kind", row_kind_name(item->kind));
    bool is_whole =
        !json_array_append_new(array, object) &&
        (item->kind != ROW_REPOSITORY ||
         !json_object_set_new(object, "commits", json_integer((json_int_t)commits))) &&
        (!has_text || (!json_object_set_new(object, "note", json_from_slice(buffer_view(&note))) &&
                       !json_object_set_new(object, "text", json_from_slice(buffer_view(&text)))));
    return is_whole ? STATUS_OK : failure_memory();
}

status showing_json(selection *chosen, bool has_text, json_t **out) {
    CLEANUP(display_free) display self = {0};
    TRY(display_begin(chosen, has_text, has_text ? PAGE_TEXT_MAX : 0, &self));
    if (has_text && self.all.count > PAGE_ROWS_MAX)
        return failure(STATUS_TOO_LARGE, "%zu changes are too many for this page; use `stile changes` in %s",
                       self.all.count, chosen->home->project.text);
    *out = json_array();
    for (size_t i = 0; i < self.all.count; i++)
        TRY(add_object(&self, &self.all.items[i], has_text, *out));
    return display_finish(&self);
}
