#include "reader/process/main.h"

#include "base/names/name_libraries.h"
#include "base/os/child.h"
#include "base/os/syscall_filter.h"
#include "base/os/text_file.h"
#include "reader/process/jobs.h"

#include <unistd.h>

static bool receive(size_t count, buffer *out) {
    return count <= READER_MESSAGE_MAX && descriptor_read_exactly(STDIN_FILENO, count, out);
}

static bool serve_request(void) {
    CLEANUP(buffer_free) buffer head = {0}, request = {0}, answer = {0};
    CLEANUP(buffer_free) buffer records = {.ceiling = READER_MESSAGE_MAX / 2};
    if (!receive(4, &head) || !receive(unpack_number(&(unpacker){.rest = buffer_view(&head)}, 4), &request))
        return false;
    child_pack_answer(reader_do_job(buffer_view(&request), &records), &records, &answer);
    return !answer.failed && descriptor_write_all(STDOUT_FILENO, buffer_view(&answer)) == STATUS_OK;
}

int reader_main(bool reads_rules) {
    if (reads_rules && name_libraries_load())
        child_answer(STDOUT_FILENO, STATUS_SYSTEM, NULL);
    (void)!text_file_prepare(); // without it only UTF-16 fails, and says why
    status entered = syscall_filter_enter(&(syscall_profile){"read write", .report = STDOUT_FILENO});
    if (entered)
        child_answer(STDOUT_FILENO, STATUS_SYSTEM, NULL);
    while (serve_request())
        continue;
    return EXIT_SUCCESS;
}
