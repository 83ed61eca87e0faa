/* A job's pipeline over sessions that only read, to learn what records would give. It never touches the store. */
#ifndef LOCKSTEP_CLI_DRY_RUN_H
#define LOCKSTEP_CLI_DRY_RUN_H

#include "sink/pipeline.h"

struct dry_run;

/* Borrows `job`. Fails as pipeline_create does. */
struct dry_run *dry_run_create(const struct job *job, struct error *err);
void dry_run_destroy(struct dry_run *run);

/* Connects to one sink's server, unless an earlier sink has the same URL and login. A failure is remembered, so a
 * server that is down costs one wait. */
bool dry_run_connect(struct dry_run *run, size_t sink, struct sink_site *site, struct error *err);

/* Connects and reads the sink's table. Records give rows only for the sinks that opened. */
bool dry_run_open_sink(struct dry_run *run, size_t sink, struct pipeline_options options, struct error *err);

/* A batch that holds just this record, valid until the next call. NULL when it cannot be judged: ERROR_STALE means that
 * a table would first be made or extended. */
const struct batch *dry_run_record(struct dry_run *run, const struct record *record, struct error *err);

#endif
