#include "config/warnings.h"
#include "proxy/keeper/approvals/program.h"
#include "tests/unit/check.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static json_t *warnings_for(slice name) {
    OWNED(policy_free) policy *rules = NULL;
    assert_ok(policy_new(&rules));
    assert_ok(
        policy_add_line(rules, "f", 1, SLICE("allow api.github.com *.rust-lang.org api.openai.com a.test")));
    assert_ok(policy_add_line(rules, "f", 2, SLICE("allow docker.com stackoverflow.com 192.0.2.1 re:x+")));
    assert_ok(policy_add_line(rules, "f", 3, SLICE("deny example.org")));
    host asked;
    assert_ok(host_parse_typed(name, &asked));
    return warnings_about(rules, &asked);
}

static void expect(const char *expected, const char *names) {
    for (slice rest = slice_of(names), name; (name = slice_next_word(&rest)).length;) {
        OWNED(json_decref) json_t *warnings = warnings_for(name);
        assert_non_null(warnings);
        CLEANUP(buffer_free) buffer kinds = {0};
        for (size_t i = 0; i < json_array_size(warnings); i++)
            buffer_printf(&kinds, "%s%s", i ? " " : "",
                          json_string_value(json_object_get(json_array_get(warnings, i), "kind")));
        if (!slice_is(buffer_view(&kinds), expected))
            fail_msg("%.*s gives \"%s\", not \"%s\"", SLICE_ARGS(name), buffer_text(&kinds), expected);
    }
}

TEST(ordinary_names_bring_no_warning) {
    expect("", "github.com codeload.github.com gitlab.com docker.io b.test exampel.org 8.8.8.8 com intranet "
               "objects.githubusercontent.com github.githubassets.com api.anthropic.com notpastebin.com "
               "generativelanguage.googleapis.com d1a2b3c4d5e6f7.cloudfront.net cdnjs.cloudflare.com "
               "images-prod.6aa30f8b08e16409b46e0173d6de2f56.r2.cloudflarestorage.com fonts.gstatic.com "
               "bedrock-runtime.us-east-1.amazonaws.com o4504123456789012.ingest.us.sentry.io "
               "productionresultssa12.blob.core.windows.net rr3---sn-4g5e6nsz.googlevideo.com "
               "browser-intake-us5-datadoghq.com cdn-lfs-us-1.huggingface.co http-intake.logs.datadoghq.com");
}

TEST(lookalikes_of_allowed_domains) {
    expect("lookalike", "githuh.com api.gihtub.com g1thub.com github.co 0pena1.com github.corn rustlang.org "
                        "github.com.example.net api.github.com-x.example.net github-com.example.net "
                        "api-github.com stakoverflov.com a.test.b.test");
    expect("punycode lookalike", "gіthub.com api.оpеnаі.com");
}

TEST(punycode_shows_its_reading) {
    OWNED(json_decref) json_t *warnings = warnings_for(SLICE("www.xn--bcher-kva.example"));
    assert_int_equal(json_array_size(warnings), 1);
    assert_slice(json_view(json_object_get(json_array_get(warnings, 0), "text")),
                 "This name is punycode. It reads as www.bücher.example.");
}

TEST(names_that_carry_data) {
    expect("carries_data", "736b2d6c6976652d3132333435.example.net onvs23djozss2mjsgm2dknrx.example.net "
                           "736b2d6c69.76652d3132.33343536a7.example.net");
    expect("carries_data open_to_anyone", "736b2d6c6976652d3132333435.oast.fun");
}

TEST(hosts_open_to_anyone) {
    expect("open_to_anyone", "pastebin.com gist.github.com webhook.site x.ngrok-free.app x.github.io "
                             "bucket.s3.amazonaws.com");
}

TEST(private_hosts) {
    expect("private", "localhost app.localhost 127.0.0.1 ::1 10.0.0.1 169.254.169.254");
}

static const char *safe_domain(const char *name) {
    static host asked;
    assert_ok(host_parse(slice_of(name), &asked));
    return warnings_safe_domain(&asked);
}

TEST(a_domain_is_offered_only_if_it_has_one_owner) {
    assert_string_equal(safe_domain("a.b.example.co.uk"), "example.co.uk");
    assert_string_equal(safe_domain("example.org"), "example.org");
    assert_string_equal(safe_domain("api.shop.test"), "shop.test");
    const char *const unsafe[] = {"192.0.2.1",      "co.uk",        "intranet",          "app.localhost",
                                  "x.github.io",    "pastebin.com", "sts.amazonaws.com", "x.readthedocs.io",
                                  "www.google.com", "kawasaki.jp"};
    for (size_t i = 0; i < COUNT(unsafe); i++)
        if (safe_domain(unsafe[i]))
            fail_msg("%s is offered", unsafe[i]);
}

TEST(the_holder_of_a_socket_is_found) {
    int held = socket(AF_UNIX, SOCK_STREAM, 0);
    struct stat about;
    assert_int_equal(fstat(held, &about), 0);
    program_info program = program_holding((uint32_t)about.st_ino);
    assert_int_equal(program.pid, getpid());
    assert_slice(slice_of(program.name), "test_warnings");
    close(held);
    assert_int_equal(program_holding((uint32_t)about.st_ino).pid, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_names_bring_no_warning),
        cmocka_unit_test(lookalikes_of_allowed_domains),
        cmocka_unit_test(punycode_shows_its_reading),
        cmocka_unit_test(names_that_carry_data),
        cmocka_unit_test(hosts_open_to_anyone),
        cmocka_unit_test(private_hosts),
        cmocka_unit_test(a_domain_is_offered_only_if_it_has_one_owner),
        cmocka_unit_test(the_holder_of_a_socket_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
