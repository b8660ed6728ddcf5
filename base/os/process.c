#include "base/os/process.h"

#include <sys/prctl.h>
#include <unistd.h>

status process_find_program(file_path *out) {
    return realpath(PROCESS_OWN_PROGRAM, out->text) ? STATUS_OK
                                                    : failure_errno("cannot find stile's own program");
}

status process_find_archive_folder(file_path *out) {
    if (!*ARCHIVE_FOLDER)
        return STATUS_NOT_FOUND;
    file_path program;
    TRY(process_find_program(&program));
    file_path bin = file_path_parent(program.text);
    return file_path_format(out, "%s/%s", file_path_parent(bin.text).text, ARCHIVE_FOLDER);
}

status process_check_descriptors(void) {
    enum { LEAST = 24 };
    int limit = getdtablesize();
    return limit < LEAST ? failure(STATUS_SYSTEM, "stile may open only %d files; " MORE_DESCRIPTORS, limit)
                         : STATUS_OK;
}

void process_make_undumpable(void) {
    prctl(PR_SET_DUMPABLE, 0);
}

void process_set_name(const char *name) {
    prctl(PR_SET_NAME, name);
}

bool process_adopt_orphans(void) {
    return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

bool process_follow_parent(int signal_number) {
    return prctl(PR_SET_PDEATHSIG, signal_number) == 0;
}
