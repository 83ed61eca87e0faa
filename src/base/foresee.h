/* Starts to load memory that is wanted soon. A place need not exist, so each is given as a distance from one that does.
 */
#ifndef LOCKSTEP_BASE_FORESEE_H
#define LOCKSTEP_BASE_FORESEE_H

#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_LINE_BYTES = 64
};

static inline void foresee_reading(const void *known, size_t distance_bytes, size_t bytes) {
    for (size_t at = 0; at < bytes; at += CACHE_LINE_BYTES) {
        __builtin_prefetch((const void *)((uintptr_t)known + distance_bytes + at));
        __asm__ volatile(""); /* Or GCC drops the loop. */
    }
}

/* For memory that another core was the last to use. Each store would otherwise wait to get its line back. */
static inline void foresee_writing(const void *known, size_t distance_bytes, size_t bytes) {
    for (size_t at = 0; at < bytes; at += CACHE_LINE_BYTES) {
        __builtin_prefetch((const void *)((uintptr_t)known + distance_bytes + at), 1);
        __asm__ volatile("");
    }
}

#endif
