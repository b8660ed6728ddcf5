#include "run/git/git_view.h"

#include "base/os/project.h"
#include "base/os/user_namespace.h"
#include "run/git/git_sandbox.h"
#include "run/review/git_records.h"
#include "run/review/upper.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

// Within the sandbox.
#define BLANK "/stile/blank"
#define OWNERS_OBJECTS "/stile/objects"

enum { PATIENCE_SECONDS = 600, IGNORE_PATIENCE_SECONDS = 20 };

// A folder as one side has it. In the child that starts the sandbox, a scratch file system takes the store's
// place, with `view`, the overlay; `cover`, its top layer; and `blank`, a repository with nothing in it.
typedef struct {
    const git_view *side;
    const char *folder;
    bool has_commands, has_owners, is_covered;
} scene;

static bool mentions(const git_view *side, const char *setting) {
    tree_path file = tree_path_format(side->store->host, "%s/config", side->repository);
    CLEANUP(buffer_free) buffer text = {0};
    return !tree_path_read(&file, &text) &&
           slice_find(buffer_view(&text), slice_of(setting)) != SLICE_NOWHERE;
}

// Only what git needs to read the owner's kind of repository.
static void put_settings(const git_view *side, bool is_blank, buffer *out) {
    buffer_put_text(
        out,
        "[core]\nrepositoryformatversion = 1\ncommitGraph = false\nmultiPackIndex = false\n[extensions]\n");
    if (mentions(side, "objectformat = sha256"))
        buffer_put_text(out, "objectformat = sha256\n");
    if (!is_blank && mentions(side, "refstorage = reftable"))
        buffer_put_text(out, "refstorage = reftable\n");
    if (!is_blank && mentions(side, "promisor = true"))
        buffer_put_text(out, "[remote \"origin\"]\npromisor = true\n");
}

static status put_file(int scratch, const char *path, slice text) {
    tree_path file = tree_path_format(scratch, "%s", path);
    TRY(tree_path_make_parents(&file, NULL));
    return tree_path_write(&file, text);
}

static void read_own_ignores(buffer *out) {
    const char *settings = getenv("XDG_CONFIG_HOME"), *user_home = getenv("HOME");
    file_path path;
    if (settings ? !file_path_format(&path, "%s/git/ignore", settings)
                 : user_home && !file_path_format(&path, "%s/.config/git/ignore", user_home))
        (void)!file_read(path.text, out);
}

static status fill_scratch(const scene *self, int scratch) {
    CLEANUP(buffer_free) buffer settings = {0}, blank = {0}, ignores = {0};
    put_settings(self->side, false, &settings);
    put_settings(self->side, true, &blank);
    read_own_ignores(&ignores);
    static const char *const folders[] = {"/blank/refs/.", "/blank/objects/.", "/view/.", "/cover/."};
    for (size_t i = 0; i < COUNT(folders); i++) {
        tree_path within = tree_path_format(scratch, "%s", folders[i]);
        TRY(tree_path_make_parents(&within, NULL));
    }
    TRY(put_file(scratch, "/blank/HEAD", SLICE("ref: refs/heads/none\n")));
    TRY(put_file(scratch, "/blank/config", buffer_view(&blank)));
    TRY(put_file(scratch, "/blank/info/exclude", buffer_view(&ignores)));
    if (!self->is_covered)
        return STATUS_OK;
    TRY(self->side->index.length ? put_file(scratch, "/cover/index", self->side->index) : STATUS_OK);
    TRY(put_file(scratch, "/cover/config", buffer_view(&settings)));
    return put_file(scratch, "/cover/info/attributes", SLICE("* !diff\n"));
}

// An overlay takes only folders that were opened in the namespace where it is mounted.
static status mount_scene(const void *context) {
    const scene *self = context;
    const char *store = self->side->store->path.text;
    TRY(user_namespace_enter(CLONE_NEWNS));
    file_path files = {""};
    if (self->has_commands)
        TRY(file_path_format(&files, "%s%s%s", store, review_note(self->side->commands, "files").path.text,
                             self->folder));
    CLEANUP(descriptor_close)
    int commands = self->has_commands ? file_open_exact(files.text, O_PATH | O_DIRECTORY) : -1,
        owners = self->has_owners ? file_open_exact(self->folder, O_PATH | O_DIRECTORY) : -1;
    if (mount("stile", store, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0700") < 0)
        return failure_errno("cannot mount a tmpfs in a user namespace");
    CLEANUP(descriptor_close) int scratch = file_open_exact(store, O_PATH | O_DIRECTORY);
    TRY(fill_scratch(self, scratch));
    CLEANUP(buffer_free) buffer options = {0}, view = {0};
    buffer_printf(&options, "userxattr,lowerdir=%s/cover", descriptor_get_path(scratch).text);
    if (commands >= 0)
        buffer_printf(&options, ":%s", descriptor_get_path(commands).text);
    if (owners >= 0)
        buffer_printf(&options, ":%s", descriptor_get_path(owners).text);
    buffer_printf(&view, "%s/view", store);
    return mount("stile", buffer_text(&view), "overlay", MS_RDONLY | MS_NOSUID | MS_NODEV,
                 buffer_text(&options)) < 0
               ? failure_errno("cannot show %s to git", self->folder)
               : STATUS_OK;
}

static void set_variable(const char *name, const char *value, buffer *options) {
    buffer_printf(options, "--setenv%c%s%c%s%c", '\0', name, '\0', value, '\0');
}

static status run(const scene *self, buffer *options, git_call call, buffer *out) {
    const char *store = self->side->store->path.text;
    git_sandbox_show(tree_path_format(-1, "%s/view", store).path.text, self->folder, options);
    git_sandbox_show(tree_path_format(-1, "%s/blank", store).path.text, BLANK, options);
    const char *work_tree = self->is_covered ? BLANK "/refs" : self->folder;
    set_variable("GIT_WORK_TREE", work_tree, options);
    set_variable("GIT_GRAFT_FILE", BLANK "/none", options);
    buffer_printf(options, "--chdir%c%s%c", '\0', work_tree, '\0');
    TRY(buffer_status(options));
    call.options = buffer_view(options),
    call.patience = self->is_covered ? PATIENCE_SECONDS : IGNORE_PATIENCE_SECONDS;
    call.prepare = mount_scene, call.context = self;
    return git_sandbox_run(&call, out);
}

// A clone may borrow objects from another.
static void show_borrowed(const git_view *self, buffer *options) {
    tree_path file = tree_path_format(self->store->host, "%s/objects/info/alternates", self->repository);
    CLEANUP(buffer_free) buffer text = {.ceiling = PATH_MAX};
    for (slice rest = tree_path_read(&file, &text) ? SLICE("") : buffer_view(&text); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        file_path named, real;
        if (!file_path_format(&named, "%.*s", SLICE_ARGS(line)) && *named.text == '/' &&
            realpath(named.text, real.text) && strcmp(file_path_name(real.text), "objects") == 0)
            git_sandbox_show(real.text, named.text, options);
    }
}

// No object of the owner's is removed by an apply, so the command's side has those too.
status git_view_ask(const git_view *self, slice words, slice input, buffer *out) {
    CLEANUP(buffer_free) buffer options = {0};
    tree_path objects = tree_path_format(self->store->host, "%s/objects", self->repository);
    struct stat about;
    if (self->commands && tree_path_examine(&objects, &about) && S_ISDIR(about.st_mode)) {
        git_sandbox_show(objects.path.text, OWNERS_OBJECTS, &options);
        set_variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", OWNERS_OBJECTS, &options);
    }
    show_borrowed(self, &options);
    set_variable("GIT_DIR", self->checkout ? self->checkout : self->repository, &options);
    set_variable("GIT_COMMON_DIR", self->repository, &options);
    bool has_owners = !self->commands || upper_shows_owners_folder(self->commands, self->repository);
    return run(&(scene){self, self->repository, self->commands != NULL, has_owners, .is_covered = true},
               &options, (git_call){.words = words, .input = input}, out);
}

// With --missing, a recent git also passes over a named commit that is absent. So only a partial clone gets
// it.
status git_view_check_whole(const git_view *self, slice words, slice input) {
    CLEANUP(buffer_free) buffer all = {0}, printed = {0};
    buffer_put(&all, SLICE("rev-list\0--quiet\0--objects\0--indexed-objects\0--stdin\0"));
    if (mentions(self, "promisor = true"))
        buffer_put(&all, SLICE("--missing=allow-promisor\0"));
    buffer_put(&all, words);
    TRY(buffer_status(&all));
    return git_view_ask(self, buffer_view(&all), input, &printed);
}

// In the blank repository only these objects are read. fsck also faults the style of old histories, and files
// that lie elsewhere, so what counts is what else it says.
status git_view_check_objects(const git_view *self) {
    CLEANUP(buffer_free) buffer options = {0}, said = {0}, printed = {0};
    set_variable("GIT_DIR", BLANK, &options);
    set_variable("GIT_OBJECT_DIRECTORY", tree_path_format(-1, "%s/objects", self->repository).path.text,
                 &options);
    TRY(run(
        &(scene){self, self->repository, .has_commands = true, .is_covered = true}, &options,
        (git_call){.words = SLICE("fsck\0--no-dangling\0--no-progress\0"), .tolerated = 1, .errors = &said},
        &printed));
    for (slice rest = buffer_view(&said); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        if (!slice_starts_with(line, SLICE("notice: ")) && !slice_starts_with(line, SLICE("warning in ")) &&
            !slice_starts_with(line, SLICE("error in ")))
            return failure(STATUS_REFUSED, "git says \"%.*s\"", SLICE_ARGS(line));
    }
    return STATUS_OK;
}

status git_view_find_ignored(const review *held, slice paths, buffer *out) {
    const char *project = held->tops.items[0];
    tree_path own = tree_path_format(-1, "%s/.git", project);
    git_view side = {held->store, held,
                     .repository = held->tops.count > 1 ? held->tops.items[1] : own.path.text};
    CLEANUP(buffer_free) buffer options = {0}, words = {0};
    set_variable("GIT_DIR", BLANK, &options);
    tree_path excluded = tree_path_format(-1, "%s/info/exclude", side.repository),
              changed = review_commands(held, excluded.path.text),
              owners = review_owners(held, excluded.path.text);
    if (held->tops.count > 1 && tree_path_is_leaf(&owners))
        git_sandbox_show(excluded.path.text, excluded.path.text, &options);
    if (tree_path_is_leaf(&owners) || tree_path_is_leaf(&changed))
        buffer_printf(&words, "-c%ccore.excludesFile=%s%c", '\0', excluded.path.text, '\0');
    buffer_put(&words, SLICE("check-ignore\0--no-index\0-z\0--stdin\0"));
    TRY(buffer_status(&words));
    return run(&(scene){&side, project, .has_commands = true, .has_owners = true}, &options,
               (git_call){.words = buffer_view(&words), .input = paths, .tolerated = 1}, out);
}

status git_view_list_tracked(const review *held, buffer *out) {
    const char *project = held->tops.items[0];
    tree_path marker = tree_path_format(held->store->host, "%s/.git", project);
    git_view owners = {held->store, .repository = marker.path.text};
    CLEANUP(buffer_free) buffer text = {.ceiling = 2 * PATH_MAX};
    file_path named, checkout;
    if (held->tops.count > 1) {
        TRY(tree_path_read(&marker, &text));
        slice written = project_read_pointer(".git", buffer_view(&text));
        TRY(file_path_format(&named, "%s/%.*s", slice_starts_with(written, SLICE("/")) ? "" : project,
                             SLICE_ARGS(written)));
        owners.repository = held->tops.items[1];
        owners.checkout = realpath(named.text, checkout.text) ? checkout.text : NULL;
    }
    return git_records_owner_has(held, owners.repository)
               ? git_view_ask(&owners, SLICE("ls-files\0-z\0"), SLICE(""), out)
               : STATUS_OK;
}
