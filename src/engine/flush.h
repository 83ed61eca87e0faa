/* Turns what a reader has sealed into one checkpoint, and deals with its bad records as the job says. */
#ifndef LOCKSTEP_ENGINE_FLUSH_H
#define LOCKSTEP_ENGINE_FLUSH_H

#include "engine/reader.h"
#include "engine/session.h"

enum flush_result {
    FLUSH_IDLE, /* No offset has moved. */
    FLUSH_COMMITTED,
    FLUSH_FAILED,  /* Forget what was read. The session may have ended. */
    FLUSH_STOPPED, /* At a bad record, with all before it committed; or at max_bad_records. */
};

/* On the writing thread. The last two results set `err`. */
enum flush_result flush_sealed(struct crew *crew, int writer, struct session *session, struct sealed *sealed,
                               struct error *err);

#endif
