// What lets requests go on while many rules are read.
#include "base/os/file.h"
#include "base/os/sealed_file.h"
#include "proxy/worker/shared/policy_store.h"
#include "tests/unit/check.h"

#include <sys/socket.h>

enum { RULE_COUNT = 20000 };

typedef struct {
    channel keeper, worker;
    buffer handled; // by the keeper: a letter for each message
} link_pair;

static status note_message(void *context, message *received) {
    slice letter = received->type == MESSAGE_NEXT_RULES_READ ? SLICE("r") : received->fields.rest;
    buffer_put(&((link_pair *)context)->handled, letter);
    return slice_is(letter, "!") ? failure(STATUS_INVALID, "a bad one") : STATUS_OK;
}

static void note_end(void *context, status result) {
    buffer_put_text(&((link_pair *)context)->handled, result ? status_message() : ".");
}

static status never_wait(channel *self, bool waits) {
    (void)self, (void)waits;
    return STATUS_OK;
}

static void link_pair_open(link_pair *self) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
    channel_handler handler = {.on_message = note_message, .on_end = note_end, .context = self};
    self->keeper = (channel){.socket = ends[0], .handler = handler, .wait_for_room = never_wait};
    self->worker = (channel){.socket = ends[1], .wait_for_room = never_wait};
}

static void link_pair_free(link_pair *self) {
    channel_end(&self->keeper);
    channel_end(&self->worker);
    buffer_free(&self->handled);
}

static bool is_for_leaf(message_type type) {
    return type == MESSAGE_WANT_LEAF;
}

// The worker sends a question for each capital, asks for a certificate for each other byte, and closes.
static void expect_order(const char *sent, const char *ahead, const char *in_all) {
    CLEANUP(link_pair_free) link_pair ends = {0};
    link_pair_open(&ends);
    for (; *sent; sent++) {
        CLEANUP(buffer_free) buffer fields = {0};
        buffer_put_byte(&fields, *sent);
        assert_ok(channel_send(&ends.worker, *sent >= 'A' && *sent <= 'Z' ? MESSAGE_ASK : MESSAGE_WANT_LEAF,
                               &fields, -1));
    }
    channel_end(&ends.worker);
    while (channel_watch_ahead(&ends.keeper, &(struct pollfd){0}))
        channel_serve_ahead(&ends.keeper, is_for_leaf);
    assert_string_equal(buffer_text(&ends.handled), ahead);
    assert_true(ends.keeper.waits_for_room);
    channel_run(&ends.keeper);
    assert_string_equal(buffer_text(&ends.handled), in_all);
}

TEST(a_busy_keeper_keeps_other_messages_in_order) {
    expect_order("AaBCbDEFGHcI", "abc", "abcABCDEFGHI.");
    expect_order("a!b", "a!", "a!a bad one");
}

static void pack_many(const char *last, buffer *out) {
    OWNED(policy_free) policy *rules = NULL;
    assert_ok(policy_new(&rules));
    for (unsigned line = 1; line <= RULE_COUNT; line++) {
        char text[64];
        text_format(text, sizeof text, "deny a.test path=/%u", line);
        assert_ok(policy_add_line(rules, "f", line, slice_of(line < RULE_COUNT ? text : last)));
    }
    policy_pack(rules, out);
}

static void send_ahead(policy_store *store, slice packed) {
    CLEANUP(buffer_free) buffer file = {0};
    message next = {.type = MESSAGE_NEXT_RULES, .fields = {.rest = SLICE("12345678")}};
    pack_slice(&file, packed);
    assert_ok(sealed_file_make(buffer_view(&file), &next.descriptor));
    assert_ok(policy_store_read_ahead(store, &next));
    descriptor_close(&next.descriptor);
}

// Returns how many turns of the loop it took.
static size_t run_until_idle(policy_store *store) {
    size_t turns = 0;
    for (; list_is_linked(&store->task.ready) || store->task.deadline; turns++) {
        list_remove(&store->task.ready);
        store->task.run(&store->task);
    }
    return turns;
}

TEST(rules_are_read_and_freed_over_many_turns) {
    CLEANUP(link_pair_free) link_pair ends = {0};
    CLEANUP(buffer_free) buffer packed = {0}, other = {0};
    loop turns = {.now = 1};
    policy_store store;
    link_pair_open(&ends);
    policy_store_init(&store, &turns, &ends.worker);
    pack_many("deny b.test", &packed);
    pack_many("deny c.test", &other);

    send_ahead(&store, buffer_view(&packed));
    assert_true(run_until_idle(&store) > 1);
    channel_run(&ends.keeper);
    assert_string_equal(buffer_text(&ends.handled), "r");
    stored_policy *read = CONTAINER_OF(list_first(&store.kept), stored_policy, link), *held = NULL,
                  *second = NULL;
    assert_ok(policy_store_hold(&store, buffer_view(&packed), &held));
    assert_ptr_equal(held, read);
    policy_store_settle(&store);

    // Settings that come too soon, or with other rules than were sent ahead, get their own.
    send_ahead(&store, slice_head(buffer_view(&other), buffer_length(&other) - 1));
    assert_ok(policy_store_hold(&store, buffer_view(&other), &second));
    assert_true(policy_packs_as(second->policy, buffer_view(&other)) && second != held);
    policy_store_settle(&store);
    assert_fails(policy_store_hold(&store, slice_head(buffer_view(&other), 100), &read), "damaged");

    stored_policy_release(held);
    stored_policy_release(second);
    assert_false(list_is_empty(&store.kept));
    run_until_idle(&store);
    assert_true(list_is_empty(&store.kept) && !store.discarded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_keeper_keeps_other_messages_in_order),
        cmocka_unit_test(rules_are_read_and_freed_over_many_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
