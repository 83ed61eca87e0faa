#include "engine/waiting.h"

#include "base/clock.h"
#include "base/counter.h"
#include "base/log.h"

enum {
    FIRST_DELAY_MS = 50,
    LONGEST_DELAY_MS = 2000,
    REMINDER_MS = 10 * 60 * 1000
};

/* Messages name terms and offsets, which differ from try to try; so digits are left out, and numbered errors go by
 * their number. */
static uint64_t cause_of(const struct error *err) {
    uint64_t cause = ((uint64_t)err->kind << 32) | (uint32_t)err->code;
    for (const char *at = err->message; err->code == 0 && *at != '\0'; at++) {
        cause = strchr("0123456789abcdef", *at) != NULL ? cause : (cause * 31) + (unsigned char)*at;
    }
    return cause;
}

static bool is_news(struct waiting_room *room, uint64_t cause, int64_t now_ms) {
    if (now_ms - room->said_ms >= REMINDER_MS) {
        room->said_count = 0;
    }
    for (size_t i = 0; i < room->said_count; i++) {
        if (room->said[i] == cause) {
            return false;
        }
    }
    if (room->said_count == COUNT_OF(room->said)) {
        return false;
    }
    room->said[room->said_count++] = cause;
    room->said_ms = now_ms;
    return true;
}

int64_t waiter_fail(struct waiter *waiter, const struct error *err) {
    struct waiting_room *room = waiter->room;
    int64_t now_ms = clock_steady_ms();
    counter_add(COUNTER_RETRIES, 1);
    pthread_mutex_lock(&room->mutex);
    if (waiter->delay_ms == 0 && room->waiter_count++ == 0) {
        room->since_ms = now_ms;
        room->said_count = 0;
    }
    if (is_news(room, cause_of(err), now_ms)) {
        log_warn("waiting to try again: %s", err->message);
    }
    monitor_set_waiting(room->monitor, err->message);
    pthread_mutex_unlock(&room->mutex);

    waiter->delay_ms = waiter->delay_ms == 0 ? FIRST_DELAY_MS : waiter->delay_ms * 2;
    waiter->delay_ms = waiter->delay_ms < LONGEST_DELAY_MS ? waiter->delay_ms : LONGEST_DELAY_MS;
    /* The clock's low digits spread out workers that failed together. */
    return (waiter->delay_ms / 2) + (clock_wall_ms() * 7919 % (waiter->delay_ms / 2));
}

void waiter_succeed(struct waiter *waiter) {
    struct waiting_room *room = waiter->room;
    if (waiter->delay_ms == 0) {
        return;
    }
    waiter->delay_ms = 0;
    pthread_mutex_lock(&room->mutex);
    if (--room->waiter_count == 0) {
        log_info("resumed after %.1f s", (double)(clock_steady_ms() - room->since_ms) / 1000);
        monitor_set_waiting(room->monitor, NULL);
    }
    pthread_mutex_unlock(&room->mutex);
}
