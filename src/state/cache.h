/* The inside of the cache. Only this folder includes it.
 *
 * Every entry is in one hash table and on one list. A state that has been scanned also keeps its entries in order, and
 * each of those says whether the gap up to the next is known to hold no key. So the cache knows where it is complete.
 * Wherever it differs from the backing, it knows so by entries that are pinned. */
#ifndef LOCKSTEP_STATE_CACHE_H
#define LOCKSTEP_STATE_CACHE_H

#include "state/states.h"

enum entry_kind {
    ENTRY_UNKNOWN, /* It waits for a fetch, or only bounds a gap. */
    ENTRY_ABSENT,
    ENTRY_PRESENT,
    ENTRY_GONE, /* Out of the table and the order. What was read from it lasts until the next trim. */
};

struct link {
    struct link *older;
    struct link *newer;
};

struct entry {
    uint64_t hash;
    struct link link;
    struct entry *parent;
    struct entry *children[2];
    char *value;
    uint32_t value_bytes;
    uint32_t value_capacity;
    uint32_t first_capacity; /* The room behind the key, once the value has outgrown it. */
    uint32_t key_bytes;
    uint32_t seal; /* The low bits of the seal that pins it. */
    uint16_t state;
    uint8_t kind : 2;
    bool is_open : 1;       /* On that list. */
    bool is_changed : 1;    /* Since its row was written. */
    bool is_journaled : 1;  /* A replay would give it a change. Unless it is open, it is owed. */
    bool may_be_stored : 1; /* Once every seal so far has been committed. */
    bool was_used : 1;
    bool was_fetched : 1;  /* And not read since. */
    bool has_outgrown : 1; /* Its value has an allocation of its own. */
    bool knows_gap : 1;
    bool is_dull_tree : 1; /* It and all below it are absent, and know their gaps. */
    char key[];
};

struct journal {
    struct link owed; /* In the order of their seals. */
    size_t owed_count;
    uint64_t first_number; /* That seal 0 has in the keys of pages, which go on from those that were stored. */
    size_t seal_bytes[JOURNAL_SEALS]; /* A ring: what each of the last seals has in the journal. */
    struct buffer fresh;              /* These two are for the next seal. */
    struct state_tally tally;
};

struct state {
    struct states *states;
    uint64_t meaning;
    uint64_t seed;
    uint16_t number;
    bool is_ordered;
    bool owns_states;
    struct entry *root;

    /* A key above both is in the cache, or nowhere. Each has no value while there is no such key. */
    struct slice greatest_stored;
    struct slice greatest_evicted;
    struct buffer evicted_key;

    /* What has been announced since the last trim. */
    struct entry **wanted;
    size_t wanted_count;
    size_t wanted_capacity;
    struct slice *wanted_prefixes;
    size_t prefix_count;
    size_t prefix_capacity;

    struct journal journal;
    struct state_reads reads;
};

struct states {
    struct backing *backing;
    size_t cache_bytes;
    uint64_t seed;
    struct state **items;
    size_t count;

    struct hash_table table;
    size_t entry_bytes;
    struct link open;   /* Changed or pinned since the last seal. */
    struct link sealed; /* In the order of their seals. */
    struct link clean;
    struct link gone;

    uint64_t seal;
    size_t changed_bytes;
    struct state_changes *next; /* The next seal, with the prefixes deleted so far; or NULL. */

    struct journal_limits journal_limits;
    size_t page_bytes;
    size_t owed_bytes;

    uint64_t *filter; /* A Bloom filter of the keys that were evicted, made at the first. */
    size_t filter_words;

    struct arena scratch; /* Until the next trim. */
    struct buffer from;   /* The bounds of the scan under way. */
    struct buffer to;
    struct buffer end; /* Of any other prefix, for a moment. */
};

static inline struct slice entry_key(const struct entry *entry) {
    return (struct slice){entry->key, entry->key_bytes};
}

static inline struct slice entry_value(const struct entry *entry) {
    return (struct slice){entry->value, entry->value_bytes};
}

/* NULL if the list is empty. */
static inline struct entry *entry_oldest(struct link *list) {
    return list->newer != list ? (struct entry *)(void *)((char *)list->newer - offsetof(struct entry, link)) : NULL;
}

/* states.c */

struct state_changes *states_next_changes(struct states *states);

/* entry.c */

struct lookup {
    struct slice key;
    uint64_t hash;
    uint16_t state;
};

struct lookup entry_lookup(const struct state *state, struct slice key);
struct entry *entry_find(struct state *state, struct lookup *lookup);
/* Whether a key that has no entry is certainly absent. */
bool entry_is_known_absent(const struct state *state, const struct lookup *lookup);
/* For a key that has none. It is absent if that is certain, and otherwise unknown. */
struct entry *entry_add(struct state *state, struct lookup *lookup, size_t value_capacity);
struct entry *entry_find_or_add(struct state *state, struct slice key, size_t value_capacity);
void entry_set(struct state *state, struct entry *entry, struct slice value); /* No value makes it absent. */
void entry_learn(struct state *state, struct entry *entry,
                 struct slice value); /* From the backing, if it is unknown. */
size_t entry_change_bytes(const struct entry *entry);
void entry_pin(struct state *state, struct entry *entry);    /* Until the next seal is committed. */
void entry_seal(struct state *state, struct entry *entry);   /* The seal under way writes its row, if need be. */
void entry_move(struct entry *entry, struct link *list);     /* To its newer end. */
void entry_remove(struct state *state, struct entry *entry); /* To `gone`. */
void entry_evict(struct state *state, struct entry *entry);  /* One that is clean. */
void entry_free(struct states *states, struct entry *entry);

/* journal.c */

void journal_replay(struct state *state, const struct stored_journal *stored);
void journal_add(struct state *state, struct entry *entry); /* It is open, present and changed, and becomes owed. */
void journal_withdraw(struct state *state, struct entry *entry); /* Before one that is owed changes or moves. */
void journal_forget(struct state *state, struct entry *entry);   /* It is absent, and will have no row. */
/* Ends a seal, with no entry open: folds into rows what is old or too much, and writes the new pages. */
void journal_seal(struct states *states, bool must_empty);

/* order.c */

void order_insert(struct state *state, struct entry *entry); /* It takes over what was known of its gap. */
void order_remove(struct state *state, struct entry *entry);
void order_refresh(struct entry *entry); /* After its kind or its gap has changed. */
/* The last entry up to `key`, or with `is_strict` below it; the last of all if `key` has no value. */
struct entry *order_floor(const struct state *state, struct slice key, bool is_strict);
struct entry *order_step(struct entry *entry, bool is_forward);
/* Steps over entries that are absent and know their gaps. */
struct entry *order_skip(struct entry *entry, bool is_forward);

#endif
