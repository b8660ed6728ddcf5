#include "cli/changes/selection.h"

#include "base/os/path_walk.h"
#include "base/os/terminal.h"
#include "cli/run/from_inside.h"
#include "run/files/file_plan.h"
#include "run/monitor/monitor.h"

// The last name is not followed, since a change may be a link.
static status resolve(const char *typed, file_path *out) {
    file_path whole;
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(file_path_make_absolute_typed(typed, &whole));
    const char *name = file_path_name(whole.text);
    bool is_plain = *name && !slice_list_has(SLICE(".,.."), slice_of(name));
    TRY(path_walk_follow(is_plain ? file_path_parent(whole.text).text : whole.text, &walk));
    return file_path_format(out, "%s%s%s", walk.real.text, is_plain ? "/" : "", is_plain ? name : "");
}

// A path may also be as it is listed, from a subfolder.
static status choose(const selection *self, const char *typed, bool *chosen) {
    file_path path;
    TRY(resolve(typed, &path));
    bool has_any = false;
    for (int as_listed = 0; as_listed <= 1 && !has_any; as_listed++) {
        for (size_t i = 0; i < self->held.count; i++) {
            const change *each = &self->held.items[i];
            bool is_meant =
                as_listed ? *typed && typed[1] && path_is_within(change_get_name(self->home, each), typed)
                          : path_is_within(each->path, path.text);
            chosen[i] |= is_meant;
            has_any |= is_meant;
        }
    }
    return has_any ? STATUS_OK
                   : failure(STATUS_INVALID, "nothing is held at %s; `stile changes` lists what is", typed);
}

status selection_open(const home *where, char *const *paths, selection *out) {
    out->home = where;
    TRY(from_inside_refuse("held changes are the owner's to see and apply"));
    status result = project_store_open(where, false, &out->store);
    if (result != STATUS_NOT_FOUND) {
        TRY(result);
        TRY(monitor_clear_up(&out->store));
        TRY(changes_load(&out->store, &out->held));
    }
    bool *chosen = arena_allocate(&out->held.memory, out->held.count + 1);
    if (!chosen)
        return failure_memory();
    for (char *const *each = paths; *each; each++)
        TRY(choose(out, *each, chosen));
    size_t kept = 0;
    for (size_t i = 0; i < out->held.count; i++)
        if (chosen[i] || !*paths)
            out->held.items[kept++] = out->held.items[i];
    out->held.count = kept;
    return STATUS_OK;
}

void selection_close(selection *self) {
    changes_free(&self->held);
    project_store_close(&self->store);
}

const char *change_get_name(const home *where, const change *item) {
    const char *project = where->project.text;
    return project[1] && path_is_within(item->path, project) ? item->path + strlen(project) + 1 : item->path;
}

static void put_heading(const home *where, const change *item, buffer *out) {
    buffer_printf(out, "%-8s ", change_kind_name(item->kind));
    terminal_escape(slice_of(change_get_name(where, item)), out);
    buffer_put_text(out, item->conflicts ? "  (you have changed it too)\n" : "\n");
}

status changes_list(const home *where, const changes *held, size_t most, buffer *out) {
    for (size_t i = 0; i < held->count; i++) {
        TRY(change_show(&held->items[i], SHOWN_BY_NAME, NULL));
        if (i < most)
            put_heading(where, &held->items[i], out);
    }
    if (held->count > most)
        buffer_printf(out, "and %zu more\n", held->count - most);
    return buffer_status(out);
}

status changes_describe(const home *where, const changes *held, buffer *out) {
    for (size_t i = 0; i < held->count; i++) {
        put_heading(where, &held->items[i], out);
        TRY(change_show(&held->items[i], SHOWN_IN_FULL, out));
    }
    return buffer_status(out);
}

static status apply_unless_hidden(file_plan *files, const change *item) {
    return mount_get_view(mounts_find(file_plan_get_layout(files).mounts, item->path)) != VIEW_HIDDEN
               ? change_apply(item)
               : failure(STATUS_REFUSED, "the rules now keep it hidden; discard the change");
}

status changes_apply(const home *where, const changes *held, buffer *out, size_t *failed) {
    CLEANUP(rule_files_free) rule_files rules = {0};
    OWNED(file_plan_free) file_plan *files = NULL;
    TRY(rule_files_load(where, &rules));
    // The widest plan, so that only the owner's lines and stile's own needs keep a path out of it.
    TRY(file_plan_new(&(file_plan_options){where, &rules, .all_files = true, .has_monitor = true,
                                           .command = (char *[]){NULL}},
                      &files));
    for (int removes = 1; removes >= 0; removes--) {
        for (size_t i = 0; i < held->count; i++) {
            const change *each = &held->items[i];
            if ((each->kind == CHANGE_REMOVED) != removes)
                continue;
            if (apply_unless_hidden(files, each) == STATUS_OK) {
                put_heading(where, each, out);
                continue;
            }
            terminal_notice("%s was not applied: %s", change_get_name(where, each), status_message());
            ++*failed;
        }
    }
    return STATUS_OK;
}
