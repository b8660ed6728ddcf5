// Linked into each test program, since the reader is started as /proc/self/exe under another name.
#include "reader/process/main.h"
#include "reader/reader.h"

#include <unistd.h>

// glibc gives a constructor the arguments of main.
__attribute__((constructor)) static void serve_if_reader(int count, char **words) {
    if (count == 1 && strcmp(words[0], READER_NAME) == 0)
        _exit(reader_main(false));
}
