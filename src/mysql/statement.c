/* Prepared statements. The library prepares them and reads the replies; mysql/request.c writes the requests. */
#include "mysql/statement.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mysql/request.h"
#include "mysql/wire.h"

/* Enough of the SQL to name its table in an error. */
enum {
    KEPT_SQL_BYTES = 512
};

struct statement {
    struct connection *connection;
    MYSQL_STMT *handle;
    struct parameter_types types;
    size_t sql_length;
    char sql[KEPT_SQL_BYTES];
};

static struct slice sql_of(const struct statement *statement) {
    return (struct slice){statement->sql, statement->sql_length};
}

static bool fail(struct statement *statement, struct error *err) {
    MYSQL_STMT *handle = statement->handle;
    if (mysql_errno(statement->connection->mysql) != 0) {
        return wire_fail(statement->connection, sql_of(statement), err);
    }
    struct reply reply = {mysql_stmt_errno(handle), mysql_stmt_sqlstate(handle), mysql_stmt_error(handle),
                          sql_of(statement)};
    return wire_fail_with(statement->connection, reply, err);
}

/* The library keeps a zeroed binding for each parameter, and we fill none. A page that is given back reads as zeros. */
static void give_back_bindings(MYSQL_STMT *handle) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t skipped_bytes = (page_bytes - (uintptr_t)handle->params % page_bytes) % page_bytes;
    size_t bytes = handle->params != NULL ? handle->param_count * sizeof *handle->params : 0;
    if (bytes >= skipped_bytes + page_bytes) {
        (void)madvise((char *)handle->params + skipped_bytes, (bytes - skipped_bytes) / page_bytes * page_bytes,
                      MADV_DONTNEED);
    }
}

struct statement *statement_prepare(struct connection *connection, struct slice sql, struct error *err) {
    if (!wire_enter(connection, err) || !wire_check_size(connection, sql.length, err)) {
        return NULL;
    }
    struct statement *statement = memory_allocate(1, sizeof *statement);
    statement->connection = connection;
    statement->sql_length = sql.length < KEPT_SQL_BYTES ? sql.length : KEPT_SQL_BYTES;
    memcpy(statement->sql, sql.bytes, statement->sql_length);
    statement->handle = mysql_stmt_init(connection->mysql);
    INVARIANT(statement->handle != NULL);
    if (mysql_stmt_prepare(statement->handle, sql.bytes, sql.length) != 0) {
        fail(statement, err);
        if (err->kind == ERROR_BAD_RECORD) { /* No row has been sent. */
            err->kind = ERROR_SETUP;
        }
        statement_destroy(statement);
        return NULL;
    }
    give_back_bindings(statement->handle);
    statement->types.count = mysql_stmt_param_count(statement->handle);
    statement->types.items = memory_allocate(statement->types.count + 1, sizeof *statement->types.items);
    return statement;
}

void statement_destroy(struct statement *statement) {
    if (statement == NULL) {
        return;
    }
    struct connection *connection = statement->connection;
    struct error ignored; /* The next request reports it. */
    if (!wire_enter(connection, &ignored)) {
        wire_enter_to_close(connection);
    }
    if (mysql_stmt_close(statement->handle) != 0) {
        connection->is_broken = true;
    }
    free(statement->types.items);
    free(statement);
}

size_t statement_parameter_count(const struct statement *statement) {
    return statement->types.count;
}

static bool drop_result_sets(MYSQL_STMT *handle) {
    for (;;) {
        if (mysql_field_count(handle->mysql) > 0 &&
            (mysql_stmt_store_result(handle) != 0 || mysql_stmt_free_result(handle) != 0)) {
            return false;
        }
        if (!mysql_stmt_more_results(handle)) {
            return true;
        }
        if (mysql_stmt_next_result(handle) != 0) {
            return false;
        }
    }
}

/* Sends the connection's request, and adds the outcome to `result`. */
static bool exchange(struct statement *statement, enum enum_server_command command, struct statement_result *result,
                     struct error *err) {
    struct connection *connection = statement->connection;
    MYSQL *mysql = connection->mysql;
    MYSQL_STMT *handle = statement->handle;
    struct slice request = buffer_slice(&connection->request);
    bool ok = wire_enter(connection, err) && wire_check_size(connection, request.length, err);
    if (ok && (mysql->methods->db_command(mysql, command, request.bytes, request.length, true, handle) != 0 ||
               mysql->methods->db_read_execute_response(handle) != 0 || !drop_result_sets(handle))) {
        ok = fail(statement, err);
        mysql->server_status &= ~(unsigned)SERVER_MORE_RESULTS_EXIST; /* An error is the last result. */
    }
    if (ok) {
        result->affected_rows += mysql_affected_rows(mysql);
        result->warning_count += mysql_warning_count(mysql);
    }
    wire_trim_request(connection);
    return ok;
}

bool statement_execute(struct statement *statement, struct cell_rows cells, struct statement_result *result,
                       struct error *err) {
    INVARIANT(cells.row_count * cells.column_count == statement->types.count);
    *result = (struct statement_result){0};
    request_write_execute(&statement->connection->request, (uint32_t)statement->handle->stmt_id, cells,
                          &statement->types);
    statement->types.are_known_to_server = exchange(statement, COM_STMT_EXECUTE, result, err);
    return statement->types.are_known_to_server;
}

static size_t write_bulk(struct statement *statement, struct cell_rows cells) {
    return request_write_bulk(&statement->connection->request, (uint32_t)statement->handle->stmt_id, cells,
                              &statement->types);
}

/* A request has one type for each parameter, so rows that disagree take several, and a savepoint makes them one. */
static bool execute_in_runs(struct statement *statement, struct cell_rows cells, struct statement_result *result,
                            struct error *err) {
    struct connection *connection = statement->connection;
    bool ok = connection_execute(connection, err, "SAVEPOINT lockstep_bulk");
    while (ok && cells.row_count > 0) {
        size_t written = write_bulk(statement, cells);
        ok = exchange(statement, COM_STMT_BULK_EXECUTE, result, err);
        cells.rows += written;
        cells.row_count -= written;
    }
    struct error undo_error;
    if (!ok && err->kind == ERROR_BAD_RECORD &&
        !connection_execute(connection, &undo_error, "ROLLBACK TO SAVEPOINT lockstep_bulk")) {
        *err = undo_error;
    }
    return ok;
}

bool statement_execute_bulk(struct statement *statement, struct cell_rows cells, struct statement_result *result,
                            struct error *err) {
    INVARIANT(statement->connection->server.has_bulk && cells.column_count == statement->types.count);
    *result = (struct statement_result){0};
    if (cells.row_count == 0) {
        return true;
    }
    if (write_bulk(statement, cells) < cells.row_count) {
        return execute_in_runs(statement, cells, result, err);
    }
    return exchange(statement, COM_STMT_BULK_EXECUTE, result, err);
}
