/* Streams cells to the server as tab-separated text, a few rows at a time, while it stores the earlier ones. */
#include "mysql/load.h"

#include <errmsg.h>
#include <stdio.h>

#include "base/block.h"
#include "mysql/wire.h"

enum {
    CHUNK_BYTES = 32 << 10,
    LONGEST_NUMBER_BYTES = 32
};

/* The server's words for "local_infile is off": the old one, ProxySQL's, MySQL's and MariaDB's. */
enum {
    LOAD_NOT_ALLOWED = 1148,
    LOAD_UNKNOWN_TO_PROXY = 1047,
    LOAD_DISABLED_IN_MYSQL = 3948,
    LOAD_DISABLED_IN_MARIADB = 4166
};

struct load {
    const struct table *table;
    const uint16_t *table_columns;
    struct cell_rows cells;
    size_t next_row;
    struct buffer text;
    size_t sent_bytes; /* Of `text`. */
    bool is_cut_short; /* At a cell that text cannot express. */
};

bool load_supports(const struct column *column) {
    switch (column->type) {
    case COLUMN_BIT:
    case COLUMN_BINARY:
    case COLUMN_VARBINARY:
    case COLUMN_BLOB:
    case COLUMN_GEOMETRY:
    case COLUMN_VECTOR:
    case COLUMN_OTHER:
        return false;
    case COLUMN_INTEGER:
    case COLUMN_DECIMAL:
    case COLUMN_FLOAT:
    case COLUMN_DOUBLE:
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_TEXT:
    case COLUMN_ENUM:
    case COLUMN_SET:
    case COLUMN_JSON:
    case COLUMN_YEAR:
    case COLUMN_DATE:
    case COLUMN_TIME:
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
    case COLUMN_UUID:
    case COLUMN_INET4:
    case COLUMN_INET6:
        break;
    }
    return true;
}

static inline unsigned copy_block(char *out, const char *at) {
    block bytes = block_load(at);
    memcpy(out, &bytes, sizeof bytes);
    return block_bits(~block_outside(bytes, '\0', '\n') | (bytes == '\\'));
}

/* Copies a text of a block or more, and says whether it surely needs no escape. */
static bool put_plain(char *out, const char *bytes, size_t length) {
    size_t last = length - BLOCK_BYTES;
    unsigned marks = copy_block(out + last, bytes + last);
    for (size_t at = 0; at < last && marks == 0; at += BLOCK_BYTES) {
        marks = copy_block(out + at, bytes + at);
    }
    return marks == 0;
}

static char *put_escaped(char *out, const struct cell *cell) {
    static const char escapes[256] = {['\0'] = '0', ['\t'] = 't', ['\n'] = 'n', ['\\'] = '\\'};
    const char *bytes = cell->bytes;
    size_t length = cell->length;
    if (length >= BLOCK_BYTES && put_plain(out, bytes, length)) {
        return out + length;
    }
    for (size_t i = 0; i < length; i++) {
        char byte = bytes[i];
        char escape = escapes[(unsigned char)byte];
        if (escape != 0) {
            *out++ = '\\';
            byte = escape;
        }
        *out++ = byte;
    }
    return out;
}

/* As text, a number could name a label instead of its position, and the year 0 would be 2000. */
static bool number_keeps_its_meaning(const struct cell *cell, const struct column *column) {
    return column->type != COLUMN_ENUM && column->type != COLUMN_SET &&
           (column->type != COLUMN_YEAR || cell->natural != 0);
}

/* NULL if the server would not take the text as it takes the cell. */
static char *put_cell(char *out, const struct cell *cell, const struct column *column) {
    switch (cell->kind) {
    case CELL_NULL:
        return column->is_nullable || column->is_auto_increment ? mempcpy(out, "\\N", 2) : NULL;
    case CELL_INTEGER:
    case CELL_UNSIGNED:
        if (!number_keeps_its_meaning(cell, column)) {
            return NULL;
        }
        if (cell->kind == CELL_INTEGER && cell->integer < 0) {
            *out++ = '-';
            return word_put_digits(out, 0 - cell->natural);
        }
        return word_put_digits(out, cell->natural);
    case CELL_DOUBLE:
        return out + snprintf(out, LONGEST_NUMBER_BYTES, "%.17g", cell->real);
    case CELL_DECIMAL:
    case CELL_TEXT:
        return put_escaped(out, cell);
    case CELL_ABSENT:
    case CELL_UNCHANGED:
    case CELL_BYTES:
        break;
    }
    return NULL;
}

static bool append_row(struct load *load, const struct cell *row) {
    const struct cell_rows *cells = &load->cells;
    size_t most_bytes = cells->column_count * (LONGEST_NUMBER_BYTES + 1);
    for (size_t i = 0; i < cells->column_count; i++) {
        const struct cell *cell = &row[cells->columns[i]];
        if (cell->kind == CELL_TEXT || cell->kind == CELL_DECIMAL) {
            __builtin_prefetch(cell->bytes); /* Another core has written them. */
            most_bytes += 2 * (size_t)cell->length;
        }
    }
    size_t start = load->text.length;
    char *out = buffer_extend(&load->text, most_bytes);
    for (size_t i = 0; i < cells->column_count; i++) {
        out = put_cell(out, &row[cells->columns[i]], &load->table->columns[load->table_columns[i]]);
        if (out == NULL) {
            buffer_truncate(&load->text, start);
            return false;
        }
        *out++ = i + 1 < cells->column_count ? '\t' : '\n';
    }
    buffer_truncate(&load->text, (size_t)(out - load->text.bytes));
    return true;
}

/* The server names a file, which is ignored. Unless we have just asked to load, it gets nothing. */
static int open_stream(void **stream, const char *file_name, void *context) {
    (void)file_name;
    const struct connection *connection = context;
    *stream = connection->load;
    return connection->load == NULL;
}

static int read_stream(void *stream, char *out, unsigned size) {
    struct load *load = stream;
    if (load->sent_bytes == load->text.length) {
        buffer_truncate(&load->text, 0);
        load->sent_bytes = 0;
        while (load->text.length < CHUNK_BYTES && load->next_row < load->cells.row_count && !load->is_cut_short) {
            load->is_cut_short = !append_row(load, load->cells.rows[load->next_row++]);
        }
    }
    size_t length = load->text.length - load->sent_bytes;
    length = length < size ? length : size;
    memcpy(out, buffer_text(&load->text) + load->sent_bytes, length);
    load->sent_bytes += length;
    return (int)length;
}

static void close_stream(void *stream) {
    (void)stream;
}

static int explain_refusal(void *stream, char *message, unsigned size) {
    (void)stream;
    snprintf(message, size, "the server asked for a local file, and none is ever sent");
    return CR_UNKNOWN_ERROR;
}

void wire_serve_loads(struct connection *connection) {
    mysql_optionsv(connection->mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){connection->url->allow_load});
    mysql_set_local_infile_handler(connection->mysql, open_stream, read_stream, close_stream, explain_refusal,
                                   connection);
}

static bool is_disabled(const struct connection *connection, const struct error *err) {
    return err->code == LOAD_NOT_ALLOWED || err->code == LOAD_UNKNOWN_TO_PROXY ||
           err->code == (connection->server.is_mariadb ? LOAD_DISABLED_IN_MARIADB : LOAD_DISABLED_IN_MYSQL);
}

bool load_execute(struct connection *connection, const struct table *table, const uint16_t *table_columns,
                  struct cell_rows cells, struct load_result *result, struct error *err) {
    *result = (struct load_result){0};
    struct buffer names = {0};
    bool is_supported = connection->server.local_infile && cells.column_count > 0;
    for (size_t i = 0; i < cells.column_count; i++) {
        const struct column *column = &table->columns[table_columns[i]];
        sql_append(&names, i == 0 ? "%n" : ",%n", column->name);
        is_supported = is_supported && load_supports(column);
    }
    struct load load = {.table = table, .table_columns = table_columns, .cells = cells};
    connection->load = &load;
    bool ok =
        is_supported && connection_execute(connection, err,
                                           "LOAD DATA LOCAL INFILE 'lockstep' INTO TABLE %r CHARACTER SET utf8mb4 "
                                           "FIELDS TERMINATED BY '\\t' ENCLOSED BY '' ESCAPED BY '\\\\' "
                                           "LINES TERMINATED BY '\\n' (%r)",
                                           table->quoted, buffer_text(&names));
    connection->load = NULL;
    buffer_release(&load.text);
    buffer_release(&names);
    if (ok) {
        result->affected_rows = connection_affected_rows(connection);
        result->warning_count = connection_warning_count(connection);
        result->is_exact = !load.is_cut_short && result->affected_rows == cells.row_count && result->warning_count == 0;
    } else if (is_supported && is_disabled(connection, err)) {
        connection->server.local_infile = false;
    } else if (is_supported && err->kind != ERROR_BAD_RECORD) {
        return false;
    }
    return true;
}
