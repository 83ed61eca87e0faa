/* What the comparison with Flink cannot show: messages, failures, the planner's view of expressions, and the page. */
#include <stdlib.h>

#include "base/text.h"
#include "expr/aggregate.h"
#include "expr/cast.h"
#include "expr/function.h"
#include "expr/reference.h"
#include "expr/signature.h"
#include "job/text_file.h"
#include "support/decoding.h"

static struct arena arena;
static struct problems problems = {.path = "job.sql"};
static struct sql_file file = {.problems = &problems, .arena = &arena};

static const char *const names[] = {"zero", "most", "price", "word", "nothing"};
static const struct type types[] = {
    {.kind = TYPE_INT},
    {.kind = TYPE_INT},
    {.kind = TYPE_DECIMAL, .precision = 6, .scale = 2},
    {.kind = TYPE_VARCHAR, .precision = TYPE_ANY_LENGTH},
    {.kind = TYPE_INT},
};
static const struct datum row[] = {
    {.integer = 0}, {.integer = INT32_MAX}, {.unscaled = 123456}, {.text = {"it's\n", 5}}, {.is_null = true},
};

static bool bind_column(struct binder *binder, const struct tree *tree, const struct expr **result) {
    for (size_t i = 0; tree->kind == TREE_NAME && i < COUNT_OF(names); i++) {
        if (strcmp(tree->parts[0]->text.bytes, names[i]) == 0) {
            *result = expr_column(binder->file->arena, i, types[i]);
            return true;
        }
    }
    return false;
}

static struct binder binder = {.file = &file, .intercept = bind_column};

static const struct expr *bound(const char *sql) {
    struct error err;
    problems.count = 0;
    file.text = slice_of(arena_format(&arena, "INSERT INTO o\nSELECT %s FROM t", sql));
    binder.zone = zone_find((struct slice){0}, &err);
    const struct tree *select = tree_part(tree_part(sql_file_parse(&file), 0), 2);
    const struct tree *tree = tree_part(tree_part(tree_part(select, 0), 0), 0);
    if (tree == NULL) {
        fail_msg("%s does not parse", sql);
    }
    return bind_expr(&binder, tree);
}

/* "value: type", "bad: message" or the complaint. */
static const char *outcome(const char *sql) {
    const struct expr *expr = bound(sql);
    assert_int_equal(problems.count, expr == NULL);
    if (expr == NULL) {
        return problems.items[0].message;
    }
    struct error err;
    struct evaluation evaluation = {.row = row, .arena = &arena, .zone = binder.zone, .err = &err};
    struct datum result;
    struct buffer text = {0};
    if (expr_evaluate(expr, &evaluation, &result)) {
        cast_write_text(&expr->type, &result, binder.zone, &text);
        buffer_format(&text, ": %s", type_text(&arena, expr->type));
    } else {
        evaluation_explain(&evaluation, &file);
        assert_int_equal(err.kind, ERROR_BAD_RECORD);
        buffer_format(&text, "bad: %s", err.message);
    }
    evaluation_release(&evaluation);
    return arena_take_text(&arena, &text);
}

static void expect_outcomes(const char *const (*cases)[2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_contains(outcome(cases[i][0]), cases[i][1]);
    }
}

static void a_bad_record_names_the_line_the_call_and_the_fix(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"1 + (most\n   + 1)", "bad: line 2, most + 1: the result does not fit INT. CAST an operand to BIGINT"},
        {"ABS(-most - 1)", "bad: line 2, ABS(-most - 1): the result does not fit INT"},
        {"price / zero", "bad: line 2, price / zero: division by zero. Divide by NULLIF"},
        {"1 / 0", "bad: line 2, 1 / 0: division by zero"},
        {"CAST(most AS SMALLINT)", "2147483647 does not fit SMALLINT"},
        {"CAST(word AS INT)", "'it's\\x0A' cannot be read as INT. Use TRY_CAST"},
        {"CAST(price AS DECIMAL(38, 34)) * 1234567890123456789012345678901234", "the result does not fit"},
        {"ELEMENT(ARRAY[zero, most])", "the array has 2 items"},
        {"CAST(word AS CHAR(2000000000))", "would take over 64 MiB"},
    };

    expect_outcomes(cases, COUNT_OF(cases));
}

static void whole_milliseconds_are_an_instant_inside_the_calendar(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"TO_TIMESTAMP_LTZ(CAST(zero AS BIGINT) - 1, 3)", "1969-12-31 23:59:59.999"},
        {"TO_TIMESTAMP_LTZ(zero + 253402300799999)", "9999-12-31 23:59:59.999"},
        {"TO_TIMESTAMP_LTZ(zero + 253402300800000) IS NULL", "TRUE"},
        {"TO_TIMESTAMP_LTZ(CAST(nothing AS BIGINT), 3) IS NULL", "TRUE"},
        {"TO_TIMESTAMP_LTZ(CAST(zero AS BIGINT) + 1, 0)", "1970-01-01 00:00:01.000"},
        {"TO_TIMESTAMP_LTZ(253402300800000 / zero, 3)", "division by zero"},
    };
    expect_outcomes(cases, COUNT_OF(cases));
}

static void what_is_not_chosen_cannot_fail(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"CASE WHEN zero = 0 THEN 7 ELSE 1 / zero END", "7: INT"},
        {"CASE zero WHEN 1, 0 THEN 7 ELSE 1 / 0 END", "7: INT"},
        {"IF(zero <> 0, 1 / zero, 7)", "7: INT"},
        {"zero <> 0 AND 1 / zero > 0", "FALSE: BOOLEAN"},
        {"zero = 0 OR 1 / zero > 0", "TRUE: BOOLEAN"},
        {"COALESCE(nothing, 7, 1 / zero)", "7: INT"},
        {"most / zero + 1 IS NULL", "FALSE: BOOLEAN"},
        {"(most / zero > nothing) IS UNKNOWN", "TRUE: BOOLEAN"},
        {"MOD(most, zero) IS NULL", "division by zero"},
        {"TRY_CAST(1 / zero AS BIGINT)", "division by zero"},
    };
    expect_outcomes(cases, COUNT_OF(cases));
}

/* Flink gives another answer to each of these, or none. */
static void flinks_plain_bugs_are_not_copied(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"TRY_CAST('50%' AS DECIMAL(4, 1))", "NULL: DECIMAL(4, 1)"},
        {"TRY_CAST(most AS TINYINT)", "NULL: TINYINT"},
        {"ARRAY[5, 6][most]", "NULL: INT"},
        {"MAP['a', 5][word]", "NULL: INT"},
        {"MAP[zero, 1, 5, 2, 0, 3]", "{0=3, 5=2}"},
        {"zero IN (0.5, 7)", "FALSE"},
        {"x'61' IN (CAST(word AS BYTES), x'6162')", "FALSE"},
        {"(zero = 0) = 'true'", "TRUE"},
        {"ARRAY_APPEND(ARRAY['a'], word)", "[a, it's\n]"},
        {"IS_DECIMAL(price) AND NOT IS_DIGIT(nothing)", "TRUE"},
        {"GREATEST(CAST(NULL AS DECIMAL), zero)", "NULL"},
        {"zero = '0'", "TRUE"},
        {"'😀' > '￮'", "TRUE"},
        {"ARRAY_REVERSE(ARRAY[zero, nothing]) = ARRAY[nothing, zero]", "TRUE"},
        {"price IN (1, zero / 0E0, 1E300)", "FALSE"},
        {"CAST(1 + zero AS DECIMAL(38, 0)) = 0.9999", "FALSE"},
        {"ARRAY_SORT(ARRAY[2E0, zero / 0E0, 1E0])", "[1.0, 2.0, NaN]"},
        {"UPPER('aß')", "ASS"},
        {"LTRIM(RPAD('a', zero - 1, 'b'))", "NULL"},
        {"ARRAY_CONCAT(ARRAY[nothing], ARRAY[2E0])", "[NULL, 2.0]"},
        {"TYPEOF(1 / zero)", "INT"},
        {"TRIM(LOWER('I') FROM word)", "t's"},
    };
    expect_outcomes(cases, COUNT_OF(cases));
}

/* The answers are Flink's. The recorded sample has none of these cases. */
static void rare_corners_are_as_in_flink(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"ARRAY_SLICE(ARRAY[most], zero, -2)", "[2147483647]"},
        {"ARRAY_SLICE(ARRAY[most], zero, -3)", "[]"},
        {"ARRAY_MAX(ARRAY[1E0, zero / 0E0, 2E0])", "2.0: DOUBLE"},
        {"CAST(NULL AS DATE) > word", "NULL: BOOLEAN"},
        {"IFNULL(1.5, zero)", "1.5: DECIMAL(11, 1)"},
        {"IFNULL('a', word)", "a: CHAR(1)"},
        {"MD5(x'ff')", "00594fd4f42ba43fc1ca0427a0576295"},
        {"SHA2(x'ff', 256)", "a8100ae6aa1940d0"},
        {"HASH_CODE(1.5E0)", "1073217536"},
        {"HASH_CODE(CAST(1.5 AS FLOAT))", "1069547520"},
        {"HASH_CODE(zero / 0E0)", "2146959360"},
        {"HASH_CODE(-1.50)", "-4648"},
        {"HASH_CODE(TIMESTAMP '2020-01-01 00:00:00.123456')", "1853697708"},
        {"JSON_STRING(CEIL(TIMESTAMP '9999-12-31 23:59:59' TO WEEK))", "\"+10000-01-02T00:00:00\""},
        {"CASE WHEN zero > 0 THEN DATE '2020-01-01' END > word", "NULL: BOOLEAN"},
        {"1 / zero <> CASE WHEN zero > 0 THEN price END", "NULL: BOOLEAN"},
        {"1 / zero <> CASE WHEN zero = 0 THEN nothing END", "division by zero"},
        {"0.0 IS DISTINCT FROM zero * -1E0", "TRUE"},
        {"PRINTF('%.2f', 1.2345678901234567E19)", "12345678901234567000.00"},
        {"TYPEOF(IF(zero > 0, 1, 2))", "INT: STRING"},
        {"CASE WHEN zero = 0 THEN MAP[1, '2'] ELSE MAP[word, most] END", "{1=2}: MAP<STRING, INT>"},
        {"NULLIF(most, most) < word", "NULL: BOOLEAN"},
        {"ROUND(price, 2 - 1)", "1234.60: DECIMAL(6, 2)"},
        {"ROUND(price, -1)", "1230: DECIMAL(5, 0)"},
        {"TYPEOF(ARRAY_APPEND(ARRAY[1], zero))", "ARRAY<INT>: STRING"},
        {"CAST(TIMESTAMP '2025-09-07 02:30:00' + INTERVAL '-1.5' SECOND AS TIMESTAMP(3))", "02:29:58.500"},
        {"(zero < CASE WHEN zero > 0 THEN most END) > word", "NULL: BOOLEAN"},
        {"CEIL(CEIL(TIMESTAMPADD(DAY, zero, TIMESTAMP '2024-03-31 23:59:59') TO HOUR) TO QUARTER)", "2024-04-01"},
        {"zero * -1E0 + 0", "-0.0"},
        {"CAST(-1E0 * 0 AS STRING)", "-0.0"},
    };
    expect_outcomes(cases, COUNT_OF(cases));
    assert_string_equal(outcome("-1E0 * 0"), "0.0: DOUBLE");
    assert_string_equal(outcome("most * (-1E0 * 0)"), "0.0: DOUBLE");
}

static void a_mistake_is_told_once_with_its_fix(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"1 + COALESEC(zero, 1)", "There is no function COALESEC. Did you mean COALESCE?"},
        {"nvl(zero, 1)", "Did you mean COALESCE?"},
        {"CUONT(zero)", "Did you mean COUNT?"},
        {"parse_user_agent(word)", "LANGUAGE LUA adds your own"},
        {"OBJECT_OF('a.B')", "OBJECT_OF is not supported. It makes an instance of a Java class"},
        {"ROUND(word, 2)", "ROUND cannot take (STRING, INT). Change or CAST the arguments, to fit ROUND(NUMBER x, "},
        {"word BETWEEN ARRAY[1] AND ARRAY[2]", "STRING cannot be compared with ARRAY<INT>"},
        {"price % 1E3", "% cannot take (DECIMAL(6, 2), DOUBLE)"},
        {"CURRENT_DATE < LOCALTIMESTAMP", "DATE cannot be compared with TIMESTAMP(3). CAST one"},
        {"ARRAY_APPEND(ARRAY[zero], price)", "The array holds INT, not DECIMAL(6, 2)"},
        {"word = 1", "STRING cannot be compared with INT"},
        {"zero > 'many'", "text that is no such value"},
        {"CASE WHEN zero THEN 1 END", "A condition here is INT, not BOOLEAN"},
        {"CASE WHEN TRUE THEN 1 ELSE word END", "One result is INT and another is STRING"},
        {"CAST(most AS TIMESTAMP(3))", "Use TO_TIMESTAMP_LTZ"},
        {"CAST(most AS STRNIG)", "There is no type STRNIG. Did you mean STRING?"},
        {"CAST(most AS DECIMAL(39))", "DECIMAL takes a precision from 1 to 38"},
        {"CAST(most AS DECIMAL(3, 4))", "from 0 to its precision, here 3"},
        {"(CAST(ROW(zero) AS ROW<city INT>)).cty", "Did you mean city?"},
        {"ARRAY[1][0]", "count from 1"},
        {"INTERVAL '1 25' DAY TO HOUR", "Write it as INTERVAL '5 12' DAY TO HOUR"},
        {"DATE '2023-02-29'", "not a valid DATE"},
        {"123456789012345678901234567890123456789", "over 38 digits"},
        {"ABS(DISTINCT zero)", "takes no DISTINCT"},
    };
    expect_outcomes(cases, COUNT_OF(cases));
}

static void an_expression_that_doubles_at_each_level_is_refused(void **state) {
    (void)state;
    const char *sql = "zero";
    for (int level = 0; level < 60; level++) {
        sql = arena_format(&arena, "NULLIF(%s, 1)", sql);
    }
    assert_contains(outcome(sql), "this expression has over 200000 parts");
}

static void a_sink_takes_what_flink_would_and_loses_no_digits(void **state) {
    (void)state;
    assert_string_equal(outcome("CAST(price AS DECIMAL(4, 1))"), "NULL: DECIMAL(4, 1)");
    const struct expr *price = bound("price");
    assert_null(bind_cast(&binder, price->span, price, type_of(TYPE_INT), CAST_ASSIGNED));
    assert_contains(problems.items[0].message, "This is DECIMAL(6, 2), but the sink's column is INT");

    struct error err;
    struct evaluation evaluation = {.row = row, .arena = &arena, .zone = binder.zone, .err = &err};
    struct datum result;
    assert_true(
        expr_evaluate(bind_cast(&binder, price->span, price, type_decimal(5, 1), CAST_ASSIGNED), &evaluation, &result));
    assert_int_equal((int64_t)result.unscaled, 12346);
    assert_false(
        expr_evaluate(bind_cast(&binder, price->span, price, type_decimal(4, 1), CAST_ASSIGNED), &evaluation, &result));
    assert_contains(err.message, "1234.56 does not fit DECIMAL(4, 1)");
    evaluation_release(&evaluation);
}

static const char *written(const struct expr *expr) {
    struct buffer text = {0};
    expr_write(expr, names, &text);
    return arena_take_text(&arena, &text);
}

static void equal_text_means_an_equal_expression(void **state) {
    (void)state;
    static const char *const different[] = {
        "most / 2",
        "most / 2.0",
        "most / 2.00",
        "most / 2E0",
        "most / CAST(2 AS FLOAT)",
        "most / CAST(2 AS BIGINT)",
        "most / CAST(2 AS DECIMAL(5))",
        "most / CAST(2 AS DECIMAL(6))",
        "-most",
        "0 - most",
        "'word'",
        "word",
        "(most - zero) - 1",
        "most - (zero - 1)",
        "CAST(most AS TINYINT)",
        "TRY_CAST(most AS TINYINT)",
        "word IN ('a'', ''b', 'c')",
        "word IN ('a', 'b', 'c')",
    };
    for (size_t i = 0; i < COUNT_OF(different); i++) {
        for (size_t j = 0; j < COUNT_OF(different); j++) {
            const struct expr *left = bound(different[i]);
            const struct expr *right = bound(different[j]);
            assert_int_equal(expr_equal(left, right), i == j);
            if ((strcmp(written(left), written(right)) == 0) != (i == j)) {
                fail_msg("%s and %s are written as %s", different[i], different[j], written(left));
            }
        }
    }
    assert_string_equal(written(bound("most BETWEEN 1 + 1 AND zero AND word IS NULL")),
                        "((most >= 2) AND (most <= zero) AND (word IS NULL))");
    assert_true(bound("1 + RAND()")->is_volatile);
}

static bool is_described(const char *name) {
    bool is_found = function_exists(name) || aggregate_find(slice_of(name)) != NULL;
    problems.count = 0;
    return is_found || (bind_call(&binder, (struct span){0}, name, NULL, 0) == NULL &&
                        strstr(problems.items[0].message, "is not supported") != NULL);
}

static void every_function_of_flink_is_there_or_is_left_out_with_a_reason(void **state) {
    (void)state;
    char list[] =
        "MOD POWER ABS SQRT LN LOG10 LOG2 LOG EXP CEIL CEILING FLOOR SIN SINH COS TAN TANH COT ASIN ACOS ATAN ATAN2 "
        "COSH DEGREES RADIANS SIGN ROUND PI E RAND RAND_INTEGER UUID BIN HEX UNHEX TRUNCATE PERCENTILE CHAR_LENGTH "
        "CHARACTER_LENGTH UPPER LOWER POSITION PRINTF TRIM LTRIM RTRIM BTRIM REPEAT REGEXP_REPLACE OVERLAY STARTSWITH "
        "ENDSWITH SUBSTRING REPLACE REGEXP_COUNT REGEXP_EXTRACT REGEXP_EXTRACT_ALL REGEXP_INSTR REGEXP_SUBSTR "
        "TRANSLATE INITCAP CONCAT CONCAT_WS LPAD RPAD FROM_BASE64 TO_BASE64 ASCII CHR DECODE ENCODE INSTR LEFT RIGHT "
        "LOCATE URL_DECODE URL_ENCODE PARSE_URL REGEXP REVERSE SPLIT_INDEX STR_TO_MAP SUBSTR JSON_QUOTE JSON_UNQUOTE "
        "ELT LOCALTIME LOCALTIMESTAMP CURRENT_TIME CURRENT_DATE CURRENT_TIMESTAMP NOW CURRENT_ROW_TIMESTAMP EXTRACT "
        "YEAR QUARTER MONTH WEEK DAYOFYEAR DAYOFMONTH DAYOFWEEK HOUR MINUTE SECOND OVERLAPS DATE_FORMAT TIMESTAMPADD "
        "TIMESTAMPDIFF CONVERT_TZ FROM_UNIXTIME UNIX_TIMESTAMP TO_DATE TO_TIMESTAMP_LTZ TO_TIMESTAMP CURRENT_WATERMARK "
        "NULLIF COALESCE IF IFNULL IS_ALPHA IS_DECIMAL IS_DIGIT GREATEST LEAST CAST TRY_CAST TYPEOF CARDINALITY "
        "ELEMENT ARRAY_APPEND ARRAY_CONTAINS ARRAY_DISTINCT ARRAY_POSITION ARRAY_PREPEND ARRAY_REMOVE ARRAY_REVERSE "
        "ARRAY_SLICE ARRAY_SORT ARRAY_UNION ARRAY_CONCAT ARRAY_EXCEPT ARRAY_INTERSECT ARRAY_MAX ARRAY_MIN ARRAY_JOIN "
        "MAP_KEYS MAP_VALUES MAP_ENTRIES MAP_FROM_ARRAYS MAP_UNION SPLIT JSON JSON_EXISTS JSON_STRING JSON_VALUE "
        "JSON_QUERY JSON_OBJECT JSON_ARRAY JSON_OBJECTAGG JSON_ARRAYAGG PARSE_JSON TRY_PARSE_JSON OBJECT_OF "
        "OBJECT_UPDATE DESCRIPTOR GROUP_ID GROUPING GROUPING_ID MD5 SHA1 SHA224 SHA256 SHA384 SHA512 SHA2 COUNT AVG "
        "SUM MAX MIN STDDEV_POP STDDEV_SAMP VAR_POP VAR_SAMP VARIANCE COLLECT RANK DENSE_RANK ROW_NUMBER LEAD LAG "
        "FIRST_VALUE LAST_VALUE LISTAGG CUME_DIST PERCENT_RANK NTILE ARRAY_AGG CURRENT_DATABASE SOURCE_WATERMARK "
        "ML_PREDICT VECTOR_SEARCH";
    struct buffer missing = {0};
    bound("1");
    for (char *rest = list, *name; (name = strsep(&rest, " ")) != NULL;) {
        buffer_format(&missing, "%s%s", is_described(name) ? "" : " ", is_described(name) ? "" : name);
    }
    assert_string_equal(arena_take_text(&arena, &missing), "");
}

static bool fits_a_signature(const struct function *function, const struct expr *const *arguments, size_t count) {
    bool fits = false;
    for (size_t i = 0; !fits && i < function_signature_count(function); i++) {
        fits = signature_cost(&arena, function->signatures[i], arguments, count) >= 0;
    }
    return fits;
}

/* Counts the calls that gave a result. */
static size_t try_function(const struct function *function, const struct expr *const *pool, size_t pool_size) {
    unsigned short seed[3] = {1, 2, 3};
    struct arena brief = {0};
    struct error err;
    struct evaluation evaluation = {.row = row, .arena = &brief, .zone = binder.zone, .err = &err};
    size_t results = 0;
    for (size_t round = 0; round < 1000; round++, arena_reset(&brief)) {
        const struct expr *arguments[4];
        for (size_t i = 0; i < COUNT_OF(arguments); i++) {
            arguments[i] = pool[(size_t)nrand48(seed) % pool_size];
        }
        size_t count = round % (COUNT_OF(arguments) + 1);
        const struct expr *call = fits_a_signature(function, arguments, count)
                                      ? bind_function(&binder, (struct span){0}, function, arguments, count)
                                      : NULL;
        struct datum result;
        if (call != NULL && expr_evaluate(call, &evaluation, &result)) {
            assert_true(result.is_null || !type_is_text(call->type) || text_is_utf8(result.text));
            assert_non_null(datum_to_value(&call->type, &result, &brief));
            results++;
        } else if (call != NULL) {
            assert_int_equal(err.kind, ERROR_BAD_RECORD);
        }
    }
    evaluation_release(&evaluation);
    arena_release(&brief);
    return results;
}

static void no_argument_that_a_signature_lets_in_breaks_its_function(void **state) {
    (void)state;
    static const char *const samples[] = {
        "NULL",
        "nothing",
        "zero",
        "-most",
        "-9223372036854775808",
        "9223372036854775807",
        "price",
        "1E308",
        "word",
        "''",
        "'é'",
        "x'ff'",
        "TRUE",
        "DATE '9999-12-31'",
        "TIMESTAMP '0001-01-01 00:00:00'",
        "INTERVAL '1' DAY",
        "ARRAY[nothing, 1]",
        "ARRAY[NULL]",
        "MAP[word, price]",
        "ROW(zero, NULL)",
    };
    const struct expr *pool[COUNT_OF(samples)];
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        pool[i] = bound(samples[i]);
    }
    problems.count = MOST_PROBLEMS; /* Wording the complaints would take most of the time. */
    size_t results = 0;
    for (const struct function_family *const *family = function_families; *family != NULL; family++) {
        for (size_t i = 0; i < (*family)->function_count; i++) {
            results += try_function(&(*family)->functions[i], pool, COUNT_OF(pool));
        }
    }
    assert_true(results > 10000);
}

static void the_page_of_functions_is_current(void **state) {
    (void)state;
    struct buffer saved = {0};
    struct buffer fresh = {0};
    struct error err;
    assert_true(text_file_read("docs/reference/sql-functions.md", TEXT_FILE_MOST_BYTES, &saved, &err));
    functions_write_reference(&fresh);
    if (strcmp(arena_take_text(&arena, &saved), arena_take_text(&arena, &fresh)) != 0) {
        fail_msg("docs/reference/sql-functions.md is out of date: run scripts/reference.sh");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_record_names_the_line_the_call_and_the_fix),
        cmocka_unit_test(whole_milliseconds_are_an_instant_inside_the_calendar),
        cmocka_unit_test(what_is_not_chosen_cannot_fail),
        cmocka_unit_test(flinks_plain_bugs_are_not_copied),
        cmocka_unit_test(rare_corners_are_as_in_flink),
        cmocka_unit_test(a_mistake_is_told_once_with_its_fix),
        cmocka_unit_test(an_expression_that_doubles_at_each_level_is_refused),
        cmocka_unit_test(a_sink_takes_what_flink_would_and_loses_no_digits),
        cmocka_unit_test(equal_text_means_an_equal_expression),
        cmocka_unit_test(every_function_of_flink_is_there_or_is_left_out_with_a_reason),
        cmocka_unit_test(no_argument_that_a_signature_lets_in_breaks_its_function),
        cmocka_unit_test(the_page_of_functions_is_current),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    problems_release(&problems);
    arena_release(&arena);
    return failures;
}
