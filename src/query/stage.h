/* A stage is an operator at work on one step. Every operator takes rows with signs and gives rows with signs, so any
 * can feed any other.
 *
 * An update is a minus and then a plus, given by the same call. What an operator gives does not depend on how its input
 * is split into calls, once the rows that cancel each other are left out. */
#ifndef LOCKSTEP_QUERY_STAGE_H
#define LOCKSTEP_QUERY_STAGE_H

#include "plan/plan.h"
#include "state/state.h"

#define WATERMARK_NONE INT64_MIN
#define WATERMARK_END INT64_MAX /* Closes every window. */

struct tuple {
    const struct datum *fields; /* They last until the round's arena is reset. */
    int16_t sign;               /* 1 or -1. */
    bool is_bare;               /* A minus from a topic, in which the columns that may be left out are not real. */
    uint32_t origin;            /* The record of the round that it comes from, or the last one that had a part in it. */
    int64_t watermark_ms;       /* How far event time had come before that record: what it may be late for. */
};

/* A zeroed struct is an empty list. */
struct tuples {
    struct tuple *items;
    size_t count;
    size_t capacity;
};

void tuples_grow(struct tuples *tuples, size_t more);
void tuples_release(struct tuples *tuples);

static inline void tuples_add(struct tuples *tuples, struct tuple tuple) {
    if (tuples->count == tuples->capacity) {
        tuples_grow(tuples, 1);
    }
    tuples->items[tuples->count++] = tuple;
}

/* Adds tuples that the caller must fill, and gives the first. */
static inline struct tuple *tuples_extend(struct tuples *tuples, size_t count) {
    tuples_grow(tuples, count + 1);
    tuples->count += count;
    return &tuples->items[tuples->count - count];
}

enum setback {
    SETBACK_BAD,  /* `on_bad_record` decides. */
    SETBACK_LATE, /* It is kept and counted, and never stops the job. */
};

/* One pass of some records through all the steps. */
struct round {
    struct evaluation evaluation; /* Its arena is the round's, and its `now_ms` is processing time. */
    const struct sql_file *file;  /* For the lines in messages, or NULL. */
    bool allows_holding;

    /* Takes a row that `step` leaves out, which has the columns of its input. The operator goes on with the next. */
    void (*set_aside)(struct round *round, const struct step *step, size_t input, const struct tuple *tuple,
                      enum setback setback, const char *reason);
    void *context;
};

/* Before any expression is evaluated for a row. */
static inline void round_aim_at(struct round *round, const struct tuple *tuple) {
    round->evaluation.row = tuple->fields;
    round->evaluation.watermark_ms = tuple->watermark_ms;
    round->evaluation.failed = NULL;
}

struct stage;

/* `push` and `advance` add to `out`. They fail only if the state or a lookup does. */
struct stage_calls {
    bool (*push)(struct stage *self, struct round *round, size_t input, const struct tuples *in, struct tuples *out,
                 struct error *err);

    /* Gives what is due once event time is at `watermark_ms` and the clock at the round's, and frees what has expired.
     * It stops after some thousand rows, and then clears `*is_done` to be called again, before any further push.
     * `*passed_ms` is the watermark for the steps that follow. NULL if the operator has no use for time. */
    bool (*advance)(struct stage *self, struct round *round, int64_t watermark_ms, struct tuples *out,
                    int64_t *passed_ms, bool *is_done, struct error *err);

    void (*destroy)(struct stage *self);
};

/* The first member of each operator's own struct. Between calls, all that it must not lose is in its state, unless it
 * *holds*: where the round and `may_hold` both allow that, a push may keep its changes and its rows back. They follow
 * with the next push that may not, which can be empty. */
struct stage {
    const struct stage_calls *calls;
    const struct step *step;
    bool keeps_time; /* It matters when a row reaches it. */
    bool may_hold;
    size_t held_bytes; /* 0 unless it holds. */
};

/* For a step that keeps state. Borrows both, and reads nothing yet. */
struct stage *stateful_stage_create(const struct step *step, struct state *state);

#endif
