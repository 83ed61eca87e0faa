#include "store/rejects.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "mysql/statement.h"
#include "value/encoding.h"

enum {
    AT_JOB,
    AT_TOPIC,
    AT_PARTITION,
    AT_OFFSET,
    AT_TIMESTAMP,
    AT_KEY,
    AT_VALUE,
    AT_HEADERS,
    AT_IS_SPLIT,
    AT_REASON,
    ROW_WIDTH
};
enum {
    MOST_ROWS = 200,
    ROW_OVERHEAD_BYTES = 1024
};

static const uint16_t in_order[ROW_WIDTH] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

static struct cell bytes_cell(enum cell_kind kind, struct slice bytes) {
    return (struct cell){
        .kind = bytes.bytes != NULL ? kind : CELL_NULL, .length = (uint32_t)bytes.length, .bytes = bytes.bytes};
}

static struct cell integer_cell(int64_t integer) {
    return (struct cell){.kind = CELL_INTEGER, .integer = integer};
}

static void put_base64(struct buffer *json, const char *name, struct slice bytes) {
    struct buffer text = {0};
    base64_encode(bytes, &text);
    json_put_slice(json, name, bytes.bytes != NULL ? buffer_slice(&text) : bytes);
    buffer_release(&text);
}

static struct cell *make_row(const struct store *store, const struct reject *reject, struct arena *arena) {
    const struct record *record = &reject->record;
    struct cell *row = arena_zeroed(arena, ROW_WIDTH, sizeof *row);
    row[AT_JOB] = bytes_cell(CELL_TEXT, slice_of(store->job_name));
    row[AT_TOPIC] = bytes_cell(CELL_TEXT, slice_of(record->topic));
    row[AT_PARTITION] = integer_cell(record->partition);
    row[AT_OFFSET] = integer_cell(record->offset);
    row[AT_TIMESTAMP] = integer_cell(record->timestamp_ms);
    row[AT_KEY] = bytes_cell(CELL_BYTES, record->key);
    row[AT_VALUE] = bytes_cell(CELL_BYTES, record->value);
    row[AT_IS_SPLIT] = integer_cell(0);

    struct buffer text = {0};
    json_open_array(&text, NULL);
    for (size_t i = 0; i < record->header_count; i++) {
        json_open_object(&text, NULL);
        put_base64(&text, "name", record->headers[i].name);
        put_base64(&text, "value", record->headers[i].value);
        json_close_object(&text);
    }
    json_close_array(&text);
    row[AT_HEADERS] = bytes_cell(CELL_BYTES, arena_copy(arena, buffer_slice(&text)));
    buffer_truncate(&text, 0);
    text_append_printable(&text, slice_of(reject->reason));
    row[AT_REASON] = bytes_cell(CELL_TEXT, slice_of(arena_take_text(arena, &text)));
    return row;
}

static size_t row_bytes(const struct cell *row) {
    return (size_t)ROW_OVERHEAD_BYTES + row[AT_KEY].length + row[AT_VALUE].length + row[AT_HEADERS].length +
           row[AT_REASON].length;
}

static bool execute(struct store *store, struct buffer *sql, struct cell_rows cells, struct error *err) {
    struct statement *statement = statement_prepare(store->connection, buffer_slice(sql), err);
    struct statement_result result;
    bool is_done = statement != NULL && statement_execute(statement, cells, &result, err);
    statement_destroy(statement);
    buffer_release(sql);
    return is_done;
}

static bool insert_rows(struct store *store, const struct cell *const *rows, size_t count, struct error *err) {
    if (count == 0) {
        return true;
    }
    struct buffer sql = {0};
    sql_append(&sql,
               "INSERT INTO %n.lockstep_rejects (job_id, topic, partition_id, record_offset, record_timestamp_ms, "
               "record_key, record_value, record_headers, is_split, reason, created_at) VALUES ",
               store->database);
    for (size_t i = 0; i < count; i++) {
        sql_append(&sql, "%r(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, UTC_TIMESTAMP(3))", i > 0 ? ", " : "");
    }
    return execute(store, &sql, (struct cell_rows){rows, count, in_order, ROW_WIDTH, NULL}, err);
}

static bool insert_part(struct store *store, int64_t id, const char *field, struct slice bytes, struct error *err) {
    struct buffer sql = {0};
    sql_append(&sql, "INSERT INTO %n.lockstep_reject_parts (job_id, reject_id, field, bytes) VALUES (?, ?, ?, ?)",
               store->database);
    const struct cell cells[] = {bytes_cell(CELL_TEXT, slice_of(store->job_name)), integer_cell(id),
                                 bytes_cell(CELL_TEXT, slice_of(field)), bytes_cell(CELL_BYTES, bytes)};
    const struct cell *row = cells;
    return execute(store, &sql, (struct cell_rows){&row, 1, in_order, COUNT_OF(cells), NULL}, err);
}

static bool insert_split(struct store *store, struct cell *row, size_t piece_bytes, struct error *err) {
    static const char *const fields[] = {"key", "value", "headers"};
    struct slice rests[COUNT_OF(fields)];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        struct cell *cell = &row[AT_KEY + i];
        rests[i] = slice_from((struct slice){cell->bytes, cell->length}, piece_bytes);
        cell->length -= (uint32_t)rests[i].length;
    }
    row[AT_IS_SPLIT] = integer_cell(1);
    const struct cell *first = row;
    bool is_done = insert_rows(store, &first, 1, err);
    int64_t id = (int64_t)connection_insert_id(store->connection);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        for (struct slice rest = rests[i]; is_done && rest.length > 0; rest = slice_from(rest, piece_bytes)) {
            struct slice piece = {rest.bytes, MIN(rest.length, piece_bytes)};
            is_done = insert_part(store, id, fields[i], piece, err);
        }
    }
    return is_done;
}

bool rejects_add(struct store *store, const struct reject *rejects, size_t count, struct error *err) {
    size_t room_bytes = connection_server(store->connection)->max_packet_bytes / 8 * 7;
    struct arena arena = {0};
    const struct cell *rows[MOST_ROWS];
    size_t row_count = 0;
    size_t held_bytes = 0;
    bool is_done = true;
    for (size_t i = 0; is_done && i < count; i++) {
        struct cell *row = make_row(store, &rejects[i], &arena);
        if (row_count == MOST_ROWS || held_bytes + row_bytes(row) > room_bytes) {
            is_done = insert_rows(store, rows, row_count, err);
            row_count = 0;
            held_bytes = 0;
        }
        if (row_bytes(row) > room_bytes) {
            is_done = is_done && insert_split(store, row, room_bytes / 4, err);
        } else {
            rows[row_count++] = row;
            held_bytes += row_bytes(row);
        }
    }
    is_done = is_done && insert_rows(store, rows, row_count, err);
    arena_release(&arena);
    return is_done;
}

bool rejects_mark_replayed(struct store *store, const int64_t *ids, size_t count, struct error *err) {
    if (count == 0) {
        return true;
    }
    struct buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        sql_append(&list, "%r%d", i > 0 ? ", " : "", ids[i]);
    }
    bool is_done =
        connection_execute(store->connection, err,
                           "UPDATE %n.lockstep_rejects SET replayed_at = UTC_TIMESTAMP(3) WHERE job_id = %s AND "
                           "replayed_at IS NULL AND id IN (%r)",
                           store->database, store->job_name, buffer_text(&list));
    buffer_release(&list);
    return is_done && (connection_affected_rows(store->connection) == count ||
                       error_set(err, ERROR_FENCED, "another command has replayed or purged some of these rejects"));
}
