// Reads the hosts that another tool's settings allow and deny. No I/O.
#pragma once

#include "base/json.h"
#include "reader/host_list.h"

// Tells the format from the text, which is as text_file_decode leaves it.
MUST_USE status foreign_list_read(slice text, const host_list_handler *handler);

// One for each family of formats.
MUST_USE status foreign_json_read(slice text, const host_list_handler *handler);
MUST_USE status foreign_toml_read(slice text, const host_list_handler *handler);
