/* One row for each key: the best of a Top-1 whose input only appends, or the last of a NORMALIZE.
 *
 * State: (key) -> the row. To keep the first that arrives, the key alone is enough. A step that only
 * appends keeps the first by event time until its timer gives it, and from then on the key alone. */
#include "query/stateful/operators.h"
#include "query/stateful/packing.h"
#include "query/stateful/ranking.h"
#include "query/stateful/timers.h"

struct deduplicator {
    struct keeper keeper;
    struct column_list key;
    const struct rank_step *rank; /* NULL for a NORMALIZE. */
    bool keeps_first;
    bool waits;              /* For the watermark. */
    bool gives_each_version; /* Its rows have an event time, by which a later step may tell their versions apart. */
};

struct holder {
    struct desk_item item;
    bool is_loaded;
    bool is_stored;
    bool has_changed; /* Since it was stored. */
    const struct datum *given;
    const struct datum *row;
    const struct datum *removed;
    const struct tuple *last_cause;
};

static const struct datum *output_of(struct deduplicator *self, const struct datum *fields) {
    if (self->rank == NULL || !self->rank->has_number) {
        return fields;
    }
    size_t count = keeper_input(&self->keeper, 0)->column_count;
    struct datum *numbered = widened_row(&self->keeper, fields, count, 1);
    numbered[count] = (struct datum){.integer = 1};
    return numbered;
}

static struct slice key_of(struct deduplicator *self, const struct tuple *tuple) {
    pack_columns(begin_key(&self->keeper, TAG_KEPT), keeper_input(&self->keeper, 0), self->key, tuple->fields);
    return buffer_slice(&self->keeper.key);
}

static void push_firsts(struct deduplicator *self, const struct tuples *in) {
    struct keeper *keeper = &self->keeper;
    struct slice *keys = arena_allocate(keeper->arena, in->count * sizeof *keys);
    for (size_t i = 0; i < in->count; i++) {
        keys[i] = arena_copy(keeper->arena, key_of(self, &in->items[i]));
        state_expect(keeper->state, keys[i]);
    }
    for (size_t i = 0; i < in->count; i++) {
        if (keeper_get(keeper, keys[i]).bytes == NULL) {
            state_put(keeper->state, keys[i], SLICE(""));
            keeper_start_life(keeper, keys[i]);
            keeper_give(keeper, output_of(self, in->items[i].fields), 1, &in->items[i]);
        }
    }
}

static void take_waiting(struct deduplicator *self, const struct tuple *tuple) {
    struct keeper *keeper = &self->keeper;
    const struct step *input = keeper_input(keeper, 0);
    int64_t time_ms = 0;
    if (!keeper_time_of(keeper, 0, tuple, self->rank->order[0].column, &time_ms)) {
        return;
    }
    if (time_ms < tuple->watermark_ms) {
        timers_refuse_late(keeper, 0, tuple);
        return;
    }
    struct slice key = arena_copy(keeper->arena, key_of(self, tuple));
    struct slice stored = keeper_get(keeper, key);
    if (stored.bytes == NULL || (stored.length > 0 && ranking_newcomer_wins(self->rank, input, tuple->fields,
                                                                            unpack_row(keeper, input, stored, 0)))) {
        state_put(keeper->state, key, packed_row(keeper, input, tuple->fields));
        buffer_append(begin_timer(keeper, time_ms + 1), key);
        timers_put(keeper, buffer_slice(&keeper->key), SLICE(""));
    }
}

static void push_waiting(struct deduplicator *self, const struct tuples *in) {
    for (size_t i = 0; i < in->count; i++) {
        state_expect(self->keeper.state, key_of(self, &in->items[i]));
    }
    for (size_t i = 0; i < in->count; i++) {
        take_waiting(self, &in->items[i]);
    }
}

static void expect(struct keeper *keeper, int64_t due_ms, struct slice key) {
    (void)due_ms;
    state_expect(keeper->state, key);
}

/* The timer of a row that an earlier one has replaced finds nothing to give, or a row that came after the key expired.
 */
static bool fire(struct keeper *keeper, int64_t due_ms, struct slice key, const struct state_entry *timer) {
    (void)timer;
    struct deduplicator *self = (struct deduplicator *)keeper;
    struct slice stored = keeper_get(keeper, key);
    const struct datum *row = stored.length > 0 ? unpack_row(keeper, keeper_input(keeper, 0), stored, 0) : NULL;
    if (row != NULL && datum_epoch_ms(row[self->rank->order[0].column]) < due_ms) {
        keeper_give(keeper, output_of(self, row), 1, NULL);
        state_put(keeper->state, key, SLICE(""));
        keeper_start_life(keeper, key);
    }
    return true;
}

/* Only a message can lack its key. In a unique key, as of a group, NULL is a value like any other. */
static bool has_no_key(const struct deduplicator *self, const struct tuple *tuple) {
    for (size_t i = 0; i < self->key.count; i++) {
        if (!tuple->fields[self->key.items[i]].is_null) {
            return false;
        }
    }
    return self->rank == NULL && keeper_input(&self->keeper, 0)->unique_key_count == 0;
}

static void take(struct deduplicator *self, struct holder *holder, const struct tuple *tuple) {
    struct keeper *keeper = &self->keeper;
    const struct step *input = keeper_input(keeper, 0);
    if (!holder->is_loaded) {
        struct slice stored = keeper_get(keeper, holder->item.key);
        holder->row = holder->given = stored.bytes != NULL ? unpack_row(keeper, input, stored, 0) : NULL;
        holder->is_loaded = true;
        holder->is_stored = stored.bytes != NULL;
    }
    if (tuple->sign < 0 && holder->row != NULL) {
        holder->removed = holder->row;
    } else if (tuple->sign < 0 && keeper->stage.step->passes_unknown) {
        tuples_add(keeper->out, *tuple);
    }
    if (self->rank == NULL || holder->row == NULL ||
        ranking_newcomer_wins(self->rank, input, tuple->fields, holder->row)) {
        holder->row = tuple->sign > 0 ? tuple->fields : NULL;
        holder->last_cause = tuple;
    }
}

static bool are_same(const struct step *step, const struct datum *left, const struct datum *right) {
    for (size_t i = 0; left != right && i < step->column_count; i++) {
        if (left == NULL || right == NULL || datum_compare(&step->columns[i].type, &left[i], &right[i]) != 0) {
            return false;
        }
    }
    return true;
}

static void give_change(struct deduplicator *self, struct holder *holder) {
    struct keeper *keeper = &self->keeper;
    /* A row that came and went is taken back too, since the table may hold one from before the job. */
    const struct datum *gone = holder->given == NULL && holder->row == NULL && keeper->stage.step->passes_unknown
                                   ? holder->removed
                                   : holder->given;
    if (!are_same(keeper_input(keeper, 0), gone, holder->row)) {
        if (gone != NULL) {
            keeper_give(keeper, output_of(self, gone), -1, holder->last_cause);
        }
        if (holder->row != NULL) {
            keeper_give(keeper, output_of(self, holder->row), 1, holder->last_cause);
        }
        holder->has_changed = true;
    }
    holder->given = holder->row;
    holder->removed = NULL;
}

static void save(struct keeper *keeper, const struct holder *holder) {
    struct slice key = holder->item.key;
    if (holder->row != NULL && holder->has_changed) {
        state_put(keeper->state, key, packed_row(keeper, keeper_input(keeper, 0), holder->row));
    }
    if (holder->row != NULL) {
        keeper_renew(keeper, key);
    } else if (holder->is_stored) {
        state_delete(keeper->state, key);
        keeper_end_life(keeper, key);
    }
}

static bool starts_update(const struct tuples *in, struct holder *const *holders, size_t i) {
    return in->items[i].sign < 0 && i + 1 < in->count && holders[i + 1] == holders[i] &&
           in->items[i + 1].origin == in->items[i].origin;
}

static struct holder *announce(struct deduplicator *self, const struct tuple *tuple) {
    bool is_new = false;
    struct holder *holder = keeper_desk(&self->keeper, key_of(self, tuple), sizeof *holder, &is_new);
    if (is_new) {
        state_expect(self->keeper.state, holder->item.key);
        keeper_expect_renewal(&self->keeper, holder->item.key);
    }
    return holder;
}

static void push(struct keeper *keeper, size_t input, const struct tuples *in) {
    (void)input;
    struct deduplicator *self = (struct deduplicator *)keeper;
    if (self->keeps_first || self->waits) {
        (self->waits ? push_waiting : push_firsts)(self, in);
        return;
    }
    struct holder **holders = arena_zeroed(keeper->arena, in->count, sizeof(struct holder *));
    for (size_t i = 0; i < in->count; i++) {
        const struct tuple *tuple = &in->items[i];
        if (!has_no_key(self, tuple) && (self->rank == NULL || ranking_admits(keeper, self->rank, tuple))) {
            holders[i] = announce(self, tuple);
        }
    }
    for (size_t i = 0; i < in->count; i++) {
        if (holders[i] != NULL) {
            take(self, holders[i], &in->items[i]);
        }
        if (holders[i] != NULL && self->gives_each_version && !starts_update(in, holders, i)) {
            give_change(self, holders[i]);
        }
    }
    for (size_t i = 0; i < in->count; i++) {
        if (holders[i] != NULL && holders[i]->last_cause == &in->items[i]) {
            give_change(self, holders[i]);
            save(keeper, holders[i]);
        } else if (has_no_key(self, &in->items[i])) {
            tuples_add(keeper->out, in->items[i]);
        }
    }
}

struct stage *deduplicate_stage_create(const struct step *step, struct state *state) {
    static const struct keeper_calls calls = {.push = push};
    struct deduplicator *self = keeper_create(sizeof *self, &calls, step, state);
    if (step->kind == STEP_NORMALIZE) {
        self->key = step->key;
    } else {
        self->rank = &step->rank;
        self->key = step->rank.partition;
        self->keeps_first = ranking_is_by_arrival(self->rank, step->inputs[0]);
        self->waits = !self->keeps_first && step->changes == CHANGES_APPEND;
    }
    for (size_t i = 0; i < step->column_count; i++) {
        self->gives_each_version |= step->columns[i].role == TIME_EVENT;
    }
    if (self->waits) {
        self->keeper.lag_ms = 1;
        self->keeper.timers.expect = expect;
        self->keeper.timers.fire = fire;
    }
    return &self->keeper.stage;
}
