// Finds the secrets in a command line that give themselves away by what stands beside them: `--token X`,
// `API_KEY=X`, `Authorization: X`, `-u user:X` and the password in a URL. It also looks within a word that is
// a script or has quotes. In doubt it reports too much.
#pragma once

#include "cli/run/key_guess.h"

// Each of `words` is one argument. What is visited lies within one of them.
void labelled_find(const slice *words, size_t count, key_visitor *visit, void *context);
