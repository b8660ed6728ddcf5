// What the reader and the PAC download parse. Each target gives its input to the parser, whose records the
// side that asks must accept. It then gives the input to that side as records, as a parser that was taken
// over could.
#include "tests/fuzz/fuzz.h"

#include "base/encoding.h"
#include "cli/run/masking.h"
#include "config/import/overrides.h"
#include "config/import/rule_import.h"
#include "pac/response.h"
#include "reader/difference.h"
#include "reader/env_file.h"
#include "reader/file_secrets.h"
#include "reader/git_settings.h"
#include "reader/jwt_claims.h"
#include "reader/key_candidates.h"
#include "reader/passwords.h"
#include "reader/process/jobs.h"
#include "reader/repository_rules.h"

// False if the parser refuses the input.
static bool do_job(reader_job job, const slice *fields, size_t count, buffer *records) {
    CLEANUP(buffer_free) buffer request = {0};
    pack_number(&request, 1, job);
    for (size_t i = 0; i < count; i++)
        pack_slice(&request, fields[i]);
    status result = reader_do_job(buffer_view(&request), records);
    REQUIRE(result != STATUS_SYSTEM && result != STATUS_NO_MEMORY);
    return result == STATUS_OK;
}

// A sound reader's answer must pass the checks.
static void find_passwords(const env_file *file) {
    CLEANUP(buffer_free) buffer variables = {0}, records = {0};
    CLEANUP(password_list_free) password_list found = {0};
    for (size_t i = 0; i < file->count; i++) {
        pack_slice(&variables, file->items[i].name);
        pack_slice(&variables, file->items[i].value);
    }
    REQUIRE(do_job(READ_PASSWORDS, (slice[]){buffer_view(&variables)}, 1, &records));
    REQUIRE(!passwords_unpack(buffer_view(&records), file->count, &found));
}

static bool unpack_env_file(slice records) {
    CLEANUP(env_file_free) env_file file = {0};
    if (env_file_unpack(records, &file))
        return false;
    const char *done = file.text.data;
    for (size_t i = 0; i < file.count; i++) { // masking relies on this
        slice written = file.items[i].written;
        REQUIRE(written.data >= done && written.data + written.length <= file.text.data + file.text.length);
        done = written.data + written.length;
    }
    CLEANUP(buffer_free) buffer masked = {0};
    buffer unstored[KEY_USES] = {0};
    masking secrets = {credentials_secrets(fuzz_secrets()), &(secret_list){0}, "/p"};
    REQUIRE(!masking_env_file(&secrets, SLICE("/p/.env"), &file, &masked, unstored));
    for (size_t i = 0; i < KEY_USES; i++)
        buffer_free(&unstored[i]);
    REQUIRE(!fuzz_has_planted(buffer_view(&masked)));
    find_passwords(&file);
    return true;
}

void fuzz_env_file(slice input) {
    CLEANUP(buffer_free) buffer records = {0};
    REQUIRE(!do_job(READ_ENV_FILE, &input, 1, &records) || unpack_env_file(buffer_view(&records)));
    unpack_env_file(input);
    CLEANUP(password_list_free) password_list forged = {0};
    REQUIRE(passwords_unpack(input, 4, &forged) != STATUS_NO_MEMORY);
}

// The input is tried in each format.
void fuzz_settings_keys(slice input) {
    for (slice paths = SLICE("a.json a.toml a.yml .env"), path; (path = slice_next_word(&paths)).length;) {
        CLEANUP(buffer_free) buffer records = {0};
        CLEANUP(key_candidates_free) key_candidates found = {0};
        REQUIRE(!do_job(READ_KEY_CANDIDATES, (slice[]){path, input}, 2, &records) ||
                !key_candidates_unpack(input, buffer_view(&records), &found));
    }
    CLEANUP(key_candidates_free) key_candidates forged = {0};
    REQUIRE(key_candidates_unpack(SLICE("0123456789"), input, &forged) != STATUS_NO_MEMORY);
}

// Private keys too.
void fuzz_guarded_file(slice input) {
    CLEANUP(buffer_free) buffer records = {0};
    for (reader_job job = READ_SECRET_PARTS; job <= READ_PROJECT_PARTS; job++, buffer_clear(&records))
        REQUIRE(!do_job(job, &input, 1, &records) || !file_secrets_check(buffer_view(&records)));
    REQUIRE(file_secrets_check(input) != STATUS_NO_MEMORY);
}

// A line with a backslash may go on in the next, where the search does not follow it.
static bool plainly_has_login(slice text, const git_setting *each) {
    slice url = each->value, before = slice_head(text, (size_t)(each->line.data - text.data));
    bool is_plain = slice_ends_with(before, SLICE("\n")) && !slice_contains(each->line, '\\') &&
                    slice_starts_with(each->line, SLICE("url=https://"));
    return git_setting_is(each, "http", "extraHeader") ||
           (is_plain && slice_contains(slice_next_word(&url), '@'));
}

// With every key written again, the text has the same settings. The search for a login misses no plain one.
void fuzz_git_settings(slice input) {
    CLEANUP(git_settings_free) git_settings parsed = {0}, again = {0}, forged = {0}, none = {0};
    CLEANUP(buffer_free) buffer written = {0};
    REQUIRE(do_job(READ_GIT_SETTINGS, &input, 1, &parsed.records) && !git_settings_unpack(&parsed, input));
    REQUIRE(!git_settings_rewrite(&none, &parsed, &parsed.by_key, &written));
    slice text = buffer_view(&written);
    REQUIRE(do_job(READ_GIT_SETTINGS, &text, 1, &again.records) && !git_settings_unpack(&again, text));
    REQUIRE(again.count == parsed.count);
    for (size_t i = 0; i < parsed.count; i++)
        REQUIRE(slice_contains(parsed.items[i].subsection, '\n') ||
                git_settings_agree(&parsed, &again, parsed.items[i].key));
    bool may_have_login = git_settings_may_have_login(input);
    for (size_t i = 0; i < parsed.count; i++)
        REQUIRE(may_have_login || !plainly_has_login(input, &parsed.items[i]));
    buffer_put(&forged.records, input);
    if (git_settings_unpack(&forged, input) == STATUS_OK)
        REQUIRE(!git_settings_rewrite(&forged, &parsed, &forged.by_key, &written));
}

// The input is two texts with a NUL between them. What is shown of them has no control but tabs and line
// ends.
void fuzz_difference(slice input) {
    slice after = input, before = slice_cut(&after, '\0');
    CLEANUP(buffer_free) buffer marks = {0}, shown = {0};
    REQUIRE(do_job(READ_DIFFERENCE, (slice[]){before, after}, 2, &marks));
    REQUIRE(!difference_follow(buffer_view(&marks), before, after, &shown));
    REQUIRE(slice_equal(before, after) == !buffer_length(&shown) &&
            !slice_contains(buffer_view(&shown), '\x1b'));
    buffer_clear(&shown);
    REQUIRE(difference_follow(before, before, after, &shown) || slice_equal(before, after) ||
            buffer_length(&shown));
}

// False if the records are refused. No claim that is kept holds a secret's value.
static bool unpack_claims(slice records, buffer *object) {
    secret planted = {0};
    REQUIRE(!secret_value_new(SLICE(PLANTED), &planted.value));
    buffer_put_text(object, "{\"exp\":0");
    status result = jwt_claims_unpack(records, &(secret_list){&planted, 1}, object);
    buffer_put_byte(object, '}');
    secret_free(&planted);
    REQUIRE(result || !fuzz_has_planted(buffer_view(object)));
    return result == STATUS_OK;
}

// The input is tried as a token, and as the claims of one.
void fuzz_jwt(slice input) {
    CLEANUP(buffer_free) buffer wrapped = {0}, forged = {0};
    buffer_put_text(&wrapped, "eyJhbGciOiJub25lIn0."); // {"alg":"none"}
    base64_encode(input, BASE64_URL, &wrapped);
    slice tokens[] = {input, buffer_view(&wrapped)};
    for (size_t i = 0; i < COUNT(tokens); i++) {
        CLEANUP(buffer_free) buffer records = {0}, object = {0};
        OWNED(json_decref) json_t *claims = NULL;
        REQUIRE(do_job(READ_JWT, &tokens[i], 1, &records));
        REQUIRE(!buffer_length(&records) || (unpack_claims(buffer_view(&records), &object) &&
                                             !json_parse(buffer_view(&object), &claims)));
    }
    unpack_claims(input, &forged);
}

static bool has_tokens(slice name, slice file, slice access, slice refresh) {
    CLEANUP(buffer_free) buffer records = {0};
    REQUIRE(do_job(READ_LOGIN, (slice[]){name, file}, 2, &records));
    unpacker fields = {.rest = buffer_view(&records)};
    return slice_equal(unpack_slice(&fields), access) && slice_equal(unpack_slice(&fields), refresh);
}

// A file that has a login holds the new tokens after an update, and the stand-ins in a confined agent's copy.
void fuzz_login(slice input) {
    for (slice names = SLICE("CLAUDE_LOGIN CODEX_LOGIN GEMINI_LOGIN"), name;
         (name = slice_next_word(&names)).length;) {
        CLEANUP(buffer_free) buffer tokens = {0}, updated = {0}, disguised = {0};
        slice fields[] = {name, input, SLICE("access"), SLICE("refresh"), slice_head(input, 12)};
        if (!do_job(READ_LOGIN, fields, 2, &tokens) || has_tokens(name, input, SLICE(""), SLICE("")))
            continue;
        REQUIRE(do_job(READ_LOGIN_UPDATE, fields, 5, &updated) &&
                has_tokens(name, buffer_view(&updated), fields[2], fields[3]));
        REQUIRE(do_job(READ_LOGIN_DISGUISE, fields, 4, &disguised) &&
                has_tokens(name, buffer_view(&disguised), fields[2], fields[3]));
    }
}

// What is left is JSON with no other project, and nothing more can be taken out of it.
void fuzz_agent_state(slice input) {
    CLEANUP(buffer_free) buffer once = {0}, twice = {0};
    OWNED(json_decref) json_t *file = NULL;
    if (!do_job(READ_AGENT_STATE, (slice[]){input, SLICE("/a/b"), SLICE("/c")}, 3, &once))
        return;
    REQUIRE(!json_parse(buffer_view(&once), &file) &&
            !json_object_get(json_object_get(file, "projects"), "/a/bc"));
    REQUIRE(do_job(READ_AGENT_STATE, (slice[]){buffer_view(&once), SLICE("/a/b"), SLICE("/c")}, 3, &twice));
    REQUIRE(slice_equal(buffer_view(&once), buffer_view(&twice)));
}

// Whatever the reader answers, only rules come of it, and none that switches a protection off.
static void import_records(slice records) {
    CLEANUP(rule_files_free) rule_files own = {0};
    CLEANUP(rule_import_free) rule_import made = {0};
    REQUIRE(!policy_new(&own.policy));
    if (rule_import_make(records, &own, &made))
        return;
    REQUIRE(!import_find_overrides(own.policy, buffer_view(&made.lines), 1, made.remarks));
    for (slice rest = buffer_view(&made.lines); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        REQUIRE(!policy_add_line(own.policy, "", 1, line));
        REQUIRE(slice_list_has(SLICE("allow,ask,deny"), slice_next_word(&line)));
    }
    size_t cursor = 0;
    for (const rule *each = NULL; (each = policy_next_rule(own.policy, &cursor));)
        REQUIRE(!each->private && !each->raw && !each->tunnel && !each->foreign && !each->mask);
}

void fuzz_host_list(slice input) {
    CLEANUP(buffer_free) buffer records = {0};
    if (do_job(READ_HOST_LIST, &input, 1, &records))
        import_records(buffer_view(&records));
    import_records(input);
}

// The text that is shown and stored must read back as itself, since the copy is decoded again when it is
// loaded.
void fuzz_repository_rules(slice input) {
    CLEANUP(repository_rules_free) repository_rules parsed = {0}, forged = {0};
    CLEANUP(buffer_free) buffer decoded = {0}, again = {0};
    buffer_put(&forged.records, input);
    REQUIRE(repository_rules_unpack(&forged) != STATUS_NO_MEMORY);
    if (!do_job(READ_REPOSITORY_RULES, &input, 1, &parsed.records))
        return;
    REQUIRE(!repository_rules_unpack(&parsed) && !text_file_decode(parsed.text, &decoded, NULL));
    text_file_put_plain_spaces(buffer_view(&decoded), &again);
    REQUIRE(slice_equal(buffer_view(&again), parsed.text));
}

// Wherever a server leads the download, the next request is still one line and one field.
static void unpack_location(slice packed) {
    pac_location next;
    if (pac_location_unpack(packed, &next) == STATUS_OK)
        REQUIRE(!strpbrk(next.host, " \r\n") && !strpbrk(next.port, " \r\n") &&
                !strpbrk(next.target, " \r\n"));
}

void fuzz_pac_response(slice input) {
    static const pac_location from = {true, "a.test", "443", "/proxy.pac"};
    CLEANUP(buffer_free) buffer found = {0};
    if (pac_response_read(&from, input, input.length % 2, &found) == STATUS_OK &&
        buffer_view(&found).data[0] == PAC_RESPONSE_REDIRECT)
        unpack_location(slice_after(buffer_view(&found), 1));
    unpack_location(input);
}
