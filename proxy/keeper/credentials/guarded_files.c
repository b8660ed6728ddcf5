#include "proxy/keeper/credentials/guarded_files.h"

#include "base/pack.h"
#include "reader/secret_parts.h"

#include <errno.h>
#include <glob.h>
#include <unistd.h>

enum { FILE_MAX = 1 << 20, FILES_MAX = 1024, FILE_PARTS_MAX = 4096, PARTS_MAX = 32768 };
#define GUARD_LESS "narrow the `guard` lines"

static const unsigned char usual_files[] = {
#include "conf/secret-files.txt.inc"
};

typedef struct {
    guarded_files *known;
    agent_reach reach;
    void (*complain)(void *context); // of status_message()
    void *context;
    bool is_named; // by the owner, who expects it to be there and to hold a secret
    bool changed;
    json_t *seen; // the paths of this look, as an object
} survey;

static status add_parts(survey *self, json_t *entry, const char *path) {
    json_t *kept = json_object_get(entry, "parts");
    json_object_del(entry, "is_cut");
    CLEANUP(buffer_free) buffer text = {.ceiling = FILE_MAX}, found = {0};
    status read = agent_path_read_text(self->reach, path, &text);
    if (read)
        return failure(read, "%s is not guarded: %s", path, status_message());
    TRY(secret_parts_find(buffer_view(&text), &found));
    if (!buffer_length(&found) && self->is_named && !slice_ends_with(slice_of(path), SLICE(".pub")))
        return failure(STATUS_INVALID,
                       "%s holds nothing that looks like a secret; for other text, write guard re:PATTERN",
                       path);
    for (slice parts = buffer_view(&found); parts.length;) {
        slice part = slice_cut(&parts, '\n');
        if (json_member_get(kept, part))
            continue;
        if (json_object_size(kept) == FILE_PARTS_MAX || self->known->part_count == PARTS_MAX)
            return json_object_set_new(entry, "is_cut", json_true()) ? failure_memory() : STATUS_OK;
        if (!json_member_set_raw(kept, part, json_true()))
            return failure_memory();
        self->known->part_count++;
        self->changed = true;
    }
    return STATUS_OK;
}

// NULL if the stamp is the one that was last seen.
static json_t *note_stamp(survey *self, const char *path, uint64_t stamp) {
    json_t *files = self->known->files, *entry = json_object_get(files, path);
    if (entry && json_integer_value(json_object_get(entry, "stamp")) == (json_int_t)stamp)
        return NULL;
    if (!entry && json_object_set_new_nocheck(files, path, json_pack("{s{}}", "parts")))
        return NULL;
    entry = json_object_get(files, path);
    json_object_set_new(entry, "stamp", json_integer((json_int_t)stamp));
    return entry;
}

static void follow_file(survey *self, const char *path) {
    uint64_t stamp = file_stamp(path);
    if (!stamp && errno == ENOENT && !self->is_named)
        return;
    guarded_files *known = self->known;
    if (json_object_size(self->seen) == FILES_MAX && !json_object_get(self->seen, path)) {
        text_format(known->excess, sizeof known->excess,
                    "over %d files are named, such as %.400s; " GUARD_LESS, FILES_MAX, path);
        return;
    }
    json_object_set_nocheck(self->seen, path, json_true());
    json_t *changed = note_stamp(self, path, stamp);
    if (changed && add_parts(self, changed, path))
        self->complain(self->context);
    if (json_object_get(json_object_get(known->files, path), "is_cut"))
        text_format(known->excess, sizeof known->excess,
                    "%.400s has too many secrets: the limit is %d in one file and %d in all; " GUARD_LESS,
                    path, FILE_PARTS_MAX, PARTS_MAX);
}

// A folder stands for the files at its top.
// NOLINTNEXTLINE(misc-no-recursion): only once, for a folder
static void follow_pattern(survey *self, const char *written, bool enters) {
    CLEANUP(globfree) glob_t found = {0};
    if (glob(written,
             GLOB_MARK | GLOB_TILDE | (enters ? 0 : GLOB_PERIOD) | (self->is_named ? GLOB_NOCHECK : 0), NULL,
             &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        file_path within;
        if (!slice_ends_with(slice_of(found.gl_pathv[i]), SLICE("/")))
            follow_file(self, found.gl_pathv[i]);
        else if (enters && file_path_format(&within, "%s*", found.gl_pathv[i]) == STATUS_OK)
            follow_pattern(self, within.text, false);
    }
}

static void follow_usual_files(survey *self) {
    for (slice lines = slice_bytes(usual_files, sizeof usual_files); lines.length;) {
        slice line = slice_cut(&lines, '\n');
        file_path path;
        for (slice word; (word = slice_next_word(&line)).length && word.data[0] != '#';)
            if (file_path_format(&path, "%.*s", SLICE_ARGS(word)) == STATUS_OK)
                follow_pattern(self, path.text, false);
    }
}

// The parts of a file that has gone stay guarded. One with none is forgotten.
static void forget_gone(const survey *self) {
    const char *path = NULL;
    json_t *entry = NULL;
    void *next = NULL;
    json_object_foreach_safe(self->known->files, next, path, entry) {
        if (!json_object_get(self->seen, path) && !json_object_size(json_object_get(entry, "parts")))
            json_object_del(self->known->files, path);
    }
}

bool guarded_files_follow(guarded_files *self, agent_reach reach, void (*complain)(void *context),
                          void *context) {
    const policy_settings *rules = policy_get_settings(reach.rules->policy);
    self->excess[0] = '\0';
    OWNED(json_decref) json_t *seen = json_object();
    survey looking = {.seen = seen, .known = self, .reach = reach, .complain = complain, .context = context};
    CLEANUP(buffer_free) buffer lines = {0};
    for (size_t i = 0; i < rules->guard_count; i++)
        buffer_printf(&lines, "%s\n", rules->guards[i].text);
    if (!self->files || !slice_equal(buffer_view(&lines), buffer_view(&self->lines))) {
        looking.changed = self->part_count > 0;
        guarded_files_free(self);
        self->files = json_object();
        buffer_put(&self->lines, buffer_view(&lines));
    }
    for (size_t i = 0; i < rules->guard_count; i++) {
        looking.is_named = rules->guards[i].kind == GUARD_PATH;
        if (looking.is_named)
            follow_pattern(&looking, rules->guards[i].text, true);
        else if (rules->guards[i].kind == GUARD_USUAL_FILES)
            follow_usual_files(&looking);
    }
    forget_gone(&looking);
    return looking.changed;
}

void guarded_files_pack(const guarded_files *self, buffer *out) {
    const char *path = NULL, *part = NULL;
    json_t *entry = NULL, *unused = NULL;
    json_object_foreach (self->files, path, entry) {
        CLEANUP(buffer_free) buffer parts = {0};
        json_object_foreach (json_object_get(entry, "parts"), part, unused)
            buffer_printf(&parts, "%s\n", part);
        if (!buffer_length(&parts) && !parts.failed)
            continue;
        pack_slice(out, slice_of(path));
        pack_slice(out, buffer_view(&parts));
        out->failed = out->failed ? out->failed : parts.failed;
    }
}

void guarded_files_free(guarded_files *self) {
    buffer_free(&self->lines);
    json_decref(self->files);
    *self = (guarded_files){0};
}
