#include "proxy/net/memory.h"

#include <malloc.h>

enum {
    // Thresholds of memory in use. Below AMPLE, a new stream may get more than TRUSTED_WINDOW. From SHORT,
    // reads and queues shrink. From SPENT, requests that hold something large take turns.
    AMPLE = 8 << 20,
    SHORT = 20 << 20, // above one body of the largest size
    SPENT = MEMORY_BUDGET - MEMORY_HOLD_MAX,

    SHARES = 8,                 // a window takes at most 1/SHARES of what is left
    GROWTH = 4,                 // bytes of window that each byte read earns
    TRUSTED_WINDOW = 128 << 10, // for a stream that has not shown that it is read
    SMALL_QUEUE = 1 << 10,      // a queue this short is not worth a write of its own
};

static size_t charged, promised, reserved;

void memory_charge(size_t *noted, size_t size) {
    charged += size - *noted;
    *noted = size;
}

void memory_promise(size_t *noted, size_t size) {
    promised += size - *noted;
    *noted = size;
}

void memory_reserve(size_t *noted, size_t size) {
    reserved += size - *noted;
    *noted = size;
}

static size_t held(void) {
    return buffer_total() + charged;
}

bool memory_is_spent(void) {
    return held() + promised + reserved >= SPENT;
}

bool memory_is_short(void) {
    return held() >= SHORT || held() + promised >= SPENT;
}

size_t memory_portion(void) {
    return memory_is_short() ? MEMORY_FLOOR : MEMORY_PORTION;
}

bool memory_has_room(size_t queued) {
    return queued < (memory_is_short() ? SMALL_QUEUE : MEMORY_PORTION);
}

static size_t share_below(size_t mark, size_t taken) {
    return (mark - size_min(taken, mark)) / SHARES;
}

// While little memory is in use, a new stream gets a large window at once, which saves round trips. Such
// windows come from the budget below SHORT. A stream whose data is being read earns a window in proportion,
// and that may use the budget up to SPENT.
size_t memory_window(size_t own, uint64_t read) {
    size_t total = held() + promised, others = total - size_min(own, total);
    size_t trusted = size_min(others < AMPLE ? SIZE_MAX : TRUSTED_WINDOW, share_below(SHORT, others));
    size_t earned = read < TRUSTED_WINDOW ? 0 : size_min(read * GROWTH, share_below(SPENT, others));
    return size_max(size_max(trusted, earned), MEMORY_FLOOR);
}

void memory_give_back(void) {
    malloc_trim(0);
}
