// Where an exchange is signed for AWS. Nothing may change a head or a body once it has been through here.
#include "proxy/worker/request/exchange_state.h"

status exchange_plan_signing(exchange *self, refusal *why) {
    TRY(signing_begin(self->snapshot->credentials, &self->access.to, &self->request, &self->notes,
                      &self->signing, why));
    self->holds_body |= self->signing && signing_needs_body(self->signing);
    return STATUS_OK;
}

status exchange_sign(exchange *self, refusal *why) {
    if (!self->signing)
        return STATUS_OK;
    // A held body can come long after its head.
    if (self->access.snapshot != self->snapshot)
        TRY(signing_confirm(self->signing, self->access.snapshot->credentials, &self->access.to,
                            &self->request, why));
    slice body = buffer_view(&self->held_body);
    return signing_sign(self->signing, &self->request, self->holds_body ? &body : NULL, &self->notes, why);
}

static void send_up(exchange *self, slice data) {
    if (!data.length)
        return;
    self->origin->methods->send_data(self->origin, data);
    size_t kept = buffer_length(&self->sent_body) + data.length;
    self->can_resend &= kept <= (memory_is_spent() ? HOLD_SMALL : RESEND_MAX);
    if (self->can_resend)
        buffer_put(&self->sent_body, data);
    else
        buffer_free(&self->sent_body);
    self->access.record.bytes_up += data.length;
}

status exchange_send_body(exchange *self, slice data, refusal *why) {
    if (!self->signing || self->upgraded) {
        send_up(self, data);
        return STATUS_OK;
    }
    for (slice ready; data.length; send_up(self, ready))
        TRY(signing_next(self->signing, &data, &ready, why));
    return exchange_limit_hold(signing_held(self->signing), why);
}

status exchange_end_body(exchange *self, refusal *why) {
    slice rest = {0};
    if (self->signing)
        TRY(signing_finish(self->signing, &rest, why));
    send_up(self, rest);
    return STATUS_OK;
}
