/* A writer's reading thread: it fetches and decodes records into the open window, seals windows by the clock and by
 * size, and says when a checkpoint is due. It never touches MySQL.
 *
 * It holds at most `size_limit` bytes and one record; at that it waits until the writer has taken them. So with what
 * the writer is writing, memory is bounded by twice the limit. Every call here is the writing thread's. */
#ifndef LOCKSTEP_ENGINE_READER_H
#define LOCKSTEP_ENGINE_READER_H

#include "engine/crew.h"
#include "sink/pipeline.h"

enum {
    MOST_SEALED_BATCHES = 256
};

/* Sealed batches, oldest first, and where they end. */
struct sealed {
    struct batch *batches[MOST_SEALED_BATCHES];
    size_t batch_count;
    struct positions ends;  /* The partitions that the reader was started on, in that order. */
    int64_t *timestamps_ms; /* Of each one's last record, or -1. */
    bool is_full;           /* It was sealed by size, so more is probably on its way. */
    struct error halt;      /* Why nothing can be read after these; or ERROR_NONE. */
};

struct reader;

/* Borrows all. `gate` guards what the two threads share, and is notified when a checkpoint falls due. */
struct reader *reader_create(struct crew *crew, int writer, struct pipeline *pipeline, struct gate *gate,
                             struct error *err);
void reader_destroy(struct reader *reader);

/* Forgets all that was read, and reads from these stored offsets. */
bool reader_start(struct reader *reader, const struct positions *from, struct error *err);
/* Seals the open window and ends the thread. Harmless when it is not running. */
void reader_stop(struct reader *reader);
/* Stops, and forgets all that was read. */
void reader_discard(struct reader *reader);

bool reader_is_due(const struct reader *reader);      /* With the gate locked. */
bool reader_is_empty(const struct reader *reader);    /* It has read no record since it was started. */
bool reader_has_fetched(const struct reader *reader); /* A broker has answered a fetch, ever. */

/* Waits for at most that long until a checkpoint is due, and says whether one is. */
bool reader_await_due(struct reader *reader, int64_t timeout_ms);

/* Takes all that is sealed. It is the caller's until reader_recycle. */
struct sealed *reader_take(struct reader *reader);
void reader_recycle(struct reader *reader);

/* Set it before the first start. */
void reader_set_size_limit(struct reader *reader, size_t bytes);

#endif
