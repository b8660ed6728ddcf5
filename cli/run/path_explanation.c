#include "cli/run/path_explanation.h"

#include "cli/output.h"
#include "cli/run/from_inside.h"
#include "cli/run/planning.h"
#include "run/mounts/file_map.h"

#include <unistd.h>

bool path_explanation_suits(const char *operand) {
    slice rest = slice_of(operand), first = slice_cut(&rest, '/');
    return (*operand == '/' && operand[1] != '/') || slice_is(first, "~") ||
           (*operand == '.' && (slice_list_has(SLICE(".,.."), first) || access(operand, F_OK) == 0));
}

static status make_map(const home *where, buffer *out) {
    CLEANUP(rule_files_free) rule_files rules = {0};
    CLEANUP(planning_free) planning planned = PLANNING_NONE;
    TRY(rule_files_load(where, &rules));
    TRY(planning_make((file_plan_options){where, &rules, .command = (char *[]){NULL}}, &planned));
    file_layout layout = file_plan_get_layout(planned.files);
    file_map_write(layout.mounts, layout.holds, out);
    return buffer_status(out);
}

status path_explanation_print(const invocation *call, int *exit_code) {
    CLEANUP(buffer_free) buffer map = {0}, fix = {0};
    CLEANUP(path_walk_free) path_walk walk = {0};
    file_path path;
    TRY(file_path_make_absolute_typed(call->operands[0], &path));
    TRY(path_walk_follow(path.text, &walk));
    TRY(from_inside_a_run() ? file_read(FILE_MAP_PATH, &map) : make_map(&call->home, &map));
    file_verdict given = file_map_judge(buffer_view(&map), walk.real.text);
    // Outside, a path that exists is the owner's. Inside, it is the command's.
    if (given.if_own && (walk.kind != PATH_ABSENT) == from_inside_a_run())
        given = *given.if_own;
    bool has_fix = file_map_advise(&given, walk.real.text, &fix);
    *exit_code = given.is_writable ? EXIT_SUCCESS : EXIT_FAILURE;
    if (invocation_has(call, "json"))
        return output_json(json_pack("{so,ss,ss,so}", "path", json_from_text(walk.real.text), "access",
                                     given.access, "cause", given.cause, "fix",
                                     json_from_text(has_fix ? buffer_text(&fix) : NULL)));
    output_line("%s: %s", given.access, walk.real.text);
    output_line("  %s", given.cause);
    if (has_fix)
        output_line("  to %s, from the next run on, the owner can run: %s",
                    given.is_writable ? "write the real one" : "allow it", buffer_text(&fix));
    return STATUS_OK;
}
