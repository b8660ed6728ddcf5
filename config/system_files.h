// The system's own files that the worker needs and cannot open.
#pragma once

#include "config/agent_path.h"

#define SYSTEM_HOSTS "/etc/hosts"
#define SYSTEM_RESOLVER "/etc/resolv.conf"

// Appends the servers of the `dns` lines or else the system's, as ADDRESS:PORT with commas between.
void system_dns_servers(const policy_settings *chosen, buffer *out);
// Appends, as PEM, the roots that this user's programs trust: SSL_CERT_FILE, or else the system's, or
// on a system with none those that stile's archive carries.
MUST_USE status system_roots(agent_reach reach, buffer *out);
