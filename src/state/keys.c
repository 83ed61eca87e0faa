/* Reading and changing single keys. */
#include "state/cache.h"

/* A key that is read is mostly written next, and its entry is made before its value is known. */
enum {
    LIKELY_VALUE_BYTES = 16
};

static void want(struct state *state, struct entry *entry) {
    state->wanted = (struct entry **)memory_grow((void *)state->wanted, &state->wanted_capacity,
                                                 state->wanted_count + 1, sizeof *state->wanted);
    state->wanted[state->wanted_count++] = entry;
}

void state_expect(struct state *state, struct slice key) {
    struct lookup lookup = entry_lookup(state, key);
    if (state->greatest_stored.bytes == NULL && state->greatest_evicted.bytes == NULL) {
        hash_table_foresee_slot(&state->states->table, lookup.hash);
        return;
    }
    if (entry_find(state, &lookup) == NULL && !entry_is_known_absent(state, &lookup)) {
        want(state, entry_add(state, &lookup, LIKELY_VALUE_BYTES));
    }
}

static void learn(void *context, struct state_entry found) {
    struct state *state = context;
    struct lookup lookup = entry_lookup(state, found.key);
    struct entry *entry = entry_find(state, &lookup);
    if (entry != NULL) {
        entry_learn(state, entry, found.value);
    }
}

static bool fetch_wanted(struct state *state, struct error *err) {
    struct backing *backing = state->states->backing;
    struct slice *keys = arena_allocate(&state->states->scratch, state->wanted_count * sizeof *keys);
    size_t count = 0;
    for (size_t i = 0; i < state->wanted_count; i++) {
        struct entry *entry = state->wanted[i];
        if (entry->kind == ENTRY_UNKNOWN && (count == 0 || entry != state->wanted[0])) {
            state->wanted[count] = entry;
            keys[count++] = entry_key(entry);
        }
    }
    state->wanted_count = 0;
    if (!backing->calls->get(backing, state->meaning, keys, count, (struct entry_visitor){learn, state}, err)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        entry_learn(state, state->wanted[i], (struct slice){0});
        state->wanted[i]->was_fetched = true;
    }
    return true;
}

bool state_get(struct state *state, struct slice key, struct slice *value, struct error *err) {
    struct lookup lookup = entry_lookup(state, key);
    struct entry *entry = entry_find(state, &lookup);
    *value = (struct slice){0};
    if (entry == NULL && entry_is_known_absent(state, &lookup)) {
        state->reads.hits++;
        return true;
    }
    entry = entry != NULL ? entry : entry_add(state, &lookup, LIKELY_VALUE_BYTES);
    if (entry->kind == ENTRY_UNKNOWN) {
        want(state, entry);
        if (!fetch_wanted(state, err)) {
            return false;
        }
    }
    state->reads.hits += !entry->was_fetched;
    state->reads.misses += entry->was_fetched;
    entry->was_used = !entry->was_fetched;
    entry->was_fetched = false;
    if (entry->kind == ENTRY_PRESENT) {
        *value = entry_value(entry);
    }
    return true;
}

void state_put(struct state *state, struct slice key, struct slice value) {
    struct entry *entry = entry_find_or_add(state, key, value.length);
    if (entry->kind != ENTRY_PRESENT || (entry->is_open && entry->is_changed) ||
        !slice_equal(entry_value(entry), value)) {
        entry_set(state, entry, value.bytes != NULL ? value : SLICE(""));
    }
}

void state_put_new(struct state *state, struct slice key, struct slice value) {
    struct entry *entry = entry_find_or_add(state, key, value.length);
    entry_learn(state, entry, (struct slice){0});
    entry_set(state, entry, value);
}

void state_delete(struct state *state, struct slice key) {
    struct lookup lookup = entry_lookup(state, key);
    struct entry *entry = entry_find(state, &lookup);
    if (entry != NULL ? entry->kind != ENTRY_ABSENT : !entry_is_known_absent(state, &lookup)) {
        entry_set(state, entry != NULL ? entry : entry_add(state, &lookup, 0), (struct slice){0});
    }
}
