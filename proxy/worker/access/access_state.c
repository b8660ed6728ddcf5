#include "proxy/worker/access/access_state.h"

snapshot *access_latest(const access_state *self) {
    snapshot *all = self->worker->snapshot;
    for (size_t i = 0; self->who.id && i < all->client_count; i++)
        if (all->clients[i].id == self->who.id)
            return all->clients[i].view;
    return self->who.id ? NULL : all;
}

const policy_settings *access_settings(const access_state *self) {
    return policy_get_settings(self->worker->snapshot->policy);
}

policy_query access_policy_query(const access_state *self) {
    judge_query query = {.to = &self->to,
                         .method = self->method,
                         .path = self->path,
                         .pinned = credentials_pin(self->snapshot->credentials, &self->to),
                         .now = clock_wall()};
    return (policy_query){query,
                          self->override,
                          self->record.path,
                          self->once,
                          self->inherited,
                          false,
                          slice_of(self->who.name.text)};
}
