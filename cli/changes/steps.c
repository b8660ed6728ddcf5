#include "cli/changes/steps.h"

#include "run/git/git_index.h"

// At no moment does a ref name an object that is not there yet, nor is a ref removed before it has been
// packed.
typedef enum { TURN_OBJECTS, TURN_MAKING, TURN_REMOVING, TURN_NEVER } turn;

static turn find_turn(const review_change *item) {
    return !item->is_chosen || item->obstacle ? TURN_NEVER
           : item->role == GIT_OBJECT         ? TURN_OBJECTS
           : item->role != GIT_WATCHED && (!item->after || (S_ISDIR(item->before) && !S_ISDIR(item->after)))
               ? TURN_REMOVING
               : TURN_MAKING;
}

static uint64_t measure(tree_path file) {
    struct stat about;
    return tree_path_examine(&file, &about) && S_ISREG(about.st_mode) ? (uint64_t)about.st_blocks * 512 : 0;
}

uint64_t steps_measure(const selection *chosen) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < chosen->held.count; i++)
        bytes += measure(held_path_find_owners(chosen->held.items[i].held, chosen->held.items[i].within));
    for (size_t i = 0; i < chosen->reviewed.count; i++)
        if (chosen->reviewed.items[i].before && find_turn(&chosen->reviewed.items[i]) != TURN_NEVER)
            bytes += measure(review_owners(&chosen->review, chosen->reviewed.items[i].path));
    return bytes;
}

// The owner may have changed the file since it was found not to conflict.
static status add_reviewed(const review *held, const review_change *item, journal *record) {
    tree_path owners = review_owners(held, item->path), commands = review_commands(held, item->path);
    journal_step step = {item->path, .role = (uint8_t)item->role, .repository = item->repository,
                         .entries = file_state_get_digest(&item->packed)};
    struct stat about;
    TRY(file_state_take(&owners, &step.before));
    tree_path_examine(&owners, &about);
    if (about.st_mode != item->before || (item->owners_stamp && file_stamp_of(&about) != item->owners_stamp &&
                                          !file_state_has_content_of(&item->base, &step.before)))
        return failure(STATUS_REFUSED, "%s has just changed", item->path);
    if (item->role == GIT_WATCHED) {
        step.after = step.before;
        return journal_add(record, step, NULL);
    }
    TRY(item->after ? file_state_take(&commands, &step.after) : STATUS_OK);
    step.after.mode = item->after;
    if (item->role == GIT_INDEX && item->after)
        step.entries = git_index_digest(held->store, held, item->repository, item->path);
    return journal_add(record, step, &owners);
}

static bool has_step(const journal *record, size_t from, const char *path) {
    for (size_t i = from; i < record->count; i++)
        if (strcmp(record->steps[i].path, path) == 0)
            return true;
    return false;
}

// A placeholder counts as absent.
static status add_folder(const change *item, const char *path, size_t from, journal *record) {
    tree_path real = tree_path_format(item->held->store->host, "%s", path);
    journal_step step = {.path = path};
    TRY(file_state_take(&real, &step.before));
    if (step.before.mode == (S_IFDIR | S_ISVTX | S_IRWXU) || !S_ISDIR(step.before.mode))
        step.before = (file_state){0};
    if (item->kind == CHANGE_REMOVED) {
        tree_path copy =
            held_path_at(item->held, VERSION_COPY, path + size_min(strlen(path), strlen(item->held->path)));
        struct stat about;
        if (strlen(path) < strlen(item->held->path) || !step.before.mode ||
            (tree_path_examine(&copy, &about) && S_ISDIR(about.st_mode)))
            return STATUS_OK;
    } else if (step.before.mode) {
        return STATUS_OK;
    } else {
        step.after.mode = S_IFDIR | ACCESSPERMS;
    }
    return has_step(record, from, path) ? STATUS_OK : journal_add(record, step, NULL);
}

// The folders above a file are made before it, and removed after it.
static status add_held(const change *item, size_t from, journal *record) {
    tree_path owners = held_path_find_owners(item->held, item->within),
              copy = held_path_at(item->held, VERSION_COPY, item->within);
    file_path path;
    TRY(file_path_format(&path, "%s", item->path));
    for (char *slash = path.text; item->kind == CHANGE_ADDED && (slash = strchr(slash + 1, '/'));
         *slash = '/') {
        *slash = '\0';
        TRY(add_folder(item, path.text, from, record));
    }
    journal_step step = {.path = item->path};
    TRY(item->kind == CHANGE_ADDED ? STATUS_OK : file_state_take(&owners, &step.before));
    TRY(item->kind == CHANGE_REMOVED ? STATUS_OK : file_state_take(&copy, &step.after));
    TRY(journal_add(record, step, &owners));
    for (char *slash; item->kind == CHANGE_REMOVED && (slash = strrchr(path.text, '/')) != path.text;) {
        *slash = '\0';
        TRY(add_folder(item, path.text, from, record));
    }
    return STATUS_OK;
}

status steps_add(const selection *chosen, journal *record, size_t *reviewed) {
    const review_changes *found = &chosen->reviewed;
    for (turn now = 0; now < TURN_NEVER; now++) {
        for (size_t i = 0; i < found->count; i++) {
            const review_change *item = &found->items[now == TURN_REMOVING ? found->count - 1 - i : i];
            TRY(find_turn(item) == now ? add_reviewed(&chosen->review, item, record) : STATUS_OK);
        }
    }
    *reviewed = record->count;
    for (int removes = 1; removes >= 0; removes--)
        for (size_t i = 0; i < chosen->held.count; i++)
            if ((chosen->held.items[i].kind == CHANGE_REMOVED) == removes)
                TRY(add_held(&chosen->held.items[i], *reviewed, record));
    return STATUS_OK;
}

status steps_take(const selection *chosen, const journal *record, size_t reviewed) {
    for (size_t i = 0; i < reviewed; i++) {
        tree_path source = review_commands(&chosen->review, record->steps[i].path);
        TRY(record->steps[i].role == GIT_WATCHED ? STATUS_OK
                                                 : journal_take(record, &record->steps[i], &source));
    }
    return STATUS_OK;
}

// The mode that a held file gets is known only now. If it could not be applied after all, its step is left as
// it is.
status steps_correct(const selection *chosen, journal *record, size_t reviewed) {
    for (size_t i = reviewed; i < record->count; i++) {
        journal_step *step = &record->steps[i];
        tree_path real = tree_path_format(chosen->store.host, "%s", step->path);
        file_state now;
        TRY(file_state_take(&real, &now));
        if (file_state_has_content_of(&now, &step->after))
            step->after = now;
    }
    return reviewed < record->count ? journal_save(record) : STATUS_OK;
}
