// A kind of credential: what a secret may be besides a plain value, such as half of an OAuth login. A secret
// can be of several kinds, and has details for each.
//
// A kind is a struct of details, a secret_kind that describes it, and a row in secret_json.c. Storing,
// copying and freeing the details follow from the description.
#pragma once

#include "base/json.h"
#include "base/text_list.h"

// Each is stored only if it is not NULL, 0, false or empty.
typedef enum {
    FIELD_TEXT,  // char *, for free()
    FIELD_TIME,  // milliseconds
    FIELD_FLAG,  // bool
    FIELD_LIST,  // text_list
    FIELD_PAIRS, // text_list, of each name and then its value
} field_type;

typedef struct {
    const char *name;
    field_type type;
    size_t offset;
} kind_field;

// The field is stored under the name that it has in the struct.
#define KIND_FIELD(details, name, type)                                                                      \
    { #name, type, offsetof(details, name) }

typedef struct {
    const char *member; // of the secret's JSON
    size_t size;        // of its details, which start with a secret_details
    const kind_field *fields;
    size_t field_count;
    const char *never_swapped; // why its value is never put in a request, or NULL
    bool is_managed;           // its value is not typed in, so `secret set` would undo it
} secret_kind;

typedef struct secret_details {
    const secret_kind *kind;
    struct secret_details *next; // of the same secret
    json_t *unknown;             // the members that this version cannot read and must keep, or NULL
} secret_details;

// All of its fields are empty. NULL if out of memory.
void *details_new(const secret_kind *kind);
// Fills new details.
MUST_USE status details_from_json(const json_t *object, secret_details *out);
// NULL if out of memory.
json_t *details_to_json(const secret_details *self);
// Takes NULL.
void details_free(secret_details *self);
