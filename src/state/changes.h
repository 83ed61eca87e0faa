/* What one seal changed in the states, or several in a row. It borrows nothing, so it may pass between threads. */
#ifndef LOCKSTEP_STATE_CHANGES_H
#define LOCKSTEP_STATE_CHANGES_H

#include "base/hash_table.h"
#include "state/state.h"

struct state_change {
    uint64_t hash; /* Of the meaning and the key. */
    uint64_t meaning;
    uint32_t turn; /* A prefix that is deleted takes the changes of earlier turns with it. */
    uint32_t key_bytes;
    uint32_t value_bytes;
    bool is_delete;
    bool is_new;  /* The backing certainly lacks the key. */
    char bytes[]; /* The key, then the value. */
};

struct state_change_list {
    struct state_change **items;
    size_t count;
    size_t capacity;
};

/* What a state's figures gain, besides what its rows show: the part of its journal. */
struct state_tally {
    uint64_t meaning;
    int64_t added_keys;
    int64_t written_keys;
    int64_t written_bytes;
};

/* To apply them, first delete the prefixes. */
struct state_changes {
    uint64_t seal; /* The number of the last. */
    struct state_change_list prefixes;
    struct state_change_list keys;
    struct state_tally *tallies; /* A state may have several. */
    size_t tally_count;

    struct arena arena;
    uint32_t turn;
    struct hash_table places; /* Of `keys`, once a second seal has joined. */
};

static inline struct slice state_change_key(const struct state_change *change) {
    return (struct slice){change->bytes, change->key_bytes};
}

static inline struct slice state_change_value(const struct state_change *change) {
    return (struct slice){change->bytes + change->key_bytes, change->value_bytes};
}

struct state_changes *state_changes_create(void);
void state_changes_destroy(struct state_changes *changes);
size_t state_changes_bytes(const struct state_changes *changes); /* 0 for NULL. */

/* `head` has all but the turn, the sizes and the bytes. A seal has each key once. */
void state_changes_add(struct state_changes *changes, const struct state_change *head, struct state_entry entry);
void state_changes_add_prefix(struct state_changes *changes, uint64_t meaning, struct slice prefix);
void state_changes_add_tally(struct state_changes *changes, struct state_tally tally);

/* Takes `later`, and gives both as one, in which each key has only its last change. Either may be NULL, or be
 * several seals already. */
struct state_changes *state_changes_join(struct state_changes *changes, struct state_changes *later);

/* Sorts both lists by meaning and key, and drops what would have no effect. */
void state_changes_sort(struct state_changes *changes);

#endif
