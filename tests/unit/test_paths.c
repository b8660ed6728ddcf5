// The quick ways to resolve a path agree with the plain ones.
#include "base/os/path_walk.h"
#include "base/os/tree_walk.h"
#include "tests/unit/check.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static file_path top;

static const char *const paths[] = {
    "a",      "a/",       "a/b",        "a/b/",      "a/bc",     "a/b/file", "a/b/file/x", "a/b/..",
    "a/./b",  "a//b",     "a/b/../b/.", "a/none",    "a/none/x", "a/up",     "a/up/a/b",   "a/none/../b/file",
    "link/b", "link/b/x", "link/../a",  "a/nowhere", "ab",       "ab/b",     "",
};

static int make_tree(void **state) {
    (void)state;
    char name[] = "/tmp/stile-paths-XXXXXX";
    return !mkdtemp(name) || !realpath(name, top.text) || chdir(name) || mkdir("a", 0700) ||
           mkdir("a/b", 0700) || mknod("a/b/file", S_IFREG | 0600, 0) || symlink("a", "link") ||
           symlink("a/b", "ab") || symlink("..", "a/up") || symlink("none", "a/nowhere") ||
           symlink("b", "a/bc");
}

static int remove_tree(void **state) {
    (void)state;
    return tree_remove(AT_FDCWD, top.text) != STATUS_OK;
}

static file_path locate(size_t index) {
    file_path path;
    assert_ok(file_path_format(&path, "%s/%s", top.text, paths[index]));
    return path;
}

TEST(a_walk_does_not_depend_on_the_one_before) {
    for (size_t pair = 0; pair < COUNT(paths) * COUNT(paths); pair++) {
        file_path passed = {""}, first = locate(pair / COUNT(paths)), second = locate(pair % COUNT(paths));
        CLEANUP(path_walk_free) path_walk before = {0}, near = {0}, alone = {0};
        assert_ok(path_walk_follow_near(&passed, first.text, &before));
        assert_ok(path_walk_follow_near(&passed, second.text, &near));
        assert_ok(path_walk_follow(second.text, &alone));
        assert_string_equal(near.real.text, alone.real.text);
        assert_int_equal(near.kind, alone.kind);
        assert_int_equal(near.link_count, alone.link_count);
        assert_int_equal(near.folders.count, alone.folders.count);
    }
}

TEST(a_path_is_resolved_as_by_realpath) {
    for (size_t i = 0; i < COUNT(paths); i++) {
        file_path path = locate(i), ours, theirs;
        bool exists = realpath(path.text, theirs.text);
        assert_int_equal(file_path_resolve(path.text, &ours), exists);
        if (exists)
            assert_string_equal(ours.text, theirs.text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_walk_does_not_depend_on_the_one_before),
                                       cmocka_unit_test(a_path_is_resolved_as_by_realpath)};
    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
