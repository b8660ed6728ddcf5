// Shows the programs that the command can start, with what each needs around it. A folder on PATH may be a
// part of a repository or of the home folder, so what lies around it is shown only if that is plainly an
// installation.
#include "run/files/lock.h"

#include <fcntl.h>
#include <unistd.h>

// NOLINTBEGIN(misc-no-recursion): each folder is visited once, and an interpreter is not read for another

static lock_visitor show_folder;

static bool is_named_for_programs(const char *folder) {
    return slice_list_has(SLICE("bin,sbin,.bin,shims,condabin"), slice_of(file_path_name(folder)));
}

static bool may_be_whole(const lock_survey *self, const char *folder) {
    return !lock_is_shared(self, folder) && !lock_is_repository(folder);
}

static bool is_installation(const lock_survey *self, const char *folder) {
    static const char marks[] = "Cellar release VERSION package.json codex-package.json LICENSE LICENSE.txt "
                                "LICENSE.md NOTICE NOTICE.txt";
    // Within a repository, those files mark a part of the owner's work.
    return (lock_has_any(folder, "pyvenv.cfg conda-meta") ||
            (lock_has_any(folder, marks) && !lock_is_in_repository(self, folder))) &&
           may_be_whole(self, folder);
}

// What the owner has put within the operating system's folders is not.
static bool is_the_systems(const lock_survey *self, const char *real) {
    return lock_is_in(&self->base, real) && !path_is_within(real, "/usr/local") &&
           !path_is_within(real, "/usr/src");
}

static status show_prefix(lock_survey *self, const char *prefix) {
    if (is_installation(self, prefix))
        return lock_show(self, prefix);
    if (lock_is_in_repository(self, prefix))
        return STATUS_OK;
    // Elsewhere a folder named `share` is likelier to hold documents.
    bool has_data = lock_has_any(prefix, "lib lib64 libexec") && !lock_is_shared(self, prefix);
    slice parts = slice_of(has_data ? "lib lib64 libexec include share" : "lib lib64 libexec include");
    for (slice name; (name = slice_next_word(&parts)).length;) {
        file_path part;
        TRY(file_path_format(&part, "%s/%.*s", prefix, SLICE_ARGS(name)));
        TRY(lock_is_repository(part.text) ? STATUS_OK : lock_show(self, part.text));
    }
    return STATUS_OK;
}

// `program` is a real path, or that of a link on the way to one, as a virtual environment's python is.
static status show_surroundings(lock_survey *self, const char *program) {
    file_path folder = file_path_parent(program), prefix = file_path_parent(folder.text);
    if (is_the_systems(self, program))
        return STATUS_OK;
    char *packages = strstr(folder.text, "/node_modules/");
    if (packages) {
        packages[strlen("/node_modules")] = '\0';
        return lock_show(self, folder.text);
    }
    if (!is_named_for_programs(folder.text))
        return is_installation(self, folder.text) ? lock_show(self, folder.text) : STATUS_OK;
    return lock_is_in_repository(self, prefix.text) && !is_installation(self, prefix.text)
               ? STATUS_OK
               : show_folder(self, folder.text);
}

static bool find_interpreter(const char *script, file_path *out) {
    char start[256];
    CLEANUP(descriptor_close) int file = file_open_exact(script, O_RDONLY | O_NONBLOCK);
    ssize_t length = file < 0 ? 0 : read(file, start, sizeof start);
    slice text = slice_bytes(start, length > 0 ? (size_t)length : 0), line = slice_cut(&text, '\n');
    if (!slice_skip(&line, SLICE("#!")))
        return false;
    slice named = slice_next_word(&line);
    return !file_path_format(out, "%.*s", SLICE_ARGS(named));
}

static status show_program(lock_survey *self, const char *path, bool with_interpreter) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    if (!lock_follow(self, path, &walk) || walk.kind != PATH_FILE || access(walk.real.text, X_OK) < 0)
        return STATUS_OK;
    const char *real = walk.real.text;
    for (size_t i = 0; i < walk.link_count; i++)
        TRY(show_surroundings(self, walk.links[i].path));
    TRY(show_surroundings(self, real));
    TRY(mounts_note_links(&self->survey->mounts, &walk, MOUNT_TOOL));
    TRY(lock_is_shown(self, real) ? STATUS_OK : lock_show(self, real));
    file_path interpreter;
    return with_interpreter && !is_the_systems(self, real) && !lock_is_in(&self->reach, real) &&
                   find_interpreter(real, &interpreter)
               ? show_program(self, interpreter.text, false)
               : STATUS_OK;
}

static status show_entry(lock_survey *self, const char *path) {
    return show_program(self, path, true);
}

// An installation may have thousands of programs. Only a link that leaves it needs more.
static status show_entry_of_installation(lock_survey *self, const char *path) {
    char text[8];
    ssize_t length = readlink(path, text, sizeof text);
    slice start = slice_bytes(text, length > 0 ? (size_t)length : 0);
    return slice_starts_with(start, SLICE("/")) || slice_starts_with(start, SLICE("../../"))
               ? show_entry(self, path)
               : STATUS_OK;
}

// WSL puts Windows's PATH after its own. Every file there seems a program, and none of them can run inside.
static bool is_on_windows_drive(const char *real) {
    slice rest = slice_of(real);
    return slice_skip(&rest, SLICE("/mnt/")) && slice_cut(&rest, '/').length == 1;
}

static status show_folder(lock_survey *self, const char *path) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    if (is_on_windows_drive(path) || !lock_follow(self, path, &walk) || walk.kind != PATH_FOLDER)
        return STATUS_OK;
    const char *real = walk.real.text;
    TRY(mounts_note_links(&self->survey->mounts, &walk, MOUNT_TOOL));
    if (is_the_systems(self, real) || text_list_has(&self->visited, real))
        return STATUS_OK;
    text_list_add(&self->visited, slice_of(real));
    TRY(text_list_status(&self->visited));
    file_path prefix = file_path_parent(real);
    bool is_bin = is_named_for_programs(real);
    if ((is_bin && may_be_whole(self, real)) || is_installation(self, real))
        TRY(lock_show(self, real));
    TRY(is_bin ? show_prefix(self, prefix.text) : STATUS_OK);
    bool is_installed = is_bin && lock_has_any(prefix.text, "pyvenv.cfg conda-meta Cellar") &&
                        lock_is_shown(self, prefix.text);
    return lock_visit_folder(self, real, is_installed ? show_entry_of_installation : show_entry);
}
// NOLINTEND(misc-no-recursion)

static status show_libraries(lock_survey *self, const char *folder) {
    return lock_is_repository(folder) ? STATUS_OK : lock_show(self, folder);
}

static status visit_search_path(lock_survey *self, const char *variable, lock_visitor *visit) {
    for (slice folders = slice_of(getenv(variable)); folders.length;) {
        slice written = slice_cut(&folders, ':');
        file_path folder;
        TRY(file_path_format(&folder, "%.*s", SLICE_ARGS(written)) ? STATUS_OK : visit(self, folder.text));
    }
    return STATUS_OK;
}

// Such as SPARK_HOME. The name alone does not tell an installation from someone's work.
static status show_if_named_installation(lock_survey *self, slice value) {
    slice name = slice_cut(&value, '=');
    file_path programs;
    bool names_a_top = slice_ends_with(name, SLICE("_HOME")) || slice_ends_with(name, SLICE("ROOT")) ||
                       slice_ends_with(name, SLICE("_PREFIX"));
    if (!names_a_top || !slice_starts_with(value, SLICE("/")) ||
        !lock_has_any(value.data, "lib lib64 libexec jars") || lock_is_in_repository(self, value.data) ||
        file_path_format(&programs, "%s/bin", value.data))
        return STATUS_OK;
    return show_folder(self, programs.text);
}

status lock_show_programs(lock_survey *self, char *const *command) {
    static const char *const library_paths[] = {"LD_LIBRARY_PATH", "LIBRARY_PATH", "PKG_CONFIG_PATH", "CPATH",
                                                "NODE_PATH",       "GEM_PATH",     "PERL5LIB"};
    TRY(visit_search_path(self, "PATH", show_folder));
    TRY(lock_visit_listed(self, "programs", show_folder));
    for (size_t i = 0; i < COUNT(library_paths); i++)
        TRY(visit_search_path(self, library_paths[i], show_libraries));
    for (char **each = environ; *each; each++)
        TRY(show_if_named_installation(self, slice_of(*each)));
    file_path program;
    if (!command[0] || !strchr(command[0], '/'))
        return STATUS_OK;
    TRY(file_path_make_absolute(command[0], &program));
    return show_entry(self, program.text);
}
