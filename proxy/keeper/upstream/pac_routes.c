#include "proxy/keeper/upstream/pac_routes.h"

#include "base/os/process.h"
#include "base/os/sealed_file.h"
#include "base/os/syscall_filter.h"
#include "config/system_files.h"
#include "pac/job.h"
#include "proxy/keeper/child_environment.h"
#include "proxy/keeper/state.h"

#include <signal.h>
#include <unistd.h>

enum { QUEUE_MAX = 4096, ANSWERS_MAX = 4096, ANSWERS_KEPT = 60000, FETCH_RETRY = 5000 };
#define SCRIPT_KEPT HOURS(1)

typedef struct pac_process {
    uv_process_t process;
    keeper *keeper;
    int output;
    bool fetches, is_stale; // the rules have changed since it began
} pac_process;

static slice field_of(const json_t *wish, size_t index) {
    return json_view(json_array_get(wish, index));
}

static void put_key(const json_t *wish, buffer *out) {
    buffer_printf(out, "%.*s %.*s", SLICE_ARGS(field_of(wish, 1)), SLICE_ARGS(field_of(wish, 3)));
}

static void reply(keeper *self, const json_t *wish, pac_outcome outcome, slice text) {
    CLEANUP(buffer_free) buffer fields = {0};
    uint64_t waiter = (uint64_t)json_integer_value(json_array_get(wish, 0));
    pack_number(&fields, 8, waiter);
    pack_number(&fields, 1, outcome);
    pack_slice(&fields, slice_head(text, PAC_ANSWER_MAX));
    supervisor_tell(self, waiter, MESSAGE_ROUTE, &fields);
}

static bool reply_from_memory(keeper *self, const json_t *wish) {
    CLEANUP(buffer_free) buffer key = {0};
    put_key(wish, &key);
    const json_t *known = json_object_get(self->pac.answers, buffer_text(&key));
    if (known)
        reply(self, wish, (pac_outcome)json_integer_value(json_array_get(known, 0)), field_of(known, 1));
    return known;
}

// A failure is remembered too, or a script that loops would hold up the queue for each connection.
static void note_answer(keeper *self, pac_outcome outcome, slice text) {
    pac_routes *routes = &self->pac;
    const json_t *wish = json_array_get(routes->queue, 0);
    CLEANUP(buffer_free) buffer key = {0};
    put_key(wish, &key);
    json_object_set_new_nocheck(routes->answers, buffer_text(&key),
                                json_pack("[io]", outcome, json_from_slice(text)));
    reply(self, wish, outcome, text);
    json_array_remove(routes->queue, 0);
}

// An earlier script serves on if a newer cannot be had.
static void note_script(pac_routes *self, pac_outcome outcome, slice text) {
    buffer *kept = outcome == PAC_DONE ? &self->fetched : &self->cause;
    buffer_clear(kept);
    buffer_put(kept, text);
    self->next_fetch = clock_steady() + (outcome == PAC_DONE             ? SCRIPT_KEPT
                                         : buffer_length(&self->fetched) ? MINUTES(1)
                                                                         : FETCH_RETRY);
}

static void on_closed(uv_handle_t *handle) {
    pac_process *self = handle->data;
    descriptor_close(&self->output);
    free(self);
}

static slice explain_death(int signal_number, slice printed) {
    if (signal_number == SIGSYS && syscall_filter_reported_call(printed).length)
        return slice_without_line_end(printed);
    return signal_number == SIGALRM ? SLICE("it took too long") : SLICE("its process died");
}

static void work(keeper *self);

static void on_exit_of_job(uv_process_t *handle, int64_t code, int signal_number) {
    pac_process *done = handle->data;
    keeper *self = done->keeper;
    CLEANUP(buffer_free) buffer printed = {.ceiling = 2 * (size_t)PAC_SIZE_MAX};
    bool is_whole =
        sealed_file_read(done->output, &printed) == STATUS_OK && !signal_number && code <= PAC_NEEDS_NAME;
    slice text = is_whole ? buffer_view(&printed) : explain_death(signal_number, buffer_view(&printed));
    pac_outcome outcome = is_whole ? (pac_outcome)code : PAC_FAILED;
    if (!done->is_stale && done->fetches)
        note_script(&self->pac, outcome, text);
    else if (!done->is_stale)
        note_answer(self, outcome, slice_head(text, PAC_ANSWER_MAX));
    self->pac.running = NULL;
    uv_close((uv_handle_t *)handle, on_closed);
    work(self);
}

static status start(keeper *self, const buffer *job, bool fetches) {
    CLEANUP(descriptor_close) int input = -1, output = -1;
    TRY(memory_file_make(&output));
    TRY(buffer_status(job));
    TRY(sealed_file_make(buffer_view(job), &input));
    pac_process *made = calloc(1, sizeof *made);
    if (!made)
        return failure_memory();
    *made = (pac_process){
        .process.data = made, .keeper = self, .output = descriptor_take(&output), .fetches = fetches};
    char name[] = PAC_PROCESS_NAME, *environment[CHILD_ENVIRONMENT_MAX];
    child_environment_choose("TZ=", environment);
    uv_stdio_container_t streams[] = {{UV_INHERIT_FD, {.fd = input}}, {UV_INHERIT_FD, {.fd = made->output}}};
    uv_process_options_t options = {.exit_cb = on_exit_of_job,
                                    .file = PROCESS_OWN_PROGRAM,
                                    .args = (char *[]){name, NULL},
                                    .env = environment,
                                    .cwd = "/",
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio_count = COUNT(streams),
                                    .stdio = streams};
    int error = uv_spawn(&self->loop, &made->process, &options);
    if (error) {
        uv_close((uv_handle_t *)&made->process, on_closed);
        return failure(STATUS_SYSTEM, "its process cannot start: %s", status_error_text(-error));
    }
    self->pac.running = made;
    return STATUS_OK;
}

static status start_job_for(keeper *self, const json_t *wish) {
    const upstream *chosen = &policy_get_settings(self->rules.policy)->upstream;
    CLEANUP(buffer_free) buffer job = {0}, roots = {0};
    bool has_url = upstream_pac_is_url(chosen), fetches = has_url && clock_steady() >= self->pac.next_fetch;
    slice script = buffer_view(has_url ? &self->pac.fetched : &self->rules.pac);
    pack_number(&job, 1, fetches ? PAC_FETCH : PAC_EVALUATE);
    pack_slice(&job, fetches ? chosen->pac : script);
    if (fetches) {
        buffer_put(&roots, buffer_view(&self->rules.trusted));
        TRY(slice_starts_with(chosen->pac, SLICE("https")) ? system_roots(keeper_get_reach(self), &roots)
                                                           : STATUS_OK);
        pack_slice(&job, buffer_view(&roots));
    } else if (!script.length) {
        return failure(STATUS_INVALID, "%s", has_url ? buffer_text(&self->pac.cause) : "it is empty");
    }
    for (size_t i = 1; i < json_array_size(wish) && !fetches; i++)
        pack_slice(&job, field_of(wish, i));
    return start(self, &job, fetches);
}

static void work(keeper *self) {
    for (const json_t *next = NULL; !self->pac.running && (next = json_array_get(self->pac.queue, 0));) {
        if (!reply_from_memory(self, next)) {
            if (start_job_for(self, next) == STATUS_OK)
                return;
            reply(self, next, PAC_FAILED, slice_of(status_message()));
        }
        json_array_remove(self->pac.queue, 0);
    }
}

status pac_routes_on_want(keeper *self, unpacker *fields) {
    pac_routes *routes = &self->pac;
    uint64_t waiter = unpack_number(fields, 8);
    authority to;
    TRY(host_parse(unpack_slice(fields), &to.host));
    to.port = (uint16_t)unpack_number(fields, 2);
    OWNED(json_decref)
    json_t *wish = json_pack("[Ioso]", (json_int_t)waiter,
                             json_sprintf("%s://%s/", to.port == 80 ? "http" : "https",
                                          authority_format(&to, to.port == 80 ? 80 : 443).text),
                             to.host.text, json_from_slice(slice_head(unpack_slice(fields), PAC_ANSWER_MAX)));
    routes->queue = routes->queue ? routes->queue : json_array();
    if (!routes->answers || clock_steady() >= routes->answers_end ||
        json_object_size(routes->answers) >= ANSWERS_MAX) {
        json_decref(routes->answers);
        routes->answers = json_object();
        routes->answers_end = clock_steady() + ANSWERS_KEPT;
    }
    if (!wish)
        return failure_memory();
    if (!questions_would_allow(self, &to, false))
        reply(self, wish, PAC_FAILED, SLICE("it is not asked about a host that is not allowed"));
    else if (!reply_from_memory(self, wish) &&
             (json_array_size(routes->queue) == QUEUE_MAX || json_array_append(routes->queue, wish)))
        reply(self, wish, PAC_FAILED, SLICE("too many connections are waiting for it"));
    work(self);
    return STATUS_OK;
}

void pac_routes_forget(pac_routes *self) {
    json_object_clear(self->answers);
    buffer_free(&self->fetched);
    self->next_fetch = 0;
    if (self->running)
        self->running->is_stale = true;
}

void pac_routes_free(pac_routes *self) {
    if (self->running) {
        uv_process_kill(&self->running->process, SIGKILL);
        uv_close((uv_handle_t *)&self->running->process, on_closed);
    }
    json_decref(self->queue);
    json_decref(self->answers);
    buffer_free(&self->fetched);
    buffer_free(&self->cause);
}
