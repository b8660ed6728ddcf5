#include "run/git/git_sandbox.h"

#include "base/os/child.h"
#include "base/os/sealed_file.h"
#include "base/words.h"
#include "run/job/engine.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_MAX = 256 << 20, SAID_MAX = 300 };

typedef struct {
    const git_call *call;
    char *const *words;
    int input, output, errors;
} launch;

void git_sandbox_show(const char *folder, const char *at, buffer *options) {
    buffer_printf(options, "--ro-bind-try%c%s%c%s%c", '\0', folder, '\0', at, '\0');
}

static void put_command(const engine *bubblewrap, const git_call *call, buffer *out) {
    static const char *const programs[] = {"/usr",   "/bin",       "/lib",
                                           "/lib64", "/nix/store", "/run/current-system"};
    words_put(out, bubblewrap->path.text);
    buffer_put(out,
               SLICE("--unshare-all\0--unshare-user\0--cap-drop\0ALL\0--die-with-parent\0--dev\0/dev\0"));
    for (size_t i = 0; i < COUNT(programs); i++)
        git_sandbox_show(programs[i], programs[i], out);
    buffer_put(out, call->options);
    buffer_put(out, SLICE("--\0git\0--no-optional-locks\0--no-replace-objects\0-c\0core.fsmonitor=\0"));
    buffer_put(out, call->words);
}

static status run(const void *context, buffer *unused) {
    (void)unused;
    const launch *self = context;
    TRY(self->call->prepare ? self->call->prepare(self->call->context) : STATUS_OK);
    char *environment[] = {(char[]){"PATH=/usr/bin:/usr/local/bin:/bin:/run/current-system/sw/bin"}, NULL};
    (void)setrlimit(RLIMIT_FSIZE,
                    &(struct rlimit){OUTPUT_MAX, OUTPUT_MAX}); // which fails if it is lower already
    alarm(self->call->patience);
    pid_t child = child_spawn(self->words[0], self->words, environment,
                              &(child_options){CHILD_DESCRIPTORS(self->input, self->output, self->errors),
                                               .group = CHILD_IN_OWN_SESSION, .dies_with_parent = true});
    if (child < 0)
        return failure_errno("cannot run git");
    int ending = child_wait(child);
    if (!ending || (WIFEXITED(ending) && WEXITSTATUS(ending) == self->call->tolerated))
        return STATUS_OK;
    CLEANUP(buffer_free) buffer errors = {0};
    slice said = sealed_file_read(self->errors, &errors) ? SLICE("") : buffer_view(&errors);
    while (slice_starts_with(said, SLICE("notice:")) || slice_starts_with(said, SLICE("hint:")) ||
           slice_starts_with(said, SLICE("warning")))
        slice_cut(&said, '\n');
    if (slice_starts_with(said, SLICE("bwrap: execvp")))
        return failure(STATUS_NOT_FOUND, "git is not among the system's programs; install its package");
    said = slice_head(slice_cut(&said, '\n'), SAID_MAX);
    return failure(STATUS_SYSTEM, "git says \"%.*s\"", SLICE_ARGS(said));
}

status git_sandbox_run(const git_call *call, buffer *out) {
    static engine bubblewrap;
    static bool is_found;
    TRY(is_found ? STATUS_OK : engine_find(&bubblewrap));
    is_found = true;
    CLEANUP(buffer_free) buffer line = {0}, nothing = {0};
    put_command(&bubblewrap, call, &line);
    TRY(buffer_status(&line));
    OWNED(words_free) char **words = words_list(buffer_view(&line));
    CLEANUP(descriptor_close) int input = -1, output = -1, errors = -1;
    TRY(words ? sealed_file_make(call->input, &input) : failure_memory());
    TRY(memory_file_make(&output));
    TRY(memory_file_make(&errors));
    lseek(input, 0, SEEK_SET);
    status result = child_ask(run, &(launch){call, words, input, output, errors}, &nothing);
    TRY(result == STATUS_WAITING ? failure(STATUS_SYSTEM, "git took too long") : result);
    TRY(call->errors ? sealed_file_read(errors, call->errors) : STATUS_OK);
    out->ceiling = out->ceiling ? out->ceiling : OUTPUT_MAX;
    return sealed_file_read(output, out);
}
