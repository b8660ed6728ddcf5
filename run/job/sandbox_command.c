#include "run/job/sandbox_command.h"

#include <fcntl.h>
#include <unistd.h>

status sandbox_command_make(const engine *bubblewrap, file_plan *files, int notices, sandbox_command *out) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return failure_errno("cannot start bubblewrap");
    out->information = ends[0];
    out->its_end = ends[1];
    // --unshare-all only tries for a user namespace. Started by root, the command keeps its capabilities
    // unless they are dropped.
    buffer_printf(&out->words, "%s%c", bubblewrap->path.text, '\0');
    buffer_put(&out->words,
               SLICE("--unshare-all\0--unshare-user\0--cap-drop\0ALL\0--die-with-parent\0--info-fd\0"));
    buffer_printf(&out->words, "%d%c", out->its_end, '\0');
    TRY(file_plan_prepare(files, bubblewrap->sets_modes, notices, &out->words));
    buffer_put(&out->words, SLICE("--\0"));
    if (fcntl(out->information, F_SETFL, O_NONBLOCK) < 0 || fcntl(out->its_end, F_SETFD, 0) < 0)
        return failure_errno("cannot start bubblewrap");
    return buffer_status(&out->words);
}

status sandbox_command_find_process(sandbox_command *self, pid_t *out) {
    char text[4096];
    ssize_t length = read(self->information, text, sizeof text);
    OWNED(json_decref) json_t *about = NULL;
    *out = length > 0 && json_parse((slice){text, (size_t)length}, &about) == STATUS_OK
               ? (pid_t)json_integer_value(json_object_get(about, "child-pid"))
               : 0;
    return *out > 0 ? STATUS_OK : failure(STATUS_SYSTEM, "bubblewrap did not say which process it started");
}

void sandbox_command_free(sandbox_command *self) {
    buffer_free(&self->words);
    descriptor_close(&self->information);
    descriptor_close(&self->its_end);
}
