#include "proxy/worker/shared/certificates.h"

#include "base/os/file.h"
#include "vault/secret/issued.h"

#include <openssl/err.h>

enum { LEAVES_MAX = 1024, REFUSAL_KEPT = 500 };

typedef struct {
    list_link age;
    host name;
    X509 *certificate; // NULL if the keeper refused
    milliseconds made_at;
    bool asking;
    list waiters;
} leaf;

static status forget_oldest(certificates *self) {
    LIST_EACH (link, &self->leaves_by_age) {
        leaf *old = CONTAINER_OF(link, leaf, age);
        if (old->asking)
            continue;
        table_remove(&self->leaves, host_view(&old->name));
        list_remove(link);
        X509_free(old->certificate);
        free(old);
        return STATUS_OK;
    }
    return failure(STATUS_TOO_LARGE, "more than %d certificates are being made", LEAVES_MAX);
}

static status find_entry(certificates *self, const host *name, leaf **out) {
    *out = table_get(&self->leaves, host_view(name));
    if (*out)
        return STATUS_OK;
    if (self->leaves.count == LEAVES_MAX)
        TRY(forget_oldest(self));
    leaf *made = calloc(1, sizeof *made);
    if (made)
        made->name = *name;
    if (!made || table_put(&self->leaves, host_view(&made->name), made)) {
        free(made);
        return failure_memory();
    }
    *out = made;
    return STATUS_OK;
}

// A leaf is renewed long before it expires, and also if the clock has gone back.
static bool is_current(const leaf *self, milliseconds now) {
    milliseconds age = now - self->made_at;
    return age > -MINUTES(1) && age < (self->certificate ? LEAF_LIFETIME / 2 : REFUSAL_KEPT);
}

static void expire_leaves(certificates *self) {
    LIST_EACH (link, &self->leaves_by_age)
        CONTAINER_OF(link, leaf, age)->made_at = 0;
}

// Drops the cached roots and leaves if an OpenSSL allocation has failed. A root that was skipped, or a key
// that was not decoded, would otherwise fail every later handshake.
static void forget_if_damaged(certificates *self) {
    if (self->failed_allocations == tls_failed_allocations())
        return;
    self->failed_allocations = tls_failed_allocations();
    X509_STORE_free(TAKE(self->roots));
    expire_leaves(self);
}

static status ask_for_leaf(certificates *self, const authority *to) {
    TRY(tls_roles_prepare(&self->roles));
    CLEANUP(buffer_free) buffer fields = {0};
    pack_slice(&fields, host_view(&to->host));
    pack_number(&fields, 2, to->port);
    pack_slice(&fields, buffer_view(&self->roles.public_key));
    return channel_send(self->keeper, MESSAGE_WANT_LEAF, &fields, -1);
}

status certificates_find_leaf(certificates *self, const authority *to, milliseconds now, task *woken,
                              X509 **out) {
    forget_if_damaged(self);
    leaf *known = NULL;
    TRY(find_entry(self, &to->host, &known));
    list_append(&self->leaves_by_age, &known->age);
    if (!known->asking && !is_current(known, now)) {
        TRY(ask_for_leaf(self, to));
        known->asking = true;
    }
    if (known->asking) {
        task_wait_in(woken, &known->waiters);
        return STATUS_WAITING;
    }
    *out = known->certificate;
    return *out ? STATUS_OK : failure(STATUS_SYSTEM, "no certificate could be made for it");
}

status certificates_take_leaf(certificates *self, unpacker *fields) {
    leaf *known = table_get(&self->leaves, unpack_slice(fields));
    slice der = unpack_slice(fields);
    if (!unpack_is_done(fields) || !known)
        return failure(STATUS_INVALID, "a certificate that was not asked for");
    X509_free(known->certificate);
    const unsigned char *bytes = (const unsigned char *)der.data;
    known->certificate = d2i_X509(NULL, &bytes, (long)der.length);
    ERR_clear_error();
    known->made_at = clock_wall();
    known->asking = false;
    task_wake_all(&known->waiters);
    return STATUS_OK;
}

status certificates_find_roots(certificates *self, task *woken, X509_STORE **out) {
    TRY(tls_roles_prepare(&self->roles));
    forget_if_damaged(self);
    *out = self->roots;
    if (self->roots)
        return STATUS_OK;
    if (!self->roots_asked)
        TRY(channel_send(self->keeper, MESSAGE_WANT_ROOTS, NULL, -1));
    self->roots_asked = true;
    task_wait_in(woken, &self->roots_waiters);
    return STATUS_WAITING;
}

status certificates_take_roots(certificates *self, int file) {
    CLEANUP(buffer_free) buffer pem = {0};
    TRY(descriptor_read_all(file, &pem));
    OWNED(X509_STORE_free) X509_STORE *roots = X509_STORE_new();
    if (!roots)
        return failure_memory();
    TRY(tls_add_roots(roots, buffer_view(&pem)));
    TRY(tls_add_roots(roots, buffer_view(&self->trusted)));
    X509_STORE_free(self->roots);
    self->roots = TAKE(roots);
    self->roots_asked = false;
    task_wake_all(&self->roots_waiters);
    return STATUS_OK;
}

status certificates_trust(certificates *self, slice pem) {
    if (slice_equal(pem, buffer_view(&self->trusted)))
        return STATUS_OK;
    X509_STORE_free(TAKE(self->roots));
    buffer_clear(&self->trusted);
    buffer_put(&self->trusted, pem);
    return buffer_status(&self->trusted);
}

status certificates_note_issuer(certificates *self, slice pem) {
    if (slice_equal(pem, buffer_view(&self->issuer)))
        return STATUS_OK;
    expire_leaves(self);
    buffer_clear(&self->issuer);
    buffer_put(&self->issuer, pem);
    return buffer_status(&self->issuer);
}
