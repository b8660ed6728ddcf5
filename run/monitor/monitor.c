#include "run/monitor/monitor.h"

#include "base/os/terminal.h"
#include "run/held/held_store.h"
#include "run/home/layers.h"
#include "run/monitor/held_calls.h"
#include "run/monitor/namespaces.h"
#include "run/monitor/refusals.h"
#include "run/monitor/review_mounts.h"
#include "run/mounts/file_map.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

// How often the real paths are looked at, in milliseconds. A submodule's are in one round of so many.
enum { ROUND = 100, ROUNDS_PER_MODULE = 20 };

struct monitor {
    const policy *rules;
    int notices, listener;
    namespaces shared;
    held_mounts held;
    review_mounts reviewed;
    refusals refused;
    size_t rounds;
    bool is_locked;
};

status monitor_start(const project_store *store, file_plan *files, const policy *rules, int notices,
                     monitor **out) {
    monitor *self = *out = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    *self = (monitor){rules, notices, -1, .shared = NAMESPACES_NONE, .reviewed = REVIEW_MOUNTS_NONE};
    file_layout layout = file_plan_get_layout(files);
    self->is_locked = layout.is_locked;
    TRY(namespaces_enter(store, &self->shared));
    TRY(layers_begin(store));
    TRY(layers_mount(store, layout, notices));
    TRY(review_mounts_open(store, layout, &self->reviewed));
    TRY(held_mounts_open(store, layout, &self->held));
    file_map_write(layout.mounts, layout.holds, &self->refused.map);
    return namespaces_admit_others(&self->shared);
}

status monitor_finish_mounts(monitor *self, pid_t inside) {
    return held_mounts_finish(&self->held, inside);
}

void monitor_take_calls(monitor *self, int listener) {
    self->listener = listener;
    // From Linux 6.6, this has a caller and the monitor take turns on one processor, which is several times
    // quicker.
    (void)ioctl(listener, SECCOMP_IOW(4, uint64_t), 1);
}

static status answer(monitor *self, const stopped_call *call) {
    CLEANUP(call_place_close) call_place destination = CALL_PLACE_NONE;
    if (call->kind == CALL_CONNECT)
        refusals_check_connection(&self->refused, call);
    if (call->kind == CALL_CONNECT || call->kind == CALL_OTHER)
        return STATUS_WAITING;
    bool removes = call->kind == CALL_UNLINK || call->kind == CALL_RMDIR;
    if (removes && !(call_find_name(call, call->target, &destination) &&
                     held_calls_know_name(&self->held, destination.name)))
        return STATUS_WAITING;
    bool follows = call->kind == CALL_CREATE && !(call->flags & (O_EXCL | O_NOFOLLOW));
    bool is_found = call_find(call, call->target, follows, &destination);
    if (!is_found && self->is_locked)
        refusals_check_missing_folder(&self->refused, call);
    if (!is_found || refusals_check_write(&self->refused, call, &destination))
        return STATUS_WAITING;
    if (call->kind == CALL_RENAME && review_mounts_prepare_rename(&self->reviewed, call, &destination))
        refusals_add(&self->refused, "%s", status_message());
    return held_calls_answer(&self->held, self->rules, call, &destination);
}

static void serve_call(monitor *self) {
    stopped_call call;
    if (!call_receive(self->listener, &call))
        return;
    status result = answer(self, &call);
    if (result == STATUS_WAITING) {
        call_continue(&call);
    } else if (result) {
        refusals_add(&self->refused, "%s", status_message());
        call_finish(&call, result == STATUS_REFUSED ? EPERM : EIO);
    }
}

static void make_round(monitor *self) {
    self->rounds++;
    for (size_t i = 0; i < self->held.count; i++) {
        held_mount *each = &self->held.items[i];
        if ((!held_mount_is_a_modules(each) || (self->rounds + i) % ROUNDS_PER_MODULE == 0) &&
            held_mounts_tend(&self->held, each))
            refusals_add(&self->refused, "%s", status_message());
    }
}

void monitor_run(monitor *self, int line) {
    for (milliseconds next = clock_steady() + ROUND;;) {
        struct pollfd watched[] = {
            {line, POLLIN, 0}, {self->listener, POLLIN, 0}, {self->shared.door, POLLIN, 0}};
        milliseconds left = next - clock_steady();
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), left > 0 ? (int)left : 0)) < 0 ||
            watched[0].revents)
            return;
        if (watched[1].revents & POLLIN)
            serve_call(self);
        else if (watched[1].revents)
            descriptor_close(&self->listener);
        if (watched[2].revents)
            namespaces_answer(&self->shared);
        if (left <= 0) {
            milliseconds began = clock_steady();
            make_round(self);
            // Large held folders get fewer rounds, which take at most a twentieth of the time.
            next = clock_steady() + ROUND + 20 * (clock_steady() - began);
        }
    }
}

void monitor_stop(monitor *self) {
    if (!self)
        return;
    descriptor_close(&self->listener);
    for (held_mount *each = self->held.items; each && each < self->held.items + self->held.count; each++)
        if (!each->is_open && !each->is_cached && each->name && held_mounts_tend(&self->held, each))
            refusals_add(&self->refused, "%s", status_message());
    refusals_report(&self->refused, self->notices);
    review_mounts_close(&self->reviewed);
    if (namespaces_leave(&self->shared)) {
        held_mounts_end(self->shared.store);
        layers_end(self->shared.store);
        if (held_store_tidy(self->shared.store))
            terminal_notice_to(self->notices, "%s", status_message());
    }
    namespaces_close(&self->shared);
    held_mounts_free(&self->held);
    refusals_free(&self->refused);
    free(self);
}

status monitor_clear_up(const project_store *store) {
    CLEANUP(descriptor_close) int lock = -1;
    TRY(project_store_lock(store, LOCK_TO_START, &lock));
    if (project_store_is_in_use(store))
        return STATUS_OK;
    TRY(tree_remove(store->folder, "runs"));
    TRY(tree_remove(store->folder, "work"));
    return held_store_tidy(store);
}
