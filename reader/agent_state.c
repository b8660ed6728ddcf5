#include "reader/agent_state.h"

bool agent_state_lists_projects(const char *path) {
    return slice_ends_with(slice_of(path), SLICE("/.claude.json"));
}

status agent_state_narrow(reader *through, slice file, const char *project, const char *repository,
                          buffer *out) {
    slice fields[] = {file, slice_of(project), slice_of(repository)};
    TRY(reader_ask(through, READ_AGENT_STATE, fields, COUNT(fields), out));
    return slice_contains(buffer_view(out), '\0') ? reader_reject() : STATUS_OK;
}
