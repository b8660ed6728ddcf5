#include "reader/file_secrets.h"

status file_secrets_check(slice parts) {
    while (parts.length) {
        size_t length = slice_cut(&parts, '\n').length;
        if (length < SECRET_PART_MIN || length > SECRET_PART_MAX)
            return reader_reject();
    }
    return STATUS_OK;
}

status file_secrets_read(reader *by, reader_job job, slice saved, buffer *out) {
    TRY(reader_ask(by, job, &saved, 1, out));
    return file_secrets_check(buffer_view(out));
}
