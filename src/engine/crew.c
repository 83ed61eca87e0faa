#include "engine/crew.h"

#include "base/clock.h"
#include "engine/layout.h"

enum {
    SLEEP_STEP_MS = 25
};

void crew_init(struct crew *crew, const struct job *job, const atomic_int *signals) {
    *crew = (struct crew){.job = job, .monitor = monitor_create(), .signals = signals, .slot = -1};
    crew->writer_count = job_keeps_state(job) ? 1 : (size_t)job->writers;
    crew->figures = query_figures_create(job->plan);
    crew->tally.limit = &job->max_bad_records;
    crew->room.monitor = crew->monitor;
    pthread_mutex_init(&crew->room.mutex, NULL);
    pthread_mutex_init(&crew->turn, NULL);
    baton_init(&crew->baton);
    gate_init(&crew->gate);
}

void crew_release(struct crew *crew) {
    cluster_destroy(crew->cluster);
    monitor_destroy(crew->monitor);
    positions_release(&crew->ends);
    positions_release(&crew->bounds);
    query_figures_destroy(crew->figures);
    feeds_release(&crew->feeds);
    positions_release(&crew->unpublished);
    pthread_mutex_destroy(&crew->room.mutex);
    pthread_mutex_destroy(&crew->turn);
    baton_release(&crew->baton);
    gate_release(&crew->gate);
}

void crew_fail(struct crew *crew, const struct error *err) {
    gate_lock(&crew->gate);
    if (crew->failure.kind == ERROR_NONE) {
        crew->failure = *err;
    }
    crew->is_stopping = true;
    gate_notify(&crew->gate);
    gate_unlock(&crew->gate);
}

void crew_publish(struct crew *crew, const struct positions *offsets) {
    gate_lock(&crew->gate);
    for (size_t i = 0; i < offsets->count; i++) {
        const struct position *stored = &offsets->items[i];
        struct position *queued = positions_find(&crew->unpublished, stored->topic, stored->partition);
        if (queued != NULL) {
            *queued = *stored;
        } else {
            positions_append(&crew->unpublished, stored);
        }
    }
    crew->has_progress = true;
    gate_notify(&crew->gate);
    gate_unlock(&crew->gate);
}

bool crew_is_stopping(const struct crew *crew) {
    return crew->is_stopping || *crew->signals > 0;
}

void crew_sleep(const struct crew *crew, int64_t duration_ms) {
    int64_t until_ms = clock_steady_ms() + duration_ms;
    for (int64_t left_ms = duration_ms; left_ms > 0 && !crew_is_stopping(crew);
         left_ms = until_ms - clock_steady_ms()) {
        clock_sleep_ms(left_ms < SLEEP_STEP_MS ? left_ms : SLEEP_STEP_MS);
    }
}
