#include "write/executor.h"

#include <stdlib.h>

#include "mysql/error_number.h"
#include "mysql/load.h"
#include "write/refusal.h"

void executor_release(struct executor *executor) {
    statement_cache_clear(&executor->statements);
    buffer_release(&executor->sql);
    arena_release(&executor->scratch);
    carry_release(&executor->carry);
    free(executor->parameters);
    free(executor->rows);
}

void executor_save(struct executor *executor) {
    executor->has_savepoint = false;
    carry_save(&executor->carry);
}

bool executor_undo(struct executor *executor, struct error *err) {
    carry_undo(&executor->carry);
    return !executor->has_savepoint ||
           connection_execute(executor->connection, err, "ROLLBACK TO SAVEPOINT lockstep_rows");
}

bool executor_set_savepoint(struct executor *executor, struct error *err) {
    if (!executor->has_savepoint) {
        executor->has_savepoint = connection_execute(executor->connection, err, "SAVEPOINT lockstep_rows");
    }
    return executor->has_savepoint;
}

struct buffer *executor_start(struct executor *executor) {
    arena_reset(&executor->scratch);
    buffer_truncate(&executor->sql, 0);
    executor->parameter_count = 0;
    return &executor->sql;
}

void executor_bind(struct executor *executor, const struct cell *cell) {
    executor->parameters = memory_grow(executor->parameters, &executor->parameter_capacity,
                                       executor->parameter_count + 1, sizeof *executor->parameters);
    executor->parameters[executor->parameter_count++] = *cell;
    buffer_append_byte(&executor->sql, '?');
}

const struct cell **executor_row_list(struct executor *executor, size_t count) {
    executor->rows = memory_grow(executor->rows, &executor->row_capacity, count, sizeof(void *));
    return executor->rows;
}

/* Deprecated syntax, and statements that are unsafe for a statement-based binlog. */
static bool says_nothing_of_values(int64_t code) {
    return code == 1287 || code == 1681 || code == 1592;
}

/* Out of range, cut, or not of the type. */
static bool says_value_changed(int64_t code) {
    return code == 1264 || code == 1265 || code == 1292 || code == 1366 || code == 1406;
}

/* A sink's own statement may draw other notes. A procedure, which has its own handlers and IGNOREs, may draw other
 * warnings too. */
static bool is_expected(const struct target *own, const struct rows *warnings, size_t index) {
    int64_t code = rows_integer(warnings, index, 1);
    return own != NULL && !says_value_changed(code) &&
           (own->sql->verb == SQL_CALL || code == INDEX_NOT_USABLE ||
            strcmp(rows_text(warnings, index, 0), "Note") == 0);
}

/* Nobody means a DATE to hold the time of day of NOW(). */
static bool only_trims_clock(const struct target *own, const struct rows *warnings, size_t index) {
    const struct sql_item *item = own != NULL ? refusal_find_constant(own, rows_text(warnings, index, 2)) : NULL;
    return item != NULL && item->reads_clock && strcmp(rows_text(warnings, index, 0), "Note") == 0;
}

/* `own` is the target whose own statement ran, or NULL for one of ours. */
static bool judge_warnings(struct executor *executor, const struct target *own, unsigned count, struct error *err) {
    if (count == 0) {
        return true;
    }
    struct rows rows = {0};
    bool is_fine = connection_query(executor->connection, &rows, err, "SHOW WARNINGS");
    for (size_t i = 0; is_fine && i < rows.row_count; i++) {
        int64_t code = rows_integer(&rows, i, 1);
        is_fine = says_nothing_of_values(code) || only_trims_clock(own, &rows, i) || is_expected(own, &rows, i) ||
                  error_set(err, ERROR_BAD_RECORD, "the server would not store it as it is: %s (warning %lld)",
                            rows_text(&rows, i, 2), (long long)code);
    }
    if (is_fine && own == NULL && rows.row_count < count) {
        is_fine = error_set(err, ERROR_BAD_RECORD, "the server gave more warnings than it can show");
    }
    rows_release(&rows);
    return is_fine;
}

static struct baton_ticket take_baton(const struct executor *executor) {
    return executor->is_appending && executor->baton != NULL ? baton_take(executor->baton) : (struct baton_ticket){0};
}

static void pass_baton(const struct executor *executor, struct baton_ticket ticket, uint64_t row_count) {
    if (ticket.number != 0) {
        baton_pass(executor->baton, ticket, row_count);
    }
}

bool executor_run_rows(struct executor *executor, enum executor_use use, struct cell_rows cells, struct error *err) {
    struct slice sql = buffer_slice(&executor->sql);
    struct statement *statement = use == EXECUTOR_ONCE
                                      ? statement_prepare(executor->connection, sql, err)
                                      : statement_cache_get(&executor->statements, executor->connection, sql, err);
    if (statement == NULL && err->code == COLUMN_WITHOUT_DEFAULT) { /* The rows chose the columns. */
        err->kind = ERROR_BAD_RECORD;
    }
    struct statement_result result = {0};
    bool is_done = statement != NULL && executor_set_savepoint(executor, err);
    if (is_done) {
        /* Other statements are too short to gain. */
        struct baton_ticket ticket = use == EXECUTOR_BULK ? take_baton(executor) : (struct baton_ticket){0};
        is_done = (use == EXECUTOR_BULK ? statement_execute_bulk : statement_execute)(statement, cells, &result, err);
        pass_baton(executor, ticket, cells.row_count);
    }
    executor->has_written |= is_done;
    executor->matched_rows = result.affected_rows;
    executor->warning_count = result.warning_count;
    is_done = is_done && (executor->is_sifting || judge_warnings(executor, NULL, result.warning_count, err));
    if (use == EXECUTOR_ONCE) {
        statement_destroy(statement);
    }
    return is_done;
}

bool executor_load(struct executor *executor, const struct table *table, const uint16_t *table_columns,
                   struct cell_rows cells, bool *is_exact, struct error *err) {
    struct connection *connection = executor->connection;
    bool is_first = !executor->has_savepoint;
    struct load_result result = {0};
    if (!(is_first ? executor_set_savepoint(executor, err)
                   : connection_execute(connection, err, "SAVEPOINT lockstep_load"))) {
        return false;
    }
    struct baton_ticket ticket = take_baton(executor);
    bool is_run = load_execute(connection, table, table_columns, cells, &result, err);
    pass_baton(executor, ticket, cells.row_count);
    if (!is_run) {
        return false;
    }
    *is_exact = result.is_exact;
    executor->has_written |= result.is_exact;
    return result.is_exact || (is_first ? executor_undo(executor, err)
                                        : connection_execute(connection, err, "ROLLBACK TO SAVEPOINT lockstep_load"));
}

static struct cell_rows one_row(struct executor *executor, const struct cell *const *row, size_t count) {
    INVARIANT(count <= STATEMENT_MOST_PARAMETERS);
    uint16_t *columns = arena_allocate(&executor->scratch, count * sizeof *columns);
    for (size_t i = 0; i < count; i++) {
        columns[i] = (uint16_t)i;
    }
    return (struct cell_rows){row, 1, columns, count, NULL};
}

bool executor_run(struct executor *executor, enum executor_use use, struct error *err) {
    const struct cell *row = executor->parameters;
    return executor_run_rows(executor, use, one_row(executor, &row, executor->parameter_count), err);
}

bool executor_run_own(struct executor *executor, const struct target *target, const struct cell *cells,
                      struct error *err) {
    executor_start(executor);
    struct statement_result result = {0};
    bool is_done = executor_set_savepoint(executor, err) &&
                   statement_execute(target->statement, one_row(executor, &cells, target->cell_count), &result, err);
    if (!is_done && (err->kind == ERROR_STALE || err->code == COLUMN_WITHOUT_DEFAULT)) { /* No row's fault. */
        err->kind = ERROR_SETUP;
    }
    /* A procedure that fails keeps what its earlier statements did. */
    executor->has_written |= is_done || target->sql->verb == SQL_CALL;
    return is_done && (target->sql->ignores_errors || judge_warnings(executor, target, result.warning_count, err));
}
