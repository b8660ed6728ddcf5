#include "proxy/filter/aws/signing.h"

#include "base/ascii.h"
#include "base/encoding.h"
#include "proxy/filter/aws/signed_chunks.h"
#include "proxy/filter/aws/signing_claim.h"

#include <time.h>

#define STREAMING "STREAMING-" SIGV4_ALGORITHM

enum { SKEW_SECONDS = 15 * 60 };

struct signing {
    signing_claim asked;
    sigv4 signer;
    bool hashes_body, states_hash, signs_chunks;
    signed_chunks chunks;
};

DEFINE_OWNED(signing, signing_free)

static status refuse_invalid(status result, refusal *why) {
    return result == STATUS_INVALID ? signing_refuse(why, status_message()) : result;
}

static slice value_of(const http_head *request, const char *name) {
    const http_field *field = http_head_find(request, name);
    return field ? field->value : SLICE("");
}

static status refuse_repeats(const http_head *request, refusal *why) {
    static const char *const names[] = {"Authorization", "X-Amz-Date", "X-Amz-Content-Sha256",
                                        SIGNING_TOKEN_FIELD};
    for (size_t n = 0; n < COUNT(names); n++) {
        size_t count = 0;
        for (size_t i = 0; i < request->field_count; i++)
            count += slice_is_any_case(request->fields[i].name, names[n]);
        if (count > 1)
            return refuse_invalid(failure(STATUS_INVALID, "it has more than one %s header", names[n]), why);
    }
    return STATUS_OK;
}

// AWS's errors can quote a signature to the agent. One dated in the future could be used after the owner has
// withdrawn the keys.
static bool is_dated_ahead(const sigv4 *signer) {
    time_t latest = (time_t)(clock_wall() / 1000) + SKEW_SECONDS;
    struct tm parts;
    char text[sizeof signer->time];
    return !gmtime_r(&latest, &parts) || !strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", &parts) ||
           strcmp(signer->time, text) > 0;
}

static bool is_hex_digit(char c) {
    return ascii_hex_value(c) >= 0;
}

static status read_payload(signing *self, const http_head *request, refusal *why) {
    const http_field *field = http_head_find(request, "x-amz-content-sha256");
    self->hashes_body = !field && request->has_body;
    if (!field)
        return STATUS_OK;
    slice form = field->value;
    self->chunks.has_trailers = slice_is(form, STREAMING "-PAYLOAD-TRAILER");
    self->signs_chunks = self->chunks.has_trailers || slice_is(form, STREAMING "-PAYLOAD");
    self->states_hash = form.length == SIGV4_HEX_LENGTH && slice_all(form, is_hex_digit);
    if (self->signs_chunks || self->states_hash || slice_is(form, "UNSIGNED-PAYLOAD") ||
        slice_is(form, "STREAMING-UNSIGNED-PAYLOAD-TRAILER"))
        return STATUS_OK;
    return signing_refuse(why,
                          slice_is(form, STREAMING "-EVENTS")
                              ? "its body is an event stream, in which each event is signed"
                              : "its X-Amz-Content-Sha256 is neither a hash nor a known form of payload");
}

status signing_begin(const credentials *secrets, const authority *to, http_head *request,
                     outbound_notes *notes, signing **out, refusal *why) {
    signing_claim asked = {0};
    TRY(signing_claim_read(secrets, to, request, notes, &asked, why));
    if (!asked.keys[AWS_KEY_ID])
        return STATUS_OK;
    TRY(refuse_repeats(request, why));
    OWNED(signing_free) signing *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->asked = asked;
    sigv4_scope within = {value_of(request, "x-amz-date"), asked.region, asked.service};
    slice secret_key = secret_value_expose(asked.keys[AWS_SECRET_KEY]->value);
    TRY(refuse_invalid(sigv4_begin(&self->signer, secret_key, &within), why));
    if (is_dated_ahead(&self->signer))
        return signing_refuse(why, "its X-Amz-Date is over 15 minutes ahead of this machine's clock");
    TRY(read_payload(self, request, why));
    http_head_remove(request, "authorization");
    http_head_remove(request, SIGNING_TOKEN_FIELD);
    *out = TAKE(self);
    return STATUS_OK;
}

bool signing_needs_body(const signing *self) {
    return self->hashes_body;
}

static bool client_signed(const signing *self, slice name) {
    for (slice names = self->asked.names; names.length;)
        if (slice_equal_any_case(slice_cut(&names, ';'), name))
            return true;
    return false;
}

// Fields are signed as they will be sent, so one that stile has dropped leaves the list. Expect leaves it
// too, since any hop may answer and remove it.
static bool is_to_sign(const signing *self, slice name) {
    return slice_is_any_case(slice_head(name, strlen("x-amz-")), "x-amz-") ||
           (client_signed(self, name) && !slice_is_any_case(name, "expect"));
}

static status add_sensitive(http_head *request, const char *name, slice value) {
    TRY(http_head_add(request, slice_of(name), value));
    request->fields[request->field_count - 1].sensitive = true;
    return STATUS_OK;
}

static status authorize(signing *self, http_head *request, slice payload) {
    sigv4_field fields[HTTP_FIELDS_MAX + 2] = {{SLICE("host"), request->authority}};
    size_t count = 1;
    char length[24];
    if (request->has_body && request->length != HTTP_NO_LENGTH &&
        client_signed(self, SLICE("content-length"))) {
        text_format(length, sizeof length, "%llu", (unsigned long long)request->length);
        fields[count++] = (sigv4_field){SLICE("content-length"), slice_of(length)};
    }
    for (size_t i = 0; i < request->field_count && count < COUNT(fields); i++)
        if (is_to_sign(self, request->fields[i].name))
            fields[count++] = (sigv4_field){request->fields[i].name, request->fields[i].value};
    sigv4_request described = {request->method, request->path, fields, count, payload};
    CLEANUP(buffer_free) buffer value = {0};
    slice key_id = secret_value_expose(self->asked.keys[AWS_KEY_ID]->value);
    TRY(sigv4_sign_request(&self->signer, key_id, &described, &value));
    return add_sensitive(request, "Authorization", buffer_view(&value));
}

status signing_confirm(const signing *self, const credentials *today, const authority *to,
                       const http_head *request, refusal *why) {
    return signing_claim_confirm(&self->asked, today, to, request, why);
}

status signing_sign(signing *self, http_head *request, const slice *body, outbound_notes *notes,
                    refusal *why) {
    if (body && self->signs_chunks)
        return signing_refuse(why, "its body is in signed chunks, and must also be edited whole");
    const secret *token = self->asked.keys[AWS_SESSION_TOKEN];
    if (token)
        TRY(add_sensitive(request, SIGNING_TOKEN_FIELD, secret_value_expose(token->value)));
    CLEANUP(buffer_free) buffer hash = {0};
    http_field *stated = http_head_find(request, "x-amz-content-sha256");
    if (!stated || (body && self->states_hash))
        TRY(hex_encode_sha256(body ? *body : SLICE(""), &hash));
    if (stated && buffer_length(&hash))
        TRY(http_head_replace(request, stated, buffer_view(&hash)));
    TRY(authorize(self, request, stated ? stated->value : buffer_view(&hash)));
    for (size_t i = 0; i < AWS_PART_COUNT; i++)
        if (self->asked.keys[i])
            outbound_note(&notes->used, self->asked.keys[i]->name);
    return buffer_status(&notes->used);
}

status signing_next(signing *self, slice *in, slice *out, refusal *why) {
    if (self->signs_chunks)
        return refuse_invalid(signed_chunks_next(&self->chunks, &self->signer, in, out), why);
    *out = slice_take(in, in->length);
    return STATUS_OK;
}

status signing_finish(signing *self, slice *out, refusal *why) {
    *out = SLICE("");
    if (!self->signs_chunks)
        return STATUS_OK;
    self->signs_chunks = false;
    return refuse_invalid(signed_chunks_finish(&self->chunks, &self->signer, out), why);
}

size_t signing_held(const signing *self) {
    return buffer_length(&self->chunks.held) + buffer_length(&self->chunks.out);
}

void signing_free(signing *self) {
    if (!self)
        return;
    sigv4_wipe(&self->signer);
    signed_chunks_free(&self->chunks);
    free(self);
}
