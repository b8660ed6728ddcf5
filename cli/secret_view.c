#include "cli/secret_view.h"

void secret_view_pins(const secret *self, buffer *out) {
    for (size_t i = 0; i < self->pin_count; i++) {
        buffer_put_text(out, i ? ", " : "");
        pin_format(&self->pins[i], out);
    }
}

json_t *secret_view_json(const secret *self) {
    return json_pack("{ss ss? ss so so sb so so}", "name", self->name, "project", self->project, "standin",
                     self->standin, "pins", secret_pins_to_json(self), "places", secret_places_to_json(self),
                     "shared", self->shared, "created", json_from_time(self->created), "changed",
                     json_from_time(self->changed));
}
