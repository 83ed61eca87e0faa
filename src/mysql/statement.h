/* A prepared statement in the binary protocol. It belongs to its connection's thread and is destroyed before it. */
#ifndef LOCKSTEP_MYSQL_STATEMENT_H
#define LOCKSTEP_MYSQL_STATEMENT_H

#include "mysql/cell.h"
#include "mysql/connection.h"

enum {
    STATEMENT_MOST_PARAMETERS = 65535
};

/* Besides a cell's bytes, a request takes at most this much for each parameter. */
enum {
    STATEMENT_BYTES_PER_PARAMETER = 12
};

struct statement;

struct statement_result {
    uint64_t affected_rows;
    unsigned warning_count;
};

/* Rows of cells, of which `columns` picks those to send, in order. */
struct cell_rows {
    const struct cell *const *rows;
    size_t row_count;
    const uint16_t *columns;
    size_t column_count;
    const bool *takes_raw_text; /* For each of `columns`, as table_takes_raw_text says; or NULL. */
};

struct statement *statement_prepare(struct connection *connection, struct slice sql, struct error *err);
void statement_destroy(struct statement *statement);
size_t statement_parameter_count(const struct statement *statement);

/* One execution, whose parameters are all the rows' cells. Result sets, as of a CALL, are read and dropped. A value or
 * row that the server refuses, or that is too large to send, is ERROR_BAD_RECORD, and the connection lives on.
 * CELL_ABSENT and CELL_UNCHANGED go as NULL. */
bool statement_execute(struct statement *statement, struct cell_rows cells, struct statement_result *result,
                       struct error *err);

/* MariaDB only, inside a transaction: one execution for each row, in one request. An INSERT is all or nothing.
 * CELL_ABSENT is the column's default; CELL_UNCHANGED goes as NULL. */
bool statement_execute_bulk(struct statement *statement, struct cell_rows cells, struct statement_result *result,
                            struct error *err);

#endif
