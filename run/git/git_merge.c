#include "run/git/git_merge.h"

#include "base/encoding.h"
#include "run/git/git_history.h"
#include "run/git/git_view.h"
#include "run/review/git_records.h"

static status ask_of_index(const project_store *store, const review *commands, const char *repository,
                           const char *index, slice words, slice input, buffer *out) {
    file_path checkout = file_path_parent(index);
    return git_view_ask(&(git_view){store, commands, repository, checkout.text}, words, input, out);
}

#define LIST_ENTRIES SLICE("ls-files\0--stage\0-v\0-z\0")

status git_merge_digest_index(const project_store *store, const review *commands, const char *repository,
                              const char *index, buffer *out) {
    CLEANUP(buffer_free) buffer entries = {0};
    TRY(ask_of_index(store, commands, repository, index, LIST_ENTRIES, SLICE(""), &entries));
    return hex_encode_sha256(buffer_view(&entries), out);
}

static bool has_same_entries(const review *held, const review_change *index) {
    CLEANUP(buffer_free) buffer owners = {0}, commands = {0};
    return !git_merge_digest_index(held->store, NULL, index->repository, index->path, &owners) &&
           !git_merge_digest_index(held->store, held, index->repository, index->path, &commands) &&
           slice_equal(buffer_view(&owners), buffer_view(&commands));
}

// Whether the command's index has all that the owner has staged. Each of those is a record of the form
// ":MODE MODE ID ID STATUS", and then its path. An entry is "TAG MODE ID STAGE", a tab, and its path.
static bool has_all_staged(const review *held, const review_change *index) {
    CLEANUP(buffer_free) buffer staged = {0}, entries = {0}, wanted = {0};
    if (ask_of_index(held->store, NULL, index->repository, index->path,
                     SLICE("diff\0--cached\0--raw\0--no-abbrev\0--no-renames\0-z\0"), SLICE(""), &staged) ||
        (buffer_length(&staged) &&
         ask_of_index(held->store, held, index->repository, index->path, LIST_ENTRIES, SLICE(""), &entries)))
        return false;
    for (slice rest = buffer_view(&staged); rest.length;) {
        slice record = slice_cut(&rest, '\0'), path = slice_cut(&rest, '\0'), words[5];
        for (size_t i = 0; i < COUNT(words); i++)
            words[i] = slice_next_word(&record);
        bool is_removal = slice_is(words[4], "D");
        buffer_clear(&wanted);
        if (!is_removal)
            buffer_printf(&wanted, "%.*s %.*s 0", SLICE_ARGS(words[1]), SLICE_ARGS(words[3]));
        buffer_printf(&wanted, "\t%.*s%c", SLICE_ARGS(path), '\0');
        if ((slice_find(buffer_view(&entries), buffer_view(&wanted)) == SLICE_NOWHERE) != is_removal)
            return false;
    }
    return true;
}

// Where the command has only staged, and the owner has staged or committed too, the owner's index stays.
static void settle_index(const review *held, review_changes *found, review_change *index) {
    bool is_alone = true, has_moved = false;
    for (const review_change *each = found->items; each < found->items + found->count; each++) {
        if (!git_record_is_of(each, index->repository))
            continue;
        is_alone &= each->role != GIT_POINTER || git_record_yields(each->path, each->role);
        has_moved |= each->role == GIT_WATCHED && each->conflicts;
    }
    if (index->conflicts && !has_moved && has_all_staged(held, index))
        index->conflicts = false;
    if (is_alone && (index->conflicts || has_moved ||
                     (index->shown_stamp != index->stamp && has_same_entries(held, index))))
        index->role = GIT_DROPPED;
}

void git_merge_settle(const review *held, review_changes *found) {
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        if (item->role == GIT_INDEX && item->before && item->after)
            settle_index(held, found, item);
        if (item->conflicts && (item->role == GIT_OBJECT || git_record_yields(item->path, item->role))) {
            item->conflicts = false;
            item->role = S_ISDIR(item->before) || S_ISDIR(item->after) ? item->role : GIT_DROPPED;
        }
    }
}

status git_merge_check(const review *held, const review_changes *found, const char *repository,
                       bool has_pointers) {
    if (!git_records_owner_has(held, repository))
        return STATUS_OK;
    bool has_objects = false, has_more = false;
    for (const review_change *each = found->items; each < found->items + found->count; each++) {
        if (!git_record_is_of(each, repository))
            continue;
        tree_path lock = tree_path_format(held->store->host, "%s.lock", each->path);
        if (each->role != GIT_OBJECT && tree_path_is_leaf(&lock))
            return failure(STATUS_REFUSED, "git has locked %s; wait for it, or remove that file",
                           lock.path.text);
        has_objects |= each->role == GIT_OBJECT;
        has_more |= each->role == GIT_POINTER || each->role == GIT_INDEX;
    }
    if (!git_records_command_has(held, found, repository))
        return STATUS_OK;
    git_view commands = {held->store, held, .repository = repository};
    status result = has_objects ? git_view_check_objects(&commands) : STATUS_OK;
    result = result || !has_more || !has_pointers ? result : git_history_check(&commands);
    return result ? failure(result,
                            "your repository might not be whole: %s; mend it under `stile run --review`, or "
                            "discard it",
                            status_message())
                  : STATUS_OK;
}
