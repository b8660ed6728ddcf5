// Something that a request would have a model's API do beyond answering.
#pragma once

#include "base/buffer.h"
#include "base/names/host.h"

// {0} is none.
typedef struct {
    enum {
        FINDING_NONE,
        FINDING_URL,        // it would make this request
        FINDING_HOSTED,     // it would do something whose reach cannot be told
        FINDING_FETCH_TOOL, // the same, unless the tool is narrowed
    } kind;
    authority to;
    slice method;
    buffer text; // the URL's path and query; or else the name, as `hosted=` takes it
} model_finding;

// These two leave `out` as none for what names no one host. A failure's message is a clause that never quotes
// the text.
MUST_USE status model_finding_of_url(slice method, slice url, model_finding *out);
MUST_USE status model_finding_of_host(slice name, model_finding *out);
MUST_USE status model_finding_of_name(slice name, model_finding *out);
void model_finding_free(model_finding *self);
