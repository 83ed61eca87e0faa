#include "base/gate.h"

#include <time.h>

#include "base/clock.h"

void gate_init(struct gate *gate) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&gate->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&gate->mutex, NULL);
}

void gate_release(struct gate *gate) {
    pthread_cond_destroy(&gate->changed);
    pthread_mutex_destroy(&gate->mutex);
}

void gate_lock(struct gate *gate) {
    pthread_mutex_lock(&gate->mutex);
}

void gate_unlock(struct gate *gate) {
    pthread_mutex_unlock(&gate->mutex);
}

void gate_wait(struct gate *gate, int64_t duration_ms) {
    int64_t until_ms = clock_steady_ms() + (duration_ms > 1 ? duration_ms : 1);
    struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    pthread_cond_timedwait(&gate->changed, &gate->mutex, &until);
}

void gate_notify(struct gate *gate) {
    pthread_cond_broadcast(&gate->changed);
}
