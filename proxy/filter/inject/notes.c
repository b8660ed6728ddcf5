#include "proxy/filter/inject/notes.h"

void outbound_note(buffer *names, const char *name) {
    if (slice_list_has(buffer_view(names), slice_of(name)))
        return;
    buffer_put_text(names, buffer_length(names) ? "," : "");
    buffer_put_text(names, name);
}

void outbound_notes_free(outbound_notes *self) {
    buffer_free(&self->used);
    buffer_free(&self->found);
    buffer_free(&self->guarded);
}
