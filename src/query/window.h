/* The arithmetic of windows, in milliseconds.
 *
 * Windows are cut on a clock without a zone, and their bounds are readings of that clock. For a TIMESTAMP that is the
 * value itself. For a TIMESTAMP_LTZ, and so for processing time, it is the local clock, and a day has 23 or 25 hours
 * when that changes. Watermarks are instants. */
#ifndef LOCKSTEP_QUERY_WINDOW_H
#define LOCKSTEP_QUERY_WINDOW_H

#include "plan/plan.h"

/* The zone whose clock cuts windows over a time of this type, or NULL if the time is its own clock. */
static inline const struct zone *window_zone(struct type time, const struct zone *zone) {
    return time.kind == TYPE_TIMESTAMP_LTZ ? zone : NULL;
}

/* What the clock shows at an instant. */
int64_t window_reading(const struct zone *zone, int64_t instant_ms);

/* The watermark that closes a window: its last instant. */
int64_t window_closing_ms(const struct zone *zone, int64_t end_ms);

/* The windows that hold one time. They end at `first_end_ms`, then at every `step_ms` up to `last_end_ms`. There are
 * none if the first is past the last, as between the windows of a HOP that slides by more than its size. */
struct window_ends {
    int64_t first_end_ms;
    int64_t last_end_ms;
    int64_t step_ms;
};

/* Neither takes a SESSION. */
struct window_ends window_ends_of(const struct window_spec *window, int64_t reading_ms);
int64_t window_start_ms(const struct window_spec *window, int64_t end_ms);

bool window_has_whole_seconds(const struct window_spec *window); /* As all its bounds then have. */

/* Leaves out those that the watermark has closed. */
struct window_ends window_ends_open(struct window_ends ends, const struct zone *zone, int64_t watermark_ms);

/* Fills window_start, window_end and window_time. */
void window_write_bounds(const struct zone *zone, int64_t start_ms, int64_t end_ms, struct datum bounds[3]);

#endif
