/* The states of all of a query's steps, behind one bounded cache. One thread uses it.
 *
 * A changed key stays in memory until its row is known to be committed. To forget everything, destroy it. */
#ifndef LOCKSTEP_STATE_STATES_H
#define LOCKSTEP_STATE_STATES_H

#include "state/backing.h"
#include "state/changes.h"

struct states;

/* Borrows `backing`. With none, the states begin empty and stay in memory whatever their size. */
struct states *states_create(struct backing *backing, size_t cache_bytes, struct journal_limits journal_limits);
void states_destroy(struct states *states);

/* The same pointer for the same meaning. */
struct state *states_open(struct states *states, uint64_t meaning);

/* Between the calls of operators, since it ends the life of what they have read: shrinks the cache to its size. */
void states_trim(struct states *states);

/* About the most that the next seal could take. */
size_t states_changed_bytes(const struct states *states);

/* Gives what the backing needs to hold the states as they are, for the caller to destroy; or NULL. It also trims. */
struct state_changes *states_seal(struct states *states);

/* The backing now holds every seal up to this number. It also trims. */
void states_note_commit(struct states *states, uint64_t seal);

size_t states_cached_bytes(const struct states *states);

struct state_reads {
    uint64_t hits;
    uint64_t misses; /* Keys and ranges for which the backing was asked. */
};

/* Those since the last call. */
struct state_reads state_take_reads(struct state *state);

#endif
