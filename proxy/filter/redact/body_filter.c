#include "proxy/filter/redact/body_filter.h"
#include "proxy/filter/redact/compressed_scanner.h"
#include "proxy/filter/redact/frame_filter.h"

enum { OUTPUT_MAX = 128 << 10, PARTIAL_CONTENT = 206 };

// The most that a body may expand by when decoded, where the client's pace does not limit the work. The limit
// for a response is twice gzip's best ratio.
enum { RESPONSE_RATIO_MAX = 2048, REQUEST_RATIO_MAX = 200 };

struct body_filter {
    frame_filter *frames; // for WebSocket; then nothing else is used
    compressed_scanner
        *compressed_scanner; // for a coding that the client did not ask for; then nothing else is used
    decoder *decoder;        // for one that it did
    stream_redactor stream_redactor;
    slice decoded; // not yet redacted
    slice ready;   // not yet given out
    bool is_sized_response, is_paused, has_failed;
};

DEFINE_OWNED(body_filter, body_filter_free)

// A strong ETag promises those exact bytes (RFC 9110, 8.8.1).
status body_filter_describe_as_plain(http_head *head) {
    static const char *const stale[] = {"content-encoding", "content-length", "content-md5",  "digest",
                                        "content-digest",   "repr-digest",    "accept-ranges"};
    for (size_t i = 0; i < COUNT(stale); i++)
        http_head_remove(head, stale[i]);
    if (head->length != 0)
        head->length = HTTP_NO_LENGTH;
    http_field *tag = http_head_find(head, "etag");
    if (!tag || slice_starts_with(tag->value, SLICE("W/")))
        return STATUS_OK;
    CLEANUP(buffer_free) buffer weak = {0};
    buffer_put_text(&weak, "W/");
    buffer_put(&weak, tag->value);
    TRY(buffer_status(&weak));
    return http_head_replace(head, tag, buffer_view(&weak));
}

status body_filter_new(const credentials *secrets, coding_set asked, http_head *response, body_filter **out) {
    *out = NULL;
    if (credentials_are_empty(secrets))
        return STATUS_OK;
    coding kind = coding_of(response);
    // Decoding takes the length away.
    framing frames = framing_of(response);
    bool is_sized = response->length != HTTP_NO_LENGTH;
    bool is_decoded = kind != CODING_IDENTITY && kind != CODING_UNKNOWN && (asked & 1U << kind);
    // Without a body too, so that HEAD and 304 describe what GET would give.
    if (is_decoded)
        TRY(body_filter_describe_as_plain(response));
    if (!response->has_body || response->length == 0)
        return STATUS_OK;
    if (kind == CODING_UNKNOWN)
        return failure(STATUS_INVALID, "the body cannot be checked for secrets: its Content-Encoding is not "
                                       "one of gzip, deflate, br and zstd");
    if (kind != CODING_IDENTITY && response->status == PARTIAL_CONTENT)
        return failure(STATUS_INVALID, "a range of a compressed body cannot be checked for secrets: "
                                       "ask for the whole of it");

    OWNED(body_filter_free) body_filter *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->stream_redactor = stream_redactor_for(secrets, NULL);
    self->stream_redactor.frames = frames;
    self->is_sized_response = is_sized;
    if (is_decoded)
        TRY(decoder_new(kind, 0, &self->decoder));
    else if (kind != CODING_IDENTITY)
        TRY(compressed_scanner_new(self->stream_redactor, kind, RESPONSE_RATIO_MAX,
                                   &self->compressed_scanner));
    *out = TAKE(self);
    return STATUS_OK;
}

status body_filter_for_request(const credentials *secrets, guard_scanner *watching, http_head *request,
                               body_filter **out) {
    *out = NULL;
    if (!request->has_body || request->length == 0 ||
        (credentials_are_empty(secrets) && !watching->guard->is_on))
        return STATUS_OK;
    coding kind = coding_of(request);
    if (kind == CODING_UNKNOWN && watching->guard->is_on)
        return failure(STATUS_INVALID, "its Content-Encoding is not one of gzip, deflate, br and zstd");
    OWNED(body_filter_free) body_filter *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->stream_redactor = stream_redactor_for(secrets, watching);
    self->stream_redactor.frames = framing_of(request);
    bool is_readable_coding = kind != CODING_IDENTITY && kind != CODING_UNKNOWN;
    if (is_readable_coding)
        self->stream_redactor.archive_ratio = ARCHIVE_RATIO_MAX_DECODED;
    if (is_readable_coding && watching->masks) {
        TRY(body_filter_describe_as_plain(request));
        TRY(decoder_new(kind, REQUEST_RATIO_MAX, &self->decoder));
    } else if (is_readable_coding) {
        TRY(compressed_scanner_new(self->stream_redactor, kind, REQUEST_RATIO_MAX,
                                   &self->compressed_scanner));
    }
    *out = TAKE(self);
    return STATUS_OK;
}

status body_filter_for_frames(const credentials *secrets, guard_scanner *watching, body_filter **out) {
    OWNED(body_filter_free) body_filter *self = calloc(1, sizeof *self);
    if (!self || !(self->frames = calloc(1, sizeof *self->frames)))
        return failure_memory();
    self->frames->stream_redactor = stream_redactor_for(secrets, watching);
    self->frames->reader.masked = watching != NULL;
    *out = TAKE(self);
    return STATUS_OK;
}

// Works until something is ready, or nothing more can be made of the input.
static status refill(body_filter *self, slice *in) {
    while (self->ready.length == 0) {
        if (self->decoder && self->decoded.length == 0)
            TRY(decoder_next(self->decoder, in, &self->decoded));
        slice *source = self->decoder ? &self->decoded : in;
        if (source->length == 0)
            break;
        self->is_paused = false;
        TRY(self->frames ? frame_filter_next(self->frames, source, &self->ready)
            : self->compressed_scanner
                ? compressed_scanner_next(self->compressed_scanner, source, &self->ready)
                : stream_redactor_next(&self->stream_redactor, source, &self->ready));
    }
    return STATUS_OK;
}

static status refill_at_pause(body_filter *self, slice *nothing) {
    TRY(refill(self, nothing));
    if (self->ready.length || self->is_paused)
        return STATUS_OK;
    self->is_paused = true;
    return self->frames               ? frame_filter_pause(self->frames, &self->ready)
           : self->compressed_scanner ? compressed_scanner_pause(self->compressed_scanner, &self->ready)
                                      : stream_redactor_pause(&self->stream_redactor, &self->ready);
}

static status refill_at_end(body_filter *self, slice *nothing) {
    TRY(refill(self, nothing));
    // What is held of a WebSocket message that never ended stays held.
    if (self->ready.length || self->frames)
        return STATUS_OK;
    if (self->compressed_scanner)
        return compressed_scanner_finish(self->compressed_scanner, &self->ready);
    if (self->decoder)
        TRY(decoder_finish(self->decoder));
    return stream_redactor_finish(&self->stream_redactor, &self->ready);
}

// A failure is final, so that no later call can release what was held.
static status give(body_filter *self, status (*fill)(body_filter *, slice *), slice *in, slice *out) {
    *out = SLICE("");
    if (self->has_failed)
        return failure(STATUS_INVALID, "the body has already failed its check for secrets");
    status result = fill(self, in);
    self->has_failed = result != STATUS_OK;
    if (!self->has_failed)
        *out = slice_take(&self->ready, OUTPUT_MAX);
    return result;
}

status body_filter_next(body_filter *self, slice *in, slice *out) {
    return give(self, refill, in, out);
}

status body_filter_pause(body_filter *self, slice *out) {
    return give(self, refill_at_pause, &SLICE(""), out);
}

size_t body_filter_awaited(const body_filter *self) {
    if (self->is_sized_response)
        return 0;
    return self->compressed_scanner
               ? compressed_scanner_held(self->compressed_scanner)
               : stream_redactor_held(self->frames ? &self->frames->stream_redactor : &self->stream_redactor);
}

status body_filter_finish(body_filter *self, slice *out) {
    return give(self, refill_at_end, &SLICE(""), out);
}

void body_filter_shrink(body_filter *self) {
    if (!self || self->ready.length)
        return;
    if (self->frames)
        frame_filter_shrink(self->frames);
    stream_redactor_shrink(&self->stream_redactor);
}

size_t body_filter_window(const body_filter *self) {
    if (self && self->compressed_scanner)
        return compressed_scanner_window(self->compressed_scanner);
    return self && self->decoder ? decoder_window(self->decoder) : 0;
}

void body_filter_free(body_filter *self) {
    if (!self)
        return;
    if (self->frames)
        frame_filter_free(self->frames);
    free(self->frames);
    compressed_scanner_free(self->compressed_scanner);
    decoder_free(self->decoder);
    stream_redactor_free(&self->stream_redactor);
    free(self);
}
