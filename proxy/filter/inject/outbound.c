#include "proxy/filter/inject/outbound.h"

#include "base/ascii.h"
#include "proxy/filter/addressing.h"
#include "proxy/filter/inject/places.h"
#include "proxy/filter/inject/rewrite.h"

static status prepare_head(const inject_context *self) {
    http_head *request = self->request;
    TRY(rewrite_clean_part(self, &request->method, ascii_is_token));
    TRY(places_edit_url(self));
    TRY(rewrite_clean_part(self, &request->upgrade, ascii_is_visible));
    for (size_t i = 0; i < request->field_count; i++)
        TRY(rewrite_field(self, &request->fields[i]));
    TRY(buffer_status(&self->notes->used));
    return buffer_status(&self->notes->found);
}

status outbound_prepare(const credentials *secrets, const authority *to, bool secure, slice repositories,
                        http_head *request, outbound_notes *notes, refusal *why) {
    inject_context self = {secrets,       to,    secure, request,     request->method, {0},
                           request->path, notes, why,    repositories};
    TRY(addressing_find_override(request, &self.override, why));
    status result = prepare_head(&self);
    if (result != STATUS_OK)
        buffer_clear(&notes->used);
    return result;
}

void outbound_describe_path(slice path, buffer *out) {
    buffer_put(out, slice_cut(&path, '?'));
    for (char separator = '?'; path.length; separator = '&') {
        slice parameter = slice_cut(&path, '&');
        size_t equals = slice_find_byte(parameter, '=');
        buffer_put_byte(out, separator);
        if (equals != SLICE_NOWHERE) // without one, it is all value
            buffer_put(out, slice_head(parameter, equals + 1));
    }
}
