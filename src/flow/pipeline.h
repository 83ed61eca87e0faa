/* From records to rows: decodes, transforms, routes and converts them for all of a job's sinks.
 *
 * Each writer has its own. pipeline_add may run on the reader while the writer writes an earlier batch.
 * Everything else is called with the reader stopped and every batch reset. */
#ifndef LOCKSTEP_FLOW_PIPELINE_H
#define LOCKSTEP_FLOW_PIPELINE_H

#include "mysql/table.h"
#include "query/host.h"
#include "target/batch.h"
#include "target/site.h"

struct pipeline;
struct target;

/* Borrows `job`. Touches no server. Fails with ERROR_SETUP. */
struct pipeline *pipeline_create(const struct job *job, struct error *err);
void pipeline_destroy(struct pipeline *pipeline);

/* Reads the tables' definitions and checks engines, keys, statements and grants, so that a wrong set-up shows before
 * any record does. `sites` has one entry for each of the job's sinks; all is borrowed until pipeline_close. */
bool pipeline_open(struct pipeline *pipeline, const struct sink_site *sites, struct pipeline_options options,
                   struct error *err);
/* Instead of pipeline_open, for commands that only look: opens one sink, so that each can report its own problem.
 * pipeline_add then gives rows for those that opened, and nothing can be written. */
bool pipeline_open_sink(struct pipeline *pipeline, size_t sink, struct sink_site site, struct pipeline_options options,
                        struct error *err);
void pipeline_close(struct pipeline *pipeline); /* Harmless when it is not open. */

/* Copies the record into the batch, with its rows for every sink or for none. A bad record is added with its problem,
 * and that is a success. On failure nothing was added: ERROR_STALE asks for pipeline_adapt; ERROR_DECISION stops the
 * job; after any other kind, offer the record again later. */
bool pipeline_add(struct pipeline *pipeline, struct batch *batch, const struct record *record, struct error *err);

/* After ERROR_STALE from adding or writing, outside any transaction: makes or extends the tables that the last record
 * offered needs, and reads all definitions again. The records since the last checkpoint must then be added again. */
bool pipeline_adapt(struct pipeline *pipeline, struct error *err);

/* What the rows are for. They last until the pipeline is next adapted or closed. */
struct target_list pipeline_targets(const struct pipeline *pipeline);

/* For loading the job's stored facts, before any record is added. */
struct facts *pipeline_facts(struct pipeline *pipeline);

/* The table that an open sink writes, also by its own statement; NULL when that is not known. */
const struct table *pipeline_sink_table(const struct pipeline *pipeline, size_t sink);

/* NULL for a sink that is not open, and for a mirror. */
const struct target *pipeline_sink_target(const struct pipeline *pipeline, size_t sink);

/* Whether a sink runs a statement, such as CALL, that could end a plain transaction. */
bool pipeline_may_commit(const struct pipeline *pipeline);

/* A script's records go by rounds: gather some, then run them. pipeline_add is a round of one record. */

/* With the reader stopped: forgets what was gathered, and makes the query anew on this host, which it copies. Without
 * this call the query keeps its states in memory. Fails with ERROR_SETUP. */
bool pipeline_start_query(struct pipeline *pipeline, const struct query_host *host, struct error *err);

/* Copies the record. `partition` is the caller's number for its topic and partition. Says whether the round is full,
 * and must run now. */
bool pipeline_gather(struct pipeline *pipeline, const struct record *record, size_t partition);
size_t pipeline_gathered_count(const struct pipeline *pipeline);

enum round_outcome {
    ROUND_DONE,
    ROUND_AGAIN, /* The records that were not passed are still gathered: wait, and run them again. */
    ROUND_LOST,  /* The states and the batch are half changed. Seal nothing more, and start from the store. */
};

/* Is told of each record that a round has taken, in order. */
struct round_progress {
    void (*pass)(void *context, size_t partition, const struct record *record);
    void *context;
};

/* Adds what the gathered records give to the batch. Under `on_bad_record: stop` the first bad record is the last that
 * is taken: it is the batch's last entry, nothing of it is in any state, and the rest are dropped. A bad result row may
 * lie anywhere in the batch, and the states hold all that the round took. */
enum round_outcome pipeline_run(struct pipeline *pipeline, struct batch *batch, struct round_progress progress,
                                struct error *err);

/* For a script with state: adds a piece of what time has made due. Call it until `*is_done` before the first round,
 * after each round and when the clock ticks; records may be gathered meanwhile, but not run. The batch may be sealed
 * after any piece. A failure is as ROUND_LOST. `drains` closes the windows of processing time too. */
bool pipeline_advance(struct pipeline *pipeline, struct batch *batch, bool drains, bool *is_done, struct error *err);

/* Under a backlog, and if the host allows it, aggregates hold changes that are neither in the states nor in the batch.
 * Then nothing may be sealed until the holding has been ended, which fails as ROUND_LOST does. */
size_t pipeline_held_bytes(const struct pipeline *pipeline);
bool pipeline_end_holding(struct pipeline *pipeline, struct batch *batch, struct error *err);

/* Where the sinks were opened only to look, nothing is printed. This appends the lines since the last call instead. */
void pipeline_take_printed(struct pipeline *pipeline, struct buffer *out);

#endif
