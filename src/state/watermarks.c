/* Stored under the scan's meaning alone is how far it has come; with a topic and a partition, that partition's
 * watermark. Each number is big-endian. The empty key is there from a drain until the next watermark. */
#include "state/watermarks.h"

#include <stdlib.h>

#include "base/buffer.h"

/* One partition, as one scan reads it. */
struct lane {
    size_t partition;
    bool is_read;
    int64_t watermark_ms;
};

struct scan {
    uint64_t meaning;
    size_t group;
    struct lane *lanes; /* By partition; NULL for a step that is no scan. */
    int64_t floor_ms;   /* It has been this far. */
};

/* While only the slowest lane moves, and stays behind the runner-up, nothing has to be searched. */
struct group {
    const struct lane *slowest;
    int64_t runner_up_ms;
};

struct watermarks {
    const struct positions *partitions;
    struct scan *scans;
    struct group *groups;
    size_t step_count;
    bool has_ended;
    bool is_drained;
};

struct watermarks *watermarks_create(size_t step_count, const struct positions *partitions) {
    struct watermarks *watermarks = memory_allocate(1, sizeof *watermarks);
    *watermarks = (struct watermarks){.partitions = partitions,
                                      .scans = memory_allocate(step_count, sizeof(struct scan)),
                                      .groups = memory_allocate(step_count, sizeof(struct group)),
                                      .step_count = step_count};
    return watermarks;
}

void watermarks_destroy(struct watermarks *watermarks) {
    if (watermarks == NULL) {
        return;
    }
    for (size_t i = 0; i < watermarks->step_count; i++) {
        free(watermarks->scans[i].lanes);
    }
    free(watermarks->scans);
    free(watermarks->groups);
    free(watermarks);
}

void watermarks_add_scan(struct watermarks *watermarks, size_t scan, uint64_t meaning, size_t group) {
    struct lane *lanes = memory_allocate(watermarks->partitions->count + 1, sizeof *lanes);
    watermarks->scans[scan] = (struct scan){meaning, group, lanes, INT64_MIN};
}

void watermarks_add_partition(struct watermarks *watermarks, size_t scan, size_t partition) {
    watermarks->scans[scan].lanes[partition] = (struct lane){partition, true, INT64_MIN};
}

/* Steps through a group's lanes, from a place of 0. */
static const struct lane *next_lane(const struct watermarks *watermarks, size_t group, size_t *place) {
    size_t count = watermarks->partitions->count;
    while (*place < watermarks->step_count * count) {
        const struct scan *scan = &watermarks->scans[*place / count];
        if (scan->lanes == NULL || scan->group != group) {
            *place += count;
        } else if (scan->lanes[(*place)++ % count].is_read) {
            return &scan->lanes[(*place - 1) % count];
        }
    }
    return NULL;
}

APART static void find_slowest(struct watermarks *watermarks, size_t number) {
    struct group *group = &watermarks->groups[number];
    size_t place = 0;
    *group = (struct group){next_lane(watermarks, number, &place), INT64_MAX};
    for (const struct lane *lane = NULL; (lane = next_lane(watermarks, number, &place)) != NULL;) {
        group->runner_up_ms = MIN(group->runner_up_ms, MAX(lane->watermark_ms, group->slowest->watermark_ms));
        group->slowest = lane->watermark_ms < group->slowest->watermark_ms ? lane : group->slowest;
    }
}

static inline int64_t reached_ms(struct watermarks *watermarks, struct scan *scan) {
    const struct group *group = &watermarks->groups[scan->group];
    if (group->slowest == NULL || group->slowest->watermark_ms > group->runner_up_ms) {
        find_slowest(watermarks, scan->group);
    }
    if (group->slowest != NULL) {
        scan->floor_ms = MAX(scan->floor_ms, group->slowest->watermark_ms);
    }
    return scan->floor_ms;
}

inline int64_t watermarks_of(struct watermarks *watermarks, size_t scan) {
    if (watermarks->has_ended) {
        return INT64_MAX;
    }
    return watermarks->scans[scan].lanes != NULL ? reached_ms(watermarks, &watermarks->scans[scan]) : INT64_MIN;
}

int64_t watermarks_note(struct watermarks *watermarks, size_t scan, size_t partition, int64_t watermark_ms) {
    INVARIANT(watermarks->scans[scan].lanes != NULL);
    struct lane *lane = &watermarks->scans[scan].lanes[partition];
    watermarks->is_drained = false;
    lane->watermark_ms = MAX(lane->watermark_ms, MIN(watermark_ms, INT64_MAX - 1));
    return watermarks_of(watermarks, scan);
}

static int64_t without_idle_ms(const struct watermarks *watermarks, size_t group, const bool *is_idle) {
    int64_t least_busy_ms = INT64_MAX;
    int64_t greatest_ms = INT64_MIN;
    size_t place = 0;
    for (const struct lane *lane = NULL; (lane = next_lane(watermarks, group, &place)) != NULL;) {
        greatest_ms = MAX(greatest_ms, lane->watermark_ms);
        least_busy_ms = is_idle[lane->partition] ? least_busy_ms : MIN(least_busy_ms, lane->watermark_ms);
    }
    return MIN(least_busy_ms, greatest_ms);
}

bool watermarks_pass_idle(struct watermarks *watermarks, const bool *is_idle, bool is_trial) {
    bool moves = false;
    for (struct scan *scan = watermarks->scans; scan < watermarks->scans + watermarks->step_count; scan++) {
        int64_t free_ms = scan->lanes != NULL ? without_idle_ms(watermarks, scan->group, is_idle) : INT64_MIN;
        if (scan->lanes != NULL && free_ms > reached_ms(watermarks, scan)) {
            moves = true;
            scan->floor_ms = is_trial ? scan->floor_ms : free_ms;
        }
    }
    return moves;
}

void watermarks_end(struct watermarks *watermarks) {
    watermarks->has_ended = watermarks->is_drained = true;
}

bool watermarks_are_drained(const struct watermarks *watermarks) {
    return watermarks->is_drained;
}

static void append_number(struct buffer *out, uint64_t number) {
    for (unsigned shift = 64; shift > 0; shift -= 8) {
        buffer_append_byte(out, (char)(number >> (shift - 8)));
    }
}

/* The numbers that a scan stores: one for each partition that it reads, and last its floor. NULL for the others. */
static int64_t *stored_number(const struct watermarks *watermarks, struct scan *scan, size_t place,
                              struct buffer *key) {
    buffer_truncate(key, 0);
    if (scan->lanes == NULL) {
        return NULL;
    }
    append_number(key, scan->meaning);
    if (place == watermarks->partitions->count) {
        return &scan->floor_ms;
    }
    append_number(key, (uint64_t)watermarks->partitions->items[place].partition);
    buffer_append_text(key, watermarks->partitions->items[place].topic);
    return scan->lanes[place].is_read ? &scan->lanes[place].watermark_ms : NULL;
}

bool watermarks_load(struct watermarks *watermarks, struct state *state, struct error *err) {
    struct buffer key = {0};
    size_t width = watermarks->partitions->count + 1;
    for (size_t i = 0; i < watermarks->step_count * width; i++) {
        if (stored_number(watermarks, &watermarks->scans[i / width], i % width, &key) != NULL) {
            state_expect(state, buffer_slice(&key));
        }
    }
    struct slice drained;
    bool is_read = state_get(state, SLICE(""), &drained, err);
    watermarks->is_drained = drained.bytes != NULL;
    for (size_t i = 0; is_read && i < watermarks->step_count * width; i++) {
        int64_t *number = stored_number(watermarks, &watermarks->scans[i / width], i % width, &key);
        struct slice value = {0};
        is_read = number == NULL || state_get(state, buffer_slice(&key), &value, err);
        for (size_t at = 0; at < value.length; at++) {
            *number = (int64_t)((uint64_t)*number << 8U | (unsigned char)value.bytes[at]);
        }
    }
    buffer_release(&key);
    return is_read;
}

void watermarks_save(struct watermarks *watermarks, struct state *state) {
    struct buffer key = {0};
    struct buffer value = {0};
    size_t width = watermarks->partitions->count + 1;
    watermarks_least(watermarks); /* It brings the floors up to date. */
    for (size_t i = 0; i < watermarks->step_count * width; i++) {
        const int64_t *number = stored_number(watermarks, &watermarks->scans[i / width], i % width, &key);
        if (number != NULL && *number != INT64_MIN) {
            buffer_truncate(&value, 0);
            append_number(&value, (uint64_t)*number);
            state_put(state, buffer_slice(&key), buffer_slice(&value));
        }
    }
    if (watermarks->is_drained) {
        state_put(state, SLICE(""), SLICE(""));
    } else {
        state_delete(state, SLICE(""));
    }
    buffer_release(&key);
    buffer_release(&value);
}

int64_t watermarks_least(struct watermarks *watermarks) {
    int64_t least_ms = INT64_MAX;
    for (struct scan *scan = watermarks->scans; scan < watermarks->scans + watermarks->step_count; scan++) {
        if (scan->lanes != NULL) {
            int64_t scan_ms = reached_ms(watermarks, scan);
            least_ms = MIN(least_ms, scan_ms);
        }
    }
    return least_ms == INT64_MAX ? INT64_MIN : least_ms;
}
