// The rules in force. It takes lines that someone else has read, and does no I/O.
#pragma once

#include "base/clock.h"
#include "base/names/scope.h"
#include "proxy/policy/forbidden.h"
#include "proxy/policy/upstream.h"

typedef enum { VERDICT_DENY, VERDICT_ASK, VERDICT_ALLOW } verdict;

// "deny", "ask" or "allow".
const char *verdict_name(verdict self);

typedef struct {
    verdict action;
    target target; // a line with several targets makes a rule of each
    scope scope;
    bool inspect, tunnel, raw, private, broad, mask, quiet;
    milliseconds until; // 0 for never
    uint64_t upload;    // 0 for no limit
    bool for_project;   // it holds only in this project, or for this run
    const char *source; // the file that it came from
    unsigned line;
    const char *text;   // the rule in its one spelling: "allow a.test methods=GET"
    const char *reason; // the comment after it, or NULL
} rule;

bool rule_has_expired(const rule *self, milliseconds now);
// Compares the host and the port. With no port, a deny rule is about every port.
bool rule_is_about(const rule *self, const authority *to);

// One word of a `guard` line.
typedef struct {
    enum { GUARD_PATH, GUARD_PATTERN, GUARD_USUAL_FILES, GUARD_USUAL_KEYS } kind;
    const char *text; // as written
    const char *source;
    unsigned line;
} guard_item;

enum { WORKERS_MAX = 64, RULES_MAX = 250000 };

// Lists end with their counts. Paths are as written: whoever reads the files resolves them.
typedef struct {
    verdict otherwise; // `default`
    bool inspect_all;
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
    bool logs_to_syslog, logs_to_stdout;
} policy_settings;

typedef enum {
    POLICY_FILE_NONE,
    POLICY_FILE_RULES,
    POLICY_FILE_ROOTS,
    POLICY_FILE_HIDDEN,
    POLICY_FILE_WRITABLE,
    POLICY_FILE_READ_ONLY,
    POLICY_FILE_PRIVATE,
    POLICY_FILE_CERTIFICATE,
    POLICY_FILE_PAC,
    POLICY_FILE_LOGIN,    // its name, then the path
    POLICY_FILE_PRESETS,  // their names
    POLICY_FILE_REGISTRY, // a tool's name, then a rule's options
} policy_file_kind;

// What a line leaves to whoever reads files.
typedef struct {
    policy_file_kind kind;
    slice path; // within the line
} policy_file;

typedef struct policy policy;

MUST_USE status policy_new(policy **out);
// `text` is one line, without its line end. A failure's message starts with "SOURCE:LINE: ".
MUST_USE status policy_add_line(policy *self, const char *source, unsigned line, slice text);
// The same, for a caller that reads files: tells which one the line names, if any.
MUST_USE status policy_read_line(policy *self, const char *source, unsigned line, slice text,
                                 policy_file *named);
// Whose lines come next. Each may say less than the one before.
typedef enum { AUTHOR_MANAGER, AUTHOR_USER, AUTHOR_CLIENT } policy_author;
void policy_set_author(policy *self, policy_author author);
// The lines that come next hold only in this project.
void policy_begin_project(policy *self);
// For one run: adds an allow rule for each of `allowed`, which is NULL or ends with NULL. With `learning`,
// the default becomes to allow, which no file can say and policy_pack does not carry.
MUST_USE status policy_extend(policy *self, const char *const *allowed, bool learning);
void policy_free(policy *self);
DEFINE_OWNED(policy, policy_free)

// What these return lives as long as the policy.
const policy_settings *policy_get_settings(const policy *self);
// Each rule in the order written, then NULL. Start with *cursor at 0.
const rule *policy_next_rule(const policy *self, size_t *cursor);
// The addresses that `resolve` lines give a name. Returns how many.
size_t policy_fixed_addresses(const policy *self, const host *name, const ip_address **out);
// The first moment after `now` at which a rule expires, or 0.
milliseconds policy_next_expiry(const policy *self, milliseconds now);

// The keeper hands its policy to the worker as the lines that made it.
void policy_pack(const policy *self, buffer *out);
MUST_USE status policy_unpack(slice packed, policy **out);
