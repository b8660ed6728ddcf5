#include "vault/store/vault.h"

#include "base/os/signals.h"
#include "vault/keys/key_source.h"

#include <errno.h>
#include <sys/stat.h>

struct vault {
    file_path path;
    const key_source *source;
    buffer parameters;
    secret_value *key;
    vault_contents contents;
};

// Says which file failed. STATUS_NOT_FOUND is kept for a vault that is not there, lest a caller take a
// missing key for an empty vault.
static status explain(const vault *self, const char *verb, status result) {
    if (!result)
        return STATUS_OK;
    return failure(result == STATUS_NOT_FOUND ? STATUS_REFUSED : result, "cannot %s the vault %s: %s", verb,
                   self->path.text, status_message());
}

static status unseal(const vault *self, const envelope *sealed, vault_contents *out) {
    CLEANUP(buffer_free) buffer text = {0};
    status result = envelope_open(sealed, self->key, &text);
    if (result == STATUS_REFUSED)
        return failure(result, "%s", self->source->wrong_key);
    return result ? result : contents_parse(buffer_view(&text), out);
}

static status read_first(vault *self, const home *where) {
    CLEANUP(buffer_free) buffer file = {0};
    envelope sealed;
    TRY(file_read(self->path.text, &file));
    TRY(envelope_parse(buffer_view(&file), &sealed));
    self->source = key_source_named(sealed.source);
    if (!self->source)
        return failure(STATUS_REFUSED, "this version does not know its key source; upgrade stile");
    buffer_put(&self->parameters, sealed.parameters);
    TRY(buffer_status(&self->parameters));
    TRY(self->source->find(where, sealed.parameters, &self->key));
    return unseal(self, &sealed, &self->contents);
}

static status read_again(const vault *self, vault_contents *out) {
    CLEANUP(buffer_free) buffer file = {0};
    envelope sealed;
    TRY(file_read(self->path.text, &file));
    TRY(envelope_parse(buffer_view(&file), &sealed));
    if (!slice_is(sealed.source, self->source->name) ||
        !slice_equal(sealed.parameters, buffer_view(&self->parameters)))
        return failure(STATUS_REFUSED, "it now has another key; start stile again");
    return unseal(self, &sealed, out);
}

static status write_sealed(const vault *self, const vault_contents *contents) {
    CLEANUP(buffer_free) buffer text = {0}, file = {0};
    CLEANUP(contents_free) vault_contents proof = {0};
    TRY(contents_write(contents, &text));
    // Parse the text before writing it: one entry that could not be read back would lock the owner out of
    // all the others.
    TRY(contents_parse(buffer_view(&text), &proof));
    TRY(envelope_seal(slice_of(self->source->name), buffer_view(&self->parameters), self->key,
                      buffer_view(&text), &file));
    return file_replace(self->path.text, buffer_view(&file), 0600);
}

// The key is stored first: a key with no vault is harmless, and a vault with no key is lost.
static status create(vault *self, const home *where) {
    TRY(key_source_make(where, &self->source, &self->parameters, &self->key));
    TRY(buffer_status(&self->parameters));
    TRY(contents_make(&self->contents));
    return write_sealed(self, &self->contents);
}

// A dangling link is not absence: it may lead to a disk that is not mounted.
static bool is_absent(const vault *self) {
    return lstat(self->path.text, &(struct stat){0}) < 0 && errno == ENOENT;
}

static status create_if_absent(vault *self, const home *where) {
    CLEANUP(descriptor_close) int lock = -1;
    TRY(file_lock(self->path.text, &lock));
    return is_absent(self) ? create(self, where) : STATUS_OK;
}

status vault_open(const home *where, vault_opening opening, vault **out) {
    secret_memory_init();
    OWNED(vault_close) vault *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    TRY(file_path_format(&self->path, "%s/vault", where->data.text));
    if (is_absent(self)) {
        if (opening == VAULT_EXISTING)
            return failure(STATUS_NOT_FOUND, "there is no vault yet; `stile secret set` makes one");
        TRY(explain(self, "make", create_if_absent(self, where)));
    }
    if (!self->key)
        TRY(explain(self, "open", read_first(self, where)));
    *out = TAKE(self);
    return STATUS_OK;
}

const char *vault_key_source(const vault *self) {
    return self->source->name;
}

const char *vault_path(const vault *self) {
    return self->path.text;
}

const vault_contents *vault_view(const vault *self) {
    return &self->contents;
}

static void exchange_contents(vault *self, vault_contents *other) {
    vault_contents old = self->contents;
    self->contents = *other;
    *other = old;
}

status vault_reload(vault *self) {
    CLEANUP(contents_free) vault_contents fresh = {0};
    TRY(explain(self, "open", read_again(self, &fresh)));
    exchange_contents(self, &fresh);
    return STATUS_OK;
}

status vault_change(vault *self, status (*edit)(vault_contents *contents, void *context), void *context) {
    CLEANUP(descriptor_close) int lock = -1;
    CLEANUP(contents_free) vault_contents fresh = {0};
    TRY(file_lock(self->path.text, &lock));
    file_remove_drafts(self->path.text, ".new-"); // as version 0.1.0 named them
    TRY(explain(self, "open", read_again(self, &fresh)));
    TRY(edit(&fresh, context));
    TRY(explain(self, "change", write_sealed(self, &fresh)));
    exchange_contents(self, &fresh);
    return STATUS_OK;
}

static status make_key(vault *self, const home *where, const char *passphrase_file) {
    TRY(self->source == &key_source_passphrase
            ? key_passphrase_make("key", passphrase_file, &self->parameters, &self->key)
            : self->source->make(where, &self->parameters, &self->key));
    return buffer_status(&self->parameters);
}

// At every step the file on disk has a key that opens it.
status vault_rekey(vault *self, const home *where, slice source, const char *passphrase_file) {
    OWNED(vault_close) vault *next = calloc(1, sizeof *next);
    if (!next)
        return failure_memory();
    *next = (vault){.path = self->path, .source = key_source_named(source)};
    if (!next->source)
        return failure(STATUS_INVALID, "the key source must be keyring, passphrase or file");
    if (next->source == &key_source_file && self->source == &key_source_file)
        return failure(STATUS_INVALID,
                       "the key is in a file already; for a new one, move it to a passphrase and back");
    TRY(make_key(next, where, passphrase_file));
    CLEANUP(descriptor_close) int lock = -1;
    TRY(file_lock(self->path.text, &lock));
    TRY(explain(self, "open", read_again(self, &next->contents)));
    HELD_SIGNALS before = signals_hold(); // until the old key has gone
    TRY(explain(self, "change", write_sealed(next, &next->contents)));
    vault old = *self;
    *self = *next;
    *next = old;
    if (old.source->forget && old.source->forget(where, buffer_view(&old.parameters)))
        return failure(STATUS_SYSTEM, "the vault has its new key, but the old one is left: %s",
                       status_message());
    return STATUS_OK;
}

status vault_secrets_for(const vault *self, const home *where, secret_list *out) {
    const secret_list *all = &self->contents.secrets;
    OWNED(json_decref) json_t *chosen = json_array();
    for (size_t i = 0; i < all->count; i++) {
        if (secret_list_choose(all, all->items[i].name, where->project.text, where->repository.text) !=
            &all->items[i])
            continue;
        json_t *object = NULL;
        TRY(secret_to_json(&all->items[i], &object));
        if (json_array_append_new(chosen, object) < 0)
            return failure_memory();
    }
    return chosen ? secret_list_from_json(chosen, out) : failure_memory();
}

const char *vault_project_of(const vault *self, const home *where, const char *name) {
    return secret_list_find(&self->contents.secrets, name, where->project.text) ? where->project.text
                                                                                : where->repository.text;
}

void vault_close(vault *self) {
    if (!self)
        return;
    contents_free(&self->contents);
    secret_value_free(self->key);
    buffer_free(&self->parameters);
    free(self);
}
