/* lockstep_checkpoints: the numbered history. Nothing in recovery depends on it. */
#ifndef LOCKSTEP_STORE_HISTORY_H
#define LOCKSTEP_STORE_HISTORY_H

#include "store/store.h"

struct history_entry {
    const char *kind;        /* Only "checkpoint" is pruned. */
    const char *name;        /* A savepoint's; otherwise NULL. */
    struct slice properties; /* A JSON object. */
    const struct positions *offsets;
};

/* In the caller's transaction, if there is one. */
bool history_add(struct store *store, const struct history_entry *entry, struct error *err);

/* Writes the member "offsets", as `state` has it. */
void history_put_offsets(struct buffer *out, const struct positions *offsets);

/* Deletes checkpoints beyond `retain`, a bounded number in one call. The newest always stays. */
bool history_prune(struct store *store, const struct checkpoint_settings *settings, struct error *err);

#endif
