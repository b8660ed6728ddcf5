// Which sessions have files in the log's folder, how each began and ended, and whether its proxy still runs.
// It reads only the two ends of a session, however long that is.
#pragma once

#include "control/registry.h"

typedef struct {
    char name[SESSION_LENGTH + 1];
    uint64_t first_part, last_part;
} log_session;

// {0} can be freed.
typedef struct {
    file_path path;
    log_session *sessions; // by name, and so by the second in which they started; without the commands' file
    size_t count;
    json_t *registered; // as registry_list gives them
} log_folder;

// Free `out` after a failure too. A missing folder has no sessions.
MUST_USE status log_folder_list(const home *where, log_folder *out);
void log_folder_free(log_folder *self);

typedef enum {
    WRITER_STOPPED, // it wrote its `stop` record
    WRITER_RUNNING,
    WRITER_KILLED,
    WRITER_SILENT,  // by all signs killed, though it could be on another machine that is asleep
    WRITER_UNKNOWN, // it may be running where its lock cannot be seen
} log_writer;

// {0} can be freed.
typedef struct {
    log_writer writer;
    json_t *start, *command, *stop; // those records, or NULL
    milliseconds last_record;       // 0 if there is none in the last file
    milliseconds last_write;        // of the last file. A running proxy renews it even when it is idle.
    uint64_t last_size;             // of that file
} log_ends;

// STATUS_NOT_FOUND if its files have gone meanwhile. Free `out` after a failure too.
MUST_USE status log_folder_read_ends(const log_folder *self, const log_session *session, log_ends *out);
void log_ends_free(log_ends *self);

// Adds to a `start` record what this module and audit/log_project.h read from it. Gives `fields` back.
json_t *log_folder_add_origin(const home *where, json_t *fields);
