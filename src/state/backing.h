/* Where committed state lies. A state is named by its step's meaning, and keys sort by their bytes. */
#ifndef LOCKSTEP_STATE_BACKING_H
#define LOCKSTEP_STATE_BACKING_H

#include "base/buffer.h"
#include "state/journal.h"

/* From `from` up to `to`, leaving that out. Where `to` has no value there is no end. */
struct key_range {
    struct slice from;
    struct slice to;
};

int key_compare(struct slice left, struct slice right);
bool key_range_holds(struct key_range range, struct slice key);
/* The keys that start with `prefix`. It borrows that, and keeps its end in `end`. */
struct key_range key_range_of_prefix(struct slice prefix, struct buffer *end);

/* The entry lasts for the call. */
struct entry_visitor {
    void (*visit)(void *context, struct state_entry entry);
    void *context;
};

struct backing_scan {
    const struct key_range *ranges; /* In order, and apart. */
    size_t range_count;
    bool is_reversed;
    size_t least;
};

struct backing_start {
    struct slice greatest; /* Of its keys; no value if it had none. */
    struct stored_journal journal;
};

struct backing;

struct backing_calls {
    /* Visits those of the keys that it has, in any order. */
    bool (*get)(struct backing *self, uint64_t meaning, const struct slice *keys, size_t count,
                struct entry_visitor visitor, struct error *err);
    /* Visits the first entries of the ranges, in order: fewer than `least` only at their end. */
    bool (*scan)(struct backing *self, uint64_t meaning, struct backing_scan scan, struct entry_visitor visitor,
                 struct error *err);
    /* What it held when it was opened. It is asked once, and the caller takes the journal. */
    struct backing_start (*start)(struct backing *self, uint64_t meaning);
};

/* An implementation makes this the first member of its own struct. */
struct backing {
    const struct backing_calls *calls;
};

#endif
