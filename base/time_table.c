#include "base/time_table.h"

milliseconds time_table_get(const time_table *self, slice name) {
    const milliseconds *kept = table_get(&self->by_name, name);
    return kept ? *kept : 0;
}

bool time_table_put(time_table *self, slice name, milliseconds time) {
    milliseconds *kept = table_get(&self->by_name, name);
    if (!kept &&
        (self->by_name.count == TIME_TABLE_MAX || !(kept = arena_allocate(&self->memory, sizeof *kept)) ||
         arena_copy(&self->memory, name, &name) || table_put(&self->by_name, name, kept)))
        return false;
    *kept = time;
    return true;
}

void time_table_free(time_table *self) {
    table_free(&self->by_name);
    arena_free(&self->memory);
}
