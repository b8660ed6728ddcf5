// Gives one exchange at a time its turn at a token endpoint, and stores the tokens that it brings back.
#include "base/os/terminal.h"
#include "proxy/channel/turn.h"
#include "proxy/keeper/state.h"
#include "vault/secret/members.h"
#include "vault/store/oauth.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

struct oauth_turn {
    int lock;
    uint64_t holder; // the exchange's id
    milliseconds ends;
    char *name, *project;
    bool is_login;
    oauth_tokens tokens; // while they are being stored
};

static void turn_free(struct oauth_turn *self) {
    descriptor_close(&self->lock);
    free(self->name);
    free(self->project);
    free(self);
}
DEFINE_OWNED(struct oauth_turn, turn_free)

void oauth_turn_release(keeper *self) {
    if (self->turn)
        turn_free(TAKE(self->turn));
}

void oauth_turn_abandon(keeper *self, uint64_t serial) {
    if (self->turn && supervisor_serial_of(self->turn->holder) == serial)
        oauth_turn_release(self);
}

// The worker gives up well before this, unless it has been taken over.
void oauth_turn_tend(keeper *self) {
    if (self->turn && clock_steady() >= self->turn->ends)
        oauth_turn_release(self);
}

// STATUS_WAITING if another proxy has it.
static status try_lock(const keeper *self, int *out) {
    file_path path;
    TRY(file_path_format(&path, "%s.oauth.lock", vault_path(self->vault)));
    *out = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (*out >= 0 && flock(*out, LOCK_EX | LOCK_NB) == 0)
        return STATUS_OK;
    return errno == EWOULDBLOCK ? STATUS_WAITING : failure_errno("cannot lock %s", path.text);
}

static status begin(keeper *self, uint64_t holder, slice name, turn_purpose purpose) {
    bool is_login = purpose == TURN_TO_LOG_IN;
    if (self->turn || self->stopping)
        return STATUS_WAITING;
    OWNED(turn_free) struct oauth_turn *turn = calloc(1, sizeof *turn);
    if (!turn)
        return failure_memory();
    *turn = (struct oauth_turn){-1, holder, clock_steady() + SECONDS(TURN_SECONDS) * 2, .is_login = is_login};
    TRY(try_lock(self, &turn->lock));
    if (purpose == TURN_TO_CATCH_UP) {
        reload_now(self);
        return STATUS_OK;
    }
    // The last holder may have rotated the refresh token. And none is spent if the vault no longer opens.
    TRY(reload_vault_now(self));
    oauth_login login;
    if (oauth_find(&self->secrets, name, self->home->project.text, &login))
        TRY(oauth_find(&self->secrets, name, NULL, &login));
    if (is_login && !oauth_expects_login(login.refresh, clock_wall()))
        return failure(STATUS_REFUSED, "no login to %s is expected now", login.access->name);
    TRY(member_copy_text(login.access->name, &turn->name));
    TRY(member_copy_text(login.access->project, &turn->project));
    self->turn = TAKE(turn);
    return STATUS_OK;
}

// The cause is for the owner alone.
static status reply(keeper *self, uint64_t holder, status result) {
    if (result && result != STATUS_WAITING)
        audit_event(self->audit, "oauth_failed",
                    json_pack("{so}", "detail", json_from_text(status_message())));
    CLEANUP(buffer_free) buffer fields = {0};
    pack_number(&fields, 8, holder);
    pack_number(&fields, 1, !result ? TURN_DONE : result == STATUS_WAITING ? TURN_BUSY : TURN_FAILED);
    return channel_send(self->speaker->channel, MESSAGE_TURN, &fields, -1);
}

status oauth_turn_on_want(keeper *self, unpacker *fields) {
    uint64_t holder = unpack_number(fields, 8);
    slice name = unpack_slice(fields);
    uint64_t purpose = unpack_number(fields, 1);
    if (!unpack_is_done(fields) || purpose >= TURN_PURPOSES)
        return failure(STATUS_INVALID, "a malformed wish for a turn");
    return reply(self, holder, begin(self, holder, name, (turn_purpose)purpose));
}

static status put_tokens(vault_contents *contents, void *context) {
    const struct oauth_turn *turn = context;
    oauth_login login;
    TRY(oauth_find(&contents->secrets, slice_of(turn->name), turn->project, &login));
    if (turn->is_login && !oauth_expects_login(login.refresh, clock_wall()))
        return failure(STATUS_REFUSED, "the consent to a login to %s has ended", turn->name);
    return oauth_store(&login, &contents->secrets, turn->tokens, turn->is_login, clock_wall());
}

static status store(keeper *self, oauth_tokens given) {
    struct oauth_turn *turn = self->turn;
    turn->tokens = given;
    if (agent_logins_have(&self->logins, turn->name)) {
        if (agent_logins_store(&self->logins, keeper_get_reach(self), turn->name, given))
            terminal_notice("%s; the login works in this run, and must be made again afterwards",
                            status_message());
    } else {
        TRY(vault_change(self->vault, put_tokens, turn));
    }
    audit_event(self->audit, turn->is_login ? "oauth_login" : "oauth_refresh",
                json_pack("{ss,ss*}", "name", turn->name, "project", turn->project));
    if (turn->is_login && !self->privacy) // the terminal is the command's
        terminal_notice("stored a new login to %s", turn->name);
    return reload_vault_now(self);
}

status oauth_turn_on_end(keeper *self, unpacker *fields) {
    uint64_t holder = unpack_number(fields, 8);
    oauth_tokens given;
    given.access = unpack_slice(fields);
    given.refresh = unpack_slice(fields);
    given.lifetime = (uint32_t)unpack_number(fields, 4);
    given.answer = unpack_slice(fields);
    if (!unpack_is_done(fields))
        return failure(STATUS_INVALID, "a malformed end of a turn");
    bool holds = self->turn && self->turn->holder == holder;
    if (given.access.length || given.refresh.length)
        TRY(reply(self, holder, holds ? store(self, given) : failure(STATUS_REFUSED, "its turn was over")));
    if (!holds)
        return STATUS_OK;
    oauth_turn_release(self);
    if (self->stopping)
        supervisor_tell_all(self, MESSAGE_STOP, NULL, -1);
    return STATUS_OK;
}
