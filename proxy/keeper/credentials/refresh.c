#include "base/os/process.h"
#include "base/os/terminal.h"
#include "config/agent_reach.h"
#include "proxy/keeper/state.h"
#include "vault/sources/source.h"
#include "vault/store/rotation.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILURE_KEPT = 3000, FRESH_AT_LEAST = 500 };

typedef struct fetch {
    uv_poll_t poll;
    keeper *keeper;
    pid_t child;
    int reply;
    milliseconds started, secret_changed;
} fetch;

static secret *find_named(const secret_list *secrets, slice name) {
    for (size_t i = 0; i < secrets->count; i++)
        if (source_of(&secrets->items[i]) && slice_is(name, secrets->items[i].name))
            return &secrets->items[i];
    return NULL;
}

// Writes the value or the failure's message, and exits with the status. It closes no descriptor: at the next
// fork, libuv would close whatever had taken the numbers of its own.
static _Noreturn void fetch_in_child(const keeper *self, const secret *item, int reply) {
    for (int number = 1; number < SIGRTMIN; number++)
        (void)signal(number, SIG_DFL);
    if (!process_follow_parent(SIGKILL))
        _exit(STATUS_SYSTEM);

    text_list unsafe = {0};
    buffer value = {0};
    status result = agent_reach_list(keeper_get_reach(self), &unsafe);
    if (!result)
        result = source_fetch(source_of(item), &unsafe, &vault_view(self->vault)->secrets, &value);
    status written = descriptor_write_all(reply, result ? slice_of(status_message()) : buffer_view(&value));
    _exit((int)(written ? written : result));
}

// A value counts as old a little early, since a request takes time to arrive.
static status take_value(keeper *self, secret *item, slice value, milliseconds started) {
    milliseconds ttl = source_of(item)->ttl;
    milliseconds until = started + ttl - (ttl / 10 < SECONDS(30) ? ttl / 10 : SECONDS(30)),
                 least = clock_wall() + FRESH_AT_LEAST;
    TRY(rotation_set_value(item, &self->secrets, value, item->changed));
    source_of(item)->fresh_until = until > least ? until : least;
    source_of(item)->failed_until = 0;
    return STATUS_OK;
}

static void note_failure(keeper *self, secret *item) {
    terminal_notice("cannot get the value of %s: %s", item->name, status_message());
    audit_event(self->audit, "source_failed",
                json_pack("{ss so}", "name", item->name, "detail", json_from_text(status_message())));
    source_of(item)->fresh_until = 0;
    source_of(item)->failed_until = clock_wall() + FAILURE_KEPT;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

static int end_fetch(refresher *self) {
    fetch *running = TAKE(self->running);
    int ending = 0;
    (void)TEMP_FAILURE_RETRY(waitpid(running->child, &ending, 0));
    uv_close((uv_handle_t *)&running->poll, on_closed);
    descriptor_close(&running->reply);
    return ending;
}

static void start_next(keeper *self);

// The child writes once, as its last act, so this does not block for long.
static void on_reply(uv_poll_t *handle, int result, int events) {
    (void)result, (void)events;
    const fetch done = *(fetch *)handle->data;
    keeper *self = done.keeper;
    CLEANUP(buffer_free) buffer reply = {0};
    bool whole = fcntl(done.reply, F_SETFL, 0) == 0 && descriptor_read_all(done.reply, &reply) == STATUS_OK;
    int ending = end_fetch(&self->refresher);
    secret *item = find_named(&self->secrets, json_view(json_array_get(self->refresher.wanted, 0)));
    json_array_remove(self->refresher.wanted, 0);
    if (item && item->changed == done.secret_changed &&
        (ending || !whole ? failure(STATUS_SYSTEM, "%s",
                                    WIFEXITED(ending) ? buffer_text(&reply) : "fetching it was cut short")
                          : take_value(self, item, buffer_view(&reply), done.started)))
        note_failure(self, item);
    start_next(self);
    reload_publish(self);
}

static status start_fetch(keeper *self, const secret *item) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return failure_errno("cannot start to fetch it");
    CLEANUP(descriptor_close) int reading = ends[0], writing = ends[1];
    fetch *made = calloc(1, sizeof *made);
    if (!made || uv_poll_init(&self->loop, &made->poll, reading)) {
        free(made);
        return failure_memory();
    }
    made->poll.data = made;
    made->keeper = self;
    made->started = clock_wall();
    made->secret_changed = item->changed;
    made->child = fork();
    if (made->child == 0)
        fetch_in_child(self, item, writing);
    if (made->child < 0) {
        uv_close((uv_handle_t *)&made->poll, on_closed);
        return failure(STATUS_SYSTEM, "cannot start a process");
    }
    made->reply = descriptor_take(&reading);
    uv_poll_start(&made->poll, UV_READABLE, on_reply);
    self->refresher.running = made;
    return STATUS_OK;
}

static void start_next(keeper *self) {
    while (!self->refresher.running && json_array_size(self->refresher.wanted)) {
        secret *item = find_named(&self->secrets, json_view(json_array_get(self->refresher.wanted, 0)));
        if (item && start_fetch(self, item) == STATUS_OK)
            return;
        if (item)
            note_failure(self, item);
        json_array_remove(self->refresher.wanted, 0);
    }
}

status refresh_want(keeper *self, slice name) {
    const secret *item = find_named(&self->secrets, name);
    // Otherwise the worker asked under older settings, and the new are on their way.
    if (!item || source_state_of(item, clock_wall()) != SOURCE_STALE)
        return STATUS_OK;
    refresher *queue = &self->refresher;
    for (size_t i = 0; i < json_array_size(queue->wanted); i++)
        if (slice_equal(json_view(json_array_get(queue->wanted, i)), name))
            return STATUS_OK;
    queue->wanted = queue->wanted ? queue->wanted : json_array();
    if (json_array_append_new(queue->wanted, json_string(item->name)))
        return failure_memory();
    start_next(self);
    if (!queue->running)
        reload_publish(self);
    return STATUS_OK;
}

void refresh_carry_over(secret_list *old, secret_list *loaded) {
    for (size_t i = 0; i < loaded->count; i++) {
        secret *now = &loaded->items[i],
               *before = source_of(now) ? find_named(old, slice_of(now->name)) : NULL;
        if (!before || before->changed != now->changed || strcmp(before->standin, now->standin) != 0)
            continue;
        secret unused = *now;
        *now = *before;
        *before = unused;
    }
}

void refresh_free(keeper *self) {
    if (self->refresher.running) {
        (void)kill(self->refresher.running->child, SIGKILL);
        end_fetch(&self->refresher);
    }
    json_decref(self->refresher.wanted);
}
