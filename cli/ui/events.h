// Streams a control_feed to one page, which is an approver for as long as it stays connected.
//
// One type of event is added. "idle" says that all there is to tell has been told: once after the proxies
// that were running at the start, and then every so often to keep the connection alive.
#pragma once

#include "base/os/home.h"
#include "cli/ui/reply.h"

enum MHD_Result ui_events_serve(const home *where, struct MHD_Connection *connection);
