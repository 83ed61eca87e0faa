/* Runs a row writer's statements on its connection, keeps its savepoint, and turns warnings into refusals.
 *
 * It belongs to the writing thread. A zeroed struct with a connection is ready. */
#ifndef LOCKSTEP_SINK_SESSION_H
#define LOCKSTEP_SINK_SESSION_H

#include "sink/statement_cache.h"
#include "sink/target.h"

struct session {
    struct connection *connection;
    struct statement_cache statements;
    struct buffer sql; /* The statement being built, and its parameters. */
    struct cell *parameters;
    size_t parameter_count;
    size_t parameter_capacity;
    const struct cell **rows;
    size_t row_capacity;
    struct arena scratch;  /* For one statement. */
    uint64_t matched_rows; /* By the last statement. */
    bool has_written;      /* Something may have changed since the caller cleared this. */
    bool has_savepoint;
    size_t rows_before_load; /* To be inserted before LOAD DATA, whose failures cost more, is tried again. */
};

enum session_use {
    SESSION_OFTEN, /* The prepared statement is kept. */
    SESSION_ONCE,
    SESSION_BULK, /* Kept, and run once for each row. */
};

void session_release(struct session *session);

/* The savepoint is set only once there is something to write. */
void session_save(struct session *session);
bool session_undo(struct session *session, struct error *err);

/* Starts a new statement, and returns its text to append to. */
struct buffer *session_start(struct session *session);
/* Appends a placeholder for the cell. */
void session_bind(struct session *session, const struct cell *cell);

/* Room for the rows of one statement. */
const struct cell **session_row_list(struct session *session, size_t count);

/* Runs the statement with the cells bound to it, or with `cells`. */
bool session_run(struct session *session, enum session_use use, struct error *err);
bool session_run_rows(struct session *session, enum session_use use, struct cell_rows cells, struct error *err);

/* As load_execute, but a load that is not exact leaves nothing behind. */
bool session_load(struct session *session, const struct table *table, const uint16_t *table_columns,
                  struct cell_rows cells, bool *is_exact, struct error *err);

/* Runs the sink's own statement. Of its warnings, only those of a changed value are refusals. */
bool session_run_own(struct session *session, const struct target *target, const struct cell *cells, struct error *err);

#endif
