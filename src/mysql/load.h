/* LOAD DATA LOCAL from memory. No file is ever opened, whatever the server asks for.
 *
 * The server skips or changes the rows of a load that it would refuse in an INSERT, with a warning at most. So a load
 * counts only when it is exact; otherwise the caller rolls back to a savepoint and inserts the same rows. */
#ifndef LOCKSTEP_MYSQL_LOAD_H
#define LOCKSTEP_MYSQL_LOAD_H

#include "mysql/statement.h"
#include "mysql/table.h"

struct load_result {
    uint64_t affected_rows;
    unsigned warning_count;
    bool is_exact; /* Every row landed, just as an INSERT would have stored it. */
};

/* False for columns whose values have no exact text: binary, BIT, geometry and vectors. */
bool load_supports(const struct column *column);

/* `cells.columns[i]` picks the cell for the table's column `table_columns[i]`. Needs server_facts.local_infile.
 * There is no limit on size. A cell that text cannot express (absent, unchanged, bytes) makes the load inexact.
 * It succeeds, as inexact, also when the server refuses a row, or refuses to load at all; in the second case it clears
 * the connection's `local_infile`. */
bool load_execute(struct connection *connection, const struct table *table, const uint16_t *table_columns,
                  struct cell_rows cells, struct load_result *result, struct error *err);

#endif
