// libmicrohttpd, which only the keeper and `stile ui` load.
#pragma once

#include "base/library.h"

#include <microhttpd.h>

// clang-format off
#define WEB_FUNCTIONS(X) \
    X(MHD_add_response_header) X(MHD_create_response_from_buffer) X(MHD_create_response_from_callback) \
    X(MHD_destroy_response) X(MHD_get_connection_info) X(MHD_get_daemon_info) X(MHD_get_timeout) \
    X(MHD_lookup_connection_value) X(MHD_queue_response) X(MHD_resume_connection) X(MHD_run) \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_suspend_connection)
// clang-format on
extern LIBRARY_TABLE(web_functions, WEB_FUNCTIONS) web;

MUST_USE status web_load(void);
