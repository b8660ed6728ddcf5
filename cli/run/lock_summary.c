#include "cli/run/lock_summary.h"

#include "base/os/terminal.h"
#include "run/mounts/file_map.h"

enum { NAMED_MAX = 8 };

// A folder above something that is shown, such as ~/.config, is there inside too.
static bool leads_to_a_mount(const mounts *table, const char *real) {
    for (const mount_entry *each = table->items; each < table->items + table->count; each++)
        if (mount_get_view(each) != VIEW_HIDDEN && path_is_within(each->path, real))
            return true;
    return false;
}

static void tell_if_locked(const mounts *table, slice map, slice word, text_list *told) {
    file_path typed, path, real;
    if (!slice_contains(word, '/') || file_path_format(&typed, "%.*s", SLICE_ARGS(word)) ||
        file_path_make_absolute_typed(typed.text, &path) || !realpath(path.text, real.text) ||
        text_list_has(told, real.text) || leads_to_a_mount(table, real.text))
        return;
    file_verdict given = file_map_judge(map, real.text);
    CLEANUP(buffer_free) buffer fix = {0};
    if (!given.is_locked || !file_map_advise(&given, real.text, &fix))
        return;
    terminal_notice("the command names %s, which is locked away; to show it: %s", real.text,
                    buffer_text(&fix));
    text_list_add(told, slice_of(real.text));
}

void lock_summary_print(file_plan *files, char *const *command, bool has_failed) {
    file_layout layout = files ? file_plan_get_layout(files) : (file_layout){0};
    if (!layout.is_locked)
        return;
    CLEANUP(buffer_free) buffer map = {0};
    CLEANUP(text_list_free) text_list told = {0};
    file_map_write(layout.mounts, layout.holds, &map);
    // An argument may be a script or a prompt.
    for (; *command; command++)
        for (const char *rest = *command; *rest && told.count < NAMED_MAX;) {
            size_t length = strcspn(rest, " \t\n;=<>|&()'\"`,");
            tell_if_locked(layout.mounts, buffer_view(&map), (slice){rest, length}, &told);
            rest += length + (rest[length] != '\0');
        }
    if (has_failed && !told.count)
        terminal_notice(
            "if the command missed a file of yours, that may be locked away: `stile explain PATH` "
            "says, and `stile read PATH --project` shows it");
}
