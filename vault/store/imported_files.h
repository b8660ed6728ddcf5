// The files that keys were imported from, kept in the vault's notes so that a run can mask them.
#pragma once

#include "vault/store/vault.h"

// `path` is real, and UTF-8.
MUST_USE status imported_files_add(vault_contents *contents, const char *path);
// An array of paths that belongs to `contents`, or NULL.
const json_t *imported_files_get(const vault_contents *contents);
