// One open question, and the answers that the owner may give to it.
#pragma once

#include "base/json.h"
#include "base/list.h"
#include "proxy/channel/approval_request.h"
#include "proxy/keeper/approvals/program.h"

enum { WAITERS_MAX = 1024 };

typedef struct {
    list_link link;
    char id[QUESTION_ID_LENGTH + 1];
    authority to;
    client_name client;
    bool about_request;
    excess_kind excess;            // implies `about_request`
    buffer method, override, path; // of the first request that raised it
    buffer request;                // see `request` in proxy/policy/exceptions.h
    buffer digest, arguments;
    action_list actions;
    bool has_actions, has_body;
    bool is_postgres; // a yes lets stile log in there
    char *ask_rule;   // NULL for the default
    program_info program;
    json_t *warnings; // as the control API shows them
    milliseconds asked, last_wanted, waited_on_since;
    bool was_missed; // by an owner who was away, so it does not expire
    uint64_t waiters[WAITERS_MAX];
    size_t waiter_count, announced_count;
} question;

// How long an answer lasts.
typedef enum { FOR_ONCE, FOR_SESSION, FOR_TIME, FOR_PROJECT, FOR_ALWAYS, FOR_KINDS } extent;

// As the control API spells them.
extern const char *const extent_names[FOR_KINDS], *const answer_names[ANSWER_ALLOW + 1];

// `judged` is how `rules` judge it. `request` is as an exception has it.
MUST_USE status question_new(const approval_request *asked, const policy *rules, const decision *judged,
                             slice request, question **out);
// What it asks, as its first waiter did. It points into the question.
approval_request question_restate(const question *self);
// Gives `out` the options of the rule that would name just this request. STATUS_REFUSED if there is none.
MUST_USE status question_name_exactly(const question *self, rule *out);
// The domain that an answer may cover as a whole, or NULL.
const char *question_domain(const question *self);
// Why that answer is not offered, or NULL if it is.
const char *question_objection(const question *self, answer given, extent lasting);
void question_free(question *self);
