#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "stateful_cases.h"
#include "support/world.h"

enum {
    LARGE_CACHE = 1 << 26
};

struct outcome {
    const char *rows;
    size_t late_count;
    size_t key_count;
};

/* With `most` 0 it is one batch. */
static struct outcome run_world(struct world *world, struct job *job, int most, size_t cache_bytes) {
    struct stateful_run run;
    stateful_open(&run, job, cache_bytes);
    for (size_t done = 0, count = 0; done < world->count; done += count) {
        count = most == 0 ? world->count : 1 + (size_t)draw(&world->seed, most);
        count = MIN(count, world->count - done);
        query_allow_holding(run.query, most != 0 && draw(&world->seed, 4) > 0);
        if (!stateful_push(&run, world->records + done, count)) {
            fail_msg("%s", run.err.message);
        }
        int event = most == 0 ? -1 : draw(&world->seed, 6);
        if (event == 0) {
            stateful_restart(&run);
        } else if (event > 3) {
            stateful_commit(&run);
        }
    }
    stateful_commit(&run);
    assert_true(stateful_advance(&run, true, most != 0));
    stateful_commit(&run);
    assert_int_equal(run.bad_count, 0);
    struct outcome outcome = {arena_copy_text(&world->arena, stateful_rows(&run)), run.late_count,
                              memory_backing_key_count(run.backing)};
    stateful_close(&run);
    return outcome;
}

static void expect_same(const char *rows, const char *expected, const char *select, const char *how, uint64_t seed) {
    size_t same = 0;
    while (rows[same] != '\0' && rows[same] == expected[same]) {
        same++;
    }
    if (rows[same] != expected[same]) {
        size_t from = same - MIN(same, 150);
        fail_msg("%s\n%s, seed %d:\n%.400s\nand not\n%.400s", select, how, (int)seed, rows + from, expected + from);
    }
}

static size_t count_states(const struct plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < plan->step_count; i++) {
        count += step_keeps_state(plan->steps[i]);
    }
    return count;
}

/* The records of even seeds are never late. */
static void check_seed(const struct stateful_case *test, struct job *job, struct job *twin, uint64_t seed) {
    struct world world;
    make_world(&world, seed, seed % 2 == 0 ? 4500 : 20000);
    struct outcome whole = run_world(&world, job, 0, LARGE_CACHE);
    assert_true(whole.rows[0] != '\0');
    assert_true(!test->is_freed || whole.key_count <= count_states(job->plan));
    static const int splits[] = {1, 7, 60};
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        struct outcome split = run_world(&world, job, splits[i], (size_t)draw(&world.seed, 3) * 4096);
        expect_same(split.rows, whole.rows, test->select, "split", seed);
        assert_int_equal(split.late_count, whole.late_count);
        assert_true(!test->is_freed || split.key_count <= count_states(job->plan));
    }
    if (twin != NULL && seed % 2 == 0) {
        expect_same(whole.rows, run_world(&world, twin, 0, LARGE_CACHE).rows, test->select, "twin", seed);
    }
    arena_release(&world.arena);
}

static void splits_caches_and_restarts_change_no_row(void **state) {
    const struct stateful_case *test = *state;
    const char *seeds = getenv("LOCKSTEP_SEEDS");
    uint64_t seed_count = seeds != NULL ? strtoull(seeds, NULL, 10) : 2;
    struct job *job = stateful_plan("", test->select);
    struct job *twin = test->twin != NULL ? stateful_plan("", test->twin) : NULL;
    for (uint64_t seed = 0; seed < seed_count; seed++) {
        check_seed(test, job, twin, seed);
    }
    job_destroy(job);
    job_destroy(twin);
}

/* The twins all lean on GROUP BY and the join, so those are worked out here by hand; and so are sessions. */

static void expect_rows(struct world *world, const char *select, const char **rows, size_t count) {
    struct job *job = stateful_plan("", select);
    expect_same(run_world(world, job, 20, 0).rows, stateful_sorted(&world->arena, rows, count), select, "by hand", 2);
    job_destroy(job);
    arena_release(&world->arena);
}

static void groups_equal_a_plain_count(void **state) {
    (void)state;
    struct world world;
    make_world(&world, 2, 4500);
    const char *rows[KEY_COUNT];
    for (int k = NO_VALUE; k < KEY_COUNT - 1; k++) {
        int count = 0;
        int sum = 0;
        unsigned seen = 0;
        for (const struct fact *fact = world.a; fact < world.a + TURN_COUNT; fact++) {
            count += fact->k == k;
            sum += fact->k == k && fact->v != NO_VALUE ? fact->v : 0;
            seen |= fact->k == k && fact->v != NO_VALUE ? 1U << fact->v : 0;
        }
        rows[k + 1] = arena_format(&world.arena, "[%s,%d,%d,%d,%d]", number_text(&world.arena, k), count, sum,
                                   __builtin_popcount(seen), __builtin_ffs((int)seen) - 1);
    }
    expect_rows(&world, "SELECT k, COUNT(*), SUM(v), COUNT(DISTINCT v), MIN(v) FROM a GROUP BY k", rows, KEY_COUNT);
}

static void a_join_equals_two_loops(void **state) {
    (void)state;
    struct world world;
    make_world(&world, 2, 4500);
    const char *rows[TURN_COUNT * TURN_COUNT];
    size_t count = 0;
    for (const struct fact *x = world.a; x < world.a + TURN_COUNT; x++) {
        size_t first = count;
        for (const struct fact *y = world.b; y < world.b + TURN_COUNT; y++) {
            if (x->k != NO_VALUE && x->k == y->k && y->v != NO_VALUE && x->v > y->v) {
                rows[count++] = arena_format(&world.arena, "[%d,%d]", x->id, y->id);
            }
        }
        if (count == first) {
            rows[count++] = arena_format(&world.arena, "[%d,null]", x->id);
        }
    }
    expect_rows(&world, "SELECT x.id, y.id AS i FROM a x LEFT JOIN b y ON x.k = y.k AND x.v > y.v", rows, count);
}

static int compare_keys_and_times(const void *left, const void *right) {
    const struct fact *one = left;
    const struct fact *other = right;
    return one->k != other->k ? COMPARE(one->k, other->k) : COMPARE(one->ms, other->ms);
}

static void sessions_equal_a_walk_in_the_order_of_time(void **state) {
    (void)state;
    struct world world;
    make_world(&world, 2, 4500);
    qsort(world.a, TURN_COUNT, sizeof *world.a, compare_keys_and_times);
    const char *rows[TURN_COUNT];
    size_t count = 0;
    for (int first = 0, end = 0; first < TURN_COUNT; first = end) {
        unsigned seen = 0;
        do {
            seen |= 1U << (world.a[end++].v + 1);
        } while (end < TURN_COUNT && world.a[end].k == world.a[first].k &&
                 world.a[end].ms <= world.a[end - 1].ms + 3000);
        rows[count++] =
            arena_format(&world.arena, "[%d,%d,%d]", world.a[first].ms, end - first, __builtin_popcount(seen >> 1));
    }
    expect_rows(
        &world,
        "SELECT MIN(ms), COUNT(*), COUNT(DISTINCT v) FROM " SESSION("a") " GROUP BY k, window_start, window_end", rows,
        count);
}

/* Examples. */

static struct stateful_run run;

static void start(const char *settings, const char *select) {
    stateful_open(&run, stateful_plan(settings, select), 4096);
}

static int close_run(void **state) {
    (void)state;
    if (run.job != NULL) {
        stateful_close(&run);
        job_destroy(run.job);
    }
    run.job = NULL;
    return 0;
}

static void send_json(const char *topic, const char *json) {
    struct query_record record = stateful_record(topic, json);
    assert_true(stateful_push(&run, &record, 1));
}

static void send_row(const char *topic, int k, int v, int64_t ms) {
    send_json(topic, arena_format(&run.arena, "{\"id\":%d,\"k\":%d,\"v\":%d,\"ms\":%lld}", k, k, v, (long long)ms));
}

static void send_change(int sign, int id, int v) {
    const char *row = json_of(&run.arena, (struct fact){.id = id, .k = 1, .v = v});
    send_json("c",
              arena_format(&run.arena, sign > 0 ? "{\"op\":\"c\",\"after\":%s}" : "{\"op\":\"d\",\"before\":%s}", row));
}

static size_t stored_keys(void) {
    stateful_commit(&run);
    return memory_backing_key_count(run.backing);
}

static void a_row_that_overflows_or_fails_is_set_aside(void **state) {
    (void)state;
    start("", "SELECT COUNT(*), SUM(v), MAX(10 / k) FROM a");
    send_row("a", 1, INT32_MAX, 0);
    send_row("a", 1, 1, 0);
    assert_non_null(strstr(run.last_reason, "SUM does not fit INT"));
    send_row("a", 0, -5, 0);
    send_row("a", 2, -7, 0);
    assert_string_equal(stateful_rows(&run), "[2,2147483640,10]");
    assert_int_equal(run.bad_count, 2);
}

static void a_sum_that_may_shrink_has_no_row_while_it_overflows(void **state) {
    (void)state;
    start("", "SELECT SUM(v) FROM c");
    send_change(1, 1, INT32_MAX);
    send_change(1, 2, 9);
    assert_string_equal(stateful_rows(&run), "");
    assert_int_equal(run.bad_count, 1);
    send_change(-1, 1, INT32_MAX);
    assert_string_equal(stateful_rows(&run), "[9]");
}

static void a_change_that_is_resent_or_unknown_counts_for_nothing(void **state) {
    (void)state;
    start("", "SELECT COUNT(*), SUM(v) FROM n");
    send_change(-1, 7, 100);
    send_change(1, 1, 5);
    send_change(1, 1, 5);
    send_change(-1, 8, 100);
    assert_string_equal(stateful_rows(&run), "[1,5]");
    assert_int_equal(run.given_count, 1);
    send_change(-1, 1, 5);
    send_change(-1, 1, 5);
    assert_string_equal(stateful_rows(&run), "");
    assert_int_equal(stored_keys(), 0);
}

static void a_late_row_joins_the_windows_that_are_still_open(void **state) {
    (void)state;
    start("", "SELECT SECOND(window_end), SUM(v) FROM " HOP("a") " GROUP BY window_start, window_end");
    send_row("a", 1, 1, 1000);
    send_row("a", 1, 0, 11000);
    send_row("a", 1, 10, 1000);
    send_row("a", 1, 0, 17000);
    send_row("a", 1, 100, 1000);
    assert_string_equal(stateful_rows(&run), "[12,11] [3,1] [6,1] [9,11]");
    assert_int_equal(run.late_count, 1);
}

static void a_minus_reaches_a_window_that_has_begun_to_be_given(void **state) {
    (void)state;
    start("", "SELECT SECOND(window_end), MAX(v) FROM " CUMULATE(
                  "c") " GROUP BY window_start, window_end HAVING SECOND(window_end) < 8");
    send_change(1, 1, 5);
    send_change(1, 2, 9);
    send_json("c", "{\"op\":\"c\",\"after\":{\"v\":1,\"ms\":9000}}");
    send_change(-1, 2, 9);
    assert_true(stateful_advance(&run, true, false));
    assert_string_equal(stateful_rows(&run), "[2,9] [4,9] [6,5]");
}

static void a_drained_window_is_not_given_again(void **state) {
    (void)state;
    start("", "SELECT SUM(v) FROM " TUMBLE("a") " GROUP BY window_start, window_end");
    send_row("a", 1, 1, 1000);
    assert_true(stateful_advance(&run, true, false));
    stateful_restart(&run);
    send_row("a", 1, 2, 2000);
    send_row("a", 1, 4, 12000);
    assert_true(stateful_advance(&run, true, false));
    assert_string_equal(stateful_rows(&run), "[1] [4]");
    assert_int_equal(run.late_count, 1);
}

static void a_held_group_gives_one_update_for_many_rounds(void **state) {
    (void)state;
    start("", "SELECT k, MAX(s), COUNT(DISTINCT v) FROM a GROUP BY k");
    send_json("a", "{\"k\":1,\"v\":0,\"s\":\"a\",\"ms\":0}");
    query_allow_holding(run.query, true);
    for (int v = 0; v < 9; v++) {
        char json[64];
        snprintf(json, sizeof json, "{\"k\":1,\"v\":%d,\"s\":\"%c\",\"ms\":0}", v % 4, 'z' - v);
        send_json("a", json);
    }
    assert_string_equal(stateful_rows(&run), "[1,\"a\",1]");
    assert_int_equal(stored_keys(), 5);
    assert_string_equal(stateful_rows(&run), "[1,\"z\",4]");
    assert_int_equal(run.given_count, 3);
}

static void a_union_of_groups_keeps_the_order_of_the_records(void **state) {
    (void)state;
    start("", "SELECT LAST_VALUE(n) FROM (SELECT SUM(v) AS n FROM a WHERE k = 1 UNION ALL "
              "SELECT SUM(v) AS n FROM a WHERE k = 2)");
    query_allow_holding(run.query, true);
    send_row("a", 2, 20, 0);
    send_row("a", 1, 10, 0);
    stateful_commit(&run);
    assert_string_equal(stateful_rows(&run), "[10]");
}

static void a_window_that_closes_while_it_is_held_stores_no_value(void **state) {
    (void)state;
    start("", "SELECT COUNT(DISTINCT v) FROM " TUMBLE("a") " GROUP BY window_start, window_end");
    query_allow_holding(run.query, true);
    for (int v = 0; v < 500; v++) {
        send_row("a", 1, v % 300, 1000);
    }
    send_row("a", 1, 1, 15000);
    assert_string_equal(stateful_rows(&run), "[300]");
    assert_uint_in_range(states_changed_bytes(run.states), 0, 1000);
}

static void more_windows_may_be_open_than_are_held_apart(void **state) {
    (void)state;
    start("", "SELECT COUNT(*), SUM(n) FROM (SELECT COUNT(DISTINCT v) AS n FROM " TUMBLE(
                  "a") " GROUP BY window_start, window_end)");
    query_allow_holding(run.query, true);
    struct query_record records[200];
    for (int i = 0; i < 200; i++) {
        records[i] = stateful_record("a", arena_format(&run.arena, "{\"v\":%d,\"ms\":%d}", i % 2, i / 4 * 10000));
    }
    assert_true(stateful_push(&run, records, 198));
    assert_true(stateful_push(&run, records + 198, 2));
    stateful_commit(&run);
    assert_true(stateful_advance(&run, true, false));
    assert_string_equal(stateful_rows(&run), "[50,100]");
}

static void send_times(const int *times_ms, size_t count) {
    struct query_record *records = arena_zeroed(&run.arena, count, sizeof *records);
    for (size_t i = 0; i < count; i++) {
        records[i] = stateful_record("a", arena_format(&run.arena, "{\"ms\":%d}", times_ms[i]));
    }
    assert_true(stateful_push(&run, records, count));
    assert_true(stateful_advance(&run, true, false));
}

static void rows_of_one_second_may_have_different_windows(void **state) {
    static const char *const windows[] = {"INTERVAL '2.5' SECOND", SECONDS(10) ", INTERVAL '2.5' SECOND"};
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        char select[200];
        snprintf(select, sizeof select,
                 "SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE a, DESCRIPTOR(t), %s)) GROUP BY window_start, window_end",
                 windows[i]);
        start("", select);
        send_times((const int[]){2400, 2499, 2500}, 3);
        assert_string_equal(stateful_rows(&run), "[1] [2]");
        close_run(state);
    }
}

/* The row that moves the watermark never reaches the window. */
static void a_row_may_be_late_behind_one_of_its_own_second(void **state) {
    (void)state;
    start("", "SELECT COUNT(*) FROM " TUMBLE("a") " WHERE ms < 10000 GROUP BY window_start, window_end");
    send_times((const int[]){1000, 1001, 20000, 1002}, 4);
    assert_string_equal(stateful_rows(&run), "[2]");
    assert_int_equal(run.late_count, 1);
}

/* The rows of both tables come in one round, and b's watermark is far ahead. */
static void each_operator_sees_the_watermark_of_its_own_row(void **state) {
    static const char *const selects[] = {
        "SELECT id, SECOND(MAX(CURRENT_WATERMARK(t))) FROM a GROUP BY id",
        "SELECT id, SECOND(MAX(CURRENT_WATERMARK(t))) FROM " TUMBLE("a") " GROUP BY id, window_start, window_end",
        "SELECT id, SECOND(MAX(CURRENT_WATERMARK(t)) OVER (PARTITION BY id ORDER BY t)) FROM a",
        "SELECT x.id, CAST(y.v AS BIGINT) FROM a x LEFT JOIN z y ON x.k = y.k AND y.v = SECOND(CURRENT_WATERMARK(x.t))",
        "SELECT x.id, CAST(y.v AS BIGINT) FROM a x LEFT JOIN z y ON x.k = y.k AND y.v = SECOND(CURRENT_WATERMARK(x.t)) "
        "AND y.t BETWEEN x.t AND x.t + INTERVAL '1' HOUR",
    };
    const struct query_record records[] = {
        stateful_record("z", "{\"k\":1,\"v\":5,\"ms\":50000}"),
        stateful_record("z", "{\"k\":1,\"v\":7,\"ms\":50000}"),
        stateful_record("a", "{\"id\":1,\"k\":1,\"ms\":10000}"),
        stateful_record("a", "{\"id\":2,\"k\":1,\"ms\":12000}"),
        stateful_record("a", "{\"id\":3,\"k\":1,\"ms\":14000}"),
        stateful_record("b", "{\"ms\":40000}"),
    };
    for (size_t i = 0; i < COUNT_OF(selects); i++) {
        char select[400];
        snprintf(select, sizeof select, "%s UNION ALL SELECT id, ms FROM b WHERE CURRENT_WATERMARK(t) > t", selects[i]);
        start("", select);
        assert_true(stateful_push(&run, records, COUNT_OF(records)));
        assert_true(stateful_advance(&run, true, false));
        expect_same(stateful_rows(&run), "[1,null] [2,5] [3,7]", selects[i], "one round", 0);
        close_run(state);
    }
}

static void a_row_takes_out_of_its_frame_what_it_put_in(void **state) {
    (void)state;
    start("", OVER("SUM(SECOND(NOW())) OVER w", "p ROWS BETWEEN 1 PRECEDING AND CURRENT ROW"));
    for (int second = 1; second <= 8; second *= 2) {
        run.now_ms = INT64_C(1000) * second;
        send_row("a", 1, 0, 0);
    }
    assert_string_equal(stateful_rows(&run), "[1,12] [1,1] [1,3] [1,6]");
}

/* Rows 1 and 2 come in the first second, and 3 in the fifth. Then 1 and 3 go, in the ninth. */
static void a_minus_takes_back_what_the_clock_gave_its_plus(void **state) {
    static const char *const cases[][2] = {
        {"SELECT SUM(SECOND(NOW())), COUNT(*) FILTER (WHERE SECOND(NOW()) < 3) FROM %s", "[1,1]"},
        {"SELECT SECOND(NOW()), COUNT(*) FROM %s GROUP BY SECOND(NOW())", "[1,1]"},
        {"SELECT SECOND(NOW()), COUNT(*) FROM %s GROUP BY ROLLUP (SECOND(NOW()))", "[1,1] [null,1]"},
        {"SELECT id FROM %s WHERE SECOND(NOW()) < 3", "[2]"},
        {"SELECT id FROM %s WHERE SECOND(NOW()) > 3", ""},
        {"SELECT id FROM %s WHERE SECOND(p) < 3", "[2]"},
        {"SELECT SECOND(p), COUNT(*) FROM %s GROUP BY SECOND(p)", "[1,1]"},
        {"SELECT SUM(SECOND(q)) FROM (SELECT PROCTIME() AS q FROM (SELECT DISTINCT id FROM %s))", "[1]"},
        {"SELECT SUM(SECOND(NOW())) FROM (SELECT DISTINCT NULLIF(id, 1) FROM %s)", "[1]"},
        {"SELECT SUM(SECOND(p) + SECOND(NOW())) FROM (SELECT p FROM %s)", "[2]"},
        {"SELECT id FROM %s JOIN (VALUES (3)) AS x (most) ON SECOND(NOW()) < most", "[2]"},
        {"SELECT x.id, a.id AS i FROM %s x LEFT JOIN a ON a.k = x.k AND SECOND(NOW()) < x.v", "[2,1]"},
        {"SELECT a.id, x.id AS i FROM a LEFT JOIN %s x ON a.k = x.k AND SECOND(NOW()) < x.v AND a.v < x.v", "[1,2]"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const char *slot = strstr(cases[i / 2][0], "%s");
        char select[200];
        snprintf(select, sizeof select, "%.*s%c%s", (int)(slot - cases[i / 2][0]), cases[i / 2][0], "cn"[i % 2],
                 slot + 2);
        start("", select);
        run.now_ms = 1000;
        send_row("a", 1, 0, 0);
        send_change(1, 1, 3);
        send_change(1, 2, 3);
        run.now_ms = 5000;
        send_change(1, 3, 3);
        stateful_restart(&run);
        run.now_ms = 9000;
        send_change(-1, 1, 3);
        send_change(-1, 3, 3);
        expect_same(stateful_rows(&run), cases[i / 2][1], select, "by hand", 0);
        close_run(state);
    }
}

static void a_filter_loses_no_delete_that_holds_only_a_key(void **state) {
    (void)state;
    start("", "SELECT SUM(v + RAND_INTEGER(1)) FROM n WHERE v > 0");
    send_change(1, 1, 5);
    send_change(1, 2, 7);
    send_json("c", "{\"op\":\"d\",\"before\":{\"id\":1,\"ms\":0}}");
    assert_string_equal(stateful_rows(&run), "[7]");
}

static void what_is_recalled_goes_with_its_row_or_expires(void **state) {
    (void)state;
    start("SET 'table.exec.state.ttl' = '10 s';", "SELECT id FROM c WHERE RAND() < 2");
    for (int i = 0; i < 6; i++) {
        send_change(i < 4 ? 1 : -1, 1, 1);
    }
    assert_string_equal(stateful_rows(&run), "[1] [1]");
    assert_int_not_equal(stored_keys(), 0);
    run.now_ms += 20000;
    assert_true(stateful_advance(&run, false, false));
    assert_int_equal(stored_keys(), 0);
}

static void a_local_day_follows_the_change_of_the_clocks(void **state) {
    (void)state;
    start("SET 'table.local-time-zone' = 'Europe/Paris';",
          "SELECT CAST(window_start AS DATE), SUM(v) FROM TABLE(TUMBLE(TABLE a, DESCRIPTOR(t), INTERVAL '1' DAY)) "
          "GROUP BY window_start, window_end");
    const int64_t midnight_ms = 1729980000000; /* A day of 25 hours starts. */
    const int64_t hour_ms = 3600000;
    send_row("a", 1, 1, midnight_ms);
    send_row("a", 1, 2, midnight_ms + 25 * hour_ms - 1);
    assert_string_equal(stateful_rows(&run), "");
    send_row("a", 1, 4, midnight_ms + 25 * hour_ms + 5000);
    assert_string_equal(stateful_rows(&run), "[\"2024-10-27\",3]");
}

static void the_clock_closes_windows_of_processing_time(void **state) {
    (void)state;
    start("", "SELECT SUM(v) FROM a GROUP BY TUMBLE(p, " SECONDS(10) ")");
    send_row("a", 1, 1, 0);
    run.now_ms = 9999;
    send_row("a", 1, 2, 0);
    assert_string_equal(stateful_rows(&run), "");
    run.now_ms = 10000;
    send_row("a", 1, 4, 0);
    run.now_ms = 5000;
    send_row("a", 1, 8, 0);
    run.now_ms = 20000;
    stateful_restart(&run);
    assert_string_equal(stateful_rows(&run), "[12] [3]");
}

static void a_range_of_processing_time_holds_both_its_ends(void **state) {
    (void)state;
    start("", OVER("SUM(v) OVER w", "p RANGE BETWEEN " SECONDS(1) " PRECEDING AND CURRENT ROW"));
    send_row("a", 1, 1, 0);
    run.now_ms = 1000;
    send_row("a", 1, 2, 0);
    run.now_ms = 1001;
    send_row("a", 1, 4, 0);
    assert_string_equal(stateful_rows(&run), "[1,1] [1,3] [1,6]");
}

static void a_row_meets_the_version_of_its_time(void **state) {
    (void)state;
    start("", "SELECT x.v, y.v AS w FROM a x LEFT JOIN n FOR SYSTEM_TIME AS OF x.t y ON x.k = y.id");
    send_row("a", 1, 1, 999);
    send_row("a", 1, 2, 1000);
    send_row("a", 1, 3, 2500);
    send_json("c", "{\"op\":\"c\",\"after\":{\"id\":1,\"v\":10,\"ms\":1000}}");
    send_json("c",
              "{\"op\":\"u\",\"before\":{\"id\":1,\"v\":10,\"ms\":1000},\"after\":{\"id\":1,\"v\":20,\"ms\":2000}}");
    assert_true(stateful_advance(&run, true, false));
    assert_string_equal(stateful_rows(&run), "[1,null] [2,10] [3,20]");
    assert_int_equal(stored_keys(), 2);
}

static void a_version_expires(void **state) {
    (void)state;
    start("SET 'table.exec.state.ttl' = '10 s';",
          "SELECT y.v FROM a x JOIN n FOR SYSTEM_TIME AS OF x.t y ON x.k = y.id");
    send_json("c", "{\"op\":\"c\",\"after\":{\"id\":1,\"v\":10,\"ms\":1000}}");
    send_row("a", 1, 1, 1000);
    assert_true(stateful_advance(&run, true, false));
    assert_string_equal(stateful_rows(&run), "[10]");
    run.now_ms = 12000;
    stateful_restart(&run);
    assert_int_equal(stored_keys(), 1);
}

static void unused_state_expires(void **state) {
    static const char *const selects[] = {
        "SELECT k, COUNT(DISTINCT v) FROM a GROUP BY k",
        TOP("k, v", "ROW_NUMBER", "p", "a", "r = 1"),
        TOP("k, v", "ROW_NUMBER", "v", "a", "r <= 2"),
        "SELECT x.k FROM a x LEFT JOIN b y ON x.k = y.k",
        OVER("SUM(v) OVER w", "p ROWS BETWEEN 3 PRECEDING AND CURRENT ROW"),
    };
    for (size_t i = 0; i < COUNT_OF(selects); i++) {
        start("SET 'table.exec.state.ttl' = '10 s';", selects[i]);
        for (int k = 0; k < 20; k++) {
            send_row("a", k, 1, 0);
        }
        run.now_ms = 9999;
        send_row("a", 1, 2, 0);
        size_t count = stored_keys();
        assert_true(count >= 40);
        run.now_ms = 12000;
        stateful_restart(&run);
        assert_uint_in_range(stored_keys(), i == 1 ? 0 : 3, count / 4);
        run.now_ms = 22000;
        stateful_restart(&run);
        assert_uint_in_range(stored_keys(), 0, 1);
        close_run(state);
    }
}

static void large_windows_close_in_pieces(void **state) {
    static const char *const selects[] = {
        "SELECT COUNT(DISTINCT id) FROM " HOP("a") " GROUP BY window_start, window_end",
        "SELECT SUM(n) FROM (SELECT COUNT(*) AS n FROM " TUMBLE("a") " GROUP BY id, window_start, window_end)",
        "SELECT COUNT(DISTINCT id) FROM " TUMBLE("a") " GROUP BY window_start, window_end",
        "SELECT COUNT(DISTINCT id) FROM TABLE(CUMULATE(TABLE a, DESCRIPTOR(t), INTERVAL '2' SECOND, INTERVAL '4' "
        "SECOND)) "
        "GROUP BY window_start, window_end",
    };
    static const char *const rows[] = {"[5000] [5000] [5000] [5000]", "[5000]", "[5000]", "[5000] [5000]"};
    for (size_t i = 0; i < COUNT_OF(selects); i++) {
        start("", selects[i]);
        struct query_record *records = arena_zeroed(&run.arena, 5000, sizeof *records);
        for (int id = 0; id < 5000; id++) {
            records[id] = stateful_record("a", arena_format(&run.arena, "{\"id\":%d,\"ms\":1000}", id));
        }
        assert_true(stateful_push(&run, records, 5000));
        assert_true(stateful_advance(&run, true, true));
        assert_string_equal(stateful_rows(&run), rows[i]);
        assert_true(run.given_count > 2 || i >= 2); /* The last two give few rows, and free many. */
        assert_uint_in_range(stored_keys(), 0, 2);
        close_run(state);
    }
}

static void a_record_costs_a_day_of_seconds_a_few_keys(void **state) {
    (void)state;
    start("", "SELECT COUNT(DISTINCT v) FROM TABLE(CUMULATE(TABLE a, DESCRIPTOR(t), " SECONDS(
                  1) ", INTERVAL '1' DAY)) "
                     "GROUP BY window_start, window_end");
    send_row("a", 1, 1, 0);
    assert_uint_in_range(stored_keys(), 1, 4);
    send_row("a", 1, 2, 10005000);
    assert_uint_in_range(stored_keys(), 1, 8);
    assert_int_equal(run.given_count, 10000);
    assert_uint_in_range(run.most_in_a_round, 1, 5000);
}

static void spoil(struct world *world, const struct step *step) {
    struct state *state = states_open(run.states, step->meaning);
    struct state_entry entries[256];
    size_t count = stateful_entries(state, entries, COUNT_OF(entries));
    for (size_t i = (size_t)draw(&world->seed, 8); i < count; i += 8) {
        struct slice parts[2] = {arena_copy(&run.arena, entries[i].key), arena_copy(&run.arena, entries[i].value)};
        struct slice *part = &parts[parts[1].length > 0 && draw(&world->seed, 3) > 0];
        part->length = (size_t)draw(&world->seed, (int)part->length) + (part == parts);
        state_put(state, parts[0], parts[1]);
    }
}

static void damaged_state_is_an_error(void **state) {
    size_t failures = 0;
    for (size_t i = 0; i < COUNT_OF(stateful_cases); i++) {
        struct world world;
        make_world(&world, i, 4500);
        start("", stateful_cases[i].select);
        assert_true(stateful_push(&run, world.records, world.count / 2));
        for (size_t number = 0; number < run.job->plan->step_count; number++) {
            if (step_keeps_state(run.job->plan->steps[number])) {
                spoil(&world, run.job->plan->steps[number]);
            }
        }
        run.trusts_minuses = true;
        if (!stateful_push(&run, world.records + world.count / 2, world.count / 2) ||
            !stateful_advance(&run, true, false)) {
            assert_non_null(strstr(run.err.message, "is damaged"));
            failures++;
        }
        close_run(state);
        arena_release(&world.arena);
    }
    assert_true(failures > COUNT_OF(stateful_cases) / 2);
}

int main(void) {
    const struct CMUnitTest examples[] = {
        cmocka_unit_test(groups_equal_a_plain_count),
        cmocka_unit_test(a_join_equals_two_loops),
        cmocka_unit_test(sessions_equal_a_walk_in_the_order_of_time),
        cmocka_unit_test_teardown(a_row_that_overflows_or_fails_is_set_aside, close_run),
        cmocka_unit_test_teardown(a_sum_that_may_shrink_has_no_row_while_it_overflows, close_run),
        cmocka_unit_test_teardown(a_change_that_is_resent_or_unknown_counts_for_nothing, close_run),
        cmocka_unit_test_teardown(a_late_row_joins_the_windows_that_are_still_open, close_run),
        cmocka_unit_test_teardown(a_minus_reaches_a_window_that_has_begun_to_be_given, close_run),
        cmocka_unit_test_teardown(a_drained_window_is_not_given_again, close_run),
        cmocka_unit_test_teardown(a_held_group_gives_one_update_for_many_rounds, close_run),
        cmocka_unit_test_teardown(a_union_of_groups_keeps_the_order_of_the_records, close_run),
        cmocka_unit_test_teardown(a_window_that_closes_while_it_is_held_stores_no_value, close_run),
        cmocka_unit_test_teardown(more_windows_may_be_open_than_are_held_apart, close_run),
        cmocka_unit_test_teardown(rows_of_one_second_may_have_different_windows, close_run),
        cmocka_unit_test_teardown(a_row_may_be_late_behind_one_of_its_own_second, close_run),
        cmocka_unit_test_teardown(each_operator_sees_the_watermark_of_its_own_row, close_run),
        cmocka_unit_test_teardown(a_row_takes_out_of_its_frame_what_it_put_in, close_run),
        cmocka_unit_test_teardown(a_minus_takes_back_what_the_clock_gave_its_plus, close_run),
        cmocka_unit_test_teardown(a_filter_loses_no_delete_that_holds_only_a_key, close_run),
        cmocka_unit_test_teardown(what_is_recalled_goes_with_its_row_or_expires, close_run),
        cmocka_unit_test_teardown(a_local_day_follows_the_change_of_the_clocks, close_run),
        cmocka_unit_test_teardown(the_clock_closes_windows_of_processing_time, close_run),
        cmocka_unit_test_teardown(a_range_of_processing_time_holds_both_its_ends, close_run),
        cmocka_unit_test_teardown(a_row_meets_the_version_of_its_time, close_run),
        cmocka_unit_test_teardown(a_version_expires, close_run),
        cmocka_unit_test_teardown(unused_state_expires, close_run),
        cmocka_unit_test_teardown(large_windows_close_in_pieces, close_run),
        cmocka_unit_test_teardown(a_record_costs_a_day_of_seconds_a_few_keys, close_run),
        cmocka_unit_test_teardown(damaged_state_is_an_error, close_run),
    };
    struct CMUnitTest properties[COUNT_OF(stateful_cases)];
    for (size_t i = 0; i < COUNT_OF(stateful_cases); i++) {
        properties[i] = (struct CMUnitTest)cmocka_unit_test_prestate(splits_caches_and_restarts_change_no_row,
                                                                     (void *)&stateful_cases[i]);
    }
    return cmocka_run_group_tests(examples, NULL, NULL) + cmocka_run_group_tests(properties, NULL, NULL);
}
