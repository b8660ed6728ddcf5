#include "proxy/filter/redact/stream_redactor.h"

#include "base/encoding.h"
#include "reader/process/project_parts.h"
#include "reader/process/secret_parts.h"
#include "tests/unit/awkward.h"
#include "tests/unit/guarding.h"
#include "vault/match/escapes.h"

TEST(only_the_secret_parts_of_a_file_are_picked) {
    static const char *const rows[][2] = {
        {"export API_KEY='" PART "' # ours\nMODEL=claude-sonnet-4-5\nPORT=8080\n", PART "\n"},
        {"DATABASE_URL=postgres://app:s3cretPass@db.internal:5432/app\n", "s3cretPass\n"},
        {"MAIL_URL=smtp://ada@a.test:s3cretPass@mail.test:587\n", "s3cretPass\n"},
        {"MAIL_URL=smtp://ada:s3/cretPass@mail.test:587/\n", "s3/cretPass\n"},
        {"MAIL_URL=smtp://ada@a.test:/s3cret/Pass@mail.test\n", "/s3cret/Pass\n"},
        {"SITE_URL=https://a.test:8443/Ada/Lovelace@home\n", ""},
        {"SITE_URL=https://[::1]/Ada/Lovelace@home\n", ""},
        {"MAIL_URL=smtp://ada:s3@cretPass@mail.test:587\n", "s3@cretPass\n"},
        {"MAIL_URL=smtp://ada:s3cretPass@mail.test?from=ada@a.test\n",
         "s3cretPass\ns3cretPass@mail.test?from=ada\n"},
        {"MAIL_URL=smtp://ada:s3cretPass@a.test,ada@b.test\n", "s3cretPass\ns3cretPass@a.test,ada\n"},
        {"PASSWORD=changeme\nTOKEN=${OTHER_TOKEN}\nKEY_FILE=/etc/ssl/site.key\nSECRET=your-key-here-1\n", ""},
        {"[default]\naws_access_key_id = AKIA2X9Q7L4M8N3P5R6T\naws_secret_access_key = " PART "\n",
         PART "\n"},
        {"machine a.test login me password hunter2hunter2\n", "hunter2hunter2\n"},
        {"{\"auths\": {\"a.test\": {\"auth\": \"" PART "\"}}}", PART "\n"},
        {"a.test:\n    oauth_token: " TOKEN "\n    git_protocol: https\n", TOKEN "\n"},
        {"db.internal:5432:app:me:Sw0rdfish!\n", "Sw0rdfish!\n"},
        {"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" PART " me@here\n", ""},
        {"a.test sk-ssh-ed25519@openssh.com AAAAGnNr" PART "\n", ""},
        {"bearer_token: AAAA" PART "\n", "AAAA" PART "\n"},
        {"ssh-password: " PART "\n", PART "\n"},
        {"HOOK=https://a.test/send?key=" PART "&v=2\n", PART "\n"},
        {"RPC=https://a.test?key=" PART "\n", PART "\n"},
        {"-----BEGIN CERTIFICATE-----\n" PART "\n-----END CERTIFICATE-----\n", ""},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        CLEANUP(buffer_free) buffer parts = {0};
        assert_ok(secret_parts_find(slice_of(rows[i][0]), &parts));
        assert_slice(buffer_view(&parts), rows[i][1]);
    }
}

TEST(a_projects_defaults_and_public_keys_are_not_picked) {
    static const char *const rows[][2] = {
        {"API_KEY=" PART "\nDB_PASSWORD=hunter2hunter2\n", PART "\nhunter2hunter2\n"},
        {"A_PASSWORD=postgres123\nB_PASSWORD='Dev_Password1!'\nURL=mysql://root:MySecret1@db/app\n", ""},
        {"PASSWORD=postgres8302751946\n", "postgres8302751946\n"},
        {"NEXT_PUBLIC_KEY=" PART "\nexport VITE_MAPS_KEY=" PART "\nSUPABASE_ANON_KEY=" PART "\n", ""},
        {"VITE_CLIENT_SECRET=" PART "\n", PART "\n"},
        {"AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY\n", ""},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        CLEANUP(buffer_free) buffer parts = {0};
        assert_ok(project_parts_find(slice_of(rows[i][0]), &parts));
        assert_slice(buffer_view(&parts), rows[i][1]);
    }
}

// With `pauses`, the stream pauses after each step.
static void mask_stream(const guard *by, slice text, size_t step, bool pauses, buffer *out) {
    guard_scanner looking = {.guard = by, .masks = true};
    CLEANUP(stream_redactor_free) stream_redactor through = stream_redactor_for(by->secrets, &looking);
    slice safe;
    while (text.length) {
        for (slice piece = slice_take(&text, step); piece.length; buffer_put(out, safe))
            assert_ok(stream_redactor_next(&through, &piece, &safe));
        if (pauses) {
            assert_ok(stream_redactor_pause(&through, &safe));
            buffer_put(out, safe);
        }
    }
    assert_ok(stream_redactor_finish(&through, &safe));
    buffer_put(out, safe);
}

// A pause must change when bytes leave, and nothing else.
static void mask(const guard *by, slice text, size_t step, buffer *out) {
    CLEANUP(buffer_free) buffer paused = {0};
    mask_stream(by, text, step, false, out);
    // Each pause searches the overlap again, so a long text takes longer steps.
    mask_stream(by, text, size_max(step, text.length / 400 | 1), true, &paused);
    if (!slice_equal(buffer_view(&paused), buffer_view(out)))
        fail_msg("with pauses %.200s, and without %.200s", buffer_text(&paused), buffer_text(out));
}

TEST(a_nul_cuts_no_part_short) {
    CLEANUP(buffer_free) buffer parts = {0};
    assert_ok(secret_parts_find(SLICE("TOKEN=q7\0TOKEN=q7Lm2Xw9Rt4Kp8Vb\0"), &parts));
    assert_slice(buffer_view(&parts), "q7Lm2Xw9Rt4Kp8Vb\n");
}

// The text is several windows long, so that their edges fall within each kind of match.
TEST(any_split_masks_the_same) {
    secret_list list = {0};
    add_usual_secret(&list);
    OWNED(credentials_free) credentials *secrets = index_secrets(&list);
    OWNED(guard_free) guard *by = guarding(PART, secrets);
    CLEANUP(buffer_free) buffer text = {0}, whole = {0};
    while (buffer_length(&text) < 200000) {
        buffer_put_text(&text, "\\n" PART " " TOKEN " " VALUE " ");
        base64_encode(SLICE("a " PART " " TOKEN), BASE64_STANDARD, &text);
        buffer_put_text(&text, " ");
        hex_encode(SLICE(PART), &text);
    }
    mask(by, buffer_view(&text), SIZE_MAX, &whole);
    assert_int_equal(buffer_length(&whole), buffer_length(&text));
    static const char *const traces[] = {"q7Lm2Xw9", "A1b2C3d4", "Zq8/Lm3", "71374c6d", "N0xtMlh3"};
    for (size_t i = 0; i < COUNT(traces); i++) {
        assert_true(slice_find(buffer_view(&text), slice_of(traces[i])) != SLICE_NOWHERE);
        assert_true(slice_find(buffer_view(&whole), slice_of(traces[i])) == SLICE_NOWHERE);
    }
    for (size_t step = 1; step < 70000; step = step * 3 + 1) {
        CLEANUP(buffer_free) buffer split = {0};
        mask(by, buffer_view(&text), step, &split);
        assert_true(slice_equal(buffer_view(&split), buffer_view(&whole)));
    }
}

// Its pattern also fits the first lines alone, and no longer fits once those are blanked.
TEST(a_private_key_at_the_edge_of_a_window_is_masked_whole) {
    secret_list list = {0};
    OWNED(credentials_free) credentials *secrets = index_secrets(&list);
    OWNED(guard_free) guard *by = guarding("", secrets);
    CLEANUP(buffer_free) buffer text = {0}, whole = {0};
    while (buffer_length(&text) < 200000) {
        buffer_put_text(&text, "-----BEGIN PRIVATE KEY-----\\n");
        for (int line = 0; line < 26; line++)
            buffer_put_text(&text, PART PART "\\n");
        buffer_put_text(&text, "-----END PRIVATE KEY-----\\n");
    }
    for (size_t step = 1000; step < 70000; step *= 4) {
        buffer_clear(&whole);
        mask(by, buffer_view(&text), step, &whole);
        assert_int_equal(buffer_length(&whole), buffer_length(&text));
        assert_true(slice_find(buffer_view(&whole), SLICE("q7Lm")) == SLICE_NOWHERE);
    }
}

static bool is_padding(char c) {
    return c == '*';
}

// An escape that stood for "*" needs no edit.
static bool is_masked(slice text) {
    CLEANUP(buffer_free) buffer decoded = {0};
    escapes_decode(text, ESCAPES_BOTH, &decoded);
    return text.length && slice_all(buffer_view(&decoded), is_padding);
}

TEST(a_part_is_masked_whatever_stands_beside_it) {
    OWNED(credentials_free) credentials *secrets = index_secrets(&(secret_list){0});
    for (size_t round = 0; round < 300; round++) {
        CLEANUP(buffer_free) buffer part = {0}, masked = {0}, logged = {0};
        put_awkward_value((char)(' ' + round % 95), 8 + pick(32), &part);
        OWNED(guard_free) guard *by = guarding(buffer_text(&part), secrets);
        CLEANUP(planted_free) planted sent = plant(buffer_view(&part));
        mask(by, buffer_view(&sent.text), 1 + pick(50), &masked);
        slice shown[] = {buffer_view(&masked), guard_scanner_conceal(by, buffer_view(&sent.text), &logged)};
        for (size_t i = 0; i < COUNT(shown); i++)
            if (!is_masked(slice_after(slice_head(shown[i], sent.end), sent.start)))
                fail_msg("%s in %s gives %.*s", buffer_text(&part), buffer_text(&sent.text),
                         SLICE_ARGS(shown[i]));
    }
}

TEST(a_broken_escape_hides_neither_a_known_format_nor_hex) {
    OWNED(credentials_free) credentials *secrets = index_secrets(&(secret_list){0});
    OWNED(guard_free) guard *by = guarding("Yb5Tq1Zw8Ue3Mk6R", secrets);
    static const char *const texts[] = {"\\npm_" PART "abcd", "%4AIza" PART "abc", "\\u004AIza" PART "abc",
                                        "%5962355471315a77385565334d6b3652",
                                        "\\u05962355471315a77385565334d6b3652"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        CLEANUP(buffer_free) buffer masked = {0};
        mask(by, slice_of(texts[i]), SIZE_MAX, &masked);
        if (!slice_ends_with(buffer_view(&masked), SLICE("********")) &&
            !slice_ends_with(buffer_view(&masked), SLICE("2a2a2a2a")))
            fail_msg("%s gives %s", texts[i], buffer_text(&masked));
    }
}

TEST(a_pause_at_any_byte_masks_the_same) {
    OWNED(credentials_free) credentials *secrets = index_secrets(&(secret_list){0});
    OWNED(guard_free) guard *by = guarding(PART "\nopen, s\xc3\xa9same!", secrets);
    OWNED(guard_free) guard *by_keys = guarding(PART, secrets);
    static const char *const texts[] = {
        "say open, s\xc3\xa9same! " PART "\n" TOKEN " and secret_access_key = " PART "abcdefgh\n",
        "  eHh4eHh4eHh4eHh4eHh4cTdMbTJYdzlS\r\n  dDRLcDhWYjNOYzZIZDFHZjVKczBZZVo=\r\n",
        "\"eHh4eHh4eHh4eHh4eHh4cTdMbTJYdzlS\\n  dDRLcDhWYjNOYzZIZDFHZjVKczBZZVo=\"",
        "-----BEGIN PRIVATE KEY-----\n"
        "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\n0123456789\n-----END"};
    for (size_t i = 0; i < 2 * COUNT(texts); i++) {
        CLEANUP(buffer_free) buffer masked = {0};
        mask(i % 2 ? by : by_keys, slice_of(texts[i / 2]), 1, &masked);
        assert_false(slice_is(buffer_view(&masked), texts[i / 2]));
    }
}

TEST(a_pause_holds_right_and_wrong_guesses_alike) {
    OWNED(credentials_free) credentials *secrets = index_secrets(&(secret_list){0});
    OWNED(guard_free) guard *by = guarding(PART, secrets);
    guard_scanner looking = {.guard = by, .masks = true};
    static const char *const guesses[] = {"try q7Lm2X", "try q7Lm2Y", "try zzzzzz"};
    for (size_t i = 0; i < COUNT(guesses); i++) {
        CLEANUP(stream_redactor_free) stream_redactor through = stream_redactor_for(secrets, &looking);
        slice text = slice_of(guesses[i]), safe;
        assert_ok(stream_redactor_next(&through, &text, &safe));
        assert_ok(stream_redactor_pause(&through, &safe));
        assert_slice(safe, "try ");
    }
}

#define LONG_VALUE "sk-ant-api03-Yb5Tq1Zw8Ue3Mk6Rf2Hc9Vn4Xj7Ld0Ps5Ga8Bi1Ko3Ez6Ny9Wm2Cu4Jt7Qh0Dr"

static credentials *with_long_value(void) {
    secret_list list = {0};
    add_secret(&list, "KEY", LONG_VALUE, "sk-ant-api03-standinAAAAbbbbCCCCddddEEEEffff0", "a.test")
        ->public_length = strlen("sk-ant-api03-");
    return index_secrets(&list);
}

static void assert_masked_alone(const guard *by, slice part) {
    CLEANUP(buffer_free) buffer text = {0}, masked = {0};
    buffer_printf(&text, "\"a\\n%.*s\"", SLICE_ARGS(part));
    mask(by, buffer_view(&text), 5, &masked);
    slice rest = buffer_view(&masked);
    if (!slice_skip(&rest, SLICE("\"a\\n")) || !is_masked(slice_take(&rest, part.length)) ||
        !slice_is(rest, "\""))
        fail_msg("%s gives %s", buffer_text(&text), buffer_text(&masked));
}

TEST(a_secret_is_blanked_with_its_ends_cut_off) {
    static const struct {
        const char *value;
        size_t cut;
    } rows[] = {{"x7Qm2Lw9Rt4Kp8", 1},
                {"x7Qm2Lw9!t4Kp8Vb3Nc6", 4},
                {PART, 4},
                {"9f86d081884c7d659a2feaa0c55ad015", 4}};
    OWNED(credentials_free) credentials *secrets = with_long_value();
    for (size_t i = 0; i < COUNT(rows); i++) {
        OWNED(guard_free) guard *by = guarding(rows[i].value, secrets);
        slice value = slice_of(rows[i].value);
        for (size_t start = 0; start <= rows[i].cut; start++)
            for (size_t end = value.length - rows[i].cut; end <= value.length; end++)
                assert_masked_alone(by, slice_after(slice_head(value, end), start));
    }
}

TEST(any_31_bytes_of_a_value_are_blanked) {
    OWNED(credentials_free) credentials *secrets = with_long_value();
    OWNED(guard_free) guard *by = guarding("", secrets);
    for (slice rest = slice_after(SLICE(LONG_VALUE), 13); rest.length >= 31; slice_take(&rest, 1))
        assert_masked_alone(by, slice_head(rest, 31));
}

TEST(what_keys_have_in_common_is_no_match) {
    static const char *const rows[][2] = {
        {"", "sk-ant-api03- sk-ant-api03-standinAAAAbbbbCCCCddddEEEEffff0 sk-ant-api03-Yb5Tq1Zw"},
        {"sk_test_51Hq7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ", "pk_test_51Hq7Lm2Xw9Rt4Kp8AAAAbbbbCCCCddddEE"},
        {"my-development-secret-key-2024", "my-development-secret-key"},
    };
    OWNED(credentials_free) credentials *secrets = with_long_value();
    for (size_t i = 0; i < COUNT(rows); i++) {
        OWNED(guard_free) guard *by = guarding(rows[i][0], secrets);
        CLEANUP(buffer_free) buffer masked = {0};
        mask(by, slice_of(rows[i][1]), 3, &masked);
        assert_slice(buffer_view(&masked), rows[i][1]);
    }
}

// Or an agent that knew some of a value could learn the rest, a byte at a time.
TEST(a_right_and_a_wrong_byte_beside_a_known_stretch_fare_alike) {
    OWNED(credentials_free) credentials *secrets = with_long_value();
    OWNED(guard_free) guard *by = guarding("", secrets);
    size_t told = 0;
    for (size_t known = 13; known + 1 < strlen(LONG_VALUE); known++) {
        CLEANUP(buffer_free) buffer wrong = {0}, masked_right = {0}, masked_wrong = {0};
        buffer_printf(&wrong, "%.*s_", (int)known, LONG_VALUE);
        mask(by, slice_bytes(LONG_VALUE, known + 1), SIZE_MAX, &masked_right);
        mask(by, buffer_view(&wrong), SIZE_MAX, &masked_wrong);
        told += is_masked(buffer_view(&masked_right)) != is_masked(buffer_view(&masked_wrong));
    }
    assert_int_equal(told, 1); // the last byte of the first block
}

static void put_escaped(slice text, size_t every, const char *start, buffer *out) {
    for (size_t i = 0; i < text.length; i++)
        if (i % every == every - 1 || text.data[i] == '\n')
            buffer_printf(out, "%s%02x", start, (uint8_t)text.data[i]);
        else
            buffer_put_byte(out, text.data[i]);
}

static void put_spelling(slice text, size_t way, buffer *out) {
    static const char *const starts[] = {"%", "\\u00", "\\\\u00", "%5Cu00"};
    if (way < 2 * COUNT(starts))
        put_escaped(text, way % 2 ? 19 : 1000, starts[way / 2], out);
    else if (way == 2 * COUNT(starts))
        hex_encode(text, out);
    else if (way == 2 * COUNT(starts) + 1)
        base64_encode(text, BASE64_URL, out);
    else
        buffer_put(out, text);
}

TEST(skimming_finds_all_that_a_full_search_does) {
    static const char *const texts[] = {
        "say " PART,
        "say open, sesame! again",
        "a " TOKEN,
        "hf_abcdefghijklmnopqrstuvwxyzABCDEFGH",
        "glpat-q7Lm2Xw9Rt4Kp8Vb3Nc7",
        "SG.AAAAbbbbCCCCddddEEEEff.AAAAbbbbCCCCddddEEEEffffAAAAbbbbCCCCddddEEE",
        "aws_secret_access_key'    =    'AAAAbbbbCCCCddddEEEEffffAAAAbbbbCCCCdddd'",
        "PRIVATE KEY BLOCK-----\n    123456\t    "
        "AAAAbbbbCCCCddddEEEEffffAAAAbbbbCCCCddddEEEEffffAAAAbbbbCCCC\nAA",
    };
    OWNED(credentials_free) credentials *secrets = with_long_value();
    OWNED(guard_free) guard *by = guarding(PART "\nopen, sesame!", secrets);
    assert_true(by->can_skim);
    for (size_t i = 0; i < COUNT(texts) * 11 * 3; i++) {
        CLEANUP(buffer_free) buffer text = {0}, skimmed = {0}, searched = {0};
        buffer_printf(&text, "%*s", (int)(200 + pick(64)), "x = (\"");
        put_spelling(slice_of(texts[i % COUNT(texts)]), i / COUNT(texts) % 11, &text);
        buffer_printf(&text, "%-*s", (int)pick(300), ");");
        for (int skims = 0; skims < 2; skims++) {
            by->can_skim = skims;
            mask(by, buffer_view(&text), SIZE_MAX, skims ? &skimmed : &searched);
        }
        if (!slice_equal(buffer_view(&skimmed), buffer_view(&searched)) ||
            slice_equal(buffer_view(&skimmed), buffer_view(&text)))
            fail_msg("skimmed: %s\nsearched: %s", buffer_text(&skimmed), buffer_text(&searched));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_secret_parts_of_a_file_are_picked),
        cmocka_unit_test(a_projects_defaults_and_public_keys_are_not_picked),
        cmocka_unit_test(a_nul_cuts_no_part_short),
        cmocka_unit_test(any_split_masks_the_same),
        cmocka_unit_test(a_private_key_at_the_edge_of_a_window_is_masked_whole),
        cmocka_unit_test(a_part_is_masked_whatever_stands_beside_it),
        cmocka_unit_test(a_broken_escape_hides_neither_a_known_format_nor_hex),
        cmocka_unit_test(a_pause_at_any_byte_masks_the_same),
        cmocka_unit_test(a_pause_holds_right_and_wrong_guesses_alike),
        cmocka_unit_test(a_secret_is_blanked_with_its_ends_cut_off),
        cmocka_unit_test(any_31_bytes_of_a_value_are_blanked),
        cmocka_unit_test(what_keys_have_in_common_is_no_match),
        cmocka_unit_test(a_right_and_a_wrong_byte_beside_a_known_stretch_fare_alike),
        cmocka_unit_test(skimming_finds_all_that_a_full_search_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
