/* The inside of a reader, for reader.c, which takes a job file's records one by one, and for reading_rounds.c, which
 * takes a script's in rounds. */
#ifndef LOCKSTEP_ENGINE_READING_H
#define LOCKSTEP_ENGINE_READING_H

#include "deliver/ebb.h"
#include "engine/reader.h"
#include "kafka/fetcher.h"

enum {
    HALF_WAIT_MS = 10
};

struct reader {
    struct crew *crew;
    int writer;
    struct pipeline *pipeline;
    struct fetcher *fetcher;
    struct tray *tray;
    pthread_t thread;
    bool is_running;

    atomic_bool must_stop;
    atomic_bool is_discarded;
    atomic_bool has_records;
    atomic_bool has_fetched;
    atomic_bool has_drained;

    /* The reading thread's, while it runs. */
    unsigned unclocked_records;
    unsigned half_waits;
    int64_t window_end_ms;
    int64_t checkpoint_ms;
    int64_t *goals; /* For --until-end: each partition's end, or INT64_MAX once it is reached. */
    size_t goals_left;
    struct waiter waiter;

    /* A script's. */
    struct query_state *state; /* NULL if it keeps none. */
    int64_t *bounds;           /* The offset at which each partition ends, or INT64_MAX. */
    int64_t advance_ms;
    struct ebb ebb;
    bool is_lost; /* The open batch and the state are half changed. */
};

void reading_seal_by_size(struct reader *reader);
void reading_seal_at_end(struct reader *reader);

/* Whether this has reached the last of the goals. */
bool reading_note_progress(struct reader *reader, size_t index);

bool reading_has_ticked(int64_t *tick_ms, int64_t now_ms, int64_t period_ms);
/* Closes the window and asks for a checkpoint when they are due. Gives the time to the next of either. */
int reading_keep_time(struct reader *reader);
int reading_time_left_ms(const struct reader *reader, int64_t now_ms); /* That time alone; 0 if either is due. */
/* A delete may be the first half of a key change, so the clock waits a little for its tombstone and its insert. */
bool reading_awaits_other_half(struct reader *reader);
/* A stop gives FETCH_FAILED with no error. */
enum fetch_kind reading_fetch(struct reader *reader, int timeout_ms, struct fetch *fetch, struct error *err);
/* Before the work that failed with `err` is tried again. False if it is not to be. */
bool reading_wait(struct reader *reader, struct error *err);

/* Reads until it is stopped, has drained, or fails. */
void reading_rounds(struct reader *reader, struct error *halt);

#endif
