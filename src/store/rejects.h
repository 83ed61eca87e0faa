/* lockstep_rejects: bad records, whole, written in the transaction that moves the offset past them.
 *
 * `record_headers` is a JSON array of {name, value}, both in base64; a null value is null. A record too large for one
 * packet has `is_split` set: its three columns then hold only their beginnings, and the rest follows, in order of id,
 * in lockstep_reject_parts. */
#ifndef LOCKSTEP_STORE_REJECTS_H
#define LOCKSTEP_STORE_REJECTS_H

#include "store/store.h"

bool rejects_add(struct store *store, const struct reject *rejects, size_t count, struct error *err);

/* ERROR_FENCED if one has been replayed or purged already. */
bool rejects_mark_replayed(struct store *store, const int64_t *ids, size_t count, struct error *err);

#endif
