/* Performs the protocol's steps on a checkpoint store and its participants. It decides nothing.
 *
 * Each step is logged at the debug level, and recovery's at any; each lies between the fault points "before-STEP" and
 * "after-STEP". One thread owns a driver, which borrows all that it is given. */
#ifndef LOCKSTEP_COMMIT_DRIVER_H
#define LOCKSTEP_COMMIT_DRIVER_H

#include "commit/protocol.h"

struct driver {
    struct protocol protocol;
    struct checkpoint_store *store;
    struct participant *participants[MOST_BRANCHES];

    /* Finds the participant that had that branch of an older term, or gives NULL if it is out of reach. The result is
     * used until the next call. */
    bool (*locate)(void *context, const struct term *term, int branch, struct participant **found, struct error *err);
    void (*pause)(void *context, int duration_ms);
    void *context;

    /* Writes the checkpoint's rows to all participants, and completes its counts and rejects. */
    bool (*write)(void *write_context, struct error *err);
    void *write_context;

    struct participant *located;
};

/* Performs the next step of the procedure that was started. */
void driver_step(struct driver *driver);

/* Performs them all, and gives the procedure's result. */
bool driver_finish(struct driver *driver, struct error *err);

#endif
