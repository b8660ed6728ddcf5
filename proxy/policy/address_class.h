// Classifies an address by how explicit a rule must be to allow dialling it.
#pragma once

#include "base/names/address.h"

// From the least guarded to the most.
typedef enum {
    ADDRESS_PUBLIC,
    ADDRESS_PRIVATE,    // loopback, local networks and all else that the internet does not route
    ADDRESS_LINK_LOCAL, // and the clouds' metadata services, which hand out credentials
    ADDRESS_UNUSABLE,   // unspecified, multicast or broadcast: never one host
} address_class;

// An address, then the IPv4 addresses that a translator or a tunnel would pass its packets to.
typedef struct {
    ip_address items[3];
    size_t count;
} address_forms;

address_forms address_forms_of(const ip_address *address);
// The most guarded class among its forms.
address_class address_class_of(const ip_address *address);
