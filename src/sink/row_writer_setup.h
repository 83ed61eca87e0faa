/* How a pipeline makes its row writers. Call these while nothing is being written. */
#ifndef LOCKSTEP_SINK_ROW_WRITER_SETUP_H
#define LOCKSTEP_SINK_ROW_WRITER_SETUP_H

#include "sink/row_writer.h"
#include "sink/target.h"

struct row_writer *row_writer_create(struct connection *connection); /* Borrows it. */
void row_writer_destroy(struct row_writer *writer);
const struct connection *row_writer_connection(const struct row_writer *writer);

/* Borrows `target` until row_writer_forget_targets. */
void row_writer_add_target(struct row_writer *writer, struct target *target);
void row_writer_forget_targets(struct row_writer *writer);

#endif
