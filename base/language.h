// The few extensions to C that every module uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

// Calls `release` with the variable's address when it leaves scope: CLEANUP(buffer_free) buffer text = {0};
#define CLEANUP(release) __attribute__((cleanup(release)))

// The same for a pointer, once DEFINE_OWNED has named its type: OWNED(X509_free) X509 *leaf = NULL;
#define OWNED(release) __attribute__((cleanup(release##_owned)))
#define DEFINE_OWNED(type, release)                                                                          \
    __attribute__((unused)) static inline void release##_owned(__typeof__(type) **pointer) {                 \
        if (*pointer)                                                                                        \
            release(*pointer);                                                                               \
    }

// Moves a pointer out of an OWNED variable.
#define TAKE(pointer)                                                                                        \
    ({                                                                                                       \
        __typeof__(pointer) taken_ = (pointer);                                                              \
        (pointer) = NULL;                                                                                    \
        taken_;                                                                                              \
    })

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}
