// The rules in force. It takes lines that someone else has read, and does no I/O.
#pragma once

#include "proxy/policy/policy_settings.h"

typedef struct policy policy;

// Lets a process do what cannot wait while it works through many rules. Wherever one is taken, it may be
// NULL.
typedef struct {
    void (*pause)(void *context);
    void *context;
    unsigned steps;
} pacer;

// Call it for each line or rule. Some of the calls pause.
void pacer_step(pacer *self);

MUST_USE status policy_new(policy **out);
// `text` is one line, without its line end. A failure's message starts with "SOURCE:LINE: ".
MUST_USE status policy_add_line(policy *self, const char *source, unsigned line, slice text);
// The same, for a caller that reads files: tells which one the line names, if any.
MUST_USE status policy_read_line(policy *self, const char *source, unsigned line, slice text,
                                 policy_file *named);
// Whether a line that is no rule can start with this word.
bool policy_has_directive(slice keyword);
// Fails unless the line is of a kind that a project's .stile.conf may hold.
MUST_USE status policy_check_for_repository(slice line);
// Removes the first name of a `use` or `secret` line. Empty past the last.
slice policy_take_name(slice *names);
// Whose lines come next.
void policy_set_author(policy *self, policy_author author);
// The lines that come next hold only in this project.
void policy_begin_project(policy *self);
// For one run: adds an allow rule for each of `allowed`, which is NULL or ends with NULL. With `learning`,
// the default becomes to allow, which no file can say and policy_pack does not carry.
MUST_USE status policy_extend(policy *self, const char *const *allowed, bool learning);
void policy_free(policy *self);
DEFINE_OWNED(policy, policy_free)
// Frees a small part, and after the last sets *self to NULL. Until then the policy is good for nothing else.
void policy_free_some(policy **self);
// As policy_free.
void policy_free_paced(policy *self, pacer *pace);

// What these return lives as long as the policy.
const policy_settings *policy_get_settings(const policy *self);
// Each rule in the order written, then NULL. Start with *cursor at 0.
const rule *policy_next_rule(const policy *self, size_t *cursor);
// The same for the rules that allow one name.
const rule *policy_next_allowed_name(const policy *self, size_t *cursor);
// Whether a deny or ask rule in force could be about a subdomain. A pattern could be about any.
bool policy_restricts_below(const policy *self, slice domain, milliseconds now);
// Whether any rule has an option about actions, or a rate.
bool policy_reads_actions(const policy *self);
// Whether it has `sign git`, or a rule with `ssh` that has not expired.
bool policy_uses_ssh_agent(const policy *self, milliseconds now);
// The addresses that `resolve` lines give a name. Returns how many.
size_t policy_fixed_addresses(const policy *self, const host *name, const ip_address **out);
// The first moment after `now` at which a rule expires, or 0.
milliseconds policy_next_expiry(const policy *self, milliseconds now);

// The keeper hands its policy to the worker as the lines that made it.
void policy_pack(const policy *self, buffer *out);
bool policy_packs_as(const policy *self, slice packed);
MUST_USE status policy_unpack(slice packed, policy **out);

// Set `rest` to a packed policy.
typedef struct {
    slice rest, source;
} policy_unpacker;

// Adds the next few lines to a policy from policy_new. STATUS_WAITING, with no message, while there are more.
MUST_USE status policy_unpack_some(policy *self, policy_unpacker *from);
