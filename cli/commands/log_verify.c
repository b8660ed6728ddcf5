#include "cli/command.h"
#include "cli/log_reader.h"
#include "cli/output.h"
#include "proxy/keeper/audit_format.h"
#include "vault/vault.h"

static void release(void *chain) {
    audit_chain_free(chain);
}

static status check(const log_line *line, const secret_value *key) {
    audit_chain *chain = *line->context;
    if (!chain)
        TRY(audit_chain_new(key, &chain));
    *line->context = chain;
    if (audit_chain_check(chain, line->text))
        return STATUS_OK;
    return failure(STATUS_REFUSED, "%s:%zu: this record was changed, or one before it was removed or moved",
                   line->path, line->number);
}

static status run(invocation *call) {
    OWNED(log_reader_close) log_reader *reader = NULL;
    OWNED(vault_close) vault *opened = NULL;
    TRY(log_reader_open(&call->home, release, &reader));
    size_t count = 0;
    log_line line;
    status result = STATUS_OK;
    for (; (result = log_reader_next(reader, &line)) == STATUS_OK; count++) {
        if (!opened)
            TRY(vault_open(&call->home, VAULT_EXISTING, &opened));
        TRY(check(&line, vault_view(opened)->audit_key));
    }
    if (result != STATUS_WAITING)
        return result;
    output_line("%zu records, all as they were written", count);
    return STATUS_OK;
}

const command command_log_verify = {
    .name = "log verify",
    .group = GROUP_RECORDS,
    .summary = "Check that the audit log has not been altered",
    .details =
        "Exits 1, and names the first bad record, if one was changed, removed or moved. It cannot tell that\n"
        "the end of a session's log, or the whole of one, was removed.\n",
    .example = "stile log verify\n",
    .run = run,
};
