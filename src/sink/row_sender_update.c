/* Statements that find a stored row: updates, deletes and truncates. */
#include "sink/refusal.h"
#include "sink/row_sender.h"

enum {
    MOST_KEYS = 512
};

static void append_key(struct session *session, const struct target *target, const struct cell *cells) {
    for (size_t i = 0; i < target->key_count; i++) {
        sql_append(&session->sql, i > 0 ? " AND %n = " : "%n = ", target->columns[target->key[i]]->name);
        session_bind(session, &cells[target->key[i]]);
    }
}

static void append_version_test(struct session *session, const struct target *target, const struct cell *cells) {
    if (target->version != SIZE_MAX && cell_has_value(&cells[target->version])) {
        sql_append(&session->sql, " AND COALESCE(%n <= ", target->columns[target->version]->name);
        session_bind(session, &cells[target->version]);
        buffer_append_text(&session->sql, ", TRUE)");
    }
}

/* Whether the column holds the very value, and not one that its collation calls equal. */
static void append_same_value(struct session *session, const struct target *target, size_t index, struct cell cell) {
    struct buffer *sql = &session->sql;
    const struct column *column = target->columns[index];
    if (cell.kind == CELL_NULL) {
        sql_append(sql, "%n IS NULL", column->name);
        return;
    }
    if (column->type == COLUMN_FLOAT && cell.kind == CELL_DOUBLE && column->precision == 0) {
        cell.real = (float)cell.real;
    }
    if (column->type == COLUMN_JSON && !target->table->server.is_mariadb) {
        sql_append(sql, "%n = CAST(", column->name);
        session_bind(session, &cell);
        buffer_append_text(sql, " AS JSON)");
    } else if (column->type == COLUMN_BINARY || column->type == COLUMN_GEOMETRY) {
        sql_append(sql, "CAST(%n AS BINARY) = RPAD(CAST(", column->name);
        session_bind(session, &cell);
        sql_append(sql, " AS BINARY), GREATEST(LENGTH(%n), %d), X'00')", column->name,
                   column->type == COLUMN_BINARY ? (int64_t)0 : (int64_t)cell.length);
    } else {
        sql_append(sql, column->type == COLUMN_BIT ? "%n + 0 = " : "%n = ", column->name);
        session_bind(session, &cell);
    }
    if (column->type == COLUMN_CHAR || column->type == COLUMN_VARCHAR || column->type == COLUMN_TEXT) {
        sql_append(sql, " AND CAST(CONVERT(%n USING utf8mb4) AS BINARY) = CAST(", column->name);
        while (column->type == COLUMN_CHAR && cell.length > 0 && cell.bytes[cell.length - 1] == ' ') {
            cell.length--;
        }
        session_bind(session, &cell);
        buffer_append_text(sql, " AS BINARY)");
    }
}

/* Finds one row of a table with no key, among those that are not soft-deleted. */
static void append_match(struct session *session, const struct target *target, const struct cell *old) {
    const char *joint = " WHERE ";
    for (size_t i = 0; i < target->cell_count; i++) {
        const char *name = target->columns[i]->name;
        if (target->roles[i].is_delete_mark) {
            sql_append(&session->sql, "%r%n <=> DEFAULT(%n)", joint, name, name);
        } else if (target->roles[i].is_matched && cell_is_given(&old[i])) {
            buffer_append_text(&session->sql, joint);
            append_same_value(session, target, i, old[i]);
        } else {
            continue;
        }
        joint = " AND ";
    }
    buffer_append_text(&session->sql, " LIMIT 1");
}

/* Starts a delete, or the update that stands for it, up to its WHERE. */
static void start_delete(struct session *session, const struct row *row) {
    const struct target *target = row->target;
    struct buffer *sql = session_start(session);
    sql_append(sql, target->mark_count == 0 ? "DELETE FROM %r" : "UPDATE %r SET ", target->table->quoted);
    for (size_t i = 0; i < target->mark_count; i++) {
        size_t index = target->marks[i].index;
        sql_append(sql, i > 0 ? ", %n = " : "%n = ", target->columns[index]->name);
        session_bind(session, &row->cells[index]);
    }
    if (target->mark_count > 0 && target->version != SIZE_MAX && cell_has_value(&row->cells[target->version])) {
        sql_append(sql, ", %n = ", target->columns[target->version]->name);
        session_bind(session, &row->cells[target->version]);
    }
}

bool row_sender_truncate(struct session *session, const struct row *row, struct error *err) {
    start_delete(session, row);
    return session_run(session, SESSION_OFTEN, err);
}

static bool differ_only_in_key(const struct row *first, const struct row *row) {
    const struct target *target = first->target;
    for (size_t i = 0; row->target == target && i < target->cell_count; i++) {
        if (!target->roles[i].is_key && !cell_equal(&first->cells[i], &row->cells[i])) {
            return false;
        }
    }
    return row->target == target && row->op == ROW_DELETE;
}

/* One statement deletes in the index's order and each row once, which foreign keys and triggers could tell. */
static size_t count_deletes(const struct session *session, struct row_list list) {
    const struct target *target = list.rows[0]->target;
    if (target->kind != TARGET_KEYED || target->table->has_foreign_keys || target->table->may_have_triggers) {
        return 1;
    }
    size_t count = 1;
    for (size_t bytes = row_request_bytes(list.rows[0]); count < list.count && count < MOST_KEYS; count++) {
        bytes += row_request_bytes(list.rows[count]);
        if (bytes > row_sender_statement_bytes(session) || !differ_only_in_key(list.rows[0], list.rows[count])) {
            break;
        }
    }
    return row_sender_statement_rows(count);
}

bool row_sender_delete(struct session *session, struct row_list *list, struct error *err) {
    const struct row *first = list->rows[0];
    const struct target *target = first->target;
    list->count = count_deletes(session, *list);
    start_delete(session, first);
    if (target->kind == TARGET_KEYLESS) {
        append_match(session, target, first->cells);
        return session_run(session, SESSION_OFTEN, err);
    }
    buffer_append_text(&session->sql, " WHERE (");
    for (size_t i = 0; i < list->count; i++) {
        if (target->key_count > 1) {
            buffer_append_text(&session->sql, i > 0 ? " OR " : "");
            append_key(session, target, list->rows[i]->cells);
        } else {
            sql_append(&session->sql, i > 0 ? "," : "%n IN (", target->columns[target->key[0]]->name);
            session_bind(session, &list->rows[i]->cells[target->key[0]]);
        }
    }
    buffer_append_text(&session->sql, target->key_count > 1 ? ")" : "))");
    append_version_test(session, target, first->cells);
    return session_run(session, SESSION_OFTEN, err);
}

static bool update_stored(struct session *session, const struct row *row, struct error *err) {
    const struct target *target = row->target;
    const struct cell *old = row->op == ROW_UPDATE ? row_old_cells(row) : row->cells;
    struct buffer *sql = session_start(session);
    sql_append(sql, "UPDATE %r SET ", target->table->quoted);
    size_t start = sql->length;
    for (size_t i = 0; i < target->cell_count; i++) {
        if (!row_assigns(row, i)) {
            continue;
        }
        sql_append(sql, sql->length > start ? ", %n = " : "%n = ", target->columns[i]->name);
        if (cell_is_given(&row->cells[i])) {
            session_bind(session, &row->cells[i]);
        } else {
            buffer_append_text(sql, "DEFAULT");
        }
    }
    if (sql->length == start) { /* A keyless update that changes none of these columns. */
        session->matched_rows = 1;
        return true;
    }
    if (target->kind == TARGET_KEYLESS) {
        append_match(session, target, old);
    } else {
        buffer_append_text(sql, " WHERE ");
        append_key(session, target, old);
        append_version_test(session, target, row->cells);
    }
    return session_run(session, SESSION_OFTEN, err);
}

/* After a versioned update matched nothing: matches the row if it is there, and so was newer. */
static bool find_stored(struct session *session, const struct row *row, struct error *err) {
    const char *name = row->target->columns[row->target->version]->name;
    sql_append(session_start(session), "UPDATE %r SET %n = %n WHERE ", row->target->table->quoted, name, name);
    append_key(session, row->target, row->cells);
    return session_run(session, SESSION_OFTEN, err);
}

static bool insert_one(struct session *session, const struct row *row, enum row_op op, struct error *err) {
    struct row fresh = {.target = row->target, .cells = row->cells, .record = row->record, .op = op};
    const struct row *rows[] = {&fresh};
    return row_check_complete(&fresh, err) && row_sender_insert(session, &(struct row_list){rows, 1}, err);
}

static bool patch(struct session *session, const struct row *row, struct error *err) {
    if (!update_stored(session, row, err)) {
        return false;
    }
    if (session->matched_rows == 0 && row->target->version != SIZE_MAX && !find_stored(session, row, err)) {
        return false;
    }
    return session->matched_rows > 0 ||
           insert_one(session, row, row->target->kind == TARGET_KEYLESS ? ROW_INSERT : ROW_PATCH, err);
}

/* Moving the row carries its unchanged values along. When a producer resends, the old key may be gone or the new one
 * taken; then the old row is removed and the new one patched. */
static bool move(struct session *session, const struct row *row, struct error *err) {
    const struct target *target = row->target;
    if (update_stored(session, row, err)) {
        if (session->matched_rows > 0) {
            return true;
        }
    } else if (err->kind == ERROR_BAD_RECORD && err->code == REFUSAL_DUPLICATE) {
        sql_append(session_start(session), "DELETE FROM %r WHERE ", target->table->quoted);
        append_key(session, target, row_old_cells(row));
        if (!session_run(session, SESSION_OFTEN, err)) {
            return false;
        }
    } else {
        return false;
    }
    struct row moved = {.target = target, .cells = row->cells, .record = row->record, .op = ROW_PATCH};
    return patch(session, &moved, err);
}

bool row_sender_update(struct session *session, const struct row *row, struct error *err) {
    bool changes_key = row->op == ROW_UPDATE && row->target->kind == TARGET_KEYED;
    return changes_key ? move(session, row, err) : patch(session, row, err);
}
