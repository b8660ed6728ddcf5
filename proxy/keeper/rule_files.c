#include "proxy/keeper/rule_files.h"

#include <openssl/err.h>
#include <openssl/pem.h>

enum { INCLUDE_DEPTH_MAX = 16 };

// A file that is being read, and those that led to it.
typedef struct open_file {
    const char *path;
    file_path identity;
    unsigned line, depth;
    const struct open_file *includer;
} open_file;

typedef struct {
    rule_files *out;
    const rule_draft *draft;
    buffer finished; // the identity of each file that was read, with a NUL after it
} loader;

static void loader_free(loader *self) {
    buffer_free(&self->finished);
}

static void remember(buffer *list, const char *path) {
    buffer_put_text(list, path);
    buffer_put_byte(list, '\0');
}

// Stamped before it is read, so that no change can fall between the two.
static void watch(rule_files *self, const char *path) {
    remember(&self->paths, path);
    self->stamp = file_stamp_with(self->stamp, path);
}

static bool is_remembered(const buffer *list, const char *path) {
    for (slice rest = buffer_view(list); rest.length;)
        if (slice_is(slice_cut(&rest, '\0'), path))
            return true;
    return false;
}

// The same for each name of a file.
static file_path identity_of(const char *path) {
    file_path real;
    if (!realpath(path, real.text))
        text_format(real.text, sizeof real.text, "%s", path);
    return real;
}

// Blames the line that named a file, if one did, for the last failure.
static status blame(const open_file *at) {
    return at ? failure(STATUS_INVALID, "%s:%u: %s", at->path, at->line, status_message()) : STATUS_INVALID;
}

// Never from the working directory: the agent can write there.
static status locate(slice written, const open_file *at, file_path *out) {
    if (slice_starts_with(written, SLICE("/")))
        return file_path_format(out, "%.*s", SLICE_ARGS(written));
    if (!slice_skip(&written, SLICE("~/")))
        return file_path_format(out, "%s/%.*s", file_path_parent(at->path).text, SLICE_ARGS(written));
    const char *user_home = getenv("HOME");
    if (!user_home || *user_home != '/')
        return failure(STATUS_INVALID, "HOME is not set to an absolute path; write the path in full");
    return file_path_format(out, "%s/%.*s", user_home, SLICE_ARGS(written));
}

DEFINE_OWNED(BIO, BIO_free)
DEFINE_OWNED(X509, X509_free)

// Only the certificates are passed on, as a PEM file often holds a private key too.
static status copy_certificates(slice pem, buffer *out) {
    OWNED(BIO_free) BIO *from = BIO_new_mem_buf(pem.data, (int)pem.length);
    OWNED(BIO_free) BIO *to = BIO_new(BIO_s_mem());
    if (!from || !to)
        return failure_memory();
    ERR_clear_error();
    for (bool more = true; more;) {
        static char no_passphrase[] = "";
        OWNED(X509_free) X509 *certificate = PEM_read_bio_X509(from, NULL, NULL, no_passphrase);
        more = certificate && PEM_write_bio_X509(to, certificate);
    }
    bool ended = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    ERR_clear_error();
    char *copied = NULL;
    long length = BIO_get_mem_data(to, &copied);
    if (!ended || length <= 0)
        return failure(STATUS_INVALID, "it must hold whole certificates in PEM form (BEGIN CERTIFICATE)");
    buffer_put(out, (slice){copied, (size_t)length});
    return buffer_status(out);
}

static status read_roots(loader *self, const char *path) {
    watch(self->out, path);
    CLEANUP(buffer_free) buffer pem = {0};
    TRY(file_read(path, &pem));
    status result = copy_certificates(buffer_view(&pem), &self->out->trusted);
    return result ? failure(result, "cannot trust %s: %s", path, status_message()) : STATUS_OK;
}

status rule_files_read_text(const char *path, buffer *out, text_style *style) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(text_file_read(path, &text, style));
    // Text that was copied from a web page has no-break spaces.
    slice no_break = SLICE("\xc2\xa0");
    for (slice rest = buffer_view(&text); rest.length;) {
        buffer_put(out, slice_take(&rest, slice_find(rest, no_break)));
        if (slice_skip(&rest, no_break))
            buffer_put_byte(out, ' ');
    }
    return buffer_status(out);
}

static status fetch(const loader *self, const open_file *file, buffer *out) {
    if (file->depth > INCLUDE_DEPTH_MAX)
        return failure(STATUS_INVALID, "includes are nested more than %d deep", INCLUDE_DEPTH_MAX);
    for (const open_file *outer = file->includer; outer; outer = outer->includer)
        if (strcmp(outer->identity.text, file->identity.text) == 0)
            return failure(STATUS_INVALID, "%s includes itself by way of this line; remove it", file->path);
    if (is_remembered(&self->finished, file->identity.text))
        return STATUS_OK;
    if (self->draft && strcmp(identity_of(self->draft->path).text, file->identity.text) == 0) {
        buffer_put(out, self->draft->text);
        return buffer_status(out);
    }
    status result = rule_files_read_text(file->path, out, NULL);
    return result == STATUS_NOT_FOUND && !file->includer ? STATUS_OK : result;
}

static status note_path(rule_files *out, const policy_file *named) {
    slice path = named->path;
    buffer *list = named->kind == POLICY_FILE_HIDDEN ? &out->hidden : &out->writable;
    buffer_printf(list, "%.*s%c", SLICE_ARGS(path), '\0');
    return buffer_status(list);
}

// NOLINTNEXTLINE(misc-no-recursion): INCLUDE_DEPTH_MAX bounds it
static status read_rules(loader *self, const char *path, const open_file *includer) {
    watch(self->out, path);
    open_file file = {path, identity_of(path), 0, includer ? includer->depth + 1 : 0, includer};
    CLEANUP(buffer_free) buffer text = {0};
    if (fetch(self, &file, &text))
        return blame(includer);
    for (slice rest = buffer_view(&text); rest.length;) {
        policy_file named;
        TRY(policy_read_line(self->out->policy, path, ++file.line, slice_cut(&rest, '\n'), &named));
        if (named.kind == POLICY_FILE_HIDDEN || named.kind == POLICY_FILE_WRITABLE) {
            if (note_path(self->out, &named))
                return blame(&file);
            continue;
        }
        if (named.kind == POLICY_FILE_NONE)
            continue;
        file_path other;
        if (locate(named.path, &file, &other) ||
            (named.kind == POLICY_FILE_ROOTS && read_roots(self, other.text)))
            return blame(&file);
        if (named.kind == POLICY_FILE_RULES)
            TRY(read_rules(self, other.text, &file));
    }
    remember(&self->finished, file.identity.text);
    return STATUS_OK;
}

status rule_files_load_draft(const home *where, const rule_draft *draft, rule_files *out) {
    *out = (rule_files){0};
    CLEANUP(loader_free) loader self = {.out = out, .draft = draft};
    if (policy_new(&out->policy) == STATUS_OK && read_rules(&self, where->rules.text, NULL) == STATUS_OK &&
        read_rules(&self, where->project_rules.text, NULL) == STATUS_OK &&
        buffer_status(&out->paths) == STATUS_OK)
        return STATUS_OK;
    // Half a policy may lack its deny rules.
    policy_free(TAKE(out->policy));
    buffer_free(&out->trusted);
    return STATUS_INVALID;
}

status rule_files_load(const home *where, rule_files *out) {
    return rule_files_load_draft(where, NULL, out);
}

void rule_files_free(rule_files *self) {
    policy_free(TAKE(self->policy));
    buffer_free(&self->trusted);
    buffer_free(&self->paths);
    buffer_free(&self->hidden);
    buffer_free(&self->writable);
}
