/* The cache as a whole: its size, its seals and its commits. */
#include <stdlib.h>

#include "base/random.h"
#include "state/cache.h"

struct states *states_create(struct backing *backing, size_t cache_bytes, struct journal_limits journal_limits) {
    struct states *states = memory_allocate(1, sizeof *states);
    states->backing = backing;
    states->cache_bytes = backing != NULL ? cache_bytes : SIZE_MAX;
    states->journal_limits = journal_limits;
    states->seed = random_seed();
    struct link *lists[] = {&states->open, &states->sealed, &states->clean, &states->gone};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        *lists[i] = (struct link){lists[i], lists[i]};
    }
    hash_table_reserve(&states->table, 1);
    return states;
}

static void free_all(struct states *states, struct link *list) {
    for (struct entry *entry = entry_oldest(list); entry != NULL; entry = entry_oldest(list)) {
        entry_free(states, entry);
    }
}

void states_destroy(struct states *states) {
    if (states == NULL) {
        return;
    }
    free_all(states, &states->open);
    free_all(states, &states->sealed);
    free_all(states, &states->clean);
    free_all(states, &states->gone);
    for (size_t i = 0; i < states->count; i++) {
        free_all(states, &states->items[i]->journal.owed);
        buffer_release(&states->items[i]->journal.fresh);
        buffer_release(&states->items[i]->evicted_key);
        free((void *)states->items[i]->wanted);
        free(states->items[i]->wanted_prefixes);
        free(states->items[i]);
    }
    INVARIANT(states->entry_bytes == 0);
    free((void *)states->items);
    hash_table_release(&states->table);
    state_changes_destroy(states->next);
    arena_release(&states->scratch);
    buffer_release(&states->from);
    buffer_release(&states->to);
    buffer_release(&states->end);
    free(states->filter);
    free(states);
}

struct state *states_open(struct states *states, uint64_t meaning) {
    for (size_t i = 0; i < states->count; i++) {
        if (states->items[i]->meaning == meaning) {
            return states->items[i];
        }
    }
    INVARIANT(states->count < UINT16_MAX);
    struct state *state = memory_allocate(1, sizeof *state);
    *state = (struct state){.states = states,
                            .meaning = meaning,
                            .seed = states->seed + states->count * UINT64_C(0x9e3779b97f4a7c15),
                            .number = (uint16_t)states->count};
    state->journal.owed = (struct link){&state->journal.owed, &state->journal.owed};
    if (states->backing != NULL) {
        struct backing_start start = states->backing->calls->start(states->backing, meaning);
        state->greatest_stored = start.greatest;
        journal_replay(state, &start.journal);
        buffer_release(&start.journal.records);
    }
    states->items = (struct state **)memory_resize((void *)states->items, states->count + 1, sizeof *states->items);
    return states->items[states->count++] = state;
}

struct state *state_create_in_memory(void) {
    struct state *state = states_open(states_create(NULL, 0, (struct journal_limits){0}), 0);
    state->owns_states = true;
    return state;
}

void state_destroy(struct state *state) {
    INVARIANT(state == NULL || state->owns_states);
    states_destroy(state != NULL ? state->states : NULL);
}

size_t states_cached_bytes(const struct states *states) {
    return states->entry_bytes + (states->table.slot_count + states->filter_words) * sizeof(uint64_t);
}

/* Whether the cache knows as much without it. */
static bool is_needless(struct state *state, struct entry *entry) {
    if (entry->kind != ENTRY_ABSENT) {
        return false;
    }
    if (!state->is_ordered) {
        return entry_is_known_absent(state, &(struct lookup){entry_key(entry), entry->hash, entry->state});
    }
    const struct entry *before = order_step(entry, false);
    return entry->knows_gap && before != NULL && before->knows_gap;
}

static void unpin(struct states *states, struct entry *entry) {
    struct state *state = states->items[entry->state];
    if (is_needless(state, entry)) {
        entry_evict(state, entry);
    } else {
        entry_move(entry, &states->clean);
    }
}

/* Without a backing there is no commit to wait for. */
static void unpin_open(struct states *states) {
    for (struct entry *entry = entry_oldest(&states->open); entry != NULL; entry = entry_oldest(&states->open)) {
        entry->is_open = entry->is_changed = false;
        unpin(states, entry);
    }
    states->changed_bytes = 0;
}

/* The oldest goes first, but one that has been used since its last turn gets another. */
void states_trim(struct states *states) {
    for (size_t i = 0; i < states->count; i++) {
        states->items[i]->wanted_count = states->items[i]->prefix_count = 0;
    }
    arena_reset(&states->scratch);
    if (states->backing == NULL) {
        unpin_open(states);
    }
    free_all(states, &states->gone);
    while (states_cached_bytes(states) > states->cache_bytes) {
        struct entry *entry = entry_oldest(&states->clean);
        if (entry == NULL) {
            return;
        }
        if (entry->was_used) {
            entry->was_used = false;
            entry_move(entry, &states->clean);
        } else {
            entry_evict(states->items[entry->state], entry);
        }
    }
}

size_t states_changed_bytes(const struct states *states) {
    return states->changed_bytes + states->owed_bytes + state_changes_bytes(states->next);
}

struct state_changes *states_next_changes(struct states *states) {
    return states->next = states->next != NULL ? states->next : state_changes_create();
}

struct state_changes *states_seal(struct states *states) {
    bool is_too_large = states->changed_bytes > states->journal_limits.most_bytes;
    states->seal++;
    for (struct entry *entry = entry_oldest(&states->open); entry != NULL; entry = entry_oldest(&states->open)) {
        struct state *state = states->items[entry->state];
        states_next_changes(states);
        if (entry->kind == ENTRY_ABSENT) {
            journal_forget(state, entry);
        }
        if (entry->kind == ENTRY_PRESENT && entry->is_changed && !is_too_large) {
            journal_add(state, entry);
        } else {
            entry_seal(state, entry);
        }
    }
    journal_seal(states, is_too_large);
    struct state_changes *changes = states->next;
    if (changes != NULL) {
        changes->seal = states->seal;
    }
    states->next = NULL;
    states->changed_bytes = 0;
    states_trim(states);
    return changes;
}

void states_note_commit(struct states *states, uint64_t seal) {
    for (struct entry *entry = entry_oldest(&states->sealed);
         entry != NULL && (int32_t)((uint32_t)seal - entry->seal) >= 0; entry = entry_oldest(&states->sealed)) {
        unpin(states, entry);
    }
    states_trim(states);
}

struct state_reads state_take_reads(struct state *state) {
    struct state_reads reads = state->reads;
    state->reads = (struct state_reads){0};
    return reads;
}
