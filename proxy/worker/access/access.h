// One connection or request, as the rules and the audit log see it. Every entrance goes through here, so that
// nothing is looked up or dialled without a verdict, and nothing ends without a record.
#pragma once

#include "proxy/channel/approval_request.h"
#include "proxy/filter/refusal.h"

#include "proxy/worker/shared/worker.h"

// Where an address that was dialled came from.
typedef enum {
    ADDRESS_RESOLVED,
    ADDRESS_FIXED,     // a `resolve` line
    ADDRESS_OF_PARENT, // it is a parent proxy's, and only the parent knows the origin's
} address_source;

// Who is asking. {0} is the owner.
typedef struct {
    uint32_t socket_inode; // by which a question finds its program
    client_name name;
    uint64_t id; // see known_client
} identity;

typedef struct access_state {
    list_link link;
    worker *worker;
    task *task;     // woken when the rules change
    traffic record; // the owner fills in the kind, the counts and what it knows of a request
    milliseconds began;
    task timer; // for a question that goes unanswered, or for still being open a while after it was dialled

    authority to;       // its port is 0 until it is known
    slice method, path; // as the rules judge them; borrowed
    slice override;     // a method that the request asks the origin to use instead, or empty
    bool is_raw;        // it carries neither TLS nor HTTP

    snapshot *snapshot; // that gave the decision, or NULL
    decision decision;
    bool admitted, stale;
    bool dialled;
    address_source source;
    ip_address address;

    identity who;
    answer once, inherited; // see `policy_query`
    answer upload_once;
    bool asking, asks_about_upload;
    approval_reply reply;
    char question[QUESTION_ID_LENGTH + 1];
} access_state;

void access_begin(access_state *self, worker *owner, task *woken, traffic_kind kind);

// Each of these gives STATUS_REFUSED and fills in `why` if the access must end.
// Asks the rules about `to`, `method` and `path`. STATUS_WAITING while the owner is asked. Does nothing
// after a yes.
MUST_USE status access_admit(access_state *self, refusal *why);
// Asks them again, if they have changed since.
MUST_USE status access_review(access_state *self, refusal *why);
// Whether an admitted access may send more than its rule's `upload=`.
verdict access_judge_upload(const access_state *self);
// Whether an admitted access may be dialled at this address.
MUST_USE status access_check_address(access_state *self, const ip_address *address, address_source source,
                                     refusal *why);
void access_set_address(access_state *self, const ip_address *address, address_source source);

// The rules and secrets in force for its client, or NULL if its token has been revoked.
snapshot *access_latest(const access_state *self);
// The settings in force now.
const policy_settings *access_settings(const access_state *self);
// What it asks of the rules. It must have been judged.
policy_query access_policy_query(const access_state *self);

// Writes the record. `why` is NULL if all went well. After this or access_drop, both do nothing.
void access_end(access_state *self, const refusal *why);
// Ends it with no record, where each of its requests has had one.
void access_drop(access_state *self);

// Has every access reviewed, soon.
void accesses_mark_stale(worker *owner);
// For a worker that is about to exit.
void accesses_end_all(worker *owner);
