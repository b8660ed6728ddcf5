#include "proxy/filter/aws/signing_claim.h"

#include "base/encoding.h"
#include "proxy/filter/addressing.h"
#include "vault/match/mentions.h"

status signing_refuse(refusal *why, const char *cause) {
    return refusal_set(why, REASON_UNSIGNABLE_REQUEST, "the request cannot be signed for AWS: %s", cause);
}

// Sets `out` to the first mention of a key id in `text`, or leaves it alone.
static status find_key_id(const credentials *secrets, slice text, mention *out, bool *is_alone) {
    mention_list found;
    status result = mentions_find(secrets, text, &found);
    if (result)
        return result == STATUS_TOO_LARGE ? STATUS_OK : result; // outbound_prepare refuses it
    for (size_t i = 0; i < found.count && !out->secret; i++)
        if (aws_keys_is(found.items[i].secret, AWS_KEY_ID))
            *out = found.items[i];
    *is_alone = true;
    for (size_t i = 0; i < found.count; i++)
        *is_alone &= found.items[i].start >= out->start && found.items[i].end <= out->end;
    return STATUS_OK;
}

// A presigned URL has its credential in the query, where the check of credential headers does not look.
static status refuse_presigned(const credentials *secrets, const authority *to, slice query, refusal *why) {
    slice_cut(&query, '?');
    const secret *claimant = query.length ? credentials_signing_claimant(secrets, to) : NULL;
    while (claimant && query.length) {
        CLEANUP(buffer_free) buffer parameter = {0};
        percent_decode(slice_cut(&query, '&'), &parameter);
        TRY(buffer_status(&parameter));
        slice value = buffer_view(&parameter);
        if (!slice_list_has(SLICE("X-Amz-Credential,AWSAccessKeyId"), slice_cut(&value, '=')))
            continue;
        mention key_id = {0};
        bool is_alone = false;
        TRY(find_key_id(secrets, value, &key_id, &is_alone));
        if (key_id.secret)
            return signing_refuse(why, "it is a presigned URL; sign it in the Authorization header");
        return refusal_set(why, REASON_FOREIGN_CREDENTIAL,
                           "the URL is presigned with a key other than the secret %s, which is pinned to "
                           "this host",
                           claimant->name);
    }
    return STATUS_OK;
}

// S3's browser uploads and the query APIs take a key in a form's fields, which are not read.
static status refuse_unsigned_form(const credentials *secrets, const authority *to, const http_head *request,
                                   refusal *why) {
    bool is_form = false;
    for (size_t i = 0; i < request->field_count; i++) {
        slice type = request->fields[i].value;
        is_form |= slice_is_any_case(request->fields[i].name, "content-type") &&
                   slice_list_has(SLICE("multipart/form-data,application/x-www-form-urlencoded"),
                                  slice_trim(slice_cut(&type, ';')));
    }
    const secret *claimant = is_form && slice_is_any_case(request->method, "POST")
                                 ? credentials_signing_claimant(secrets, to)
                                 : NULL;
    if (!claimant)
        return STATUS_OK;
    return refusal_set(why, REASON_FOREIGN_CREDENTIAL,
                       "a form that is not signed in the Authorization header could hold a key other than "
                       "the secret %s, which is pinned to this host",
                       claimant->name);
}

// Anyone can run an API Gateway and read what reaches it. Its owner could replay a signature that was made
// for another service, so only signatures for execute-api may go there.
static status check_service(const authority *to, slice service, refusal *why) {
    if (slice_find(host_view(&to->host), SLICE(".execute-api.")) == SLICE_NOWHERE ||
        slice_is(service, "execute-api"))
        return STATUS_OK;
    return signing_refuse(why, "it goes to an API Gateway, and its credential scope names another service");
}

static status read_authorization(slice value, slice key_id, signing_claim *out, refusal *why) {
    slice algorithm = slice_next_word(&value), credential = {0};
    if (slice_starts_with(algorithm, SLICE("AWS4-ECDSA-")))
        return signing_refuse(why, "it uses SigV4A; use a regional endpoint, which takes SigV4");
    if (slice_is(algorithm, "AWS"))
        return signing_refuse(why, "it uses Signature Version 2; set the client to version 4");
    while (value.length) {
        slice item = slice_trim(slice_cut(&value, ','));
        if (slice_skip(&item, SLICE("Credential=")))
            credential = item;
        else if (slice_skip(&item, SLICE("SignedHeaders=")))
            out->names = item;
    }
    bool starts_with_key = slice_skip(&credential, key_id) && slice_skip(&credential, SLICE("/"));
    slice_cut(&credential, '/'); // the day, which X-Amz-Date gives too
    out->region = slice_cut(&credential, '/');
    out->service = slice_cut(&credential, '/');
    if (!slice_is(algorithm, SIGV4_ALGORITHM) || !starts_with_key || !slice_is(credential, SIGV4_SCOPE_END))
        return signing_refuse(why, "its Authorization header is not of the form " SIGV4_ALGORITHM
                                   " Credential=KEY/DAY/REGION/SERVICE/" SIGV4_SCOPE_END);
    return STATUS_OK;
}

static status check_pins(const secret *key, const authority *to, const http_head *request, refusal *why) {
    slice override = {0};
    TRY(addressing_find_override(request, &override, why));
    const char *fault = NULL;
    if (!slice_is(request->scheme, "https"))
        fault = "never signs plain HTTP: use https://";
    else if (slice_is_any_case(request->method, "TRACE"))
        fault = "never signs TRACE, which echoes the signature";
    else if (!secret_is_pinned_to(key, to))
        fault = "is not pinned to this host";
    else if (!secret_may_go(key, to, request->method, request->path, SLICE("")) ||
             (override.length && !secret_may_go(key, to, override, request->path, SLICE(""))))
        fault = "is not pinned to this method and path (`stile secret list` shows its pins)";
    return fault ? refusal_set(why, REASON_SECRET_MISPLACED, "the secret %s %s", key->name, fault)
                 : STATUS_OK;
}

// NULL if there is none. A project's keys are never mixed with the user's.
static const secret *find_part(const credentials *secrets, const secret *key_id, aws_part part,
                               buffer *name) {
    aws_keys_put_name(key_id, part, name);
    const secret *found = credentials_named(secrets, buffer_view(name));
    return aws_keys_is(found, part) && !found->project == !key_id->project ? found : NULL;
}

static status gather_keys(const credentials *secrets, const secret *key_id, signing_claim *out,
                          refusal *why) {
    CLEANUP(buffer_free) buffer key_name = {0}, token_name = {0};
    out->keys[AWS_KEY_ID] = key_id;
    out->keys[AWS_SECRET_KEY] = find_part(secrets, key_id, AWS_SECRET_KEY, &key_name);
    out->keys[AWS_SESSION_TOKEN] = find_part(secrets, key_id, AWS_SESSION_TOKEN, &token_name);
    TRY(buffer_status(&key_name));
    if (out->keys[AWS_SECRET_KEY])
        return buffer_status(&token_name);
    refusal_set(why, REASON_UNSIGNABLE_REQUEST, "the secret %s has no %s beside it to sign with",
                key_id->name, buffer_text(&key_name));
    refusal_set_fix(why, "stile secret set %s%s", buffer_text(&key_name),
                    key_id->project ? " --project" : "");
    return STATUS_REFUSED;
}

static status check_token(const credentials *secrets, const http_head *request, const signing_claim *asked,
                          outbound_notes *notes, refusal *why) {
    const http_field *field = http_head_find(request, SIGNING_TOKEN_FIELD);
    if (!field || !field->value.length)
        return STATUS_OK;
    mention_list found;
    TRY(mentions_find(secrets, field->value, &found));
    for (size_t i = 0; i < found.count; i++) {
        const mention *each = &found.items[i];
        if (!each->secret || each->secret != asked->keys[AWS_SESSION_TOKEN])
            continue;
        if (each->kind == MENTION_VALUE)
            outbound_note(&notes->found, each->secret->name);
        return STATUS_OK;
    }
    return refusal_set(why, REASON_FOREIGN_CREDENTIAL,
                       "the header " SIGNING_TOKEN_FIELD
                       " holds a token that is not stored with the secret %s",
                       asked->keys[AWS_KEY_ID]->name);
}

status signing_claim_read(const credentials *secrets, const authority *to, const http_head *request,
                          outbound_notes *notes, signing_claim *out, refusal *why) {
    TRY(refuse_presigned(secrets, to, request->path, why));
    const http_field *field = http_head_find(request, "authorization");

    mention key_id = {0};
    bool is_alone = false;
    if (field && slice_starts_with(field->value, SLICE("AWS")))
        TRY(find_key_id(secrets, field->value, &key_id, &is_alone));
    // A header with anyone else's key is left to outbound_prepare.
    if (!key_id.secret)
        return field && slice_contains(slice_trim(field->value), ' ')
                   ? STATUS_OK
                   : refuse_unsigned_form(secrets, to, request, why);
    if (key_id.kind == MENTION_VALUE)
        outbound_note(&notes->found, key_id.secret->name);
    if (!is_alone)
        return signing_refuse(why, "its Authorization header holds a secret besides the key id");
    TRY(read_authorization(field->value, slice_after(slice_head(field->value, key_id.end), key_id.start), out,
                           why));
    TRY(check_service(to, out->service, why));
    TRY(gather_keys(secrets, key_id.secret, out, why));
    for (size_t i = 0; i < AWS_PART_COUNT; i++)
        if (out->keys[i])
            TRY(check_pins(out->keys[i], to, request, why));
    return check_token(secrets, request, out, notes, why);
}

status signing_claim_confirm(const signing_claim *self, const credentials *today, const authority *to,
                             const http_head *request, refusal *why) {
    for (size_t i = 0; i < AWS_PART_COUNT; i++) {
        const secret *then = self->keys[i];
        if (!then)
            continue;
        const secret *now = credentials_named(today, slice_of(then->name));
        if (!now || !slice_is(slice_of(now->standin), then->standin))
            return refusal_set(why, REASON_REVOKED, "the secret %s was removed after the request began",
                               then->name);
        TRY(check_pins(now, to, request, why));
    }
    return STATUS_OK;
}
