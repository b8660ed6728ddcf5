// libsecret has a secret_value_new of its own, so this file must neither call it nor include
// vault/secret/secret.h.
#include "vault/keys/keyring.h"

#include "base/library.h"
#include "base/os/child.h"
#include "base/os/session_bus.h"

#include <libsecret/secret.h>
#include <unistd.h>

// clang-format off
#define KEYRING_FUNCTIONS(X) \
    X(g_bus_get_sync) X(g_dbus_address_get_for_bus_sync) X(g_dbus_address_get_stream_sync) \
    X(g_dbus_error_quark) X(g_error_matches) X(g_hash_table_insert) X(g_hash_table_new) \
    X(g_log_set_default_handler) X(g_str_equal) X(g_str_hash) X(secret_attributes_build) \
    X(secret_collection_for_alias_sync) X(secret_collection_get_locked) X(secret_item_get_locked) \
    X(secret_item_get_secret) X(secret_item_load_secret_sync) X(secret_password_clear_sync) \
    X(secret_password_store_sync) X(secret_service_get_sync) X(secret_service_search_sync) \
    X(secret_value_get)
// clang-format on
static LIBRARY_TABLE(keyring_functions, KEYRING_FUNCTIONS) lib; // loaded only in the child

enum { PATIENCE_SECONDS = 5 };

static const SecretSchema schema = {
    .name = "stile.VaultKey",
    .attributes = {{"application", SECRET_SCHEMA_ATTRIBUTE_STRING},
                   {"vault", SECRET_SCHEMA_ATTRIBUTE_STRING}},
};

typedef struct request {
    // Runs in the child, which frees nothing: it ends as soon as it has answered.
    status (*run)(SecretService *service, const struct request *asked, buffer *out);
    const char *id, *label, *text;
    const text_list *attributes;
} request;

static status failure_locked(void) {
    return failure(STATUS_REFUSED, "the keyring is locked; unlock it and try again");
}

static status failure_keyring(const GError *error) {
    return failure(STATUS_SYSTEM, "the keyring failed: %s", error ? error->message : "it gave no reason");
}

static status store(SecretService *service, const request *asked, __attribute__((unused)) buffer *out) {
    GError *error = NULL;
    SecretCollection *collection = lib.secret_collection_for_alias_sync(service, SECRET_COLLECTION_DEFAULT,
                                                                        SECRET_COLLECTION_NONE, NULL, &error);
    if (error)
        return failure_keyring(error);
    if (!collection)
        return failure(STATUS_NOT_FOUND,
                       "the keyring has no default collection; make one in your keyring manager");
    if (lib.secret_collection_get_locked(collection))
        return failure_locked();
    if (!lib.secret_password_store_sync(&schema, SECRET_COLLECTION_DEFAULT, asked->label, asked->text, NULL,
                                        &error, "application", "stile", "vault", asked->id, NULL))
        return failure_keyring(error);
    return STATUS_OK;
}

static status read_item(SecretItem *item, buffer *out) {
    GError *error = NULL;
    if (lib.secret_item_get_locked(item))
        return failure_locked();
    SecretValue *value =
        lib.secret_item_load_secret_sync(item, NULL, &error) ? lib.secret_item_get_secret(item) : NULL;
    if (!value)
        return failure_keyring(error);
    gsize length = 0;
    const char *bytes = lib.secret_value_get(value, &length);
    buffer_put(out, (slice){bytes, length});
    return buffer_status(out);
}

static status search(SecretService *service, const request *asked, buffer *out) {
    GError *error = NULL;
    GHashTable *attributes = lib.g_hash_table_new(lib.g_str_hash, lib.g_str_equal);
    const char **pairs = asked->attributes->items;
    for (size_t i = 0; i + 1 < asked->attributes->count; i += 2)
        lib.g_hash_table_insert(attributes, (char *)pairs[i], (char *)pairs[i + 1]);
    GList *items = lib.secret_service_search_sync(service, NULL, attributes, SECRET_SEARCH_ALL, NULL, &error);
    if (error)
        return failure_keyring(error);
    if (!items || items->next)
        return failure(STATUS_REFUSED, "the keyring has %s item with those attributes",
                       items ? "more than one" : "no");
    return read_item(items->data, out);
}

static status clear(__attribute__((unused)) SecretService *service, const request *asked,
                    __attribute__((unused)) buffer *out) {
    GError *error = NULL;
    lib.secret_password_clear_sync(&schema, NULL, &error, "application", "stile", "vault", asked->id, NULL);
    return error ? failure_keyring(error) : STATUS_OK;
}

static status look_up(SecretService *service, const request *asked, buffer *out) {
    GError *error = NULL;
    GHashTable *attributes =
        lib.secret_attributes_build(&schema, "application", "stile", "vault", asked->id, NULL);
    GList *items =
        lib.secret_service_search_sync(service, &schema, attributes, SECRET_SEARCH_NONE, NULL, &error);
    if (error)
        return failure_keyring(error);
    if (!items)
        return failure(STATUS_REFUSED, "the keyring does not hold its key; restore the keyring, or move the "
                                       "vault aside to start afresh");
    return read_item(items->data, out);
}

static status failure_no_bus(void) {
    return failure(STATUS_NOT_FOUND,
                   "there is no D-Bus session to reach a keyring by; run stile in your desktop session");
}

// Tells a missing bus from one that refused stile. In a user namespace an older GLib claims the wrong user id
// and is refused, though other clients can connect.
static status explain_bus(void) {
    const char *address = lib.g_dbus_address_get_for_bus_sync(G_BUS_TYPE_SESSION, NULL, NULL);
    if (!address || !lib.g_dbus_address_get_stream_sync(address, NULL, NULL, NULL))
        return failure_no_bus();
    return failure(STATUS_NOT_FOUND,
                   "the D-Bus session turned stile away; run stile in your desktop session");
}

static status connect_and_run(const request *asked, buffer *out) {
    if (!lib.g_bus_get_sync(G_BUS_TYPE_SESSION, NULL, NULL))
        return explain_bus();
    GError *error = NULL;
    SecretService *service = lib.secret_service_get_sync(SECRET_SERVICE_OPEN_SESSION, NULL, &error);
    if (lib.g_error_matches(error, lib.g_dbus_error_quark(), G_DBUS_ERROR_SERVICE_UNKNOWN))
        return failure(STATUS_NOT_FOUND,
                       "no keyring is running in this session; start one, such as gnome-keyring");
    return service ? asked->run(service, asked, out) : failure_keyring(error);
}

// Some versions of libsecret complain of their own faults as they fail. What matters is in the GError.
static void drop_complaint(const char *library, GLogLevelFlags level, const char *text, void *unused) {
    (void)library, (void)level, (void)text, (void)unused;
}

static status answer(const void *context, buffer *out) {
    const request *asked = context;
    alarm(PATIENCE_SECONDS);
    TRY(LIBRARY_LOAD(lib, KEYRING_LIBRARY, KEYRING_FUNCTIONS));
    lib.g_log_set_default_handler(drop_complaint, NULL);
    return connect_and_run(asked, out);
}

static status run_in_child(const request *asked, buffer *out) {
    if (!session_bus_is_named())
        return failure_no_bus();
    status result = child_ask(answer, asked, out);
    if (result == STATUS_WAITING)
        return failure(STATUS_SYSTEM, "the keyring did not answer in %d seconds; restart it and try again",
                       PATIENCE_SECONDS);
    return result;
}

status keyring_store(const char *id, const char *label, const char *text) {
    CLEANUP(buffer_free) buffer reply = {0};
    return run_in_child(&(request){store, id, label, text, NULL}, &reply);
}

status keyring_look_up(const char *id, buffer *out) {
    return run_in_child(&(request){look_up, .id = id}, out);
}

status keyring_remove(const char *id) {
    CLEANUP(buffer_free) buffer reply = {0};
    return run_in_child(&(request){clear, .id = id}, &reply);
}

status keyring_search(const text_list *attributes, buffer *out) {
    return run_in_child(&(request){search, .attributes = attributes}, out);
}
