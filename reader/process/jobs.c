#include "reader/process/jobs.h"

#include "reader/process/agent_state_json.h"
#include "reader/process/dotenv.h"
#include "reader/process/foreign_list.h"
#include "reader/process/git_config.h"
#include "reader/process/jwt.h"
#include "reader/process/key_search.h"
#include "reader/process/line_diff.h"
#include "reader/process/login_json.h"
#include "reader/process/password_search.h"
#include "reader/process/project_parts.h"
#include "reader/process/repository_lines.h"
#include "reader/process/secret_parts.h"

static status read_env_file(const slice *fields, buffer *out) {
    CLEANUP(buffer_free) buffer text = {.ceiling = DOTENV_SIZE_MAX};
    CLEANUP(env_file_free) env_file file = {0};
    TRY(text_file_decode(fields[0], &text, &file.style));
    status parsed = dotenv_parse(buffer_view(&text), &file);
    TRY(parsed == STATUS_NO_MEMORY ? parsed : STATUS_OK);
    pack_number(out, 1, file.style.marked);
    pack_number(out, 1, file.style.crlf);
    pack_slice(out, buffer_view(&text));
    pack_slice(out, slice_of(parsed ? status_message() : ""));
    for (size_t i = 0; i < file.count; i++) {
        const dotenv_entry *each = &file.items[i];
        pack_slice(out, each->name);
        pack_slice(out, each->value);
        pack_number(out, 4, (uint64_t)(each->written.data - buffer_view(&text).data));
        pack_number(out, 4, each->written.length);
        pack_number(out, 4, each->line);
    }
    return STATUS_OK;
}

static status read_secret_parts(const slice *fields, buffer *out) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(text_file_decode(fields[0], &text, NULL));
    return secret_parts_find(buffer_view(&text), out);
}

static status read_project_parts(const slice *fields, buffer *out) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(text_file_decode(fields[0], &text, NULL));
    return project_parts_find(buffer_view(&text), out);
}

static status read_git_settings(const slice *fields, buffer *out) {
    return git_config_pack(fields[0], out);
}

static status read_difference(const slice *fields, buffer *out) {
    return line_diff_pack(fields[0], fields[1], out);
}

static status read_jwt(const slice *fields, buffer *out) {
    return jwt_pack_claims(fields[0], out);
}

static status read_login(const slice *fields, buffer *out) {
    return login_json_pack_tokens(fields[0], fields[1], out);
}

static status update_login(const slice *fields, buffer *out) {
    unpacker times = {.rest = fields[4]};
    oauth_tokens given = {fields[2], fields[3], .lifetime = (uint32_t)unpack_number(&times, 4)};
    return login_json_update(fields[0], fields[1], given,
                             (milliseconds)(unpack_number(&times, 8) % (1ULL << 47)), out);
}

static status disguise_login(const slice *fields, buffer *out) {
    return login_json_disguise(fields[0], fields[1], fields[2], fields[3], out);
}

static status narrow_agent_state(const slice *fields, buffer *out) {
    return agent_state_json_narrow(fields[0], fields[1], fields[2], out);
}

static status read_host_list(const slice *fields, buffer *out) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(text_file_decode(fields[0], &text, NULL));
    return foreign_list_read(buffer_view(&text), fields[1], out);
}

static status read_key_candidates(const slice *fields, buffer *out) {
    return key_search_pack(fields[0], fields[1], out);
}

static status read_passwords(const slice *fields, buffer *out) {
    return password_search_pack(fields[0], out);
}

static status read_repository_rules(const slice *fields, buffer *out) {
    return repository_lines_pack(fields[0], fields[1], out);
}

status reader_do_job(slice request, buffer *out) {
    static status (*const jobs[READ_JOBS])(const slice *fields, buffer *out) = {
        [READ_ENV_FILE] = read_env_file,
        [READ_SECRET_PARTS] = read_secret_parts,
        [READ_PROJECT_PARTS] = read_project_parts,
        [READ_GIT_SETTINGS] = read_git_settings,
        [READ_DIFFERENCE] = read_difference,
        [READ_JWT] = read_jwt,
        [READ_LOGIN] = read_login,
        [READ_LOGIN_UPDATE] = update_login,
        [READ_LOGIN_DISGUISE] = disguise_login,
        [READ_HOST_LIST] = read_host_list,
        [READ_AGENT_STATE] = narrow_agent_state,
        [READ_KEY_CANDIDATES] = read_key_candidates,
        [READ_PASSWORDS] = read_passwords,
        [READ_REPOSITORY_RULES] = read_repository_rules,
    };
    unpacker from = {.rest = request};
    uint64_t job = unpack_number(&from, 1);
    slice fields[READER_FIELDS_MAX] = {0};
    for (size_t i = 0; i < COUNT(fields) && from.rest.length; i++)
        fields[i] = unpack_slice(&from);
    if (job >= READ_JOBS || !unpack_is_done(&from))
        return failure(STATUS_SYSTEM, "the reader was sent a malformed request");
    TRY(jobs[job](fields, out));
    return buffer_status(out);
}
