// The process that fetches or evaluates a company's PAC file. It does one job and exits, so a script that
// runs away is simply killed. It is given no secret.
#pragma once

#include "proxy/channel/pac_job.h"

int pac_job_main(void);
