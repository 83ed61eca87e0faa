#include "query/window.h"

static int64_t floor_to(int64_t value, int64_t unit) {
    int64_t rest = value % unit;
    return value - (rest < 0 ? rest + unit : rest);
}

static int64_t start_before(const struct window_spec *window, int64_t reading_ms, int64_t unit_ms) {
    return floor_to(reading_ms - window->offset_ms, unit_ms) + window->offset_ms;
}

int64_t window_reading(const struct zone *zone, int64_t instant_ms) {
    return zone == NULL ? instant_ms
                        : instant_ms + 1000 * (int64_t)zone_offset_at(zone, floor_to(instant_ms, 1000) / 1000);
}

/* The first second after the clocks jumped over a reading. */
static int64_t second_of_jump(const struct zone *zone, int64_t reading_seconds) {
    int64_t before = 0;
    int64_t after = 0;
    zone_choose_utc(zone, reading_seconds, true, &before);
    zone_choose_utc(zone, reading_seconds, false, &after);
    int32_t offset = zone_offset_at(zone, after);
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;
        *(zone_offset_at(zone, middle) == offset ? &after : &before) = middle;
    }
    return after;
}

/* A window that ends in an hour that the clocks show twice stays open until the second time. */
int64_t window_closing_ms(const struct zone *zone, int64_t end_ms) {
    if (zone == NULL) {
        return end_ms - 1;
    }
    struct datum last = datum_of_epoch_ms(end_ms - 1);
    int64_t reading_seconds = last.time.seconds;
    if (zone_choose_utc(zone, reading_seconds, false, &last.time.seconds) == ZONE_SKIPPED) {
        return second_of_jump(zone, reading_seconds) * 1000;
    }
    return datum_epoch_ms(last);
}

struct window_ends window_ends_of(const struct window_spec *window, int64_t reading_ms) {
    int64_t size = window->size_ms;
    int64_t step = window->kind == WINDOW_TUMBLE ? size : window->step_ms;
    int64_t start = start_before(window, reading_ms, step);
    if (window->kind == WINDOW_HOP) {
        return (struct window_ends){start_before(window, reading_ms - size, step) + step + size, start + size, step};
    }
    int64_t last_start = window->kind == WINDOW_TUMBLE ? start : start_before(window, reading_ms, size);
    return (struct window_ends){start + step, last_start + size, step};
}

bool window_has_whole_seconds(const struct window_spec *window) {
    return window->size_ms % 1000 == 0 && window->step_ms % 1000 == 0 && window->offset_ms % 1000 == 0;
}

int64_t window_start_ms(const struct window_spec *window, int64_t end_ms) {
    return window->kind == WINDOW_CUMULATE ? start_before(window, end_ms - 1, window->size_ms)
                                           : end_ms - window->size_ms;
}

struct window_ends window_ends_open(struct window_ends ends, const struct zone *zone, int64_t watermark_ms) {
    if (ends.first_end_ms > ends.last_end_ms || window_closing_ms(zone, ends.first_end_ms) > watermark_ms) {
        return ends;
    }
    int64_t closed = 0;
    int64_t open = (ends.last_end_ms - ends.first_end_ms) / ends.step_ms + 1;
    while (open - closed > 1) {
        int64_t middle = closed + (open - closed) / 2;
        *(window_closing_ms(zone, ends.first_end_ms + middle * ends.step_ms) > watermark_ms ? &open : &closed) = middle;
    }
    ends.first_end_ms += open * ends.step_ms;
    return ends;
}

void window_write_bounds(const struct zone *zone, int64_t start_ms, int64_t end_ms, struct datum bounds[3]) {
    bounds[0] = datum_of_epoch_ms(start_ms);
    bounds[1] = datum_of_epoch_ms(end_ms);
    bounds[2] = datum_of_epoch_ms(window_closing_ms(zone, end_ms));
}
