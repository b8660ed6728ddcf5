// A secret: its value, the stand-in that the agent holds, and where the value may go.
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "base/scope.h"

enum { SECRET_NAME_MAX = 128, SECRET_VALUE_MAX = 16 << 10, SECRETS_MAX = 4096 };

// Has no field to print. Its bytes are reached only through secret_value_expose, which is easy to search for.
typedef struct secret_value secret_value;

MUST_USE status secret_value_new(slice bytes, secret_value **out);
slice secret_value_expose(const secret_value *self);
// Wipes it. Takes NULL.
void secret_value_free(secret_value *self);
DEFINE_OWNED(secret_value, secret_value_free)

typedef struct {
    target target;
    scope scope;
} pin;

typedef enum { PLACE_HEADER, PLACE_QUERY, PLACE_PATH, PLACE_FORM, PLACE_JSON } place_kind;

// Somewhere in a request that a value may go, besides the credential headers.
typedef struct {
    place_kind kind;
    char *name; // lower case for a header; "" for the path
} place;

// Owns all that it points to.
typedef struct {
    char *name;
    char *project; // NULL for the user's own
    secret_value *value;
    char *standin;
    size_t public_length;   // how much of the start of both is a well-known prefix, such as "ghp_"
    secret_value **retired; // earlier values: never sent, still redacted
    size_t retired_count;
    pin *pins;
    size_t pin_count;
    place *places;
    size_t place_count;
    bool shared; // its hosts take other credentials too
    milliseconds created, changed;
} secret;

// {0} is empty.
typedef struct {
    secret *items;
    size_t count;
} secret_list;

// Whether any pin names this host and port, whatever its methods and path.
bool secret_is_pinned_to(const secret *self, const authority *to);
// Whether any pin holds this request.
bool secret_may_go(const secret *self, const authority *to, slice method, slice path);
// The same JSON is sealed in the vault and handed to the worker. It holds the values.
MUST_USE status secret_list_to_json(const secret_list *self, json_t **out);
MUST_USE status secret_list_from_json(const json_t *array, secret_list *out);
void secret_list_free(secret_list *self);
