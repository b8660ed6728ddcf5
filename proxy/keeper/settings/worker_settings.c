#include "proxy/keeper/settings/worker_settings.h"

#include "config/system_files.h"
#include "proxy/channel/settings.h"

status worker_settings_pack(const rule_files *rules, const secret_table *secrets,
                            const guarded_files *guarded, const exception_list *answers, buffer *out) {
    const policy_settings *chosen = policy_get_settings(rules->policy);
    CLEANUP(buffer_free) buffer lines = {0}, exceptions = {0}, values = {0}, parts = {0};
    CLEANUP(buffer_free) buffer hosts = {.ceiling = 16 << 20}, servers = {0}, clients = {0};
    OWNED(json_decref) json_t *array = NULL;
    TRY(secret_list_to_json(&secrets->in_use, &array));
    TRY(json_write(array, &values));
    policy_pack(rules->policy, &lines);
    TRY(buffer_status(&lines));
    exceptions_pack(answers, &exceptions);
    TRY(buffer_status(&exceptions));
    guarded_files_pack(guarded, &parts);
    TRY(buffer_status(&parts));
    system_dns_servers(chosen, &servers);
    TRY(buffer_status(&servers));
    TRY(client_table_pack(&secrets->clients, &secrets->in_use, chosen->upstream.secret, &clients));
    if (file_read(SYSTEM_HOSTS, &hosts))
        buffer_clear(&hosts);
    settings_pack(&(settings){.rules = buffer_view(&lines),
                              .exceptions = buffer_view(&exceptions),
                              .secrets = buffer_view(&values),
                              .guarded = buffer_view(&parts),
                              .trusted = buffer_view(&rules->trusted),
                              .hosts = buffer_view(&hosts),
                              .dns_servers = buffer_view(&servers),
                              .ca_certificate = slice_of(vault_view(secrets->vault)->ca_certificate),
                              .certificate = buffer_view(&rules->certificate),
                              .clients = buffer_view(&clients),
                              .learning = secrets->privacy && secrets->privacy->learning},
                  out);
    return buffer_status(out);
}

status worker_settings_pack_rules(const rule_files *rules, const client_table *clients, buffer *out) {
    for (size_t i = 0; i <= clients->count; i++) {
        CLEANUP(buffer_free) buffer lines = {0};
        policy_pack(i ? clients->items[i - 1].policy : rules->policy, &lines);
        TRY(buffer_status(&lines));
        pack_slice(out, buffer_view(&lines));
    }
    return buffer_status(out);
}
