#include "proxy/worker/shared/policy_store.h"

#include "base/os/sealed_file.h"

static stored_policy *find(const policy_store *self, slice packed) {
    LIST_EACH (link, &self->kept)
        if (policy_packs_as(CONTAINER_OF(link, stored_policy, link)->policy, packed))
            return CONTAINER_OF(link, stored_policy, link);
    return NULL;
}

// Takes `parsed`, even if it fails.
static status keep(policy_store *self, policy *parsed, stored_policy **out) {
    *out = malloc(sizeof **out);
    if (!*out) {
        policy_free(parsed);
        return failure_memory();
    }
    **out = (stored_policy){.policy = parsed, .store = self, .is_awaited = true};
    list_append(&self->kept, &(*out)->link);
    return STATUS_OK;
}

// STATUS_WAITING while there is more.
static status read_some(policy_store *self) {
    stored_policy *found = NULL;
    if (self->begun) {
        TRY(policy_unpack_some(self->begun, &self->lines));
        TRY(keep(self, TAKE(self->begun), &found));
    } else if (self->unread.rest.length && !self->unread.failed) {
        slice packed = unpack_slice(&self->unread);
        self->lines = (policy_unpacker){.rest = packed};
        found = find(self, packed);
        if (found)
            found->is_awaited = true;
        else
            TRY(policy_new(&self->begun));
    } else {
        return STATUS_OK;
    }
    return STATUS_WAITING;
}

// A failure is not reported: the settings bring the same rules, and will fail in the same way. A reply that
// is lost only has the keeper wait until its patience ends.
static void go_on_reading(policy_store *self) {
    if (read_some(self) == STATUS_WAITING)
        return;
    self->is_reading = false;
    policy_free(TAKE(self->begun));
    buffer_free(&self->file);
    CLEANUP(buffer_free) buffer reply = {0};
    pack_number(&reply, 8, self->generation);
    status sent = channel_send(self->keeper, MESSAGE_NEXT_RULES_READ, &reply, -1);
    (void)sent;
}

static void finish_reading(policy_store *self) {
    while (self->is_reading)
        go_on_reading(self);
}

// False if there is nothing to free.
static bool free_some(policy_store *self) {
    if (self->discarded) {
        policy_free_some(&self->discarded);
        return true;
    }
    LIST_EACH (link, &self->kept) {
        stored_policy *each = CONTAINER_OF(link, stored_policy, link);
        if (each->users || each->is_awaited)
            continue;
        self->discarded = each->policy;
        list_remove(link);
        free(each);
        return true;
    }
    return false;
}

// Works until the clock's next millisecond. Freeing comes first, so that reloads cannot outrun it.
static void work(task *running) {
    policy_store *self = CONTAINER_OF(running, policy_store, task);
    task_clear_deadline(running);
    for (milliseconds began = clock_steady(); clock_steady() == began;) {
        if (free_some(self))
            continue;
        if (!self->is_reading)
            return;
        go_on_reading(self);
    }
    // A task that woke itself would run again before the sockets were polled.
    task_set_deadline(running, 0);
}

void policy_store_init(policy_store *self, loop *owner, channel *keeper) {
    *self = (policy_store){.keeper = keeper};
    task_init(&self->task, owner, work);
}

status policy_store_read_ahead(policy_store *self, message *received) {
    finish_reading(self);
    self->generation = unpack_number(&received->fields, 8);
    TRY(sealed_file_read(received->descriptor, &self->file));
    self->unread = (unpacker){.rest = buffer_view(&self->file)};
    self->is_reading = true;
    task_wake(&self->task);
    return STATUS_OK;
}

status policy_store_hold(policy_store *self, slice packed, stored_policy **out) {
    finish_reading(self);
    *out = find(self, packed);
    if (!*out) {
        policy *parsed = NULL;
        TRY(policy_unpack(packed, &parsed));
        TRY(keep(self, parsed, out));
    }
    (*out)->users++;
    return STATUS_OK;
}

void policy_store_settle(policy_store *self) {
    LIST_EACH (link, &self->kept)
        CONTAINER_OF(link, stored_policy, link)->is_awaited = false;
    task_wake(&self->task);
}

void stored_policy_release(stored_policy *self) {
    if (self && !--self->users)
        task_wake(&self->store->task);
}
