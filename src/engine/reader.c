#include "engine/reader.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"
#include "job/needs.h"
#include "kafka/fetcher.h"

enum {
    SPARE_BATCHES = 2,
    ROUND_RECORDS = 1024,
    RECORDS_PER_CLOCK = 32,
    LONGEST_POLL_MS = 1000
};

struct progress {
    int64_t next_offset;
    int64_t timestamp_ms;
    int32_t leader_epoch;
};

struct reader {
    struct crew *crew;
    int writer;
    struct pipeline *pipeline;
    struct fetcher *fetcher;
    pthread_t thread;
    bool is_running;
    size_t partition_count;
    struct sealed taken;

    atomic_bool must_stop;
    atomic_bool is_discarded;
    atomic_bool has_records;
    atomic_bool has_fetched;
    atomic_size_t size_limit;
    atomic_size_t sealed_bytes;

    /* The reading thread's, while it runs. */
    struct batch *open;
    struct progress *read;
    bool has_moved;
    unsigned unclocked_records;
    int64_t window_end_ms;
    int64_t checkpoint_ms;
    int64_t *goals; /* For --until-end: each partition's end, or INT64_MAX once it is reached. */
    size_t goals_left;
    struct waiter waiter;

    struct gate *gate; /* Guards the rest. */
    struct batch *sealed[MOST_SEALED_BATCHES];
    size_t sealed_count;
    struct progress *sealed_at;
    bool has_sealed;
    bool is_filled;
    bool is_due;
    struct error halt;
    struct batch *spare[SPARE_BATCHES];
    size_t spare_count;
};

/* Offsets stop at the last seal, so a record in the open window is in no checkpoint yet. */
static void seal(struct reader *reader, bool is_by_size) {
    if (!reader->has_moved) {
        return;
    }
    reader->has_moved = false;
    gate_lock(reader->gate);
    memcpy(reader->sealed_at, reader->read, reader->partition_count * sizeof *reader->read);
    reader->has_sealed = true;
    reader->is_filled |= is_by_size;
    if (batch_record_count(reader->open) > 0) {
        INVARIANT(reader->sealed_count < MOST_SEALED_BATCHES);
        reader->sealed_bytes += batch_size_bytes(reader->open);
        reader->sealed[reader->sealed_count++] = reader->open;
        reader->open = reader->spare_count > 0 ? reader->spare[--reader->spare_count] : NULL;
    }
    gate_unlock(reader->gate);
    reader->open = reader->open != NULL ? reader->open : batch_create();
}

static void seal_and_log(struct reader *reader, enum log_level level, const char *event) {
    size_t count = batch_record_count(reader->open);
    if (count > 0) {
        log_write(level, "writer %d: %s with %zu record%s", reader->writer, event, count, count == 1 ? "" : "s");
    }
    seal(reader, false);
}

static bool is_full(const struct reader *reader) {
    return reader->is_filled || reader->sealed_count == MOST_SEALED_BATCHES ||
           reader->sealed_bytes >= reader->size_limit;
}

/* Asks for a checkpoint of what is sealed, and waits while there is no room to read on. */
static void hand_over(struct reader *reader, bool is_time) {
    gate_lock(reader->gate);
    for (;; is_time = false) {
        bool must_wait = is_full(reader); /* Asked once for both uses: the writer may change the limit at any moment. */
        if (reader->has_sealed && !reader->is_due && (is_time || must_wait)) {
            reader->is_due = true;
            gate_notify(reader->gate);
        }
        if (!must_wait || reader->must_stop) {
            break;
        }
        gate_wait(reader->gate, LONGEST_POLL_MS);
    }
    /* Filling the batch that was just written, rather than a third, keeps a backlog to the memory of two. */
    if (reader->spare_count > 0 && batch_record_count(reader->open) == 0) {
        struct batch *unused = reader->open;
        reader->open = reader->spare[reader->spare_count - 1];
        reader->spare[reader->spare_count - 1] = unused;
    }
    gate_unlock(reader->gate);
}

static int64_t next_tick(int64_t now_ms, int64_t period_ms) {
    return ((now_ms / period_ms) + 1) * period_ms;
}

/* A clock that was set back counts as a tick, or the wait could be as long as the step. */
static bool has_ticked(int64_t *tick_ms, int64_t now_ms, int64_t period_ms) {
    if (now_ms < *tick_ms && *tick_ms - now_ms <= period_ms) {
        return false;
    }
    *tick_ms = next_tick(now_ms, period_ms);
    return true;
}

/* The window closes before the checkpoint that falls on the same instant. Gives the time to the next of either. */
static int keep_time(struct reader *reader) {
    const struct job *job = reader->crew->job;
    int64_t now_ms = clock_wall_ms();
    bool window_closes = has_ticked(&reader->window_end_ms, now_ms, job->window_ms);
    bool checkpoint_is_due = has_ticked(&reader->checkpoint_ms, now_ms, job->checkpoint.interval_ms);
    if (window_closes) {
        seal_and_log(reader, LOG_INFO, "window closed");
    }
    if (window_closes || checkpoint_is_due) {
        hand_over(reader, checkpoint_is_due);
        now_ms = clock_wall_ms();
    }
    int64_t left_ms =
        (reader->window_end_ms < reader->checkpoint_ms ? reader->window_end_ms : reader->checkpoint_ms) - now_ms;
    left_ms = left_ms < LONGEST_POLL_MS ? left_ms : LONGEST_POLL_MS;
    return left_ms > 0 ? (int)left_ms : 0;
}

static void move_on(struct reader *reader, const struct fetch *fetch, int64_t next_offset) {
    struct progress *read = &reader->read[fetch->index];
    read->next_offset = next_offset;
    read->leader_epoch = fetch->record.leader_epoch;
    reader->has_moved = true;
    if (next_offset >= reader->goals[fetch->index]) {
        reader->goals[fetch->index] = INT64_MAX;
        if (--reader->goals_left == 0) {
            seal_and_log(reader, LOG_INFO, "window closed at the end of the topics");
            hand_over(reader, true);
        }
    }
}

/* A schema registry may be down. Windows close and checkpoints go on meanwhile. */
static bool add_patiently(struct reader *reader, const struct record *record, struct error *err) {
    while (!pipeline_add(reader->pipeline, reader->open, record, err)) {
        if (err->kind == ERROR_STALE || err->kind == ERROR_DECISION) {
            return error_prefix(err, "%s[%d] offset %lld", record->topic, record->partition, (long long)record->offset);
        }
        int64_t until_ms = clock_steady_ms() + waiter_fail(&reader->waiter, err);
        while (clock_steady_ms() < until_ms && !reader->must_stop) {
            clock_sleep_ms(10);
            keep_time(reader);
        }
        if (reader->must_stop) {
            err->kind = ERROR_NONE;
            return false;
        }
    }
    waiter_succeed(&reader->waiter);
    return true;
}

/* A round number of records fills whole statements, so a batch ends at the last one that fits. A delete may
 * be the first half of a key change, whose halves belong in one batch. */
static bool has_no_room(const struct reader *reader) {
    size_t count = batch_record_count(reader->open);
    size_t bytes = batch_size_bytes(reader->open);
    size_t coming_bytes = count > 0 && count % ROUND_RECORDS == 0 ? bytes / (count / ROUND_RECORDS) : 0;
    size_t limit = reader->size_limit;
    return reader->sealed_bytes + bytes + coming_bytes >= limit &&
           (reader->sealed_bytes + bytes >= 2 * limit || !batch_ends_in_delete(reader->open));
}

static bool take_record(struct reader *reader, const struct fetch *fetch, struct error *err) {
    INVARIANT(fetch->record.offset >= reader->read[fetch->index].next_offset); /* I2 */
    atomic_store_explicit(&reader->has_records, true, memory_order_relaxed);
    if (!add_patiently(reader, &fetch->record, err)) {
        return false;
    }
    bool must_halt = batch_bad_count(reader->open) > 0 && reader->crew->job->on_bad_record == BAD_RECORD_STOP;
    reader->read[fetch->index].timestamp_ms = fetch->record.timestamp_ms;
    move_on(reader, fetch, fetch->record.offset + 1);
    if (must_halt) {
        /* The writer judges it, once it has seen that the table is still as we know it. */
        return error_set(err, ERROR_BAD_RECORD, "a bad record");
    }
    if (has_no_room(reader)) {
        log_debug("writer %d: batch sealed by size with %zu records", reader->writer, batch_record_count(reader->open));
        seal(reader, true);
        hand_over(reader, true);
        keep_time(reader); /* A tick that passed meanwhile has nothing left to seal. */
    }
    return true;
}

static bool read_next(struct reader *reader, int *timeout_ms, struct error *err) {
    struct fetch fetch;
    enum fetch_kind kind = fetcher_next(reader->fetcher, *timeout_ms, &fetch, err);
    if (!fetcher_has_more(reader->fetcher) || ++reader->unclocked_records % RECORDS_PER_CLOCK == 0) {
        *timeout_ms = keep_time(reader);
    }
    if (reader->must_stop) {
        err->kind = ERROR_NONE;
        return false;
    }
    if (kind == FETCH_RECORD || kind == FETCH_END) {
        atomic_store_explicit(&reader->has_fetched, true, memory_order_relaxed);
    }
    switch (kind) {
    case FETCH_NOTHING:
        break;
    case FETCH_RECORD:
        return take_record(reader, &fetch, err);
    case FETCH_END:
        /* Markers and aborted records are stored as passed, so that lag reaches 0 and retention cannot overtake us. */
        if (fetch.record.offset > reader->read[fetch.index].next_offset) {
            move_on(reader, &fetch, fetch.record.offset);
        }
        break;
    case FETCH_FAILED:
        return false;
    }
    return true;
}

static void *run(void *argument) {
    struct reader *reader = argument;
    struct error halt = {0};
    int timeout_ms = keep_time(reader);
    while (read_next(reader, &timeout_ms, &halt)) {
    }
    waiter_succeed(&reader->waiter);
    if (reader->is_discarded) {
        seal_and_log(reader, LOG_DEBUG, "window dropped, to be read again,");
    } else {
        seal_and_log(reader, LOG_INFO, "window closed early");
    }
    gate_lock(reader->gate);
    reader->halt = halt;
    reader->is_due = true;
    gate_notify(reader->gate);
    gate_unlock(reader->gate);
    return NULL;
}

struct reader *reader_create(struct crew *crew, int writer, struct pipeline *pipeline, struct gate *gate,
                             struct error *err) {
    struct fetcher *fetcher = fetcher_create(&crew->job->kafka, crew->cluster, err);
    if (fetcher == NULL) {
        return NULL;
    }
    if (!job_needs_headers(crew->job)) {
        fetcher_skip_headers(fetcher);
    }
    struct reader *reader = memory_allocate(1, sizeof *reader);
    *reader = (struct reader){.crew = crew,
                              .writer = writer,
                              .pipeline = pipeline,
                              .fetcher = fetcher,
                              .open = batch_create(),
                              .waiter = {.room = &crew->room},
                              .gate = gate};
    return reader;
}

void reader_destroy(struct reader *reader) {
    if (reader == NULL) {
        return;
    }
    reader_discard(reader);
    fetcher_destroy(reader->fetcher);
    batch_destroy(reader->open);
    for (size_t i = 0; i < reader->spare_count; i++) {
        batch_destroy(reader->spare[i]);
    }
    positions_release(&reader->taken.ends);
    free(reader->taken.timestamps_ms);
    free(reader->read);
    free(reader->sealed_at);
    free(reader->goals);
    free(reader);
}

bool reader_start(struct reader *reader, const struct positions *from, struct error *err) {
    reader_discard(reader);
    if (!fetcher_assign(reader->fetcher, from, err)) {
        return false;
    }
    size_t count = reader->partition_count = from->count;
    positions_copy(&reader->taken.ends, from);
    reader->taken.timestamps_ms = memory_resize(reader->taken.timestamps_ms, count, sizeof(int64_t));
    reader->read = memory_resize(reader->read, count, sizeof *reader->read);
    reader->sealed_at = memory_resize(reader->sealed_at, count, sizeof *reader->sealed_at);
    reader->goals = memory_resize(reader->goals, count, sizeof *reader->goals);
    reader->goals_left = 0;
    for (size_t i = 0; i < count; i++) {
        const struct position *at = &from->items[i];
        const struct position *end = positions_find(&reader->crew->ends, at->topic, at->partition);
        bool has_goal = end != NULL && end->next_offset > at->next_offset;
        reader->read[i] = reader->sealed_at[i] = (struct progress){at->next_offset, -1, at->leader_epoch};
        reader->goals[i] = has_goal ? end->next_offset : INT64_MAX;
        reader->goals_left += has_goal ? 1 : 0;
    }
    reader->must_stop = false;
    reader->is_discarded = false;
    reader->is_running = count > 0;
    if (reader->is_running) {
        reader->thread = thread_start("reader", run, reader);
    }
    return true;
}

void reader_stop(struct reader *reader) {
    if (!reader->is_running) {
        return;
    }
    gate_lock(reader->gate);
    reader->must_stop = true;
    gate_notify(reader->gate);
    gate_unlock(reader->gate);
    fetcher_wake(reader->fetcher);
    thread_join(reader->thread);
    reader->is_running = false;
}

void reader_discard(struct reader *reader) {
    reader->is_discarded = true;
    reader_stop(reader);
    reader_take(reader);
    reader_recycle(reader);
    reader->partition_count = 0;
    reader->taken.ends.count = 0;
    reader->has_records = false;
}

bool reader_is_due(const struct reader *reader) {
    return reader->is_due;
}

bool reader_is_empty(const struct reader *reader) {
    return !reader->has_records;
}

bool reader_has_fetched(const struct reader *reader) {
    return reader->has_fetched;
}

bool reader_await_due(struct reader *reader, int64_t timeout_ms) {
    int64_t until_ms = clock_steady_ms() + timeout_ms;
    gate_lock(reader->gate);
    for (int64_t left_ms = timeout_ms; !reader->is_due && left_ms > 0; left_ms = until_ms - clock_steady_ms()) {
        gate_wait(reader->gate, left_ms);
    }
    bool is_due = reader->is_due;
    gate_unlock(reader->gate);
    return is_due;
}

struct sealed *reader_take(struct reader *reader) {
    struct sealed *taken = &reader->taken;
    INVARIANT(taken->batch_count == 0);
    gate_lock(reader->gate);
    for (; taken->batch_count < reader->sealed_count; taken->batch_count++) {
        taken->batches[taken->batch_count] = reader->sealed[taken->batch_count];
    }
    for (size_t i = 0; i < reader->partition_count; i++) {
        taken->ends.items[i].next_offset = reader->sealed_at[i].next_offset;
        taken->ends.items[i].leader_epoch = reader->sealed_at[i].leader_epoch;
        taken->timestamps_ms[i] = reader->sealed_at[i].timestamp_ms;
    }
    taken->is_full = reader->is_filled;
    reader->is_filled = false;
    taken->halt = reader->halt;
    reader->halt.kind = ERROR_NONE;
    reader->sealed_count = 0;
    reader->sealed_bytes = 0;
    reader->has_sealed = false;
    reader->is_due = false;
    gate_notify(reader->gate);
    gate_unlock(reader->gate);
    return taken;
}

void reader_recycle(struct reader *reader) {
    struct sealed *taken = &reader->taken;
    for (size_t i = 0; i < taken->batch_count; i++) {
        struct batch *batch = taken->batches[i];
        batch_reset(batch);
        gate_lock(reader->gate);
        bool is_kept = reader->spare_count < SPARE_BATCHES;
        if (is_kept) {
            reader->spare[reader->spare_count++] = batch;
        }
        gate_unlock(reader->gate);
        batch_destroy(is_kept ? NULL : batch);
    }
    taken->batch_count = 0;
}

void reader_set_size_limit(struct reader *reader, size_t bytes) {
    reader->size_limit = bytes;
}
