#include "proxy/keeper/settings/guarded_files.h"

#include "base/clock.h"
#include "base/os/path_walk.h"
#include "base/pack.h"
#include "proxy/keeper/settings/shared_values.h"
#include "reader/file_secrets.h"

#include <errno.h>
#include <glob.h>
#include <unistd.h>

enum { FILE_MAX = 1 << 20, FILES_MAX = 1024, FILE_PARTS_MAX = 4096, PARTS_MAX = 32768, PAUSE_FACTOR = 30 };
#define GUARD_LESS "narrow the `guard` lines"

static const unsigned char usual_files[] = {
#include "conf/secret-files.txt.inc"
};

typedef struct {
    list_link link;
    arena memory;
    slice path;
    uint64_t stamp;
    bool is_read;          // at that stamp
    milliseconds retry_at; // if it is not
    char cause[200];
    bool is_cut;   // it had more parts than could be kept
    bool was_seen; // by this look
    buffer parts;  // with a line end after each
    table known;   // the same, as a set
} guarded_file;

// One look at all the files.
typedef struct {
    guarded_files *known;
    agent_reach reach;
    void (*complain)(void *context); // of status_message()
    void *context;
    reader reader;
    bool is_named;          // by the owner, who expects it to be there and to hold a secret
    const char *in_project; // the real path of the file in hand, if preset=env found it; or NULL
    shared_values shared;
    bool changed;
    size_t seen_count;
} survey;

static void remove_file(guarded_files *self, guarded_file *file) {
    table_remove(&self->by_path, file->path);
    list_remove(&file->link);
    table_free(&file->known);
    buffer_free(&file->parts);
    arena_free(&file->memory);
    free(file);
}

static status add_file(guarded_files *self, const char *path, guarded_file **out) {
    guarded_file *file = calloc(1, sizeof *file);
    if (!file)
        return failure_memory();
    list_append(&self->files, &file->link);
    if (arena_copy(&file->memory, slice_of(path), &file->path) ||
        table_put(&self->by_path, file->path, file)) {
        remove_file(self, file);
        return failure_memory();
    }
    *out = file;
    return STATUS_OK;
}

static status add_parts(survey *self, guarded_file *file, slice parts) {
    while (parts.length) {
        slice part = slice_cut(&parts, '\n');
        if (table_get(&file->known, part))
            continue;
        file->is_cut = file->known.count == FILE_PARTS_MAX || self->known->part_count == PARTS_MAX;
        if (file->is_cut)
            return STATUS_OK;
        TRY(arena_copy(&file->memory, part, &part));
        TRY(table_put(&file->known, part, file));
        buffer_put(&file->parts, part);
        buffer_put_byte(&file->parts, '\n');
        self->known->part_count++;
        self->changed = true;
    }
    return STATUS_OK;
}

// A problem with the file itself is reported, and gives STATUS_OK. Only stile's own faults, which may be
// temporary, give a failure.
static status read_file(survey *self, guarded_file *file) {
    const char *path = file->path.data;
    CLEANUP(buffer_free) buffer saved = {.ceiling = FILE_MAX}, found = {0};
    file->is_cut = false;
    reader_job job = self->in_project ? READ_PROJECT_PARTS : READ_SECRET_PARTS;
    status result = agent_path_read(self->reach, path, LINKS_WITHIN, &saved);
    if (!result && (result = file_secrets_read(&self->reader, job, buffer_view(&saved), &found))) {
        TRY(result == STATUS_SYSTEM || result == STATUS_NO_MEMORY ? result : STATUS_OK);
        status_describe("cannot read %s: %s", path, status_message());
    }
    if (!result && self->in_project)
        TRY(shared_values_remove(&self->shared, self->in_project, &found));
    if (result)
        status_describe("%s is not guarded: %s", path, status_message());
    else if (!buffer_length(&found) && self->is_named && !slice_ends_with(file->path, SLICE(".pub")))
        status_describe("%s holds nothing that looks like a secret; for other text, write guard re:PATTERN",
                        path);
    else
        return add_parts(self, file, buffer_view(&found));
    self->complain(self->context);
    return STATUS_OK;
}

static status look_at(survey *self, const char *path, uint64_t stamp) {
    guarded_file *file = table_get(&self->known->by_path, slice_of(path));
    bool was_seen = file && file->was_seen;
    if (!was_seen && self->seen_count == FILES_MAX)
        return failure(STATUS_TOO_LARGE, "over %d files are named, such as %.400s; " GUARD_LESS, FILES_MAX,
                       path);
    TRY(file ? STATUS_OK : add_file(self->known, path, &file));
    self->seen_count += !was_seen;
    file->was_seen = true;
    milliseconds began = clock_steady();
    if (file->stamp != stamp || (!file->is_read && began >= file->retry_at)) {
        file->stamp = stamp;
        file->is_read = read_file(self, file) == STATUS_OK;
        text_format(file->cause, sizeof file->cause, "%s", file->is_read ? "" : status_message());
        // The keeper waits for the reader, so a file that is slow to fail is seldom tried again.
        file->retry_at = began + (clock_steady() - began) * PAUSE_FACTOR;
    }
    if (!file->is_read)
        return failure(STATUS_SYSTEM, "%.400s could not be read: %s; " GUARD_LESS, path, file->cause);
    if (file->is_cut)
        return failure(STATUS_TOO_LARGE,
                       "%.400s has too many secrets: the limit is %d in one file and %d in all; " GUARD_LESS,
                       path, FILE_PARTS_MAX, PARTS_MAX);
    return STATUS_OK;
}

static void follow_file(survey *self, const char *path) {
    uint64_t stamp = file_stamp(path);
    if ((stamp || errno != ENOENT || self->is_named) && look_at(self, path, stamp))
        text_format(self->known->excess, sizeof self->known->excess, "%s", status_message());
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

// Whether preset=env is on the same line, and so has the say about the project's files.
static bool leaves_out_project(const policy_settings *rules, const guard_item *item) {
    for (const guard_item *each = rules->guards; each < rules->guards + rules->guard_count; each++)
        if (each->kind == GUARD_PROJECT_ENV && each->line == item->line &&
            strcmp(each->source, item->source) == 0)
            return true;
    return false;
}

static void follow_usual_files(survey *self, bool only_in_home) {
    for (slice lines = slice_bytes(usual_files, sizeof usual_files); lines.length;) {
        slice line = slice_cut(&lines, '\n');
        file_path path;
        for (slice word; (word = slice_next_word(&line)).length && word.data[0] != '#';)
            if ((!only_in_home || word.data[0] == '~') &&
                file_path_format(&path, "%.*s", SLICE_ARGS(word)) == STATUS_OK)
                follow_pattern(self, path.text, false);
    }
}

static void follow_project(survey *self) {
    project_env *project = &self->known->project;
    bool was_cut = project->is_cut;
    if (project_env_renew(project))
        text_format(self->known->excess, sizeof self->known->excess, "%s", status_message());
    if (project->is_cut && !was_cut) {
        status_describe(
            "this project is too large to be searched for all its .env files; name any that lie deep "
            "in it on a `guard` line");
        self->complain(self->context);
    }
    self->is_named = false;
    for (size_t i = 0; i < project->files.count; i++) {
        const char *path = self->in_project = project->files.items[i];
        bool is_below = project->directory.text[1] && path_is_within(path, project->directory.text);
        follow_file(self, is_below ? path + strlen(project->directory.text) + 1 : path);
    }
}

// The parts of a file that has gone stay guarded. One with none is forgotten.
static void forget_gone(guarded_files *self) {
    LIST_EACH (link, &self->files) {
        guarded_file *file = CONTAINER_OF(link, guarded_file, link);
        bool is_gone = !file->was_seen;
        file->was_seen = false;
        if (is_gone && !file->known.count)
            remove_file(self, file);
    }
}

bool guarded_files_follow(guarded_files *self, agent_reach reach, void (*complain)(void *context),
                          void *context) {
    const policy_settings *rules = policy_get_settings(reach.rules->policy);
    self->excess[0] = '\0';
    survey looking = {.known = self,
                      .reach = reach,
                      .complain = complain,
                      .context = context,
                      .shared.project = &self->project};
    CLEANUP(buffer_free) buffer lines = {0};
    for (size_t i = 0; i < rules->guard_count; i++)
        buffer_printf(&lines, "%s\n", rules->guards[i].text);
    if (!slice_equal(buffer_view(&lines), buffer_view(&self->lines))) {
        looking.changed = self->part_count > 0;
        guarded_files_free(self);
        buffer_put(&self->lines, buffer_view(&lines));
    }
    bool has_project = false;
    for (size_t i = 0; i < rules->guard_count; i++) {
        has_project |= rules->guards[i].kind == GUARD_PROJECT_ENV;
        looking.is_named = rules->guards[i].kind == GUARD_PATH;
        if (looking.is_named)
            follow_pattern(&looking, rules->guards[i].text, true);
        else if (rules->guards[i].kind == GUARD_USUAL_FILES)
            follow_usual_files(&looking, leaves_out_project(rules, &rules->guards[i]));
    }
    // Last, so that a file which another word names too is guarded in full.
    if (has_project)
        follow_project(&looking);
    shared_values_free(&looking.shared);
    reader_stop(&looking.reader);
    forget_gone(self);
    return looking.changed;
}

void guarded_files_pack(const guarded_files *self, buffer *out) {
    LIST_EACH (link, &self->files) {
        const guarded_file *file = CONTAINER_OF(link, guarded_file, link);
        if (!file->known.count)
            continue;
        pack_slice(out, file->path);
        pack_slice(out, buffer_view(&file->parts));
        out->failed = out->failed ? out->failed : file->parts.failed;
    }
}

void guarded_files_free(guarded_files *self) {
    buffer_free(&self->lines);
    LIST_EACH (link, &self->files)
        remove_file(self, CONTAINER_OF(link, guarded_file, link));
    table_free(&self->by_path);
    project_env_free(&self->project);
    *self = (guarded_files){0};
}
