// Joins each connection of a listener to one that it dials. It reads nothing that it carries.
#pragma once

// Accepts one connection, and relays it in a process that ends with the caller. `dial` gives a socket, or -1.
void socket_relay_accept(int listener, int (*dial)(const void *where), const void *where);
