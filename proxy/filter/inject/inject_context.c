#include "proxy/filter/inject/inject_context.h"

bool inject_context_is_place(const secret *item, location at) {
    if (at.kind == PLACE_HEADER)
        return at.name.length && credentials_is_place(item, at.name);
    for (size_t i = 0; i < item->place_count; i++)
        if (item->places[i].kind == at.kind && slice_is(at.name, item->places[i].name))
            return true;
    return false;
}
