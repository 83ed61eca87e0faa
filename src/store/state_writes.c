/* A checkpoint's changes go in the order of their keys, in few statements, whose counts go to `key_count`. */
#include <inttypes.h>
#include <stdlib.h>

#include "mysql/statement.h"
#include "store/state_rows.h"

enum {
    MOST_STATEMENT_BYTES = 256 << 10,
    MOST_DELETED_KEYS = 1000,
    MOST_DELETED_RANGES = 256,
    NEAR_WRITTEN_KEYS = 256, /* A statement of just so many is prepared, which spares the server much parsing. */
    STATEMENT_FRAME_BYTES = 4096
};

enum action {
    DELETE_PREFIXES,
    DELETE_KEYS,
    INSERT_KEYS,
    UPSERT_KEYS
};

struct writing {
    struct store *store;
    const struct stored_state *state;
    struct buffer sql;
    struct buffer end;
    struct arena scratch; /* For one statement. */
    bool is_journal;      /* Pages are written apart, since they are no keys of the step. */
    struct state_tally tally;
};

/* Changes of one kind, on their way into a statement. */
struct listing {
    enum action action;
    const struct state_change **items;
    size_t count;
    size_t most;
    size_t bytes;
    bool has_long_key;
    struct statement *prepared; /* For `most` of them, once it was needed. */
};

static enum action action_for(const struct state_change *change) {
    return change->is_delete ? DELETE_KEYS : change->is_new ? INSERT_KEYS : UPSERT_KEYS;
}

/* Since `parity` always changes, a row that was there counts as two affected rows, and a new one as one. */
static const char *ending_of(enum action action) {
    return action == UPSERT_KEYS   ? " ON DUPLICATE KEY UPDATE value = VALUES(value), parity = NOT parity"
           : action == INSERT_KEYS ? ""
                                   : ")";
}

static void append_changes(struct writing *writing, const struct listing *listing) {
    struct buffer *sql = &writing->sql;
    const char *database = writing->store->database;
    if (listing->action <= DELETE_KEYS) {
        sql_append(sql, "DELETE FROM %n.lockstep_state WHERE state_id = %d AND %r(", database, writing->state->id,
                   listing->action == DELETE_KEYS ? "state_key IN " : "");
    } else {
        sql_append(sql, "INSERT INTO %n.lockstep_state (state_id, state_key, long_key, value) VALUES ", database);
    }
    for (size_t i = 0; i < listing->count; i++) {
        struct state_entry entry = {state_change_key(listing->items[i]), state_change_value(listing->items[i])};
        buffer_append_text(sql, i == 0 ? "" : listing->action == DELETE_PREFIXES ? " OR " : ",");
        if (listing->action == DELETE_PREFIXES) {
            state_rows_append_range(sql, key_range_of_prefix(entry.key, &writing->end));
        } else if (listing->action == DELETE_KEYS) {
            state_rows_append_key(sql, entry.key);
        } else {
            state_rows_append_row(sql, writing->state->id, entry);
        }
    }
    buffer_append_text(sql, ending_of(listing->action));
}

static bool send_as_text(struct writing *writing, const struct listing *listing, uint64_t *affected,
                         struct error *err) {
    struct connection *connection = writing->store->connection;
    append_changes(writing, listing);
    if (writing->sql.length + STATEMENT_FRAME_BYTES > connection_server(connection)->max_packet_bytes) {
        return error_set(err, ERROR_DECISION,
                         "a key of its state takes about %zu bytes to send, which is more than the checkpoint store "
                         "accepts. Raise max_allowed_packet there, and start again.",
                         writing->sql.length);
    }
    bool is_sent = connection_execute(connection, err, "%r", buffer_text(&writing->sql));
    *affected = is_sent ? connection_affected_rows(connection) : 0;
    return is_sent;
}

static struct statement *prepare(struct writing *writing, const struct listing *listing, struct error *err) {
    struct buffer *sql = &writing->sql;
    sql_append(sql, "INSERT INTO %n.lockstep_state (state_id, state_key, value) VALUES ", writing->store->database);
    for (size_t i = 0; i < listing->count; i++) {
        sql_append(sql, i == 0 ? "(%d,?,?)" : ",(%d,?,?)", writing->state->id);
    }
    buffer_append_text(sql, ending_of(listing->action));
    return statement_prepare(writing->store->connection, buffer_slice(sql), err);
}

static bool send_prepared(struct writing *writing, struct listing *listing, uint64_t *affected, struct error *err) {
    static const uint16_t columns[] = {0, 1};
    if (listing->prepared == NULL && (listing->prepared = prepare(writing, listing, err)) == NULL) {
        return false;
    }
    const struct cell **rows = (const struct cell **)arena_allocate(&writing->scratch, listing->count * sizeof *rows);
    for (size_t i = 0; i < listing->count; i++) {
        const struct state_change *change = listing->items[i];
        struct cell *row = arena_allocate(&writing->scratch, COUNT_OF(columns) * sizeof *row);
        row[0] = (struct cell){CELL_BYTES, change->key_bytes, .bytes = state_change_key(change).bytes};
        row[1] = (struct cell){CELL_BYTES, change->value_bytes, .bytes = state_change_value(change).bytes};
        rows[i] = row;
    }
    struct statement_result result;
    bool is_sent = statement_execute(
        listing->prepared, (struct cell_rows){rows, listing->count, columns, COUNT_OF(columns), NULL}, &result, err);
    *affected = result.affected_rows;
    return is_sent;
}

static bool send_listed(struct writing *writing, struct listing *listing, struct error *err) {
    bool writes = listing->action >= INSERT_KEYS;
    bool is_regular = writes && listing->count == listing->most && !listing->has_long_key;
    uint64_t affected = 0;
    buffer_truncate(&writing->sql, 0);
    arena_reset(&writing->scratch);
    if (listing->count > 0 && !(is_regular ? send_prepared(writing, listing, &affected, err)
                                           : send_as_text(writing, listing, &affected, err))) {
        return false;
    }
    writing->tally.added_keys += (writes ? 2 * (int64_t)listing->count : 0) - (int64_t)affected;
    writing->tally.written_keys += writes ? (int64_t)listing->count : 0;
    writing->tally.written_bytes += writes ? (int64_t)listing->bytes : 0;
    listing->count = listing->bytes = 0;
    listing->has_long_key = false;
    return true;
}

static bool write_all(struct writing *writing, enum action action, const struct state_change_list *list,
                      struct error *err) {
    size_t most = action == DELETE_PREFIXES ? MOST_DELETED_RANGES
                  : action == DELETE_KEYS   ? MOST_DELETED_KEYS
                                            : NEAR_WRITTEN_KEYS * connection_distance(writing->store->connection);
    struct listing listing = {.action = action, .most = most};
    listing.items = (const struct state_change **)memory_allocate(most, sizeof *listing.items);
    bool is_sent = true;
    for (size_t i = 0; is_sent && i < list->count; i++) {
        const struct state_change *change = list->items[i];
        if (change->meaning != writing->state->meaning || (action != DELETE_PREFIXES && action_for(change) != action) ||
            slice_starts_with(state_change_key(change), JOURNAL_PREFIX) != writing->is_journal) {
            continue;
        }
        size_t bytes = (size_t)change->key_bytes + change->value_bytes;
        if (listing.count == most || listing.bytes + bytes > MOST_STATEMENT_BYTES) {
            is_sent = send_listed(writing, &listing, err);
        }
        if (is_sent) {
            listing.items[listing.count++] = change;
            listing.bytes += bytes;
            listing.has_long_key |= change->key_bytes > STATE_ORDERED_KEY_SIZE;
        }
    }
    is_sent = is_sent && send_listed(writing, &listing, err);
    statement_destroy(listing.prepared);
    free((void *)listing.items);
    return is_sent;
}

/* It also shows that the state is still the job's. */
static bool write_figures(const struct writing *writing, struct error *err) {
    const struct stored_state *state = writing->state;
    const struct state_counts *counts = &state->counts;
    struct buffer known = {0};
    if (writing->tally.written_keys > 0) {
        sql_append(&known, ", mean_bytes = %d", writing->tally.written_bytes / writing->tally.written_keys);
    }
    if (state->watermark_ms != INT64_MIN) {
        sql_append(&known, ", watermark_ms = %d", state->watermark_ms);
    }
    bool is_done = connection_execute(
        writing->store->connection, err,
        "UPDATE %n.lockstep_states SET key_count = key_count + %d, rows_in = rows_in + %d, rows_out = rows_out + %d, "
        "late_rows = late_rows + %d, cache_hits = cache_hits + %d, cache_misses = cache_misses + %d%r WHERE id = %d "
        "AND holder <> %d",
        writing->store->database, writing->tally.added_keys, counts->rows_in, counts->rows_out, counts->late_rows,
        counts->cache_hits, counts->cache_misses, buffer_text(&known), state->id, (int64_t)STATES_DROPPED);
    buffer_release(&known);
    return is_done && (connection_affected_rows(writing->store->connection) == 1 ||
                       error_set(err, ERROR_FENCED, "its state has been dropped"));
}

static bool write_changes(struct writing *writing, const struct state_changes *changes, struct error *err) {
    writing->is_journal = true;
    bool is_done = write_all(writing, DELETE_PREFIXES, &changes->prefixes, err) &&
                   write_all(writing, INSERT_KEYS, &changes->keys, err);
    writing->is_journal = false;
    writing->tally = (struct state_tally){0};
    for (const struct state_tally *tally = changes->tallies;
         tally != NULL && tally < changes->tallies + changes->tally_count; tally++) {
        if (tally->meaning == writing->state->meaning) {
            writing->tally.added_keys += tally->added_keys;
            writing->tally.written_keys += tally->written_keys;
            writing->tally.written_bytes += tally->written_bytes;
        }
    }
    for (enum action action = DELETE_PREFIXES; is_done && action <= UPSERT_KEYS; action++) {
        is_done = write_all(writing, action, action == DELETE_PREFIXES ? &changes->prefixes : &changes->keys, err);
    }
    return is_done;
}

static bool write_state(struct writing *writing, const struct state_changes *changes, struct error *err) {
    bool is_done = changes == NULL || write_changes(writing, changes, err);
    if (!is_done && err->kind == ERROR_BAD_RECORD) {
        err->kind = ERROR_DECISION;
        error_put_after(err, STATE_EDITED_HINT);
    }
    return (is_done && write_figures(writing, err)) ||
           error_prefix(err, "the %s of line %" PRId64, writing->state->name, writing->state->line);
}

bool state_rows_write(struct store *store, const struct stored_states *states, struct state_changes *changes,
                      struct error *err) {
    if (changes != NULL) {
        state_changes_sort(changes);
    }
    bool is_done = true;
    for (size_t i = 0; is_done && i < states->count; i++) {
        struct writing writing = {.store = store, .state = &states->items[i]};
        is_done = write_state(&writing, changes, err);
        buffer_release(&writing.sql);
        buffer_release(&writing.end);
        arena_release(&writing.scratch);
    }
    return is_done;
}
