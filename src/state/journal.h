/* A state's journal holds its latest changes, many to a row, so a key that keeps changing costs the server no row of
 * its own. It is a stored format: see docs/internals/state-layout.md. Its pages lie among the state's own keys, and so
 * go wherever the state is copied. */
#ifndef LOCKSTEP_STATE_JOURNAL_H
#define LOCKSTEP_STATE_JOURNAL_H

#include "base/slice.h"

/* The keys of the pages start so, and no others do. */
#define JOURNAL_PREFIX SLICE("\0\0\0\0\0\0\0\0")

/* With zeros, every change goes straight to its key's row. */
struct journal_limits {
    size_t most_bytes; /* Of all pages; and, apart from that, of the changes that the rows still lack. */
    size_t least_keys; /* A state whose rows lack fewer changes keeps no journal. */
};

/* `pages` are the values of a state's pages, joined in order. */
bool journal_is_sound(struct slice pages);

#endif
