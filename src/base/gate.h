/* A mutex with a condition to wait on, by the steady clock. */
#ifndef LOCKSTEP_BASE_GATE_H
#define LOCKSTEP_BASE_GATE_H

#include <pthread.h>
#include <stdint.h>

struct gate {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
};

void gate_init(struct gate *gate);
void gate_release(struct gate *gate);

void gate_lock(struct gate *gate);
void gate_unlock(struct gate *gate);

/* Both are called with the lock held. A wait may end early. */
void gate_wait(struct gate *gate, int64_t duration_ms);
void gate_notify(struct gate *gate);

#endif
