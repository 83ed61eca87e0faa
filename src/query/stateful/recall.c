/* Gives back, for a minus, the rows that its plus gave. What the step before has worked out anew is passed over.
 *
 * State: a stack of rows for each key, since equal rows may stand together. (key) -> its height and its top row;
 * (key, level) -> a lower row. */
#include "query/stateful/operators.h"
#include "query/stateful/packing.h"

struct stack {
    struct slice key;
    int64_t height;
    struct slice top;
};

static enum recall_place place_of(const struct keeper *keeper, const struct datum *fields) {
    const struct recall_step *recall = &keeper->stage.step->recall;
    return recall->has_places ? (enum recall_place)fields[recall->place_column].integer : RECALL_FIRST;
}

static struct stack load(struct keeper *keeper, struct slice key) {
    struct stack stack = {.key = key, .top = arena_copy(keeper->arena, keeper_get(keeper, key))};
    stack.height = stack.top.length > 0 ? unpack_count(keeper, &stack.top) : 0;
    return stack;
}

static void save(struct keeper *keeper, struct stack stack) {
    if (stack.height == 0) {
        state_delete(keeper->state, stack.key);
        keeper_end_life(keeper, stack.key);
        return;
    }
    struct buffer *value = begin_value(keeper);
    pack_number(value, stack.height);
    buffer_append(value, stack.top);
    state_put(keeper->state, stack.key, buffer_slice(value));
    keeper_renew(keeper, stack.key);
}

static struct slice level_key(struct keeper *keeper, struct stack stack) {
    pack_ordered(begin_key_with(keeper, stack.key), stack.height);
    return buffer_slice(&keeper->key);
}

static void remember(struct keeper *keeper, struct slice key, const struct tuple *plus) {
    struct stack stack = load(keeper, key);
    if (stack.height > 0) {
        state_put(keeper->state, level_key(keeper, stack), stack.top);
    }
    stack.height++;
    stack.top = arena_copy(keeper->arena, packed_row(keeper, keeper_input(keeper, 0), plus->fields));
    save(keeper, stack);
}

/* Takes back all that the latest plus gave. False if there was none. */
static bool take_back(struct keeper *keeper, struct slice key, const struct tuple *minus) {
    struct stack stack = load(keeper, key);
    if (stack.height == 0) {
        return false;
    }
    for (enum recall_place place = RECALL_FURTHER;
         place == RECALL_FURTHER && stack.height > 0 && !keeper->has_failed;) {
        const struct datum *row = unpack_row(keeper, keeper_input(keeper, 0), stack.top, 0);
        place = place_of(keeper, row);
        if (place != RECALL_NONE) {
            keeper_give(keeper, row, -1, minus);
        }
        if (--stack.height > 0) {
            struct slice lower = level_key(keeper, stack);
            stack.top = arena_copy(keeper->arena, keeper_get(keeper, lower));
            state_delete(keeper->state, lower);
        }
    }
    save(keeper, stack);
    return true;
}

static void push(struct keeper *keeper, size_t input, const struct tuples *in) {
    const struct step *step = keeper->stage.step;
    struct slice *keys = arena_allocate(keeper->arena, in->count * sizeof *keys);
    for (size_t i = 0; i < in->count; i++) {
        pack_columns(begin_key(keeper, TAG_KEPT), keeper_input(keeper, input), step->recall.key, in->items[i].fields);
        keys[i] = kept_copy(keeper, &keeper->key);
        state_expect(keeper->state, keys[i]);
        keeper_expect_renewal(keeper, keys[i]);
        if (in->items[i].sign < 0 && place_of(keeper, in->items[i].fields) == RECALL_FURTHER) {
            state_expect_prefix(keeper->state, keys[i]); /* Its plus probably gave several rows too. */
        }
    }
    bool was_known = false;
    for (size_t i = 0; i < in->count; i++) {
        const struct tuple *tuple = &in->items[i];
        enum recall_place place = place_of(keeper, tuple->fields);
        if (tuple->sign > 0) {
            remember(keeper, keys[i], tuple);
        } else if (place != RECALL_FURTHER) {
            was_known = take_back(keeper, keys[i], tuple);
        }
        if (place != RECALL_NONE && (tuple->sign > 0 || (!was_known && step->passes_unknown))) {
            keeper_give(keeper, tuple->fields, tuple->sign, tuple);
        }
    }
}

struct stage *recall_stage_create(const struct step *step, struct state *state) {
    static const struct keeper_calls calls = {.push = push, .expire = keeper_delete_all};
    return keeper_create(sizeof(struct keeper), &calls, step, state);
}
