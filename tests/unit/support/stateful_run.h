/* Runs a SELECT through the real planner and driver, on a state in memory that can be committed and started again.
 *
 * Its tables have the columns id, k, v, s, d, ms, the event time t and the processing time p. `a`, `b` and `z` append.
 * `c` is a Debezium stream without a key, and `n` reads the topic of `c` with the key id. */
#ifndef LOCKSTEP_SUPPORT_STATEFUL_RUN_H
#define LOCKSTEP_SUPPORT_STATEFUL_RUN_H

#include "query/query.h"
#include "state/memory_backing.h"

enum {
    MOST_RUN_STEPS = 64
};

struct stateful_run {
    struct job *job;
    struct backing *backing;
    struct states *states;
    struct query *query;
    size_t cache_bytes;
    int64_t now_ms;
    int64_t event_times_ms[MOST_RUN_STEPS];

    struct arena arena;
    struct hash_table rows; /* Those that stand. A minus of any other fails the test. */
    bool trusts_minuses;    /* Unless this is set. */
    size_t given_count;
    size_t most_in_a_round;
    size_t late_count;
    size_t bad_count;
    const char *last_reason;
    struct error err;
};

/* `settings` are statements that come first. */
struct job *stateful_plan(const char *settings, const char *select);

void stateful_open(struct stateful_run *run, struct job *job, size_t cache_bytes); /* Borrows the job. */
void stateful_close(struct stateful_run *run);

/* These give false if the query fails. Each then advances time, and may start again between the pieces of that. */
bool stateful_push(struct stateful_run *run, const struct query_record *records, size_t count);
bool stateful_advance(struct stateful_run *run, bool drains, bool restarts);

void stateful_commit(struct stateful_run *run);
void stateful_restart(struct stateful_run *run);

/* The first of an operator's entries. Gives their number. */
size_t stateful_entries(struct state *state, struct state_entry *entries, size_t most);

struct query_record stateful_record(const char *topic, const char *json); /* Borrows both. */

/* As JSON arrays, sorted, with a space between them. */
const char *stateful_rows(struct stateful_run *run);
const char *stateful_sorted(struct arena *arena, const char **rows, size_t count);

#endif
