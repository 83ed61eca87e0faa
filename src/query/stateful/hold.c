#include "query/stateful/hold.h"

#include <stdlib.h>

#include "query/stateful/packing.h"

enum {
    LIKELY_KEY_BYTES = 64,
    CACHED_ROW_BYTES = 100,
    FORESEEN_ROWS = 12,
    MOST_LIKELY_VALUES = 20000
};

static bool has_held_value(const struct folding *folding, const struct share *share) {
    return folding->holds_values && share->weight != 0;
}

static void hash_values(const struct entrant *entrant, const struct foldings *foldings) {
    for (size_t i = 0; foldings->has_sides && i < foldings->count; i++) {
        struct share *share = &entrant->shares[i];
        if (has_held_value(&foldings->items[i], share)) {
            share->hash = slice_mix(share->packed, entrant->wanted.hash + i);
        }
    }
}

void hold_expect_again(struct entrant *entrant, const struct foldings *foldings, struct share *shares) {
    *entrant = (struct entrant){
        .hold = entrant[-1].hold, .wanted = entrant[-1].wanted, .shares = shares, .is_like_last = true};
    hash_values(entrant, foldings);
}

struct entrant hold_expect(struct hold *hold, struct keeper *keeper, const struct foldings *foldings, struct slice key,
                           struct share *shares) {
    struct entrant entrant = {.hold = hold, .wanted = keeper_hash(keeper, key), .shares = shares};
    entrant.wanted.key = arena_copy(keeper->arena, key);
    hash_table_foresee_slot(&hold->groups, entrant.wanted.hash);
    hash_values(&entrant, foldings);
    return entrant;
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
static struct held_value *find_value(struct keeper *keeper, const struct group *group, size_t call,
                                     const struct share *share) {
    struct slice packed = share->packed;
    struct hold *hold = group->hold;
    uint64_t hash = share->hash;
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

static void foresee_slots(const struct foldings *foldings, const struct entrant *entrant) {
    for (size_t i = 0; foldings->has_sides && i < foldings->count; i++) {
        if (has_held_value(&foldings->items[i], &entrant->shares[i])) {
            hash_table_foresee_slot(&entrant->hold->values, entrant->shares[i].hash);
        }
    }
}

static void foresee(const struct foldings *foldings, const struct entrant *entrant) {
    if (!entrant->is_like_last) {
        hash_table_foresee_item(&entrant->hold->groups, entrant->wanted.hash, group_size(foldings) + LIKELY_KEY_BYTES);
    }
    for (size_t i = 0; foldings->has_sides && i < foldings->count; i++) {
        if (has_held_value(&foldings->items[i], &entrant->shares[i])) {
            uint64_t hash = entrant->shares[i].hash;
            hash_table_foresee_item(&entrant->hold->values, hash, sizeof(struct held_value));
            hash_table_foresee_item(&entrant->hold->values, hash + 1,
                                    sizeof(struct held_value)); /* If that is taken. */
        }
    }
}

static void enter(struct keeper *keeper, const struct foldings *foldings, struct entrant *entrant) {
    struct hold *hold = entrant->hold;
    bool is_new = false;
    entrant->group = entrant->is_like_last
                         ? entrant[-1].group
                         : desk_find(&hold->groups, &hold->arena, entrant->wanted, group_size(foldings), &is_new);
    if (is_new) {
        entrant->group->hold = hold;
        state_expect(keeper->state, entrant->wanted.key);
        keeper_expect_renewal(keeper, entrant->wanted.key);
    }
    for (size_t i = 0; foldings->has_sides && i < foldings->count; i++) {
        if (has_held_value(&foldings->items[i], &entrant->shares[i])) {
            entrant->shares[i].held = find_value(keeper, entrant->group, i, &entrant->shares[i]);
        }
    }
    group_expect(keeper, foldings, entrant->group, entrant->shares);
}

void hold_enter(struct keeper *keeper, const struct foldings *foldings, struct entrant *entrants, size_t count) {
    for (size_t i = 0; i < count + FORESEEN_ROWS; i++) {
        if (i + FORESEEN_ROWS < count && entrants[i + FORESEEN_ROWS].hold != NULL) {
            foresee_slots(foldings, &entrants[i + FORESEEN_ROWS]);
        }
        if (i < count && entrants[i].hold != NULL) {
            foresee(foldings, &entrants[i]);
        }
        if (i >= FORESEEN_ROWS && entrants[i - FORESEEN_ROWS].hold != NULL) {
            enter(keeper, foldings, &entrants[i - FORESEEN_ROWS]);
        }
    }
}

bool hold_has_value(struct keeper *keeper, struct held_value *value) {
    if (value->standing == VALUE_UNREAD) {
        value->standing = keeper_get(keeper, key_of(keeper, value)).bytes != NULL ? VALUE_STORED : VALUE_ABSENT;
    }
    return value->standing != VALUE_ABSENT;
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
