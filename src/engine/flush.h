/* Turns what a reader has sealed into one checkpoint, and deals with its bad records as the job says. */
#ifndef LOCKSTEP_ENGINE_FLUSH_H
#define LOCKSTEP_ENGINE_FLUSH_H

#include "engine/pace.h"
#include "engine/reader.h"
#include "engine/session.h"

enum flush_result {
    FLUSH_IDLE, /* No offset has moved. */
    FLUSH_COMMITTED,
    FLUSH_AGAIN,   /* Forget what was read, and read it again. Nothing is wrong with the session. */
    FLUSH_FAILED,  /* Forget what was read. The session may have ended. */
    FLUSH_STOPPED, /* At a bad record, with all before it committed; or at max_bad_records. */
};

/* One writer's parts, all borrowed. */
struct flusher {
    struct crew *crew;
    int writer;
    struct session *session;
    struct reader *reader;
    struct pace *pace;
};

/* On the writing thread. `sealed` is what reader_take gave, and ends as the last piece that was taken. The last two
 * results set `err`. */
enum flush_result flush_sealed(const struct flusher *flusher, struct sealed *sealed, struct error *err);

#endif
