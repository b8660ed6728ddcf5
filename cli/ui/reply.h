// A request to `stile ui`, and the ways to reply. Every reply passes here, and so has the same safeguards.
#pragma once

#include "base/json.h"
#include "control/web/web_library.h"

#define UI_JSON_LINES "application/x-ndjson"

typedef struct {
    struct MHD_Connection *connection;
    const char *method;
    slice path, body;
} ui_request;

// Takes `response`. NULL is out of memory, and closes the connection.
enum MHD_Result ui_reply(struct MHD_Connection *connection, unsigned code, const char *type,
                         struct MHD_Response *response);
enum MHD_Result ui_reply_bytes(struct MHD_Connection *connection, unsigned code, const char *type,
                               slice bytes);
enum MHD_Result ui_reply_json(struct MHD_Connection *connection, unsigned code, const json_t *value);
enum MHD_Result ui_reply_error(struct MHD_Connection *connection, unsigned code, const char *cause);
// Sends status_message(), with the code that suits `result`.
enum MHD_Result ui_reply_failure(struct MHD_Connection *connection, status result);
