#include "vault/sources/source_command.h"

#include "base/ascii.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "proxy/filter/aws/sigv4.h"
#include "vault/sources/source.h"
#include "vault/store/standin.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS_MAX = 64, PROGRAM_MAX = 1 << 30, EXIT_NOT_RUN = 127 };

static bool is_under(slice path, slice folders) {
    while (folders.length) {
        slice rest = path;
        if (slice_skip(&rest, slice_cut(&folders, '\0')) && (!rest.length || rest.data[0] == '/'))
            return true;
    }
    return false;
}

// As it is written, and where each of its folders leads: an agent could change a link on the way.
static bool is_unsafe(slice path, slice folders) {
    file_path given, real;
    if (!slice_starts_with(path, SLICE("/")) || file_path_format(&given, "%.*s", SLICE_ARGS(path)))
        return false;
    for (; given.text[1]; given = file_path_parent(given.text))
        if (is_under(slice_of(given.text), folders) ||
            (realpath(given.text, real.text) && is_under(slice_of(real.text), folders)))
            return true;
    return false;
}

static status check_safe(slice path, slice unsafe) {
    if (is_unsafe(path, unsafe))
        return failure(STATUS_INVALID,
                       "%.*s is where a confined agent can write; keep it outside your projects",
                       SLICE_ARGS(path));
    return STATUS_OK;
}

static status check_words(const json_t *source, slice unsafe) {
    TRY(check_safe(json_member_text(source, "program"), unsafe));
    size_t index = 0;
    const json_t *word = NULL;
    json_array_foreach (json_object_get(source, "command"), index, word) {
        slice text = json_view(word);
        TRY(check_safe(text, unsafe));
        slice_cut(&text, '='); // --file=PATH
        TRY(check_safe(text, unsafe));
    }
    return STATUS_OK;
}

static status split_words(slice line, json_t *words) {
    for (line = slice_trim(line); line.length; line = slice_trim(line)) {
        CLEANUP(buffer_free) buffer word = {0};
        while (line.length && !ascii_is_blank(line.data[0])) {
            char next = slice_take(&line, 1).data[0];
            bool quoted = next == '\'' || next == '"';
            if (quoted ? !slice_contains(line, next) : slice_contains(SLICE("|&;<>$`\\\n"), next))
                return failure(STATUS_INVALID, "the command is run with no shell; for a pipe or a variable, "
                                               "write sh -c '...', and close each quote");
            buffer_put(&word, quoted ? slice_cut(&line, next) : (slice){&next, 1});
        }
        if (json_array_size(words) == WORDS_MAX ||
            json_array_append_new(words, json_string(buffer_text(&word))))
            return failure(STATUS_INVALID, "the command must be UTF-8, with at most %d words", WORDS_MAX);
    }
    return json_array_size(words) ? STATUS_OK : failure(STATUS_INVALID, "the command is empty");
}

static void put_safe_search_path(slice unsafe, buffer *out) {
    for (slice folders = slice_of(getenv("PATH")); folders.length;) {
        slice folder = slice_cut(&folders, ':');
        if (slice_starts_with(folder, SLICE("/")) && !is_unsafe(folder, unsafe))
            buffer_printf(out, "%.*s:", SLICE_ARGS(folder));
    }
    buffer_put_text(out, "/usr/bin:/bin");
}

static status find_program(const char *name, slice unsafe, file_path *out) {
    if (strchr(name, '/'))
        return *name == '/' && access(name, X_OK) == 0
                   ? file_path_format(out, "%s", name)
                   : failure(STATUS_INVALID, "%s is not the absolute path of a program", name);
    CLEANUP(buffer_free) buffer search = {0};
    put_safe_search_path(unsafe, &search);
    for (slice folders = buffer_view(&search); folders.length;) {
        slice folder = slice_cut(&folders, ':');
        if (file_path_format(out, "%.*s/%s", SLICE_ARGS(folder), name) == STATUS_OK &&
            access(out->text, X_OK) == 0)
            return STATUS_OK;
    }
    return failure(STATUS_INVALID, "there is no program %s on the PATH, outside your project", name);
}

// An agent in some other project may one day be able to write the program, unless it is the system's. So any
// other must stay as it was. Gives no digest for the system's, which updates replace.
static status put_digest(const char *program, buffer *out) {
    file_path real;
    struct stat about;
    if (!realpath(program, real.text) || stat(real.text, &about) < 0)
        return failure_errno("cannot find %s", program);
    if (about.st_uid == 0 && is_under(slice_of(real.text), SLICE("/usr\0/bin\0/opt\0/nix\0")) &&
        is_under(slice_of(program), SLICE("/usr\0/bin\0/opt\0/nix\0/snap\0")))
        return STATUS_OK;
    CLEANUP(buffer_free) buffer contents = {.ceiling = PROGRAM_MAX};
    TRY(file_read(real.text, &contents));
    return sigv4_hash(buffer_view(&contents), out);
}

status source_command_describe(slice line, slice unsafe, json_t *source) {
    OWNED(json_decref) json_t *words = json_array();
    TRY(split_words(line, words));
    file_path program;
    TRY(find_program(json_string_value(json_array_get(words, 0)), unsafe, &program));
    CLEANUP(buffer_free) buffer digest = {0};
    TRY(put_digest(program.text, &digest));
    if (json_object_update_new(source, json_pack("{sO ss ss}", "command", words, "program", program.text,
                                                 "digest", buffer_text(&digest))))
        return failure(STATUS_INVALID, "the program's path must be UTF-8");
    return check_words(source, unsafe);
}

// In a shell that has run `stile env`, a stand-in would be given back as the value, and the proxy would wait
// on itself.
static bool is_unwanted(slice entry, slice unsafe, const secret_list *known) {
    slice name = slice_cut(&entry, '=');
    if (standin_find(known, entry) || (slice_is_any_case(slice_after(name, name.length - 6), "_proxy") &&
                                       slice_starts_with(entry, SLICE("http://127."))))
        return true;
    while (entry.length)
        if (is_unsafe(slice_cut(&entry, ':'), unsafe))
            return true;
    return false;
}

static _Noreturn void become_command(const json_t *source, slice unsafe, const secret_list *known,
                                     int output) {
    buffer search = {0};
    put_safe_search_path(unsafe, &search);
    size_t kept = 0;
    for (char **each = environ; *each; each++)
        if (!is_unwanted(slice_of(*each), unsafe, known))
            environ[kept++] = *each;
    environ[kept] = NULL;
    const char *words[WORDS_MAX + 1] = {0};
    for (size_t i = 0; i < WORDS_MAX; i++)
        words[i] = json_string_value(json_array_get(json_object_get(source, "command"), i));
    int nothing = open("/dev/null", O_RDWR);
    if (setsid() >= 0 && process_follow_parent(SIGKILL) && chdir("/") == 0 &&
        setenv("PATH", buffer_text(&search), 1) == 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDERR_FILENO) >= 0) {
        (void)signal(SIGPIPE, SIG_DFL);
        closefrom(STDERR_FILENO + 1);
        execv(json_member_text(source, "program").data, (char *const *)words);
    }
    _exit(EXIT_NOT_RUN);
}

// Until it exits, and not until its output ends: it may leave a helper running that holds the pipe.
static status collect(pid_t child, int output, buffer *printed, int *ending) {
    for (milliseconds deadline = clock_steady() + SECONDS(SOURCE_PATIENCE_SECONDS);
         clock_steady() < deadline;) {
        bool exited = waitpid(child, ending, WNOHANG) == child;
        char block[4096];
        ssize_t got = 0;
        while (!printed->failed && (got = read(output, block, sizeof block)) > 0)
            buffer_put(printed, (slice){block, (size_t)got});
        explicit_bzero(block, sizeof block);
        if (exited)
            return buffer_status(printed);
        if (printed->failed)
            break;
        (void)poll(&(struct pollfd){.fd = got == 0 ? -1 : output, .events = POLLIN}, 1, got == 0 ? 1 : 50);
    }
    (void)kill(-child, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(child, ending, 0));
    TRY(buffer_status(printed));
    return failure(STATUS_SYSTEM, "it took more than %d seconds", SOURCE_PATIENCE_SECONDS);
}

status source_command_run(const json_t *source, slice unsafe, const secret_list *known, buffer *printed) {
    const char *program = json_member_text(source, "program").data;
    CLEANUP(buffer_free) buffer digest = {0};
    TRY(check_words(source, unsafe));
    TRY(put_digest(program, &digest));
    if (!slice_equal(buffer_view(&digest), json_member_text(source, "digest")))
        return failure(STATUS_REFUSED, "%s has changed; if you changed it, set the secret again", program);
    int ends[2], ending = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return failure_errno("cannot run %s", program);
    CLEANUP(descriptor_close) int reading = ends[0], writing = ends[1];
    pid_t child = fcntl(reading, F_SETFL, O_NONBLOCK) < 0 ? -1 : fork();
    if (child < 0)
        return failure_errno("cannot run %s", program);
    if (child == 0)
        become_command(source, unsafe, known, writing);
    descriptor_close(&writing);
    TRY(collect(child, reading, printed, &ending));
    return ending == 0 ? STATUS_OK : failure(STATUS_SYSTEM, "%s failed; run it yourself to see why", program);
}
