// Lets what is under way finish before the worker is stopped. Meanwhile it fails its health check and still
// serves, so that a load balancer can turn to another with no connection lost.
#pragma once

#include "proxy/worker/shared/worker.h"

// Tells the keeper once the worker has been idle for a moment.
void drain_begin(worker *self);
