/* The rows of the sinks that no state precedes are made first, since one that does not fit makes its record bad. Only
 * then do the good records reach the states. */
#include "flow/results/rounds.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "flow/backfill_rows.h"
#include "flow/results/printing.h"
#include "query/lookup/lookup.h"
#include "target/batch_rows.h"

enum {
    ROUND_RECORDS = 1024,
    STATEFUL_ROUND_RECORDS = 8192, /* A key that a round has several times is read, written and given once. */
    BACKLOG_RECORDS = 256,         /* A round of so many starts the holding. */
    ROUND_BYTES = 1 << 20
};

/* One sink's rows, in the order of their records, whose places in the round they hold. */
struct made_rows {
    struct row *rows;
    size_t count;
    size_t capacity;
    size_t next;
};

bool rounds_start(struct rounds *rounds, const struct query_host *host, struct error *err) {
    rounds_drop_gathered(rounds);
    if (rounds->made == NULL) {
        rounds->made = memory_allocate(rounds->job->sink_count, sizeof *rounds->made);
    }
    rounds->is_short = false;
    rounds->may_hold = host != NULL && host->allows_holding;
    query_destroy(rounds->query);
    rounds->query = query_create(rounds->job->plan, host, err);
    return rounds->query != NULL;
}

void rounds_release(struct rounds *rounds) {
    for (size_t i = 0; rounds->made != NULL && i < rounds->job->sink_count; i++) {
        free(rounds->made[i].rows);
    }
    free(rounds->made);
    query_destroy(rounds->query);
    buffer_release(&rounds->printed);
    arena_release(&rounds->gathered);
    arena_release(&rounds->scratch);
    tuples_release(&rounds->net);
    free(rounds->records);
}

static size_t round_size(const struct rounds *rounds) {
    size_t most = rounds->job->plan->keeps_state && !rounds->is_short ? STATEFUL_ROUND_RECORDS : ROUND_RECORDS;
    return MAX(most >> rounds->halvings, 1);
}

bool rounds_gather(struct rounds *rounds, const struct record *record, size_t partition) {
    struct arena *arena = &rounds->gathered;
    if (rounds->record_count == rounds->record_capacity) {
        rounds->records =
            memory_grow(rounds->records, &rounds->record_capacity, rounds->record_count + 1, sizeof *rounds->records);
    }
    struct query_record *copy = &rounds->records[rounds->record_count++];
    *copy = (struct query_record){*record, partition};
    bool has_same_topic = rounds->record_count > 1 &&
                          (copy[-1].partition == partition || strcmp(copy[-1].record.topic, record->topic) == 0);
    copy->record.topic = has_same_topic ? copy[-1].record.topic : arena_copy_text(arena, record->topic);
    copy->record.key = arena_copy(arena, record->key);
    copy->record.value = arena_copy(arena, record->value);
    if (record->header_count > 0) {
        struct record_header *headers = arena_allocate(arena, record->header_count * sizeof *headers);
        for (size_t i = 0; i < record->header_count; i++) {
            headers[i].name = arena_copy(arena, record->headers[i].name);
            headers[i].value = arena_copy(arena, record->headers[i].value);
        }
        copy->record.headers = headers;
    }
    return rounds->record_count >= round_size(rounds) || arena->used_bytes >= ROUND_BYTES;
}

void rounds_drop_gathered(struct rounds *rounds) {
    rounds->record_count = 0;
    arena_reset(&rounds->gathered);
}

/* Of some rows of one sink, those that have to be written. */
static const struct tuple *net_rows(struct rounds *rounds, struct outlet *outlet, const struct tuple *rows,
                                    size_t *count) {
    if (*count < 2 || outlet->step->inputs[0]->changes == CHANGES_APPEND) {
        return rows;
    }
    rounds->net.count = 0;
    net_effect(&outlet->netting, rows, *count, &rounds->scratch, &rounds->net);
    *count = rounds->net.count;
    return rounds->net.items;
}

/* Each record's rows are netted apart, since the server may yet refuse it. */
static void make_early_rows(struct rounds *rounds, size_t sink, const struct storing *storing) {
    struct outlet *outlet = &rounds->outlets[sink];
    struct made_rows *made = &rounds->made[sink];
    const struct tuples *all = query_results(rounds->query, outlet->step);
    made->rows = memory_grow(made->rows, &made->capacity, all->count + 1, sizeof *made->rows);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        uint32_t origin = all->items[first].origin;
        while (end < all->count && all->items[end].origin == origin) {
            end++;
        }
        size_t count = end - first;
        const struct tuple *rows = net_rows(rounds, outlet, all->items + first, &count);
        for (size_t i = 0; i < count; i++) {
            struct row *row = &made->rows[made->count];
            if (!outlet_make_row(outlet, &rows[i], storing, row)) {
                query_refuse(rounds->query, origin, storing->err->message);
            } else if (row->target != NULL) {
                row->record = origin;
                made->count++;
            }
        }
    }
}

static bool is_in_scope(const struct rounds *rounds, uint32_t origin) {
    return backfill_scope_has_record(rounds->job->backfill, &rounds->records[origin].record);
}

/* The record at which the job stops, or `count`. */
static size_t find_stop(const struct rounds *rounds, size_t count) {
    bool stops = rounds->job->on_bad_record == BAD_RECORD_STOP && !rounds->only_looks;
    for (uint32_t origin = 0; stops && origin < count; origin++) {
        if (query_problem(rounds->query, origin) != NULL && is_in_scope(rounds, origin)) {
            return origin;
        }
    }
    return count;
}

static bool has_early_rows(const struct rounds *rounds, uint32_t origin) {
    for (const struct made_rows *made = rounds->made; made < rounds->made + rounds->job->sink_count; made++) {
        if (made->next < made->count && made->rows[made->next].record == origin) {
            return true;
        }
    }
    return false;
}

/* Without a batch they are passed over. */
static void add_early_rows(struct rounds *rounds, uint32_t origin, struct batch *batch) {
    for (struct made_rows *made = rounds->made; made < rounds->made + rounds->job->sink_count; made++) {
        for (; made->next < made->count && made->rows[made->next].record == origin; made->next++) {
            if (batch != NULL) {
                batch_add_row(batch, made->rows[made->next]);
            }
        }
    }
}

static void mark(struct rounds *rounds, const struct aside *aside, struct batch *batch) {
    if (aside->kind == ASIDE_BAD_RECORD || aside->kind == ASIDE_BAD_ROW) {
        batch_set_bad(batch, aside->reason);
    } else {
        const char *kind = aside->kind == ASIDE_LATE ? REJECT_LATE : REJECT_TOLERATED;
        batch_keep(batch, arena_format(&rounds->scratch, "%s%s", kind, aside->reason));
    }
}

/* Without state, the asides are in the order of their records, and each has at most one. */
static void add_records(struct rounds *rounds, size_t taken, struct batch *batch) {
    const struct asides *asides = query_asides(rounds->query);
    for (uint32_t origin = 0, next = 0; origin < taken; origin++) {
        (void)batch_add_record(batch, &rounds->records[origin].record);
        bool is_taken = is_in_scope(rounds, origin);
        add_early_rows(rounds, origin, is_taken ? batch : NULL);
        struct error err;
        if (rounds->job->backfill != NULL && !backfill_rows_sift(rounds->job, batch, &err)) {
            batch_set_bad(batch, err.message);
            is_taken = false;
        }
        if (next < asides->count && asides->items[next].origin == origin) {
            if (is_taken) {
                mark(rounds, &asides->items[next], batch);
            }
            next++;
        }
    }
}

static void add_result(const struct rounds *rounds, uint32_t origin, struct slice shown, struct batch *batch) {
    struct record place = {.topic = "", .partition = -1, .leader_epoch = -1, .offset = -1, .timestamp_ms = -1};
    if (origin != ORIGIN_NONE) {
        place = rounds->records[origin].record;
        place.key = (struct slice){0};
        place.header_count = 0;
    }
    place.value = shown;
    batch_add_result(batch, &place);
}

static void add_result_rows(struct rounds *rounds, struct outlet *outlet, const struct storing *storing,
                            struct batch *batch) {
    const struct tuples *all = query_results(rounds->query, outlet->step);
    size_t count = all->count;
    const struct tuple *rows = net_rows(rounds, outlet, all->items, &count);
    for (size_t i = 0; i < count; i++) {
        struct row row;
        if (!outlet_make_row(outlet, &rows[i], storing, &row)) {
            add_result(rounds, rows[i].origin, query_describe(rounds->query, outlet->step->inputs[0], rows[i].fields),
                       batch);
            batch_set_bad(batch, arena_format(&rounds->scratch, REJECT_RESULT "%s", storing->err->message));
        } else if (row.target != NULL) {
            add_result(rounds, rows[i].origin, (struct slice){0}, batch);
            batch_add_row(batch, row);
        }
    }
}

/* Adds either the bad records or the other asides. Returns how many of them were records. */
static size_t add_asides(struct rounds *rounds, bool bad_records, struct batch *batch) {
    const struct asides *asides = query_asides(rounds->query);
    size_t listed = 0;
    for (size_t i = 0; i < asides->count; i++) {
        struct aside aside = asides->items[i];
        if ((aside.kind == ASIDE_BAD_RECORD) != bad_records) {
            continue;
        }
        if (aside.kind == ASIDE_BAD_RECORD) {
            (void)batch_add_record(batch, &rounds->records[aside.origin].record);
            listed++;
        } else if (aside.row.bytes != NULL) {
            add_result(rounds, aside.origin, aside.row, batch);
        } else {
            batch_add_result(batch, &rounds->records[aside.origin].record);
        }
        if (aside.kind == ASIDE_BAD_ROW) {
            aside.reason = arena_format(&rounds->scratch, REJECT_RESULT "%s", aside.reason);
        }
        mark(rounds, &aside, batch);
    }
    return listed;
}

static void add_results(struct rounds *rounds, size_t taken, const struct storing *storing, struct batch *batch) {
    size_t early_count = 0;
    for (size_t i = 0; i < rounds->job->sink_count; i++) {
        early_count += rounds->made[i].count;
    }
    for (uint32_t origin = 0; early_count > 0 && origin < taken; origin++) {
        bool is_added = has_early_rows(rounds, origin) && query_problem(rounds->query, origin) == NULL;
        if (is_added) {
            batch_add_result(batch, &rounds->records[origin].record);
        }
        add_early_rows(rounds, origin, is_added ? batch : NULL);
    }
    for (struct outlet *outlet = rounds->outlets; outlet < rounds->outlets + rounds->job->sink_count; outlet++) {
        if (outlet->target != NULL && outlet->step->inputs[0]->is_after_state) {
            add_result_rows(rounds, outlet, storing, batch);
        }
    }
    (void)add_asides(rounds, false, batch);
    batch_count_unlisted(batch, taken - add_asides(rounds, true, batch));
}

static void print_results(struct rounds *rounds) {
    for (size_t i = 0; i < rounds->job->sink_count; i++) {
        const struct step *sink = rounds->outlets[i].step;
        if (sink->sink.table->kind != CONNECTOR_PRINT || rounds->job->backfill != NULL) {
            continue;
        }
        printing_write(sink, query_results(rounds->query, sink), rounds->job->plan->settings.zone, &rounds->printed);
        if (!rounds->only_looks && rounds->printed.length > 0) {
            FILE *stream = sink->sink.table->prints_to_stderr ? stderr : stdout;
            (void)fwrite(rounds->printed.bytes, 1, rounds->printed.length, stream);
            (void)fflush(stream);
            buffer_truncate(&rounds->printed, 0);
        }
    }
}

static void start_round(struct rounds *rounds) {
    arena_reset(&rounds->scratch);
    if (rounds->printed.length > ROUND_BYTES) { /* Nobody takes it. */
        buffer_truncate(&rounds->printed, 0);
    }
    for (size_t i = 0; i < rounds->job->sink_count; i++) {
        rounds->made[i].count = rounds->made[i].next = 0;
    }
}

/* Takes at most `count` records off the front of those gathered. */
static enum round_outcome run_front(struct rounds *rounds, size_t count, struct batch *batch,
                                    struct round_progress progress, struct error *err) {
    start_round(rounds);
    if (!query_read(rounds->query, rounds->records, count, clock_wall_ms(), err)) {
        return ROUND_AGAIN;
    }
    struct storing storing = {&rounds->scratch, batch_arena(batch), err};
    for (size_t i = 0; i < rounds->job->sink_count; i++) {
        if (rounds->outlets[i].target != NULL && backfill_scope_has_sink(rounds->job->backfill, i) &&
            !rounds->outlets[i].step->inputs[0]->is_after_state) {
            make_early_rows(rounds, i, &storing);
        }
    }
    size_t stop = find_stop(rounds, count);
    size_t taken = MIN(stop + 1, count);
    query_allow_holding(rounds->query, rounds->may_hold && stop == count &&
                                           (count >= BACKLOG_RECORDS || query_held_bytes(rounds->query) > 0));
    if (!query_keep(rounds->query, taken, err)) {
        return ROUND_LOST;
    }
    if (rounds->job->plan->keeps_state) {
        add_results(rounds, taken, &storing, batch);
    } else {
        add_records(rounds, taken, batch);
    }
    print_results(rounds);
    for (size_t i = 0; progress.pass != NULL && i < taken; i++) {
        progress.pass(progress.context, rounds->records[i].partition, &rounds->records[i].record);
    }
    rounds->record_count = stop < count ? 0 : rounds->record_count - count;
    memmove(rounds->records, rounds->records + count, rounds->record_count * sizeof *rounds->records);
    return ROUND_DONE;
}

/* Where a lookup finds too many rows at once, all later rounds are shorter. */
enum round_outcome rounds_run(struct rounds *rounds, struct batch *batch, struct round_progress progress,
                              struct error *err) {
    while (rounds->record_count > 0) {
        size_t count = MIN(rounds->record_count, round_size(rounds));
        enum round_outcome outcome = run_front(rounds, count, batch, progress, err);
        bool is_too_much = outcome != ROUND_DONE && err->code == LOOKUP_TOO_MUCH && count > 1;
        while (is_too_much && round_size(rounds) >= count) {
            rounds->halvings++;
        }
        if (outcome == ROUND_LOST || (outcome == ROUND_AGAIN && !is_too_much)) {
            return outcome;
        }
    }
    rounds_drop_gathered(rounds);
    rounds->is_short = query_held_bytes(rounds->query) > 0;
    return ROUND_DONE;
}

static void add_timed_results(struct rounds *rounds, struct batch *batch, struct error *err) {
    add_results(rounds, 0, &(struct storing){&rounds->scratch, batch_arena(batch), err}, batch);
    print_results(rounds);
}

bool rounds_end_holding(struct rounds *rounds, struct batch *batch, struct error *err) {
    start_round(rounds);
    if (!query_end_holding(rounds->query, err)) {
        return false;
    }
    add_timed_results(rounds, batch, err);
    return true;
}

bool rounds_advance(struct rounds *rounds, struct batch *batch, bool drains, bool *is_done, struct error *err) {
    start_round(rounds);
    if (!query_advance(rounds->query, clock_wall_ms(), drains, is_done, err)) {
        return false;
    }
    add_timed_results(rounds, batch, err);
    return true;
}
