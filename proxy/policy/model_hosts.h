// The hosts of conf/model-hosts.txt.
#pragma once

#include "base/slice.h"

bool model_hosts_have(slice name);
