#include "proxy/worker/shared/pool.h"

enum { ENTRIES_KEPT = 512 };

static void pool_entry_free(pool_entry *self) {
    if (self->pool)
        table_remove(&self->pool->entries, slice_of(self->key));
    list_remove(&self->unused);
    SSL_SESSION_free(self->session);
    free(self);
}

status pool_hold_entry(pool *self, const authority *to, bool secure, pool_entry **out) {
    CLEANUP(buffer_free) buffer key = {0};
    buffer_put(&key, host_view(&to->host));
    buffer_put_byte(&key, secure ? '+' : ' ');
    buffer_put_number(&key, to->port);
    TRY(buffer_status(&key));
    pool_entry *found = table_get(&self->entries, buffer_view(&key));
    if (!found) {
        if (self->entries.count >= ENTRIES_KEPT && !list_is_empty(&self->unused))
            pool_entry_free(CONTAINER_OF(list_first(&self->unused), pool_entry, unused));
        found = calloc(1, sizeof *found);
        if (found)
            bytes_copy(found->key, sizeof found->key - 1, buffer_view(&key));
        if (!found || table_put(&self->entries, slice_of(found->key), found)) {
            free(found);
            return failure_memory();
        }
        found->pool = self;
    }
    *out = pool_entry_hold(found);
    return STATUS_OK;
}

pool_entry *pool_entry_hold(pool_entry *self) {
    self->holders++;
    list_remove(&self->unused);
    return self;
}

void pool_entry_release(pool_entry *self) {
    if (!self || --self->holders)
        return;
    if (self->pool && self->session)
        list_append(&self->pool->unused, &self->unused);
    else
        pool_entry_free(self);
}

void pool_retire(pool *self) {
    size_t cursor = 0;
    for (pool_entry *each = NULL; (each = table_next(&self->entries, &cursor));) {
        each->pool = NULL;
        LIST_EACH (link, &each->available)
            task_wake(CONTAINER_OF(link, pool_member, link)->task);
        if (!each->holders)
            pool_entry_free(each);
    }
    table_free(&self->entries);
}
