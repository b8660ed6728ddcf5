#include "approver/notifier/gio_library.h"

struct gio_functions gio;

status gio_load(void) {
    return LIBRARY_LOAD(gio, BUS_LIBRARY, GIO_FUNCTIONS);
}
