#include "state/memory_backing.h"

#include <stdlib.h>

struct stored {
    uint64_t meaning;
    struct state_entry entry;
};

struct memory_backing {
    struct backing base;
    struct arena bytes;
    struct stored *rows; /* Sorted. */
    size_t count;
    size_t capacity;
    size_t query_count;
    int64_t tallied_count;
};

static struct memory_backing *as_memory(struct backing *backing) {
    return (struct memory_backing *)backing;
}

/* Of the first row that is not below the key. A key with no value is above all of its state. */
static size_t place_of(const struct memory_backing *self, uint64_t meaning, struct slice key) {
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct stored *row = &self->rows[middle];
        if (row->meaning != meaning ? row->meaning < meaning
                                    : key.bytes == NULL || key_compare(row->entry.key, key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool is_at(const struct memory_backing *self, size_t place, uint64_t meaning, struct slice key) {
    return place < self->count && self->rows[place].meaning == meaning && slice_equal(self->rows[place].entry.key, key);
}

static bool get(struct backing *base, uint64_t meaning, const struct slice *keys, size_t count,
                struct entry_visitor visitor, struct error *err) {
    struct memory_backing *self = as_memory(base);
    (void)err;
    self->query_count++;
    for (size_t i = 0; i < count; i++) {
        size_t place = place_of(self, meaning, keys[i]);
        if (is_at(self, place, meaning, keys[i])) {
            visitor.visit(visitor.context, self->rows[place].entry);
        }
    }
    return true;
}

static bool scan(struct backing *base, uint64_t meaning, struct backing_scan asked, struct entry_visitor visitor,
                 struct error *err) {
    struct memory_backing *self = as_memory(base);
    (void)err;
    self->query_count++;
    for (size_t r = 0, visited = 0; r < asked.range_count; r++) {
        size_t first = place_of(self, meaning, asked.ranges[r].from);
        size_t end = place_of(self, meaning, asked.ranges[r].to);
        for (size_t i = 0; first + i < end && visited < asked.least; i++, visited++) {
            visitor.visit(visitor.context, self->rows[asked.is_reversed ? end - 1 - i : first + i].entry);
        }
    }
    return true;
}

static struct backing_start start(struct backing *base, uint64_t meaning) {
    struct memory_backing *self = as_memory(base);
    struct backing_start found = {0};
    for (size_t i = place_of(self, meaning, JOURNAL_PREFIX); i < self->count && self->rows[i].meaning == meaning &&
                                                             slice_starts_with(self->rows[i].entry.key, JOURNAL_PREFIX);
         i++) {
        stored_journal_add_page(&found.journal, self->rows[i].entry);
    }
    INVARIANT(stored_journal_is_sound(&found.journal));
    size_t end = place_of(self, meaning, (struct slice){0});
    if (end > 0 && self->rows[end - 1].meaning == meaning) {
        found.greatest = self->rows[end - 1].entry.key;
    }
    return found;
}

struct backing *memory_backing_create(void) {
    static const struct backing_calls calls = {get, scan, start};
    struct memory_backing *self = memory_allocate(1, sizeof *self);
    self->base.calls = &calls;
    self->rows = memory_grow(NULL, &self->capacity, 1, sizeof *self->rows);
    return &self->base;
}

void memory_backing_destroy(struct backing *backing) {
    if (backing != NULL) {
        arena_release(&as_memory(backing)->bytes);
        free(as_memory(backing)->rows);
        free(backing);
    }
}

/* Puts room for `count` rows in place of those from `first` up to `end`. */
static void splice(struct memory_backing *self, size_t first, size_t end, size_t count) {
    self->rows = memory_grow(self->rows, &self->capacity, self->count + count, sizeof *self->rows);
    memmove(self->rows + first + count, self->rows + end, (self->count - end) * sizeof *self->rows);
    self->count += count - (end - first);
}

void memory_backing_apply(struct backing *backing, struct state_changes *changes) {
    struct memory_backing *self = as_memory(backing);
    if (changes == NULL) {
        return;
    }
    struct buffer end = {0};
    state_changes_sort(changes);
    for (size_t i = 0; i < changes->prefixes.count; i++) {
        const struct state_change *prefix = changes->prefixes.items[i];
        struct key_range range = key_range_of_prefix(state_change_key(prefix), &end);
        splice(self, place_of(self, prefix->meaning, range.from), place_of(self, prefix->meaning, range.to), 0);
    }
    for (size_t i = 0; i < changes->keys.count; i++) {
        const struct state_change *change = changes->keys.items[i];
        size_t place = place_of(self, change->meaning, state_change_key(change));
        bool is_there = is_at(self, place, change->meaning, state_change_key(change));
        INVARIANT(!is_there || !change->is_new);
        splice(self, place, place + is_there, !change->is_delete);
        if (!change->is_delete) {
            self->rows[place] = (struct stored){change->meaning,
                                                {arena_copy(&self->bytes, state_change_key(change)),
                                                 arena_copy(&self->bytes, state_change_value(change))}};
        }
    }
    for (size_t i = 0; i < changes->tally_count; i++) {
        self->tallied_count += changes->tallies[i].added_keys;
    }
    buffer_release(&end);
    state_changes_destroy(changes);
}

void memory_backing_commit(struct backing *backing, struct states *states) {
    struct state_changes *changes = states_seal(states);
    if (changes != NULL) {
        uint64_t seal = changes->seal;
        memory_backing_apply(backing, changes);
        states_note_commit(states, seal);
    }
}

size_t memory_backing_key_count(const struct backing *backing) {
    const struct memory_backing *self = (const struct memory_backing *)backing;
    int64_t count = self->tallied_count;
    for (size_t i = 0; i < self->count; i++) {
        count += !slice_starts_with(self->rows[i].entry.key, JOURNAL_PREFIX);
    }
    return (size_t)count;
}

size_t memory_backing_query_count(const struct backing *backing) {
    return ((const struct memory_backing *)backing)->query_count;
}
