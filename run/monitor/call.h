// One system call that the filter has stopped (run/inside/call_filter.h). All that is read from it is the
// command's choice, and may be out of date by the time that the call goes on.
#pragma once

#include "base/names/address.h"
#include "base/os/file.h"

typedef enum {
    CALL_OTHER,
    CALL_CREATE,
    CALL_MKDIR,
    CALL_UNLINK,
    CALL_RMDIR,
    CALL_RENAME,
    CALL_LINK,
    CALL_CONNECT
} call_kind;

typedef struct {
    int folder; // the caller's descriptor, or AT_FDCWD
    uint64_t address;
} call_path;

typedef struct {
    int listener;
    uint64_t id;
    pid_t caller;
    call_kind kind; // CALL_LINK is for a link or a special file
    call_path target, source;
    unsigned flags, mode;
} stopped_call;

// False if its caller has gone.
bool call_receive(int listener, stopped_call *out);

// Each call gets one of these.
void call_continue(const stopped_call *self);
// It returns without having been made. `error` may be 0.
void call_finish(const stopped_call *self, int error);
// It returns a copy of this descriptor.
void call_give_file(const stopped_call *self, int file);

// A name in a folder, as the caller sees it. Start from CALL_PLACE_NONE.
typedef struct {
    int folder;
    char name[NAME_MAX + 1];
} call_place;

#define CALL_PLACE_NONE ((call_place){.folder = -1})

// Looks only where the caller could. With `follows`, a link at the end is followed too. False if the folder
// does not exist.
bool call_find(const stopped_call *self, call_path path, bool follows, call_place *out);
// As the caller wrote it, made absolute.
bool call_find_path(const stopped_call *self, call_path path, file_path *out);
// The last name of a path, which is quicker to find.
bool call_find_name(const stopped_call *self, call_path path, call_place *out);
// With no link in it.
bool call_place_get_path(const call_place *self, file_path *out);
bool call_places_share_a_mount(const call_place *one, const call_place *other);
void call_place_close(call_place *self);
// For CALL_CONNECT.
bool call_find_endpoint(const stopped_call *self, endpoint *out);
