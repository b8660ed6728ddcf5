// Runs the command that a secret comes from. It runs outside every sandbox, so an agent must have no say in
// it: there is no shell, it starts in /, and nothing that it is given lies where an agent can write.
#pragma once

#include "vault/secret/secret.h"

// Splits the line into words, finds the program, and adds both to `source`. `unsafe` is as in source.h.
MUST_USE status source_command_describe(slice line, slice unsafe, json_t *source);
// Appends what it prints on standard output.
MUST_USE status source_command_run(const json_t *source, slice unsafe, const secret_list *known,
                                   buffer *printed);
