/* Queries get the steps that they need and no others, their state keeps its name, and their mistakes are told. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "plan/job_file.h"
#include "plan/plan.h"

#define TOPIC " WITH ('properties.bootstrap.servers'='127.0.0.1:1', "
#define KAFKA TOPIC "'connector'='kafka', 'scan.startup.mode'='earliest-offset', "
#define JDBC " WITH ('connector'='jdbc', 'url'='jdbc:mysql://127.0.0.1:1/shop?user=u', "

static const char TABLES[] =
    "CREATE TABLE sales (id BIGINT, shop INT, item STRING, n BIGINT, tags ARRAY<STRING>, who ROW<town STRING>, "
    "t TIMESTAMP(3), p AS PROCTIME(), WATERMARK FOR t AS t - INTERVAL '5' SECOND)" KAFKA
    "'topic'='sales', 'format'='json');\n"
    "CREATE TABLE pays (id BIGINT, n BIGINT, t TIMESTAMP(3), WATERMARK FOR t AS t)" KAFKA
    "'topic'='pays', 'format'='json');\n"
    "CREATE TABLE stock (id BIGINT, shop INT, n BIGINT, t TIMESTAMP(3), p AS PROCTIME(), WATERMARK FOR t AS t, "
    "PRIMARY KEY (id) NOT ENFORCED)" KAFKA "'topic'='stock', 'format'='debezium-json');\n"
    "CREATE TABLE loose (id BIGINT, n BIGINT)" KAFKA "'topic'='loose', 'format'='canal-json');\n"
    "CREATE TABLE latest (id BIGINT, n BIGINT, PRIMARY KEY (id) NOT ENFORCED)" TOPIC
    "'connector'='upsert-kafka', 'topic'='latest', 'key.format'='json', 'value.format'='json');\n"
    "CREATE TABLE shops (shop INT, size BIGINT, name STRING, PRIMARY KEY (shop) NOT ENFORCED)" JDBC
    "'table-name'='shops');\n"
    "CREATE TABLE result_rows (k BIGINT, v BIGINT, PRIMARY KEY (k) NOT ENFORCED)" JDBC "'table-name'='result_rows');\n";

#define TUMBLED(table) "TABLE(TUMBLE(TABLE " table ", DESCRIPTOR(t), INTERVAL '1' MINUTE))"

static struct buffer outcome;

/* NULL, with the first problem in `outcome`, if the script is refused. */
static struct job *load(const char *before, const char *query) {
    struct buffer text = {0};
    buffer_format(&text, "%s%sINSERT INTO result_rows %s", TABLES, before, query);
    struct problems problems = {.path = "job.sql"};
    struct job *job = job_file_parse_script(buffer_slice(&text), &problems);
    assert_int_equal(job == NULL, problems.count > 0);
    buffer_truncate(&outcome, 0);
    buffer_append_text(&outcome, job == NULL ? problems.items[0].message : "");
    problems_release(&problems);
    buffer_release(&text);
    return job;
}

/* The steps that are not scans, calcs or sinks. A + marks state that grows for ever. */
static const char *outline(const char *before, const char *query) {
    struct job *job = load(before, query);
    for (size_t index = 0; job != NULL && index < job->plan->step_count; index++) {
        const struct step *step = job->plan->steps[index];
        if (step->kind != STEP_SCAN && step->kind != STEP_CALC && step->kind != STEP_SINK) {
            buffer_format(&outcome, "%s%s%s", outcome.length > 0 ? ", " : "", step_name(step),
                          step_grows_for_ever(step) ? "+" : "");
        }
    }
    if (job != NULL) {
        struct buffer explained = {0};
        plan_explain(job->plan, &explained);
        assert_non_null(strstr(buffer_text(&explained), "sink"));
        buffer_release(&explained);
    }
    job_destroy(job);
    return buffer_text(&outcome);
}

static void queries_get_their_steps(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"SELECT id, n FROM sales WHERE town = 'Ayr' ORDER BY n", ""},
        {"SELECT id, n FROM sales ORDER BY t", "over"},
        {"SELECT id, n FROM sales UNION SELECT id, 1 FROM pays", "union, aggregate+, materialize+"},
        {"SELECT id, n FROM sales EXCEPT SELECT id, n FROM pays", "aggregate+, join+, materialize+"},
        {"SELECT id, CHAR_LENGTH(tag) FROM sales, UNNEST(tags) AS tag", "unnest"},
        {"SELECT id, w FROM sales JOIN (VALUES (1, 10), (2, 20)) AS v (shop, w) USING (shop)", "unnest"},

        {"SELECT shop, SUM(n) FROM sales GROUP BY shop", "aggregate+"},
        {"SELECT shop + 1 AS s, SUM(n) AS total FROM sales GROUP BY s HAVING total > 1", "aggregate+"},
        {"SELECT shop, SUM(n) FROM sales GROUP BY shop, item", "aggregate+, materialize+"},
        {"SELECT /*+ STATE_TTL('sales' = '1d') */ shop, SUM(n) FROM sales GROUP BY shop", "aggregate"},
        {"SELECT /*+ STATE_TTL('s' = '1d', 'y' = '1d') */ shop, SUM(y.n) FROM sales s JOIN pays y USING (id) GROUP BY "
         "shop",
         "join, aggregate+"},
        {"SELECT GROUPING(shop), SUM(n) FROM sales GROUP BY ROLLUP (shop, item)", "unnest, aggregate+, materialize+"},
        {"SELECT shop, COUNT(*) FROM sales GROUP BY shop, TUMBLE(p, INTERVAL '1' MINUTE)", "window aggregate"},
        {"SELECT shop, COUNT(*) FROM " TUMBLED(
             "sales") " WHERE n > 0 GROUP BY window_time, window_end, shop, window_start",
         "window aggregate"},
        {"SELECT shop, COUNT(window_end) FROM " TUMBLED("sales") " GROUP BY window_end, shop, window_start",
         "window, window aggregate"},
        {"SELECT shop, COUNT(*) FROM " TUMBLED("sales") " GROUP BY shop, window_end",
         "window, aggregate+, materialize+"},

        {"SELECT id, n FROM sales QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY p) = 1", "deduplicate+"},
        {"SELECT r, id FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY n DESC) r FROM sales) WHERE 3 >= r", "top-n"},
        {"SELECT id, n FROM " TUMBLED(
             "sales") " QUALIFY ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY n) < 3",
         "window, window top-n"},
        {"SELECT id, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY t) FROM sales", "over+"},
        {"SELECT SUM(n) OVER w, COUNT(*) OVER w FROM sales WINDOW w AS (ORDER BY t RANGE INTERVAL '1' HOUR PRECEDING)",
         "over"},

        {"SELECT s.id, y.n FROM sales s, pays y WHERE s.id = y.id", "join+"},
        {"SELECT s.id, y.n FROM sales s, pays y WHERE s.id = y.id AND y.t > s.t", "join+"},
        {"SELECT s.id, y.n FROM sales s LEFT JOIN pays y ON s.id = y.id AND y.t BETWEEN s.t AND TIMESTAMPADD(HOUR, 1, "
         "s.t)",
         "interval join"},
        {"SELECT s.id, y.n FROM " TUMBLED("sales") " s JOIN " TUMBLED("pays") " y USING (window_start, window_end)",
         "window, window, window join"},
        {"SELECT s.id, k.n FROM sales s JOIN stock FOR SYSTEM_TIME AS OF s.t k ON k.id = s.id", "temporal join+"},
        {"SELECT id, n FROM sales s WHERE NOT EXISTS (SELECT 1 FROM pays WHERE pays.id = s.id)", "join+, materialize+"},
        {"SELECT s.id, m FROM sales s, LATERAL (SELECT n + 1 AS m FROM pays WHERE pays.id = s.id) y", "join+"},
        {"SELECT id, m FROM sales s LEFT JOIN LATERAL (SELECT size m FROM shops WHERE shop = s.shop) ON TRUE",
         "lookup"},
        {"SELECT id, n FROM sales WHERE CAST(t AS TIMESTAMP(0) WITHOUT TIME ZONE) = t", ""},
        {"SELECT id, n FROM sales WHERE n > (SELECT AVG(n) FROM pays)", "aggregate, join+, materialize+"},

        {"SELECT id, size FROM sales s JOIN shops FOR SYSTEM_TIME AS OF s.p h ON h.shop = s.shop", "lookup"},
        {"SELECT id, size FROM shops RIGHT JOIN sales USING (shop)", "lookup"},
        {"SELECT id, n FROM sales WHERE shop IN (SELECT shop FROM shops WHERE size > 1)", "lookup"},

        /* A change stream needs no state on its way to a table with its key. */
        {"SELECT id, n FROM stock WHERE n > 0", ""},
        {"SELECT id, size FROM stock s JOIN shops FOR SYSTEM_TIME AS OF s.p h ON h.shop = s.shop", "lookup"},
        {"SELECT id, n + 1 FROM latest", ""},
        {"SELECT id, n FROM latest WHERE n > 0", "normalize+"},
        {"SELECT id, n FROM stock WHERE t > LOCALTIMESTAMP", "normalize+"},
        {"SELECT shop, n FROM stock", "normalize+, materialize+"},
        {"SELECT id, n FROM loose", "normalize+, materialize+"},
        {"SELECT shop, SUM(n) FROM stock GROUP BY shop", "normalize+, aggregate+"},
        /* What was looked up or drawn for a row is remembered, so that it is what a delete takes from the total. */
        {"SELECT size, SUM(n) FROM stock s JOIN shops FOR SYSTEM_TIME AS OF s.p h ON h.shop = s.shop GROUP BY size",
         "lookup, normalize+, aggregate+"},
        {"SELECT shop, SUM(RAND_INTEGER(9)) FROM stock GROUP BY shop", "normalize+, aggregate+"},
        {"SELECT id, SUM(RAND_INTEGER(9)) FROM loose GROUP BY id", "normalize+, recall+, aggregate+"},
        {"SELECT id, SUM(n) FROM (SELECT *, RAND() AS unread FROM loose) GROUP BY id", "normalize+, aggregate+"},
        {"SELECT h.shop, SUM(n) FROM stock s JOIN shops h ON h.size = s.n GROUP BY h.shop",
         "normalize+, lookup, recall+, aggregate+"},
        {"SELECT id, n FROM stock WHERE shop IN (SELECT shop FROM shops)", "normalize+, lookup, recall+"},
    };
    size_t wrong = 0;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        if (strcmp(outline("", cases[index][0]), cases[index][1]) != 0) {
            print_error("%s\n  gave %s\n", cases[index][0], buffer_text(&outcome));
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
    assert_string_equal(
        outline(
            "CREATE VIEW v AS SELECT shop, SUM(n) n FROM sales GROUP BY shop; INSERT INTO result_rows SELECT * FROM v;",
            "SELECT shop, n + 1 FROM v"),
        "aggregate+");
}

static void mistakes_are_told_with_a_fix(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"SELECT id, shopp FROM sales", "Did you mean `shop`?"},
        {"SELECT ID, n FROM sales", "The case of letters matters"},
        {"SELECT x.id, n FROM sales s", "Did you mean `s`?"},
        {"SELECT id, 1 FROM sales, pays", "more than one column has this name"},
        {"SELECT /*+ STATE_TTL('sale' = '1d') */ shop, SUM(n) FROM sales GROUP BY shop", "Did you mean `sales`?"},
        {"SELECT shop, SUM(n) FROM sales GROUP BY 1", "no column's number"},
        {"SELECT id, LEAD(n) OVER (ORDER BY t) FROM sales", "Use LAG"},
        {"SELECT id, HOUR(TO_TIMESTAMP(n)) FROM sales", "TO_TIMESTAMP_LTZ(number, 3)"},
        {"SELECT s.id, m FROM sales s, LATERAL (SELECT n m FROM pays WHERE id = s.id ORDER BY n LIMIT 1)",
         "ROW_NUMBER"},
        {"SELECT s.id, m FROM sales s, LATERAL (SELECT DISTINCT n m FROM pays WHERE id = s.id)", "Move the condition"},
        {"SELECT id FROM sales", "in order: k, v"},
        {"SELECT id, item FROM sales", "CAST"},
        {"SELECT id, SUM(n) FROM sales GROUP BY shop", "a group has many values of `id`"},
        {"SELECT id, n FROM sales WHERE SUM(n) > 1", "Move the condition to HAVING"},
        {"SELECT id, n FROM sales WHERE n", "WHERE needs a condition"},
        {"SELECT id, n FROM sales UNION ALL SELECT id FROM pays", "have 2 and 1 columns"},
        {"SELECT shop, size FROM shops", "`shops` is a JDBC table"},
        {"VALUES (1, 2)", "come from no topic"},
        {"SELECT id, size FROM shops LEFT JOIN sales USING (shop)", "Put the topic's table on the left"},
        {"SELECT id, size FROM sales s JOIN shops FOR SYSTEM_TIME AS OF s.t h ON h.shop = s.shop", "AS PROCTIME()"},
        {"SELECT id, ROW_NUMBER() OVER (ORDER BY n) FROM sales", "needs a limit"},
        {"SELECT id, SUM(n) OVER (ORDER BY n) FROM sales", "needs a time attribute"},
        {"SELECT s.id, y.n FROM stock s JOIN pays y ON s.n + y.n > UNIX_TIMESTAMP()", "subquery of the left side"},
        {"SELECT s.id, k.n FROM stock s JOIN stock FOR SYSTEM_TIME AS OF s.t k ON k.id = s.id AND k.n > "
         "UNIX_TIMESTAMP()",
         "from ON to WHERE"},
        {"SELECT id, SUM(n) OVER (ORDER BY t) FROM stock", "can be updated or deleted"},
        {"SELECT 1, COUNT(*) FROM sales s JOIN pays y ON s.id = y.id GROUP BY TUMBLE(s.t, INTERVAL '1' DAY)",
         "needs a time attribute"},
        {"SELECT 1, COUNT(*) FROM sales GROUP BY TUMBLE(t, INTERVAL '1' MONTH)", "fixed interval"},
        {"SELECT id, n FROM TABLE(SESSION(TABLE sales, DESCRIPTOR(t), INTERVAL '1' MINUTE))", "can only be aggregated"},
    };
    size_t wrong = 0;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        const char *message = outline("", cases[index][0]);
        if (strstr(message, cases[index][1]) == NULL || strstr(message, "job.sql:8") == NULL ||
            strchr(message, '^') == NULL) {
            print_error("%s\n  gave %s\n", cases[index][0], message);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void views_that_double_or_loop_are_refused(void **state) {
    (void)state;
    struct buffer views = {0};
    buffer_append_text(&views, "CREATE VIEW v0 AS SELECT id, n FROM sales;");
    for (int level = 1; level <= 40; level++) {
        buffer_format(&views, "CREATE VIEW v%d AS SELECT * FROM v%d UNION ALL SELECT * FROM v%d;", level, level - 1,
                      level - 1);
    }
    assert_non_null(strstr(outline(buffer_text(&views), "SELECT * FROM v40"), "Split it into several"));
    buffer_release(&views);
    const char *loop = "CREATE VIEW a AS SELECT * FROM pays; CREATE TEMPORARY VIEW a AS SELECT * FROM a;";
    assert_non_null(strstr(outline(loop, "SELECT id, n FROM a"), "a view reads itself"));
}

static uint64_t first_state(const char *before, const char *query) {
    struct job *job = load(before, query);
    assert_string_equal(buffer_text(&outcome), "");
    size_t index = 0;
    while (!step_keeps_state(job->plan->steps[index])) {
        index++;
    }
    uint64_t meaning = job->plan->steps[index]->meaning;
    job_destroy(job);
    return meaning;
}

#define TOTAL "SELECT shop, SUM(n) FROM sales WHERE item <> 'bag' GROUP BY shop"

static void state_is_named_by_what_decides_it(void **state) {
    (void)state;
    uint64_t total = first_state("", TOTAL);
    assert_int_equal(first_state("", "select s.shop k, 2 * sum(s.n) from (select * from sales) s where s.item <> 'bag' "
                                     "group by s.shop having sum(n) > 1"),
                     total);
    assert_int_equal(first_state("INSERT INTO result_rows SELECT id, CHAR_LENGTH(town) FROM sales;", TOTAL), total);
    assert_int_equal(
        first_state("DROP TABLE sales; CREATE TABLE sales (extra INT, shop INT, item STRING, n BIGINT)" KAFKA
                    "'topic'='sales', 'format'='json');",
                    TOTAL),
        total);
    assert_int_equal(first_state("SET 'table.local-time-zone' = 'Asia/Tokyo';", TOTAL), total);

    assert_int_not_equal(first_state("", "SELECT shop, SUM(id) FROM sales WHERE item <> 'bag' GROUP BY shop"), total);
    assert_int_not_equal(first_state("", "SELECT shop, MAX(n) FROM sales WHERE item <> 'bag' GROUP BY shop"), total);
    assert_int_not_equal(first_state("", "SELECT shop, SUM(n) FROM sales WHERE item <> 'box' GROUP BY shop"), total);
    assert_int_not_equal(first_state("", "SELECT shop, SUM(DISTINCT n) FROM sales WHERE item <> 'bag' GROUP BY shop"),
                         total);
    assert_int_not_equal(first_state("DROP TABLE sales; CREATE TABLE sales (shop INT, item STRING, n BIGINT)" KAFKA
                                     "'topic'='other', 'format'='json');",
                                     TOTAL),
                         total);
    const char *daily = "SELECT shop, SUM(n) FROM sales GROUP BY shop, TUMBLE(p, INTERVAL '1' DAY)";
    assert_int_not_equal(first_state("SET 'table.local-time-zone' = 'Asia/Tokyo';", daily), first_state("", daily));
}

/* These numbers are in users' stores. If one changes, their scripts stop and must rebuild their state. */
static void stored_meanings_never_change(void **state) {
    (void)state;
    static const struct {
        uint64_t meaning;
        const char *query;
    } cases[] = {
        {0x9daadbd2efb34816, TOTAL},
        {0xc12531f931ef4d3d,
         "SELECT shop, COUNT(DISTINCT UPPER(item)) FROM sales GROUP BY shop, TUMBLE(t, INTERVAL '1' MINUTE)"},
        {0x727df8f40f8f3578,
         "SELECT shop, SUM(n) FROM sales GROUP BY shop, HOP(t, INTERVAL '1' MINUTE, INTERVAL '1' HOUR)"},
        {0xd795abe4b91890b9, "SELECT shop, SUM(n) FROM sales GROUP BY shop, SESSION(t, INTERVAL '1' MINUTE)"},
        {0x508deb6fe5f8427b, "SELECT id, n FROM sales QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY p) = 1"},
        {0x39890095d8b11ae2, "SELECT id, n FROM sales, UNNEST(tags) AS tag WHERE tag <> '' ORDER BY n DESC LIMIT 3"},
        {0x2484354126231b9a, "SELECT id, SUM(n) OVER (PARTITION BY shop ORDER BY t ROWS 2 PRECEDING) FROM sales"},
        {0x67dee88074dca97d, "SELECT s.id, y.n FROM sales s LEFT JOIN pays y ON s.id = y.id"},
        {0xf9282e6ffd9f2207,
         "SELECT s.id, y.n FROM sales s JOIN pays y ON s.id = y.id AND y.t BETWEEN s.t AND s.t + INTERVAL '1' HOUR"},
        {0xadb87ed3edb5a4b7, "SELECT size, SUM(n) FROM sales JOIN shops USING (shop) GROUP BY size"},
        {0x68577abfc74d5d90, "SELECT id, n FROM latest WHERE n > 0"},
    };
    size_t wrong = 0;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        uint64_t meaning = first_state("", cases[index].query);
        if (meaning != cases[index].meaning) {
            print_error("%s\n  now means 0x%016" PRIx64 "\n", cases[index].query, meaning);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void a_computed_time_is_worked_out_once_and_keeps_its_meaning(void **state) {
    (void)state;
    const char *table =
        "CREATE TABLE timed (id BIGINT, ms BIGINT, t AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR t AS t - "
        "INTERVAL '5' SECOND)" KAFKA "'topic'='timed', 'format'='json');\n";
    const char *query = "SELECT id, COUNT(*) FROM " TUMBLED("timed") " GROUP BY id, window_start, window_end";
    assert_int_equal(first_state(table, query), UINT64_C(0xb9fbff5dddf8c5f2));
    struct job *job = load(table, query);
    assert_int_equal(job->plan->steps[0]->scan.delay_ms, 5000);
    plan_explain(job->plan, &outcome);
    const char *watermark = strstr(buffer_text(&outcome), "; t is TO_TIMESTAMP_LTZ(ms, 3); watermark");
    assert_non_null(watermark);
    assert_null(strstr(strchr(watermark, '\n'), "TO_TIMESTAMP_LTZ"));
    job_destroy(job);
}

static int release_outcome(void **state) {
    (void)state;
    buffer_release(&outcome);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_get_their_steps),
        cmocka_unit_test(mistakes_are_told_with_a_fix),
        cmocka_unit_test(views_that_double_or_loop_are_refused),
        cmocka_unit_test(state_is_named_by_what_decides_it),
        cmocka_unit_test(stored_meanings_never_change),
        cmocka_unit_test(a_computed_time_is_worked_out_once_and_keeps_its_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, release_outcome);
}
