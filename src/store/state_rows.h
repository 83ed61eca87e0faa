/* lockstep_state: a row for each key of each state, and for each page of its journal. This is a stored format.
 *
 * A key longer than STATE_ORDERED_KEY_SIZE is indexed by that many bytes and its SHA-256, and is whole in `long_key`.
 */
#ifndef LOCKSTEP_STORE_STATE_ROWS_H
#define LOCKSTEP_STORE_STATE_ROWS_H

#include "state/backing.h"
#include "state/changes.h"
#include "store/state_list.h"

#define STATE_EDITED_HINT "Was lockstep_state edited? `lockstep offsets set --reset-state` rebuilds it."

/* As in state/backing.h. */
bool state_rows_get(struct store *store, int64_t id, const struct slice *keys, size_t count,
                    struct entry_visitor visitor, struct error *err);
bool state_rows_scan(struct store *store, int64_t id, struct backing_scan scan, struct entry_visitor visitor,
                     struct error *err);

/* In the caller's transaction: applies `changes`, which may be NULL, and adds the counts of `states` to those stored.
 */
bool state_rows_write(struct store *store, const struct stored_states *states, struct state_changes *changes,
                      struct error *err);

/* Parts of statements. A row is the values of state_id, state_key, long_key and value. */
void state_rows_append_row(struct buffer *sql, int64_t id, struct state_entry entry);
void state_rows_append_key(struct buffer *sql, struct slice key);
void state_rows_append_range(struct buffer *sql, struct key_range range);

#endif
