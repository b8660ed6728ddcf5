// An agent's folder has what it did in every project, under names that change from version to version. So of
// a `state` folder with `history` in it, only what is known to be settings, or this project's, is shown.
#include "base/ascii.h"
#include "base/encoding.h"
#include "base/os/terminal.h"
#include "reader/agent_state.h"
#include "run/files/lock.h"

#include <openssl/evp.h>
#include <unistd.h>

// The paths of lines, as written.
typedef struct {
    const text_list *state, *history, *settings;
} agent_lines;

static bool is_folder(const char *written) {
    return slice_ends_with(slice_of(written), SLICE("/"));
}

static status show(lock_survey *self, const char *path) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    // With no private home, the folder around it is an empty one.
    if (!self->survey->has_layers && lock_follow(self, path, &walk) && !lock_is_shared(self, walk.real.text))
        TRY(mounts_add(&self->survey->mounts, (mount_entry){path, .role = MOUNT_KEPT}));
    return lock_show_settings(self, path);
}

// What the settings may name: instructions that they import, and a status line's or a hook's script.
static status show_if_written_by_hand(lock_survey *self, const char *path) {
    const char *ending = strrchr(file_path_name(path), '.');
    struct stat about;
    bool suits = stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
                 (about.st_mode & S_IXUSR || slice_list_has(SLICE(".md,.sh,.py,.js,.mjs"), slice_of(ending)));
    return suits ? show(self, path) : STATUS_OK;
}

static status show_state_folder(lock_survey *self, const agent_lines *lines, const char *written,
                                const char *path) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    if (!lock_follow(self, path, &walk))
        return STATUS_OK;
    for (size_t i = 0; i < lines->history->count; i++) {
        slice history = slice_of(lines->history->items[i]), state = slice_of(written);
        if (slice_starts_with(history, state) || slice_starts_with(state, history))
            return lock_visit_folder(self, path, show_if_written_by_hand);
    }
    return mounts_add(&self->survey->mounts, (mount_entry){path, .role = MOUNT_TOOL});
}

static status show_state_file(lock_survey *self, const char *path) {
    file_survey *survey = self->survey;
    CLEANUP(path_walk_free) path_walk walk = {0};
    if (!lock_follow(self, path, &walk) || walk.kind != PATH_FILE)
        return STATUS_OK;
    if (!agent_state_lists_projects(path) || lock_is_covered(self, walk.real.text, MOUNT_READ))
        return lock_show_settings(self, path);
    CLEANUP(buffer_free)
    buffer whole = {.ceiling = AGENT_STATE_SIZE_MAX}, own = {.ceiling = AGENT_STATE_SIZE_MAX};
    if (agent_path_read_real(survey->reach.home, walk.real.text, &whole) ||
        agent_state_narrow(&survey->reader, buffer_view(&whole), survey->project.text,
                           survey->reach.home->repository.text, &own)) {
        terminal_notice("%s is shown empty, as other projects cannot be taken out of it: %s; `stile read %s` "
                        "would show all of it",
                        path, status_message(), path);
        buffer_clear(&own);
        buffer_put_text(&own, "{}");
    }
    slice kept;
    TRY(arena_copy(&survey->mounts.memory, buffer_view(&own), &kept));
    return mounts_add(&survey->mounts, (mount_entry){path, MOUNT_COPY, .text = kept.data});
}

// With no private home, history is written in the owner's own folder.
static status show_history(lock_survey *self, const char *path) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    if (self->survey->has_layers)
        return lock_show(self, path);
    struct stat about;
    return lstat(path, &about) == 0 && S_ISDIR(about.st_mode) && !path_walk_follow(path, &walk)
               ? mounts_add(&self->survey->mounts, (mount_entry){path, .role = MOUNT_WRITE})
               : STATUS_OK;
}

// Claude Code names a project's folder for its path, Gemini for that path's SHA-256, and Cursor for its MD5.
static status show_history_of(lock_survey *self, const char *folder, const char *project) {
    CLEANUP(buffer_free) buffer path = {0};
    buffer_printf(&path, "%s/", folder);
    for (const char *each = project; *each; each++)
        if (((uint8_t)*each & 0xc0) != 0x80) // one dash for a character, and not for each of its bytes
            buffer_put_byte(&path, (char)(ascii_is_alphanumeric(*each) ? *each : '-'));
    TRY(show_history(self, buffer_text(&path)));
    const EVP_MD *kinds[] = {EVP_sha256(), EVP_md5()};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        uint8_t digest[EVP_MAX_MD_SIZE];
        unsigned length = 0;
        if (!EVP_Digest(project, strlen(project), digest, &length, kinds[i], NULL))
            continue; // MD5 may be switched off
        buffer_clear(&path);
        buffer_printf(&path, "%s/", folder);
        hex_encode(slice_bytes(digest, length), &path);
        TRY(show_history(self, buffer_text(&path)));
    }
    return buffer_status(&path);
}

// Later versions of Gemini give the folder a short name, and write the project's path in it.
static status show_if_marked_as_own(lock_survey *self, const char *folder) {
    CLEANUP(buffer_free) buffer text = {.ceiling = PATH_MAX};
    file_path mark;
    if (file_path_format(&mark, "%s/.project_root", folder) || file_read_exact(mark.text, &text))
        return STATUS_OK;
    slice named = slice_without_line_end(buffer_view(&text));
    return slice_is(named, self->survey->workspace.text) || slice_is(named, self->survey->project.text)
               ? show_history(self, folder)
               : STATUS_OK;
}

static status show_own_history(lock_survey *self, const char *folder) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    if (!lock_follow(self, folder, &walk))
        return STATUS_OK;
    TRY(mounts_note_links(&self->survey->mounts, &walk, MOUNT_TOOL));
    // Claude Code keeps its memory of a worktree under the repository's name.
    const char *own[] = {self->survey->workspace.text, self->survey->project.text,
                         self->survey->reach.home->repository.text};
    for (size_t i = 0; i < COUNT(own); i++)
        TRY(show_history_of(self, walk.real.text, own[i]));
    return lock_visit_folder(self, walk.real.text, show_if_marked_as_own);
}

static status show_lines(lock_survey *self, const agent_lines *lines) {
    file_path path;
    for (size_t i = 0; i < lines->state->count; i++) {
        const char *written = lines->state->items[i];
        if (!survey_locate(self->survey, slice_of(written), "", &path))
            TRY(is_folder(written) ? show_state_folder(self, lines, written, path.text)
                                   : show_state_file(self, path.text));
    }
    for (size_t i = 0; i < lines->history->count; i++) {
        const char *written = lines->history->items[i];
        if (is_folder(written) && !survey_locate(self->survey, slice_of(written), "", &path))
            TRY(show_own_history(self, path.text));
    }
    for (size_t i = 0; i < lines->settings->count; i++)
        if (!survey_locate(self->survey, slice_of(lines->settings->items[i]), "", &path))
            TRY(show(self, path.text));
    return STATUS_OK;
}

static bool is_in_state_folder(const rule_files *rules, const char *written) {
    for (size_t i = 0; i < rules->state.count; i++)
        if (is_folder(rules->state.items[i]) &&
            slice_starts_with(slice_of(written), slice_of(rules->state.items[i])))
            return true;
    return false;
}

status lock_show_agents(lock_survey *self, const rule_files *rules) {
    CLEANUP(text_list_free) text_list settings = {0};
    for (size_t i = 0; i < rules->readable.count; i++)
        if (is_in_state_folder(rules, rules->readable.items[i]))
            text_list_add(&settings, slice_of(rules->readable.items[i]));
    for (size_t i = 0; i < rules->from_presets.count; i++) {
        const char *written = rules->from_presets.items[i];
        if (text_list_has(&rules->readable, written) || text_list_has(&rules->read_only, written))
            text_list_add(&settings, slice_of(written));
    }
    TRY(text_list_status(&settings));
    TRY(show_lines(self, &(agent_lines){&rules->state, &rules->history, &settings}));
    const file_survey *survey = self->survey;
    return show_lines(self,
                      &(agent_lines){&survey->bare.state, &survey->bare.history, &survey->bare.settings});
}
