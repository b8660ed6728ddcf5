#include "cli/ui/changes.h"

#include "base/os/child.h"
#include "base/os/sealed_file.h"
#include "cli/changes/applying.h"
#include "cli/changes/discarding.h"
#include "cli/changes/showing.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    const home *home;
    text_list projects;
} census;

// A held path does not say whose it is, so the folders above it are tried.
static void add_owner(census *self, const project_store *store, const char *path) {
    home other = *self->home;
    for (file_path above = file_path_parent(path); above.text[1]; above = file_path_parent(above.text)) {
        CLEANUP(project_store_close) project_store found = PROJECT_STORE_NONE;
        if (home_choose_project(&other, above.text) || project_store_open(&other, false, &found) ||
            strcmp(found.path.text, store->path.text) != 0)
            continue;
        if (!text_list_has(&self->projects, other.project.text))
            text_list_add(&self->projects, slice_of(other.project.text));
        return;
    }
}

static status add_store(void *context, const tree_entry *entry) {
    census *self = context;
    if (!*entry->path)
        return STATUS_OK;
    CLEANUP(project_store_close) project_store store = PROJECT_STORE_NONE;
    CLEANUP(held_paths_free) held_paths held = {0};
    if (project_store_open_named(self->home, slice_of(entry->name), false, &store))
        return STATUS_WAITING;
    TRY(review_list_projects(&store, &self->projects));
    (void)!held_paths_load(&store, &held); // `stile changes` reports a damaged one
    for (size_t i = 0; i < held.count; i++)
        add_owner(self, &store, held.items[i].path);
    return STATUS_WAITING;
}

static void census_free(census *self) {
    text_list_free(&self->projects);
}

static status census_take(census *self) {
    file_path stores;
    TRY(file_path_format(&stores, "%s/homes/.", self->home->state.text));
    TRY(tree_walk(AT_FDCWD, stores.text, add_store, self));
    return text_list_status(&self->projects);
}

status ui_changes_list(const home *where, json_t **out) {
    CLEANUP(census_free) census all = {.home = where};
    TRY(census_take(&all));
    OWNED(json_decref) json_t *projects = json_array();
    for (size_t i = 0; i < all.projects.count; i++)
        if (access(all.projects.items[i], F_OK) == 0 &&
            json_array_insert_new(
                projects,
                strcmp(all.projects.items[i], where->project.text) == 0 ? 0 : json_array_size(projects),
                json_from_text(all.projects.items[i])))
            return failure_memory();
    *out = json_pack("{sO}", "projects", projects);
    return *out ? STATUS_OK : failure_memory();
}

typedef struct {
    home home;
    slice verb;
    const json_t *body;
} request;

static status act(const request *self, selection *chosen, const char *stamp, int notices, json_t **out) {
    if (!slice_is(json_member_text(self->body, "stamp"), stamp))
        return failure(STATUS_INVALID,
                       "the changes are no longer those that the page showed; read them again");
    CLEANUP(outcome_free) outcome result = {0};
    CLEANUP(buffer_free) buffer said = {0};
    TRY(slice_is(self->verb, "apply") ? applying_apply(chosen, false, &result)
                                      : discarding_discard(chosen, &result.done));
    TRY(sealed_file_read(notices, &said));
    *out = json_pack("{sI,sI,so}", "done", (json_int_t)result.done, "failed", (json_int_t)result.failed,
                     "notices", json_from_slice(slice_head(buffer_view(&said), 16 << 10)));
    return STATUS_OK;
}

// In a child, since a process with threads cannot enter a user namespace.
static status answer(const void *context, buffer *out) {
    const request *self = context;
    int notices = -1;
    TRY(memory_file_make(&notices));
    if (chdir(self->home.project.text) < 0 || dup2(notices, STDERR_FILENO) < 0)
        return failure_errno("cannot enter %s", self->home.project.text);
    selection chosen = SELECTION_NONE;
    chosen.by = "page";
    const json_t *path = json_object_get(self->body, "path");
    TRY(selection_open(&self->home, (char *[]){path ? text_copy(json_view(path)) : NULL, NULL}, &chosen));
    char stamp[24];
    text_format(stamp, sizeof stamp, "%llx", (unsigned long long)chosen.stamp);
    json_t *reply = NULL, *shown = NULL;
    if (slice_is(self->verb, "show")) {
        TRY(showing_json(&chosen, true, &shown));
        reply = json_pack("{so,ss,sb}", "changes", shown, "stamp", stamp, "open", chosen.is_in_use);
    } else {
        TRY(act(self, &chosen, stamp, notices, &reply));
    }
    return json_write(reply, out);
}

status ui_changes_call(const home *where, slice verb, slice body, json_t **out) {
    CLEANUP(census_free) census all = {.home = where};
    OWNED(json_decref) json_t *fields = NULL;
    CLEANUP(buffer_free) buffer reply = {0};
    if (!slice_is(verb, "show") && !slice_is(verb, "apply") && !slice_is(verb, "discard"))
        return failure(STATUS_NOT_FOUND, "no such call");
    TRY(json_parse(body, &fields));
    TRY(census_take(&all));
    const char *project = json_string_value(json_object_get(fields, "project"));
    if (!project || !text_list_has(&all.projects, project))
        return failure(STATUS_NOT_FOUND, "that project has no held changes");
    request asked = {*where, verb, fields};
    TRY(home_choose_project(&asked.home, project));
    status result = child_ask(answer, &asked, &reply);
    TRY(result == STATUS_WAITING ? failure(STATUS_SYSTEM, "the process that handles the changes was killed")
                                 : result);
    return json_parse(buffer_view(&reply), out);
}
