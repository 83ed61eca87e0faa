/* A checkpoint's changes go in the order of their keys, in few statements, whose counts keep `key_count` exact. */
#include <inttypes.h>

#include "state/journal.h"
#include "store/state_rows.h"

enum {
    MOST_STATEMENT_BYTES = 256 << 10,
    MOST_DELETED_KEYS = 1000,
    MOST_DELETED_RANGES = 256,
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
    int64_t listed_count;
    bool is_journal; /* Pages are written apart, since they are no keys of the step. */
    struct state_tally tally;
};

static enum action action_for(const struct state_change *change) {
    return change->is_delete ? DELETE_KEYS : change->is_new ? INSERT_KEYS : UPSERT_KEYS;
}

static void begin_statement(struct writing *writing, enum action action) {
    const char *database = writing->store->database;
    if (action == DELETE_PREFIXES || action == DELETE_KEYS) {
        sql_append(&writing->sql, "DELETE FROM %n.lockstep_state WHERE state_id = %d AND %r(", database,
                   writing->state->id, action == DELETE_KEYS ? "state_key IN " : "");
    } else {
        sql_append(&writing->sql, "INSERT INTO %n.lockstep_state (state_id, state_key, long_key, value) VALUES ",
                   database);
    }
}

/* Since `parity` always changes, a row that was there counts as two affected rows, and a new one as one. */
static bool send_listed(struct writing *writing, enum action action, struct error *err) {
    static const char *const endings[] = {[DELETE_PREFIXES] = ")",
                                          [DELETE_KEYS] = ")",
                                          [INSERT_KEYS] = "",
                                          [UPSERT_KEYS] =
                                              " ON DUPLICATE KEY UPDATE value = VALUES(value), parity = NOT parity"};
    struct connection *connection = writing->store->connection;
    if (writing->listed_count == 0) {
        return true;
    }
    buffer_append_text(&writing->sql, endings[action]);
    if (writing->sql.length + STATEMENT_FRAME_BYTES > connection_server(connection)->max_packet_bytes) {
        return error_set(err, ERROR_DECISION,
                         "a key of its state takes about %zu bytes to send, which is more than the checkpoint store "
                         "accepts. Raise max_allowed_packet there, and start again.",
                         writing->sql.length);
    }
    if (!connection_execute(connection, err, "%r", buffer_text(&writing->sql))) {
        return false;
    }
    int64_t affected = (int64_t)connection_affected_rows(connection);
    writing->tally.added_keys += action >= INSERT_KEYS ? 2 * writing->listed_count - affected : -affected;
    writing->listed_count = 0;
    buffer_truncate(&writing->sql, 0);
    return true;
}

void state_rows_append_row(struct buffer *sql, int64_t id, struct state_entry entry) {
    sql_append(sql, "(%d,", id);
    state_rows_append_key(sql, entry.key);
    sql_append(sql, ",%b,%b)", entry.key.length > STATE_ORDERED_KEY_SIZE ? entry.key : (struct slice){0}, entry.value);
}

static void append_change(struct writing *writing, enum action action, const struct state_change *change) {
    struct buffer *sql = &writing->sql;
    struct slice key = state_change_key(change);
    if (writing->listed_count++ == 0) {
        begin_statement(writing, action);
    } else {
        buffer_append_text(sql, action == DELETE_PREFIXES ? " OR " : ",");
    }
    if (action == DELETE_PREFIXES) {
        state_rows_append_range(sql, key_range_of_prefix(key, &writing->end));
    } else if (action == DELETE_KEYS) {
        state_rows_append_key(sql, key);
    } else {
        state_rows_append_row(sql, writing->state->id, (struct state_entry){key, state_change_value(change)});
        writing->tally.written_keys++;
        writing->tally.written_bytes += change->key_bytes + change->value_bytes;
    }
}

static bool write_all(struct writing *writing, enum action action, const struct state_change_list *list,
                      struct error *err) {
    int64_t most = action == DELETE_PREFIXES ? MOST_DELETED_RANGES
                   : action == DELETE_KEYS   ? MOST_DELETED_KEYS
                                             : INT64_MAX;
    for (size_t i = 0; i < list->count; i++) {
        const struct state_change *change = list->items[i];
        if (change->meaning != writing->state->meaning || (action != DELETE_PREFIXES && action_for(change) != action) ||
            slice_starts_with(state_change_key(change), JOURNAL_PREFIX) != writing->is_journal) {
            continue;
        }
        bool is_full = writing->listed_count == most ||
                       writing->sql.length + change->key_bytes + change->value_bytes > MOST_STATEMENT_BYTES;
        if (is_full && !send_listed(writing, action, err)) {
            return false;
        }
        append_change(writing, action, change);
    }
    return send_listed(writing, action, err);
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
    }
    return is_done;
}
