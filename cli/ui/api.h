// What the page may call, once ui_server has seen its token:
//
//   GET /api/events               the events of every proxy (events.h)
//   GET /api/history              a search of the log (history.h)
//   GET /api/log                  a stamp that changes when the log gains or loses a file
//   GET /api/runs                 the latest runs, or that of ?session= (audit/sessions.h)
//   /api/changes...               held changes (changes.h)
//   /api/proxies/SESSION/v1/...   some routes of that proxy's control API
#pragma once

#include "base/os/home.h"
#include "cli/ui/reply.h"

enum MHD_Result ui_api_serve(const home *where, const ui_request *request);
