#include "proxy/worker/access/asking.h"

#include "proxy/filter/guard/guard_scanner.h"
#include "proxy/worker/access/remedy.h"
#include "proxy/worker/access/shown_arguments.h"

static slice key_of(const uint64_t *id) {
    return slice_bytes(id, sizeof *id);
}

static status refuse(const access_state *held, const rule *limit, const char *because, refusal *why) {
    const rule *by = limit ? limit : held->decision.by_rules.rule;
    CLEANUP(buffer_free) buffer text = {0};
    const request_action *culprit = held->decision.by_rules.action;
    bool has_subject = culprit && (culprit->name.length || culprit->git);
    if (limit) {
        access_put_excess(held, held->asks_about, limit, &text);
    } else if (by) {
        access_put_rule(held, "the rule ", by, &text);
        buffer_put_text(&text, " wants the owner's approval");
        buffer_put_text(&text, has_subject ? " for " : "");
    } else {
        buffer_put_text(&text, "no rule allows ");
    }
    if (!limit && (!by || has_subject))
        access_put_subject(held, &text);
    access_put_doubt(held, &text);
    refusal_set(why, access_reason_for(held->asks_about), "%s, and %s", buffer_text(&text), because);
    // Suggest `stile approve` where the answer matters: it lasts for the session, and a new rule would not
    // override an `ask` rule.
    if (held->question[0] &&
        (by || held->decision.about_request || held->reply == REPLY_HELD || held->reply == REPLY_AWAY)) {
        refusal_set_fix(why, "stile approve %s", held->question);
        return STATUS_REFUSED;
    }
    return by ? refusal_lack_fix(why, "only an answer or a change to that rule would allow it")
              : remedy_suggest_rule(held, why);
}

static bool holds_value(const access_state *held, slice text) {
    CLEANUP(buffer_free) buffer storage = {0};
    return !slice_equal(text, guard_scanner_conceal(held->snapshot->guard, text, &storage));
}

// Gives the request the actions that it asks about, with their arguments.
static status add_actions(const access_state *held, const rule *limit, action_list *actions,
                          buffer *arguments, approval_request *out) {
    policy_query wanted = access_excess_query(held, held->asks_about, limit);
    TRY(exceptions_find_asked(&held->snapshot->exceptions, held->snapshot->policy, &wanted, actions));
    out->actions = actions;
    if (held->asks_about)
        return STATUS_OK;
    shown_arguments_write(actions, held->snapshot->guard, arguments);
    out->arguments = slice_head(buffer_view(arguments), ASKED_ARGUMENTS_MAX);
    out->digest = held->digest;
    return buffer_status(arguments);
}

static status send_approval_request(access_state *held, const rule *limit, refusal *why) {
    approval_request asked = {held->record.id,
                              held->to,
                              held->who.socket_inode,
                              held->method,
                              held->override,
                              held->record.path,
                              held->asks_about,
                              held->who.name,
                              .rate_rule = slice_of(held->asks_about == EXCESS_RATE ? limit->text : NULL),
                              .has_body = held->has_body};
    if (held->asks_about == EXCESS_READING) // its length may be the very cause, and no answer is tied to it
        asked.path = slice_head(asked.path, ASKED_REQUEST_MAX / 2);
    CLEANUP(action_list_free) action_list actions = {0};
    CLEANUP(buffer_free) buffer arguments = {0}, texts = {0}, fields = {0};
    TRY(held->actions ? add_actions(held, limit, &actions, &arguments, &asked) : STATUS_OK);
    approval_request_pack(&asked, &fields);
    if (asked.method.length + asked.override.length + asked.path.length > ASKED_REQUEST_MAX)
        return refuse(held, limit, "its path is too long to show in a question", why);
    if (buffer_length(&fields) > ASKED_ACTIONS_MAX)
        return refuse(held, limit, "it does too many things to show in one question; send them in parts",
                      why);
    action_list_describe(&actions, SIZE_MAX, &texts);
    if (holds_value(held, host_view(&asked.to.host)) || holds_value(held, asked.method) ||
        holds_value(held, asked.override) || holds_value(held, buffer_view(&texts)))
        return refuse(held, limit, "it holds a secret's value, which no question may show", why);
    if (!held->asking) {
        TRY(table_put(&held->worker->held, key_of(&held->record.id), held));
        task_set_deadline(&held->timer, access_settings(held)->ask_timeout);
        held->asking = true;
    }
    held->reply = REPLY_HELD;
    TRY(channel_send(held->worker->keeper, MESSAGE_ASK, &fields, -1));
    return STATUS_WAITING;
}

status asking_hold(access_state *held, excess_kind about, const rule *limit, refusal *why) {
    held->asks_about = about;
    if (!held->asking || held->reply == REPLY_AGAIN)
        return send_approval_request(held, limit, why);
    if (held->reply == REPLY_NOBODY)
        return refuse(held, limit, "there is nobody to ask", why);
    if (held->reply == REPLY_TOO_MANY)
        return refuse(held, limit, "too many questions have been asked", why);
    if (held->reply != REPLY_AWAY && !task_is_overdue(&held->timer))
        return STATUS_WAITING;
    refuse(held, limit, held->reply == REPLY_AWAY ? TOLD_OWNER_IS_AWAY : TOLD_NO_ANSWER_YET, why);
    why->may_change = true;
    return STATUS_REFUSED;
}

void asking_withdraw(access_state *held) {
    held->asks_about = EXCESS_NONE;
    if (!held->asking)
        return;
    held->asking = false;
    task_cancel(&held->timer);
    table_remove(&held->worker->held, key_of(&held->record.id));
    CLEANUP(buffer_free) buffer fields = {0};
    pack_number(&fields, 8, held->record.id);
    // If this message is lost, the only harm is that the question counts one waiter too many.
    if (channel_send(held->worker->keeper, MESSAGE_WITHDRAW, &fields, -1))
        return;
}

status asking_take_reply(worker *owner, unpacker *fields) {
    uint64_t id = unpack_number(fields, 8);
    approval_reply reply = (approval_reply)unpack_number(fields, 1);
    slice question = unpack_slice(fields);
    if (!unpack_is_done(fields))
        return failure(STATUS_INVALID, "a malformed reply to a question");
    access_state *held = table_get(&owner->held, key_of(&id));
    answer *once = !held ? NULL : held->asks_about ? &held->excess_once[held->asks_about] : &held->once;
    if (!once || *once)
        return STATUS_OK;
    held->reply = reply;
    *once = reply == REPLY_ALLOW_ONCE  ? ANSWER_ALLOW
            : reply == REPLY_READ_ONCE ? ANSWER_READ
            : reply == REPLY_DENY_ONCE ? ANSWER_DENY
                                       : ANSWER_NONE;
    text_format(held->question, sizeof held->question, "%.*s", SLICE_ARGS(question));
    task_wake(held->task);
    return STATUS_OK;
}
