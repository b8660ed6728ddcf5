// A time for each of a bounded number of names, which may be any bytes.
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "base/table.h"

enum { TIME_TABLE_MAX = 4096 };

// {0} is empty.
typedef struct {
    table by_name;
    arena memory;
} time_table;

// 0 if it has none.
milliseconds time_table_get(const time_table *self, slice name);
// False if there is no room for another name.
bool time_table_put(time_table *self, slice name, milliseconds time);
void time_table_free(time_table *self);
