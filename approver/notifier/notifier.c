#include "approver/notifier/notifier.h"

#include "approver/notifier/notification.h"
#include "approver/question_text.h"
#include "base/list.h"
#include "base/os/process.h"
#include "base/os/terminal.h"
#include "control/control_client.h"
#include "control/control_feed.h"

#include <unistd.h>

#define SERVICE "org.freedesktop.Notifications"
#define SERVICE_PATH "/org/freedesktop/Notifications"

enum { CALL_PATIENCE = 5000 };

typedef struct {
    list_link link;
    json_t *question;
    guint32 id; // 0 once it is off the screen, since the service may then use the number again
} shown_question;

typedef struct {
    home home;
    const char *session;
    GMainLoop *loop;
    GDBusConnection *bus;
    // These are set only while a service that has buttons is running.
    char *owner; // its unique name, which nothing else on the bus can take
    control_feed *feed;
    guint feed_source, subscription;
    list shown;
} notifier;

static void release_variant(GVariant *value) {
    gio.g_variant_unref(value);
}
DEFINE_OWNED(GVariant, release_variant)

// NULL on failure.
static GVariant *call(const notifier *self, const char *method, GVariant *arguments, const char *reply_type) {
    return gio.g_dbus_connection_call_sync(self->bus, self->owner, SERVICE_PATH, SERVICE, method, arguments,
                                           (const GVariantType *)reply_type, G_DBUS_CALL_FLAGS_NO_AUTO_START,
                                           CALL_PATIENCE, NULL, NULL);
}

static void withdraw(const notifier *self, shown_question *shown) {
    if (shown->id)
        gio.g_dbus_connection_call(self->bus, self->owner, SERVICE_PATH, SERVICE, "CloseNotification",
                                   gio.g_variant_new("(u)", shown->id), NULL, G_DBUS_CALL_FLAGS_NO_AUTO_START,
                                   CALL_PATIENCE, NULL, NULL, NULL);
    list_remove(&shown->link);
    json_decref(shown->question);
    free(shown);
}

static void show(notifier *self, json_t *question) {
    LIST_EACH (link, &self->shown)
        if (question_is_same(CONTAINER_OF(link, shown_question, link)->question, question))
            return;
    shown_question *shown = calloc(1, sizeof *shown);
    if (!shown)
        return;
    shown->question = json_incref(question);
    OWNED(release_variant) GVariant *reply = call(self, "Notify", notification_of(question), "(u)");
    if (reply)
        gio.g_variant_get(reply, "(u)", &shown->id);
    else
        terminal_notice("the desktop did not show a question; answer it with `stile watch`");
    // If the service reuses a notification's id, only the newest question keeps it, so that a click
    // has one meaning.
    LIST_EACH (link, &self->shown)
        if (CONTAINER_OF(link, shown_question, link)->id == shown->id)
            CONTAINER_OF(link, shown_question, link)->id = 0;
    list_append(&self->shown, &shown->link);
}

static gboolean on_feed(int descriptor, GIOCondition condition, void *context) {
    (void)descriptor, (void)condition;
    notifier *self = context;
    for (json_t *event = NULL; control_feed_next(self->feed, &event) == STATUS_OK; json_decref(event)) {
        if (slice_is(json_member_text(event, "type"), "question"))
            show(self, json_object_get(event, "question"));
        LIST_EACH (link, &self->shown)
            if (question_is_ended_by(CONTAINER_OF(link, shown_question, link)->question, event))
                withdraw(self, CONTAINER_OF(link, shown_question, link));
    }
    return G_SOURCE_CONTINUE;
}

static shown_question *find_shown(const notifier *self, GVariant *arguments) {
    guint32 id = 0;
    gio.g_variant_get_child(arguments, 0, "u", &id);
    LIST_EACH (link, &self->shown)
        if (id && CONTAINER_OF(link, shown_question, link)->id == id)
            return CONTAINER_OF(link, shown_question, link);
    return NULL;
}

static void take_click(const notifier *self, GVariant *arguments) {
    const char *action = NULL;
    gio.g_variant_get_child(arguments, 1, "&s", &action);
    const shown_question *shown = find_shown(self, arguments);
    OWNED(json_decref) json_t *answer = notification_answer(action);
    OWNED(json_decref) json_t *reply = NULL;
    if (shown && answer && control_answer(&self->home, shown->question, answer, &reply))
        terminal_notice("the answer from a notification was not taken: %s", status_message());
}

static void on_service_signal(GDBusConnection *bus, const char *sender, const char *path,
                              const char *interface, const char *name, GVariant *arguments, void *context) {
    (void)bus, (void)path, (void)interface;
    const notifier *self = context;
    // Any program on the bus can address a signal to this one, whatever was subscribed to.
    if (!self->owner || !slice_is(slice_of(sender), self->owner))
        return;
    slice type = slice_of(gio.g_variant_get_type_string(arguments));
    if (strcmp(name, "ActionInvoked") == 0 && slice_is(type, "(us)")) {
        take_click(self, arguments);
    } else if (strcmp(name, "NotificationClosed") == 0 && slice_is(type, "(uu)")) {
        shown_question *shown = find_shown(self, arguments);
        if (shown)
            shown->id = 0;
    }
}

static void leave_service(notifier *self) {
    LIST_EACH (link, &self->shown)
        withdraw(self, CONTAINER_OF(link, shown_question, link));
    if (self->feed) {
        gio.g_source_remove(self->feed_source);
        gio.g_dbus_connection_signal_unsubscribe(self->bus, self->subscription);
        control_feed_close(TAKE(self->feed));
    }
    free(TAKE(self->owner));
}

static bool has_buttons(const notifier *self) {
    OWNED(release_variant) GVariant *reply = call(self, "GetCapabilities", NULL, "(as)");
    const char **capabilities = NULL;
    if (reply)
        gio.g_variant_get(reply, "(^a&s)", &capabilities);
    bool found = capabilities && gio.g_strv_contains(capabilities, "actions");
    (gio.g_free)(capabilities); // a macro too, in newer versions
    return found;
}

static void on_service_appeared(GDBusConnection *bus, const char *name, const char *owner, void *context) {
    (void)name;
    notifier *self = context;
    leave_service(self);
    self->owner = text_copy(slice_of(owner));
    feed_options options = {.approver = true, .session = self->session};
    if (!self->owner || !has_buttons(self) || control_feed_open(&self->home, options, &self->feed)) {
        leave_service(self);
        return;
    }
    self->subscription =
        gio.g_dbus_connection_signal_subscribe(bus, owner, SERVICE, NULL, SERVICE_PATH, NULL,
                                               G_DBUS_SIGNAL_FLAGS_NONE, on_service_signal, self, NULL);
    self->feed_source = gio.g_unix_fd_add(control_feed_descriptor(self->feed), G_IO_IN, on_feed, self);
}

static void on_service_vanished(GDBusConnection *bus, const char *name, void *context) {
    (void)bus, (void)name;
    leave_service(context);
}

static gboolean on_stop(void *context) {
    gio.g_main_loop_quit(context);
    return G_SOURCE_CONTINUE;
}

static void serve(notifier *self) {
    self->loop = gio.g_main_loop_new(NULL, FALSE);
    // GDBus raises SIGTERM when the bus closes.
    gio.g_unix_signal_add(SIGTERM, on_stop, self->loop);
    guint watch = gio.g_bus_watch_name_on_connection(self->bus, SERVICE, G_BUS_NAME_WATCHER_FLAGS_NONE,
                                                     on_service_appeared, on_service_vanished, self, NULL);
    gio.g_main_loop_run(self->loop);
    gio.g_bus_unwatch_name(watch);
    leave_service(self);
    alarm(CALL_PATIENCE / 1000); // a flush has no time limit of its own
    gio.g_dbus_connection_flush_sync(self->bus, NULL, NULL);
    gio.g_main_loop_unref(self->loop);
}

int notifier_main(char *words[static NOTIFIER_WORD_COUNT]) {
    notifier self = {.session = words[NOTIFIER_WORD_SESSION]};
    uint64_t keeper = 0;
    process_set_name(NOTIFIER_NAME);
    // The keeper may have died before this took effect.
    process_follow_parent(SIGTERM);
    if (!slice_to_number(slice_of(words[NOTIFIER_WORD_KEEPER]), INT32_MAX, &keeper) ||
        getppid() != (pid_t)keeper ||
        file_path_format(&self.home.runtime, "%s", words[NOTIFIER_WORD_RUNTIME]))
        return EXIT_FAILURE;
    // What the terminal sends is for the keeper to act on.
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGHUP, SIG_IGN);
    if (gio_load()) {
        terminal_notice("there will be no desktop notifications: %s", status_message());
        return EXIT_FAILURE;
    }
    self.bus = gio.g_bus_get_sync(G_BUS_TYPE_SESSION, NULL, NULL);
    if (self.bus) {
        serve(&self);
        gio.g_object_unref(self.bus);
    }
    return EXIT_SUCCESS;
}
