// The rules and the pins that apply in the working directory, as a proxy started there would see them.
#pragma once

#include "config/rule_files.h"
#include "proxy/explain/explanation.h"

// {0} is empty.
typedef struct {
    rule_files files;
    secret_list secrets;
} boundary;

// Makes no file. A vault that cannot be opened hides its pins, with a notice: no verdict depends on them.
MUST_USE status boundary_load(const home *where, boundary *out);
explainer boundary_get_explainer(const boundary *self);
void boundary_free(boundary *self);
