/* Inserts, upserts and patches, as multi-row INSERT statements. */
#include <inttypes.h>

#include "target/rollup.h"
#include "write/refusal.h"
#include "write/send/row_sender.h"

enum {
    NEAR_PARAMETERS = 6144, /* Each statement costs us a wake-up, but a long one outgrows the server's caches. */
    PARAMETERS_PER_DISTANCE = 1536,
    FEWEST_BEST_ROWS = 32,
    MOST_BULK_ROWS = 16384,
    FIRST_VERSION_WITH_ROW_ALIAS = 80019
};

struct insert {
    struct executor *executor;
    const struct target *target;
    struct row_list list;
    struct constants constants;
    uint32_t *given; /* For each cell, how many rows have it. */
    uint16_t *columns;
    bool *are_raw; /* For each of those. */
    size_t column_count;
    bool is_ragged; /* Some rows must say DEFAULT where others have a value. */
    bool is_bulk;
    bool has_row_alias;
};

bool row_sender_has_row_alias(const struct server_facts *server) {
    return !server->is_mariadb && server->version >= FIRST_VERSION_WITH_ROW_ALIAS;
}

static bool has_key(const struct row *row) {
    for (size_t i = 0; i < row->target->key_count; i++) {
        if (!cell_is_given(&row->cells[row->target->key[i]])) {
            return false;
        }
    }
    return true;
}

static bool may_share_statement(const struct row *first, const struct row *row) {
    if (first->op == ROW_MERGE) { /* A rollup has a lane to itself. */
        return true;
    }
    if (first->op != ROW_INSERT) {
        return row_puts_alike(first, row);
    }
    return row->target == first->target && row->op == ROW_INSERT &&
           (!first->target->has_other_keys || has_key(first) == has_key(row));
}

static size_t best_rows(const struct insert *insert) {
    size_t width = insert->target->cell_count > 0 ? insert->target->cell_count : 1;
    size_t distance = connection_distance(insert->executor->connection);
    size_t rows = MAX((size_t)NEAR_PARAMETERS, PARAMETERS_PER_DISTANCE * distance) / width;
    rows = row_sender_statement_rows(rows > FEWEST_BEST_ROWS ? rows : FEWEST_BEST_ROWS);
    return MIN(rows, STATEMENT_MOST_PARAMETERS / width);
}

static void choose_rows(struct insert *insert) {
    const struct target *target = insert->target;
    size_t most_rows = insert->is_bulk ? MOST_BULK_ROWS : best_rows(insert);
    size_t most_bytes = row_sender_statement_bytes(insert->executor);
    memset(insert->given, 0, target->cell_count * sizeof *insert->given);
    size_t count = 0;
    for (size_t bytes = 0; count < insert->list.count && count < most_rows; count++) {
        const struct row *row = insert->list.rows[count];
        row_list_foresee(&insert->list, count);
        bytes += row_request_bytes(row);
        if (count > 0 && (bytes > most_bytes || !may_share_statement(insert->list.rows[0], row))) {
            break;
        }
        for (size_t i = 0; i < target->cell_count; i++) {
            insert->given[i] += cell_is_given(&row->cells[i]);
        }
    }
    insert->list.count = count;
    insert->column_count = 0;
    insert->is_ragged = false;
    for (size_t i = 0; i < target->cell_count; i++) {
        if (insert->given[i] > 0) {
            insert->are_raw[insert->column_count] = target->roles[i].goes_raw;
            insert->columns[insert->column_count++] = (uint16_t)i;
            insert->is_ragged |= insert->given[i] < count && !insert->is_bulk && !target->roles[i].absent_is_null;
        }
    }
}

/* `constants` opens with a comma, or is NULL. */
static void close_list(const struct insert *insert, const char *constants) {
    if (constants != NULL) {
        buffer_append_text(&insert->executor->sql, constants + (insert->column_count == 0));
    }
    buffer_append_byte(&insert->executor->sql, ')');
}

/* Without a row, every value is a placeholder that nothing is bound to yet. */
static void append_tuple(const struct insert *insert, const struct row *row) {
    struct buffer *sql = &insert->executor->sql;
    buffer_append_byte(sql, '(');
    for (size_t i = 0; i < insert->column_count; i++) {
        if (i > 0) {
            buffer_append_byte(sql, ',');
        }
        if (row == NULL) {
            buffer_append_byte(sql, '?');
        } else if (cell_is_given(&row->cells[insert->columns[i]])) {
            executor_bind(insert->executor, &row->cells[insert->columns[i]]);
        } else {
            buffer_append(sql, SLICE("DEFAULT"));
        }
    }
    close_list(insert, insert->constants.values);
}

static void append_values(const struct insert *insert) {
    struct buffer *sql = &insert->executor->sql;
    sql_append(sql, "INSERT%r INTO %r (", insert->executor->is_sifting ? " IGNORE" : "", insert->target->table->quoted);
    for (size_t i = 0; i < insert->column_count; i++) {
        sql_append(sql, i > 0 ? ", %n" : "%n", insert->target->columns[insert->columns[i]]->name);
    }
    close_list(insert, insert->constants.columns);
    buffer_append_text(sql, " VALUES ");
    size_t start = sql->length;
    append_tuple(insert, insert->is_ragged ? insert->list.rows[0] : NULL);
    size_t length = sql->length - start;
    for (size_t i = 1; i < insert->list.count && !insert->is_bulk; i++) {
        buffer_append_byte(sql, ',');
        if (insert->is_ragged) {
            append_tuple(insert, insert->list.rows[i]);
        } else {
            char *copy = buffer_extend(sql, length);
            memcpy(copy, sql->bytes + start, length);
        }
    }
}

static void append_stored(const struct insert *insert, size_t index) {
    sql_append(&insert->executor->sql, "%r.%n", insert->target->table->quoted, insert->target->columns[index]->name);
}

static void append_incoming(const struct insert *insert, size_t index) {
    struct buffer *sql = &insert->executor->sql;
    const struct column *column = insert->target->columns[index];
    if (insert->given[index] > 0) {
        sql_append(sql, insert->has_row_alias ? "lockstep_new.%n" : "VALUES(%n)", column->name);
    } else if (column->default_is_null) {
        buffer_append_text(sql, "NULL");
    } else {
        sql_append(sql, "DEFAULT(%r.%n)", insert->target->table->quoted, column->name);
    }
}

static const struct column *numbered_key(const struct insert *insert) {
    const struct column *column = NULL;
    for (size_t i = 0; column == NULL && i < insert->list.count; i++) {
        column = refusal_numbered_key(insert->list.rows[i]);
    }
    return column;
}

/* True, or an error if the stored row was found by another unique key, or has the last of the server's numbers. */
static void append_guard(const struct insert *insert) {
    struct buffer *sql = &insert->executor->sql;
    const struct column *numbered = numbered_key(insert);
    if (numbered != NULL) {
        buffer_append_text(sql, REFUSAL_GUARD_NUMBER " + (");
        append_stored(insert, insert->target->key[0]);
        buffer_format(sql, " = %" PRIu64 ")", refusal_last_value(numbered));
        return;
    }
    buffer_append_text(sql, REFUSAL_GUARD_NUMBER " + (NOT (");
    for (size_t i = 0; i < insert->target->key_count; i++) {
        buffer_append_text(sql, i > 0 ? " AND " : "");
        append_stored(insert, insert->target->key[i]);
        buffer_append_text(sql, " <=> ");
        append_incoming(insert, insert->target->key[i]);
    }
    buffer_append_text(sql, "))");
}

static void append_assignment(const struct insert *insert, size_t index, bool is_guarded) {
    struct buffer *sql = &insert->executor->sql;
    size_t version = insert->target->version;
    bool is_conditional = is_guarded || version != SIZE_MAX;
    sql_append(sql, is_conditional ? "%n = IF(" : "%n = ", insert->target->columns[index]->name);
    if (is_guarded) {
        append_guard(insert);
    }
    if (version != SIZE_MAX) {
        buffer_append_text(sql, is_guarded ? " AND COALESCE(" : "COALESCE(");
        append_stored(insert, version);
        buffer_append_text(sql, " <= ");
        append_incoming(insert, version);
        buffer_append_text(sql, ", TRUE)");
    }
    buffer_append_text(sql, is_conditional ? ", " : "");
    (row_is_put(insert->list.rows[0]) ? append_incoming : append_stored)(insert, index);
    if (is_conditional) {
        buffer_append_text(sql, ", ");
        append_stored(insert, index);
        buffer_append_byte(sql, ')');
    }
}

/* An ignored duplicate sets some column to itself. MySQL refuses that for an AUTO_INCREMENT value that it has just
 * made. */
static size_t first_assigned(const struct insert *insert) {
    const struct target *target = insert->target;
    for (size_t i = 0; insert->list.rows[0]->op == ROW_INSERT && i < insert->column_count; i++) {
        if (!target->columns[insert->columns[i]]->is_auto_increment) {
            return insert->columns[i];
        }
    }
    return target->key_count > 0 ? target->key[0] : 0;
}

/* MySQL gives a used-up AUTO_INCREMENT column its last value again, so a new group would join the row that has it. */
static bool may_meet_last_number(const struct table *table) {
    bool is_numbered = false;
    for (size_t i = 0; i < table->column_count; i++) {
        is_numbered |= table->columns[i].is_auto_increment;
    }
    return is_numbered && !table->server.is_mariadb;
}

/* Assignments see the earlier ones, so the guard comes first and the version last. */
static void append_on_duplicate(const struct insert *insert) {
    struct buffer *sql = &insert->executor->sql;
    const struct target *target = insert->target;
    const struct row *row = insert->list.rows[0];
    buffer_append_text(sql, insert->has_row_alias ? " AS lockstep_new" : "");
    buffer_append_text(sql, " ON DUPLICATE KEY UPDATE ");
    if (row->op == ROW_MERGE) {
        if (may_meet_last_number(target->table)) {
            append_assignment(insert, target->key[0], true);
            buffer_append_text(sql, ", ");
        }
        row_sender_append_rollup(sql, target);
        return;
    }
    size_t first = first_assigned(insert);
    append_assignment(insert, first, (target->has_other_keys && has_key(row)) || numbered_key(insert) != NULL);
    for (size_t i = 0; row->op != ROW_INSERT && i < target->cell_count; i++) {
        /* Equal keys may still be spelled differently. */
        bool is_settled = target->roles[i].is_key && !cell_has_bytes(&row->cells[i]);
        if (i != first && i != target->version && !is_settled && row_assigns(row, i)) {
            buffer_append_text(sql, ", ");
            append_assignment(insert, i, false);
        }
    }
    if (target->version != SIZE_MAX) {
        buffer_append_text(sql, ", ");
        append_assignment(insert, target->version, false);
    }
}

static bool run(const struct insert *insert, struct error *err) {
    if (insert->is_ragged) {
        return executor_run(insert->executor, EXECUTOR_ONCE, err);
    }
    const struct cell **rows = executor_row_list(insert->executor, insert->list.count);
    for (size_t i = 0; i < insert->list.count; i++) {
        rows[i] = insert->list.rows[i]->cells;
    }
    struct cell_rows cells = {rows, insert->list.count, insert->columns, insert->column_count, insert->are_raw};
    return executor_run_rows(insert->executor, insert->is_bulk ? EXECUTOR_BULK : EXECUTOR_OFTEN, cells, err);
}

bool row_sender_insert_with(struct executor *executor, struct row_list *list, struct constants constants,
                            struct error *err) {
    const struct target *target = list->rows[0]->target;
    const struct server_facts *server = connection_server(executor->connection);
    executor_start(executor);
    struct insert insert = {
        .executor = executor,
        .target = target,
        .list = *list,
        .constants = constants,
        .given = arena_allocate(&executor->scratch, target->cell_count * sizeof(uint32_t)),
        .columns = arena_allocate(&executor->scratch, target->cell_count * sizeof(uint16_t)),
        .are_raw = arena_allocate(&executor->scratch, target->cell_count * sizeof(bool)),
        /* Several MariaDB versions run triggers wrongly under bulk execution. */
        .is_bulk = server->has_bulk && !target->table->may_have_triggers && !executor->is_sifting,
        .has_row_alias = row_sender_has_row_alias(server),
    };
    choose_rows(&insert);
    if (insert.is_bulk && (insert.column_count == 0 || insert.list.count == 1)) {
        insert.is_bulk = false;
        choose_rows(&insert);
    }
    if (!insert.is_bulk && !insert.is_ragged) {
        insert.list.count = row_sender_statement_rows(insert.list.count);
    }
    list->count = insert.list.count;
    append_values(&insert);
    if (list->rows[0]->op != ROW_INSERT ||
        (target->kind == TARGET_APPEND && target->sql == NULL && target->settings->on_duplicate == DUPLICATE_IGNORE)) {
        append_on_duplicate(&insert);
    }
    return run(&insert, err);
}

bool row_sender_insert(struct executor *executor, struct row_list *list, struct error *err) {
    return row_sender_insert_with(executor, list, list->rows[0]->target->constants, err);
}
