// Shows sessions to a person, one on each line.
#pragma once

#include "base/json.h"

// `rows` is what sessions_list gives.
MUST_USE status session_table_print(const json_t *rows);
