#include "cli/boundary.h"

#include "base/os/terminal.h"
#include "vault/store/vault.h"

status boundary_load(const home *where, boundary *out) {
    TRY(rule_files_load(where, &out->files));
    OWNED(vault_close) vault *opened = NULL;
    status result = vault_open(where, VAULT_EXISTING, &opened);
    if (result == STATUS_OK)
        return vault_secrets_for(opened, where->project.text, &out->secrets);
    if (result != STATUS_NOT_FOUND)
        terminal_notice("pins are left out: %s", status_message());
    return STATUS_OK;
}

static const secret *find_pinned(const boundary *self, const authority *to) {
    for (size_t i = 0; i < self->secrets.count; i++)
        if (secret_is_pinned_to(&self->secrets.items[i], to))
            return &self->secrets.items[i];
    return NULL;
}

judge_query boundary_query(const boundary *self, const authority *to) {
    return (judge_query){.to = to, .pinned = find_pinned(self, to) != NULL, .now = clock_wall()};
}

void boundary_describe_inspection(const boundary *self, const authority *to, const rule_decision *result,
                                  buffer *out) {
    const secret *pinned = find_pinned(self, to);
    const rule *by = result->inspection_rule;
    if (pinned)
        buffer_printf(out, "the secret %s is pinned to it", pinned->name);
    else if (by)
        buffer_printf(out, "`%s` (%s:%u) %s", by->text, by->source, by->line,
                      result->inspection == INSPECTION_SCOPED ? "has methods or a path" : "says so");
    else
        buffer_put_text(out, result->inspection == INSPECTION_GUARD ? "the rules have a `guard` line"
                                                                    : "the rules say `inspect all`");
}

void boundary_free(boundary *self) {
    rule_files_free(&self->files);
    secret_list_free(&self->secrets);
}
