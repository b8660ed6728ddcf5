// The worker: the process that holds every socket and parses every hostile byte, and can open no file.
#pragma once

// Serves until the keeper says stop or goes away. Returns an exit code.
int worker_main(void);
