#include "support/stateful_run.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "plan/job_file.h"

struct standing_row {
    uint64_t hash;
    const char *text;
    int64_t count;
};

static void declare(struct buffer *script, const char *name, const char *topic, const char *format, const char *key) {
    buffer_format(script,
                  "CREATE TABLE %s (id INT, k INT, v INT, s STRING, d DECIMAL(8, 2), ms BIGINT,"
                  " t AS TO_TIMESTAMP_LTZ(ms, 3), p AS PROCTIME(), WATERMARK FOR t AS t - INTERVAL '5' SECOND%s)"
                  " WITH ('connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '127.0.0.1:1',"
                  " 'scan.startup.mode' = 'earliest-offset', 'format' = '%s');\n",
                  name, key, topic, format);
}

struct job *stateful_plan(const char *settings, const char *select) {
    struct buffer script = {0};
    buffer_format(&script, "SET 'pipeline.name' = 'test'; SET 'table.local-time-zone' = 'UTC'; %s\n", settings);
    declare(&script, "a", "a", "json", "");
    declare(&script, "b", "b", "json", "");
    declare(&script, "z", "z", "json", "");
    declare(&script, "c", "c", "debezium-json", "");
    declare(&script, "n", "c", "debezium-json", ", PRIMARY KEY (id) NOT ENFORCED");
    buffer_format(&script, "CREATE TABLE outcome WITH ('connector' = 'print') AS %s", select);
    struct problems problems = {.path = "test.sql"};
    struct job *job = job_file_parse_script(buffer_slice(&script), &problems);
    if (job == NULL) {
        fail_msg("%s\n%s", select, problems.items[0].message);
    }
    problems_release(&problems);
    buffer_release(&script);
    return job;
}

static struct state *state_of(void *context, const struct step *step) {
    return states_open(((struct stateful_run *)context)->states, step->meaning);
}

static int64_t event_time(void *context, const struct step *scan) {
    return ((struct stateful_run *)context)->event_times_ms[scan->number];
}

static int64_t note_watermark(void *context, const struct step *scan, size_t partition, int64_t watermark_ms) {
    (void)partition;
    int64_t *time_ms = &((struct stateful_run *)context)->event_times_ms[scan->number];
    return *time_ms = MAX(*time_ms, watermark_ms);
}

static void start(struct stateful_run *run) {
    run->states = states_create(run->backing, run->cache_bytes, (struct journal_limits){run->cache_bytes / 2, 2});
    struct query_host host = {
        .state_of = state_of, .event_time = event_time, .note_watermark = note_watermark, .context = run};
    run->query = query_create(run->job->plan, &host, &run->err);
    assert_non_null(run->query);
}

void stateful_open(struct stateful_run *run, struct job *job, size_t cache_bytes) {
    assert_true(job->plan->step_count <= MOST_RUN_STEPS);
    *run = (struct stateful_run){.job = job, .backing = memory_backing_create(), .cache_bytes = cache_bytes};
    run->rows.arena = &run->arena;
    for (size_t i = 0; i < MOST_RUN_STEPS; i++) {
        run->event_times_ms[i] = WATERMARK_NONE;
    }
    start(run);
}

void stateful_close(struct stateful_run *run) {
    query_destroy(run->query);
    states_destroy(run->states);
    memory_backing_destroy(run->backing);
    arena_release(&run->arena);
}

size_t stateful_entries(struct state *state, struct state_entry *entries, size_t most) {
    size_t count = 0;
    for (const char *letter = "KLMRSTX"; *letter != 0; letter++) {
        size_t found = 0;
        struct error err;
        assert_true(state_scan(state, (struct state_range){.prefix = {letter, 1}}, entries + count, most - count,
                               &found, &err));
        count += found;
    }
    return count;
}

static void collect(struct stateful_run *run);

void stateful_commit(struct stateful_run *run) {
    if (query_held_bytes(run->query) > 0) {
        assert_true(query_end_holding(run->query, &run->err));
        assert_int_equal(query_held_bytes(run->query), 0);
        collect(run);
    }
    memory_backing_commit(run->backing, run->states);
}

static void start_again(struct stateful_run *run) {
    stateful_commit(run);
    query_destroy(run->query);
    states_destroy(run->states);
    start(run);
}

void stateful_restart(struct stateful_run *run) {
    start_again(run);
    assert_true(stateful_advance(run, false, false));
}

static void take_row(struct stateful_run *run, const struct step *step, const struct tuple *tuple) {
    struct value *array = value_create(&run->arena, VALUE_ARRAY);
    for (size_t i = 0; i < step->column_count; i++) {
        value_append(array, datum_to_value(&step->columns[i].type, &tuple->fields[i], &run->arena));
    }
    struct buffer json = {0};
    value_write_json(array, &json);
    const char *text = arena_take_text(&run->arena, &json);
    uint64_t hash = slice_hash(slice_of(text));
    hash_table_reserve(&run->rows, 1);
    void **slot = hash_table_find(&run->rows, hash, NULL, NULL);
    if (*slot == NULL) {
        struct standing_row *row = arena_allocate(&run->arena, sizeof *row);
        *row = (struct standing_row){hash, text, 0};
        hash_table_put(&run->rows, slot, row);
    }
    if ((((struct standing_row *)*slot)->count += tuple->sign) < 0 && !run->trusts_minuses) {
        fail_msg("%s was taken back, but did not stand", text);
    }
}

static void collect(struct stateful_run *run) {
    const struct step *sink = run->job->plan->sinks[0];
    const struct tuples *results = query_results(run->query, sink);
    for (size_t i = 0; i < results->count; i++) {
        assert_true(run->trusts_minuses || results->items[i].sign > 0 || sink->inputs[0]->changes != CHANGES_APPEND);
        take_row(run, sink->inputs[0], &results->items[i]);
    }
    run->given_count += results->count;
    run->most_in_a_round = MAX(run->most_in_a_round, results->count);
    const struct asides *asides = query_asides(run->query);
    for (size_t i = 0; i < asides->count; i++) {
        (*(asides->items[i].kind == ASIDE_LATE ? &run->late_count : &run->bad_count))++;
        run->last_reason = arena_copy_text(&run->arena, asides->items[i].reason);
    }
}

bool stateful_advance(struct stateful_run *run, bool drains, bool restarts) {
    for (bool is_done = false; !is_done;) {
        if (!query_advance(run->query, run->now_ms, drains, &is_done, &run->err)) {
            return false;
        }
        collect(run);
        if (restarts && !is_done) {
            start_again(run);
        }
    }
    return true;
}

bool stateful_push(struct stateful_run *run, const struct query_record *records, size_t count) {
    if (!query_read(run->query, records, count, run->now_ms, &run->err) || !query_keep(run->query, count, &run->err)) {
        return false;
    }
    collect(run);
    return stateful_advance(run, false, false);
}

struct query_record stateful_record(const char *topic, const char *json) {
    return (struct query_record){.record = {.topic = topic, .timestamp_ms = -1, .value = slice_of(json)}};
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

const char *stateful_sorted(struct arena *arena, const char **rows, size_t count) {
    if (count > 0) {
        qsort((void *)rows, count, sizeof *rows, compare_texts);
    }
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_format(&text, "%s%s", i > 0 ? " " : "", rows[i]);
    }
    return arena_take_text(arena, &text);
}

const char *stateful_rows(struct stateful_run *run) {
    const char **rows = (const char **)arena_zeroed(&run->arena, run->given_count + 1, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < run->rows.slot_count; i++) {
        const struct standing_row *row = run->rows.slots[i];
        for (int64_t copy = 0; row != NULL && copy < row->count; copy++) {
            rows[count++] = row->text;
        }
    }
    return stateful_sorted(&run->arena, rows, count);
}
