// A real keeper, in the STILE_HOME that scripts/fuzz gives it, hears from a worker that has been taken over.
#include "tests/fuzz/fuzz.h"

#include "audit/audit_format.h"
#include "base/json.h"
#include "proxy/keeper/parts.h"
#include "proxy/keeper/worker_requests.h"

#include <sys/socket.h>
#include <unistd.h>

static home where;
static uv_loop_t loop;
static keeper_parts self;
static int far_end;

static void on_end(void *context, status result) {
    (void)context;
    REQUIRE(!result);
}

static void start(void) {
    REQUIRE(getenv("STILE_HOME") && !home_find(NULL, &where) && !uv_loop_init(&loop));
    REQUIRE(!file_replace(
        where.rules.text,
        SLICE("allow a.test inspect upload=1K\nask b.test methods=POST\nallow c.test git=fetch rate=1/1h\n"),
        0600));
    REQUIRE(!keeper_parts_load(&self, &where, NULL));
    int ends[2];
    REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends));
    far_end = ends[1];
    self.workers.slot_count = 1;
    self.workers.handler =
        (supervisor_handler){.pack_settings = keeper_parts_pack_settings, .context = &self};
    REQUIRE(!child_channel_open(&loop, ends[0], (channel_handler){NULL, on_end, NULL, false},
                                &self.workers.slots[0].channel));
}

// Whatever it was told, each line of the log is one JSON object.
static void check_log(void) {
    file_path folder, path;
    CLEANUP(buffer_free) buffer text = {0};
    REQUIRE(!file_path_format(&folder, "%s/log", where.state.text) &&
            !audit_path(folder.text, self.identity.session, 1, &path));
    REQUIRE(!audit_flush(self.log) && !file_read(path.text, &text) && !unlink(path.text));
    for (slice rest = buffer_view(&text); rest.length;) {
        OWNED(json_decref)
        json_t *record = json_loadb(rest.data, slice_find_byte(rest, '\n'),
                                    JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
        REQUIRE(json_is_object(record));
        slice_cut(&rest, '\n');
    }
}

// Each message has two bytes of length before it.
void fuzz_keeper(slice input) {
    if (!self.reloader)
        start();
    REQUIRE(!keeper_parts_connect(&self));
    for (unpacker all = {.rest = input}; all.rest.length && !all.failed;) {
        message told = {.fields = {.rest = unpack_counted(&all, 2)}, .descriptor = -1};
        told.type = (message_type)(unpack_number(&told.fields, 1) % MESSAGE_TYPES);
        if (told.type == MESSAGE_WANT_ROOTS ||
            worker_request_handle(&self, self.workers.slots[0].channel,
                                  &told)) // the first has no fields, and is slow
            break;
        while (recv(far_end, &(char){0}, 1, 0) >= 0)
            continue;
    }
    questions_review(&self.desk);
    check_log();
    audit_close(TAKE(self.log));
    questions_free(&self.desk);
    pac_routes_free(&self.pac);
    oauth_lock_release(&self.lock);
    secret_activity_free(&self.activity);
    self.activity = (secret_activity){0};
}
