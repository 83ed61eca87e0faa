#include "deliver/ebb.h"

#include "base/memory.h"

enum {
    FEWEST_FALLS = 8,
    WAITS_PER_INTERVAL = 4,
    LONGEST_WAIT_MS = 250
};

void ebb_note(struct ebb *ebb, size_t held_bytes) {
    if (held_bytes == 0) {
        *ebb = (struct ebb){0};
    } else if (held_bytes < ebb->last_bytes) {
        ebb->least_bytes = ebb->fall_count++ == 0 ? held_bytes : MIN(ebb->least_bytes, held_bytes);
    }
    ebb->last_bytes = held_bytes;
}

bool ebb_awaits(struct ebb *ebb, int64_t now_ms, int64_t interval_ms) {
    if (ebb->until_ms == 0) {
        ebb->until_ms = now_ms + MIN(interval_ms / WAITS_PER_INTERVAL, LONGEST_WAIT_MS);
    }
    if (ebb->fall_count >= FEWEST_FALLS && now_ms < ebb->until_ms &&
        ebb->last_bytes > ebb->least_bytes + ebb->least_bytes / 2) {
        return true;
    }
    *ebb = (struct ebb){0};
    return false;
}
