// Joins standard input and output to a socket. Neither direction waits for the other, and each ends alone.
#pragma once

#include "base/status.h"

// Returns when both directions have ended, or one has failed. A thread may then still be waiting for input,
// so the caller must exit and leave `connection` open. STATUS_REFUSED if the peer left without a word while
// there was more to send.
MUST_USE status stdio_relay(int connection);
