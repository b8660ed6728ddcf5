#include "audit/log_check.h"
#include "cli/command.h"
#include "cli/output.h"
#include "vault/store/vault.h"

static void release(void *check) {
    log_check_free(check);
}

static status check_all(const home *where, log_reader *reader, log_tally *tally) {
    OWNED(vault_close) vault *opened = NULL;
    log_line line;
    status result = STATUS_OK;
    while ((result = log_reader_next(reader, &line)) == STATUS_OK) {
        if (!opened && log_check_needs_key(&line))
            TRY(vault_open(where, VAULT_EXISTING, &opened));
        log_check *check = *line.context;
        if (!check)
            TRY(log_check_new(tally, &check));
        *line.context = check;
        TRY(log_check_line(check, &line, opened ? vault_view(opened)->audit_key : NULL));
    }
    size_t cursor = 0;
    for (log_check *check = NULL;
         result == STATUS_WAITING && (check = log_reader_next_context(reader, &cursor));)
        log_check_finish(check);
    return result == STATUS_WAITING ? STATUS_OK : result;
}

static status run(invocation *call) {
    log_tally tally = {0};
    OWNED(log_reader_close) log_reader *reader = NULL;
    TRY(log_reader_open(&call->home, release, &reader));
    TRY(check_all(&call->home, reader, &tally));
    if (tally.faults)
        return failure(STATUS_REFUSED, "the log is not as it was written; records found intact: %zu",
                       tally.intact);
    output_line("%zu records, all as they were written", tally.intact);
    if (tally.unsealed)
        output_line("changes of rules that cannot be checked until a proxy has run and sealed them: %zu",
                    tally.unsealed);
    return STATUS_OK;
}

const command command_log_verify = {
    .name = "log verify",
    .group = GROUP_RECORDS,
    .summary = "Check that the audit log has not been altered",
    .details =
        "Exits 1, and names the first bad record, if one was changed, removed or reordered. It cannot tell\n"
        "that the end of a session's log, or the whole of one, was removed.\n",
    .example = "stile log verify\n",
    .run = run,
};
