#include "run/undo/journal.h"

#include "run/undo/file_swap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { STEPS_SIZE_MAX = 1 << 30, SECONDS_A_DAY = 86400 };

static tree_path folder_of(const journal *self, const char *state) {
    return tree_path_format(self->store->folder, "/undo/%s/%s", self->key.text, state);
}

tree_path journal_find_kept(const journal *self, const journal_step *step) {
    return tree_path_format(self->store->folder, "%s/%u", folder_of(self, self->state).path.text,
                            step->number);
}

static tree_path find_place(const journal *self, const journal_step *step) {
    return tree_path_format(self->store->host, "%s", step->path);
}

static bool is_there(const journal *self, const char *state) {
    tree_path folder = folder_of(self, state);
    return tree_path_examine(&folder, &(struct stat){0});
}

static status move(const journal *self, const char *from, const char *to) {
    tree_path old = folder_of(self, from), new = folder_of(self, to);
    CLEANUP(descriptor_close) int above = tree_path_open_parent(&old, O_RDONLY);
    TRY(tree_path_remove(&new));
    return renameat(above, from, above, to) < 0 || fsync(above) < 0
               ? failure_errno("cannot write in %s", self->store->path.text)
               : STATUS_OK;
}

// It goes in one step, since half of one would read as whole.
static status drop(const journal *self, const char *state) {
    tree_path draft = folder_of(self, "draft");
    TRY(strcmp(state, "draft") != 0 && is_there(self, state) ? move(self, state, "draft") : STATUS_OK);
    return tree_path_remove(&draft);
}

static status enter(journal *self, const char *state) {
    TRY(is_there(self, state) ? drop(self, state) : STATUS_OK);
    TRY(move(self, self->state, state));
    self->state = state;
    return STATUS_OK;
}

status journal_begin(const project_store *store, const char *project, journal *out) {
    *out = (journal){store, store_key_of(project), "draft", .began = store_time_now()};
    tree_path first = journal_find_kept(out, &(journal_step){0});
    TRY(drop(out, "draft"));
    return tree_path_make_parents(&first, NULL);
}

static status append(journal *self, journal_step step) {
    const char **texts[] = {&step.path, &step.repository};
    for (size_t i = 0; i < COUNT(texts); i++) {
        slice kept;
        TRY(arena_copy(&self->memory, slice_of(*texts[i]), &kept));
        *texts[i] = kept.data;
    }
    journal_step *steps = arena_grow(&self->memory, self->steps, self->count, sizeof *steps);
    if (!steps)
        return failure_memory();
    steps[self->count++] = step;
    self->steps = steps;
    return STATUS_OK;
}

status journal_add(journal *self, journal_step step, const tree_path *kept) {
    step.number = (uint32_t)self->count;
    tree_path copy = journal_find_kept(self, &step);
    if (kept && step.before.mode && !S_ISDIR(step.before.mode) &&
        file_swap(kept, &copy, step.before.mode, SWAP_BY_LINKING))
        return failure(STATUS_SYSTEM, "cannot keep a copy of %s in %s: %s", step.path, self->store->path.text,
                       status_error_text(errno));
    return append(self, step);
}

status journal_save(const journal *self) {
    CLEANUP(buffer_free) buffer text = {.ceiling = STEPS_SIZE_MAX};
    pack_number(&text, 8, (uint64_t)self->began.tv_sec);
    pack_number(&text, 4, (uint64_t)self->began.tv_nsec);
    for (size_t i = 0; i < self->count; i++) {
        const journal_step *step = &self->steps[i];
        pack_text(&text, step->path);
        file_state_pack(&step->before, &text);
        file_state_pack(&step->after, &text);
        pack_number(&text, 4, step->number);
        pack_number(&text, 1, step->role);
        pack_text(&text, step->repository);
        pack_number(&text, 8, step->entries);
    }
    TRY(buffer_status(&text));
    file_path path;
    TRY(file_path_format(&path, "%s%s/steps", self->store->path.text,
                         folder_of(self, self->state).path.text));
    return file_replace_exact(path.text, buffer_view(&text), 0600);
}

static status load(const project_store *store, const char *project, const char *state, journal *out) {
    *out = (journal){store, store_key_of(project), .state = state};
    tree_path file = tree_path_format(store->folder, "%s/steps", folder_of(out, state).path.text);
    CLEANUP(buffer_free) buffer text = {.ceiling = STEPS_SIZE_MAX};
    TRY(tree_path_read(&file, &text));
    unpacker fields = {.rest = buffer_view(&text)};
    out->began.tv_sec = (time_t)unpack_number(&fields, 8);
    out->began.tv_nsec = (long)unpack_number(&fields, 4);
    while (fields.rest.length && !fields.failed) {
        journal_step step = {.path = unpack_text(&fields)};
        step.before = file_state_unpack(&fields);
        step.after = file_state_unpack(&fields);
        step.number = (uint32_t)unpack_number(&fields, 4);
        step.role = (uint8_t)unpack_number(&fields, 1);
        step.repository = unpack_text(&fields);
        step.entries = unpack_number(&fields, 8);
        TRY(append(out, step));
    }
    return fields.failed ? failure(STATUS_INVALID, "%s%s is damaged; move its folder away", store->path.text,
                                   file.path.text)
                         : STATUS_OK;
}

// To sync each of many thousand files would take minutes.
static status sync_all(const journal *self) {
    dev_t synced = 0;
    struct stat about;
    for (size_t i = 0; i < self->count; i++) {
        tree_path place = find_place(self, &self->steps[i]);
        CLEANUP(descriptor_close) int folder = tree_path_open_parent(&place, O_RDONLY);
        if (folder < 0 || fstat(folder, &about) < 0 || about.st_dev == synced)
            continue;
        if (syncfs(folder) < 0)
            return failure_errno("cannot write %s", place.path.text);
        synced = about.st_dev;
    }
    return STATUS_OK;
}

status journal_start(journal *self) {
    TRY(journal_save(self));
    return syncfs(self->store->folder) < 0 ? failure_errno("cannot write in %s", self->store->path.text)
                                           : enter(self, "applying");
}

status journal_take(const journal *self, const journal_step *step, const tree_path *source) {
    tree_path place = find_place(self, step);
    return file_state_matches(&step->before, &place)
               ? file_swap(source, &place, step->after.mode, SWAP_BY_COPYING)
               : failure(STATUS_REFUSED, "%s has just changed", step->path);
}

status journal_commit(journal *self) {
    TRY(sync_all(self));
    TRY(enter(self, "applied"));
    return enter(self, "last");
}

status journal_remove(const journal *self) {
    return drop(self, self->state);
}

bool journal_exists(const project_store *store, const char *project) {
    tree_path all = tree_path_format(store->folder, "/undo/%s", store_key_of(project).text);
    return !tree_path_is_empty(&all);
}

status journal_open_unfinished(const project_store *store, const char *project, journal *out) {
    journal other = {store, store_key_of(project), .state = "applied"};
    TRY(drop(&other, "draft"));
    TRY(is_there(&other, "applied") ? enter(&other, "last") : STATUS_OK);
    tree_path last = folder_of(&other, "last");
    struct stat about;
    if (tree_path_examine(&last, &about) && time(NULL) - about.st_mtime > (time_t)UNDO_DAYS * SECONDS_A_DAY)
        TRY(drop(&other, "last"));
    return load(store, project, is_there(&other, "applying") ? "applying" : "undoing", out);
}

status journal_open_last(const project_store *store, const char *project, journal *out) {
    return load(store, project, "last", out);
}

// A folder that the step made is removed whatever its mode. Where a folder took a file's place or the
// reverse, a kill may have left neither.
static bool is_as_left(const journal *self, const journal_step *step) {
    tree_path place = find_place(self, step);
    struct stat about;
    tree_path_examine(&place, &about);
    bool changes_kind = S_ISDIR(step->before.mode) != S_ISDIR(step->after.mode);
    return file_state_matches(&step->after, &place) ||
           (changes_kind && (S_ISDIR(about.st_mode) ? S_ISDIR(step->after.mode)
                                                    : !about.st_mode && strcmp(self->state, "last") != 0));
}

static bool is_as_found(const journal *self, const journal_step *step) {
    tree_path place = find_place(self, step);
    return file_state_matches(&step->before, &place);
}

bool journal_step_is_untouched(const journal *self, const journal_step *step) {
    return is_as_left(self, step) || is_as_found(self, step);
}

// A folder that it made stays, if the owner has put something in it. A failure to write ends the work, since
// the order of the steps is what keeps a repository whole.
static status take_back(const journal *self, journal_step *step) {
    tree_path kept = journal_find_kept(self, step), place = find_place(self, step);
    TRY(file_swap_clear_up(&place));
    if (step->is_left || step->obstacle || is_as_found(self, step))
        return STATUS_OK;
    status result = is_as_left(self, step) ? file_swap(&kept, &place, step->before.mode, SWAP_BY_LINKING)
                                           : STATUS_INVALID;
    if (result == STATUS_INVALID || (result == STATUS_REFUSED && step->before.mode))
        step->obstacle = "you have changed it since";
    else if (result && result != STATUS_REFUSED)
        return failure(
            result, "%s. Mend that, and the next `stile changes` goes on putting your files back from %s%s",
            status_message(), self->store->path.text, folder_of(self, self->state).path.text);
    return STATUS_OK;
}

static bool must_stay(const journal *self, const journal_step *step) {
    return step->obstacle || ((step->is_left || S_ISDIR(step->after.mode)) && !is_as_found(self, step));
}

status journal_reverse(journal *self) {
    TRY(strcmp(self->state, "last") == 0 ? enter(self, "undoing") : STATUS_OK);
    bool has_obstacle = false;
    for (size_t i = self->count; i--;) {
        TRY(take_back(self, &self->steps[i]));
        has_obstacle |= self->steps[i].obstacle != NULL;
    }
    TRY(sync_all(self));
    if (!has_obstacle)
        return journal_remove(self);
    journal rest = *self;
    rest.steps = arena_allocate(&self->memory, self->count * sizeof *self->steps);
    if (!rest.steps)
        return failure_memory();
    rest.count = 0;
    for (size_t i = 0; i < self->count; i++)
        if (must_stay(self, &self->steps[i]))
            rest.steps[rest.count++] = self->steps[i];
    // If this fails the whole record stays. A later undo passes over the steps that are already taken back.
    (void)!journal_save(&rest);
    return enter(self, "last");
}

void journal_free(journal *self) {
    arena_free(&self->memory);
}
