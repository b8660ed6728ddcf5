// The sealed file that holds the secrets, the CA and the audit log's key.
#pragma once

#include "base/os/home.h"
#include "vault/store/contents.h"

typedef struct vault vault;

typedef enum {
    VAULT_EXISTING, // STATUS_NOT_FOUND if there is none
    VAULT_CREATE,   // makes one, with its key, a CA and an audit key, if there is none
} vault_opening;

// May ask for a passphrase on the terminal. The key is kept, so nothing later asks again.
MUST_USE status vault_open(const home *where, vault_opening opening, vault **out);
const char *vault_path(const vault *self);
const char *vault_key_source(const vault *self);
// Valid until the next reload or change.
const vault_contents *vault_view(const vault *self);
// Reads the file again. A failure leaves the contents as they were.
MUST_USE status vault_reload(vault *self);
// Under the lock: reads the file again, lets `edit` change the contents, and writes them. If anything fails,
// the file and the contents are as they were.
MUST_USE status vault_change(vault *self, status (*edit)(vault_contents *contents, void *context),
                             void *context);
// Seals it under a new key from the named source, and then destroys the old key. `passphrase_file`
// may be NULL.
MUST_USE status vault_rekey(vault *self, const home *where, slice source, const char *passphrase_file);
// A copy of the secrets that apply in `project`: its own, and those of the user's that they do not hide.
MUST_USE status vault_secrets_for(const vault *self, const home *where, secret_list *out);
// What `--project` means for a secret: the repository, unless a linked worktree has its own of that name.
const char *vault_project_of(const vault *self, const home *where, const char *name);
void vault_close(vault *self);
DEFINE_OWNED(vault, vault_close)
