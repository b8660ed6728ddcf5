#include "cli/changes/offer.h"

#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "cli/changes/selection.h"

#include <stdio.h>
#include <unistd.h>

enum { LISTED_MAX = 12, SHOWN_SIZE_MAX = 16 << 10 };

// Nobody reads more than that at a prompt.
static bool are_few(const changes *held) {
    off_t bytes = 0;
    for (size_t i = 0; i < held->count; i++) {
        tree_path copy = held_path_at(held->items[i].held, VERSION_COPY, held->items[i].within);
        struct stat about;
        tree_path_examine(&copy, &about);
        bytes += about.st_size;
    }
    return held->count <= LISTED_MAX && bytes <= SHOWN_SIZE_MAX;
}

// Another run may have made more changes during the question. Those were not shown, so they are not applied.
static status apply_shown(const home *where, const project_store *store, const text_list *shown) {
    CLEANUP(changes_free) changes held = CHANGES_NONE;
    CLEANUP(buffer_free) buffer applied = {0};
    TRY(changes_load(store, &held));
    size_t kept = 0, failed = 0;
    for (size_t i = 0; i < held.count; i++)
        if (text_list_has(shown, held.items[i].path))
            held.items[kept++] = held.items[i];
    held.count = kept;
    TRY(changes_apply(where, &held, &applied, &failed));
    terminal_notice("applied %zu of %zu", kept - failed, shown->count);
    return STATUS_OK;
}

status changes_offer(const home *where, const project_store *store) {
    CLEANUP(changes_free) changes held = CHANGES_NONE;
    CLEANUP(buffer_free) buffer text = {0};
    CLEANUP(text_list_free) text_list shown = {0};
    TRY(changes_load(store, &held));
    if (!held.count)
        return STATUS_OK;
    bool asks = isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && are_few(&held);
    TRY(asks ? changes_describe(where, &held, &text) : changes_list(where, &held, LISTED_MAX, &text));
    for (size_t i = 0; i < held.count && asks; i++)
        text_list_add(&shown, slice_of(held.items[i].path));
    changes_free(&held);
    terminal_notice("these changes are held, and your own tools do not see them yet:");
    (void)fputs(buffer_text(&text), stderr);
    if (asks && prompt_agrees("Apply them? [y/N] "))
        return apply_shown(where, store, &shown);
    terminal_notice(
        "they are kept; see `stile changes diff`, then `stile changes apply` or `stile changes discard`");
    return STATUS_OK;
}
