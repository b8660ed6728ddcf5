#include "cli/secret_view.h"

void secret_view_pins(const secret *self, buffer *out) {
    for (size_t i = 0; i < self->pin_count; i++) {
        const pin *each = &self->pins[i];
        buffer_printf(out, "%s%s", i ? ", " : "", each->target.text);
        if (each->scope.methods)
            buffer_printf(out, " methods=%s", each->scope.methods);
        if (each->scope.path)
            buffer_printf(out, " path=%s", each->scope.path);
    }
}

static json_t *time_to_json(milliseconds time) {
    CLEANUP(buffer_free) buffer text = {0};
    clock_format_time(time, false, &text);
    return json_from_slice(buffer_view(&text));
}

json_t *secret_view_json(const secret *self) {
    return json_pack("{ss ss? ss so so sb so so}", "name", self->name, "project", self->project, "standin",
                     self->standin, "pins", secret_pins_to_json(self), "places", secret_places_to_json(self),
                     "shared", self->shared, "created", time_to_json(self->created), "changed",
                     time_to_json(self->changed));
}
