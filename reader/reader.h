// The reader is a process that parses what an agent or an origin may have written: bytes in, bounded records
// out. It is this program started afresh, so it has nothing but what it is sent, and it can only answer.
//
// This folder has the side that asks, with a module for each format. Each checks the records as hostile,
// since the bytes may have taken the reader over. reader/process has the parsers.
#pragma once

#include "base/pack.h"

#include <sys/types.h>

#define READER_NAME "stile-reader" // the program runs as the reader when started under this name
// Under this name it first loads the libraries that rules need, which would slow the start of every other
// job.
#define READER_OF_RULES_NAME "stile-reader-of-rules"

enum { READER_FIELDS_MAX = 5, READER_MESSAGE_MAX = 32 << 20 };

// A request is one slice, which holds a job(1) and then slices. An answer is as base/os/child.h has it, and
// holds the records. All is laid out as by base/pack.h.
typedef enum {
    // saved file -> marked(1), crlf(1), text, the first mistake or nothing,
    //               then for each variable: name, value, offset(4), length(4), line(4)
    READ_ENV_FILE,
    READ_SECRET_PARTS,  // saved file -> a line for each part
    READ_PROJECT_PARTS, // the same, for a project's .env file
    // text -> for each header: 1, offset(4), length(4), section, subsection;
    //         for each setting: 0, offset(4), length(4), name, value
    READ_GIT_SETTINGS,
    READ_DIFFERENCE, // old text, new text -> a byte for each line: ' ' if both have it, else '-' or '+'
    READ_JWT,        // token -> nothing if it is none; else has an account(1), and for each claim: JSON, text
    READ_LOGIN,      // name, file -> access token, refresh token
    READ_LOGIN_UPDATE,   // name, file, access token, refresh token, [lifetime(4), now(8)] -> file
    READ_LOGIN_DISGUISE, // name, file, access stand-in, refresh stand-in -> file
    // saved file, its name -> for each entry: kind(1), action(1), translated(1), name, text
    READ_HOST_LIST,
    READ_AGENT_STATE, // file, project, repository -> file
    // path, saved file -> is converted(1), [text], then for each: kind(1), is sent by the agent(1), the texts
    // of a
    //                     key_candidate in their order, offset(4), length(4)
    READ_KEY_CANDIDATES,
    // [name and value of each variable] -> for each password: variable(4), protocol(1), state(1), is in a
    // URL(1),
    //                                      value, count(1), each server as HOST:PORT
    READ_PASSWORDS,
    // saved file, its path -> marked(1), crlf(1), text, then for each note: kind(1), line(4), subject
    READ_REPOSITORY_RULES,
    READ_JOBS,
} reader_job;

// {0} has not started. One process can serve many jobs, but then a hostile input in one job could corrupt the
// answers to later ones.
typedef struct {
    pid_t process;
    int socket;
} reader;

// Appends the answer's bytes. STATUS_SYSTEM if the process could not start, died or took too long: the
// next job then starts another. Any other failure is the parser's. `self` is NULL to give the job a
// process of its own.
MUST_USE status reader_ask(reader *self, reader_job job, const slice *fields, size_t count, buffer *out);
// Lets the process load while its caller does other work. A failure shows at the first job, which may not be
// READ_REPOSITORY_RULES. Hold signals (base/os/signals.h) until it is stopped.
void reader_start_early(reader *self);
// The failure for records that a sound reader would not give.
MUST_USE status reader_reject(void);
void reader_stop(reader *self);
