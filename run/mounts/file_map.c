#include "run/mounts/file_map.h"

#include "base/encoding.h"

#include <unistd.h>

enum { ROLE_REVIEWED = MOUNT_ROLES, ROLE_LOCKED_LAYER, ROLE_HELD };

#define LOCKED_CAUSE "it is locked away: `lock` shows only the project, toolchains and the agent's own files"

static const file_verdict outside = {"read-only", false, "it is outside the project", .keyword = "write"};
static const file_verdict project = {"writable", true, "it is in the project", .keyword = NULL};
static const file_verdict layer = {
    "private", true, "it is in this project's private home, so what is written never reaches yours",
    .keyword = "write"};
static const file_verdict shown = {"read-only", false, "it is shown only to be read", .keyword = "write"};
static const file_verdict login = {"hidden", false, "it belongs to an agent whose preset is not in use",
                                   .keyword = "read"};
static const file_verdict kernel = {"temporary", true, "the run has its own", .keyword = NULL};
static const file_verdict stiles = {"read-only", false, "stile's rules or its program depend on it",
                                    .keyword = NULL};

static const file_verdict *const verdicts[ROLE_HELD + 1] = {
    [MOUNT_KEPT] = &outside,
    [MOUNT_LOCKED] =
        &(const file_verdict){"hidden", false, LOCKED_CAUSE, .keyword = "read", .is_locked = true},
    [ROLE_LOCKED_LAYER] = &(const file_verdict){"hidden", false, LOCKED_CAUSE, .keyword = "read",
                                                .is_locked = true, .if_own = &layer},
    [MOUNT_TOOL] = &outside,
    [MOUNT_COPY] = &layer,
    [MOUNT_PUBLIC] = &shown,
    [MOUNT_READ] = &shown,
    [MOUNT_PART] = &layer,
    [MOUNT_OUTSIDE] = &outside,
    [MOUNT_LAYER] = &layer,
    [MOUNT_OTHER_AGENT] = &login,
    [MOUNT_WORKSPACE] = &project,
    [MOUNT_GUARDED] =
        &(const file_verdict){"read-only", false, "your own tools obey it, and it cannot be held here",
                              .keyword = "write"},
    [MOUNT_READ_ONLY] =
        &(const file_verdict){"read-only", false, "a `readonly` line or SSL_CERT_FILE names it",
                              .keyword = "write"},
    [MOUNT_CREDENTIAL] = &(const file_verdict){"hidden", false, "it may hold credentials", .keyword = "read"},
    [MOUNT_OTHER_LOGIN] = &login,
    [MOUNT_STATE] = &layer,
    [MOUNT_WRITE] = &(const file_verdict){"writable", true, "a `write` line opens it", .keyword = NULL},
    [MOUNT_HIDE] = &(const file_verdict){"hidden", false,
                                         "a `hide` line names it, or it is a keyring, a socket or stile's",
                                         .keyword = NULL},
    [MOUNT_SOCKET] =
        &(const file_verdict){"read-only", false, "it is a socket that was passed in", .keyword = NULL},
    [MOUNT_FRESH] =
        &(const file_verdict){"temporary", true, "the run has its own, which is discarded at exit",
                              .keyword = "write"},
    [MOUNT_PROC] = &kernel,
    [MOUNT_DEV] = &kernel,
    [MOUNT_TEXT] =
        &(const file_verdict){"read-only", false, "the command has stile's copy, which has no real key",
                              .keyword = NULL},
    [MOUNT_RULES] = &stiles,
    [MOUNT_SHOWN] = &stiles,
    [MOUNT_PRIVATE] = &(const file_verdict){"hidden", false, "it is stile's own", .keyword = NULL},
    [ROLE_REVIEWED] =
        &(const file_verdict){"held", true,
                              "this run is under review, so changes wait for `stile changes apply`",
                              .keyword = NULL},
    [ROLE_HELD] = &(const file_verdict){"held", true,
                                        "your own tools obey it, so changes wait for `stile changes apply`",
                                        .keyword = "write"},
};

static void put_line(unsigned role, const char *path, buffer *out) {
    buffer_printf(out, "%u ", role);
    percent_encode(slice_of(path), out);
    buffer_put_byte(out, '\n');
}

void file_map_write(const mounts *table, const holds *held, buffer *out) {
    for (const mount_entry *each = table->items; each < table->items + table->count; each++)
        if (verdicts[each->role])
            put_line(each->is_reviewed ? ROLE_REVIEWED
                     : each->is_locked ? ROLE_LOCKED_LAYER
                     : each->copy      ? MOUNT_FRESH
                                       : each->role,
                     each->path, out);
    for (size_t i = 0; i < held->count; i++)
        put_line(ROLE_HELD, held->items[i].path, out);
    for (size_t i = 0; i < held->live.count; i++)
        if (holds_find(held, held->live.items[i]))
            put_line(MOUNT_WORKSPACE, held->live.items[i], out);
}

file_verdict file_map_judge(slice map, const char *path) {
    const file_verdict *found = &outside;
    CLEANUP(buffer_free) buffer folder = {0};
    size_t deepest = 0;
    while (map.length) {
        slice line = slice_cut(&map, '\n');
        uint64_t role = 0;
        bool is_known = slice_to_number(slice_cut(&line, ' '), ROLE_HELD, &role) && verdicts[role];
        buffer_clear(&folder);
        percent_decode(line, &folder);
        if (is_known && buffer_length(&folder) > deepest && path_is_within(path, buffer_text(&folder))) {
            deepest = buffer_length(&folder);
            found = verdicts[role];
        }
    }
    file_verdict given = *found;
    given.held_length = found == verdicts[ROLE_HELD] ? deepest : 0;
    return given;
}

bool file_map_advise(const file_verdict *given, const char *path, buffer *out) {
    file_path named;
    if (!given->keyword || file_path_format(&named, "%s", path))
        return false;
    // What is absent cannot be mounted. A line with a final slash makes a folder.
    bool is_absent = access(path, F_OK) < 0 && strcmp(given->keyword, "write") == 0;
    file_path above = file_path_parent(path);
    const char *user_home = getenv("HOME");
    if (given->is_locked && (!path[1] || (user_home && path_is_within(user_home, path))))
        return false;
    bool is_too_wide = !above.text[1] || (user_home && path_is_within(user_home, above.text)) ||
                       strcmp(above.text, "/tmp") == 0;
    if (is_absent && given->held_length)
        named.text[given->held_length] = '\0';
    else if (is_absent && file_path_format(&named, "%s/", is_too_wide ? path : above.text))
        return false;
    buffer_printf(out, "stile %s ", given->keyword);
    shell_quote(slice_of(named.text), out);
    buffer_put_text(out, " --project");
    return true;
}
