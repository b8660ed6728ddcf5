// What the lines that are not rules say.
#pragma once

#include "proxy/policy/forbidden.h"
#include "proxy/policy/rule.h"
#include "proxy/policy/upstream.h"

// One word of a `guard` line.
typedef struct {
    enum { GUARD_PATH, GUARD_PATTERN, GUARD_USUAL_FILES, GUARD_USUAL_KEYS, GUARD_PROJECT_ENV } kind;
    const char *text; // as written
    const char *source;
    unsigned line;
} guard_item;

// The words of a `limit` line.
typedef enum {
    LIMITED_MODELS = 1 << 0,      // what a model's API may be asked to do beyond answering
    LIMITED_READS = 1 << 1,       // what can be sent to a host that is open for reading
    LIMITED_ENVIRONMENT = 1 << 2, // the keys in the environment of a run
    LIMITED_SECRETS = 1 << 3,     // the secrets that a run gets
} limited;

enum { WORKERS_MAX = 64, RULES_MAX = 250000 };

// Lists end with their counts. Paths are as written: whoever reads the files resolves them.
typedef struct {
    verdict otherwise; // `default`
    bool inspect_all;
    bool only_own_credentials; // `credentials own`
    bool is_locked;            // `lock`
    rule signing; // `sign git`, as an allow or ask rule with no target. Its text is NULL if there is none.
    unsigned limited; // a set of `limited`
    milliseconds ask_timeout, connect_timeout, idle_timeout, drain_timeout;
    const char **listen; // as written, and known to parse
    size_t listen_count;
    endpoint *dns;
    size_t dns_count;
    guard_item *guards;
    size_t guard_count;
    upstream upstream;
    unsigned workers;
    unsigned forbidden;     // a set of `forbidden`
    const char *key_source; // that is required, or NULL
    bool requires_review, requires_strict;
    bool logs_to_syslog, logs_to_stdout;
    milliseconds log_keep; // 0 for ever
} policy_settings;

typedef enum {
    POLICY_FILE_NONE,
    POLICY_FILE_RULES,
    POLICY_FILE_ROOTS,
    POLICY_FILE_HIDDEN,
    POLICY_FILE_WRITABLE,
    POLICY_FILE_READ_ONLY,
    POLICY_FILE_PRIVATE,
    POLICY_FILE_READABLE,
    POLICY_FILE_HELD,
    POLICY_FILE_SOCKET,
    POLICY_FILE_STATE,
    POLICY_FILE_HISTORY,
    POLICY_FILE_KEYS,
    POLICY_FILE_CERTIFICATE,
    POLICY_FILE_PAC,
    POLICY_FILE_LOGIN,     // its name, then the path
    POLICY_FILE_PRESETS,   // their names
    POLICY_FILE_SECRETS,   // their names
    POLICY_FILE_VARIABLES, // their names
    POLICY_FILE_DEFAULTS,  // NAME=VALUE
    POLICY_FILE_REGISTRY,  // a tool's name, then a rule's options
} policy_file_kind;

// What a line leaves to whoever reads files.
typedef struct {
    policy_file_kind kind;
    slice path; // within the line
} policy_file;

// Who wrote a line. Each may say less than the one before.
typedef enum { AUTHOR_MANAGER, AUTHOR_USER, AUTHOR_CLIENT } policy_author;
