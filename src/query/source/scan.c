#include "query/source/scan.h"

#include <stdlib.h>

#include "base/pattern.h"
#include "base/text.h"
#include "query/source/metadata_values.h"
#include "query/source/wire.h"

struct scan {
    const struct step *step;
    const struct declared *table;
    struct arena arena;
    struct reading reading;
    struct wire value;
    struct wire key;
    struct message_reader *messages; /* Of a change stream. */
    struct metadata_values metadata;
    bool has_key;
    bool has_metadata;
    bool names_rows;
    size_t *required; /* The used columns that are NOT NULL. */
    size_t required_count;
    struct datum *nulls; /* A row of them. */

    struct pattern *topics;
    char last_topic[TOPIC_NAME_SIZE];
    bool reads_last_topic;

    /* Of the record that is being read. */
    struct value *key_document;
    struct message message;
    uint32_t origin;
    struct tuples *out;
};

static void note_columns(struct scan *scan) {
    const bool *is_used = scan->step->scan.is_used;
    scan->required = arena_zeroed(&scan->arena, scan->table->column_count, sizeof *scan->required);
    for (size_t i = 0; i < scan->table->column_count; i++) {
        const struct declared_column *column = &scan->table->columns[i];
        scan->has_metadata = scan->has_metadata || (is_used[i] && column->kind == DECLARED_METADATA);
        if (is_used[i] && column->kind != DECLARED_COMPUTED && column->type.is_not_null) {
            scan->required[scan->required_count++] = i;
        }
    }
    scan->nulls = arena_zeroed(&scan->arena, scan->table->column_count + 1, sizeof *scan->nulls);
    for (size_t i = 0; i <= scan->table->column_count; i++) {
        scan->nulls[i] = DATUM_NULL;
    }
    scan->names_rows = scan->step->column_count > scan->table->column_count && is_used[scan->table->column_count];
}

struct scan *scan_create(const struct step *step, struct error *err) {
    const struct connector *connector = step->scan.source;
    const struct source_options *source = &connector->source;
    struct scan *scan = memory_allocate(1, sizeof *scan);
    scan->step = step;
    scan->table = connector->table;
    scan->has_key = source->key.format != WIRE_NONE;
    note_columns(scan);
    metadata_values_open(&scan->metadata, step, &scan->value.typing, &scan->arena);
    if (!wire_open(&scan->value, step, FRAMED_VALUE, &scan->reading, &scan->arena, err) ||
        !wire_open(&scan->key, step, FRAMED_KEY, &scan->reading, &scan->arena, err) ||
        (source->topic_pattern != NULL && (scan->topics = pattern_create(source->topic_pattern, err)) == NULL) ||
        (source->value.format >= WIRE_DEBEZIUM_JSON &&
         (scan->messages = message_reader_create(source, &scan->reading, err)) == NULL)) {
        error_put_before(err, "the table %s", scan->table->name);
        scan_destroy(scan);
        return NULL;
    }
    return scan;
}

void scan_destroy(struct scan *scan) {
    if (scan != NULL) {
        wire_close(&scan->value);
        wire_close(&scan->key);
        message_reader_destroy(scan->messages);
        metadata_values_close(&scan->metadata);
        pattern_destroy(scan->topics);
        arena_release(&scan->reading.scratch);
        arena_release(&scan->arena);
        free(scan);
    }
}

bool scan_reads_topic(struct scan *scan, const char *topic) {
    if (strcmp(topic, scan->last_topic) != 0) {
        const struct text_list *topics = &scan->step->scan.source->source.topics;
        scan->reads_last_topic = scan->topics != NULL ? pattern_fit(scan->topics, topic) == FIT_WHOLE
                                                      : text_is_among(slice_of(topic), topics->items, topics->count);
        text_copy(scan->last_topic, sizeof scan->last_topic, slice_of(topic));
    }
    return scan->reads_last_topic;
}

static bool is_in_key(const struct declared *table, size_t column) {
    for (size_t i = 0; i < table->key_count; i++) {
        if (table->key[i] == column) {
            return true;
        }
    }
    return false;
}

/* A minus may hold nothing but its key. */
APART static bool check_required(const struct scan *scan, const struct datum *row, int32_t sign) {
    for (size_t i = 0; i < scan->required_count; i++) {
        size_t column = scan->required[i];
        if (row[column].is_null && (sign > 0 || is_in_key(scan->table, column))) {
            return error_set(scan->reading.err, ERROR_BAD_RECORD, "the field \"%s\" is null or missing, but %s",
                             scan->table->columns[column].name,
                             is_in_key(scan->table, column) ? "it is in the table's PRIMARY KEY"
                                                            : "its column is declared NOT NULL");
        }
    }
    return true;
}

/* Where the key and the value both hold a column, the value's stands, as in Flink. */
APART static bool fill_key(struct scan *scan, bool has_value, struct datum *row) {
    if (!wire_fill_row(&scan->key, scan->key_document, row)) {
        return error_prefix(scan->reading.err, "the key");
    }
    const struct wire_options *value = scan->value.typing.options;
    for (size_t i = 0; has_value && i < value->column_count; i++) {
        row[value->columns[i]] = DATUM_NULL;
    }
    return true;
}

/* `fields` is NULL for a tombstone. */
static INLINED bool add_row(struct scan *scan, const struct value *fields, int32_t sign) {
    size_t width = scan->table->column_count + 1;
    struct datum *row =
        memcpy(arena_allocate(scan->reading.arena, width * sizeof *row), scan->nulls, width * sizeof *row);
    if ((scan->has_key && !fill_key(scan, fields != NULL, row)) ||
        (fields != NULL && !wire_fill_row(&scan->value, fields, row)) ||
        (scan->has_metadata && !metadata_values_fill(&scan->metadata, &scan->message, row)) ||
        (scan->required_count > 0 && !check_required(scan, row, sign)) ||
        (scan->messages != NULL && scan->names_rows &&
         !message_name_row(scan->messages, &scan->message, fields, &row[width - 1]))) {
        return false;
    }
    tuples_add(scan->out, (struct tuple){row, (int16_t)sign, false, scan->origin, WATERMARK_NONE});
    return true;
}

static bool is_bare(const struct scan *scan, const struct datum *row) {
    bool is_empty = true;
    for (size_t i = 0; is_empty && i < scan->table->column_count; i++) {
        is_empty = row[i].is_null || !scan->step->columns[i].may_be_left_out;
    }
    return is_empty || scan->message.may_pad_old_rows;
}

/* Half of an update would leave a total wrong, so a message stands or falls as a whole. */
APART static bool add_message(struct scan *scan, struct value *document) {
    size_t count = scan->out->count;
    bool is_added = message_read(scan->messages, document, &scan->message);
    for (const struct message_row *row = scan->message.rows; is_added && row != NULL; row = row->next) {
        is_added = add_row(scan, row->fields, row->sign);
        if (is_added && row->sign < 0) {
            struct tuple *minus = &scan->out->items[scan->out->count - 1];
            minus->is_bare = is_bare(scan, minus->fields);
        }
    }
    scan->out->count = is_added ? scan->out->count : count;
    return is_added || wire_tolerates(&scan->value, scan->reading.err);
}

APART static bool add_elements(struct scan *scan, const struct value *document) {
    size_t number = 1;
    for (const struct value *element = document->children.first; element != NULL; element = element->next, number++) {
        if (!add_row(scan, element, 1)) {
            error_put_before(scan->reading.err, "element %zu of the array", number);
            if (!wire_tolerates(&scan->value, scan->reading.err)) {
                return false;
            }
        }
    }
    return true;
}

static bool add_document(struct scan *scan, struct value *document) {
    if (scan->messages != NULL) {
        return add_message(scan, document);
    }
    if (document->kind == VALUE_ARRAY && scan->value.typing.spelling == SPELLING_JSON) {
        return add_elements(scan, document);
    }
    return add_row(scan, document, 1) || wire_tolerates(&scan->value, scan->reading.err);
}

static bool read_record(struct scan *scan, const struct record *record) {
    bool is_delete = record->value.bytes == NULL && scan->step->scan.source->changes == CHANGES_UPSERT;
    struct value *document = NULL;
    if (!is_delete && !wire_read(&scan->value, record->value, &document)) {
        return false;
    }
    if (!is_delete && document == NULL) {
        return true;
    }
    if (scan->has_key && !wire_read(&scan->key, record->key, &scan->key_document)) {
        return false;
    }
    if (scan->has_key && scan->key_document == NULL) {
        reading_note(&scan->reading, "the record has no key, so it gives no row in a table that has a key.format");
        return true;
    }
    return is_delete ? add_row(scan, NULL, -1) || wire_tolerates(&scan->key, scan->reading.err)
                     : add_document(scan, document);
}

enum scan_outcome scan_read(struct scan *scan, const struct record *record, uint32_t origin, struct arena *arena,
                            struct tuples *out, struct error *err) {
    struct reading *reading = &scan->reading;
    if (reading->scratch.used_bytes > 0) {
        arena_reset(&reading->scratch);
    }
    reading->record = record;
    reading->arena = arena;
    reading->err = err;
    reading->has_fault = false;
    scan->origin = origin;
    scan->out = out;
    size_t count = out->count;
    if (!read_record(scan, record)) {
        out->count = count;
        return SCAN_FAILED;
    }
    return reading->has_fault ? SCAN_TOLERATED : SCAN_READ;
}
