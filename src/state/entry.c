/* The life of one entry of the cache. */
#include <stdlib.h>

#include "state/cache.h"

enum {
    ALLOCATION_BYTES = 16, /* What the allocator adds, about. */
    FILTER_SHARE = 4,      /* Of the cache. */
    MOST_FILTER_BYTES = 64 << 20,
    CHANGE_BYTES = sizeof(struct state_change) + 16
};

struct lookup entry_lookup(const struct state *state, struct slice key) {
    key.bytes = key.bytes != NULL ? key.bytes : "";
    return (struct lookup){key, slice_mix(key, state->seed), state->number};
}

static bool has_key(const void *item, void *key) {
    const struct entry *entry = item;
    const struct lookup *lookup = key;
    return entry->state == lookup->state && slice_equal(entry_key(entry), lookup->key);
}

struct entry *entry_find(struct state *state, struct lookup *lookup) {
    return *hash_table_find(&state->states->table, lookup->hash, has_key, lookup);
}

static uint64_t filter_bits(uint64_t hash) {
    uint64_t one = 1;
    return one << (hash & 63U) | one << (hash >> 6U & 63U) | one << (hash >> 12U & 63U) | one << (hash >> 18U & 63U);
}

static uint64_t *filter_word(const struct states *states, uint64_t hash) {
    return &states->filter[(hash >> 32U) * states->filter_words >> 32U];
}

static bool is_above(struct slice key, struct slice greatest) {
    return greatest.bytes == NULL || key_compare(key, greatest) > 0;
}

static bool was_never_stored(const struct state *state, const struct lookup *lookup) {
    return is_above(lookup->key, state->greatest_stored) &&
           (is_above(lookup->key, state->greatest_evicted) ||
            (filter_bits(lookup->hash) & ~*filter_word(state->states, lookup->hash)) != 0);
}

bool entry_is_known_absent(const struct state *state, const struct lookup *lookup) {
    if (was_never_stored(state, lookup)) {
        return true;
    }
    const struct entry *before = order_floor(state, lookup->key, true);
    return before != NULL && before->knows_gap;
}

static size_t own_bytes(const struct entry *entry) {
    return offsetof(struct entry, key) + entry->key_bytes + entry->value_capacity + ALLOCATION_BYTES;
}

static void append(struct entry *entry, struct link *list) {
    entry->link = (struct link){list->older, list};
    list->older->newer = &entry->link;
    list->older = &entry->link;
}

static void unlist(const struct entry *entry) {
    entry->link.older->newer = entry->link.newer;
    entry->link.newer->older = entry->link.older;
}

void entry_move(struct entry *entry, struct link *list) {
    unlist(entry);
    append(entry, list);
}

struct entry *entry_add(struct state *state, struct lookup *lookup, size_t value_capacity) {
    struct states *states = state->states;
    INVARIANT(lookup->key.length < INT32_MAX && value_capacity < INT32_MAX);
    struct entry *entry = memory_resize(NULL, 1, sizeof *entry + lookup->key.length + value_capacity);
    *entry = (struct entry){.hash = lookup->hash,
                            .value = entry->key + lookup->key.length,
                            .value_capacity = (uint32_t)value_capacity,
                            .key_bytes = (uint32_t)lookup->key.length,
                            .state = state->number,
                            .kind = was_never_stored(state, lookup) ? ENTRY_ABSENT : ENTRY_UNKNOWN};
    memcpy(entry->key, lookup->key.bytes, lookup->key.length);
    hash_table_reserve(&states->table, 1);
    hash_table_put(&states->table, hash_table_find(&states->table, lookup->hash, has_key, lookup), entry);
    append(entry, &states->clean);
    states->entry_bytes += own_bytes(entry);
    if (state->is_ordered) {
        order_insert(state, entry);
    }
    entry->may_be_stored = entry->kind == ENTRY_UNKNOWN;
    return entry;
}

struct entry *entry_find_or_add(struct state *state, struct slice key, size_t value_capacity) {
    struct lookup lookup = entry_lookup(state, key);
    struct entry *entry = entry_find(state, &lookup);
    return entry != NULL ? entry : entry_add(state, &lookup, value_capacity);
}

/* The value may be a part of the old one. */
static void store_value(struct states *states, struct entry *entry, struct slice value) {
    INVARIANT(value.bytes != NULL || value.length == 0);
    if (value.length > entry->value_capacity) {
        INVARIANT(value.length < INT32_MAX);
        size_t capacity = value.length + (entry->value_capacity > 0 ? value.length / 4 : 0);
        char *larger = memory_resize(NULL, 1, capacity);
        memcpy(larger, value.bytes, value.length);
        if (entry->has_outgrown) {
            free(entry->value);
            states->entry_bytes -= entry->value_capacity + ALLOCATION_BYTES;
        }
        states->entry_bytes += capacity + ALLOCATION_BYTES;
        if (!entry->has_outgrown) {
            entry->first_capacity = entry->value_capacity;
        }
        entry->value = larger;
        entry->value_capacity = (uint32_t)capacity;
        entry->has_outgrown = true;
    } else if (value.length > 0) {
        memmove(entry->value, value.bytes, value.length);
    }
    entry->value_bytes = (uint32_t)value.length;
}

static void take_value(struct state *state, struct entry *entry, struct slice value) {
    uint8_t kind = value.bytes != NULL ? ENTRY_PRESENT : ENTRY_ABSENT;
    store_value(state->states, entry, value);
    if (entry->kind != kind) {
        entry->kind = kind & 3U;
        order_refresh(state->is_ordered ? entry : NULL);
    }
}

size_t entry_change_bytes(const struct entry *entry) {
    return CHANGE_BYTES + entry->key_bytes + entry->value_bytes;
}

void entry_pin(struct state *state, struct entry *entry) {
    if (entry->is_open) {
        return;
    }
    if (entry->is_journaled) {
        journal_withdraw(state, entry);
    }
    entry->is_open = true;
    entry_move(entry, &state->states->open);
    state->states->changed_bytes += entry_change_bytes(entry);
}

void entry_seal(struct state *state, struct entry *entry) {
    struct states *states = state->states;
    if (entry->is_changed && (entry->kind != ENTRY_ABSENT || entry->may_be_stored)) {
        struct state_change head = {.hash = entry->hash,
                                    .meaning = state->meaning,
                                    .is_delete = entry->kind == ENTRY_ABSENT,
                                    .is_new = !entry->may_be_stored};
        state_changes_add(states_next_changes(states), &head,
                          (struct state_entry){entry_key(entry), entry_value(entry)});
        entry->may_be_stored = !head.is_delete;
    }
    entry->is_open = entry->is_changed = entry->is_journaled = false;
    entry->seal = (uint32_t)states->seal;
    entry_move(entry, &states->sealed);
}

void entry_set(struct state *state, struct entry *entry, struct slice value) {
    entry_pin(state, entry);
    state->states->changed_bytes += value.length - entry->value_bytes;
    entry->is_changed = true;
    take_value(state, entry, value);
}

void entry_learn(struct state *state, struct entry *entry, struct slice value) {
    if (entry->kind == ENTRY_UNKNOWN) {
        state->states->changed_bytes += entry->is_open ? value.length : 0;
        entry->may_be_stored = value.bytes != NULL;
        take_value(state, entry, value);
    }
}

void entry_remove(struct state *state, struct entry *entry) {
    struct states *states = state->states;
    hash_table_remove(&states->table, entry);
    if (state->is_ordered) {
        order_remove(state, entry);
    }
    if (entry->is_open) {
        states->changed_bytes -= entry_change_bytes(entry);
    } else if (entry->is_journaled) {
        journal_withdraw(state, entry);
    }
    journal_forget(state, entry);
    entry->kind = ENTRY_GONE;
    entry_move(entry, &states->gone);
}

static void note_eviction(struct state *state, const struct entry *entry) {
    struct states *states = state->states;
    if (states->filter == NULL) {
        states->filter_words = MIN(states->cache_bytes / FILTER_SHARE, MOST_FILTER_BYTES) / sizeof(uint64_t) + 1;
        states->filter = memory_allocate(states->filter_words, sizeof(uint64_t));
    }
    *filter_word(states, entry->hash) |= filter_bits(entry->hash);
    if (is_above(entry_key(entry), state->greatest_evicted)) {
        buffer_truncate(&state->evicted_key, 0);
        buffer_append(&state->evicted_key, entry_key(entry));
        state->greatest_evicted = (struct slice){buffer_text(&state->evicted_key), entry->key_bytes};
    }
}

void entry_evict(struct state *state, struct entry *entry) {
    if (entry->kind == ENTRY_PRESENT && is_above(entry_key(entry), state->greatest_stored)) {
        note_eviction(state, entry);
    }
    bool keeps_gap = entry->kind == ENTRY_ABSENT && entry->knows_gap;
    struct entry *before = state->is_ordered && !keeps_gap ? order_step(entry, false) : NULL;
    if (before != NULL && before->knows_gap) {
        before->knows_gap = false;
        order_refresh(before);
    }
    entry_remove(state, entry);
    entry_free(state->states, entry);
}

void entry_free(struct states *states, struct entry *entry) {
    unlist(entry);
    states->entry_bytes -= own_bytes(entry);
    if (entry->has_outgrown) {
        states->entry_bytes -= entry->first_capacity + ALLOCATION_BYTES;
        free(entry->value);
    }
    free(entry);
}
