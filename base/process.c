#include "base/process.h"

#include <sys/prctl.h>

void process_make_undumpable(void) {
    prctl(PR_SET_DUMPABLE, 0);
}

void process_set_name(const char *name) {
    prctl(PR_SET_NAME, name);
}

bool process_follow_parent(int signal_number) {
    return prctl(PR_SET_PDEATHSIG, signal_number) == 0;
}
