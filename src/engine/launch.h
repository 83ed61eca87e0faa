/* What comes before any record: recover from the last run, check the whole set-up, and on a first run store where the
 * job starts. Every step may be repeated. Main thread. */
#ifndef LOCKSTEP_ENGINE_LAUNCH_H
#define LOCKSTEP_ENGINE_LAUNCH_H

#include "engine/crew.h"

/* Both matter only on a job's first run. */
struct first_run {
    const char *continue_from; /* The job's former name, whose offsets it takes. */
    bool is_new_job;           /* It may feed a table that another job feeds from the same topic. */
};

/* One attempt. With `until_end` it fills the crew's `ends`. */
bool launch_job(struct crew *crew, struct first_run first_run, struct error *err);

#endif
