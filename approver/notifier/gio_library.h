// GLib and its D-Bus client, which only the notifier loads.
#pragma once

#include "base/library.h"

#include <gio/gio.h>
#include <glib-unix.h>

// clang-format off
#define GIO_FUNCTIONS(X) \
    X(g_bus_get_sync) X(g_bus_unwatch_name) X(g_bus_watch_name_on_connection) X(g_dbus_connection_call) \
    X(g_dbus_connection_call_sync) X(g_dbus_connection_flush_sync) X(g_dbus_connection_signal_subscribe) \
    X(g_dbus_connection_signal_unsubscribe) X(g_free) X(g_main_loop_new) X(g_main_loop_quit) \
    X(g_main_loop_run) X(g_main_loop_unref) X(g_object_unref) X(g_source_remove) X(g_strv_contains) \
    X(g_unix_fd_add) X(g_unix_signal_add) X(g_variant_builder_add) X(g_variant_builder_init) \
    X(g_variant_get) X(g_variant_get_child) X(g_variant_get_type_string) X(g_variant_new) \
    X(g_variant_unref)
// clang-format on
extern LIBRARY_TABLE(gio_functions, GIO_FUNCTIONS) gio;

MUST_USE status gio_load(void);
