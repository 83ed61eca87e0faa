#include "store/state_copy.h"

#include "store/state_rows.h"
#include "store/tables.h"

enum {
    PAGE_KEYS = 5000,
    MOST_STATEMENT_BYTES = 256 << 10,
    STATEMENT_FRAME_BYTES = 4096
};

bool state_copy_begin_snapshot(struct store *store, struct error *err) {
    return connection_execute(store->connection, err, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") &&
           connection_execute(store->connection, err, "START TRANSACTION WITH CONSISTENT SNAPSHOT");
}

struct page {
    const struct stored_state *state;
    struct key_taker taker;
    size_t key_count;
    struct buffer last_key; /* As it is indexed. */
    bool is_taken;
    struct error refusal;
};

static void take_row(void *context, const struct slice *values) {
    struct page *page = context;
    struct state_entry entry = {values[values[1].bytes != NULL ? 1 : 0], values[2]};
    page->is_taken = page->is_taken && page->taker.take(page->taker.context, page->state, entry, &page->refusal);
    if (++page->key_count == PAGE_KEYS) {
        buffer_truncate(&page->last_key, 0);
        buffer_append(&page->last_key, values[0]);
    }
}

bool state_copy_read(struct store *store, const struct stored_state *state, struct key_taker taker, struct error *err) {
    struct page page = {.state = state, .taker = taker, .key_count = PAGE_KEYS, .is_taken = true};
    struct buffer sql = {0};
    bool is_read = true;
    for (bool is_first = true; is_read && page.is_taken && page.key_count == PAGE_KEYS; is_first = false) {
        buffer_truncate(&sql, 0);
        sql_append(&sql,
                   "SELECT state_key, long_key, value FROM %n.lockstep_state FORCE INDEX (PRIMARY) WHERE state_id = %d",
                   store->database, state->id);
        if (!is_first) {
            sql_append(&sql, " AND state_key > %b", buffer_slice(&page.last_key));
        }
        sql_append(&sql, " ORDER BY state_key LIMIT %d", (int64_t)PAGE_KEYS);
        page.key_count = 0;
        is_read = connection_stream(store->connection, buffer_slice(&sql), take_row, &page, err);
    }
    if (!page.is_taken) {
        *err = page.refusal;
    }
    buffer_release(&page.last_key);
    buffer_release(&sql);
    return is_read && page.is_taken;
}

bool state_loader_open(struct state_loader *loader, struct store *store, struct stored_states *staged,
                       struct error *err) {
    *loader = (struct state_loader){.store = store, .staged = staged};
    bool is_open = staged->count == 0 || store_create_state_tables(store, err);
    for (size_t i = 0; is_open && i < staged->count; i++) {
        is_open = state_list_add(store, STATES_STAGED, &staged->items[i], err);
    }
    return is_open;
}

static bool send_listed(struct state_loader *loader, struct error *err) {
    struct connection *connection = loader->store->connection;
    if (loader->sql.length + STATEMENT_FRAME_BYTES > connection_server(connection)->max_packet_bytes) {
        return error_set(err, ERROR_SETUP,
                         "a key of the state takes about %zu bytes to send, which is more than the checkpoint store "
                         "accepts. Raise max_allowed_packet there.",
                         loader->sql.length);
    }
    bool is_sent = loader->sql.length == 0 || connection_execute(connection, err, "%r", buffer_text(&loader->sql));
    buffer_truncate(&loader->sql, 0);
    return is_sent;
}

static bool load_key(void *context, const struct stored_state *from, struct state_entry entry, struct error *err) {
    struct state_loader *loader = context;
    const struct stored_state *state = stored_states_find(loader->staged, from->meaning);
    if (state == NULL) {
        return true;
    }
    if (loader->sql.length + entry.key.length + entry.value.length > MOST_STATEMENT_BYTES &&
        !send_listed(loader, err)) {
        return false;
    }
    if (loader->sql.length == 0) {
        sql_append(&loader->sql, "INSERT INTO %n.lockstep_state (state_id, state_key, long_key, value) VALUES ",
                   loader->store->database);
    } else {
        buffer_append_byte(&loader->sql, ',');
    }
    state_rows_append_row(&loader->sql, state->id, entry);
    return true;
}

struct key_taker state_loader_taker(struct state_loader *loader) {
    return (struct key_taker){load_key, loader};
}

bool state_loader_finish(struct state_loader *loader, struct error *err) {
    bool is_done = send_listed(loader, err);
    for (size_t i = 0; is_done && i < loader->staged->count; i++) {
        const struct stored_state *state = &loader->staged->items[i];
        const struct state_counts *counts = &state->counts;
        is_done = connection_execute(loader->store->connection, err,
                                     "UPDATE %n.lockstep_states SET key_count = %d, mean_bytes = %d, watermark_ms = "
                                     "NULLIF(%d, %d), rows_in = %d, "
                                     "rows_out = %d, late_rows = %d, cache_hits = %d, cache_misses = %d WHERE id = %d",
                                     loader->store->database, state->key_count, state->mean_bytes, state->watermark_ms,
                                     (int64_t)INT64_MIN, counts->rows_in, counts->rows_out, counts->late_rows,
                                     counts->cache_hits, counts->cache_misses, state->id);
    }
    return is_done;
}

void state_loader_release(struct state_loader *loader) {
    buffer_release(&loader->sql);
}
