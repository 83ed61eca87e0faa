/* A backing in memory, as plain as can be, with which tests commit, evict and restart. */
#ifndef LOCKSTEP_STATE_MEMORY_BACKING_H
#define LOCKSTEP_STATE_MEMORY_BACKING_H

#include "state/states.h"

struct backing *memory_backing_create(void);
void memory_backing_destroy(struct backing *backing);

/* Takes `changes`, which may be NULL. */
void memory_backing_apply(struct backing *backing, struct state_changes *changes);

/* Seals what has changed, applies it, and tells the states. */
void memory_backing_commit(struct backing *backing, struct states *states);

size_t memory_backing_key_count(const struct backing *backing); /* As the store counts them. */
size_t memory_backing_query_count(const struct backing *backing);

#endif
