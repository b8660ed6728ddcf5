#include "cli/doctor/apparmor.h"

#include "base/ascii.h"
#include "base/os/process.h"

#include <stdio.h>

#define USUAL_PATHS "/usr/{,local/}bin/stile"

static const unsigned char shipped[] = {
#include "conf/stile.apparmor.inc"
};

// In octal, a byte is neither part of a pattern nor the end of the string, and is safe on a terminal.
static void put_quoted(slice path, buffer *out) {
    buffer_put_byte(out, '"');
    for (size_t i = 0; i < path.length; i++) {
        if (ascii_is_alphanumeric(path.data[i]) || slice_contains(SLICE("/._- "), path.data[i]))
            buffer_put_byte(out, path.data[i]);
        else
            buffer_printf(out, "\\%03o", (unsigned char)path.data[i]);
    }
    buffer_put_byte(out, '"');
}

status apparmor_print_profile(void) {
    file_path program;
    TRY(process_find_program(&program));
    CLEANUP(buffer_free) buffer profile = {0};
    slice rest = {(const char *)shipped, sizeof shipped};
    buffer_put(&profile, slice_take(&rest, slice_find(rest, SLICE(USUAL_PATHS))));
    put_quoted(slice_of(program.text), &profile);
    buffer_put(&profile, slice_after(rest, strlen(USUAL_PATHS)));
    TRY(buffer_status(&profile));
    (void)fputs(buffer_text(&profile), stdout);
    return STATUS_OK;
}
