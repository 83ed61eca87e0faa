/* Debezium sends a key change as a delete, a tombstone and an insert, and the insert may say "unchanged" of a value
 * that only the deleted row held. While the delete is still in the open batch, it can become a move instead. */
#ifndef LOCKSTEP_SINK_KEY_CHANGE_H
#define LOCKSTEP_SINK_KEY_CHANGE_H

#include "sink/row.h"

/* A keyed delete's cells are followed by this one, which names the source event, or is 0. */
static inline struct cell key_change_event_cell(uint64_t event) {
    return (struct cell){.kind = CELL_UNSIGNED, .natural = event};
}

/* `cells` are the insert's, of the batch's last record. Does nothing unless that event's delete is found just before.
 */
void key_change_join(struct batch *batch, const struct target *target, const struct cell *cells, uint64_t event);

#endif
