/* Numbers as people write them in a job file or a flag.
 *
 * Each fails with ERROR_SETUP and says what it expected. No message repeats the text, which may be a misplaced secret.
 */
#ifndef LOCKSTEP_JOB_QUANTITY_H
#define LOCKSTEP_JOB_QUANTITY_H

#include "base/error.h"
#include "base/slice.h"

bool quantity_integer(struct slice text, int64_t least, int64_t most, int64_t *integer, struct error *err);

/* 500ms, 1.5s, 5 min, 1h30m, 7d. */
bool quantity_duration(struct slice text, int64_t *duration_ms, struct error *err);

/* 4096, 512KiB, 64MiB; KB, MB and GB are powers of 1000. */
bool quantity_size(struct slice text, int64_t *bytes, struct error *err);

/* 10% or 0.1. */
bool quantity_share(struct slice text, double *share, struct error *err);

/* ISO 8601 with a zone, or milliseconds since 1970. A time without a zone is refused, since it could be anyone's. */
bool quantity_timestamp(struct slice text, int64_t *wall_ms, struct error *err);

#endif
