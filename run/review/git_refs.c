#include "run/review/git_refs.h"

void packed_refs_free(packed_refs *self) {
    buffer_free(&self->text);
    table_free(&self->ids);
}

// Each line is an id, a blank and a name.
static status load(packed_refs *self, int host, const char *repository) {
    packed_refs_free(self);
    *self = (packed_refs){.text.ceiling = 1 << 30};
    tree_path file = tree_path_format(host, "%s/packed-refs", repository);
    TRY(file_path_format(&self->repository, "%s", repository));
    tree_path_examine(&file, &self->about);
    TRY(S_ISREG(self->about.st_mode) ? tree_path_read(&file, &self->text) : STATUS_OK);
    char *start = buffer_edit(&self->text);
    for (slice rest = buffer_view(&self->text); rest.length;) {
        slice name = slice_cut(&rest, '\n'), id = slice_cut(&name, ' ');
        TRY(name.length ? table_put(&self->ids, name, start + (id.data - start)) : STATUS_OK);
    }
    return STATUS_OK;
}

status packed_refs_find(packed_refs *self, int host, const char *repository, const char *path,
                        file_state *out) {
    TRY(strcmp(self->repository.text, repository) == 0 ? STATUS_OK : load(self, host, repository));
    const char *id = table_get(&self->ids, slice_of(path + strlen(repository) + 1));
    *out = (file_state){0};
    return id ? file_state_of_text(
                    slice_of(tree_path_format(-1, "%.*s\n", (int)strcspn(id, " "), id).path.text), out)
              : STATUS_OK;
}

bool git_is_a_ref(const char *repository, const char *path) {
    return slice_starts_with(slice_of(path + strlen(repository)), SLICE("/refs/"));
}

bool git_find_branch(int host, const char *repository, const char *head, file_path *out) {
    tree_path file = tree_path_format(host, "%s", head);
    CLEANUP(buffer_free) buffer text = {.ceiling = PATH_MAX};
    slice named = tree_path_read(&file, &text) ? SLICE("") : slice_without_line_end(buffer_view(&text));
    return slice_skip(&named, SLICE("ref: refs/heads/")) && named.length &&
           !slice_starts_with(named, SLICE(".")) && slice_find(named, SLICE("/.")) == SLICE_NOWHERE &&
           !file_path_format(out, "%s/refs/heads/%.*s", repository, SLICE_ARGS(named));
}

typedef struct {
    const char *folder;
    text_list *out;
} head_search;

static status add_head(void *context, const tree_entry *entry) {
    const head_search *self = context;
    if (*entry->path)
        text_list_printf(self->out, "%s%s/HEAD", self->folder, entry->path);
    return *entry->path ? STATUS_WAITING : STATUS_OK;
}

status git_list_heads(int host, const char *repository, text_list *out) {
    tree_path records = tree_path_format(host, "%s/worktrees", repository);
    text_list_printf(out, "%s/HEAD", repository);
    TRY(tree_path_walk(&records, add_head, &(head_search){records.path.text, out}));
    return text_list_status(out);
}
