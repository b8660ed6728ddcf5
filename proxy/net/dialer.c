#include "proxy/net/dialer.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { ATTEMPT_DELAY = 200 }; // RFC 8305, 5

static void wake_owner(task *running) {
    task_wake(CONTAINER_OF(running, dialer, task)->owner);
}

void dialer_start(dialer *self, const address_list *addresses, uint16_t port, task *owner) {
    *self = (dialer){.owner = owner, .port = port, .error = EHOSTUNREACH};
    task_init(&self->task, owner->loop, wake_owner);
    size_t next[2] = {0, 0}; // by family, IPv6 first
    for (bool v4 = false; self->addresses.count < addresses->count; v4 = !v4) {
        while (next[v4] < addresses->count && address_is_v4(&addresses->items[next[v4]]) != v4)
            next[v4]++;
        if (next[v4] < addresses->count)
            address_list_add(&self->addresses, &addresses->items[next[v4]++]);
    }
}

static bool start_attempt(dialer *self) {
    size_t index = self->started++;
    socket_address to;
    socklen_t length = endpoint_to_socket(&(endpoint){self->addresses.items[index], self->port}, &to);
    int descriptor = socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0 || setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        (connect(descriptor, &to.any, length) < 0 && errno != EINPROGRESS)) {
        self->error = errno;
        if (descriptor >= 0)
            close(descriptor);
        return false;
    }
    if (transport_new(descriptor, self->owner, &self->attempts[index])) {
        self->error = ENOMEM;
        return false;
    }
    task_set_deadline(&self->task, ATTEMPT_DELAY);
    return true;
}

static int socket_error(const transport *attempt) {
    int error = 0;
    if (attempt->watch.ending &&
        getsockopt(attempt->watch.descriptor, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) < 0)
        return errno;
    return error;
}

status dialer_poll(dialer *self, transport **out, ip_address *reached) {
    bool trying = false, failed = false;
    for (size_t i = 0; i < self->started; i++) {
        int error = self->attempts[i] ? socket_error(self->attempts[i]) : 0;
        if (error) {
            self->error = error;
            transport_free(TAKE(self->attempts[i]));
            failed = true;
        } else if (self->attempts[i] && self->attempts[i]->watch.writable) {
            *out = TAKE(self->attempts[i]);
            *reached = self->addresses.items[i];
            dialer_cancel(self);
            return STATUS_OK;
        }
        trying |= self->attempts[i] != NULL;
    }
    bool next_is_due = !trying || failed || task_is_overdue(&self->task);
    while (next_is_due && self->started < self->addresses.count)
        if (start_attempt(self))
            return STATUS_WAITING;
    return trying ? STATUS_WAITING : failure(STATUS_SYSTEM, "%s", status_error_text(self->error));
}

void dialer_cancel(dialer *self) {
    task_cancel(&self->task);
    for (size_t i = 0; i < self->started; i++)
        transport_free(TAKE(self->attempts[i]));
}
