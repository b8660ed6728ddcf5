// An HTTP/2 session on a transport with no socket, towards a client or an origin.
#include "tests/fuzz/fuzz.h"

#include "proxy/worker/stream/http2.h"

enum { HELD_MAX = 4 };

static void rest(task *woken) {
    (void)woken;
}

static void require_safe(const http_head *head) {
    REQUIRE(http_is_text(head->path) && http_is_text(head->method));
    for (size_t i = 0; i < head->field_count; i++)
        REQUIRE(http_is_text(head->fields[i].value) && !slice_contains(head->fields[i].name, ':'));
}

// Sends back what it reads. False once it is done with.
static bool echo(stream *each, bool faces_client) {
    stream_event event;
    refusal why = {0};
    status result;
    while (!(result = each->methods->peek(each, &event, &why)) && event.kind != EVENT_END) {
        if (event.kind == EVENT_HEAD)
            require_safe(event.head);
        else if (faces_client)
            each->methods->send_data(each, event.data);
        each->methods->consume(each, event.kind == EVENT_DATA ? event.data.length : 0);
    }
    if (!result && faces_client)
        each->methods->send_end(each, event.head, false);
    return result == STATUS_WAITING;
}

static stream *begin(http2_session *session, bool faces_client, task *user) {
    CLEANUP(http_head_free) http_head request = HTTP_HEAD_EMPTY, own = HTTP_HEAD_EMPTY;
    stream *made = NULL;
    status result = faces_client ? http2_session_accept(session, &made, &request, &(refusal){0})
                    : http2_session_can_open(session) ? http2_session_open(session, user, &made)
                                                      : STATUS_WAITING;
    if (result && made)
        made->methods->release(made);
    if (result)
        return NULL;
    require_safe(&request);
    made->user = user;
    own.status = faces_client ? 200 : 0;
    own.has_body = faces_client;
    own.method = faces_client ? own.method : SLICE("GET");
    own.scheme = SLICE("https");
    own.authority = SLICE("a.test");
    own.path = SLICE("/");
    if (made->methods->send_head(made, &own) == STATUS_OK && !faces_client)
        made->methods->send_end(made, NULL, false);
    return made;
}

void fuzz_http2(slice input) {
    static loop events;
    static task user;
    if (!user.loop) {
        REQUIRE(!loop_init(&events));
        task_init(&user, &events, rest);
    }
    size_t step = fuzz_take_step(&input);
    bool faces_client = step % 2;
    OWNED(transport_free) transport *wire = calloc(1, sizeof *wire);
    REQUIRE(wire);
    wire->watch = (watch){.descriptor = -1, .task = &user};
    http2_session *session = NULL;
    REQUIRE(!http2_session_new(wire, faces_client, &session));
    buffer_put_text(&wire->in, faces_client ? "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" : "");
    stream *held[HELD_MAX] = {0};
    while (http2_session_run(session, &(refusal){0}) == STATUS_WAITING && input.length) {
        for (size_t i = 0; i < HELD_MAX; i++) {
            held[i] = held[i] ? held[i] : begin(session, faces_client, &user);
            if (held[i] && !echo(held[i], faces_client)) {
                held[i]->methods->release(held[i]);
                held[i] = NULL;
            }
        }
        buffer_clear(&wire->out);
        if (http2_session_run(session, &(refusal){0}) != STATUS_WAITING)
            break;
        buffer_put(&wire->in, slice_take(&input, step));
    }
    for (size_t i = 0; i < HELD_MAX; i++)
        if (held[i])
            held[i]->methods->release(held[i]);
    http2_session_free(session);
}
