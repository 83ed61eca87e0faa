/* Chooses the moment of a checkpoint while a script replays a backlog through windows. What the open windows hold then
 * rises and falls many times a second, and a checkpoint has to store all of it. So one that is due waits a little for a
 * low point. Where windows close at the pace of the clock, nothing waits. */
#ifndef LOCKSTEP_DELIVER_EBB_H
#define LOCKSTEP_DELIVER_EBB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct ebb {
    size_t last_bytes;
    size_t least_bytes; /* After a fall. */
    size_t fall_count;
    int64_t until_ms; /* 0 unless a checkpoint waits. */
};

void ebb_note(struct ebb *ebb, size_t held_bytes);

/* For a checkpoint that is due. `now_ms` is steady. */
bool ebb_awaits(struct ebb *ebb, int64_t now_ms, int64_t interval_ms);

#endif
