// Chooses the role that this process runs in. cmake/roles.cmake says what each may call.
#include "proxy/worker/main.h"
#include "approver/notifier/notifier.h"
#include "base/json.h"
#include "base/os/process.h"
#include "cli/command_main.h"
#include "pac/job.h"
#include "proxy/channel/channel.h"
#include "proxy/channel/ssh_request.h"
#include "reader/process/main.h"
#include "reader/reader.h"
#include "run/inside/inside_main.h"
#include "signer/main.h"

#include <unistd.h>

int main(int argc, char **argv) {
    // Most commands hold the vault's key: keep it out of core dumps and away from other processes
    // of this user.
    process_make_undumpable();
    json_wipe_on_free();
    if (argc == 1 && strcmp(argv[0], WORKER_NAME) == 0)
        return worker_main();
    if (argc == 1 && strcmp(argv[0], PAC_PROCESS_NAME) == 0)
        _exit(pac_job_main());
    if (argc == 1 && strcmp(argv[0], READER_NAME) == 0)
        _exit(reader_main(false));
    if (argc == 1 && strcmp(argv[0], READER_OF_RULES_NAME) == 0)
        _exit(reader_main(true));
    if (argc == 1 && strcmp(argv[0], SIGNER_NAME) == 0)
        _exit(signer_main());
    if (argc > 1 && strcmp(argv[1], JOB_INSIDE_FLAG) == 0)
        _exit(inside_main(argv + 2));
    if (argc == NOTIFIER_WORD_COUNT && strcmp(argv[0], NOTIFIER_NAME) == 0)
        return notifier_main(argv);
    return command_main(argv + (argc > 0));
}
