/* Time: a steady clock for deadlines, and the wall clock for windows and records. */
#ifndef LOCKSTEP_BASE_CLOCK_H
#define LOCKSTEP_BASE_CLOCK_H

#include <stdint.h>

enum {
    CLOCK_TEXT_SIZE = 40
};

int64_t clock_steady_ms(void);
int64_t clock_steady_us(void);
int64_t clock_wall_ms(void); /* Since 1970, UTC. */
void clock_sleep_ms(int64_t duration_ms);

/* Writes 2031-04-05T06:07:08.250Z and returns `out`. */
const char *clock_format(int64_t wall_ms, char out[CLOCK_TEXT_SIZE]);

#endif
