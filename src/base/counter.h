/* What this process has counted since it started, from any thread.
 *
 * Those marked "committed" count what has landed. The rest count events, so a record read again counts again. */
#ifndef LOCKSTEP_BASE_COUNTER_H
#define LOCKSTEP_BASE_COUNTER_H

#include <stdint.h>

enum counter {
    COUNTER_RECORDS,     /* Committed, bad ones included. */
    COUNTER_ROWS,        /* Committed, before any merging. */
    COUNTER_REJECTS,     /* Committed. */
    COUNTER_SKIPPED,     /* Committed. */
    COUNTER_CHECKPOINTS, /* Committed. */
    COUNTER_RETRIES,
    COUNTER_BRANCHES_COMMITTED, /* By recovery. */
    COUNTER_BRANCHES_ABORTED,   /* By recovery. */
    COUNTER_UNKNOWN_FIELDS,
    COUNTER_FRACTIONS_CUT,
    COUNTER_FLOATS_ROUNDED,
    COUNTER_COUNT,
};

void counter_add(enum counter counter, uint64_t amount);
uint64_t counter_read(enum counter counter);

#endif
