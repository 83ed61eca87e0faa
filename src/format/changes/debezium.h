/* Debezium's messages: change events, flattened rows, schema changes, heartbeats and transaction markers.
 *
 * `key` is the decoded Kafka key, or NULL. It names the key columns, and may name the table. */
#ifndef LOCKSTEP_FORMAT_CHANGES_DEBEZIUM_H
#define LOCKSTEP_FORMAT_CHANGES_DEBEZIUM_H

#include "format/changes/event.h"
#include "format/changes/placeholder.h"

bool debezium_read(struct event_context *context, const struct placeholder *placeholder, const struct value *key,
                   struct value *event);

/* By an event's `source`. If not, an old row may have nulls, zeros and defaults in place of all but its key. */
bool debezium_logs_whole_rows(const struct value *source);

/* For a null value. */
void debezium_read_tombstone(struct event_context *context, const struct value *key);

/* Types those members of a key that can be told by their shape alone. */
void debezium_settle_key(struct value *key, struct arena *arena);

#endif
