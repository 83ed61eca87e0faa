#include "query/stateful/hold.h"

#include <stdlib.h>

#include "query/stateful/packing.h"

enum {
    LIKELY_KEY_BYTES = 64,
    CACHED_ROW_BYTES = 100,
    FORESEEN_ROWS = 12,
    VALUES_AT_ONCE = 64,
    MOST_LIKELY_VALUES = 20000
};

void hold_expect_again(struct entrant *entrant, struct share *shares) {
    *entrant = (struct entrant){.hold = entrant[-1].hold, .shares = shares, .is_like_last = true};
}

void hold_expect(struct entrant *entrant, struct hold *hold, struct keeper *keeper, struct slice key,
                 struct share *shares) {
    entrant->hold = hold;
    entrant->wanted.key = arena_copy(keeper->arena, key);
    entrant->shares = shares;
    entrant->is_like_last = false;
}

struct wanted_value {
    const struct group *group;
    size_t call;
    struct slice packed;
};

static bool is_wanted(const void *item, void *key) {
    const struct held_value *value = item;
    const struct wanted_value *wanted = key;
    return value->group == wanted->group && value->call == wanted->call &&
           slice_equal((struct slice){value->packed, value->length}, wanted->packed);
}

static struct slice key_of(struct keeper *keeper, const struct held_value *value) {
    buffer_append(begin_side_key(keeper, value->group, value->call, false),
                  (struct slice){value->packed, value->length});
    return buffer_slice(&keeper->key);
}

/* A group that is not stored has no side rows. */
static struct held_value *find_value(struct keeper *keeper, const struct group *group, size_t call, struct slice packed,
                                     uint64_t hash) {
    struct hold *hold = group->hold;
    hash_table_reserve(&hold->values, hold->values.slots == NULL ? hold->likely_value_count + 1 : 1);
    void **slot = hash_table_find(&hold->values, hash, is_wanted, &(struct wanted_value){group, call, packed});
    if (*slot != NULL) {
        return *slot;
    }
    struct held_value *value =
        arena_allocate(&hold->arena, MAX(offsetof(struct held_value, packed) + packed.length, sizeof *value));
    *value = (struct held_value){hash, group, (uint32_t)call, (uint32_t)packed.length,
                                 group->is_loaded && !group->is_stored ? VALUE_ABSENT : VALUE_UNREAD};
    memcpy(value->packed, packed.bytes, packed.length);
    hash_table_put(&hold->values, slot, value);
    hold->side_bytes += CACHED_ROW_BYTES + group->item.key.length + packed.length;
    if (value->standing == VALUE_UNREAD) {
        state_expect(keeper->state, key_of(keeper, value));
    }
    return value;
}

/* In three steps, so that the waits for memory overlap. */
static void enter_values(struct keeper *keeper, size_t call, const struct entrant *entrants, size_t count) {
    struct {
        struct share *share;
        const struct group *group;
        uint64_t hash;
    } due[VALUES_AT_ONCE];
    size_t due_count = 0;
    for (const struct entrant *entrant = entrants; entrant < entrants + count; entrant++) {
        if (entrant->group != NULL && entrant->shares[call].weight != 0) {
            due[due_count].share = &entrant->shares[call];
            due[due_count].group = entrant->group;
            due[due_count].hash = slice_mix(entrant->shares[call].packed, entrant->group->item.hash + call);
            hash_table_foresee_slot(&entrant->hold->values, due[due_count++].hash);
        }
    }
    for (size_t i = 0; i < due_count; i++) {
        hash_table_foresee_item(&due[i].group->hold->values, due[i].hash, sizeof(struct held_value));
    }
    for (size_t i = 0; i < due_count; i++) {
        due[i].share->held = find_value(keeper, due[i].group, call, due[i].share->packed, due[i].hash);
    }
}

static struct group *find_group(struct keeper *keeper, const struct foldings *foldings, const struct entrant *entrant) {
    struct hold *hold = entrant->hold;
    bool is_new = false;
    struct group *group = desk_find(&hold->groups, &hold->arena, entrant->wanted, group_size(foldings), &is_new);
    if (is_new) {
        group->hold = hold;
        state_expect(keeper->state, entrant->wanted.key);
        keeper_expect_renewal(keeper, entrant->wanted.key);
    }
    return group;
}

static bool needs_search(const struct entrant *entrant) {
    return !entrant->is_like_last && entrant->hold != NULL;
}

static void enter_groups(struct keeper *keeper, const struct foldings *foldings, struct entrant *entrants,
                         size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (entrants[i].is_like_last) {
            entrants[i].group = entrants[i - 1].group;
            continue;
        }
        const struct entrant *later = &entrants[MIN(i + FORESEEN_ROWS, count - 1)];
        if (needs_search(later)) {
            hash_table_foresee_item(&later->hold->groups, later->wanted.hash, group_size(foldings) + LIKELY_KEY_BYTES);
        }
        entrants[i].group = needs_search(&entrants[i]) ? find_group(keeper, foldings, &entrants[i]) : NULL;
    }
}

/* Not while the keys are packed: to read words that were just written as bytes, the processor has to stop. */
static void hash_keys(const struct keeper *keeper, struct entrant *entrants, size_t count) {
    for (struct entrant *entrant = entrants; entrant < entrants + count; entrant++) {
        if (needs_search(entrant)) {
            entrant->wanted.hash = keeper_hash(keeper, entrant->wanted.key).hash;
            hash_table_foresee_slot(&entrant->hold->groups, entrant->wanted.hash);
        }
    }
}

void hold_enter(struct keeper *keeper, const struct foldings *foldings, struct entrant *entrants, size_t count) {
    hash_keys(keeper, entrants, count);
    enter_groups(keeper, foldings, entrants, count);
    bool has_other_sides = false;
    for (const struct folding *folding = foldings->items; folding < foldings->items + foldings->count; folding++) {
        for (size_t i = 0; folding->holds_values && i < count; i += VALUES_AT_ONCE) {
            enter_values(keeper, folding->index, entrants + i, MIN(VALUES_AT_ONCE, count - i));
        }
        has_other_sides |= folding->side != SIDE_NONE && !folding->holds_values;
    }
    for (size_t i = 0; has_other_sides && i < count; i++) {
        if (entrants[i].group != NULL) {
            group_expect(keeper, foldings, entrants[i].group, entrants[i].shares);
        }
    }
}

APART static void read_standing(struct keeper *keeper, struct held_value *value) {
    value->standing = keeper_get(keeper, key_of(keeper, value)).bytes != NULL ? VALUE_STORED : VALUE_ABSENT;
}

bool hold_has_value(struct keeper *keeper, struct held_value *value) {
    if (value->standing == VALUE_UNREAD) {
        read_standing(keeper, value);
    }
    return value->standing != VALUE_ABSENT;
}

bool hold_add_value(struct keeper *keeper, struct held_value *value) {
    bool is_new = !hold_has_value(keeper, value);
    value->standing += is_new * (VALUE_ADDED - VALUE_ABSENT);
    return is_new;
}

void hold_save_values(const struct hold *hold, struct keeper *keeper) {
    pack_number(begin_value(keeper), 1);
    for (size_t i = 0; i < hold->values.slot_count; i++) {
        const struct held_value *value = hold->values.slots[i];
        if (value != NULL && value->standing == VALUE_ADDED) {
            state_put_new(keeper->state, key_of(keeper, value), buffer_slice(&keeper->value));
        }
    }
}

struct turn {
    uint64_t number;
    struct group *group;
};

static int compare_turns(const void *left, const void *right) {
    return COMPARE(((const struct turn *)left)->number, ((const struct turn *)right)->number);
}

struct group **hold_changed_groups(const struct hold *hold, struct keeper *keeper, size_t *count) {
    struct turn *turns = arena_allocate(keeper->arena, hold->groups.count * sizeof *turns);
    *count = 0;
    for (size_t i = 0; i < hold->groups.slot_count; i++) {
        struct group *group = hold->groups.slots[i];
        if (group != NULL && group->last_turn > 0) {
            turns[(*count)++] = (struct turn){group->last_turn, group};
        }
    }
    qsort(turns, *count, sizeof *turns, compare_turns);
    struct group **groups = (struct group **)arena_allocate(keeper->arena, *count * sizeof(void *));
    for (size_t i = 0; i < *count; i++) {
        groups[i] = turns[i].group;
    }
    return groups;
}

size_t hold_bytes(const struct hold *hold) {
    return hold->arena.used_bytes + hold->side_bytes +
           (hold->groups.slot_count + hold->values.slot_count) * sizeof(void *);
}

void hold_release(struct hold *hold) {
    hold->likely_value_count = MIN(hold->values.count, MOST_LIKELY_VALUES);
    arena_release(&hold->arena);
    hash_table_release(&hold->groups);
    hash_table_release(&hold->values);
    hold->side_bytes = 0;
}
