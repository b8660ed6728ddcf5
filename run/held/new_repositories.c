#include "run/held/new_repositories.h"

#include "base/encoding.h"
#include "base/os/path_walk.h"
#include "base/os/project.h"
#include "run/held/harmless_settings.h"

#include <fcntl.h>
#include <unistd.h>

enum { KNOWN_SIZE_MAX = 32 << 20 };

typedef struct {
    const repository_search *asked;
    const char *top;                // that is being walked
    table guarded, known, examined; // the last has git folders
    buffer record;                  // a line for each digest in `known`, as the store has them
    buffer added;
    arena memory;
    reader reader;
    text_list *found; // NULL to take all as the owner's
} search;

static void search_free(search *self) {
    table_free(&self->guarded);
    table_free(&self->known);
    table_free(&self->examined);
    buffer_free(&self->record);
    buffer_free(&self->added);
    arena_free(&self->memory);
    reader_stop(&self->reader);
}

// `detail` is not shown, but a finding is new again when that changes.
static status add_finding(search *self, const char *path, slice what, slice detail) {
    CLEANUP(buffer_free) buffer text = {0}, digest = {0};
    buffer_printf(&text, "%s %.*s", path, SLICE_ARGS(slice_head(what, 200)));
    size_t shown = buffer_length(&text);
    buffer_put(&text, detail);
    TRY(hex_encode_sha256(buffer_view(&text), &digest));
    if (table_get(&self->known, buffer_view(&digest)))
        return STATUS_OK;
    slice kept;
    TRY(arena_copy(&self->memory, buffer_view(&digest), &kept));
    TRY(table_put(&self->known, kept, self));
    buffer_printf(&self->added, "%s\n", kept.data);
    if (self->found)
        text_list_add(self->found, slice_head(buffer_view(&text), shown));
    return STATUS_OK;
}

static bool is_searched(const search *self, const char *real) {
    for (size_t i = 0; i < self->asked->folders->count; i++)
        if (path_is_within(real, self->asked->folders->items[i]))
            return true;
    return false;
}

static bool find_real(const char *folder, slice name, file_path *out) {
    file_path named;
    return !file_path_format(&named, "%s/%.*s", slice_starts_with(name, SLICE("/")) ? "" : folder,
                             SLICE_ARGS(name)) &&
           file_path_resolve(named.text, out);
}

// STATUS_WAITING if there is nothing to read. What lies elsewhere is reported, and never read: it could be
// the vault's key.
static status resolve(search *self, const char *folder, slice name, file_path *real) {
    if (!find_real(folder, name, real) || table_get(&self->guarded, slice_of(real->text)))
        return STATUS_WAITING;
    if (is_searched(self, real->text))
        return STATUS_OK;
    TRY(add_finding(self, folder, SLICE("takes git's settings or hooks from outside the project"),
                    slice_of(real->text)));
    return STATUS_WAITING;
}

static status read_text(search *self, const char *folder, const char *name, file_path *real, buffer *out) {
    TRY(resolve(self, folder, slice_of(name), real));
    out->ceiling = GIT_SETTINGS_SIZE_MAX;
    if (file_read_exact(real->text, out) == STATUS_OK)
        return STATUS_OK;
    TRY(add_finding(self, real->text, SLICE("cannot be read"), SLICE("")));
    return STATUS_WAITING;
}

static status passing_absent(status result) {
    return result == STATUS_WAITING ? STATUS_OK : result;
}

static status examine_settings(search *self, const char *folder, const char *name) {
    file_path real;
    CLEANUP(buffer_free) buffer text = {0}, what = {0};
    CLEANUP(git_settings_free) git_settings settings = {0};
    TRY(read_text(self, folder, name, &real, &text));
    if (git_settings_read(&self->reader, buffer_view(&text), &settings))
        return add_finding(self, real.text, SLICE("cannot be read"), buffer_view(&text));
    for (const git_setting *each = settings.items; each && each < settings.items + settings.count; each++) {
        buffer_clear(&what);
        buffer_printf(&what, "sets %.*s", SLICE_ARGS(each->key));
        TRY(git_setting_is_inert(each) ? STATUS_OK
                                       : add_finding(self, real.text, buffer_view(&what), each->value));
    }
    return STATUS_OK;
}

typedef struct {
    search *search;
    const char *folder;
} hook_folder;

static status examine_hook(void *context, const tree_entry *entry) {
    const hook_folder *self = context;
    if (entry->type == DT_UNKNOWN)
        return add_finding(self->search, self->folder, SLICE("cannot be searched"), SLICE(""));
    if (!*entry->path)
        return STATUS_OK;
    file_path real;
    CLEANUP(buffer_free) buffer text = {0};
    if (entry->type != DT_DIR && !slice_ends_with(slice_of(entry->name), SLICE(".sample"))) {
        TRY(read_text(self->search, self->folder, entry->name, &real, &text));
        TRY(file_path_format(&real, "%s%s", self->folder, entry->path));
        TRY(add_finding(self->search, real.text, SLICE("is a hook"), buffer_view(&text)));
    }
    return STATUS_WAITING;
}

static status follow_pointer(search *self, const char *folder, const char *name, file_path *out) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(read_text(self, folder, name, out, &text));
    slice written = project_read_pointer(name, buffer_view(&text));
    if (!find_real(folder, written, out)) // which git may yet make sense of
        TRY(add_finding(self, folder, SLICE("points to a git folder that cannot be found"), written));
    return resolve(self, folder, written, out);
}

static status examine_worktree_record(search *self, const char *folder) {
    file_path real;
    CLEANUP(buffer_free) buffer text = {0};
    TRY(read_text(self, folder, "gitdir", &real, &text));
    if (find_real(folder, project_read_pointer("gitdir", buffer_view(&text)), &real))
        return STATUS_OK;
    return add_finding(self, folder,
                       SLICE("is for a worktree in the private home or /tmp, which your git will prune"),
                       buffer_view(&text));
}

static status examine_git_folder(search *self, const char *folder) {
    if (table_get(&self->examined, slice_of(folder))) // a submodule's is also found by its checkout
        return STATUS_OK;
    slice kept;
    TRY(arena_copy(&self->memory, slice_of(folder), &kept));
    TRY(table_put(&self->examined, kept, self));
    file_path common, hooks;
    status pointed = follow_pointer(self, folder, "commondir", &common);
    TRY(pointed == STATUS_WAITING ? file_path_format(&common, "%s", folder) : pointed);
    TRY(passing_absent(examine_worktree_record(self, folder)));
    TRY(passing_absent(examine_settings(self, folder, "config.worktree")));
    TRY(passing_absent(examine_settings(self, common.text, "config")));
    TRY(resolve(self, common.text, SLICE("hooks"), &hooks));
    return tree_walk(AT_FDCWD, hooks.text, examine_hook, &(hook_folder){self, hooks.text});
}

static bool has(int folder, const char *name) {
    return faccessat(folder, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static status visit(void *context, const tree_entry *entry) {
    search *self = context;
    bool is_head = strcmp(entry->name, "HEAD") == 0,
         is_marker = slice_is_any_case(slice_of(entry->name), ".git");
    if (entry->type == DT_DIR || (!is_head && !is_marker && entry->type != DT_UNKNOWN))
        return STATUS_OK;
    file_path path, git;
    TRY(file_path_format(&path, "%s%s", self->top, entry->path));
    file_path folder = file_path_parent(path.text);
    struct stat about;
    if (entry->type == DT_UNKNOWN)
        return lstat(path.text, &about) == 0 && about.st_uid != geteuid()
                   ? STATUS_OK
                   : add_finding(self, path.text, SLICE("cannot be searched"), SLICE(""));
    if (is_head)
        return has(entry->folder, "objects") || has(entry->folder, "commondir")
                   ? examine_git_folder(self, folder.text)
                   : STATUS_OK;
    bool is_linked_folder = stat(path.text, &about) == 0 && S_ISDIR(about.st_mode);
    TRY(is_linked_folder ? resolve(self, folder.text, slice_of(entry->name), &git)
                         : follow_pointer(self, folder.text, entry->name, &git));
    return examine_git_folder(self, git.text);
}

static status search_folder(const repository_search *asked, const char *top, text_list *found) {
    tree_path note = tree_path_format(asked->store->folder, "/known-%s", store_key_of(top).text);
    CLEANUP(search_free) search self = {asked, top, .record.ceiling = KNOWN_SIZE_MAX, .found = found};
    bool is_new = tree_path_read(&note, &self.record) == STATUS_NOT_FOUND;
    if (!found && !is_new)
        return STATUS_OK;
    for (slice rest = buffer_view(&self.record); rest.length;)
        TRY(table_put(&self.known, slice_cut(&rest, '\n'), &self));
    for (size_t i = 0; i < asked->guarded->count; i++)
        TRY(table_put(&self.guarded, slice_of(asked->guarded->items[i]), &self));
    TRY(tree_walk(AT_FDCWD, top, visit, &self));
    CLEANUP(descriptor_close) int file = tree_path_open(&note, O_WRONLY | O_CREAT | O_APPEND);
    TRY(buffer_status(&self.added));
    return file < 0 ? failure_errno("cannot write in %s", asked->store->path.text)
                    : descriptor_write_all(file, buffer_view(&self.added));
}

status new_repositories_find(const repository_search *self, text_list *out) {
    for (size_t i = 0; i < self->folders->count; i++)
        TRY(search_folder(self, self->folders->items[i], out));
    return out ? text_list_status(out) : STATUS_OK;
}

status new_repositories_begin(const repository_search *self) {
    return new_repositories_find(self, NULL);
}
