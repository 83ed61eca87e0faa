/* Queries over the tables of support/stateful_run.h. Each has a twin that must give the same rows by other operators.
 * The topic of `z` holds the rows that stand at the end of `c`, in the order of their arrival. */
#ifndef LOCKSTEP_QUERY_STATEFUL_CASES_H
#define LOCKSTEP_QUERY_STATEFUL_CASES_H

#include <stdbool.h>
#include <stddef.h>

struct stateful_case {
    const char *select;
    const char *twin; /* For records of which none is late. Or NULL. */
    bool is_freed;    /* Draining leaves only each step's marks. */
};

#define TOTALS                                                                                                         \
    "COUNT(*), COUNT(v), SUM(v), AVG(d), MIN(v), MAX(s), COUNT(DISTINCT v), SUM(DISTINCT d), "                         \
    "COUNT(DISTINCT s) FILTER (WHERE v > 3), VAR_POP(v), COLLECT(s), PERCENTILE(v, 0.25)"
#define IN_ORDER "FIRST_VALUE(v), LAST_VALUE(s), LISTAGG(s, '-'), ARRAY_AGG(v)"
#define UNIQUE_IN_ORDER "FIRST_VALUE(ms), LAST_VALUE(ms), ARRAY_AGG(ms)"
#define SECONDS(count) "INTERVAL '" #count "' SECOND"
#define TUMBLE(table) "TABLE(TUMBLE(TABLE " table ", DESCRIPTOR(t), " SECONDS(10) "))"
#define HOP(table) "TABLE(HOP(TABLE " table ", DESCRIPTOR(t), " SECONDS(3) ", " SECONDS(12) "))"
#define CUMULATE(table) "TABLE(CUMULATE(TABLE " table ", DESCRIPTOR(t), " SECONDS(2) ", " SECONDS(30) "))"
#define SESSION(table) "TABLE(SESSION(TABLE " table " PARTITION BY k, DESCRIPTOR(t), " SECONDS(3) "))"
#define END "CAST(window_end AS STRING)"
#define WINDOWED(calls, from) "SELECT k, " END ", " calls " FROM " from " GROUP BY k, window_start, window_end"
#define UNWINDOWED(calls, from) "SELECT k, " END ", " calls " FROM " from " GROUP BY k, " END
#define TOP(columns, function, order, from, filter)                                                                    \
    "SELECT " columns " FROM (SELECT *, " function "() OVER (PARTITION BY k ORDER BY " order ") AS r FROM " from       \
    ") WHERE " filter
#define COUNTS "(SELECT k, s, COUNT(*) AS n FROM a GROUP BY k, s)"
#define HIDDEN_COUNTS "(SELECT k, s, SUM(1) AS n FROM a GROUP BY k, s)"
#define JOINED(left, kind)                                                                                             \
    "SELECT x.id, x.v, y.id AS i, y.s FROM " left " x " kind " JOIN b y ON x.k = y.k AND x.v > y.v"
#define NEAR(kind, condition)                                                                                          \
    "SELECT x.id, y.id AS i FROM a x " kind " JOIN b y ON x.k = y.k AND x.v <> y.v AND " condition
#define BY_TIME "x.t BETWEEN y.t - " SECONDS(2) " AND y.t + " SECONDS(4)
#define BY_NUMBER "x.ms BETWEEN y.ms - 2000 AND y.ms + 4000"
#define OVER(calls, frame) "SELECT id, " calls " FROM a WINDOW w AS (PARTITION BY k ORDER BY " frame ")"
#define FRAME_CALLS "COUNT(*) OVER w, SUM(v) OVER w, MAX(s) OVER w, COUNT(DISTINCT v) OVER w"
#define FRAMED(condition)                                                                                              \
    "SELECT x.id, COUNT(*), SUM(y.v), MAX(y.s), COUNT(DISTINCT y.v) FROM a x JOIN a y ON "                             \
    "x.k IS NOT DISTINCT FROM y.k AND " condition " GROUP BY x.id"
#define COUNTED "SELECT k, COUNT(*) FROM z GROUP BY k"
#define NUMBERED "(SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY t) AS r FROM a)"

static const struct stateful_case stateful_cases[] = {
    {"SELECT k, " TOTALS ", " IN_ORDER ", LISTAGG(DISTINCT s), JSON_ARRAYAGG(v) FROM a GROUP BY k", NULL, false},
    {"SELECT k, " TOTALS " FROM c GROUP BY k", "SELECT k, " TOTALS " FROM z GROUP BY k", false},
    {"SELECT k, " UNIQUE_IN_ORDER " FROM (SELECT k, ms * 1000 + id AS ms FROM c) GROUP BY k",
     "SELECT k, " UNIQUE_IN_ORDER " FROM (SELECT k, ms * 1000 + id AS ms FROM z) GROUP BY k", false},
    {"SELECT " TOTALS " FROM n", "SELECT " TOTALS " FROM z", false},
    {"SELECT DISTINCT k, s FROM c", "SELECT DISTINCT k, s FROM z", false},
    {"SELECT n, COUNT(*), MIN(k) FROM (SELECT k, v, COUNT(*) AS n FROM c GROUP BY k, v) GROUP BY n",
     "SELECT n, COUNT(*), MIN(k) FROM (SELECT k, v, COUNT(*) AS n FROM z GROUP BY k, v) GROUP BY n", false},

    /* A minus that drew its own value would leave its plus standing. */
    {"SELECT k, COUNT(DISTINCT UUID()) FROM c GROUP BY k", COUNTED, false},
    {"SELECT k, COUNT(DISTINCT UUID()) FROM n GROUP BY k", COUNTED, false},
    {"SELECT k, COUNT(DISTINCT u) FROM (SELECT k, UUID() AS u FROM (SELECT k FROM c)) GROUP BY k", COUNTED, false},
    {"SELECT k, COUNT(DISTINCT u) FROM c, UNNEST(ARRAY[UUID()]) AS x (u) GROUP BY k", COUNTED, false},
    {"SELECT k, COUNT(*) FROM (SELECT k, UUID() AS u FROM n GROUP BY k, UUID()) GROUP BY k", COUNTED, false},
    {"SELECT i, COUNT(DISTINCT UUID()) FROM (" JOINED("a", "LEFT") ") GROUP BY i",
     "SELECT i, COUNT(*) FROM (" JOINED("a", "LEFT") ") GROUP BY i", false},

    {WINDOWED(TOTALS ", " IN_ORDER, TUMBLE("a")), UNWINDOWED(TOTALS ", " IN_ORDER, TUMBLE("a")), true},
    {WINDOWED(TOTALS ", " IN_ORDER, HOP("a")), UNWINDOWED(TOTALS ", " IN_ORDER, HOP("a")), true},
    {WINDOWED(TOTALS ", " IN_ORDER, CUMULATE("a")), UNWINDOWED(TOTALS ", " IN_ORDER, CUMULATE("a")), true},
    {WINDOWED(TOTALS ", " IN_ORDER, SESSION("a")), NULL, true},
    {WINDOWED(TOTALS, TUMBLE("c")), NULL, true},
    {WINDOWED(TOTALS, HOP("c")), NULL, true},
    {WINDOWED(TOTALS, CUMULATE("c")), NULL, true},
    {WINDOWED(TOTALS, SESSION("c")), NULL, true},
    {WINDOWED(TOTALS, HOP("n")), WINDOWED(TOTALS, HOP("c")), false},
    {"SELECT " END ", MAX(n) FROM (SELECT window_start, window_end, k, COUNT(*) AS n FROM " HOP(
         "a") " GROUP BY k, window_start, window_end) GROUP BY window_start, window_end",
     "SELECT e, MAX(n) FROM (SELECT " END " AS e, k, COUNT(*) AS n FROM " HOP("a") " GROUP BY k, " END ") GROUP BY e",
     true},

    {TOP("k, id, r", "ROW_NUMBER", "v DESC, s", "a", "r <= 3"),
     TOP("k, id, r", "ROW_NUMBER", "v DESC, s, id", "(SELECT DISTINCT k, id, v, s FROM a)", "r <= 3"), false},
    {TOP("k, id, r", "ROW_NUMBER", "v NULLS LAST", "c", "r BETWEEN 2 AND 4"),
     TOP("k, id, r", "ROW_NUMBER", "v NULLS LAST", "z", "r BETWEEN 2 AND 4"), false},
    {TOP("k, v", "ROW_NUMBER", "v DESC", "n", "r <= 2"), TOP("k, v", "ROW_NUMBER", "v DESC", "z", "r <= 2"), false},
    {TOP("k, id, r", "RANK", "v", "c", "r <= 3"), TOP("k, id, r", "RANK", "v", "z", "r <= 3"), false},
    {TOP("k, id, r", "DENSE_RANK", "v", "c", "r <= 2"), TOP("k, id, r", "DENSE_RANK", "v", "z", "r <= 2"), false},
    {TOP("k, s, r", "ROW_NUMBER", "n DESC, s", COUNTS, "r <= 2"),
     TOP("k, s, r", "ROW_NUMBER", "n DESC, s", HIDDEN_COUNTS, "r <= 2"), false},
    {TOP("k, s, r", "ROW_NUMBER", "n DESC", COUNTS, "r <= 2"),
     TOP("k, s, r", "ROW_NUMBER", "n DESC", HIDDEN_COUNTS, "r <= 2"), false},
    {"SELECT id, d FROM c ORDER BY d DESC, id LIMIT 4", "SELECT id, d FROM z ORDER BY d DESC, id LIMIT 4", false},
    {TOP("k, id", "ROW_NUMBER", "p", "a", "r = 1"), "SELECT k, MIN(id) FROM a GROUP BY k", false},
    {TOP("k, id", "ROW_NUMBER", "p DESC", "a", "r = 1"), "SELECT k, MAX(id) FROM a GROUP BY k", false},
    {TOP("k, id", "ROW_NUMBER", "t", "a", "r = 1"), TOP("k, id", "ROW_NUMBER", "ms, id", "a", "r = 1"), false},
    {TOP("k, id", "ROW_NUMBER", "t DESC", "a", "r = 1"), TOP("k, id", "ROW_NUMBER", "ms DESC, id DESC", "a", "r = 1"),
     false},
    {"SELECT id, r FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, k ORDER BY v) AS r "
     "FROM " HOP("a") ") WHERE r <= 2",
     "SELECT id, r FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY e, k ORDER BY v) AS r "
     "FROM (SELECT id, k, v, " END " AS e FROM " HOP("a") ")) WHERE r <= 2",
     true},

    {JOINED("c", "INNER"), JOINED("z", "INNER"), false},
    {JOINED("n", "LEFT"), JOINED("z", "LEFT"), false},
    {JOINED("c", "RIGHT"), JOINED("z", "RIGHT"), false},
    {JOINED("c", "FULL"), JOINED("z", "FULL"), false},
    {"SELECT x.k, x.v, y.s FROM c x FULL JOIN c y ON x.k = y.v",
     "SELECT x.k, x.v, y.s FROM z x FULL JOIN z y ON x.k = y.v", false},
    {"SELECT id FROM a x WHERE EXISTS (SELECT 1 FROM c WHERE k = x.k AND v > x.v)",
     "SELECT DISTINCT x.id FROM a x JOIN z y ON y.k = x.k AND y.v > x.v", false},
    {"SELECT id FROM a x WHERE NOT EXISTS (SELECT 1 FROM c WHERE k = x.k AND v > x.v)",
     "SELECT x.id FROM a x LEFT JOIN z y ON y.k = x.k AND y.v > x.v WHERE y.id IS NULL", false},
    {NEAR("INNER", BY_TIME), NEAR("INNER", BY_NUMBER), true},
    {NEAR("FULL", BY_TIME), NEAR("FULL", BY_NUMBER), true},
    {"SELECT x.id, y.id AS i FROM (SELECT * FROM " TUMBLE("a") ") x FULL JOIN (SELECT * FROM " TUMBLE(
         "b") ") y ON x.k = y.k AND x.v <> y.v AND x.window_start = y.window_start AND x.window_end = y.window_end",
     NEAR("FULL", "x.ms / 10000 = y.ms / 10000"), true},
    {"WITH y AS (" TOP("k, id, t", "ROW_NUMBER", "t DESC", "b",
                       "r = 1") ") SELECT x.id, y.id AS i FROM a x "
                                "LEFT JOIN y FOR SYSTEM_TIME AS OF x.t ON x.k = y.k",
     NULL, false},
    {"SELECT x.id, y.v FROM a x JOIN n FOR SYSTEM_TIME AS OF x.t y ON x.v = y.id", NULL, false},

    {OVER(FRAME_CALLS, "t"), FRAMED("y.ms <= x.ms"), false},
    {OVER(FRAME_CALLS, "t RANGE BETWEEN " SECONDS(4) " PRECEDING AND CURRENT ROW"),
     FRAMED("y.ms BETWEEN x.ms - 4000 AND x.ms"), true},
    {OVER(FRAME_CALLS, "p ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"), FRAMED("y.id <= x.id"), false},
    {OVER(FRAME_CALLS, "t ROWS BETWEEN 2 PRECEDING AND CURRENT ROW"),
     "SELECT x.id, COUNT(*), SUM(y.v), MAX(y.s), COUNT(DISTINCT y.v) FROM " NUMBERED " x JOIN " NUMBERED
     " y ON x.k IS NOT DISTINCT FROM y.k AND y.r BETWEEN x.r - 2 AND x.r GROUP BY x.id",
     false},
    {OVER("LAG(v, 2, -1) OVER w, RANK() OVER w, DENSE_RANK() OVER w", "t"), NULL, false},
};

#endif
