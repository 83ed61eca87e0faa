#include "sink/session.h"

#include <stdlib.h>

#include "base/log.h"
#include "mysql/load.h"

enum {
    COLUMN_WITHOUT_DEFAULT = 1364
};

void session_release(struct session *session) {
    statement_cache_clear(&session->statements);
    buffer_release(&session->sql);
    arena_release(&session->scratch);
    free(session->parameters);
    free(session->rows);
}

void session_save(struct session *session) {
    session->has_savepoint = false;
}

bool session_undo(struct session *session, struct error *err) {
    return !session->has_savepoint ||
           connection_execute(session->connection, err, "ROLLBACK TO SAVEPOINT lockstep_rows");
}

static bool set_savepoint(struct session *session, struct error *err) {
    if (!session->has_savepoint) {
        session->has_savepoint = connection_execute(session->connection, err, "SAVEPOINT lockstep_rows");
    }
    return session->has_savepoint;
}

struct buffer *session_start(struct session *session) {
    arena_reset(&session->scratch);
    buffer_truncate(&session->sql, 0);
    session->parameter_count = 0;
    return &session->sql;
}

void session_bind(struct session *session, const struct cell *cell) {
    if (session->parameter_count == session->parameter_capacity) {
        session->parameters = memory_grow(session->parameters, &session->parameter_capacity,
                                          session->parameter_count + 1, sizeof *session->parameters);
    }
    session->parameters[session->parameter_count++] = *cell;
    buffer_append_byte(&session->sql, '?');
}

const struct cell **session_row_list(struct session *session, size_t count) {
    session->rows = memory_grow(session->rows, &session->row_capacity, count, sizeof(void *));
    return session->rows;
}

/* Deprecated syntax, and statements that are unsafe for a statement-based binlog. */
static bool says_nothing_of_values(int64_t code) {
    return code == 1287 || code == 1681 || code == 1592;
}

/* Out of range, cut, or not of the type. */
static bool says_value_changed(int64_t code) {
    return code == 1264 || code == 1265 || code == 1292 || code == 1366 || code == 1406;
}

/* `own` is the target whose own statement ran, or NULL for one of ours. */
static bool judge_warnings(struct session *session, const struct target *own, unsigned count, struct error *err) {
    if (count == 0) {
        return true;
    }
    struct rows rows = {0};
    bool is_fine = connection_query(session->connection, &rows, err, "SHOW WARNINGS");
    for (size_t i = 0; is_fine && i < rows.row_count; i++) {
        int64_t code = rows_integer(&rows, i, 1);
        if (says_nothing_of_values(code)) {
            continue;
        }
        if (own == NULL || says_value_changed(code)) {
            is_fine = error_set(err, ERROR_BAD_RECORD, "the server would not store it as it is: %s (warning %lld)",
                                rows_text(&rows, i, 2), (long long)code);
        } else {
            log_rarely(LOG_WARN, "%s gives the server's warning %lld", own->label, (long long)code);
        }
    }
    if (is_fine && own == NULL && rows.row_count < count) {
        is_fine = error_set(err, ERROR_BAD_RECORD, "the server gave more warnings than it can show");
    }
    rows_release(&rows);
    return is_fine;
}

bool session_run_rows(struct session *session, enum session_use use, struct cell_rows cells, struct error *err) {
    struct slice sql = buffer_slice(&session->sql);
    struct statement *statement = use == SESSION_ONCE
                                      ? statement_prepare(session->connection, sql, err)
                                      : statement_cache_get(&session->statements, session->connection, sql, err);
    if (statement == NULL && err->code == COLUMN_WITHOUT_DEFAULT) { /* The rows chose the columns. */
        err->kind = ERROR_BAD_RECORD;
    }
    struct statement_result result = {0};
    bool is_done = statement != NULL && set_savepoint(session, err) &&
                   (use == SESSION_BULK ? statement_execute_bulk : statement_execute)(statement, cells, &result, err);
    session->has_written |= is_done;
    session->matched_rows = result.affected_rows;
    is_done = is_done && judge_warnings(session, NULL, result.warning_count, err);
    if (use == SESSION_ONCE) {
        statement_destroy(statement);
    }
    return is_done;
}

bool session_load(struct session *session, const struct table *table, const uint16_t *table_columns,
                  struct cell_rows cells, bool *is_exact, struct error *err) {
    struct connection *connection = session->connection;
    bool is_first = !session->has_savepoint;
    struct load_result result = {0};
    if (!(is_first ? set_savepoint(session, err) : connection_execute(connection, err, "SAVEPOINT lockstep_load")) ||
        !load_execute(connection, table, table_columns, cells, &result, err)) {
        return false;
    }
    *is_exact = result.is_exact;
    session->has_written |= result.is_exact;
    return result.is_exact || (is_first ? session_undo(session, err)
                                        : connection_execute(connection, err, "ROLLBACK TO SAVEPOINT lockstep_load"));
}

static struct cell_rows one_row(struct session *session, const struct cell *const *row, size_t count) {
    INVARIANT(count <= STATEMENT_MOST_PARAMETERS);
    uint16_t *columns = arena_allocate(&session->scratch, count * sizeof *columns);
    for (size_t i = 0; i < count; i++) {
        columns[i] = (uint16_t)i;
    }
    return (struct cell_rows){row, 1, columns, count};
}

bool session_run(struct session *session, enum session_use use, struct error *err) {
    const struct cell *row = session->parameters;
    return session_run_rows(session, use, one_row(session, &row, session->parameter_count), err);
}

bool session_run_own(struct session *session, const struct target *target, const struct cell *cells,
                     struct error *err) {
    session_start(session);
    struct statement_result result = {0};
    bool is_done = set_savepoint(session, err) &&
                   statement_execute(target->statement, one_row(session, &cells, target->cell_count), &result, err);
    if (!is_done && (err->kind == ERROR_STALE || err->code == COLUMN_WITHOUT_DEFAULT)) { /* No row's fault. */
        err->kind = ERROR_SETUP;
    }
    /* A procedure that fails keeps what its earlier statements did. */
    session->has_written |= is_done || target->sql->verb == SQL_CALL;
    return is_done && (target->sql->ignores_errors || judge_warnings(session, target, result.warning_count, err));
}
