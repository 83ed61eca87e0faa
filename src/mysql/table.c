/* Loads a table's definition, and notices when it changes.
 *
 * The fingerprint is taken before and after reading information_schema, and the reading counts only if the two agree.
 * Names are always sent as quoted text, so any name works. */
#include "mysql/table.h"

#include <ctype.h>
#include <mysqld_error.h>
#include <stdlib.h>

#include "mysql/column.h"

enum {
    MOST_ATTEMPTS = 5,
    FIRST_MYSQL_WITH_DICTIONARY = 80000
};

/* The text that a fingerprint is taken of. */
struct definition {
    struct buffer text;
    struct buffer keywords; /* The same without names, strings and comments. */
};

static void definition_release(struct definition *definition) {
    buffer_release(&definition->text);
    buffer_release(&definition->keywords);
}

/* Leaves out the AUTO_INCREMENT counter, which moves with every row. */
static void add_create_statement(struct definition *definition, const char *sql) {
    static const char counter[] = " AUTO_INCREMENT=";
    char quote = '\0';
    while (*sql != '\0') {
        if (quote == '\0' && strncmp(sql, counter, sizeof counter - 1) == 0) {
            for (sql += sizeof counter - 1; isdigit((unsigned char)*sql); sql++) {
            }
            continue;
        }
        size_t length = quote == '\'' && sql[0] == '\\' && sql[1] != '\0' ? 2 : 1;
        if (quote != '\0') {
            quote = *sql == quote ? '\0' : quote;
        } else if (*sql == '\'' || *sql == '`') {
            quote = *sql;
        } else {
            buffer_append_byte(&definition->keywords, *sql);
        }
        buffer_append(&definition->text, (struct slice){sql, length});
        sql += length;
    }
}

/* Showing a view's definition takes more privileges than writing to it, so its columns stand in. */
static bool read_definition(struct connection *connection, const struct table *table, struct definition *definition,
                            struct error *err) {
    struct rows rows = {0};
    bool ok = table->is_view ? connection_query(connection, &rows, err,
                                                "SELECT " COLUMN_FIELDS " FROM information_schema.COLUMNS WHERE "
                                                "TABLE_SCHEMA = %s AND TABLE_NAME = %s ORDER BY ORDINAL_POSITION",
                                                table->database, table->name)
                             : connection_query(connection, &rows, err, "SHOW CREATE TABLE %r", table->quoted);
    if (ok && table->is_view) {
        for (size_t i = 0; i < rows.row_count * rows.column_count; i++) {
            sql_append(&definition->text, "%t,", rows.values[i]);
        }
    } else if (ok && rows.row_count == 1) {
        add_create_statement(definition, rows_text(&rows, 0, 1));
    }
    rows_release(&rows);
    return ok;
}

bool table_is_missing(const struct error *err) {
    return err->code == ER_NO_SUCH_TABLE || err->code == ER_BAD_DB_ERROR;
}

static bool check_fingerprint(struct connection *connection, const struct table *table, struct error *err) {
    struct definition definition = {0};
    bool ok = read_definition(connection, table, &definition, err);
    if (ok ? slice_hash(buffer_slice(&definition.text)) != table->fingerprint : table_is_missing(err)) {
        ok = error_set(err, ERROR_STALE, "table %s.%s has changed", table->database, table->name);
    }
    definition_release(&definition);
    return ok;
}

/* A table that information_schema does not show is left for SHOW CREATE TABLE to explain. */
static bool read_engine(struct connection *connection, struct table *table, struct rows *rows, struct error *err) {
    if (!connection_query(connection, rows, err,
                          "SELECT TABLE_TYPE = 'VIEW', ENGINE, ENGINE IN (SELECT e.ENGINE FROM "
                          "information_schema.ENGINES e WHERE e.TRANSACTIONS = 'YES') FROM information_schema.TABLES "
                          "WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s",
                          table->database, table->name)) {
        return false;
    }
    bool is_shown = rows->row_count > 0;
    table->is_view = is_shown && rows_integer(rows, 0, 0) != 0;
    table->engine = arena_copy_text(&table->arena, is_shown ? rows_text(rows, 0, 1) : "");
    table->is_transactional = table->is_view || (is_shown && rows_integer(rows, 0, 2) != 0);
    return true;
}

static bool has_dictionary(const struct table *table) {
    return !table->server.is_mariadb && table->server.version >= FIRST_MYSQL_WITH_DICTIONARY;
}

static bool is_checked_as_json(const struct column *column, const struct definition *definition) {
    struct buffer check = {0};
    sql_append(&check, "CHECK (json_valid(%n))", column->name);
    bool found = strstr(buffer_text(&definition->text), check.bytes) != NULL;
    buffer_release(&check);
    return found;
}

static bool read_columns(struct connection *connection, struct table *table, const struct definition *definition,
                         struct rows *rows, struct error *err) {
    if (!connection_query(connection, rows, err,
                          "SELECT " COLUMN_FIELDS ", %r FROM information_schema.COLUMNS "
                          "WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s ORDER BY ORDINAL_POSITION",
                          has_dictionary(table) ? "SRS_ID" : "NULL", table->database, table->name)) {
        return false;
    }
    table->column_count = rows->row_count;
    table->columns = arena_zeroed(&table->arena, rows->row_count + 1, sizeof *table->columns);
    for (size_t row = 0; row < rows->row_count; row++) {
        struct column *column = &table->columns[row];
        *column = column_read(&table->arena, rows, row, table->server.is_mariadb);
        column->default_is_null &= !table->is_view;
        if (table->server.is_mariadb && column->type == COLUMN_TEXT && is_checked_as_json(column, definition)) {
            column->type = COLUMN_JSON;
        }
    }
    return true;
}

static bool read_keys(struct connection *connection, struct table *table, struct rows *rows, struct error *err) {
    if (!connection_query(connection, rows, err,
                          "SELECT INDEX_NAME, COLUMN_NAME, SUB_PART FROM information_schema.STATISTICS "
                          "WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s AND NON_UNIQUE = 0 "
                          "ORDER BY INDEX_NAME <> 'PRIMARY', CAST(INDEX_NAME AS BINARY), SEQ_IN_INDEX",
                          table->database, table->name)) {
        return false;
    }
    table->keys = arena_zeroed(&table->arena, rows->row_count + 1, sizeof *table->keys);
    uint16_t *next_column = arena_zeroed(&table->arena, rows->row_count + 1, sizeof *next_column);
    struct unique_key *key = NULL;
    for (size_t row = 0; row < rows->row_count; row++) {
        const char *name = rows_text(rows, row, 0);
        if (key == NULL || strcmp(key->name, name) != 0) {
            key = &table->keys[table->key_count++];
            key->name = arena_copy_text(&table->arena, name);
            key->is_primary = strcmp(name, "PRIMARY") == 0;
            key->columns = next_column;
        }
        const struct column *column = table_column(table, rows_value(rows, row, 1));
        if (column != NULL) {
            *next_column++ = (uint16_t)(column - table->columns);
            key->column_count++;
        }
        key->is_partial |= column == NULL || rows_value(rows, row, 2).bytes != NULL;
    }
    return true;
}

#define TRIGGER_EXISTS                                                                                                 \
    "EXISTS (SELECT 1 FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = %s AND EVENT_OBJECT_TABLE = %s)"

/* Triggers are hidden from a login without the TRIGGER privilege, so seeing none is proof only with it. */
static bool read_triggers(struct connection *connection, struct table *table, struct rows *rows, struct error *err) {
    const char *account = connection_account(connection);
    const char *database = table->database;
    if (!connection_query(connection, rows, err,
                          "SELECT " TRIGGER_EXISTS ", EXISTS (SELECT 1 FROM information_schema.USER_PRIVILEGES WHERE "
                          "PRIVILEGE_TYPE = 'TRIGGER' AND GRANTEE = %s /*!80016 AND NOT @@partial_revokes */) "
                          "OR EXISTS (SELECT 1 FROM information_schema.SCHEMA_PRIVILEGES WHERE "
                          "PRIVILEGE_TYPE = 'TRIGGER' AND GRANTEE = %s AND CAST(%s AS BINARY) LIKE TABLE_SCHEMA) "
                          "OR EXISTS (SELECT 1 FROM information_schema.TABLE_PRIVILEGES WHERE "
                          "PRIVILEGE_TYPE = 'TRIGGER' AND GRANTEE = %s AND TABLE_SCHEMA = CAST(%s AS BINARY) "
                          "AND TABLE_NAME = CAST(%s AS BINARY))",
                          database, table->name, account, account, database, account, database, table->name)) {
        return false;
    }
    table->may_have_triggers |= rows_integer(rows, 0, 0) != 0 || rows_integer(rows, 0, 1) == 0;
    return true;
}

/* Without MySQL 8's dictionary the server opens every table that it searches, so only this database is searched. */
static bool read_children(struct connection *connection, struct table *table, struct rows *rows, struct error *err) {
    if (!connection_query(connection, rows, err,
                          "SELECT 1 FROM information_schema.KEY_COLUMN_USAGE WHERE %r = %s "
                          "AND REFERENCED_TABLE_NAME = %s LIMIT 1",
                          has_dictionary(table) ? "REFERENCED_TABLE_SCHEMA" : "TABLE_SCHEMA", table->database,
                          table->name)) {
        return false;
    }
    table->has_foreign_keys |= rows->row_count > 0;
    return true;
}

static bool has_own_check(const char *keywords) {
    for (const char *check = keywords; (check = strstr(check, " CHECK (")) != NULL; check++) {
        if (!slice_starts_with(slice_of(check), SLICE(" CHECK (json_valid())"))) {
            return true;
        }
    }
    return false;
}

bool column_may_hide_labels(const struct column *column) {
    return column->label_count > 0 && column->charset != NULL && strcmp(column->charset, "utf8mb4") == 0 &&
           strchr(column->type_text, '?') != NULL;
}

static bool read_constraints(struct connection *connection, struct table *table, const struct definition *definition,
                             struct rows *rows, struct error *err) {
    const char *keywords = buffer_text(&definition->keywords);
    table->has_checks = table->is_view || has_own_check(keywords);
    for (size_t i = 0; i < table->column_count; i++) {
        table->has_checks |= column_may_hide_labels(&table->columns[i]);
    }
    table->has_foreign_keys = table->is_view || strstr(keywords, " FOREIGN KEY (") != NULL;
    table->may_have_triggers = table->is_view || strstr(keywords, " WITH SYSTEM VERSIONING") != NULL;
    return table->is_view || (read_keys(connection, table, rows, err) && read_triggers(connection, table, rows, err) &&
                              read_children(connection, table, rows, err));
}

/* The engine is read twice: first to know what to take the fingerprint of, then under its protection. */
static bool read_table(struct connection *connection, struct table *table, struct error *err) {
    struct rows rows = {0};
    struct definition definition = {0};
    bool ok = read_engine(connection, table, &rows, err) && read_definition(connection, table, &definition, err) &&
              read_engine(connection, table, &rows, err) && read_columns(connection, table, &definition, &rows, err) &&
              read_constraints(connection, table, &definition, &rows, err);
    table->fingerprint = slice_hash(buffer_slice(&definition.text));
    definition_release(&definition);
    rows_release(&rows);
    if (!ok || !check_fingerprint(connection, table, err)) {
        return false;
    }
    return table->column_count > 0 ||
           error_set(err, ERROR_SETUP, "the server shows no columns of %s.%s. If it is a view, check its tables",
                     table->database, table->name);
}

struct table *table_named(const struct server_facts *server, const char *database, const char *name) {
    struct table *table = memory_allocate(1, sizeof *table);
    struct buffer quoted = {0};
    sql_append(&quoted, "%n.%n", database, name);
    table->database = arena_copy_text(&table->arena, database);
    table->name = arena_copy_text(&table->arena, name);
    table->quoted = arena_copy_text(&table->arena, quoted.bytes);
    table->server = *server;
    buffer_release(&quoted);
    return table;
}

struct table *table_load(struct connection *connection, const char *database, const char *name, struct error *err) {
    database = database != NULL ? database : connection_url(connection)->database;
    if (database == NULL) {
        error_fill(err, ERROR_SETUP, "table %s is in no database. End the url with /DATABASE", name);
        return NULL;
    }
    for (int attempt = 1;; attempt++) {
        struct table *table = table_named(connection_server(connection), database, name);
        if (read_table(connection, table, err)) {
            return table;
        }
        table_destroy(table);
        if (err->kind != ERROR_STALE || attempt == MOST_ATTEMPTS) {
            break;
        }
    }
    if (table_is_missing(err)) {
        error_fill(err, ERROR_SETUP, "table %s.%s does not exist at %s. Create it, or correct its name", database, name,
                   connection_address(connection));
        err->code = TABLE_MISSING;
    }
    return NULL;
}

void table_destroy(struct table *table) {
    if (table != NULL) {
        arena_release(&table->arena);
        free(table);
    }
}

bool table_verify(struct connection *connection, const struct table *table, struct error *err) {
    if (!check_fingerprint(connection, table, err)) {
        return false;
    }
    if (table->may_have_triggers || table->key_count == 0) { /* Only writes by key are merged, which a trigger sees. */
        return true;
    }
    bool has_trigger = false;
    return connection_query_truth(connection, &has_trigger, err, "SELECT " TRIGGER_EXISTS, table->database,
                                  table->name) &&
           (!has_trigger ||
            error_set(err, ERROR_STALE, "table %s.%s has gained a trigger", table->database, table->name));
}

bool table_takes_raw_text(const struct table *table, const struct column *column) {
    return column_holds_text(column) && !table->is_view && column->charset != NULL &&
           strcmp(column->charset, "utf8mb4") == 0;
}

const struct column *table_column(const struct table *table, struct slice name) {
    for (size_t i = 0; i < table->column_count; i++) {
        if (slice_equal_fold(slice_of(table->columns[i].name), name)) {
            return &table->columns[i];
        }
    }
    return NULL;
}
