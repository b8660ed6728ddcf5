// Gives one exchange at a time its refresh lock at a token endpoint, and stores the tokens that it brings
// back.
#include "base/os/terminal.h"
#include "proxy/channel/refresh_lock.h"
#include "proxy/keeper/state.h"
#include "vault/secret/members.h"
#include "vault/store/oauth.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

struct oauth_lock {
    int lock;
    uint64_t holder; // the exchange's id
    milliseconds ends;
    char *name, *project;
    bool is_login;
    oauth_tokens tokens; // while they are being stored
};

static void lock_free(struct oauth_lock *self) {
    descriptor_close(&self->lock);
    free(self->name);
    free(self->project);
    free(self);
}
DEFINE_OWNED(struct oauth_lock, lock_free)

void oauth_lock_release(keeper *self) {
    if (self->held_lock)
        lock_free(TAKE(self->held_lock));
}

void oauth_lock_abandon(keeper *self, uint64_t serial) {
    if (self->held_lock && supervisor_serial_of(self->held_lock->holder) == serial)
        oauth_lock_release(self);
}

// The worker gives up well before this, unless it has been taken over.
void oauth_lock_tend(keeper *self) {
    if (self->held_lock && clock_steady() >= self->held_lock->ends)
        oauth_lock_release(self);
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

static status begin(keeper *self, uint64_t holder, slice name, lock_purpose purpose) {
    bool is_login = purpose == LOCK_TO_LOG_IN;
    if (self->held_lock || self->stopping)
        return STATUS_WAITING;
    OWNED(lock_free) struct oauth_lock *held_lock = calloc(1, sizeof *held_lock);
    if (!held_lock)
        return failure_memory();
    *held_lock =
        (struct oauth_lock){-1, holder, clock_steady() + SECONDS(LOCK_SECONDS) * 2, .is_login = is_login};
    TRY(try_lock(self, &held_lock->lock));
    if (purpose == LOCK_TO_CATCH_UP) {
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
    TRY(member_copy_text(login.access->name, &held_lock->name));
    TRY(member_copy_text(login.access->project, &held_lock->project));
    self->held_lock = TAKE(held_lock);
    return STATUS_OK;
}

// The cause is for the owner alone.
static status reply(keeper *self, uint64_t holder, status result) {
    if (result && result != STATUS_WAITING)
        audit_event(self->audit, "oauth_failed",
                    json_pack("{so}", "detail", json_from_text(status_message())));
    CLEANUP(buffer_free) buffer fields = {0};
    pack_number(&fields, 8, holder);
    pack_number(&fields, 1, !result ? LOCK_DONE : result == STATUS_WAITING ? LOCK_BUSY : LOCK_FAILED);
    return channel_send(self->speaker->channel, MESSAGE_LOCK, &fields, -1);
}

status oauth_lock_on_want(keeper *self, unpacker *fields) {
    uint64_t holder = unpack_number(fields, 8);
    slice name = unpack_slice(fields);
    uint64_t purpose = unpack_number(fields, 1);
    if (!unpack_is_done(fields) || purpose >= LOCK_PURPOSES)
        return failure(STATUS_INVALID, "a malformed wish for a turn");
    return reply(self, holder, begin(self, holder, name, (lock_purpose)purpose));
}

static status put_tokens(vault_contents *contents, void *context) {
    const struct oauth_lock *held_lock = context;
    oauth_login login;
    TRY(oauth_find(&contents->secrets, slice_of(held_lock->name), held_lock->project, &login));
    if (held_lock->is_login && !oauth_expects_login(login.refresh, clock_wall()))
        return failure(STATUS_REFUSED, "the consent to a login to %s has ended", held_lock->name);
    return oauth_store(&login, &contents->secrets, held_lock->tokens, held_lock->is_login, clock_wall());
}

static status store(keeper *self, oauth_tokens given) {
    struct oauth_lock *held_lock = self->held_lock;
    held_lock->tokens = given;
    if (agent_logins_have(&self->logins, held_lock->name)) {
        if (agent_logins_store(&self->logins, keeper_get_reach(self), held_lock->name, given))
            terminal_notice("%s; the login works in this run, and must be made again afterwards",
                            status_message());
    } else {
        TRY(vault_change(self->vault, put_tokens, held_lock));
    }
    audit_event(self->audit, held_lock->is_login ? "oauth_login" : "oauth_refresh",
                json_pack("{ss,ss*}", "name", held_lock->name, "project", held_lock->project));
    if (held_lock->is_login && !self->privacy) // the terminal is the command's
        terminal_notice("stored a new login to %s", held_lock->name);
    return reload_vault_now(self);
}

status oauth_lock_on_unlock(keeper *self, unpacker *fields) {
    uint64_t holder = unpack_number(fields, 8);
    oauth_tokens given;
    given.access = unpack_slice(fields);
    given.refresh = unpack_slice(fields);
    given.lifetime = (uint32_t)unpack_number(fields, 4);
    given.answer = unpack_slice(fields);
    if (!unpack_is_done(fields))
        return failure(STATUS_INVALID, "a malformed end of a turn");
    bool holds = self->held_lock && self->held_lock->holder == holder;
    if (given.access.length || given.refresh.length)
        TRY(reply(self, holder, holds ? store(self, given) : failure(STATUS_REFUSED, "its turn was over")));
    if (!holds)
        return STATUS_OK;
    oauth_lock_release(self);
    if (self->stopping)
        supervisor_tell_all(self, MESSAGE_STOP, NULL, -1);
    return STATUS_OK;
}
