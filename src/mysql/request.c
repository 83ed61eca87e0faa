#include "mysql/request.h"

#include <endian.h>
#include <mysql.h>

enum {
    TYPE_UNSIGNED = 0x8000,
    LONGEST_PREFIX_BYTES = 9
};

/* MYSQL_TYPE_NULL for a cell without a value, which goes with any type. */
static const uint16_t wire_types[] = {
    [CELL_ABSENT] = MYSQL_TYPE_NULL,
    [CELL_UNCHANGED] = MYSQL_TYPE_NULL,
    [CELL_NULL] = MYSQL_TYPE_NULL,
    [CELL_INTEGER] = MYSQL_TYPE_LONGLONG,
    [CELL_UNSIGNED] = MYSQL_TYPE_LONGLONG | TYPE_UNSIGNED,
    [CELL_DOUBLE] = MYSQL_TYPE_DOUBLE,
    [CELL_DECIMAL] = MYSQL_TYPE_NEWDECIMAL,
    [CELL_TEXT] = MYSQL_TYPE_STRING,
    [CELL_BYTES] = MYSQL_TYPE_BLOB,
};

static char *put_integer(char *out, uint64_t integer, size_t size) {
    integer = htole64(integer);
    memcpy(out, &integer, size);
    return out + size;
}

static char *put_length(char *out, uint32_t length) {
    if (length < 251) {
        return put_integer(out, length, 1);
    }
    if (length < 1 << 16) {
        return put_integer(put_integer(out, 252, 1), length, 2);
    }
    if (length < 1 << 24) {
        return put_integer(put_integer(out, 253, 1), length, 3);
    }
    return put_integer(put_integer(out, 254, 1), length, 8);
}

static bool has_bytes(const struct cell *cell) {
    return cell->kind == CELL_DECIMAL || cell->kind == CELL_TEXT || cell->kind == CELL_BYTES;
}

/* Only for a cell that has a value. Integers and doubles both go as their eight bytes. */
static inline char *put_value(char *out, const struct cell *cell) {
    if (!has_bytes(cell)) {
        return put_integer(out, cell->natural, sizeof cell->natural);
    }
    out = put_length(out, cell->length);
    if (cell->length > 0) {
        memcpy(out, cell->bytes, cell->length);
    }
    return out + cell->length;
}

static char *put_types(char *out, const struct parameter_types *types, struct cell_rows cells) {
    for (size_t i = 0; i < types->count; i++) {
        bool is_raw = types->items[i] == MYSQL_TYPE_STRING && cells.takes_raw_text != NULL &&
                      cells.takes_raw_text[i % cells.column_count];
        out = put_integer(out, is_raw ? MYSQL_TYPE_BLOB : types->items[i], sizeof *types->items);
    }
    return out;
}

/* Notes the cells' types, and returns the most bytes that their values can take. */
static size_t survey(struct cell_rows cells, struct parameter_types *types) {
    size_t bytes = types->count * LONGEST_PREFIX_BYTES;
    uint16_t *known = types->items;
    bool are_same = types->are_known_to_server;
    for (size_t row = 0; row < cells.row_count; row++) {
        for (size_t column = 0; column < cells.column_count; column++, known++) {
            const struct cell *cell = &cells.rows[row][cells.columns[column]];
            uint16_t type = wire_types[cell->kind];
            if (type != *known && (type != MYSQL_TYPE_NULL || !types->are_known_to_server)) {
                *known = type;
                are_same = false;
            }
            bytes += has_bytes(cell) ? cell->length : 0;
        }
    }
    types->are_known_to_server = are_same;
    return bytes;
}

/* Statement id (4), flags (1), iterations (4); then a bitmap of NULLs, whether types follow (1), types, values. */
void request_write_execute(struct buffer *request, uint32_t statement_id, struct cell_rows cells,
                           struct parameter_types *types) {
    size_t bitmap_bytes = (types->count + 7) / 8;
    size_t most_bytes = 10 + bitmap_bytes + types->count * sizeof *types->items + survey(cells, types);
    buffer_truncate(request, 0);
    char *out = put_integer(buffer_extend(request, most_bytes), statement_id, 4);
    out = put_integer(put_integer(out, CURSOR_TYPE_NO_CURSOR, 1), 1, 4);
    unsigned char *nulls = memset(out, 0, bitmap_bytes);
    if (types->count > 0) {
        out = put_integer(out + bitmap_bytes, !types->are_known_to_server, 1);
        out = types->are_known_to_server ? out : put_types(out, types, cells);
    }
    size_t parameter = 0;
    for (size_t row = 0; row < cells.row_count; row++) {
        const struct cell *row_cells = cells.rows[row];
        for (size_t column = 0; column < cells.column_count; column++, parameter++) {
            const struct cell *cell = &row_cells[cells.columns[column]];
            if (wire_types[cell->kind] == MYSQL_TYPE_NULL) {
                nulls[parameter / 8] |= 1U << parameter % 8;
            } else {
                out = put_value(out, cell);
            }
        }
    }
    buffer_truncate(request, (size_t)(out - request->bytes));
}

/* For each cell an indicator (1) and any value. False, with nothing added, if a type differs from an earlier row's. */
static bool append_bulk_row(struct buffer *request, const struct cell *row, struct cell_rows cells, uint16_t *types) {
    size_t most_bytes = cells.column_count * (1 + LONGEST_PREFIX_BYTES);
    for (size_t column = 0; column < cells.column_count; column++) {
        const struct cell *cell = &row[cells.columns[column]];
        uint16_t type = wire_types[cell->kind];
        if (type != types[column] && type != MYSQL_TYPE_NULL) {
            if (types[column] != MYSQL_TYPE_NULL) {
                return false;
            }
            types[column] = type;
        }
        if (has_bytes(cell)) {
            __builtin_prefetch(cell->bytes); /* Another core has written them. */
            most_bytes += cell->length;
        }
    }
    char *out = buffer_extend(request, most_bytes);
    for (size_t column = 0; column < cells.column_count; column++) {
        const struct cell *cell = &row[cells.columns[column]];
        if (wire_types[cell->kind] != MYSQL_TYPE_NULL) {
            *out = STMT_INDICATOR_NONE;
            out = put_value(out + 1, cell);
        } else {
            *out++ = cell->kind == CELL_ABSENT ? STMT_INDICATOR_DEFAULT : STMT_INDICATOR_NULL;
        }
    }
    buffer_truncate(request, (size_t)(out - request->bytes));
    return true;
}

/* Statement id (4), flags (2), types, rows. */
size_t request_write_bulk(struct buffer *request, uint32_t statement_id, struct cell_rows cells,
                          struct parameter_types *types) {
    types->are_known_to_server = false;
    for (size_t column = 0; column < types->count; column++) {
        types->items[column] = MYSQL_TYPE_NULL;
    }
    buffer_truncate(request, 0);
    buffer_extend(request, 6 + types->count * sizeof *types->items);
    size_t count = 0;
    while (count < cells.row_count && append_bulk_row(request, cells.rows[count], cells, types->items)) {
        count++;
    }
    char *out = put_integer(request->bytes, statement_id, 4);
    put_types(put_integer(out, STMT_BULK_FLAG_CLIENT_SEND_TYPES, 2), types, cells);
    return count;
}
