#include "base/random.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

void random_fill(void *out, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t got = getrandom((char *)out + done, count - done, 0);
        if (got < 0 && errno != EINTR)
            abort();
        done += got < 0 ? 0 : (size_t)got;
    }
}

void random_text(char *out, size_t count, slice alphabet) {
    size_t even_limit = 256 - 256 % alphabet.length;
    for (size_t done = 0; done < count;) {
        uint8_t draws[64];
        random_fill(draws, sizeof draws);
        for (size_t i = 0; i < sizeof draws && done < count; i++)
            if (draws[i] < even_limit)
                out[done++] = alphabet.data[draws[i] % alphabet.length];
    }
}
