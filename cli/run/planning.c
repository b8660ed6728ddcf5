#include "cli/run/planning.h"

#include "base/os/child.h"
#include "base/os/signals.h"
#include "run/held/held_store.h"

// One may have been held only because a run started in a subfolder.
static status list_still_held(planning *self) {
    CLEANUP(descriptor_close) int lock = -1;
    CLEANUP(held_paths_free) held_paths all = {0};
    TRY(project_store_lock(&self->store, LOCK_TO_HOLD, &lock));
    TRY(held_paths_load(&self->store, &all));
    for (const held_path *each = all.items; each < all.items + all.count; each++) {
        bool has_changes = false;
        TRY(each->kind == HELD_FILES ? held_path_has_changes(each, &has_changes) : STATUS_OK);
        if (has_changes)
            text_list_add(&self->still_held, slice_of(each->path));
    }
    return text_list_status(&self->still_held);
}

static bool has_git_folder(const char *project) {
    file_path path;
    return !file_path_format(&path, "%s/.git", project) && file_stamp(path.text);
}

status planning_make(file_plan_options options, planning *out) {
    HELD_SIGNALS before = signals_hold(); // so that the process that tries is gone before this one is
    TRY(project_store_open(options.home, true, &out->store));
    CLEANUP(reader_stop) reader early = {0};
    if (has_git_folder(options.home->project.text))
        reader_start_early(&early);
    options.started_reader = &early;
    CLEANUP(child_reap) pid_t trying = 0;
    TRY(abilities_find(&out->store, &out->machine, &trying));
    if (options.reviews && (out->machine.no_layers[0] || out->machine.no_monitor[0]))
        return failure(STATUS_INVALID,
                       "changes cannot be held for review here, so the command was not started: %s",
                       out->machine.no_layers[0] ? out->machine.no_layers : out->machine.no_monitor);
    options.has_layers = !out->machine.no_layers[0] && !options.all_files;
    if (options.all_files) // which wants none, and need not hear why there can be none
        out->machine.no_layers[0] = '\0';
    options.has_monitor = !out->machine.no_monitor[0];
    out->uses_store = options.has_layers || options.has_monitor;
    TRY(options.has_monitor && !options.all_files ? list_still_held(out) : STATUS_OK);
    out->rules = options.rules;
    options.still_held = &out->still_held;
    return file_plan_new(&options, &out->files);
}

void planning_free(planning *self) {
    file_plan_free(TAKE(self->files));
    text_list_free(&self->still_held);
    project_store_close(&self->store);
}
