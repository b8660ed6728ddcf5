// SRV and TXT queries from inside `stile run`, as `mongodb+srv://` makes. A name of the command's choosing
// would carry data to whoever runs its DNS server. So a query goes out only for a host that a rule names
// exactly, under one of a few prefixes, and is logged.
#pragma once

#include "proxy/worker/shared/worker.h"

stub_forwarder service_records_forward;
