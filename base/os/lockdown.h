// What a sandboxed process gives up besides system calls (Linux's capabilities and Landlock). Each would
// still hold if its seccomp filter had a gap.
#pragma once

#include "base/status.h"

// Afterwards it has no capability, even as root, and can gain none.
MUST_USE status lockdown_drop_privileges(void);
// Afterwards it can open no file, and as far as the kernel can say, bind no TCP port, reach no
// abstract socket and signal no other process. STATUS_NOT_FOUND if the kernel has no Landlock. Call
// it after lockdown_drop_privileges.
MUST_USE status lockdown_close_files(void);
