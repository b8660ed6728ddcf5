#include "proxy/keeper/ssh/ssh_client.h"

#include "base/encoding.h"
#include "base/os/child.h"
#include "base/os/unix_socket.h"
#include "config/agent_path.h"
#include "proxy/keeper/ssh/owner_agent.h"

#include <sys/wait.h>

typedef struct {
    list_link link;
    ssh_clients *all;
    child_watch signer;
    bool has_crashed;
    channel *line; // NULL once it has ended
    pid_t program; // that connected, or 0

    // The request in hand.
    enum { IDLE, ASKING, CALLING } state;
    buffer packed, action;
    ssh_request request; // within `packed`
    uint64_t id;
    milliseconds started, answer_due;
    ssh_verdict outcome;
    approval_reply reply;
    owner_call *call;
} ssh_client;

static ssh_client *client_at(list_link *link) {
    return CONTAINER_OF(link, ssh_client, link);
}

// `signature` is empty for a refusal. Nothing is signed unrecorded.
static void finish(ssh_client *self, slice signature) {
    ssh_clients *all = self->all;
    questions_withdraw(all->desk, self->id);
    bool is_logged =
        (self->request.kind == SSH_FOR_LIST && signature.length) ||
        ssh_record_write(&(ssh_record){self->id, self->started, buffer_view(&self->action), &self->outcome},
                         all->health, all->desk);
    CLEANUP(buffer_free) buffer fields = {0};
    buffer_put(&fields,
               is_logged && signature.length ? signature : slice_bytes(&(char){SSH_AGENT_FAILURE}, 1));
    if (self->line && channel_send(self->line, MESSAGE_SSH_REPLY, &fields, -1))
        child_watch_kill(&self->signer);
    owner_call_cancel(TAKE(self->call));
    self->state = IDLE;
}

static void refuse(ssh_client *self, const char *reason, const char *cause) {
    ssh_refuse(&self->outcome, reason, "%s", cause);
    finish(self, SLICE(""));
}

static void on_owners_reply(void *self, status result, slice reply) {
    if (result)
        refuse(self, "ssh_agent_failed", status_message());
    else
        finish(self, reply);
}

static void call_owners_agent(ssh_client *self) {
    ssh_clients *all = self->all;
    if (all->health->log_has_failed) {
        refuse(self, "log_unavailable", "the audit log cannot be written, and nothing is signed unrecorded");
        return;
    }
    self->state = CALLING;
    self->outcome.verdict = VERDICT_ALLOW;
    file_path socket;
    status result = agent_path_resolve(all->reach, all->owners_socket, LINKS_REFUSED, &socket);
    if (!result)
        result = owner_call_start(all->loop, socket.text, &self->request, on_owners_reply, self, &self->call);
    if (result)
        on_owners_reply(self, result, SLICE(""));
}

// An answer that comes too late serves the next request that is worded the same.
static status ask_owner(ssh_client *self) {
    CLEANUP(buffer_free) buffer digest = {0};
    TRY(hex_encode_sha256(buffer_view(&self->action), &digest));
    self->state = ASKING;
    self->reply = REPLY_HELD;
    return questions_ask(self->all->desk, &(approval_request){.waiter = self->id,
                                                              .to = self->outcome.to,
                                                              .excess = EXCESS_SIGNATURE,
                                                              .digest = buffer_view(&digest),
                                                              .arguments = buffer_view(&self->action),
                                                              .program = self->program});
}

static void decide(ssh_client *self, bool has_consent) {
    ssh_clients *all = self->all;
    self->outcome = ssh_judge(&self->request, all->desk, all->reach, &all->dialled);
    if (self->outcome.verdict == VERDICT_DENY) {
        finish(self, SLICE(""));
    } else if (self->outcome.verdict == VERDICT_ALLOW) {
        questions_withdraw(all->desk, self->id);
        call_owners_agent(self);
    } else if (has_consent) {
        text_format(self->outcome.rule, sizeof self->outcome.rule, "once");
        text_format(self->outcome.source, sizeof self->outcome.source, "answer");
        call_owners_agent(self);
    } else if (ask_owner(self)) {
        refuse(self, "internal_error", status_message());
    }
}

static void follow_question(ssh_client *self) {
    if (self->reply == REPLY_AGAIN || self->reply == REPLY_ALLOW_ONCE)
        decide(self, self->reply == REPLY_ALLOW_ONCE);
    else if (self->reply == REPLY_NOBODY)
        refuse(self, "needs_approval",
               "each signature wants the owner's approval, and there is nobody to ask");
    else if (self->reply == REPLY_AWAY)
        refuse(self, "needs_approval", TOLD_OWNER_IS_AWAY);
    else if (self->reply == REPLY_TOO_MANY)
        refuse(self, "needs_approval", "too many questions have been asked");
    else if (self->reply != REPLY_HELD)
        refuse(self, "denied_by_owner", "the owner said no");
    else if (clock_steady() >= self->answer_due)
        refuse(self, "needs_approval", TOLD_NO_ANSWER_YET);
}

static void begin_request(ssh_client *self) {
    self->id = QUESTIONS_OWN_WAITERS | ++self->all->request_count;
    self->started = clock_wall();
    self->answer_due = clock_steady() + policy_get_settings(self->all->desk->rules->policy)->ask_timeout;
    self->outcome = (ssh_verdict){.reason = "allowed"};
    buffer_clear(&self->action);
}

static status on_message(void *context, message *received) {
    ssh_client *self = context;
    if (received->type != MESSAGE_SSH_REQUEST || self->state != IDLE)
        return failure(STATUS_INVALID, "an unexpected message");
    buffer_clear(&self->packed);
    buffer_put(&self->packed, received->fields.rest);
    TRY(ssh_request_unpack(&(unpacker){.rest = buffer_view(&self->packed)}, &self->request));
    begin_request(self);
    ssh_describe(&self->request, self->all->desk->secrets, &self->action);
    if (self->request.kind == SSH_FOR_LIST)
        call_owners_agent(self);
    else
        decide(self, false);
    return STATUS_OK;
}

static void end_client(ssh_client *self) {
    child_channel_close(TAKE(self->line));
    if (self->state == ASKING)
        refuse(self, "needs_approval", "the client gave up before the owner answered");
    if (self->state == CALLING)
        refuse(self, "ssh_agent_failed", "the client gave up before your ssh-agent answered");
    child_watch_cancel(&self->signer);
    list_remove(&self->link);
    self->all->client_count--;
    buffer_free(&self->packed);
    buffer_free(&self->action);
    free(self);
}

// Its last message and its end come in either order.
static void end_if_over(ssh_client *self) {
    if (self->line || child_watch_is_running(&self->signer))
        return;
    if (self->has_crashed && self->state == IDLE)
        begin_request(self);
    if (self->has_crashed)
        refuse(self, "internal_error", "the process that served the connection died");
    end_client(self);
}

static void on_line_ended(void *context, status result) {
    ssh_client *self = context;
    child_channel_close(TAKE(self->line));
    if (result)
        child_watch_kill(&self->signer);
    end_if_over(self);
}

static void on_signer_ended(child_watch *signer, int wait_status) {
    ssh_client *self = CONTAINER_OF(signer, ssh_client, signer);
    self->has_crashed = !WIFEXITED(wait_status) || WEXITSTATUS(wait_status) != EXIT_SUCCESS;
    end_if_over(self);
}

status ssh_clients_add(ssh_clients *self, int socket) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return failure_errno("cannot start a signer");
    CLEANUP(descriptor_close) int own_end = ends[0], its_end = ends[1];
    ssh_client *made = calloc(1, sizeof *made);
    if (!made)
        return failure_memory();
    *made = (ssh_client){.all = self, .program = unix_socket_get_peer(socket)};
    list_append(&self->clients, &made->link);
    self->client_count++;
    child_options apart = {CHILD_DESCRIPTORS(socket, CHILD_NULL, CHILD_NULL, [SIGNER_KEEPER_LINE] = its_end),
                           .group = CHILD_IN_OWN_SESSION, .dies_with_parent = true};
    pid_t signer = child_spawn_role((char *[]){(char[]){SIGNER_NAME}, NULL}, "", apart);
    status result = signer < 0 ? failure_errno("cannot start a signer") : STATUS_OK;
    if (!result) {
        child_watch_start(&made->signer, self->children, signer, on_signer_ended);
        result = child_channel_open(self->loop, descriptor_take(&own_end),
                                    (channel_handler){on_message, on_line_ended, made, false}, &made->line);
    }
    if (result)
        end_client(made);
    return result;
}

void ssh_clients_take_reply(void *self, uint64_t waiter, approval_reply reply) {
    LIST_EACH (link, &((ssh_clients *)self)->clients)
        if (client_at(link)->id == waiter)
            client_at(link)->reply = reply;
}

void ssh_clients_review(ssh_clients *self) {
    LIST_EACH (link, &self->clients)
        if (client_at(link)->reply == REPLY_HELD)
            client_at(link)->reply = REPLY_AGAIN;
}

void ssh_clients_tend(ssh_clients *self) {
    LIST_EACH (link, &self->clients)
        if (client_at(link)->state == ASKING)
            follow_question(client_at(link));
}

void ssh_clients_end(ssh_clients *self) {
    LIST_EACH (link, &self->clients)
        end_client(client_at(link));
}
