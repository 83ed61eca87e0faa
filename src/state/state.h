/* What one step remembers: values under ordered byte keys. Operators see nothing else of where it is kept.
 *
 * One thread uses it. A read may wait for the store, and fail as any statement can. After a failure the whole query is
 * forgotten, so an operator need not undo anything. */
#ifndef LOCKSTEP_STATE_STATE_H
#define LOCKSTEP_STATE_STATE_H

#include "base/error.h"
#include "base/slice.h"

struct state;

/* Keys of any length work. The store indexes this many bytes, so those that agree so far are slow to scan. */
enum {
    STATE_ORDERED_KEY_SIZE = 480
};

/* One that begins empty, and keeps all that it is given. Only such a one is destroyed by itself. */
struct state *state_create_in_memory(void);
void state_destroy(struct state *state);

/* Says that a key will be read. The first read that misses fetches all that were announced, in one query. */
void state_expect(struct state *state, struct slice key);
/* The same, for a scan of the keys that start with `prefix`. */
void state_expect_prefix(struct state *state, struct slice prefix);

/* `*value` has no value if the key is absent. It lasts until that key is changed, or the operator's call returns. */
bool state_get(struct state *state, struct slice key, struct slice *value, struct error *err);

/* Copies both. Neither reads the store; reading a key first lets the commit skip needless work. */
void state_put(struct state *state, struct slice key, struct slice value);
void state_delete(struct state *state, struct slice key);
void state_put_new(struct state *state, struct slice key, struct slice value); /* For a key that is surely absent. */

struct state_entry {
    struct slice key;
    struct slice value;
};

/* The keys that start with `prefix`, in order or against it. A prefix of only NULs would take in the journal, here and
 * in the other calls, and is not allowed. */
struct state_range {
    struct slice prefix;
    struct slice after; /* A whole key at which the scan resumes, leaving it out; or no value. */
    bool is_reversed;
};

/* Gives the first entries of a range, changes included: fewer than `most` only at its end. They last as values do. */
bool state_scan(struct state *state, struct state_range range, struct state_entry *entries, size_t most, size_t *count,
                struct error *err);

/* Deletes every key that starts with `prefix`, at a cost that does not grow with their number. */
void state_delete_prefix(struct state *state, struct slice prefix);

#endif
