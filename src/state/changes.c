#include "state/changes.h"

#include <stdlib.h>

#include "state/backing.h"

struct state_changes *state_changes_create(void) {
    return memory_allocate(1, sizeof(struct state_changes));
}

void state_changes_destroy(struct state_changes *changes) {
    if (changes == NULL) {
        return;
    }
    free((void *)changes->prefixes.items);
    free((void *)changes->keys.items);
    free(changes->tallies);
    hash_table_release(&changes->places);
    arena_release(&changes->arena);
    free(changes);
}

size_t state_changes_bytes(const struct state_changes *changes) {
    return changes == NULL
               ? 0
               : changes->arena.used_bytes + (changes->keys.count + changes->places.slot_count) * sizeof(void *);
}

static void fill(struct state_change *change, const struct state_change *head, struct state_entry entry) {
    memcpy(change, head, offsetof(struct state_change, bytes));
    change->key_bytes = (uint32_t)entry.key.length;
    change->value_bytes = (uint32_t)entry.value.length;
    if (entry.key.length > 0) {
        memcpy(change->bytes, entry.key.bytes, entry.key.length);
    }
    if (entry.value.length > 0) {
        memcpy(change->bytes + entry.key.length, entry.value.bytes, entry.value.length);
    }
}

static struct state_change *copy(struct state_changes *changes, const struct state_change *head,
                                 struct state_entry entry) {
    struct state_change *change =
        arena_allocate(&changes->arena, sizeof(struct state_change) + entry.key.length + entry.value.length);
    fill(change, head, entry);
    return change;
}

static void append(struct state_change_list *list, struct state_change *change) {
    if (list->count == list->capacity) {
        list->items = (struct state_change **)memory_grow((void *)list->items, &list->capacity, list->count + 1,
                                                          sizeof *list->items);
    }
    list->items[list->count++] = change;
}

void state_changes_add(struct state_changes *changes, const struct state_change *head, struct state_entry entry) {
    INVARIANT(changes->turn == 0);
    append(&changes->keys, copy(changes, head, entry));
}

void state_changes_add_prefix(struct state_changes *changes, uint64_t meaning, struct slice prefix) {
    struct state_change head = {.meaning = meaning, .turn = changes->turn, .is_delete = true};
    append(&changes->prefixes, copy(changes, &head, (struct state_entry){.key = prefix}));
}

void state_changes_add_tally(struct state_changes *changes, struct state_tally tally) {
    changes->tallies = memory_resize(changes->tallies, changes->tally_count + 1, sizeof tally);
    changes->tallies[changes->tally_count++] = tally;
}

static int compare(const struct state_change *left, const struct state_change *right) {
    return left->meaning != right->meaning ? COMPARE(left->meaning, right->meaning)
                                           : key_compare(state_change_key(left), state_change_key(right));
}

static bool is_same_key(const void *item, void *other) {
    return compare(item, other) == 0;
}

static bool has_no_effect(const struct state_change *change) {
    return change->is_delete && change->is_new;
}

static void cancel(struct state_change *change) {
    change->is_delete = change->is_new = true;
}

static void join_key(struct state_changes *changes, struct state_change *later, uint32_t first_turn) {
    void **slot = hash_table_find(&changes->places, later->hash, is_same_key, later);
    struct state_change *earlier = *slot;
    struct state_entry entry = {state_change_key(later), state_change_value(later)};
    struct state_change head = *later;
    head.turn = first_turn + later->turn;
    head.is_new = earlier != NULL ? earlier->is_new : later->is_new;
    if (earlier != NULL && later->value_bytes <= earlier->value_bytes) {
        fill(earlier, &head, entry);
        return;
    }
    if (earlier != NULL) {
        cancel(earlier);
    }
    struct state_change *change = copy(changes, &head, entry);
    append(&changes->keys, change);
    hash_table_put(&changes->places, slot, change);
}

struct state_changes *state_changes_join(struct state_changes *changes, struct state_changes *later) {
    if (changes == NULL || later == NULL) {
        return changes != NULL ? changes : later;
    }
    INVARIANT(later->seal > changes->seal);
    bool has_places = changes->places.slots != NULL;
    hash_table_reserve(&changes->places, later->keys.count + (has_places ? 0 : changes->keys.count));
    for (size_t i = 0; !has_places && i < changes->keys.count; i++) {
        struct state_change *change = changes->keys.items[i];
        hash_table_put(&changes->places, hash_table_find(&changes->places, change->hash, is_same_key, change), change);
    }
    uint32_t first_turn = changes->turn + 1;
    changes->seal = later->seal;
    for (size_t i = 0; i < later->prefixes.count; i++) {
        const struct state_change *prefix = later->prefixes.items[i];
        changes->turn = first_turn + prefix->turn;
        state_changes_add_prefix(changes, prefix->meaning, state_change_key(prefix));
    }
    changes->turn = first_turn + later->turn;
    for (size_t i = 0; i < later->keys.count; i++) {
        if (!has_no_effect(later->keys.items[i])) {
            join_key(changes, later->keys.items[i], first_turn);
        }
    }
    for (size_t i = 0; i < later->tally_count; i++) {
        state_changes_add_tally(changes, later->tallies[i]);
    }
    state_changes_destroy(later);
    return changes;
}

static int compare_items(const void *left, const void *right) {
    return compare(*(struct state_change *const *)left, *(struct state_change *const *)right);
}

static void sort(struct state_change_list *list) {
    if (list->count > 1) {
        qsort((void *)list->items, list->count, sizeof *list->items, compare_items);
    }
}

static void drop_idle(struct state_change_list *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!has_no_effect(list->items[i])) {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}

static bool is_under(const struct state_change *change, const struct state_change *prefix) {
    return change->meaning == prefix->meaning && slice_starts_with(state_change_key(change), state_change_key(prefix));
}

void state_changes_sort(struct state_changes *changes) {
    struct state_change_list *keys = &changes->keys;
    hash_table_release(&changes->places);
    drop_idle(keys);
    sort(keys);
    sort(&changes->prefixes);
    for (size_t p = 0, first = 0; p < changes->prefixes.count; p++) {
        const struct state_change *prefix = changes->prefixes.items[p];
        while (first < keys->count && compare(keys->items[first], prefix) < 0) {
            first++;
        }
        for (size_t i = first; i < keys->count && is_under(keys->items[i], prefix); i++) {
            if (keys->items[i]->turn < prefix->turn) {
                cancel(keys->items[i]);
            }
        }
    }
    drop_idle(keys);
}
