// The table of what is wanted for each path, and how it settles into mounts.
//
// A wish is a mount that some part of the plan wants. Wishes come in any order. The deepest one decides for a
// path, and among those for one path the strongest.
#pragma once

#include "base/arena.h"
#include "base/os/path_walk.h"

// From the weakest to the strongest.
typedef enum {
    MOUNT_ANCHOR,      // a folder that must not be renamed
    MOUNT_LINK,        // a symbolic link, made again where the host's cannot be seen
    MOUNT_KEPT,        // read-only, where a fresh folder would cover it
    MOUNT_LOCKED,      // under `lock`: empty, but for what is mounted in it
    MOUNT_PUBLIC,      // read-only, within a folder of credentials
    MOUNT_READ,        // a `read` line
    MOUNT_TOOL,        // read-only, where `lock` would leave it out
    MOUNT_COPY,        // a file of which a locked layer has a copy
    MOUNT_PART,        // a folder within a layer that is split or locked
    MOUNT_OUTSIDE,     // read-only, where the private home would cover it
    MOUNT_LAYER,       // the home folder, or a cache outside it
    MOUNT_OTHER_AGENT, // fresh by default: the folder of an agent that is not in use
    MOUNT_WORKSPACE,   // writable by default
    MOUNT_GUARDED,     // read-only by default
    MOUNT_READ_ONLY,   // a `readonly` line
    MOUNT_CREDENTIAL,  // hidden by default
    MOUNT_OTHER_LOGIN, // the same, and so is a copy in the private home
    MOUNT_STATE,       // the folder of an agent that is in use: a layer of its own
    MOUNT_WRITE,       // a `write` line
    MOUNT_HIDE,        // hidden in every mode
    MOUNT_SOCKET,      // --socket
    MOUNT_FRESH,
    MOUNT_PROC,
    MOUNT_DEV,
    MOUNT_TEXT,    // a file of stile's making
    MOUNT_RULES,   // read-only in every mode
    MOUNT_SHOWN,   // the same, and always visible
    MOUNT_PRIVATE, // a folder or file of this stile's
    MOUNT_ROLES,
} mount_role;

// What the command finds at a path. A layer is a part of the private home: the host's files, under the
// command's own.
typedef enum { VIEW_READ_ONLY, VIEW_WRITABLE, VIEW_LAYER, VIEW_FRESH, VIEW_HIDDEN } mount_view;

// What to do about a path that does not exist.
typedef enum {
    ABSENT_SKIP,
    ABSENT_HOLD_FOLDER, // a placeholder, for the run
    ABSENT_HOLD_FILE,
    ABSENT_MAKE_FOLDER, // for good
} mount_absence;

typedef struct {
    const char *path; // absolute; real once it is in the table
    mount_role role;
    mount_absence if_absent;
    const char *text; // of a link, a MOUNT_TEXT, a MOUNT_COPY that differs or a placeholder file; it must
                      // outlive the table
    enum {
        TEXT_READ_ONLY,
        TEXT_BOUND,
        TEXT_PLAIN
    } copy;             // the last two are writable; a plain one can be renamed over
    size_t size;        // of a text that may hold a NUL, or 0
    path_kind kind;     // filled by the table
    bool is_reviewed;   // the changes in it are held for review
    const char *source; // of a layer, or of a part of one: where bubblewrap finds it
    // These are for the private home.
    bool is_split;        // a layer with a mount beneath it, which overlayfs refuses
    bool is_locked;       // a layer that has none of the host's files
    bool stays_read_only; // what `lock` shows, and may not put in a layer
    bool is_cut_out; // it needs no mount: the layer around it lacks the path, or has the copy or the link
} mount_entry;

// {0} is empty.
typedef struct {
    arena memory;
    mount_entry *items; // once settled, each comes after those that enclose it
    size_t count;
    struct followed_link *links;
    size_t link_count;
    file_path passed; // for path_walk_follow_near
} mounts;

MUST_USE status mounts_add(mounts *self, mount_entry wish);
// Remembers the links that led to a path which is guarded by other means than this table.
MUST_USE status mounts_note_links(mounts *self, const path_walk *walk, mount_role role);
// The same as mounts_add for `name` in `folder`.
MUST_USE status mounts_add_in(mounts *self, const char *folder, const char *name, mount_entry wish);
// Drops what is overruled or needless, and anchors each folder above what is guarded. Fails if a link that
// the command could replace leads to something of stile's, and warns of other such links. Call it once, with
// a wish for "/" in the table.
MUST_USE status mounts_settle(mounts *self);
// Settles a table again, after more wishes for paths with no link in them.
MUST_USE status mounts_resettle(mounts *self);
// Adds a MOUNT_TEXT over the file at a real path to a settled table, which stays settled. Copies `text`.
MUST_USE status mounts_cover(mounts *self, const char *path, slice text, bool is_writable);
// The same for the socket at `source`, which the command finds at `path`.
MUST_USE status mounts_add_moved_socket(mounts *self, const char *source, const char *path);
#define MOUNTS_MOVED_MESSAGE                                                                                 \
    "%s was moved or replaced while the run was starting, so the command was not started; try again, and "   \
    "if it recurs see what is changing it"
// mounts_check.c: whether each of the host's paths is mounted, at its own path, for the process `inside`.
MUST_USE status mounts_check(const mounts *self, pid_t inside);
void mounts_free(mounts *self);

mount_view mount_get_view(const mount_entry *self);
// Whether the host's own file at its path is kept from the command.
bool mount_conceals(const mount_entry *self);
// Whether the command finds the host's own files within it.
bool mount_shows_hosts_files(const mount_entry *self);
// Whether `lock` leaves out the host's files within it.
bool mount_is_locked(const mount_entry *self);
bool mounts_have_within(const mounts *self, const mount_entry *item);
// Whether a settled table has a mount at a real path, or within it.
bool mounts_have_under(const mounts *self, const char *path);
// Takes each hidden path as absent where `lock` leaves it out anyway. The table must not be settled again.
void mounts_skip_locked(mounts *self);
// For a path that is given an empty place in a layer if it is absent, and so needs no placeholder.
void mount_settle_absence(mount_entry *self);
// The mount that decides for a real path, in a settled table.
const mount_entry *mounts_find(const mounts *self, const char *path);
// The mount that `item` is mounted on. The root is around itself.
const mount_entry *mounts_find_around(const mounts *self, const mount_entry *item);
