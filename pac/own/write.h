// Writes a PAC file that sends a browser to stile. It never falls back to DIRECT, and makes no DNS call.
#pragma once

#include "base/buffer.h"
#include "base/names/target.h"

// `answer` is such as "PROXY 127.0.0.1:8877".

// For everything but this machine.
void pac_write_all(const char *answer, buffer *out);

// For some hosts only, at any port: begin, add each, and end.
void pac_begin_listed(buffer *out);
void pac_add_listed(const target *listed, buffer *out);
void pac_end_listed(const char *answer, buffer *out);
