#include "cli/run/ssh_remotes.h"

#include "cli/unsafe_folders.h"
#include "vault/sources/source_command.h"

enum { REMOTES_MAX = 8 };

// ssh://[USER@]HOST[:PORT]/PATH, or [USER@]HOST:PATH.
static bool read_url(slice url, authority *out) {
    bool is_long = slice_skip(&url, SLICE("ssh://")) || slice_skip(&url, SLICE("git+ssh://"));
    if (!is_long &&
        (slice_find(url, SLICE("://")) != SLICE_NOWHERE || slice_find(url, SLICE("::")) != SLICE_NOWHERE ||
         slice_find_byte(url, ':') >= slice_find_byte(url, '/')))
        return false;
    slice server = slice_cut(&url, is_long ? '/' : ':');
    slice_cut_last(&server, '@');
    out->port = 0;
    return host_parse(server, &out->host) == STATUS_OK || authority_parse(server, 0, out) == STATUS_OK;
}

status ssh_remotes_list(const git_habits *habits, const rule_files *rules, text_list *out) {
    CLEANUP(text_list_free) text_list urls = {0};
    TRY(git_habits_list_urls(habits, &urls));
    for (size_t i = 0; i < urls.count && out->count < REMOTES_MAX; i++) {
        slice url = slice_of(urls.items[i]);
        bool is_by_https =
            rule_files_use(rules, "github") && (slice_starts_with(url, SLICE("git@github.com:")) ||
                                                slice_starts_with(url, SLICE("ssh://git@github.com/")));
        authority to;
        authority_text name;
        if (!is_by_https && read_url(url, &to) &&
            text_format(name.text, sizeof name.text, "%s %u", to.host.text, to.port) &&
            !text_list_has(out, name.text))
            text_list_add(out, slice_of(name.text));
    }
    return text_list_status(out);
}

// `ssh -G` prints its settings for a name, and connects to nothing. Without it, the name stands for itself.
status ssh_remotes_resolve(agent_reach reach, slice remote, authority *out) {
    slice name = slice_next_word(&remote), port = slice_next_word(&remote);
    bool has_port = !slice_is(port, "0");
    CLEANUP(buffer_free) buffer line = {0}, printed = {.ceiling = 64 << 10};
    buffer_printf(&line, "ssh -G -o CanonicalizeHostname=no -- %.*s", SLICE_ARGS(name));
    CLEANUP(text_list_free) text_list unsafe = {0};
    TRY(unsafe_folders_list(reach, SLICE("ssh"), &unsafe));
    if (source_command_ask(buffer_text(&line), (const char *[]){NULL}, true, &unsafe, &printed))
        buffer_clear(&printed);
    port = has_port ? port : SLICE("22");
    for (slice rest = buffer_view(&printed); rest.length;) {
        slice value = slice_cut(&rest, '\n');
        if (slice_skip(&value, SLICE("hostname ")))
            name = value;
        else if (!has_port && slice_skip(&value, SLICE("port ")))
            port = value;
    }
    uint64_t number = 0;
    if (!slice_to_number(port, UINT16_MAX, &number) || !number)
        return failure(STATUS_INVALID, "ssh names no port");
    out->port = (uint16_t)number;
    return host_parse(name, &out->host);
}
