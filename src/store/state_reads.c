#include <openssl/sha.h>
#include <stdlib.h>

#include "store/state_rows.h"

/* The server plans each key of a list apart, in memory that is limited. */
enum {
    MOST_KEYS = 1000,
    MOST_QUERY_BYTES = 512 << 10
};

#define SQL_WHOLE_KEY "COALESCE(long_key, state_key)"
#define SQL_SELECT "SELECT state_key, long_key, value FROM %n.lockstep_state FORCE INDEX (PRIMARY) WHERE state_id = %d"

static bool is_long(struct slice key) {
    return key.length > STATE_ORDERED_KEY_SIZE;
}

static struct slice head_of(struct slice key) {
    return (struct slice){key.bytes != NULL ? key.bytes : "", MIN(key.length, STATE_ORDERED_KEY_SIZE)};
}

/* With `is_bound`, the greatest that any key of that head could have. */
static void append_indexed(struct buffer *sql, struct slice key, bool is_bound) {
    unsigned char bytes[STATE_ORDERED_KEY_SIZE + SHA256_DIGEST_LENGTH];
    memcpy(bytes, key.bytes, STATE_ORDERED_KEY_SIZE);
    memset(bytes + STATE_ORDERED_KEY_SIZE, UINT8_MAX, SHA256_DIGEST_LENGTH);
    if (!is_bound) {
        SHA256((const unsigned char *)key.bytes, key.length, bytes + STATE_ORDERED_KEY_SIZE);
    }
    sql_append(sql, "%b", (struct slice){(const char *)bytes, sizeof bytes});
}

void state_rows_append_key(struct buffer *sql, struct slice key) {
    if (is_long(key)) {
        append_indexed(sql, key, false);
    } else {
        sql_append(sql, "%b", head_of(key));
    }
}

void state_rows_append_row(struct buffer *sql, int64_t id, struct state_entry entry) {
    sql_append(sql, "(%d,", id);
    state_rows_append_key(sql, entry.key);
    sql_append(sql, ",%b,%b)", is_long(entry.key) ? entry.key : (struct slice){0}, entry.value);
}

void state_rows_append_range(struct buffer *sql, struct key_range range) {
    sql_append(sql, "(state_key >= %b", head_of(range.from));
    if (is_long(range.from)) {
        sql_append(sql, " AND " SQL_WHOLE_KEY " >= %b", range.from);
    }
    if (is_long(range.to)) {
        sql_append(sql, " AND " SQL_WHOLE_KEY " < %b AND state_key <= ", range.to);
        append_indexed(sql, range.to, true);
    } else if (range.to.bytes != NULL) {
        sql_append(sql, " AND state_key < %b", range.to);
    }
    buffer_append_byte(sql, ')');
}

static struct state_entry entry_of(const struct slice *values) {
    return (struct state_entry){values[values[1].bytes != NULL ? 1 : 0], values[2]};
}

static void visit_row(void *context, const struct slice *values) {
    const struct entry_visitor *visitor = context;
    visitor->visit(visitor->context, entry_of(values));
}

bool state_rows_get(struct store *store, int64_t id, const struct slice *keys, size_t count,
                    struct entry_visitor visitor, struct error *err) {
    struct buffer sql = {0};
    bool is_read = true;
    for (size_t next = 0; is_read && next < count;) {
        buffer_truncate(&sql, 0);
        sql_append(&sql, SQL_SELECT " AND state_key IN ", store->database, id);
        for (size_t first = next; next < count && next - first < MOST_KEYS && sql.length < MOST_QUERY_BYTES; next++) {
            buffer_append_byte(&sql, next == first ? '(' : ',');
            state_rows_append_key(&sql, keys[next]);
        }
        buffer_append_byte(&sql, ')');
        is_read = connection_stream(store->connection, buffer_slice(&sql), visit_row, &visitor, err);
    }
    buffer_release(&sql);
    return is_read;
}

/* Long keys with one head come in the order of their hashes, so they are held back until all have come. */
struct sorter {
    struct entry_visitor visitor;
    bool is_reversed;
    size_t row_count;
    struct arena arena;
    struct state_entry *held;
    size_t held_count;
    size_t held_capacity;
};

static int compare_entries(const void *left, const void *right) {
    return key_compare(((const struct state_entry *)left)->key, ((const struct state_entry *)right)->key);
}

static void release_held(struct sorter *sorter) {
    if (sorter->held_count == 0) {
        return;
    }
    qsort(sorter->held, sorter->held_count, sizeof *sorter->held, compare_entries);
    for (size_t i = 0; i < sorter->held_count; i++) {
        sorter->visitor.visit(sorter->visitor.context,
                              sorter->held[sorter->is_reversed ? sorter->held_count - 1 - i : i]);
    }
    sorter->held_count = 0;
    arena_reset(&sorter->arena);
}

static void sort_row(void *context, const struct slice *values) {
    struct sorter *sorter = context;
    struct state_entry entry = entry_of(values);
    sorter->row_count++;
    if (sorter->held_count > 0 &&
        (!is_long(entry.key) || !slice_equal(head_of(entry.key), head_of(sorter->held[0].key)))) {
        release_held(sorter);
    }
    if (!is_long(entry.key)) {
        sorter->visitor.visit(sorter->visitor.context, entry);
        return;
    }
    sorter->held = memory_grow(sorter->held, &sorter->held_capacity, sorter->held_count + 1, sizeof *sorter->held);
    sorter->held[sorter->held_count++] =
        (struct state_entry){arena_copy(&sorter->arena, entry.key), arena_copy(&sorter->arena, entry.value)};
}

bool state_rows_scan(struct store *store, int64_t id, struct backing_scan scan, struct entry_visitor visitor,
                     struct error *err) {
    struct sorter sorter = {.visitor = visitor, .is_reversed = scan.is_reversed};
    struct buffer sql = {0};
    sql_append(&sql, SQL_SELECT " AND (", store->database, id);
    for (size_t i = 0; i < scan.range_count; i++) {
        buffer_append_text(&sql, i > 0 ? " OR " : "");
        state_rows_append_range(&sql, scan.ranges[i]);
    }
    buffer_append_byte(&sql, ')');
    size_t condition_bytes = sql.length;
    sql_append(&sql, " ORDER BY state_key%r LIMIT %d", scan.is_reversed ? " DESC" : "", (int64_t)scan.least);
    bool is_read = connection_stream(store->connection, buffer_slice(&sql), sort_row, &sorter, err);
    if (is_read && sorter.held_count > 0 && sorter.row_count == scan.least) {
        buffer_truncate(&sql, condition_bytes);
        sql_append(&sql, " AND state_key > %b AND state_key <= ", head_of(sorter.held[0].key));
        append_indexed(&sql, sorter.held[0].key, true);
        sorter.held_count = 0;
        is_read = connection_stream(store->connection, buffer_slice(&sql), sort_row, &sorter, err);
    }
    release_held(&sorter);
    arena_release(&sorter.arena);
    free(sorter.held);
    buffer_release(&sql);
    return is_read;
}
