/* Sends a batch's rows to the sinks on one server, inside a transaction that someone else begins and ends.
 *
 * These are the writing calls of commit/participant.h, which describes them. They belong to the writing thread. */
#ifndef LOCKSTEP_SINK_ROW_WRITER_H
#define LOCKSTEP_SINK_ROW_WRITER_H

#include "commit/participant.h"
#include "sink/pipeline.h"

struct row_writer;

/* The pipeline owns it, from pipeline_open to pipeline_close. NULL if no sink uses that connection. */
struct row_writer *pipeline_row_writer(struct pipeline *pipeline, const struct connection *connection);

bool row_writer_write(struct row_writer *writer, const struct batch *batch, struct record_range range,
                      struct refusal *refusal, struct error *err);
bool row_writer_sift(struct row_writer *writer, struct batch *batch, size_t *next, struct error *err);
bool row_writer_save(struct row_writer *writer, struct error *err);
bool row_writer_undo(struct row_writer *writer, struct error *err);
void row_writer_allow_merging(struct row_writer *writer, bool is_allowed);
bool row_writer_merge(struct row_writer *writer, const struct batch *batch, struct merging *merging, struct error *err);
bool row_writer_drain(struct row_writer *writer, struct error *err);
bool row_writer_verify(struct row_writer *writer, struct error *err);

#endif
