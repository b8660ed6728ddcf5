#include "audit/audit.h"
#include "audit/audit_format.h"
#include "tests/unit/check.h"

#include <unistd.h>

enum { PADDING = 100 << 10, RECORDS = 2 * AUDIT_PART_SIZE / PADDING + 10, PARTS = 3 };

static void write_records(const home *where, const secret_value *key) {
    static char padding[PADDING + 1];
    for (size_t i = 0; i < PADDING; i++)
        padding[i] = 'x';
    audit *log = NULL;
    assert_ok(audit_open(where, "s", key, &log));
    for (size_t i = 0; i < RECORDS; i++) {
        audit_event(log, "filler", json_pack("{ss}", "text", padding));
        if (i % 50 == 0) // so that the end of a part falls within a flush
            assert_ok(audit_flush(log));
    }
    assert_ok(audit_flush(log));
    audit_close(log);
}

TEST(a_full_part_gives_way_to_the_next_and_the_chain_runs_on) {
    home where = {.state = {"/tmp/stile-audit-XXXXXX"}};
    assert_non_null(mkdtemp(where.state.text));
    secret_memory_init();
    OWNED(secret_value_free) secret_value *key = NULL;
    OWNED(audit_chain_free) audit_chain *chain = NULL;
    assert_ok(secret_value_new(SLICE("a key for the test"), &key));
    assert_ok(audit_chain_new(key, &chain));
    write_records(&where, key);

    file_path folder, path;
    assert_ok(file_path_format(&folder, "%s/log", where.state.text));
    uint64_t count = 0;
    for (uint64_t part = 1; part <= PARTS; part++) {
        CLEANUP(buffer_free) buffer text = {0};
        assert_ok(audit_path(folder.text, "s", part, &path));
        assert_ok(file_read(path.text, &text));
        assert_int_equal(unlink(path.text), 0);
        if (part < PARTS)
            assert_true(buffer_length(&text) >= AUDIT_PART_SIZE &&
                        buffer_length(&text) <= AUDIT_PART_SIZE + PADDING + 200);
        for (slice rest = buffer_view(&text); rest.length;) {
            slice line = slice_cut(&rest, '\n');
            assert_int_equal(audit_sequence(line), ++count);
            assert_true(audit_chain_check(chain, line));
        }
    }
    assert_int_equal(count, RECORDS);
    assert_int_equal(rmdir(folder.text), 0);
    assert_int_equal(rmdir(where.state.text), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_part_gives_way_to_the_next_and_the_chain_runs_on)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
