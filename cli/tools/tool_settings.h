// The settings that point another tool at stile, and keep it from stile's files and sockets. No I/O.
#pragma once

#include "base/json.h"

typedef struct {
    const char *url;
    unsigned port;
    json_t *closed;   // an array of stile's folders
    const char *open; // within them, the folder of the trust bundle
    bool is_managed;
} tool_facts;

typedef struct {
    const char *name;
    const char *place, *managed_place; // NULL if it has no managed form that stile can write
    const char *caveat;
    status (*write)(const tool_facts *facts, buffer *out);
} tool_settings;

MUST_USE status tool_settings_find(const char *name, const tool_settings **out);
