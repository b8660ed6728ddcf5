#include "base/os/session_bus.h"

#include "base/os/file.h"

#include <sys/stat.h>
#include <unistd.h>

bool session_bus_is_named(void) {
    const char *address = getenv("DBUS_SESSION_BUS_ADDRESS"), *runtime = getenv("XDG_RUNTIME_DIR");
    if (address)
        return *address && !strstr(address, "autolaunch:");
    file_path socket;
    struct stat about;
    return runtime && *runtime == '/' && file_path_format(&socket, "%s/bus", runtime) == STATUS_OK &&
           stat(socket.text, &about) == 0 && S_ISSOCK(about.st_mode) && about.st_uid == geteuid();
}
