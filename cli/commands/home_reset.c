#include "base/os/path_walk.h"
#include "base/os/prompt.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/run/from_inside.h"
#include "run/home/home_contents.h"

#include <stdio.h>

static status confirm(const project_store *store) {
    CLEANUP(text_list_free) text_list written = {0};
    TRY(home_contents_list(store, (struct timespec){0}, &written));
    if (!written.count)
        return STATUS_OK;
    output_line("These are not caches, and may hold work that is nowhere else:");
    for (size_t i = 0; i < written.count; i++)
        output_line("  %s", written.items[i]);
    return fflush(stdout) == 0 && prompt_agrees("Delete the private home's version of them? [y/N] ")
               ? STATUS_OK
               : failure(STATUS_REFUSED,
                         "nothing was deleted; to delete them without being asked, pass --yes");
}

static status remove_one(const project_store *store, const char *typed) {
    file_path path;
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(file_path_make_absolute_typed(typed, &path));
    TRY(path_walk_follow(path.text, &walk));
    TRY(home_contents_remove(store, walk.real.text));
    output_line("the command sees your own %s again", walk.real.text);
    return STATUS_OK;
}

static status lock_if_unused(const project_store *store, int *lock) {
    TRY(project_store_lock(store, LOCK_TO_START, lock));
    return project_store_is_in_use(store)
               ? failure(STATUS_REFUSED, "a run of this project is using the private home; end it first")
               : STATUS_OK;
}

static status run(invocation *call) {
    TRY(from_inside_refuse("the private home is the owner's to look after"));
    CLEANUP(project_store_close) project_store store = PROJECT_STORE_NONE;
    CLEANUP(descriptor_close) int lock = -1;
    TRY(project_store_open(&call->home, true, &store));
    TRY(lock_if_unused(&store, &lock));
    for (char **each = call->operands; *each; each++)
        TRY(remove_one(&store, *each));
    if (call->operand_count)
        return STATUS_OK;
    TRY(invocation_has(call, "yes") ? STATUS_OK : confirm(&store));
    TRY(home_contents_remove_all(&store));
    output_line("the private home is empty");
    return STATUS_OK;
}

const command command_home_reset = {
    .name = "home reset",
    .group = GROUP_FILES,
    .summary = "Empty this project's private home",
    .operands = "[PATH...]",
    .most_operands = SIZE_MAX,
    .flags = (const flag[]){{"yes", NULL, "do not ask", false}, {0}},
    .details =
        "It lists what is not a cache, and asks. With paths, it deletes the private version of those alone,\n"
        "without asking. Held changes stay.\n",
    .example = "stile home reset\nstile home reset ~/.gitconfig\n",
    .run = run,
};
