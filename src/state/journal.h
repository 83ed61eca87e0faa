/* A state's journal holds its latest changes, many to a row, so a key that keeps changing costs the server no row of
 * its own. It is a stored format: see docs/internals/state-layout.md. Its pages lie among the state's own keys, and so
 * go wherever the state is copied. */
#ifndef LOCKSTEP_STATE_JOURNAL_H
#define LOCKSTEP_STATE_JOURNAL_H

#include "base/buffer.h"
#include "state/state.h"

/* The keys of the pages start so, and no others do. */
#define JOURNAL_PREFIX SLICE("\0\0\0\0\0\0\0\0")

/* With zeros, every change goes straight to its key's row. */
struct journal_limits {
    size_t most_bytes; /* Of all pages; and, apart from that, of the changes that the rows still lack. */
    size_t least_keys; /* A state whose rows lack fewer changes keeps no journal. */
};

enum {
    JOURNAL_SEALS = 16 /* A key gets its row once it has been still for one seal fewer. */
};

/* What a store holds of a journal. A zeroed struct is empty, and `records` needs releasing. */
struct stored_journal {
    struct buffer records;
    struct {
        uint64_t number;
        size_t bytes;
    } seals[JOURNAL_SEALS]; /* The oldest first. */
    size_t seal_count;
    bool is_damaged;
};

void stored_journal_add_page(void *journal, struct state_entry page); /* In the order of their keys. */
bool stored_journal_is_sound(const struct stored_journal *journal);

#endif
