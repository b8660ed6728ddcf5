// What the two ends of a job say to each other: run/job/job.c outside the sandbox, and
// inside_main.c within it.
//
// MESSAGE_READY is sent before the command exists, and can be believed. Whatever comes out later may be the
// agent's own work.
#pragma once

#include "base/os/unix_socket.h"

enum { STREAM_COUNT = 3 };

// The inside is started with the words SOCKET LAYOUT MODE COMMAND... The layout has a character for each
// standard stream: one of these, or the digit of a pseudo-terminal. Number 0 is the controlling terminal.
enum { STREAM_PASSED = 'p', STREAM_CLOSED = 'c' };
#define MODE_CONFINED "confined"
#define MODE_MONITORED "monitored" // confined, with run/inside/call_filter.h
#define MODE_UNCONFINED "unconfined"

typedef enum {
    // Outwards
    // With each pseudo-terminal's master, then perhaps a pidfd of the sandbox's first process, then for
    // MODE_MONITORED the filter's listener.
    MESSAGE_READY,
    MESSAGE_STOPPED, // by this signal
    MESSAGE_ENDED,   // with this wait status
    // Inwards
    MESSAGE_START,      // with the streams that are passed; the value is as for MESSAGE_FOREGROUND
    MESSAGE_FOREGROUND, // whether the command may use its terminal's input
    MESSAGE_SIGNAL,     // send this one to the command
} message_kind;

typedef struct {
    int32_t kind, value;
} job_message;

// Never blocks. False if the other end has gone, or does not read. `attached` may be NULL.
bool job_message_send(int socket, message_kind kind, int value, const descriptor_list *attached);
// Blocks. False at the end, and for what is not a message. Descriptors are dropped if `attached` is NULL.
MUST_USE bool job_message_receive(int socket, job_message *out, descriptor_list *attached);
