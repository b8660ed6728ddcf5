// The rules and the pins that apply in the working directory, as a proxy started there would see them.
#pragma once

#include "config/rule_files.h"
#include "proxy/policy/judge.h"
#include "vault/secret/secret.h"

// {0} is empty.
typedef struct {
    rule_files files;
    secret_list secrets;
} boundary;

// Makes no file. A vault that cannot be opened hides its pins, with a notice: no verdict depends on them.
MUST_USE status boundary_load(const home *where, boundary *out);
// A query about a connection, at this moment. `to` must outlive it.
judge_query boundary_query(const boundary *self, const authority *to);
// Appends why the host is inspected, as a clause.
void boundary_describe_inspection(const boundary *self, const authority *to, const rule_decision *result,
                                  buffer *out);
void boundary_free(boundary *self);
