/* Scanning and deleting ranges of keys. A scan reads only the cache. Where that has a gap, it fetches and starts again.
 */
#include <stdlib.h>

#include "state/cache.h"

enum {
    LEAST_FETCHED = 256,
    MOST_FETCHED = 4096,
    MOST_RANGES = 256,
    FETCHED_PER_RANGE = 8
};

static void keep_order(struct state *state) {
    const struct hash_table *table = &state->states->table;
    for (size_t i = 0; !state->is_ordered && i < table->slot_count; i++) {
        struct entry *entry = table->slots[i];
        if (entry != NULL && entry->state == state->number) {
            order_insert(state, entry);
        }
    }
    state->is_ordered = true;
}

static bool is_before_end(const struct entry *entry, struct key_range range) {
    return entry != NULL && (range.to.bytes == NULL || key_compare(entry_key(entry), range.to) < 0);
}

static bool is_empty(struct key_range range) {
    return range.to.bytes != NULL && key_compare(range.from, range.to) >= 0;
}

static struct key_range range_of_prefix(struct state *state, struct slice prefix) {
    INVARIANT(!slice_starts_with(JOURNAL_PREFIX, prefix));
    struct key_range range = key_range_of_prefix(prefix, &state->states->end);
    range.from = arena_copy(&state->states->scratch, range.from);
    range.to = arena_copy(&state->states->scratch, range.to);
    return range;
}

/* The least key above it. A copy is followed by a NUL. */
static struct slice key_after(struct state *state, struct slice key) {
    key = arena_copy(&state->states->scratch, key);
    key.length++;
    return key;
}

/* Notes that the range has no keys but those in the cache. */
static void cover(struct state *state, struct key_range range) {
    if (is_empty(range)) {
        return;
    }
    if (range.to.bytes != NULL) {
        entry_find_or_add(state, range.to, 0);
    }
    for (struct entry *entry = entry_find_or_add(state, range.from, 0); is_before_end(entry, range);
         entry = order_skip(entry, true)) {
        entry->knows_gap = true;
        entry_learn(state, entry, (struct slice){0});
        order_refresh(entry);
    }
}

/* Above all that the backing may hold, nothing has to be fetched. Says whether the range lies there. */
static bool cover_top(struct state *state, struct key_range range) {
    struct slice greatest = state->greatest_evicted.bytes != NULL ? state->greatest_evicted : state->greatest_stored;
    if (greatest.bytes != NULL && key_compare(range.from, greatest) <= 0) {
        return false;
    }
    cover(state, (struct key_range){.from = greatest.bytes != NULL ? key_after(state, greatest) : SLICE("")});
    return true;
}

struct fetch {
    struct state *state;
    size_t count;
    struct buffer last;
};

/* The backing may still have what the cache knows to be deleted, and there the entry is not unknown. */
static void learn(void *context, struct state_entry found) {
    struct fetch *fetch = context;
    entry_learn(fetch->state, entry_find_or_add(fetch->state, found.key, found.value.length), found.value);
    buffer_truncate(&fetch->last, 0);
    buffer_append(&fetch->last, found.key);
    fetch->count++;
}

/* `*done` is the number of ranges that it has started on. Only one may be reversed. */
static bool fetch_ranges(struct state *state, struct backing_scan scan, size_t *done, struct error *err) {
    struct backing *backing = state->states->backing;
    struct fetch fetch = {.state = state};
    bool is_read = backing->calls->scan(backing, state->meaning, scan, (struct entry_visitor){learn, &fetch}, err);
    struct slice last = {buffer_text(&fetch.last), fetch.last.length};
    bool is_cut = false;
    for (*done = 0; is_read && !is_cut && *done < scan.range_count; (*done)++) {
        struct key_range range = scan.ranges[*done];
        is_cut = fetch.count >= scan.least && key_range_holds(range, last);
        if (is_cut) {
            *(scan.is_reversed ? &range.from : &range.to) = last;
        }
        cover(state, range);
        state->reads.misses++;
    }
    buffer_release(&fetch.last);
    return is_read;
}

struct walk {
    struct key_range range;
    struct state_entry *entries;
    size_t most;
    size_t count;
};

static bool take(struct walk *walk, struct entry *entry) {
    entry->was_used = true;
    if (entry->kind == ENTRY_PRESENT) {
        walk->entries[walk->count++] = (struct state_entry){entry_key(entry), entry_value(entry)};
    }
    return walk->count < walk->most;
}

/* Each gives false at what the cache does not know, and sets `rest` to the range from there. */
static bool walk_forward(struct state *state, struct walk *walk, struct key_range *rest) {
    *rest = walk->range;
    struct entry *entry = order_floor(state, rest->from, false);
    if (entry == NULL) {
        return false;
    }
    if (!slice_equal(entry_key(entry), rest->from)) {
        entry->was_used = true;
        if (!entry->knows_gap) {
            return false;
        }
        entry = order_skip(entry, true);
    }
    for (; is_before_end(entry, walk->range); entry = order_skip(entry, true)) {
        rest->from = entry_key(entry);
        if (entry->kind != ENTRY_UNKNOWN && !take(walk, entry)) {
            return true;
        }
        if (entry->kind == ENTRY_UNKNOWN || !entry->knows_gap) {
            return false;
        }
    }
    return true;
}

static bool walk_backward(struct state *state, struct walk *walk, struct key_range *rest) {
    *rest = walk->range;
    for (struct entry *entry = order_floor(state, rest->to, true);;) {
        if (entry == NULL || !entry->knows_gap) {
            return false;
        }
        int order = key_compare(entry_key(entry), rest->from);
        if (order < 0) {
            return true;
        }
        if (!take(walk, entry) || order == 0) {
            return true;
        }
        entry = order_skip(entry, false);
        struct entry *known = entry != NULL ? order_step(entry, true) : NULL;
        if (known == NULL) {
            for (known = state->root; known->children[0] != NULL;) {
                known = known->children[0];
            }
        }
        if (key_compare(entry_key(known), rest->from) <= 0) {
            return true;
        }
        rest->to = entry_key(known);
    }
}

static bool knows_start(struct state *state, struct key_range range) {
    struct state_entry first;
    struct key_range rest;
    return walk_forward(state, &(struct walk){range, &first, 1, 0}, &rest) || cover_top(state, rest);
}

void state_expect_prefix(struct state *state, struct slice prefix) {
    if (state->greatest_stored.bytes != NULL || state->greatest_evicted.bytes != NULL) {
        state->wanted_prefixes = memory_grow(state->wanted_prefixes, &state->prefix_capacity, state->prefix_count + 1,
                                             sizeof *state->wanted_prefixes);
        state->wanted_prefixes[state->prefix_count++] =
            arena_copy(&state->states->scratch, prefix.bytes != NULL ? prefix : SLICE(""));
    }
}

static int compare_prefixes(const void *left, const void *right) {
    return key_compare(*(const struct slice *)left, *(const struct slice *)right);
}

/* Of a long range it fetches only the start. It stops short of filling the cache a second time. */
static bool fetch_wanted(struct state *state, struct error *err) {
    struct states *states = state->states;
    struct key_range *ranges = arena_allocate(&states->scratch, state->prefix_count * sizeof *ranges);
    size_t count = 0;
    qsort(state->wanted_prefixes, state->prefix_count, sizeof *state->wanted_prefixes, compare_prefixes);
    for (size_t i = 0; i < state->prefix_count; i++) {
        if (count == 0 || !slice_starts_with(state->wanted_prefixes[i], ranges[count - 1].from)) {
            ranges[count] = range_of_prefix(state, state->wanted_prefixes[i]);
            count += !knows_start(state, ranges[count]);
        }
    }
    state->prefix_count = 0;
    size_t most_bytes = states->entry_bytes + MAX(states->cache_bytes / 2, (size_t)1 << 20U);
    for (size_t first = 0, done = 0; first < count && states->entry_bytes < most_bytes; first += done) {
        size_t range_count = MIN(count - first, MOST_RANGES);
        struct backing_scan scan = {ranges + first, range_count, false,
                                    LEAST_FETCHED + range_count * FETCHED_PER_RANGE};
        if (!fetch_ranges(state, scan, &done, err)) {
            return false;
        }
    }
    return true;
}

static struct key_range range_of_scan(struct state *state, struct state_range asked) {
    INVARIANT(!slice_starts_with(JOURNAL_PREFIX, asked.prefix));
    struct buffer *from = &state->states->from;
    struct key_range range = key_range_of_prefix(asked.prefix, &state->states->to);
    if (asked.after.bytes == NULL) {
        return range;
    }
    if (!asked.is_reversed && key_compare(asked.after, range.from) >= 0) {
        buffer_truncate(from, 0);
        buffer_append(from, asked.after);
        buffer_append_byte(from, 0);
        range.from = buffer_slice(from);
    } else if (asked.is_reversed && (range.to.bytes == NULL || key_compare(asked.after, range.to) < 0)) {
        range.to = asked.after;
    }
    return range;
}

bool state_scan(struct state *state, struct state_range range, struct state_entry *entries, size_t most, size_t *count,
                struct error *err) {
    keep_order(state);
    struct walk walk = {range_of_scan(state, range), entries, most, 0};
    struct key_range rest;
    size_t least = MIN(MAX(most, LEAST_FETCHED), MOST_FETCHED);
    uint64_t misses = state->reads.misses;
    while (most > 0 && !is_empty(walk.range) &&
           !(range.is_reversed ? walk_backward : walk_forward)(state, &walk, &rest)) {
        size_t done = 0;
        walk.count = 0;
        if (!cover_top(state, rest) &&
            !(state->prefix_count > 0
                  ? fetch_wanted(state, err)
                  : fetch_ranges(state, (struct backing_scan){&rest, 1, range.is_reversed, least}, &done, err))) {
            return false;
        }
    }
    state->reads.hits += state->reads.misses == misses;
    *count = walk.count;
    return true;
}

/* Its two bounds stay pinned, so the cache knows that the range is empty for as long as the backing does not. */
void state_delete_prefix(struct state *state, struct slice prefix) {
    keep_order(state);
    struct key_range range = range_of_prefix(state, prefix);
    struct entry *first = entry_find_or_add(state, range.from, 0);
    if (!first->knows_gap) {
        cover_top(state, range);
    }
    if (range.to.bytes != NULL) {
        entry_pin(state, entry_find_or_add(state, range.to, 0));
    }
    bool may_be_stored = first->may_be_stored || !first->knows_gap;
    for (struct entry *entry = order_step(first, true); is_before_end(entry, range);) {
        struct entry *next = order_step(entry, true);
        may_be_stored |= entry->may_be_stored || !entry->knows_gap;
        entry_remove(state, entry);
        entry = next;
    }
    first->knows_gap = true;
    entry_set(state, first, (struct slice){0});
    first->may_be_stored = false;
    order_refresh(first);
    if (may_be_stored) {
        state_changes_add_prefix(states_next_changes(state->states), state->meaning, range.from);
    }
}
