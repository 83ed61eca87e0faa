#include "query/stateful/keeper.h"

#include <stdlib.h>

#include "base/random.h"
#include "query/query.h"
#include "query/stateful/packing.h"
#include "query/stateful/timers.h"

static const char marks_key[] = {TAG_MARKS};

static void begin(struct keeper *keeper, struct round *round, struct tuples *out, struct error *err) {
    keeper->round = round;
    keeper->arena = round->evaluation.arena;
    keeper->out = out;
    keeper->err = err;
    keeper->work = 0;
    keeper->desk = (struct hash_table){.arena = keeper->arena};
}

static void finish(struct keeper *keeper) {
    if (keeper->calls->finish != NULL) {
        keeper->calls->finish(keeper);
    }
}

static bool end(struct keeper *keeper) {
    if (keeper->have_marks_changed) {
        struct buffer *value = begin_value(keeper);
        pack_number(value, keeper->serial);
        pack_number(value, keeper->closed_ms);
        state_put(keeper->state, (struct slice){marks_key, 1}, buffer_slice(value));
        keeper->have_marks_changed = false;
    }
    return !keeper->has_failed;
}

/* If the script no longer sets a time to live, the rows that record it are cleared away. */
static bool sweep(struct keeper *keeper) {
    return timers_fire(keeper, &keeper->expiries, keeper->stage.step->ttl_ms > 0 ? keeper_now_ms(keeper) : INT64_MAX);
}

static bool push(struct stage *self, struct round *round, size_t input, const struct tuples *in, struct tuples *out,
                 struct error *err) {
    struct keeper *keeper = (struct keeper *)self;
    begin(keeper, round, out, err);
    if (in->count > 0 || self->held_bytes > 0) {
        sweep(keeper);
        keeper->calls->push(keeper, input, in);
        finish(keeper);
    }
    return end(keeper);
}

static int64_t held_back(const struct keeper *keeper, int64_t watermark_ms) {
    return watermark_ms == WATERMARK_END ? WATERMARK_END : saturated_add(watermark_ms, -keeper->lag_ms);
}

static bool advance(struct stage *self, struct round *round, int64_t watermark_ms, struct tuples *out,
                    int64_t *passed_ms, bool *is_done, struct error *err) {
    struct keeper *keeper = (struct keeper *)self;
    begin(keeper, round, out, err);
    round->evaluation.watermark_ms = watermark_ms; /* For the rows that have waited for it. */
    *is_done = true;
    if (keeper->timers.fire != NULL) {
        bool drains = watermark_ms == WATERMARK_END && !keeper->ignores_drain;
        int64_t until_ms = keeper->follows_clock && !drains ? keeper_now_ms(keeper) - 1 : watermark_ms;
        if (keeper->calls->prepare != NULL) {
            keeper->calls->prepare(keeper, until_ms);
        }
        *is_done = timers_fire(keeper, &keeper->timers, until_ms);
        finish(keeper);
    }
    if (!*is_done) {
        bool is_known = !keeper->follows_clock && keeper->timers.next_ms != INT64_MIN;
        watermark_ms = is_known ? MIN(watermark_ms, keeper->timers.next_ms - 1) : WATERMARK_NONE;
    }
    *passed_ms = held_back(keeper, watermark_ms);
    *is_done = *is_done && sweep(keeper);
    return end(keeper);
}

static void destroy(struct stage *self) {
    struct keeper *keeper = (struct keeper *)self;
    if (keeper->calls->destroy != NULL) {
        keeper->calls->destroy(keeper);
    }
    timers_release(&keeper->timers);
    timers_release(&keeper->expiries);
    buffer_release(&keeper->key);
    buffer_release(&keeper->value);
    arena_release(&keeper->scratch);
    arena_release(&keeper->own);
    free(keeper);
}

void *keeper_create(size_t size, const struct keeper_calls *calls, const struct step *step, struct state *state) {
    static const struct stage_calls stage_calls = {push, advance, destroy};
    struct keeper *keeper = memory_allocate(1, size);
    keeper->stage = (struct stage){.calls = &stage_calls, .step = step};
    keeper->seed = random_seed();
    keeper->calls = calls;
    keeper->state = state;
    keeper->timers = (struct timers){.tag = TAG_TIMER, .next_ms = INT64_MIN};
    keeper->expiries = timers_of_expiries();
    keeper->closed_ms = WATERMARK_NONE;
    return keeper;
}

struct slice keeper_get(struct keeper *keeper, struct slice key) {
    struct slice value = {0};
    if (keeper->has_failed || !state_get(keeper->state, key, &value, keeper->err)) {
        keeper->has_failed = true;
        return (struct slice){0};
    }
    return value;
}

void keeper_note_damage(struct keeper *keeper) {
    if (!keeper->has_failed) {
        error_fill(keeper->err, ERROR_DECISION,
                   "the stored state of the statement at line %zu is damaged. Restore a savepoint, or rebuild it with "
                   "`lockstep offsets set --reset-state`.",
                   keeper->stage.step->line);
    }
    keeper->has_failed = true;
}

static void load_marks(struct keeper *keeper) {
    if (keeper->has_marks) {
        return;
    }
    struct slice value = keeper_get(keeper, (struct slice){marks_key, 1});
    if (value.bytes != NULL) {
        keeper->serial = unpack_count(keeper, &value);
        keeper->closed_ms = unpack_number(keeper, &value);
    }
    keeper->has_marks = true;
}

int64_t keeper_next_serial(struct keeper *keeper) {
    load_marks(keeper);
    keeper->have_marks_changed = true;
    return ++keeper->serial;
}

int64_t keeper_closed_ms(struct keeper *keeper, int64_t watermark_ms) {
    load_marks(keeper);
    return MAX(watermark_ms, keeper->closed_ms);
}

void keeper_note_closed(struct keeper *keeper, int64_t watermark_ms) {
    load_marks(keeper);
    if (watermark_ms > keeper->closed_ms) {
        keeper->closed_ms = watermark_ms;
        keeper->have_marks_changed = true;
    }
}

void cursor_open(struct cursor *cursor, struct keeper *keeper, struct state_range range, size_t likely_count) {
    cursor->keeper = keeper;
    cursor->range = range;
    cursor->page_size = MAX(1, MIN(likely_count, CURSOR_PAGE_SIZE));
    cursor->count = 0;
    cursor->next = 0;
    cursor->is_last_page = false;
}

static void turn_page(struct cursor *cursor) {
    struct keeper *keeper = cursor->keeper;
    cursor->next = 0;
    if (!state_scan(keeper->state, cursor->range, cursor->entries, cursor->page_size, &cursor->count, keeper->err)) {
        keeper->has_failed = true;
        return;
    }
    cursor->is_last_page = cursor->count < cursor->page_size;
    if (!cursor->is_last_page) {
        cursor->range.after = arena_copy(keeper->arena, cursor->entries[cursor->count - 1].key);
    }
    cursor->page_size = MIN(4 * cursor->page_size, CURSOR_PAGE_SIZE);
}

const struct state_entry *cursor_next(struct cursor *cursor) {
    if (cursor->next == cursor->count && !cursor->is_last_page && !cursor->keeper->has_failed) {
        turn_page(cursor);
    }
    cursor->keeper->work++;
    return cursor->next < cursor->count && !cursor->keeper->has_failed ? &cursor->entries[cursor->next++] : NULL;
}

struct state_entry keeper_first(struct keeper *keeper, struct state_range range) {
    struct state_entry entry = {0};
    size_t count = 0;
    if (keeper->has_failed || !state_scan(keeper->state, range, &entry, 1, &count, keeper->err)) {
        keeper->has_failed = true;
        count = 0;
    }
    return count == 0
               ? (struct state_entry){0}
               : (struct state_entry){arena_copy(keeper->arena, entry.key), arena_copy(keeper->arena, entry.value)};
}

void keeper_delete_all(struct keeper *keeper, struct slice prefix) {
    struct cursor cursor;
    cursor_open(&cursor, keeper, (struct state_range){.prefix = prefix}, CURSOR_PAGE_SIZE);
    const struct state_entry *entry = cursor_next(&cursor);
    if (entry != NULL && !cursor.is_last_page) {
        state_delete_prefix(keeper->state, prefix);
        return;
    }
    for (; entry != NULL; entry = cursor_next(&cursor)) {
        state_delete(keeper->state, arena_copy(keeper->arena, entry->key));
    }
}

static bool has_key(const void *item, void *key) {
    return slice_equal(((const struct desk_item *)item)->key, *(const struct slice *)key);
}

struct desk_item keeper_hash(const struct keeper *keeper, struct slice key) {
    return (struct desk_item){slice_mix(key, keeper->seed), key};
}

void *desk_find(struct hash_table *table, struct arena *arena, struct desk_item wanted, size_t size, bool *is_new) {
    hash_table_reserve(table, table->slots == NULL ? 64 : 1);
    void **slot = hash_table_find(table, wanted.hash, has_key, &wanted.key);
    *is_new = *slot == NULL;
    if (*is_new) {
        struct desk_item *item = arena_zeroed(arena, 1, size);
        *item = (struct desk_item){wanted.hash, arena_copy(arena, wanted.key)};
        hash_table_put(table, slot, item);
    }
    return *slot;
}

void *keeper_desk(struct keeper *keeper, struct slice key, size_t size, bool *is_new) {
    return desk_find(&keeper->desk, keeper->arena, keeper_hash(keeper, key), size, is_new);
}

struct tuple keeper_timed_tuple(const struct datum *fields) {
    return (struct tuple){fields, 1, false, ORIGIN_NONE, WATERMARK_NONE};
}

void keeper_give(struct keeper *keeper, const struct datum *fields, int32_t sign, const struct tuple *cause) {
    struct tuple tuple = cause != NULL ? *cause : keeper_timed_tuple(NULL);
    tuples_add(keeper->out,
               (struct tuple){fields, (int16_t)sign, false, tuple.origin, held_back(keeper, tuple.watermark_ms)});
    keeper->work++;
}

void keeper_set_aside(struct keeper *keeper, size_t input, const struct tuple *tuple, enum setback setback,
                      const char *reason) {
    if (!keeper->has_failed) {
        keeper->round->set_aside(keeper->round, keeper->stage.step, input, tuple, setback, reason);
    }
}

/* The copies of one row that nothing has cancelled yet. They have one sign. */
struct standing {
    struct desk_item item;
    size_t last; /* Its place plus one, or 0. Each links to the one before. */
};

static bool has_both_signs(const struct tuple *tuples, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (tuples[i].sign != tuples[0].sign) {
            return true;
        }
    }
    return false;
}

void keeper_cancel_pairs(struct keeper *keeper, size_t start) {
    size_t count = keeper->out->count - start;
    if (count < 2 || !has_both_signs(keeper->out->items + start, count)) {
        return;
    }
    struct tuple *tuples = keeper->out->items + start;
    struct hash_table rows = {.arena = &keeper->scratch};
    size_t *links = arena_zeroed(&keeper->scratch, count, sizeof *links);
    for (size_t i = 0; i < count; i++) {
        bool is_new = false;
        struct desk_item wanted = keeper_hash(keeper, packed_row(keeper, keeper->stage.step, tuples[i].fields));
        struct standing *row = desk_find(&rows, &keeper->scratch, wanted, sizeof *row, &is_new);
        if (row->last != 0 && tuples[row->last - 1].sign != tuples[i].sign) {
            tuples[i].sign = tuples[row->last - 1].sign = 0;
            row->last = links[row->last - 1];
        } else {
            links[i] = row->last;
            row->last = i + 1;
        }
    }
    keeper->out->count = start;
    for (size_t i = 0; i < count; i++) {
        if (tuples[i].sign != 0) {
            keeper->out->items[keeper->out->count++] = tuples[i];
        }
    }
    arena_reset(&keeper->scratch);
}

bool keeper_evaluate(struct keeper *keeper, const struct expr *expr, const struct datum *row, struct datum *result) {
    keeper->round->evaluation.row = row;
    return expr_evaluate(expr, &keeper->round->evaluation, result);
}

const char *keeper_failure(struct keeper *keeper) {
    evaluation_explain(&keeper->round->evaluation, keeper->round->file);
    return arena_copy_text(keeper->arena, keeper->round->evaluation.err->message);
}

bool keeper_time_of(struct keeper *keeper, size_t input, const struct tuple *tuple, size_t column, int64_t *time_ms) {
    const struct step_column *time = &keeper_input(keeper, input)->columns[column];
    if (time->role == TIME_PROCESSING) {
        *time_ms = keeper_now_ms(keeper);
        return true;
    }
    if (tuple->fields[column].is_null) {
        keeper_set_aside(
            keeper, input, tuple, SETBACK_BAD,
            arena_format(keeper->arena,
                         "its time, `%s`, is NULL. Give the column a value with COALESCE, or filter such rows out.",
                         time->name));
        return false;
    }
    *time_ms = datum_epoch_ms(tuple->fields[column]);
    return true;
}
