#include "base/counter.h"

#include <stdatomic.h>

static _Atomic uint64_t counts[COUNTER_COUNT];

void counter_add(enum counter counter, uint64_t amount) {
    atomic_fetch_add_explicit(&counts[counter], amount, memory_order_relaxed);
}

uint64_t counter_read(enum counter counter) {
    return atomic_load_explicit(&counts[counter], memory_order_relaxed);
}
