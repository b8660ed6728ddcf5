#include "proxy/worker/shared/pool.h"

#include "proxy/worker/origin/origin.h"

enum { SITES_KEPT = 512 };

static void site_free(site *self) {
    if (self->pool)
        table_remove(&self->pool->sites, slice_of(self->key));
    list_remove(&self->unused);
    SSL_SESSION_free(self->session);
    free(self);
}

status pool_hold_site(pool *self, const authority *to, bool secure, site **out) {
    CLEANUP(buffer_free) buffer key = {0};
    buffer_put(&key, host_view(&to->host));
    buffer_put_byte(&key, secure ? '+' : ' ');
    buffer_put_number(&key, to->port);
    TRY(buffer_status(&key));
    site *found = table_get(&self->sites, buffer_view(&key));
    if (!found) {
        if (self->sites.count >= SITES_KEPT && !list_is_empty(&self->unused))
            site_free(CONTAINER_OF(list_first(&self->unused), site, unused));
        found = calloc(1, sizeof *found);
        if (found)
            bytes_copy(found->key, sizeof found->key - 1, buffer_view(&key));
        if (!found || table_put(&self->sites, slice_of(found->key), found)) {
            free(found);
            return failure_memory();
        }
        found->pool = self;
    }
    *out = site_hold(found);
    return STATUS_OK;
}

site *site_hold(site *self) {
    self->holders++;
    list_remove(&self->unused);
    return self;
}

void site_release(site *self) {
    if (!self || --self->holders)
        return;
    if (self->pool && self->session)
        list_append(&self->pool->unused, &self->unused);
    else
        site_free(self);
}

void pool_retire(pool *self) {
    size_t cursor = 0;
    for (site *each = NULL; (each = table_next(&self->sites, &cursor));) {
        each->pool = NULL;
        LIST_EACH (link, &each->available)
            task_wake(&CONTAINER_OF(link, origin, available)->task);
        if (!each->holders)
            site_free(each);
    }
    table_free(&self->sites);
}
