// Signs a request for AWS. No stage after it may change a body, or a head once it is sealed.
#include "proxy/filter/aws/signing.h"
#include "proxy/worker/stages/stage.h"

typedef struct {
    signing *signing; // NULL unless the request is to be signed
} aws_state;

static status read_claim(void *state, stage_context *context, refusal *why) {
    aws_state *self = state;
    TRY(signing_begin(context->snapshot->credentials, &context->access.to, &context->request, &context->notes,
                      &self->signing, why));
    context->holds_body |= self->signing && signing_needs_body(self->signing);
    return STATUS_OK;
}

static status sign(void *state, stage_context *context, refusal *why) {
    aws_state *self = state;
    const access_state *access = &context->access;
    if (!self->signing || context->is_taken_over)
        return STATUS_OK;
    // A held body can finish long after its head, so check that the secrets now in force still
    // allow the signing.
    if (access->snapshot != context->snapshot)
        TRY(signing_confirm(self->signing, access->snapshot->credentials, &access->to, &context->request,
                            why));
    slice body = buffer_view(&context->body);
    return signing_sign(self->signing, &context->request, context->holds_body ? &body : NULL, &context->notes,
                        why);
}

static status take_data(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    aws_state *self = state;
    if (!self->signing || context->upgraded || context->holds_body) {
        stage_pass(piece);
        return STATUS_OK;
    }
    TRY(signing_next(self->signing, &piece->in, &piece->out, why));
    return piece->in.length ? STATUS_OK : stage_limit_hold(signing_held(self->signing), why);
}

static status end_body(void *state, stage_context *context, slice *out, refusal *why) {
    (void)context;
    aws_state *self = state;
    return self->signing ? signing_finish(self->signing, out, why) : STATUS_OK;
}

static void weigh(const void *state, stage_usage *usage) {
    const aws_state *self = state;
    usage->request_bytes += self->signing ? signing_held(self->signing) : 0;
}

static void release(void *state, stage_context *context) {
    (void)context;
    signing_free(((aws_state *)state)->signing);
}

const stage stage_aws = {
    sizeof(aws_state), .head = read_claim, .seal = sign, .request = {.data = take_data, .end = end_body},
    .weigh = weigh,    .free = release,
};
