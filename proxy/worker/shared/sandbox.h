// Takes from the worker all that it does not need, for good (Linux's seccomp).
#pragma once

#include "base/status.h"

// Afterwards the process can open no file, run no program, trace nothing and reach no Unix socket.
MUST_USE status sandbox_enter(void);
// Ends the process without the clean-up of libraries, which may want files.
_Noreturn void sandbox_exit(int code);
