// The questions that are open, and the answers that are in force. There is one question for each host and
// port, or request, however many connections wait on it.
#pragma once

#include "proxy/keeper/approvals/attendance.h"
#include "proxy/keeper/approvals/question.h"
#include "proxy/keeper/settings/client_table.h"
#include "proxy/keeper/shared/subscribers.h"
#include "proxy/keeper/shared/supervisor.h"

enum { QUESTIONS_MAX = 32 };

// The high half of a waiter's number is its worker's serial. This one stands for the keeper itself.
#define QUESTIONS_OWN_WAITERS ((uint64_t)1 << 52)

// Its owner sets the first group of members, and leaves the rest zero.
typedef struct {
    const char *session;
    const rule_files *rules;
    const secret_list *secrets;
    const client_table *clients;
    supervisor *workers;
    subscriber_list *subscribers;
    attendance attendance;
    // For the keeper's own waiters. It must not call the desk.
    void (*on_own_reply)(void *context, uint64_t waiter, approval_reply reply);
    void *own_context;

    list open;
    size_t count;
    milliseconds allowance_spent_until; // the rate limit
    exception_list exceptions;
    exception_list unused; // once-only answers that wait for a retry
    exception_list used;   // spent ones, whose connection may still need a certificate
    uint32_t last_exception_id;
} question_desk;

// How the rules and the answers in force judge it. The result is valid until either changes.
decision questions_judge(const question_desk *self, const approval_request *asked);
MUST_USE status questions_ask(question_desk *self, const approval_request *asked);
// For a waiter that waits no longer.
void questions_withdraw(question_desk *self, uint64_t waiter);
// For a worker that has died.
void questions_withdraw_all(question_desk *self, uint64_t serial);

// NULL if it is not open.
question *questions_find(const question_desk *self, slice id);
// An array of those that are open. NULL if out of memory.
json_t *questions_to_json(const question_desk *self);
// Tells a new subscriber of each that is open.
void questions_greet(question_desk *self, subscriber *newcomer);

// "Allow once" goes to the first waiter, or if there is none to a retry. "Deny once" refuses all
// who wait now.
MUST_USE status questions_answer_once(question_desk *self, const question *open, exception given);
// Keeps an answer until it ends, or the session does.
MUST_USE status questions_keep_answer(question_desk *self, exception given);
// Ends one that is kept, and appends its text. STATUS_NOT_FOUND if it is not in force.
MUST_USE status questions_revoke_answer(question_desk *self, slice id, buffer *text);
void questions_close(question_desk *self, question *open, const char *outcome);

// Whether any client may reach this host, and with `inspected`, only through inspection.
bool questions_would_allow(const question_desk *self, const authority *to, bool inspected);
// After the rules or the answers have changed, closes the questions that they now settle.
void questions_review(question_desk *self);
// Call it often: announces counts of waiters, and drops what has expired. True if a kept answer has ended.
bool questions_tend(question_desk *self);
void questions_free(question_desk *self);
