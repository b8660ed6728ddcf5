// Finds which of this user's processes holds a socket, by searching Linux's /proc.
#pragma once

#include "base/json.h"

// {"name", "pid"}, or JSON null if none is found. The process chose that name itself.
json_t *program_holding(uint32_t socket_inode);
