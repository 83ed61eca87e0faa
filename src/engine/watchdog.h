/* Ends a process that has a stuck thread. It would otherwise stay in the group, holding partitions that nobody reads.
 * To the guarantee this is a crash like any other. */
#ifndef LOCKSTEP_ENGINE_WATCHDOG_H
#define LOCKSTEP_ENGINE_WATCHDOG_H

#include <stdint.h>

struct watchdog {
    int64_t look_at_ms;
};

/* Call it several times a second, from a thread that waits for nothing else. */
void watchdog_tend(struct watchdog *watchdog);

#endif
