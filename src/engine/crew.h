/* What the threads of one `run` share. Fields are constant once the writers start, unless they say otherwise. */
#ifndef LOCKSTEP_ENGINE_CREW_H
#define LOCKSTEP_ENGINE_CREW_H

#include <stdatomic.h>

#include "base/gate.h"
#include "deliver/bad_tally.h"
#include "engine/waiting.h"
#include "kafka/cluster.h"
#include "monitor/query_figures.h"
#include "store/jobs.h"
#include "write/baton.h"

struct crew {
    const struct job *job;
    size_t writer_count; /* State has one owner. */
    struct cluster *cluster;
    struct monitor *monitor;
    struct waiting_room room;

    struct feeds feeds;
    const char *run_token; /* The keeper's. */

    bool until_end;
    struct positions ends;         /* With `until_end`. */
    struct positions bounds;       /* Of the partitions that are read no further than that. */
    bool drains;                   /* At the ends, a script with state closes its windows. */
    struct query_figures *figures; /* A script's. */

    const atomic_int *signals;   /* How many have come. */
    atomic_bool is_stopping;     /* Commit what has been read, and end. */
    atomic_bool is_cancelled;    /* Wait for nothing more. */
    atomic_bool has_finished;    /* --until-end has reached its ends. */
    atomic_bool has_drained;     /* And that is committed. */
    atomic_int slot;             /* -1 while we hold none. */
    _Atomic uint64_t attachment; /* Counts the keeper's sessions, each before it attaches. */
    atomic_int checkpoints_in_flight;

    /* After a deadlock the writers take turns for a while, since those that share rows would only meet again. */
    _Atomic int64_t take_turns_until_ms;
    pthread_mutex_t turn;
    struct baton baton;

    struct gate gate; /* Guards the rest. The main thread waits on it. */
    struct error failure;
    struct bad_tally tally;
    struct positions unpublished; /* Stored offsets that the group has not been told. */
    bool has_progress;
};

void crew_init(struct crew *crew, const struct job *job, const atomic_int *signals);
void crew_release(struct crew *crew);

/* Stops the run. The first failure is the one that it reports. */
void crew_fail(struct crew *crew, const struct error *err);

/* Says that these offsets are stored. */
void crew_publish(struct crew *crew, const struct positions *offsets);

bool crew_is_stopping(const struct crew *crew);

/* Ends early when the run stops. */
void crew_sleep(const struct crew *crew, int64_t duration_ms);

#endif
