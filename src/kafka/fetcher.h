/* Reads committed records of given partitions from given offsets, in order, outside any group, with a small bounded
 * prefetch. One thread uses it at a time; fetcher_wake may come from any. */
#ifndef LOCKSTEP_KAFKA_FETCHER_H
#define LOCKSTEP_KAFKA_FETCHER_H

#include "kafka/cluster.h"

struct fetcher;

enum fetch_kind {
    FETCH_NOTHING, /* The wait ran out or was woken. Outages look like this, and are logged once. */
    FETCH_RECORD,
    FETCH_END,    /* The partition has nothing more for now; only markers or aborted records lie below record.offset. */
    FETCH_FAILED, /* ERROR_DECISION, with the exact range, when history is lost. Assign again before reading on. */
};

/* FETCH_END sets record.leader_epoch too. Whoever moves a position to its offset must take that epoch with it. */
struct fetch {
    size_t index;         /* Of the partition, in the list that was assigned. */
    struct record record; /* Valid until the next call. */
};

/* Borrows both. */
struct fetcher *fetcher_create(const struct kafka_settings *settings, struct cluster *cluster, struct error *err);
void fetcher_destroy(struct fetcher *fetcher);

/* Records come without their headers from now on, which spares the library an allocation for each. */
void fetcher_skip_headers(struct fetcher *fetcher);

/* Forgets all that was fetched, and reads `partitions` (perhaps none) from their next_offset, checking leader epochs.
 * Offsets only rise from there: nothing comes twice, and nothing is passed over. */
bool fetcher_assign(struct fetcher *fetcher, const struct positions *partitions, struct error *err);

enum fetch_kind fetcher_next(struct fetcher *fetcher, int timeout_ms, struct fetch *fetch, struct error *err);
bool fetcher_has_more(const struct fetcher *fetcher); /* The next call will not wait. */
void fetcher_wake(struct fetcher *fetcher);

#endif
