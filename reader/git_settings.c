#include "reader/git_settings.h"

bool git_settings_next(git_settings *self) {
    if (!self->rest.rest.length)
        return false;
    self->section = unpack_slice(&self->rest);
    self->name = unpack_slice(&self->rest);
    self->value = unpack_slice(&self->rest);
    return !self->rest.failed;
}

status git_settings_check(git_settings *self) {
    self->rest = (unpacker){.rest = buffer_view(&self->records)};
    git_settings trial = *self;
    while (git_settings_next(&trial))
        continue;
    return trial.rest.failed ? reader_reject() : STATUS_OK;
}

status git_settings_read(reader *by, slice text, git_settings *out) {
    TRY(text.length ? reader_ask(by, READ_GIT_SETTINGS, &text, 1, &out->records) : STATUS_OK);
    return git_settings_check(out);
}

bool git_settings_is(const git_settings *self, const char *section, const char *name) {
    return slice_is_any_case(self->section, section) && slice_is_any_case(self->name, name);
}

void git_settings_free(git_settings *self) {
    buffer_free(&self->records);
}
