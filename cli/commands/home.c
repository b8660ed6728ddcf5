#include "cli/command.h"
#include "cli/log/view.h"
#include "cli/output.h"
#include "cli/run/from_inside.h"
#include "run/home/home_contents.h"

static json_t *to_array(const text_list *paths) {
    OWNED(json_decref) json_t *array = json_array();
    for (size_t i = 0; i < paths->count; i++)
        if (json_array_append_new(array, json_from_text(paths->items[i])))
            return NULL;
    return TAKE(array);
}

static void print_paths(const char *heading, const text_list *paths) {
    if (paths->count)
        output_line("%s", heading);
    for (size_t i = 0; i < paths->count; i++)
        output_line("  %s", paths->items[i]);
}

static status run(invocation *call) {
    TRY(from_inside_refuse("the private home is the owner's to look after"));
    CLEANUP(project_store_close) project_store store = PROJECT_STORE_NONE;
    CLEANUP(text_list_free) text_list written = {0}, masked = {0};
    uint64_t bytes = 0;
    status result = project_store_open(&call->home, false, &store);
    if (result != STATUS_NOT_FOUND) {
        TRY(result);
        TRY(home_contents_measure(&store, &bytes));
        TRY(home_contents_list(&store, (struct timespec){0}, &written));
        TRY(home_contents_list_masked(&store, NULL, (struct timespec){0}, &masked));
    }
    if (invocation_has(call, "json"))
        return output_json(json_pack("{so,sI,so,so}", "path", json_from_text(store.path.text), "bytes",
                                     (json_int_t)bytes, "written", to_array(&written), "masked",
                                     to_array(&masked)));
    CLEANUP(buffer_free) buffer size = {0};
    log_view_size(bytes, &size);
    output_line("%s holds %s", store.path.text, buffer_text(&size));
    print_paths("Written there, apart from caches:", &written);
    print_paths("Yours that it has its own version of:", &masked);
    return STATUS_OK;
}

const command command_home = {
    .name = "home",
    .group = GROUP_FILES,
    .summary = "Show where this project's private home is, and what is in it",
    .flags = (const flag[]){{"json", NULL, "print one JSON object", false}, {0}},
    .details = "Under `stile run`, what a command writes in your home folder goes there, and lasts from run "
               "to run.\n",
    .example = "stile home\n",
    .run = run,
};
