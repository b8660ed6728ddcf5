#include "proxy/worker/access/visit.h"

#include "proxy/filter/guard/lookout.h"
#include "proxy/policy/address_class.h"
#include "proxy/worker/access/asking.h"
#include "proxy/worker/access/remedy.h"

enum { OPEN_REPORT_DELAY = 1000 };
_Static_assert((int)REASON_COUNT <= (int)LEDGER_REASONS, "the ledger counts each reason");

// A client that has found a secret can put it in a method or a host name, and a cause may quote those.
static void add_redacted(worker *owner, traffic *record) {
    slice *texts[] = {&record->method, &record->host, &record->detail, &record->fix, &record->lasting_fix};
    buffer storage[COUNT(texts)] = {0};
    for (size_t i = 0; i < COUNT(texts); i++)
        *texts[i] = lookout_conceal(owner->snapshot->guard, *texts[i], &storage[i]);
    reporter_add(&owner->reporter, record);
    for (size_t i = 0; i < COUNT(storage); i++)
        buffer_free(&storage[i]);
}

static void report(const visit *self, bool open, const refusal *why) {
    traffic record = self->record;
    const rule *by = self->ruling.judgement.rule;
    char source[512];
    address_text address;
    record.client = slice_of(client_name_show(&self->who.name));
    record.open = open;
    record.allowed = self->admitted && !(why && reason_is_denial(why->reason));
    record.quiet = self->ruling.judgement.quiet;
    record.duration = loop_now(self->task->loop) - self->began;
    record.host = self->to.port && !(why && lookout_check_host(self->worker->snapshot->guard, &self->to.host))
                      ? host_view(&self->to.host)
                      : SLICE("");
    record.port = self->to.port;
    record.method = self->method;
    record.reason = slice_of(reason_name(why ? why->reason : REASON_ALLOWED));
    record.detail = slice_of(why ? why->cause : NULL);
    record.fix = slice_of(why ? why->fix : NULL);
    CLEANUP(buffer_free) buffer lasting = {0};
    record.lasting_fix = remedy_find_lasting(self, record.fix, &lasting);
    if (self->ruling.answer) {
        record.rule = self->ruling.by ? slice_of(self->ruling.by->text) : SLICE("once");
        record.source = SLICE("answer");
    } else if (by) {
        text_format(source, sizeof source, "%s:%u", by->source, by->line);
        record.rule = slice_of(by->text);
        record.source = slice_of(source);
    } else if (self->snapshot) {
        static const char *const defaults[] = {
            [VERDICT_DENY] = "default deny", [VERDICT_ASK] = "default ask", [VERDICT_ALLOW] = "learn"};
        record.rule = slice_of(defaults[policy_get_settings(self->snapshot->policy)->otherwise]);
    }
    if (self->dialled) {
        address = address_format(&self->address);
        record.address = slice_of(address.text);
    }
    if (!open) {
        ledger_totals *totals = ledger_get_totals(self->worker->ledger);
        totals->ended[why ? why->reason : REASON_ALLOWED]++;
        totals->bytes_up += record.bytes_up;
        totals->bytes_down += record.bytes_down;
    }
    add_redacted(self->worker, &record);
}

// What lasts is reported while it is still open, so that a crash cannot take every trace of it.
static void on_timer(task *running) {
    visit *self = CONTAINER_OF(running, visit, timer);
    if (self->asking)
        task_wake(self->task);
    else if (self->dialled)
        report(self, true, NULL);
}

void visit_begin(visit *self, worker *owner, task *woken, traffic_kind kind) {
    *self = (visit){.worker = owner, .task = woken, .began = loop_now(&owner->loop)};
    self->record = (traffic){.kind = kind, .id = ++owner->visit_count, .started = clock_wall()};
    task_init(&self->timer, &owner->loop, on_timer);
    list_append(&owner->visits, &self->link);
}

snapshot *visit_latest(const visit *self) {
    snapshot *all = self->worker->snapshot;
    for (size_t i = 0; self->who.id && i < all->client_count; i++)
        if (all->clients[i].id == self->who.id)
            return all->clients[i].view;
    return self->who.id ? NULL : all;
}

const policy_settings *visit_settings(const visit *self) {
    return policy_get_settings(self->worker->snapshot->policy);
}

petition visit_petition(const visit *self) {
    judge_query query = {.to = &self->to,
                         .method = self->method,
                         .path = self->path,
                         .pinned = credentials_pin(self->snapshot->credentials, &self->to),
                         .now = clock_wall()};
    return (petition){query,
                      self->override,
                      self->record.path,
                      self->once,
                      self->inherited,
                      false,
                      slice_of(self->who.name.text)};
}

verdict visit_judge_upload(const visit *self) {
    petition wanted = visit_petition(self);
    wanted.once = self->upload_once;
    wanted.upload = true;
    return exceptions_rule(&self->snapshot->exceptions, self->snapshot->policy, &wanted).judgement.verdict;
}

static void judge(visit *self) {
    if (self->stale && self->reply == REPLY_HELD)
        self->reply = REPLY_AGAIN; // the new settings may have closed its question
    snapshot *earlier = self->snapshot;
    self->snapshot = snapshot_hold(visit_latest(self));
    snapshot_release(earlier);
    petition wanted = visit_petition(self);
    self->ruling = exceptions_rule(&self->snapshot->exceptions, self->snapshot->policy, &wanted);
    self->stale = false;
}

static status refuse(const visit *self, refusal *why) {
    const rule *by = self->ruling.judgement.rule;
    if (self->ruling.answer)
        return refusal_set(why, REASON_DENIED_BY_OWNER,
                           self->ruling.answer == ANSWER_READ ? "the owner allowed only reading from it"
                                                              : "the owner said no");
    if (by && by->action == VERDICT_ASK)
        return refusal_set(why, REASON_DENIED_BY_RULE,
                           "the rule `%s` wants an approval, and the managed rules forbid those", by->text);
    if (by) {
        refusal_set(why, REASON_DENIED_BY_RULE, "the rule `%s` denies it", by->text);
        return refusal_lack_fix(why, "removing that rule could open more");
    }
    refusal_set(why, REASON_NOT_ALLOWED, "no rule allows it");
    return remedy_suggest_rule(self, why);
}

static status check_token(const visit *self, refusal *why) {
    return visit_latest(self) ? STATUS_OK
                              : refusal_set(why, REASON_REVOKED, "its client's token has been revoked");
}

status visit_admit(visit *self, refusal *why) {
    if (self->admitted)
        return STATUS_OK;
    if (!reporter_is_sound(&self->worker->reporter))
        return refusal_set(why, REASON_LOG_UNAVAILABLE,
                           "the audit log cannot be written, and nothing passes unrecorded; the owner should "
                           "check the disk");
    if (self->worker->guard_is_full)
        return refusal_set(
            why, REASON_GUARD_FULL,
            "there is more to guard than stile can hold, and nothing passes unguarded; the owner "
            "has been told which limit was met");
    self->worker->last_arrival = self->began;
    TRY(check_token(self, why));
    const char *culprit = lookout_check_host(self->worker->snapshot->guard, &self->to.host);
    if (culprit)
        return refusal_set(why, REASON_GUARDED, "its host's name holds something that is guarded, from %s",
                           culprit);
    judge(self);
    if (self->ruling.judgement.verdict == VERDICT_ASK)
        return asking_hold(self, why);
    asking_withdraw(self);
    self->admitted = self->ruling.judgement.verdict == VERDICT_ALLOW;
    return self->admitted ? STATUS_OK : refuse(self, why);
}

status visit_review(visit *self, refusal *why) {
    if (!self->stale || !self->admitted)
        return STATUS_OK;
    TRY(check_token(self, why));
    judge(self);
    if (self->ruling.judgement.verdict != VERDICT_ALLOW || (self->is_raw && !self->ruling.judgement.raw))
        return refusal_set(why, REASON_REVOKED, "the rules no longer allow it");
    if (self->record.kind == TRAFFIC_TUNNEL && self->ruling.judgement.inspect)
        return refusal_set(why, REASON_REVOKED, "it must now be inspected, so it has to connect again");
    return self->dialled ? visit_check_address(self, &self->address, self->source, why) : STATUS_OK;
}

status visit_check_address(visit *self, const ip_address *address, address_source source, refusal *why) {
    judge_query query = visit_petition(self).query;
    const rule *by = NULL;
    if (source == ADDRESS_OF_PARENT && !self->to.host.is_address)
        return STATUS_OK;
    address = source == ADDRESS_OF_PARENT ? &self->to.host.address : address;
    if (judge_address(self->snapshot->policy, &query, &self->ruling.judgement, address,
                      source == ADDRESS_FIXED, &by) == STATUS_OK)
        return STATUS_OK;
    refusal_set(why, REASON_ADDRESS_REFUSED, "%s", status_message());
    bool only_private =
        !by && address_class_of(address) == ADDRESS_PRIVATE && !host_is_localhost(&self->to.host);
    return only_private ? remedy_suggest_option(self, ADVISE_PRIVATE, why)
                        : refusal_lack_fix(why, "no option of this host's would allow that address");
}

void visit_set_address(visit *self, const ip_address *address, address_source source) {
    if (!self->dialled)
        task_set_deadline(&self->timer, OPEN_REPORT_DELAY);
    self->dialled = true;
    self->address = *address;
    self->source = source;
}

void visit_end(visit *self, const refusal *why) {
    if (list_is_linked(&self->link))
        report(self, false, why);
    visit_drop(self);
}

void visit_drop(visit *self) {
    asking_withdraw(self);
    list_remove(&self->link);
    task_cancel(&self->timer);
    snapshot_release(TAKE(self->snapshot));
    self->ruling = (ruling){0};
    self->admitted = false;
}

void visits_mark_stale(worker *owner) {
    LIST_EACH (link, &owner->visits) {
        visit *each = CONTAINER_OF(link, visit, link);
        each->stale = true;
        task_wake(each->task);
    }
}

void visits_end_all(worker *owner) {
    refusal why;
    refusal_set(&why, REASON_STOPPED, "stile was stopped");
    LIST_EACH (link, &owner->visits) {
        visit *each = CONTAINER_OF(link, visit, link);
        if (each->record.kind != TRAFFIC_CONNECTION)
            report(each, false, &why);
    }
}
