// The questions that are open: one for each host and port, or request, however many connections wait on it.
#pragma once

#include "base/json.h"
#include "base/list.h"
#include "proxy/channel/approval_request.h"
#include "proxy/keeper/keeper.h"

enum { QUESTIONS_MAX = 32, WAITERS_MAX = 1024 };

typedef struct {
    list_link link;
    char id[QUESTION_ID_LENGTH + 1];
    authority to;
    client_name client;
    bool about_request, about_upload; // the second implies the first
    buffer method, override, path;    // of the first to ask
    buffer request;                   // as an exception has it
    char *ask_rule;                   // NULL for the default
    json_t *program, *warnings;
    milliseconds asked, last_wanted;
    uint64_t waiters[WAITERS_MAX];
    size_t waiter_count, announced_count;
} question;

// {0} has none.
typedef struct {
    list open;
    size_t count;
    milliseconds allowance_spent_until; // the rate limit
    exception_list exceptions;
    exception_list unused; // answers for once, which wait for a retry
    exception_list used;   // and those that a connection may still need a certificate for
    uint32_t last_exception_id;
} question_desk;

// From the worker.
MUST_USE status questions_ask(keeper *self, const approval_request *asked);
void questions_withdraw(keeper *self, uint64_t waiter);
// For a worker that has died.
void questions_withdraw_all(keeper *self, uint64_t serial);

// NULL if it is not open.
question *questions_find(const keeper *self, slice id);
// As docs/control.md has it. NULL if out of memory.
json_t *question_to_json(const keeper *self, const question *open);
// Tells a waiter what has become of its question, which may be NULL.
void questions_reply(keeper *self, const question *open, uint64_t waiter, approval_reply reply);
void questions_close(keeper *self, question *open, const char *outcome);
// How the rules and these answers now judge something. The result is valid until either changes.
decision questions_judge(const keeper *self, const exception_list *answers, const approval_request *asked);

// Whether any client may reach this host, and with `inspected`, only through inspection.
bool questions_would_allow(const keeper *self, const authority *to, bool inspected);
// After the rules or the exceptions have changed, closes the questions that they now settle.
void questions_review(keeper *self);
// Call it often: announces counts of waiters, and drops what has expired.
void questions_tend(keeper *self);
void questions_free(keeper *self);
