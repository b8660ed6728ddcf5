#include "cli/run/env_files.h"

#include "base/encoding.h"
#include "base/os/terminal.h"
#include "base/os/text_file.h"
#include "base/pack.h"
#include "cli/run/environment.h"
#include "config/agent_path.h"
#include "reader/env_file.h"
#include "vault/secret/admission.h"
#include "vault/store/imported_files.h"
#include "vault/store/standin.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAMES_MAX = 300 }; // bytes of them in a warning

// A record is three texts (base/pack.h): the real path, what to show instead (empty to show the file), and
// the names of the keys that are not stored.
typedef struct {
    const secret_list *chosen, *stored;
    const home *home;
    text_list *seen; // real paths
    buffer *out;
} survey;

// An agent may have written the text. If a short value were looked for, it could fill a file with guesses and
// see on its next run which was replaced.
static void replace_values(const survey *self, buffer *text) {
    if (buffer_length(text) < SECRET_VALUE_SHORT)
        return;
    environment_replace_values(text, self->chosen);
    environment_replace_values(text, self->stored);
}

static bool is_standin(const secret_list *secrets, slice text) {
    const secret *owner = standin_find(secrets, text);
    return owner && slice_is(text, owner->standin);
}

static bool was_ever_short(const secret *item) {
    bool found = secret_value_expose(item->value).length < SECRET_VALUE_SHORT;
    for (size_t i = 0; i < item->retired_count; i++)
        found |= secret_value_expose(item->retired[i]).length < SECRET_VALUE_SHORT;
    return found;
}

static bool may_be_in(const survey *self, const secret *item, slice path) {
    return !item->project || strcmp(item->project, self->home->project.text) == 0 ||
           (slice_skip(&path, slice_of(item->project)) && slice_starts_with(path, SLICE("/")));
}

// A member's name can hold no NUL, and nor can a variable.
static slice up_to_nul(slice value) {
    return slice_cut(&value, '\0');
}

// Finds variables that have a short value and the name of a secret that has had one. Maps each such value to
// that secret's stand-in, in the object `out`.
static status note_short(const survey *self, const secret_list *secrets, const env_file *file, slice path,
                         json_t *out) {
    for (size_t i = 0; i < secrets->count; i++) {
        const secret *item = &secrets->items[i];
        if (!was_ever_short(item) || !may_be_in(self, item, path))
            continue;
        for (size_t j = 0; j < file->count; j++) {
            slice value = file->items[j].value;
            if (slice_is(file->items[j].name, item->name) && value.length &&
                value.length < SECRET_VALUE_SHORT &&
                !json_member_set_raw(out, up_to_nul(value), json_string(item->standin)))
                return failure_memory();
        }
    }
    return STATUS_OK;
}

// A whole value is found even if it is written with escapes. The rest of the text, comments and
// lines that cannot be parsed among it, is searched as it stands.
static status mask(const survey *self, slice path, const env_file *file, buffer *masked, buffer *unstored) {
    slice text = file->text;
    OWNED(json_decref) json_t *by_name = json_object();
    TRY(note_short(self, self->stored, file, path, by_name));
    TRY(note_short(self, self->chosen, file, path, by_name));
    for (size_t i = 0; i < file->count; i++) {
        const dotenv_entry *entry = &file->items[i];
        CLEANUP(buffer_free) buffer value = {0};
        const json_t *standin = json_member_get(by_name, up_to_nul(entry->value));
        buffer_put(&value, standin ? json_view(standin) : entry->value);
        replace_values(self, &value);
        TRY(buffer_status(&value));
        slice shown = buffer_view(&value);
        if (is_standin(self->chosen, shown) || is_standin(self->stored, shown)) {
            buffer_put(masked, slice_take(&text, (size_t)(entry->written.data - text.data)));
            slice_take(&text, entry->written.length);
            buffer_put(masked, shown);
        } else if (buffer_length(unstored) < NAMES_MAX && environment_looks_like_a_key(entry->name, shown)) {
            buffer_printf(unstored, "%s%.*s", buffer_length(unstored) ? ", " : "", SECRET_NAME_MAX,
                          entry->name.data);
        }
    }
    buffer_put(masked, text);
    replace_values(self, masked);
    return buffer_status(masked);
}

static status add_file(survey *self, const char *path, bool is_imported, bool may_warn) {
    file_path real;
    struct stat about;
    if (!realpath(path, real.text) || text_list_has(self->seen, real.text) || stat(real.text, &about) < 0 ||
        !S_ISREG(about.st_mode) || access(real.text, R_OK) < 0)
        return STATUS_OK;
    CLEANUP(buffer_free)
    buffer saved = {.ceiling = DOTENV_SIZE_MAX}, masked = {0}, shown = {0}, unstored = {0};
    CLEANUP(env_file_free) env_file file = {0};
    // A link is followed anywhere: what is made from the text is only ever shown in that same file's place.
    status result = agent_path_read_real(self->home, real.text, &saved);
    if (!result)
        result = env_file_read(buffer_view(&saved), &file);
    if (result == STATUS_SYSTEM || result == STATUS_NO_MEMORY)
        return result;
    if (!result) {
        TRY(mask(self, slice_of(real.text), &file, &masked, &unstored));
        if (!slice_equal(buffer_view(&masked), file.text))
            text_file_encode(buffer_view(&masked), file.style, &shown);
    } else if (is_imported) {
        buffer_put_text(&shown, "# stile cannot read this file as text, so it hides it.\n");
    } else {
        return STATUS_OK;
    }
    TRY(buffer_status(&shown));
    // What follows a NUL is cut off, and a blank line stands for nothing at all.
    const char *contents = buffer_length(&shown) && !*buffer_text(&shown) ? "\n" : buffer_text(&shown);
    pack_text(self->out, real.text);
    pack_text(self->out, contents);
    pack_text(self->out, may_warn ? buffer_text(&unstored) : "");
    text_list_add(self->seen, slice_of(real.text));
    return text_list_status(self->seen);
}

static bool is_sample(slice name) {
    while (name.length)
        if (slice_list_has(SLICE("example,sample,template,dist"), slice_cut(&name, '.')))
            return true;
    return false;
}

static void close_folder(DIR *folder) {
    if (folder)
        closedir(folder);
}
DEFINE_OWNED(DIR, close_folder)

static status add_folder(survey *self, const char *path) {
    OWNED(close_folder) DIR *folder = opendir(path);
    if (!folder && errno != EACCES)
        return failure_errno("cannot look for .env files in %s", path);
    for (const struct dirent *each; folder && (each = readdir(folder));) {
        slice name = slice_of(each->d_name);
        file_path file;
        if ((slice_is(name, ".env") || slice_starts_with(name, SLICE(".env."))) &&
            file_path_format(&file, "%s/%s", path, each->d_name) == STATUS_OK)
            TRY(add_file(self, file.text, false, !is_sample(name)));
    }
    return STATUS_OK;
}

status env_files_survey(const client_setup *setup, const vault_contents *stored, buffer *out) {
    CLEANUP(text_list_free) text_list seen = {0};
    survey self = {setup->secrets, &stored->secrets, setup->home, &seen, out};
    TRY(add_folder(&self, "."));
    TRY(add_folder(&self, setup->home->project.text));
    const json_t *imported = imported_files_get(stored);
    for (size_t i = 0; i < json_array_size(imported); i++)
        TRY(add_file(&self, json_string_value(json_array_get(imported, i)), true, false));
    return buffer_status(out);
}

status env_files_apply(slice records, file_plan *files) {
    for (unpacker fields = {.rest = records}; fields.rest.length && !fields.failed;) {
        const char *path = unpack_text(&fields), *shown = unpack_text(&fields),
                   *unstored = unpack_text(&fields);
        if (files && !file_plan_shows(files, path))
            continue;
        if (files && *shown)
            TRY(file_plan_mask(files, path, shown));
        CLEANUP(buffer_free) buffer word = {0};
        shell_quote(slice_of(path), &word);
        if (*unstored)
            terminal_notice("warning: the command can read keys that are not stored yet (%s); to store "
                            "them: stile secret import %s",
                            unstored, buffer_text(&word));
    }
    return STATUS_OK;
}
