// The planted secret must reach no client and no unpinned origin, however a stream is split.
#include "tests/fuzz/fuzz.h"

#include "base/pack.h"
#include "proxy/filter/addressing.h"
#include "proxy/filter/archive/archive_reader.h"
#include "proxy/filter/inject/places.h"
#include "proxy/filter/redact/body_filter.h"
#include "proxy/filter/redact/inbound.h"
#include "proxy/wire/http1_head.h"
#include "proxy/wire/websocket.h"

#define GUARDED "q7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ"

static const guard *the_guard(void) {
    static guard *made;
    static policy *rules;
    if (made)
        return made;
    CLEANUP(buffer_free) buffer parts = {0};
    pack_slice(&parts, SLICE(".env"));
    pack_slice(&parts, SLICE(GUARDED "\n"));
    REQUIRE(!policy_new(&rules) && !policy_add_line(rules, "rules", 1, SLICE("guard preset=keys")));
    REQUIRE(!guard_new(policy_get_settings(rules), buffer_view(&parts), fuzz_secrets(), &made));
    return made;
}

// Takes the filter. False if it failed, or gave more than is worth keeping.
static bool pour(body_filter *filter, slice input, size_t step, buffer *out) {
    status result = STATUS_OK;
    slice safe = {0};
    out->ceiling = 1 << 18;
    while (input.length && !result) {
        for (slice piece = slice_take(&input, step); !result && (piece.length || safe.length);
             buffer_put(out, safe))
            result = out->failed ? out->failed : body_filter_next(filter, &piece, &safe);
        // The stream pauses after some of the steps.
        for (bool pauses = input.length % 3 == 1; pauses && !result; pauses = safe.length) {
            result = body_filter_pause(filter, &safe);
            buffer_put(out, safe);
        }
    }
    do {
        result = result ? result : out->failed ? out->failed : body_filter_finish(filter, &safe);
        buffer_put(out, result ? SLICE("") : safe);
    } while (!result && safe.length);
    body_filter_free(filter);
    return !result;
}

static bool is_framed(size_t mode) {
    return mode / 20 % 2;
}

static bool filter_body(slice input, size_t step, size_t mode, buffer *out) {
    static const char *const codings[] = {"identity", "gzip", "deflate", "br", "zstd"};
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    head.has_body = true;
    REQUIRE(!http_head_add(&head, SLICE("Content-Encoding"), slice_of(codings[mode / 4 % COUNT(codings)])));
    if (is_framed(mode))
        REQUIRE(!http_head_add(&head, SLICE("Content-Type"), SLICE("application/connect+proto")));
    guard_scanner watching = {.guard = the_guard(), .masks = mode & 2};
    body_filter *filter = NULL;
    REQUIRE(!(mode & 1 ? body_filter_for_request(fuzz_secrets(), &watching, &head, &filter)
                       : body_filter_new(fuzz_secrets(), mode & 2 ? ~0U : 0, &head, &filter)));
    bool is_whole = pour(filter, input, step, out);
    REQUIRE(!fuzz_has_planted(buffer_view(out)));
    REQUIRE(!(mode & 1) || slice_find(buffer_view(out), SLICE(GUARDED)) == SLICE_NOWHERE);
    return is_whole;
}

void fuzz_redactor(slice input) {
    size_t mode = fuzz_take_step(&input) - 1, step = fuzz_take_step(&input);
    CLEANUP(buffer_free) buffer whole = {0}, split = {0};
    bool is_whole = filter_body(input, input.length, mode, &whole),
         is_split_whole = filter_body(input, step, mode, &split);
    if (mode / 4 % 5 == 0 && !(mode & 1) && !is_framed(mode))
        REQUIRE(is_whole && is_split_whole && buffer_length(&whole) == input.length &&
                slice_equal(buffer_view(&whole), buffer_view(&split)));
}

static status keep_bytes(void *context, slice bytes) {
    buffer_put(context, bytes);
    return buffer_status(context);
}

static status keep_end(void *context) {
    return keep_bytes(context, SLICE("\n"));
}

static bool unpack_archives(slice input, size_t step, buffer *out) {
    CLEANUP(archive_reader_free) archive_reader reader = {.sink = {keep_bytes, keep_bytes, keep_end, out}};
    out->ceiling = 1 << 18;
    while (input.length)
        if (archive_reader_feed(&reader, slice_take(&input, step)))
            return false;
    return true;
}

// Any split unpacks to the same, and a body that unpacks to something guarded does not pass.
void fuzz_archives(slice input) {
    enum { MASKED_REQUEST = 3 };
    size_t step = fuzz_take_step(&input);
    CLEANUP(buffer_free) buffer whole = {0}, split = {0}, sent = {0};
    if (!unpack_archives(input, input.length, &whole))
        return;
    REQUIRE(unpack_archives(input, step, &split) && slice_equal(buffer_view(&whole), buffer_view(&split)));
    // The reader undoes base64 more freely than the guard does, though only to find archives in it.
    if (slice_find(input, SLICE("H4sI")) != SLICE_NOWHERE || slice_find(input, SLICE("UE")) != SLICE_NOWHERE)
        return;
    bool has_passed = filter_body(input, step, MASKED_REQUEST, &sent);
    REQUIRE(!has_passed || !slice_equal(buffer_view(&sent), input) ||
            slice_find(buffer_view(&whole), SLICE(" and then the key is " GUARDED)) == SLICE_NOWHERE);
}

// What leaves is well framed, and no message in it has the secret.
void fuzz_websocket(slice input) {
    size_t step = fuzz_take_step(&input);
    guard_scanner watching = {.guard = the_guard(), .masks = true};
    websocket_reader frames = {.masked = step % 2};
    body_filter *filter = NULL;
    CLEANUP(buffer_free) buffer out = {0}, message = {0}, control = {0};
    REQUIRE(!body_filter_for_frames(fuzz_secrets(), frames.masked ? &watching : NULL, &filter));
    pour(filter, input, step, &out);
    for (slice rest = buffer_view(&out); rest.length;) {
        REQUIRE(!websocket_read_header(&frames, &rest));
        buffer *into = websocket_is_control(frames.opcode) ? &control : &message;
        websocket_put_masked(websocket_read_payload(&frames, &rest),
                             frames.masked ? frames.mask : (websocket_mask){0}, 0, into);
        REQUIRE(!fuzz_has_planted(buffer_view(into)));
        if (frames.final)
            buffer_clear(into);
    }
}

void fuzz_request(slice input) {
    slice section, body;
    CLEANUP(http_head_free) http_head request = HTTP_HEAD_EMPTY;
    CLEANUP(outbound_notes_free) outbound_notes notes = {0};
    CLEANUP(buffer_free) buffer sent = {0}, logged = {0}, concealed = {0};
    refusal why = {0};
    authority to;
    if (http1_find_section(input, &(size_t){0}, &section) || http1_read_request(section, &request) ||
        slice_is(request.method, "CONNECT"))
        return;
    body = slice_after(input, section.length);
    outbound_describe_path(guard_scanner_conceal(the_guard(), request.path, &concealed), &logged);
    REQUIRE(!fuzz_has_planted(buffer_view(&logged)));
    if (addressing_settle(&(entrance){0}, &request, &to, &why) ||
        guard_scanner_check_host(the_guard(), &to.host))
        return;
    bool secure = slice_is(request.scheme, "https");
    inject_context trip = {fuzz_secrets(), &to,          secure, &request, request.method,
                           SLICE(""),      request.path, &notes, &why,     SLICE("")};
    place_kind kind;
    if (outbound_prepare(fuzz_secrets(), &to, secure, SLICE(""), &request, &notes, &why) ||
        (places_fit_body(fuzz_secrets(), &to, &request, &kind) &&
         places_edit_body(&trip, kind, body, &sent))) {
        REQUIRE(fuzz_has_planted(input) || !fuzz_has_planted(slice_of(why.cause)));
        return;
    }
    size_t head_start = buffer_length(&sent);
    http1_write_head(&request, http1_framing_of(&request), NULL, &sent);
    REQUIRE((secure && slice_is(host_view(&to.host), "a.test")) ||
            !fuzz_has_planted(slice_after(buffer_view(&sent), head_start)));
    REQUIRE(!inbound_redact_head(fuzz_secrets(), &request));
    for (size_t i = 0; i < request.field_count; i++)
        REQUIRE(!fuzz_has_planted(request.fields[i].value));
}
