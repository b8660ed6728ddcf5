#include "run/held/held_settings.h"

#include "run/held/harmless_settings.h"
#include "run/held/shown.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    buffer text;
    git_settings settings;
} version;

static void version_free(version *self) {
    git_settings_free(&self->settings);
    buffer_free(&self->text);
}

static status version_read(tree_path from, reader *by, version *out) {
    out->text.ceiling = GIT_SETTINGS_SIZE_MAX;
    status result = tree_path_read(&from, &out->text);
    TRY(result == STATUS_NOT_FOUND ? STATUS_OK : result);
    return git_settings_read(by, buffer_view(&out->text), &out->settings);
}

bool held_settings_apply_to(const held_path *self) {
    if (self->kind != HELD_SETTINGS && self->kind != HELD_MODULE_SETTINGS)
        return false;
    for (held_version each = VERSION_REAL; each <= VERSION_BASE; each++) {
        tree_path file = held_path_at(self, each, "");
        struct stat about;
        if (!tree_path_examine(&file, &about) || !S_ISREG(about.st_mode) ||
            about.st_size > GIT_SETTINGS_SIZE_MAX / 2)
            return false;
    }
    return true;
}

// A rename would undo the mounts on the file. Blank lines fill it to its old length at first, so that a
// reader never finds the old file's tail after the new text.
static status write_in_place(const tree_path *file, slice before, slice after) {
    CLEANUP(buffer_free) buffer padded = {0};
    buffer_put(&padded, after);
    for (size_t i = after.length; i < before.length; i++)
        buffer_put_byte(&padded, '\n');
    TRY(buffer_status(&padded));
    TRY(tree_path_write(file, buffer_view(&padded)));
    return tree_path_write(file, after);
}

static status finish_write(const held_path *self, slice before, slice after) {
    tree_path real = held_path_at(self, VERSION_REAL, ""), recovery = held_path_note(self, "recovery");
    status result = write_in_place(&real, before, after);
    // After a full disk the old text still fits.
    TRY(result ? tree_path_write(&real, before) : STATUS_OK);
    CLEANUP(descriptor_close) int file = tree_path_open(&real, O_RDONLY);
    if (file < 0 || fsync(file) < 0)
        return failure_errno("cannot write %s", self->path);
    TRY(tree_path_remove(&recovery));
    return result;
}

static status write_real(const held_path *self, slice before, slice after) {
    CLEANUP(buffer_free) buffer both = {0};
    pack_slice(&both, before);
    pack_slice(&both, after);
    TRY(buffer_status(&both));
    file_path recovery;
    TRY(file_path_format(&recovery, "%s%s", self->store->path.text,
                         held_path_note(self, "recovery").path.text));
    TRY(file_replace_exact(recovery.text, buffer_view(&both), 0600));
    return finish_write(self, before, after);
}

// A file with any other byte than the two versions have there is the owner's own later work.
static bool is_half_written(slice found, slice before, slice after) {
    for (size_t i = 0; i < found.length; i++)
        if (!(i < before.length && found.data[i] == before.data[i]) &&
            found.data[i] != (i < after.length ? after.data[i] : '\n'))
            return false;
    return found.length >= size_min(before.length, after.length);
}

status held_settings_recover(const held_path *self) {
    tree_path real = held_path_at(self, VERSION_REAL, ""), recovery = held_path_note(self, "recovery");
    CLEANUP(buffer_free) buffer both = {0}, found = {0};
    if (tree_path_read(&recovery, &both))
        return STATUS_OK;
    unpacker fields = {.rest = buffer_view(&both)};
    slice before = unpack_slice(&fields), after = unpack_slice(&fields);
    if (!unpack_is_done(&fields) || tree_path_read(&real, &found) ||
        !is_half_written(buffer_view(&found), before, after))
        return tree_path_remove(&recovery);
    return finish_write(self, buffer_view(&found), after);
}

// Adds the last setting of each key that the two differ in, from `after` if that has it.
static status find_changes(const git_settings *before, const git_settings *after, table *out) {
    const git_settings *sides[] = {before, after};
    for (size_t side = 0; side < COUNT(sides); side++) {
        size_t cursor = 0;
        for (git_setting *each; (each = table_next(&sides[side]->by_key, &cursor));)
            TRY(git_settings_agree(before, after, each->key) ? STATUS_OK : table_put(out, each->key, each));
    }
    return STATUS_OK;
}

typedef struct {
    const held_path *held;
    reader owners_reader; // which is never given what the command wrote
    version real, base, copy, saved;
    table changed; // by the command
    bool overlaps; // the owner has changed one of the same settings
} merge;

static void merge_free(merge *self) {
    reader_stop(&self->owners_reader);
    version *versions[] = {&self->real, &self->base, &self->copy, &self->saved};
    for (size_t i = 0; i < COUNT(versions); i++)
        version_free(versions[i]);
    table_free(&self->changed);
}

static status merge_read(merge *self, bool *moved) {
    TRY(version_read(held_path_at(self->held, VERSION_REAL, ""), &self->owners_reader, &self->real));
    TRY(version_read(held_path_at(self->held, VERSION_BASE, ""), &self->owners_reader, &self->base));
    TRY(version_read(held_path_at(self->held, VERSION_COPY, ""), NULL, &self->copy));
    CLEANUP(table_free) table owners = {0};
    TRY(find_changes(&self->base.settings, &self->copy.settings, &self->changed));
    TRY(find_changes(&self->base.settings, &self->real.settings, &owners));
    size_t cursor = 0;
    for (const git_setting *each; (each = table_next(&owners, &cursor));) {
        *moved |= !git_setting_is(each, "branch", "merge,rebase,description,vscode-merge-base,gh-merge-base");
        self->overlaps |= table_get(&self->changed, each->key) != NULL;
    }
    return STATUS_OK;
}

// `owners` is what the real file now holds.
static status merge_finish(const merge *self, const version *owners) {
    CLEANUP(buffer_free) buffer text = {0};
    CLEANUP(table_free) table remaining = {0};
    size_t cursor = 0;
    for (git_setting *each; (each = table_next(&self->changed, &cursor));)
        TRY(git_settings_agree(&owners->settings, &self->copy.settings, each->key)
                ? STATUS_OK
                : table_put(&remaining, each->key, each));
    TRY(git_settings_rewrite(&owners->settings, &self->copy.settings, &remaining, &text));
    tree_path copy = held_path_at(self->held, VERSION_COPY, ""),
              base = held_path_at(self->held, VERSION_BASE, "");
    TRY(write_in_place(&copy, buffer_view(&self->copy.text), buffer_view(&text)));
    TRY(self->overlaps ? shown_outdate(self->held)
                       : shown_follow(self->held, buffer_view(&self->copy.text), buffer_view(&text)));
    return tree_path_write(&base, buffer_view(&owners->text));
}

status held_settings_follow(const held_path *self, bool *moved) {
    if (!held_path_is_stale(self, ""))
        return STATUS_OK;
    tree_path lock = tree_path_format(self->store->host, "%s.lock", self->path);
    CLEANUP(descriptor_close) int locked = tree_path_open(&lock, O_WRONLY | O_CREAT | O_EXCL);
    if (locked < 0)
        return errno == EEXIST ? STATUS_WAITING : failure_errno("cannot make %s", lock.path.text);
    CLEANUP(merge_free) merge work = {.held = self};
    status result = merge_read(&work, moved);
    result = result ? result : merge_finish(&work, &work.real);
    TRY(tree_path_remove(&lock));
    return result;
}

// Removing a branch's tracking and then adding other tracking would be a change in two steps.
static status retire(const merge *self, const version *retired, const table *saving) {
    CLEANUP(table_free) table removed = {0};
    size_t cursor = 0;
    for (git_setting *each; (each = table_next(saving, &cursor));)
        if (git_setting_is(each, "branch", "remote,merge") &&
            !git_settings_find(&self->copy.settings, each->key))
            TRY(table_put(&removed, each->key, each));
    if (!removed.count)
        return STATUS_OK;
    CLEANUP(buffer_free) buffer text = {.ceiling = GIT_SETTINGS_SIZE_MAX};
    TRY(git_settings_rewrite(&retired->settings, &self->real.settings, &removed, &text));
    tree_path note = tree_path_format(self->held->store->folder, "/retired-%s", self->held->key.text);
    return tree_path_write(&note, buffer_view(&text));
}

status held_settings_save(const held_path *self, const policy *rules, bool *moved) {
    CLEANUP(merge_free) merge work = {.held = self};
    CLEANUP(version_free) version retired = {0};
    CLEANUP(table_free) table saving = {0};
    TRY(merge_read(&work, moved));
    TRY(version_read(tree_path_format(self->store->folder, "/retired-%s", self->key.text),
                     &work.owners_reader, &retired));
    settings_change change = {rules, &work.real.settings, &work.copy.settings, &retired.settings};
    size_t cursor = 0;
    for (git_setting *each; (each = table_next(&work.changed, &cursor));)
        if (git_settings_agree(&work.base.settings, &work.real.settings, each->key) &&
            settings_change_is_harmless(&change, each))
            TRY(table_put(&saving, each->key, each));
    if (!saving.count)
        return merge_finish(&work, &work.real);
    TRY(retire(&work, &retired, &saving));
    TRY(git_settings_rewrite(&work.real.settings, &work.copy.settings, &saving, &work.saved.text));
    TRY(git_settings_read(&work.owners_reader, buffer_view(&work.saved.text), &work.saved.settings));
    TRY(write_real(self, buffer_view(&work.real.text), buffer_view(&work.saved.text)));
    return merge_finish(&work, &work.saved);
}
