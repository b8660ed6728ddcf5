// Copies of files in /etc, changed so that names, accounts and ssh work inside as they do outside.
#include "config/system_files.h"
#include "proxy/channel/inside.h"
#include "proxy/policy/judge.h"
#include "run/files/file_survey.h"

#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

// A hosts file that blocks advertisers has thousands more.
enum { LOCAL_NAMES_MAX = 64, INCLUDE_DEPTH_MAX = 4 };

static status add_text(file_survey *self, const char *path, const buffer *text) {
    slice kept;
    TRY(buffer_status(text));
    TRY(arena_copy(&self->mounts.memory, buffer_view(text), &kept));
    return mounts_add(&self->mounts, (mount_entry){path, MOUNT_TEXT, .text = kept.data});
}

// A name that a rule is about means the host's own service, which is reached through the proxy.
static bool is_in_rules(const policy *rules, const host *name) {
    size_t cursor = 0;
    for (const rule *each = NULL; (each = policy_next_rule(rules, &cursor));)
        if (each->action != VERDICT_DENY && target_has_host(&each->target, name, MATCH_TO_GRANT))
            return true;
    return false;
}

static void add_local_names(file_survey *self, const policy *rules, slice line, buffer *out) {
    ip_address address;
    slice written = slice_next_word(&line);
    if (!address_parse(written, &address) || !address_is_loopback(&address))
        return;
    for (slice word; self->local_names.count < LOCAL_NAMES_MAX && (word = slice_next_word(&line)).length;) {
        host name;
        if (host_parse(word, &name) || slice_is(word, "localhost") ||
            text_list_has(&self->local_names, name.text) || is_in_rules(rules, &name))
            continue;
        text_list_add(&self->local_names, host_view(&name));
        buffer_printf(out, "%.*s %s\n", SLICE_ARGS(written), name.text);
    }
}

static status add_hosts(file_survey *self, const policy *rules) {
    CLEANUP(buffer_free) buffer before = {.ceiling = 16 << 20}, text = {0};
    buffer_put_text(&text, "127.0.0.1 localhost\n::1 localhost\n");
    struct utsname machine;
    if (uname(&machine) == 0) {
        buffer_printf(&text, "127.0.0.1 %s\n", machine.nodename);
        host name;
        if (host_parse(slice_of(machine.nodename), &name) == STATUS_OK && !is_in_rules(rules, &name))
            text_list_add(&self->local_names, host_view(&name));
    }
    for (slice rest = file_read(SYSTEM_HOSTS, &before) ? SLICE("") : buffer_view(&before); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        add_local_names(self, rules, slice_cut(&line, '#'), &text);
    }
    TRY(text_list_status(&self->local_names));
    return add_text(self, SYSTEM_HOSTS, &text);
}

// The other databases stay as they are: users and groups may come from elsewhere than /etc/passwd.
static status add_name_services(file_survey *self) {
    static const char path[] = "/etc/nsswitch.conf";
    CLEANUP(buffer_free) buffer before = {0}, text = {0};
    status result = file_read(path, &before);
    if (result)
        return result == STATUS_NOT_FOUND ? STATUS_OK : result;
    for (slice rest = buffer_view(&before); rest.length;) {
        slice line = slice_trim(slice_cut(&rest, '\n'));
        if (!slice_starts_with(line, SLICE("hosts")))
            buffer_printf(&text, "%.*s\n", SLICE_ARGS(line));
    }
    buffer_put_text(&text, "hosts: files dns\n");
    return add_text(self, path, &text);
}

static status add_resolver(file_survey *self, const policy *rules) {
    // With no search line, resolvers take a domain from the machine's name.
    static const char settings[] = "nameserver " STUB_RESOLVER "\nsearch .\n";
    TRY(mounts_add(&self->mounts, (mount_entry){"/etc/resolv.conf", MOUNT_TEXT, .text = settings}));
    TRY(add_hosts(self, rules));
    return add_name_services(self);
}

// Users and groups may come from a service, whose socket is hidden. ssh and git refuse a user that has no
// name.
static status add_entry(file_survey *self, const char *path, unsigned number, const buffer *line) {
    CLEANUP(buffer_free) buffer text = {0};
    if (file_read(path, &text))
        return STATUS_OK;
    for (slice rest = buffer_view(&text); rest.length;) {
        slice fields = slice_cut(&rest, '\n');
        uint64_t found = 0;
        slice_cut(&fields, ':'), slice_cut(&fields, ':');
        if (slice_to_number(slice_cut(&fields, ':'), UINT32_MAX, &found) && found == number)
            return STATUS_OK;
    }
    buffer_put_text(&text, slice_ends_with(buffer_view(&text), SLICE("\n")) ? "" : "\n");
    buffer_put(&text, buffer_view(line));
    return add_text(self, path, &text);
}

static status add_account(file_survey *self) {
    CLEANUP(buffer_free) buffer line = {0};
    const struct passwd *user = getpwuid(geteuid());
    if (user) {
        buffer_printf(&line, "%s:x:%u:%u:%s:%s:%s\n", user->pw_name, user->pw_uid, user->pw_gid,
                      user->pw_gecos, user->pw_dir, user->pw_shell);
        TRY(add_entry(self, "/etc/passwd", geteuid(), &line));
    }
    const struct group *team = getgrgid(getegid());
    if (!team)
        return STATUS_OK;
    buffer_clear(&line);
    buffer_printf(&line, "%s:x:%u:\n", team->gr_name, team->gr_gid);
    return add_entry(self, "/etc/group", getegid(), &line);
}

// Root's files seem a stranger's inside, and ssh refuses an included file that is not root's or the user's. A
// copy is the user's. NOLINTNEXTLINE(misc-no-recursion): INCLUDE_DEPTH_MAX bounds it
static status copy_ssh_settings(file_survey *self, const char *path, unsigned depth) {
    CLEANUP(buffer_free) buffer text = {0};
    if (depth > INCLUDE_DEPTH_MAX || path_is_replaceable(path) || file_read(path, &text))
        return STATUS_OK;
    TRY(depth ? add_text(self, path, &text) : STATUS_OK);
    for (slice rest = buffer_view(&text); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        bool includes = slice_is_any_case(slice_next_word(&line), "Include");
        for (slice word; includes && (word = slice_next_word(&line)).length;) {
            file_path pattern;
            CLEANUP(globfree) glob_t found = {0};
            TRY(file_path_format(&pattern, "%s%.*s", word.data[0] == '/' ? "" : "/etc/ssh/",
                                 SLICE_ARGS(word)));
            if (glob(pattern.text, 0, NULL, &found) == GLOB_NOSPACE)
                return failure_memory();
            for (size_t i = 0; i < found.gl_pathc; i++)
                TRY(copy_ssh_settings(self, found.gl_pathv[i], depth + 1));
        }
    }
    return STATUS_OK;
}

status survey_system_settings(file_survey *self, const policy *rules) {
    TRY(add_resolver(self, rules));
    TRY(add_account(self));
    return copy_ssh_settings(self, "/etc/ssh/ssh_config", 0);
}
