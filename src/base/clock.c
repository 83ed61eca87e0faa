#include "base/clock.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

static int64_t read_us(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return ((int64_t)now.tv_sec * 1000000) + (now.tv_nsec / 1000);
}

int64_t clock_steady_ms(void) {
    return clock_steady_us() / 1000;
}

int64_t clock_steady_us(void) {
    return read_us(CLOCK_MONOTONIC);
}

int64_t clock_wall_ms(void) {
    return read_us(CLOCK_REALTIME) / 1000;
}

void clock_sleep_ms(int64_t duration_ms) {
    struct timespec left = {duration_ms / 1000, duration_ms % 1000 * 1000000};
    while (duration_ms > 0 && nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

const char *clock_format(int64_t wall_ms, char out[CLOCK_TEXT_SIZE]) {
    int milliseconds = (int)(((wall_ms % 1000) + 1000) % 1000);
    time_t seconds = (wall_ms / 1000) - (wall_ms % 1000 < 0 ? 1 : 0);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    size_t length = strftime(out, CLOCK_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(out + length, CLOCK_TEXT_SIZE - length, ".%03dZ", milliseconds);
    return out;
}
