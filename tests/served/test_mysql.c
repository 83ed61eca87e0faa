/* The MySQL layer, and the store's SQL, against a real server. An end-to-end test starts one, and names a fresh
 * database in LOCKSTEP_TEST_URL. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/clock.h"
#include "mysql/load.h"
#include "store/tables.h"

#define TEXT(literal) {.kind = CELL_TEXT, .length = sizeof(literal) - 1, .bytes = (literal)}
#define INTEGER(number) {.kind = CELL_INTEGER, .integer = (number)}

static const uint16_t in_order[] = {0, 1, 2, 3, 4, 5};
static struct url *url;
static struct connection *session;
static struct error err;
static struct rows rows;

static void expect(bool ok) {
    if (!ok) {
        fail_msg("%s", err.message);
    }
}

static void expect_error(bool ok, enum error_kind kind) {
    if (ok || err.kind != kind) {
        fail_msg("expected an error of kind %d, but got: %s", kind, ok ? "none" : err.message);
    }
}

static struct connection *open_session(const atomic_bool *cancel) {
    struct connection *connection = connection_open(url, (struct connection_options){.cancel = cancel}, &err);
    expect(connection != NULL);
    return connection;
}

static void run(const char *sql) {
    expect(connection_execute(session, &err, "%r", sql));
}

static const char *ask(const char *sql) {
    expect(connection_query(session, &rows, &err, "%r", sql));
    return rows_text(&rows, 0, 0);
}

static struct statement *prepare(const char *sql) {
    struct statement *statement = statement_prepare(session, slice_of(sql), &err);
    expect(statement != NULL);
    return statement;
}

static bool execute(struct statement *statement, const struct cell *row) {
    struct statement_result result;
    return statement_execute(
        statement, (struct cell_rows){&row, 1, in_order, statement_parameter_count(statement), NULL}, &result, &err);
}

static struct table *load_table(const char *name) {
    struct table *table = table_load(session, NULL, name, &err);
    expect(table != NULL);
    return table;
}

static void text_stays_text(void **state) {
    (void)state;
    struct slice awkward = SLICE("'; \\' \" \0 \n % ` 茶🍵\\");
    char bytes[3000];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)(i * 7 + i / 256);
    }
    struct slice longer = {bytes, sizeof bytes};
    struct slice shorter = {bytes, 300};
    expect(connection_query(session, &rows, &err, "SELECT %t, %b, %b, %s, %d AS %n", awkward, longer, shorter, NULL,
                            INT64_MIN, "a`b"));
    assert_true(slice_equal(rows_value(&rows, 0, 0), awkward));
    assert_true(slice_equal(rows_value(&rows, 0, 1), longer));
    assert_true(slice_equal(rows_value(&rows, 0, 2), shorter));
    assert_null(rows_value(&rows, 0, 3).bytes);
    assert_true(rows_integer(&rows, 0, 4) == INT64_MIN);
    assert_false(connection_server(session)->is_proxied);
}

static void every_kind_of_cell_lands_even_as_types_change(void **state) {
    (void)state;
    run("CREATE TABLE kinds (i BIGINT, u BIGINT UNSIGNED, r DOUBLE, d DECIMAL(30,2), t LONGTEXT, b BLOB)");
    const struct cell nothing[6] = {{.kind = CELL_NULL}, {.kind = CELL_UNCHANGED}};
    const struct cell texts[] = {TEXT("1"), TEXT("2"), TEXT("3"), TEXT("4"), INTEGER(5), TEXT("")};
    const struct cell values[] = {INTEGER(INT64_MIN),
                                  {.kind = CELL_UNSIGNED, .natural = UINT64_MAX},
                                  {.kind = CELL_DOUBLE, .real = 0.1},
                                  {.kind = CELL_DECIMAL, .length = 23, .bytes = "98765432109876543210.12"},
                                  TEXT("茶🍵"),
                                  {.kind = CELL_BYTES, .length = 2, .bytes = "\xff"}};
    struct statement *insert = prepare("INSERT INTO kinds VALUES (?, ?, ?, ?, ?, ?)");
    expect(execute(insert, nothing) && execute(insert, values) && execute(insert, nothing) && execute(insert, values) &&
           execute(insert, texts));
#define VALUES "-9223372036854775808 18446744073709551615 0.1 98765432109876543210.12 茶🍵 FF00"
    assert_string_equal(ask("SELECT GROUP_CONCAT(CONCAT_WS(' ', i, u, r, d, t, HEX(b))) FROM kinds"),
                        "," VALUES ",," VALUES ",1 2 3 4.00 5 ");

    size_t limit = connection_server(session)->max_packet_bytes;
    char *letters = memset(memory_allocate(limit, 1), 'x', limit);
    const size_t lengths[] = {250, 251, 65535, 65536, limit < 1 << 25 ? limit - 64 : 1 << 24, limit};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct cell row[6] = {INTEGER((int64_t)lengths[i]), [4] = {CELL_TEXT, (uint32_t)lengths[i], .bytes = letters}};
        assert_int_equal(execute(insert, row), lengths[i] < limit);
    }
    expect_error(false, ERROR_BAD_RECORD);
    assert_string_equal(ask("SELECT COUNT(*) FROM kinds WHERE i > 1 AND i = LENGTH(t)"), "5");
    free(letters);
    statement_destroy(insert);
}

static void bulk_takes_defaults_and_mixed_types_all_or_nothing(void **state) {
    (void)state;
    if (!connection_server(session)->is_mariadb) {
        skip();
    }
    run("CREATE TABLE bulk (id INT PRIMARY KEY, v VARCHAR(9) DEFAULT 'default')");
    const struct cell cells[][2] = {{INTEGER(1), {.kind = CELL_ABSENT}},
                                    {INTEGER(2), INTEGER(7)},
                                    {INTEGER(3), TEXT("seven")},
                                    {INTEGER(4), {.kind = CELL_NULL}},
                                    {INTEGER(3), TEXT("again")}};
    const struct cell *list[] = {cells[0], cells[1], cells[2], cells[3], cells[4]};
    struct statement *insert = prepare("INSERT INTO bulk VALUES (?, ?)");
    struct statement_result result;
    run("BEGIN");
    expect_error(statement_execute_bulk(insert, (struct cell_rows){list, 5, in_order, 2, NULL}, &result, &err),
                 ERROR_BAD_RECORD);
    expect_error(statement_execute_bulk(insert, (struct cell_rows){list + 2, 3, in_order, 2, NULL}, &result, &err),
                 ERROR_BAD_RECORD);
    expect(statement_execute_bulk(insert, (struct cell_rows){list, 4, in_order, 2, NULL}, &result, &err));
    run("COMMIT");
    assert_int_equal(result.affected_rows, 4);
    assert_string_equal(ask("SELECT GROUP_CONCAT(IFNULL(v, '-') ORDER BY id) FROM bulk"), "default,7,seven,-");
    statement_destroy(insert);
}

static void a_call_leaves_the_session_in_step(void **state) {
    (void)state;
    run("CREATE PROCEDURE chatty (n INT) BEGIN SELECT 1, 2; SELECT n; "
        "IF n < 0 THEN SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 1213; END IF; END");
    struct statement *call = prepare("CALL chatty(?)");
    for (int round = 0; round < 2; round++) {
        expect(execute(call, (struct cell[]){INTEGER(1)}));
        expect_error(execute(call, (struct cell[]){INTEGER(-1)}), ERROR_BAD_RECORD);
    }
    statement_destroy(call);
    expect_error(connection_execute(session, &err, "CALL chatty(-1)"), ERROR_BAD_RECORD);
    assert_string_equal(ask("CALL chatty(5)"), "1");
    assert_string_equal(ask("SELECT 3"), "3");
}

static void only_a_rows_own_fault_makes_it_bad(void **state) {
    (void)state;
    static const struct {
        const char *sql;
        enum error_kind kind;
    } cases[] = {
        {"INSERT INTO strict VALUES (1, 'a', NULL)", ERROR_BAD_RECORD},
        {"INSERT INTO strict VALUES (2, NULL, NULL)", ERROR_BAD_RECORD},
        {"INSERT INTO strict VALUES (2, 'long', NULL)", ERROR_BAD_RECORD},
        {"INSERT INTO strict VALUES (2, '🍵', NULL)", ERROR_BAD_RECORD},
        {"INSERT INTO strict VALUES (999, 'a', NULL)", ERROR_BAD_RECORD},
        {"INSERT INTO strict VALUES (2, 'a', 9)", ERROR_BAD_RECORD},
        {"INSERT INTO ranged VALUES (50)", ERROR_BAD_RECORD},
        {"INSERT INTO strict (gone) VALUES (1)", ERROR_STALE},
        {"INSERT INTO nowhere VALUES (1)", ERROR_SETUP},
        {"INSERT INTO mysql.db (Db) VALUES ('x')", ERROR_SETUP},
        {"INSERT nonsense", ERROR_SETUP},
        {"ALTER TABLE strict MODIFY v INT", ERROR_SETUP},
        {"SET SESSION TRANSACTION READ ONLY", ERROR_NONE},
        {"DELETE FROM strict", ERROR_UNAVAILABLE},
        {"SET SESSION TRANSACTION READ WRITE", ERROR_NONE},
    };
    run("CREATE TABLE strict (id TINYINT PRIMARY KEY, v CHAR(2) CHARSET latin1 NOT NULL, up TINYINT, "
        "FOREIGN KEY (up) REFERENCES strict (id))");
    run("CREATE TABLE ranged (n INT) PARTITION BY RANGE (n) (PARTITION low VALUES LESS THAN (10))");
    run("INSERT INTO strict VALUES (1, 'a', NULL)");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        err = (struct error){0};
        connection_execute(session, &err, "%r", cases[i].sql);
        if (err.kind != cases[i].kind) {
            fail_msg("%s gave kind %d: %s", cases[i].sql, err.kind, err.message);
        }
    }
    run("UPDATE strict SET v = 'a'");
    assert_int_equal(connection_affected_rows(session), 1);
    expect_error(connection_execute(session, &err, "INSERT INTO `mysql`.`db` (Db) VALUES ('x')"), ERROR_SETUP);
    assert_non_null(strstr(err.message, "GRANT INSERT ON `mysql`.`db` TO '"));

    struct connection *other = open_session(NULL);
    expect(connection_execute(other, &err, "BEGIN") && connection_execute(other, &err, "DELETE FROM strict"));
    run("SET innodb_lock_wait_timeout = 1");
    expect_error(connection_execute(session, &err, "DELETE FROM strict"), ERROR_CONFLICT);
    connection_close(other);
}

static void waits_end_and_a_broken_session_stays_broken(void **state) {
    (void)state;
    atomic_bool cancel = false;
    struct connection *late = open_session(NULL);
    struct connection *cancelled = open_session(&cancel);
    struct connection *killed = open_session(NULL);
    struct statement *statement = statement_prepare(late, SLICE("DO SLEEP(100)"), &err);
    connection_set_deadline(late, clock_steady_ms() + 200);
    expect_error(execute(statement, NULL), ERROR_UNKNOWN);
    assert_non_null(strstr(err.message, "did not answer in time"));
    connection_set_deadline(late, 0);
    statement_destroy(statement);
    cancel = true;
    expect(connection_query(killed, &rows, &err, "SELECT CONNECTION_ID()"));
    expect(connection_execute(session, &err, "KILL %d", rows_integer(&rows, 0, 0)));
    struct connection *all[] = {late, cancelled, killed};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        expect_error(connection_execute(all[i], &err, "DO 1") && connection_execute(all[i], &err, "DO SLEEP(9)"),
                     ERROR_UNKNOWN);
        assert_true(connection_is_broken(all[i]));
        expect_error(connection_execute(all[i], &err, "DO 1"), ERROR_UNKNOWN);
        connection_close(all[i]);
    }
}

static void a_table_is_read_as_it_was_declared(void **state) {
    (void)state;
    run("CREATE TABLE `o``dd 表'` (id INT UNSIGNED AUTO_INCREMENT, `a b` DECIMAL(10,2) NOT NULL, "
        "e ENUM('it''s','a,b','c\\\\d','') NOT NULL DEFAULT 'a,b', j JSON, at DATETIME(3) DEFAULT CURRENT_TIMESTAMP(3) "
        "ON UPDATE CURRENT_TIMESTAMP(3), g INT AS (`a b` + 1), v VARCHAR(20) COMMENT ' CHECK ( AUTO_INCREMENT=', "
        "f FLOAT(7,3) DEFAULT -1.5, b BIT(9), UNIQUE KEY a (v(5)), PRIMARY KEY (id, `a b`))");
    struct table *table = load_table("o`dd 表'");
    const struct column *c = table->columns;
    assert_int_equal(table->column_count, 9);
    assert_true(table->is_transactional && !table->has_checks && !table->has_foreign_keys && !table->may_have_triggers);
    assert_true(c[0].is_unsigned && c[0].bits == 32 && c[0].is_auto_increment && c[0].has_default);
    assert_true(c[1].precision == 10 && c[1].scale == 2 && !c[1].has_default && !c[1].is_nullable);
    assert_true(c[2].label_count == 4 && c[2].has_default && !c[2].default_is_computed && c[2].labels[3].length == 0);
    assert_string_equal(c[2].labels[0].bytes, "it's");
    assert_string_equal(c[2].labels[2].bytes, "c\\d");
    assert_true(c[3].type == COLUMN_JSON && c[3].default_is_null);
    assert_true(c[4].scale == 3 && c[4].updates_itself && c[4].default_is_computed && !c[4].is_generated);
    assert_true(c[5].is_generated && c[6].max_characters == 20 && c[6].max_bytes == 80 && c[8].bits == 9);
    assert_true(c[7].precision == 7 && c[7].scale == 3 && !c[7].default_is_null && !c[7].default_is_computed);
    assert_true(table->key_count == 2 && table->keys[0].is_primary && table->keys[0].columns[1] == 1);
    assert_true(!table->keys[0].is_partial && table->keys[1].is_partial);
    assert_ptr_equal(table_column(table, SLICE("A B")), &c[1]);
    expect(connection_execute(session, &err, "INSERT INTO %r (`a b`) VALUES (1)", table->quoted));
    expect(table_verify(session, table, &err));
    expect(connection_execute(session, &err, "ALTER TABLE %r MODIFY v VARCHAR(21)", table->quoted));
    expect_error(table_verify(session, table, &err), ERROR_STALE);
    expect(connection_execute(session, &err, "DROP TABLE %r", table->quoted));
    expect_error(table_verify(session, table, &err), ERROR_STALE);
    expect_error(table_load(session, NULL, table->name, &err) != NULL, ERROR_SETUP);
    assert_int_equal(err.code, TABLE_MISSING);
    table_destroy(table);
}

static void engines_views_children_and_triggers_are_noticed(void **state) {
    (void)state;
    run("CREATE TABLE parent (id INT PRIMARY KEY)");
    run("CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES parent (id))");
    run("CREATE TABLE loose (id INT) ENGINE = MyISAM");
    run("CREATE VIEW seen AS SELECT id FROM parent");
    struct table *tables[] = {load_table("parent"), load_table("child"), load_table("loose"), load_table("seen")};
    assert_true(tables[0]->has_foreign_keys && tables[1]->has_foreign_keys && !tables[2]->has_foreign_keys);
    assert_false(tables[2]->is_transactional);
    assert_true(tables[3]->is_view && tables[3]->column_count == 1 && tables[3]->may_have_triggers);
    expect(table_verify(session, tables[3], &err));
    run("ALTER VIEW seen AS SELECT id AS other FROM parent");
    expect_error(table_verify(session, tables[3], &err), ERROR_STALE);
    expect(table_verify(session, tables[0], &err));
    run("CREATE TRIGGER watch BEFORE INSERT ON parent FOR EACH ROW SET @seen = 1");
    expect_error(table_verify(session, tables[0], &err), ERROR_STALE);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        table_destroy(tables[i]);
    }
}

static void a_load_is_exact_or_says_that_it_is_not(void **state) {
    (void)state;
    run("CREATE TABLE loaded (id BIGINT PRIMARY KEY, v VARCHAR(12), r DOUBLE)");
    struct table *table = load_table("loaded");
    const struct cell cells[][3] = {
        {INTEGER(INT64_MIN), TEXT("\t\n\\N\0\r\"🍵"), {.kind = CELL_DOUBLE, .real = 0.1}},
        {INTEGER(2), TEXT("NULL"), {.kind = CELL_NULL}},
        {INTEGER(2), TEXT("duplicate"), {.kind = CELL_NULL}},
        {INTEGER(3), TEXT("rather too long"), {.kind = CELL_NULL}},
        {INTEGER(4), TEXT("absent"), {.kind = CELL_ABSENT}},
    };
    const struct cell *list[] = {cells[0], cells[1], cells[2], cells[3], cells[4]};
    struct load_result result;
    expect(load_execute(session, table, in_order, (struct cell_rows){list, 2, in_order, 3, NULL}, &result, &err));
    assert_true(result.is_exact);
    assert_string_equal(ask("SELECT GROUP_CONCAT(CONCAT_WS(' ', id, HEX(v), r) ORDER BY id) FROM loaded"),
                        "-9223372036854775808 090A5C4E000D22F09F8DB5 0.1,2 4E554C4C");
    for (size_t i = 2; i < COUNT_OF(list); i++) {
        expect(
            load_execute(session, table, in_order, (struct cell_rows){list + i, 1, in_order, 3, NULL}, &result, &err));
        assert_false(result.is_exact);
    }
    table_destroy(table);
}

/* Numbers on both sides of each power of ten, and texts with a byte to escape at each place. */
static void a_load_spells_every_length_rightly(void **state) {
    (void)state;
    enum {
        LONGEST = 40,
        COUNT = LONGEST * LONGEST
    };
    static char texts[COUNT][LONGEST];
    static struct cell cells[COUNT][3];
    static const struct cell *list[COUNT];
    uint64_t power = 1;
    for (size_t i = 0; i < COUNT; i++, power = i % 20 == 0 ? 1 : power * 10) {
        memset(texts[i], 'n', LONGEST);
        texts[i][i % LONGEST] = "\t\n\\\0\1"[i / 7 % 5];
        cells[i][0] = (struct cell){.kind = CELL_UNSIGNED, .natural = i};
        cells[i][1] = (struct cell){.kind = CELL_UNSIGNED, .natural = power + i / 20 - 2};
        cells[i][2] = (struct cell){.kind = CELL_TEXT, .length = (uint32_t)(i / LONGEST), .bytes = texts[i]};
        list[i] = cells[i];
    }
    run("CREATE TABLE spelled (id INT PRIMARY KEY, n BIGINT UNSIGNED, v VARCHAR(40))");
    struct table *table = load_table("spelled");
    struct load_result result;
    expect(load_execute(session, table, in_order, (struct cell_rows){list, COUNT, in_order, 3, NULL}, &result, &err));
    assert_true(result.is_exact);
    ask("SELECT n, v, LENGTH(v) FROM spelled ORDER BY id");
    for (size_t i = 0; i < COUNT; i++) {
        assert_true(strtoull(rows_text(&rows, i, 0), NULL, 10) == cells[i][1].natural);
        assert_int_equal(rows_integer(&rows, i, 2), cells[i][2].length);
        assert_memory_equal(rows_text(&rows, i, 1), texts[i], cells[i][2].length);
    }
    table_destroy(table);
}

static void no_local_file_is_ever_sent(void **state) {
    (void)state;
    run("CREATE TABLE stolen (line TEXT)");
    struct connection *asker = open_session(NULL);
    assert_false(connection_execute(asker, &err, "LOAD DATA LOCAL INFILE %s INTO TABLE stolen", __FILE__));
    assert_non_null(strstr(err.message, "none is ever sent"));
    connection_close(asker);
    assert_string_equal(ask("SELECT COUNT(*) FROM stolen"), "0");
}

static void a_transaction_that_the_server_has_ended_is_noticed(void **state) {
    (void)state;
    run("CREATE PROCEDURE refuse(ends BOOL) BEGIN IF ends THEN ROLLBACK; END IF; SIGNAL SQLSTATE '45000'; END");
    run("CREATE PROCEDURE finish() COMMIT");
    run("BEGIN");
    expect_error(connection_execute(session, &err, "CALL refuse(FALSE)"), ERROR_BAD_RECORD);
    expect(connection_require_transaction(session, &err));
    expect_error(connection_execute(session, &err, "CALL refuse(TRUE)"), ERROR_CONFLICT);

    run("BEGIN");
    run("CALL finish()");
    struct store store = store_at(session, url->database, "job");
    expect_error(store.base.calls->commit(&store.base, &err), ERROR_DECISION);
}

static void the_store_moves_no_offset_back(void **state) {
    (void)state;
    struct store store = store_at(session, url->database, "job");
    const struct checkpoint_store_calls *calls = store.base.calls;
    struct term term = {.id = {"1"}};
    struct position at[] = {
        {.topic = "t", .next_offset = 5}, {.topic = "t", .next_offset = 4}, {.topic = "t", .next_offset = 6}};
    struct positions stored = {&at[0], 1, 1, false};
    expect(store_create_tables(&store, &err) && store_add_offsets(&store, &stored, &err) &&
           calls->open_term(&store.base, &term, &err) &&
           calls->claim(&store.base, term.id, (struct term_id){""}, &stored, &err));
    expect_error(calls->advance(&store.base, term.id, &stored, &(struct positions){&at[1], 1, 1, false}, &err),
                 ERROR_FENCED);
    expect(calls->advance(&store.base, term.id, &stored, &(struct positions){&at[2], 1, 1, false}, &err));
    assert_string_equal(ask("SELECT next_offset FROM lockstep_offsets"), "6");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(every_kind_of_cell_lands_even_as_types_change),
        cmocka_unit_test(bulk_takes_defaults_and_mixed_types_all_or_nothing),
        cmocka_unit_test(a_call_leaves_the_session_in_step),
        cmocka_unit_test(only_a_rows_own_fault_makes_it_bad),
        cmocka_unit_test(waits_end_and_a_broken_session_stays_broken),
        cmocka_unit_test(a_table_is_read_as_it_was_declared),
        cmocka_unit_test(engines_views_children_and_triggers_are_noticed),
        cmocka_unit_test(a_load_is_exact_or_says_that_it_is_not),
        cmocka_unit_test(a_load_spells_every_length_rightly),
        cmocka_unit_test(no_local_file_is_ever_sent),
        cmocka_unit_test(a_transaction_that_the_server_has_ended_is_noticed),
        cmocka_unit_test(the_store_moves_no_offset_back),
    };
    struct server_settings settings = {.url = getenv("LOCKSTEP_TEST_URL")};
    if (settings.url == NULL) {
        puts("set LOCKSTEP_TEST_URL to an empty database");
        return 1;
    }
    url = url_parse(&settings, &err);
    session = url != NULL ? connection_open(url, (struct connection_options){0}, &err) : NULL;
    int failures = 1;
    if (session != NULL) {
        failures = cmocka_run_group_tests(tests, NULL, NULL);
    } else {
        puts(err.message);
    }
    rows_release(&rows);
    connection_close(session);
    url_destroy(url);
    return failures;
}
