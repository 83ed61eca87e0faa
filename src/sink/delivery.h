/* Writes sealed batches to every participant, so that each record lands in all its sinks or in none, with the result of
 * applying the records one at a time. It knows participants only by commit/participant.h. */
#ifndef LOCKSTEP_SINK_DELIVERY_H
#define LOCKSTEP_SINK_DELIVERY_H

#include "commit/participant.h"
#include "sink/batch.h"

struct delivery {
    struct participant *const *participants; /* Each inside its transaction. */
    size_t participant_count;
    struct batch *const *batches;
    size_t batch_count;
    bool stop_at_refusal; /* Return after marking the first refused record; the caller will roll back. */
};

/* A record that a server refuses gets its problem in the batch, and its neighbours land; refusals from an earlier
 * attempt are forgotten first. Before it succeeds, every participant has verified its tables, so no record was
 * converted or judged by an old definition. After a failure, roll back: ERROR_STALE asks for pipeline_adapt. */
bool delivery_write(const struct delivery *delivery, struct error *err);

#endif
