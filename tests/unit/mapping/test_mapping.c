/* Mappings from a job file: names, paths, the record's own parts, old rows and unknown fields. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <stdlib.h>

#include "base/counter.h"
#include "mapping/mapping.h"
#include "mapping/unknown_fields.h"
#include "script/script.h"
#include "support/cell_text.h"
#include "support/columns.h"

enum {
    MOST_COLUMNS = 10
};

static struct {
    struct job *job;
    struct mapping_context context;
    struct column columns[MOST_COLUMNS];
    struct table table;
    struct mapping *mapping;
    struct arena arena;
    struct change *change;
    struct error err;
} rig;

static int take_down(void **state) {
    (void)state;
    mapping_destroy(rig.mapping);
    script_destroy(rig.context.script);
    facts_destroy(rig.context.facts);
    decoder_destroy(rig.context.decoder);
    job_destroy(rig.job);
    arena_release(&rig.arena);
    memset(&rig, 0, sizeof rig);
    return 0;
}

/* `columns` is "name:type name:type"; a name may end in ! for NOT NULL, + for AUTO_INCREMENT or * for generated. */
static bool set_up(const char *format, const char *sink, const char *columns) {
    take_down(NULL);
    const char *text = arena_format(&rig.arena,
                                    "name: j\nkafka: {brokers: 127.0.0.1:1, topics: [t]}\nformat: %s\n"
                                    "mysql: {url: mysql://u@127.0.0.1:1/d}\nsinks:\n  - {table: t, %s}\n",
                                    format, sink);
    rig.job = job_parse("job.yaml", slice_of(text), &rig.err);
    if (rig.job == NULL) {
        fail_msg("%s", rig.err.message);
    }
    rig.table = (struct table){.database = "d", .name = "t", .columns = rig.columns};
    for (char *rest = (char *)arena_copy_text(&rig.arena, columns); rest != NULL;) {
        char *name = strsep(&rest, ":");
        struct column column = sample_column(name, strsep(&rest, " "));
        char *mark = name + strcspn(name, "!+*");
        column.is_nullable = *mark != '!' && *mark != '+';
        column.is_auto_increment = *mark == '+';
        column.is_generated = *mark == '*';
        *mark = '\0';
        rig.columns[rig.table.column_count++] = column;
    }
    rig.context = (struct mapping_context){.job = rig.job,
                                           .decoder = decoder_create(rig.job, &rig.err),
                                           .script = script_create(rig.job, &rig.err),
                                           .sink = &rig.job->sinks[0],
                                           .facts = facts_create()};
    rig.mapping = mapping_for_table(&rig.context, &rig.job->sinks[0], &rig.table, &rig.err);
    return rig.mapping != NULL;
}

/* The cells, joined by |, or the error. The first `old_count` come from the old row, if that is not 0. */
static const char *cells_of(const char *key, const char *value, size_t old_count) {
    static const uint16_t chosen[] = {0, 1, 2};
    static const struct record_header headers[] = {{{"trace.id", 8}, {"1", 1}}, {{"trace.id", 8}, {"2", 1}}};
    struct record record = {"t",  3, -1, 77, 1933135628250, slice_of(key), slice_of(value), headers, COUNT_OF(headers),
                            false};
    struct arena scratch = {0};
    assert_true(decoder_decode(rig.context.decoder, &record, &rig.arena, &rig.change, &rig.err));
    struct mapping_input input = {.record = &record, .change = rig.change, .scratch = &scratch, .arena = &rig.arena};
    struct cell cells[MOST_COLUMNS];
    bool is_filled = old_count > 0 ? mapping_fill_old(rig.mapping, &input, chosen, old_count, cells, &rig.err)
                                   : mapping_fill(rig.mapping, &input, cells, &rig.err);
    arena_release(&scratch); /* No cell may point into it. */
    const char *text = "";
    for (size_t i = 0; is_filled && i < (old_count > 0 ? old_count : rig.table.column_count); i++) {
        text = arena_format(&rig.arena, "%s%s%s", text, i > 0 ? "|" : "", cell_text(&cells[i], &rig.arena));
    }
    return is_filled ? text : rig.err.message;
}

#define assert_row(value, expected) assert_string_equal(cells_of(NULL, value, 0), expected)

static void assert_has(const char *text, const char *part) {
    if (strstr(text, part) == NULL) {
        fail_msg("\"%s\" lacks \"%s\"", text, part);
    }
}

static void names_match_in_any_case_and_style(void **state) {
    (void)state;
    assert_true(set_up("json", "", "user_name:int id:int größe:int a_12:int"));
    assert_row("{\"userName\":1,\"ID\":2,\"GRÖßE\":3,\"a12\":4}", "1|2|3|4");
    assert_row("{\" User Name \":1,\"_id\":2,\"a_1_2\":4}", "1|ABSENT|ABSENT|ABSENT");
    assert_row("{\"userName\":1,\"user_name\":2,\"UserName\":3}", "2|ABSENT|ABSENT|ABSENT");
    assert_has(cells_of(NULL, "{\"userName\":1,\"user-name\":2}", 0), "\"userName\" and \"user-name\" compete");
    assert_has(cells_of(NULL, "{\"id\":1,\"id\":2}", 0), "\"id\" occurs twice");
    assert_row("{\"id\":1,\"id\":1}", "ABSENT|1|ABSENT|ABSENT");
    assert_true(set_up("json", "", "user_name:int username:int"));
    assert_row("{\"userName\":1}", "ABSENT|1");
    assert_has(cells_of(NULL, "{\"user-name\":1}", 0), "nothing that d.t takes");
}

static void null_absent_and_generated_differ(void **state) {
    (void)state;
    assert_true(set_up("json", "unknown_fields: error", "id+:int a:int b!:int g*:int"));
    assert_row("{\"id\":null,\"a\":null,\"g\":\"anything\"}", "ABSENT|NULL|ABSENT|ABSENT");
    assert_has(cells_of(NULL, "{\"b\":null}", 0), "\"b\" is null, but d.t.b is NOT NULL");
    assert_true(set_up("{type: maxwell, absent_is_null: true}", "", "id!:int a:int"));
    assert_row("{\"database\":\"d\",\"table\":\"t\",\"type\":\"insert\",\"data\":{\"id\":1}}", "1|NULL");
}

static void a_record_must_say_something(void **state) {
    (void)state;
    assert_true(set_up("json", "columns: {at: $offset, k: $key, c: {expr: '1'}}", "id:int at:int k:int c:int"));
    assert_row("{\"id\":null}", "NULL|77|NULL|1");
    assert_has(cells_of("5", "{}", 0), "it has no fields");
    assert_has(cells_of("5", "{\"a.b\":{\"c d\":{\"ID\":1}}}", 0), "such as [\"a.b\"].c d.ID");
    assert_true(set_up("json", "columns: {n: {expr: 'record.count or 0'}}", "id:int n:int"));
    assert_row("{\"count\":2}", "ABSENT|2");
    assert_has(cells_of(NULL, "{\"other\":2}", 0), "it has \"other\"");
    assert_true(set_up("json", "columns: {at: $offset}", "id+:int at:int"));
    assert_row("{\"other\":2}", "ABSENT|77");
    assert_true(set_up("json", "columns: {raw: $value}", "id:int raw:text"));
    assert_row("{}", "ABSENT|{}");
    assert_true(set_up("canal", "", "id:int"));
    assert_row("{\"type\":\"UPDATE\",\"data\":[{\"x\":2}],\"old\":[{\"id\":1}]}", "ABSENT");
    assert_has(cells_of(NULL, "{\"type\":\"INSERT\",\"data\":[{\"x\":2}]}", 0), "it has \"x\"");
}

static void a_key_that_may_be_a_binary_number_is_not_guessed(void **state) {
    (void)state;
    assert_true(set_up("json", "columns: {k: $key}", "k:text"));
    assert_string_equal(cells_of("1234", "{}", 0), "1234");
    assert_has(cells_of("\x01\x02\x03\x04", "{}", 0), "`key_format: int`");
    assert_has(cells_of("1234", "{}", 0), "as had earlier keys");
    assert_string_equal(cells_of("Struct{a=1}", "{}", 0), "Struct{a=1}");
    assert_string_equal(cells_of("1234", "{}", 0), "1234");
}

static void paths_reach_into_the_row(void **state) {
    (void)state;
    assert_true(set_up("json", "columns: {a: geo.zone, b: 'items[1].sku', c: 'labels[\"x.y\"]', d.e: {round: true}}",
                       "a:text b:int c:int d.e:int"));
    assert_row("{\"Geo\":{\"Zone\":\"n\"},\"items\":[0,{\"sku\":2}],\"labels\":{\"x.y\":3},\"d.e\":3.5}", "n|2|3|4");
    assert_row("{\"geo\":null,\"items\":[0],\"labels\":\"{\\\"x.y\\\":3}\"}", "NULL|ABSENT|3|ABSENT");
    assert_row("{\"geo.zone\":\"flat\"}", "flat|ABSENT|ABSENT|ABSENT");
    assert_has(cells_of(NULL, "{\"geo\":5}", 0), "\"geo.zone\": the path meets a number");
}

static void the_records_own_parts_are_sources(void **state) {
    (void)state;
    assert_true(set_up("json",
                       "columns: {a: $key.id, b: $key, c: $topic, d: $partition, e: $offset, f: $timestamp, "
                       "g: $timestamp, h: $header.trace.id, i: $value, j: {expr: record.n * 2}}",
                       "a:int b:blob c:text d:int e:int f:bigint g:datetime(6) h:int i:text j:int"));
    assert_string_equal(cells_of("{\"id\":5}", "{\"n\": 4}", 0),
                        "5|0x7b226964223a357d|t|3|77|1933135628250|2031-04-05 06:07:08.250000|2|{\"n\": 4}|8");
}

static void the_old_row_comes_from_before_and_then_the_key(void **state) {
    (void)state;
    assert_true(set_up("json", "", "id:int part:text"));
    assert_string_equal(cells_of("8", NULL, 1), "8");
    assert_string_equal(cells_of("8", NULL, 2), "ABSENT|ABSENT");
    assert_string_equal(cells_of("{\"ID\":8,\"part\":\"p\"}", NULL, 2), "8|p");
    assert_string_equal(cells_of(NULL, NULL, 1), "ABSENT");
    assert_has(cells_of("eight", NULL, 1), "the key is text that is not a number");
    assert_true(set_up("debezium",
                       "columns: {shard: $source.db, twice: {expr: record.id * 2}, op: $op, was: $before.id}",
                       "id:int shard:text twice:int op:text was:int"));
    const char *update = "{\"op\":\"u\",\"source\":{\"db\":\"s1\"},\"before\":{\"id\":1},\"after\":{\"id\":2}}";
    assert_row(update, "2|s1|4|update|1");
    assert_string_equal(cells_of(NULL, update, 3), "1|s1|2");
    assert_string_equal(cells_of("{\"id\":2}", "{\"op\":\"u\",\"before\":null,\"after\":{\"id\":2}}", 1), "ABSENT");
    assert_string_equal(cells_of("{\"id\":7}", "{\"op\":\"d\",\"source\":{\"db\":\"s1\"},\"before\":null}", 3),
                        "7|s1|14");
}

static void unknown_fields_are_counted_refused_or_asked_for(void **state) {
    (void)state;
    const char *row = "{\"id\":1,\"geo\":{},\"price\":2,\"empty\":null,\"note\":3}";
    const char *columns = "id:int a:int b:int";
    assert_true(set_up("json", "columns: {a: geo.zone, b: {expr: record.price}}", columns));
    uint64_t count = counter_read(COUNTER_UNKNOWN_FIELDS);
    assert_row(row, "1|ABSENT|2");
    assert_int_equal(counter_read(COUNTER_UNKNOWN_FIELDS), count + 2);
    assert_true(set_up("json", "unknown_fields: error", columns));
    assert_has(cells_of(NULL, row, 0), "\"geo\" has no column in d.t");
    assert_true(set_up("json", "unknown_fields: add_column, columns: {a: geo.zone, b: {expr: record.price}}", columns));
    assert_has(cells_of(NULL, row, 0), "\"note\" needs a new column");
    assert_int_equal(rig.err.kind, ERROR_STALE);
    const struct value *first = mapping_next_unknown(rig.mapping, rig.change->after, NULL);
    assert_true(slice_equal(first->name, SLICE("note")));
    assert_null(mapping_next_unknown(rig.mapping, rig.change->after, first));
    assert_has(cells_of(NULL, "{\"\":1}", 0), "cannot name a new column");
}

static void a_field_that_first_came_in_a_bad_record_is_reported_with_a_good_one(void **state) {
    (void)state;
    const struct unknown_field *fields = NULL;
    size_t count = unknown_fields_list(&fields);
    assert_true(set_up("json", "", "id:int"));
    assert_has(cells_of(NULL, "{\"id\":[],\"stray\":1}", 0), "is an array");
    assert_int_equal(unknown_fields_list(&fields), count);
    assert_row("{\"id\":1,\"stray\":1}", "1");
    assert_int_equal(unknown_fields_list(&fields), count + 1);
    assert_string_equal(fields[count].field, "stray");
}

/* More names than the cache holds, in every order. */
static void no_order_of_fields_confuses_the_cache(void **state) {
    (void)state;
    assert_true(set_up("json", "", "a:int b:int c:int d:int"));
    log_configure(LOG_ERROR, LOG_TEXT);
    unsigned short seed[3] = {1, 1, 1};
    for (int round = 0; round < 20000; round++) {
        const char *expected[] = {"ABSENT", "ABSENT", "ABSENT"};
        const char *row = "{\"\":0";
        for (long i = 0, first = nrand48(seed); i < 3; i++) {
            long column = (first + i) % 3;
            long style = nrand48(seed) % 3;
            const char *number = arena_format(&rig.arena, "%ld", nrand48(seed));
            expected[column] = style < 2 ? number : "ABSENT";
            row = style < 2 ? arena_format(&rig.arena, "%s,\"%c\":%s", row, (int)("aA"[style] + column), number)
                            : arena_format(&rig.arena, "%s,\"x%s\":0", row, number);
        }
        assert_row(arena_format(&rig.arena, "%s,\"d\":0}", row),
                   arena_format(&rig.arena, "%s|%s|%s|0", expected[0], expected[1], expected[2]));
    }
}

static void wrong_settings_show_before_any_record(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"columns: {prize: a}", "job.yaml:6: d.t has no column \"prize\""},
        {"columns: {g: a}", "the server generates d.t.g"},
        {"columns: {price: 'a[x]'}", "is not a path"},
        {"columns: {price: {format: '%Y'}}", "`format` is for dates and times"},
        {"columns: {day: {format: '%d.%m'}}", "reads no year"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(set_up("json", cases[i][0], "price:int g*:int day:date"));
        assert_int_equal(rig.err.kind, ERROR_SETUP);
        assert_has(rig.err.message, cases[i][1]);
    }
}

static void no_refusal_quotes_the_value(void **state) {
    (void)state;
    static const char *const values[] = {"\"hunter2-hunter2-hunter2-hunter2-hunter2-!\"", "\"{\\\"hunter2\"",
                                         "\"2031-01-01 00:00 Area/hunter2\"", "8675309.8675309e70", "[\"hunter2\"]"};
    size_t refused = 0;
    for (size_t type = 0; type < SAMPLE_COLUMN_COUNT; type++) {
        char columns[100];
        snprintf(columns, sizeof columns, "c:%.*s", (int)strcspn(SAMPLE_COLUMNS[type].type_text, " "),
                 SAMPLE_COLUMNS[type].type_text);
        assert_true(set_up("json", "", columns));
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            if (cells_of(NULL, arena_format(&rig.arena, "{\"c\":%s}", values[i]), 0) == rig.err.message) {
                assert_has(rig.err.message, ", but d.t.c is ");
                assert_true(strstr(rig.err.message, "hunter2") == NULL && strstr(rig.err.message, "8675309") == NULL);
                refused++;
            }
        }
    }
    assert_true(refused > 100);
}

#define ANY_OF(seed, items) ((items)[(size_t)rand_r(seed) % COUNT_OF(items)])

/* All that filling from that change gives and counts. */
static const char *outcome_of(const struct record *record, const struct change *change) {
    struct mapping_input input = {.record = record, .change = change, .scratch = &rig.arena, .arena = &rig.arena};
    struct cell cells[MOST_COLUMNS];
    uint64_t before = counter_read(COUNTER_UNKNOWN_FIELDS);
    bool is_filled = mapping_fill(rig.mapping, &input, cells, &rig.err);
    const char *text = arena_format(&rig.arena, "%d unknown: %s", (int)(counter_read(COUNTER_UNKNOWN_FIELDS) - before),
                                    is_filled ? "" : rig.err.message);
    for (size_t i = 0; is_filled && i < rig.table.column_count; i++) {
        text = arena_format(&rig.arena, "%s|%d %s", text, cells[i].kind, cell_text(&cells[i], &rig.arena));
    }
    facts_withdraw_proposed(rig.context.facts);
    return text;
}

static void set_up_any_table(unsigned *seed) {
    static const char *const sinks[] = {"",
                                        "",
                                        "unknown_fields: error",
                                        "only_columns: true, columns: {id: id}",
                                        "columns: {copy: user-name}",
                                        "columns: {copy: $offset}"};
    static const char *const columns[] = {"id:int user_name:varchar(40) copy:varchar(40) c:int",
                                          "id+:bigint user_name!:varchar(40) copy*:int c:int",
                                          "id!:tinyint user_name:char(4) copy:tinytext c:int"};
    const char *sink = ANY_OF(seed, sinks);
    (void)set_up("json", sink, ANY_OF(seed, columns));
    rig.columns[3] = SAMPLE_COLUMNS[(size_t)rand_r(seed) % (rand_r(seed) % 2 == 0 ? 4 : SAMPLE_COLUMN_COUNT)];
    mapping_destroy(rig.mapping);
    rig.mapping = mapping_for_table(&rig.context, &rig.job->sinks[0], &rig.table, &rig.err);
}

static void a_flat_record_gives_the_same_by_the_shorter_way(void **state) {
    (void)state;
    static const char *const names[] = {"id",       "id",        "c",    "c",     "c",       "ID",    "user_name",
                                        "userName", "user-name", "copy", "other", "payload", "schema"};
    static const char *const values[] = {"0",
                                         "-0",
                                         "1",
                                         "1",
                                         "-1",
                                         "127",
                                         "128",
                                         "-128",
                                         "-129",
                                         "2147483647",
                                         "2147483648",
                                         "-2147483649",
                                         "1933135628250",
                                         "9999999999999999",
                                         "18446744073709551615",
                                         "1.0",
                                         "1.5",
                                         "1e2",
                                         "null",
                                         "true",
                                         "false",
                                         "{}",
                                         "\"\"",
                                         "\"7\"",
                                         "\"red\"",
                                         "\"a \"",
                                         "\"ő🍵\"",
                                         "\"\\n\"",
                                         "\"2031-04-05\"",
                                         "\"0123456789012345678901234567890123456789\"",
                                         "\"0123456789012345678901234567890123456789x\"",
                                         "\"012345678901234567890123456789012345678é\""};
    unsigned seed = 1;
    size_t flat_count = 0;
    for (int round = 0; round < 1500; round++) {
        set_up_any_table(&seed);
        unsigned names_seed = (unsigned)rand_r(&seed);
        for (int i = 0; rig.mapping != NULL && i < 30; i++) {
            unsigned again = names_seed;
            const char *text = "";
            for (int left = rand_r(&again) % 4; left >= 0; left--) {
                text = arena_format(&rig.arena, "%s,\"%s\":%s", text, ANY_OF(&again, names),
                                    i == 0 ? "1" : ANY_OF(&seed, values));
            }
            struct record record = {.topic = "t", .value = slice_of(arena_format(&rig.arena, "{%s}", text + 1))};
            const struct change *flat = mapping_read_flat(rig.mapping, record.value);
            if (flat == NULL) {
                mapping_note_unflat(rig.mapping, record.value, &rig.arena);
                continue;
            }
            const char *shorter = outcome_of(&record, flat);
            assert_true(decoder_decode(rig.context.decoder, &record, &rig.arena, &rig.change, &rig.err));
            assert_string_equal(shorter, outcome_of(&record, rig.change));
            flat_count++;
        }
    }
    assert_true(flat_count > 10000);
}

static void what_may_be_an_envelope_never_goes_the_shorter_way(void **state) {
    (void)state;
    assert_true(set_up("json", "", "schema:int payload:int"));
    struct slice text = SLICE("{\"schema\":1,\"payload\":2}");
    mapping_note_unflat(rig.mapping, text, &rig.arena);
    assert_null(mapping_read_flat(rig.mapping, SLICE("{\"schema\":null,\"payload\":2}")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_in_any_case_and_style),
        cmocka_unit_test(null_absent_and_generated_differ),
        cmocka_unit_test(a_record_must_say_something),
        cmocka_unit_test(a_key_that_may_be_a_binary_number_is_not_guessed),
        cmocka_unit_test(paths_reach_into_the_row),
        cmocka_unit_test(the_records_own_parts_are_sources),
        cmocka_unit_test(the_old_row_comes_from_before_and_then_the_key),
        cmocka_unit_test(unknown_fields_are_counted_refused_or_asked_for),
        cmocka_unit_test(a_field_that_first_came_in_a_bad_record_is_reported_with_a_good_one),
        cmocka_unit_test(no_order_of_fields_confuses_the_cache),
        cmocka_unit_test(wrong_settings_show_before_any_record),
        cmocka_unit_test(no_refusal_quotes_the_value),
        cmocka_unit_test(a_flat_record_gives_the_same_by_the_shorter_way),
        cmocka_unit_test(what_may_be_an_envelope_never_goes_the_shorter_way),
    };
    return cmocka_run_group_tests(tests, NULL, take_down);
}
