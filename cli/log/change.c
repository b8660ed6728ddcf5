#include "cli/log/change.h"

#include "audit/audit_commands.h"
#include "audit/audit_format.h"
#include "audit/audit_rules.h"
#include "base/os/terminal.h"
#include "control/control_client.h"

static status append(const home *where, const secret_value *key, const char *event, const json_t *records) {
    file_path folder, path;
    TRY(file_path_format(&folder, "%s/log", where->state.text));
    TRY(audit_path(folder.text, AUDIT_COMMANDS, 1, &path));
    return records ? audit_commands_add(path.text, key, event, records) : failure_memory();
}

static void publish(const home *where, const secret_value *key, const char *event, const json_t *records) {
    if (append(where, key, event, records))
        terminal_notice("warning: the change was made, but not recorded: %s", status_message());
    control_reload_all(where);
}

void log_change_rules(const home *where, const char *event, slice rules, const char *file,
                      const char *reason) {
    if (!rules.length)
        return;
    OWNED(json_decref) json_t *records = json_array();
    while (rules.length)
        if (json_array_append_new(records,
                                  audit_rule_fields(slice_cut(&rules, '\n'), file, reason, "command")))
            json_decref(TAKE(records));
    publish(where, NULL, event, records);
}

void log_change_secret(const home *where, const vault *store, const char *name, const char *project) {
    const vault_contents *contents = vault_view(store);
    const secret *stored = secret_list_find(&contents->secrets, name, project);
    OWNED(json_decref) json_t *records = NULL;
    if (stored)
        records = json_pack("[{ss,ss*,so,so,sb}]", "name", name, "project", project, "pins",
                            secret_pins_to_json(stored), "places", secret_places_to_json(stored), "shared",
                            stored->shared);
    else
        records = json_pack("[{ss,ss*}]", "name", name, "project", project);
    publish(where, contents->audit_key, stored ? "secret_set" : "secret_removed", records);
}

void log_change_files(const home *where, const char *event, size_t count, const text_list *names,
                      const char *by) {
    OWNED(json_decref) json_t *paths = json_array();
    for (size_t i = 0; i < names->count; i++)
        if (json_array_append_new(paths, json_from_text(names->items[i])))
            json_decref(TAKE(paths));
    OWNED(json_decref)
    json_t *records = json_pack("[{so,sI,sO,ss}]", "project", json_from_text(where->project.text), "count",
                                (json_int_t)count, "paths", paths, "by", by);
    publish(where, NULL, event, records);
}

status log_change_vault(const home *where, const vault *store, const char *event, json_t *fields) {
    OWNED(json_decref) json_t *records = json_pack("[o]", fields);
    control_reload_all(where);
    status result = append(where, vault_view(store)->audit_key, event, records);
    return result ? failure(result, "cannot record %s in the audit log: %s", event, status_message())
                  : STATUS_OK;
}
