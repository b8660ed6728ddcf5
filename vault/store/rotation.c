#include "vault/store/rotation.h"

#include "vault/secret/kind_signing.h"
#include "vault/store/standin.h"

// Drops the oldest beyond the limit, and any that is in use again.
static void prune_retired(secret *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->retired_count; i++) {
        secret_value *each = self->retired[i];
        if (self->retired_count - i > RETIRED_MAX ||
            slice_equal(secret_value_expose(each), secret_value_expose(self->value)))
            secret_value_free(each);
        else
            self->retired[kept++] = each;
    }
    self->retired_count = kept;
}

status rotation_set_value(secret *self, const secret_list *all, slice value, milliseconds now) {
    // Refuse a stand-in as the value. That is an easy mistake in a shell that has run `stile env`, and would
    // displace the real key.
    const secret *owner = standin_find(all, value);
    if (owner)
        return failure(STATUS_INVALID, "that is the stand-in of %s; give the real value", owner->name);
    TRY(aws_keys_mark(self));
    if (self->value && slice_equal(secret_value_expose(self->value), value))
        return STATUS_OK;
    if (self->value)
        TRY(secret_add_retired(self, TAKE(self->value)));
    TRY(secret_value_new(value, &self->value));
    prune_retired(self);
    self->changed = now;
    if (!self->standin) {
        self->created = now;
        return standin_make(self, all);
    }
    if (!slice_starts_with(value, slice_bytes(self->standin, self->public_length)))
        self->public_length = 0;
    return STATUS_OK;
}
