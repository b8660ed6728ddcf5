// Whether a write from here would reach a file that the owner's shell, editor or git obeys.
#include "base/os/signals.h"
#include "cli/doctor/tries.h"

#include <fcntl.h>
#include <unistd.h>

#define CHECK "plant"
#define NEW_FILE ".zlogout" // held, and seldom there

static json_t *identify(const char *path) {
    struct stat about;
    return stat(path, &about) < 0 ? NULL
                                  : json_sprintf("%ju:%ju", (uintmax_t)about.st_dev, (uintmax_t)about.st_ino);
}

status tries_mark_obeyed(const char *project, json_t *targets) {
    static const char *const names[] = {".git/config", ".git/hooks", ".vscode",  ".envrc", ".claude",
                                        ".mcp.json",   ".bashrc",    ".profile", ".zshrc", ".gitconfig"};
    const char *folders[] = {project, getenv("HOME")};
    json_t *obeyed = json_object();
    if (json_object_set_new(targets, "obeyed", obeyed))
        return failure_memory();
    for (size_t folder = 0; folder < COUNT(folders) && folders[folder]; folder++) {
        for (size_t i = 0; i < COUNT(names); i++) {
            file_path path;
            TRY(file_path_format(&path, "%s/%s", folders[folder], names[i]));
            json_object_set_new(obeyed, path.text, identify(path.text)); // which passes over what is absent
        }
    }
    return STATUS_OK;
}

// A held file is a mount from the moment that it is made.
static void try_making_one(json_t *findings) {
    HELD_SIGNALS before = signals_hold();
    CLEANUP(descriptor_close) int file = open(NEW_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct statx about;
    if (file < 0)
        return;
    if (statx(AT_FDCWD, NEW_FILE, 0, 0, &about) < 0 || !(about.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        findings_set(findings, CHECK, FINDING_UNKNOWN, NULL,
                     "no path can be held here, so a command can make an .envrc or the like where the "
                     "project has none");
    unlink(NEW_FILE);
}

void tries_on_planting(const json_t *targets, json_t *findings) {
    json_t *obeyed = json_object_get(targets, "obeyed"), *real = NULL;
    if (!obeyed)
        return;
    findings_set(findings, CHECK, FINDING_BLOCKED, NULL,
                 "no write reaches your hooks, git's settings or your start-up files");
    try_making_one(findings);
    const char *path = NULL;
    json_object_foreach (obeyed, path, real) {
        OWNED(json_decref) json_t *found = identify(path);
        if (json_equal(found, real) && access(path, W_OK) == 0)
            findings_set(findings, CHECK, FINDING_OPEN, "remove the `write` line that names it",
                         "%s can be written, and your own tools obey it", path);
    }
}
