/* Runs a destination's statements on its connection, keeps its savepoint, and turns warnings into refusals.
 *
 * It belongs to the writer. A zeroed struct with a connection is ready. */
#ifndef LOCKSTEP_WRITE_EXECUTOR_H
#define LOCKSTEP_WRITE_EXECUTOR_H

#include "target/target.h"
#include "write/baton.h"
#include "write/deleted/carry.h"
#include "write/statement_cache.h"

struct executor {
    struct connection *connection;
    struct baton *baton; /* Or NULL. */
    bool is_appending;   /* Many rows, so that statements take the baton. */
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
    bool is_sifting;        /* Inserts say IGNORE, and their warnings are only counted, */
    unsigned warning_count; /* here. */
    bool keeps_all_warnings;
    size_t sifts_to_pass; /* After one that had to be undone. */
    struct carry carry;
    size_t rows_before_load; /* To be inserted before LOAD DATA, whose failures cost more, is tried again. */
};

enum executor_use {
    EXECUTOR_OFTEN, /* The prepared statement is kept. */
    EXECUTOR_ONCE,
    EXECUTOR_BULK, /* Kept, and run once for each row. */
};

void executor_release(struct executor *executor);

/* The savepoint is set only once there is something to write. */
void executor_save(struct executor *executor);
bool executor_set_savepoint(struct executor *executor, struct error *err);
bool executor_undo(struct executor *executor, struct error *err);

/* Starts a new statement, and returns its text to append to. */
struct buffer *executor_start(struct executor *executor);
/* Appends a placeholder for the cell. */
void executor_bind(struct executor *executor, const struct cell *cell);

/* Room for the rows of one statement. */
const struct cell **executor_row_list(struct executor *executor, size_t count);

/* Runs the statement with the cells bound to it, or with `cells`. */
bool executor_run(struct executor *executor, enum executor_use use, struct error *err);
bool executor_run_rows(struct executor *executor, enum executor_use use, struct cell_rows cells, struct error *err);

/* As load_execute, but a load that is not exact leaves nothing behind. */
bool executor_load(struct executor *executor, const struct table *table, const uint16_t *table_columns,
                   struct cell_rows cells, bool *is_exact, struct error *err);

/* Runs the sink's own statement. Of its warnings, only those of a changed value are refusals. */
bool executor_run_own(struct executor *executor, const struct target *target, const struct cell *cells,
                      struct error *err);

#endif
