// The files of cli/page, which are built into the program. They hold nothing of the user's.
#pragma once

#include "cli/ui/reply.h"

enum MHD_Result ui_page_serve(const ui_request *request);
