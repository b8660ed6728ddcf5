// Bounds what a request carries to a host that is open only for reading.
#include "proxy/actions/read_bodies.h"
#include "proxy/filter/redact/coding.h"
#include "proxy/worker/access/reads.h"
#include "proxy/worker/stages/stage.h"

DEFINE_OWNED(decoder, decoder_free)

// Git and npm compress with gzip. False for any other coding.
static bool decode_sample(const stage_context *context, buffer *out) {
    slice in = buffer_view(&context->ahead), piece = {0};
    coding kind = coding_of(&context->request);
    if (kind == CODING_IDENTITY) {
        buffer_put(out, slice_head(in, READ_BODY_SAMPLE));
        return !out->failed;
    }
    OWNED(decoder_free) decoder *unpacking = NULL;
    if (kind != CODING_GZIP || decoder_new(kind, 0, &unpacking))
        return false;
    do {
        if (decoder_next(unpacking, &in, &piece))
            return false;
        buffer_put(out, piece);
    } while (piece.length && !out->failed && buffer_length(out) < READ_BODY_SAMPLE);
    return buffer_length(out) >= READ_BODY_SAMPLE || (context->ahead_is_whole && !out->failed);
}

// A POST that reads must have a body, which counts only if it is not of the usual form.
static status measure_post(stage_context *context, uint64_t *size) {
    if (!context->ahead_is_whole && buffer_length(&context->ahead) < 2 * (size_t)READ_BODY_SAMPLE) {
        context->wants_ahead = true;
        TRY(stage_invite_body(context));
        return STATUS_WAITING;
    }
    CLEANUP(buffer_free) buffer sample = {0};
    *size = !decode_sample(context, &sample)           ? HTTP_NO_LENGTH
            : read_body_is_usual(buffer_view(&sample)) ? 0
                                                       : buffer_length(&sample);
    return STATUS_OK;
}

static status measure_body(stage_context *context, uint64_t *size) {
    const http_head *request = &context->request;
    if (slice_is(request->method, "POST"))
        return measure_post(context, size);
    // In HTTP/2, trailers can follow a body of any stated length.
    *size = request->version == HTTP_2 || request->upgrade.length ? HTTP_NO_LENGTH : request->length;
    return STATUS_OK;
}

static status admit(void *state, stage_context *context, refusal *why) {
    reads_progress *progress = state;
    access_state *access = &context->access;
    uint64_t body_size = 0;
    if (access->has_body && access->decision.by_rules.bounds_reading && !progress->has_checked_size)
        TRY(measure_body(context, &body_size));
    return reads_admit(progress, access, &context->request, body_size, why);
}

const stage stage_reads = {sizeof(reads_progress), .admit = admit};
