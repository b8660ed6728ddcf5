// Calls the control API (docs/reference/formats.md) of this user's running proxies. A `proxy` is an
// item of registry_list.
#pragma once

#include "base/json.h"
#include "base/os/home.h"

// Sends a request and gives the socket, from which the whole response can be read. `body` may be NULL.
MUST_USE status control_send(const json_t *proxy, const char *method, const char *route, const json_t *body,
                             int *descriptor);
// The API's own failures keep their message: 404 is STATUS_NOT_FOUND, 400 and 409 are STATUS_INVALID.
MUST_USE status control_call(const json_t *proxy, const char *method, const char *route, const json_t *body,
                             json_t **reply);
// The same, for the proxy with this session. STATUS_NOT_FOUND if it has stopped.
MUST_USE status control_call_session(const home *where, slice session, const char *method, const char *route,
                                     const json_t *body, json_t **reply);
// An array of the open questions of every proxy.
MUST_USE status control_list_questions(const home *where, json_t **out);
MUST_USE status control_answer(const home *where, const json_t *question, const json_t *answer,
                               json_t **reply);
// Has every proxy apply a change that was just saved, so that the next command finds it in force.
void control_reload_all(const home *where);
