/* The program's one hash table: open addressing, at most half full. One thread uses a table at a time.
 *
 * It holds pointers to the caller's items. An item's first member is its uint64_t hash, whose low
 * bits must be well mixed. A zeroed struct is an empty table. */
#ifndef LOCKSTEP_BASE_HASH_TABLE_H
#define LOCKSTEP_BASE_HASH_TABLE_H

#include "base/arena.h"
#include "base/foresee.h"

struct hash_table {
    struct arena *arena; /* For the slots, if it is set. Otherwise they need hash_table_release. */
    void **slots;        /* NULL where free. */
    size_t slot_count;
    size_t count;
};

void hash_table_grow(struct hash_table *table, size_t more);
void hash_table_release(struct hash_table *table);
void hash_table_remove(struct hash_table *table, const void *item); /* One that it holds. Others may move. */

/* Makes room for `more` items. Slots that were found before are then void. */
static inline void hash_table_reserve(struct hash_table *table, size_t more) {
    if (table->slots == NULL || 2 * (table->count + more) > table->slot_count) {
        hash_table_grow(table, more);
    }
}

static inline void **hash_table_home(const struct hash_table *table, uint64_t hash) {
    return &table->slots[hash & (table->slot_count - 1)];
}

/* Two steps that start to load what a search will read. Taking each for many searches hides the wait for memory. */
static inline void hash_table_foresee_slot(const struct hash_table *table, uint64_t hash) {
    if (table->slots != NULL) {
        __builtin_prefetch((const void *)hash_table_home(table, hash));
    }
}

static inline void hash_table_foresee_item(const struct hash_table *table, uint64_t hash, size_t item_bytes) {
    uintptr_t item = table->slots != NULL ? (uintptr_t)*hash_table_home(table, hash) : 0;
    item |= -(uintptr_t)(item == 0) & (uintptr_t)table; /* Whether a key is new cannot be predicted, so no branch. */
    foresee_reading((const void *)item, 0, item_bytes);
}

/* The slot of the item with that hash that `has_key`, or else the free one where it would go. Without `has_key`, the
 * hash alone tells items apart. Room must have been reserved. */
static inline void **hash_table_find(const struct hash_table *table, uint64_t hash,
                                     bool (*has_key)(const void *item, void *key), void *key) {
    for (uint64_t step = 0;; step++) {
        void **slot = hash_table_home(table, hash + step);
        if (*slot == NULL || (*(const uint64_t *)*slot == hash && (has_key == NULL || has_key(*slot, key)))) {
            return slot;
        }
    }
}

/* Fills a slot that was found for the item's hash, in place of what it held. */
static inline void hash_table_put(struct hash_table *table, void **slot, void *item) {
    table->count += *slot == NULL;
    *slot = item;
}

#endif
