#include "query/source/wire.h"

#include "format/json_first.h"
#include "format/transcoder.h"
#include "format/unpacker.h"
#include "query/source/avro_schema.h"
#include "query/source/csv_line.h"
#include "query/source/protobuf_row.h"
#include "value/limits.h"

static const void *used_field(const void *row, struct slice name) {
    const struct shape *field = name_index_find(&((const struct shape *)row)->index, name);
    return field != NULL && field->is_used ? field : NULL;
}

bool wire_open(struct wire *wire, const struct step *step, enum framed_part part, struct reading *reading,
               struct arena *arena, struct error *err) {
    const struct source_options *source = &step->scan.source->source;
    const struct wire_options *options = part == FRAMED_KEY ? &source->key : &source->value;
    wire->part = part;
    wire->in_cells.kind = VALUE_OBJECT;
    typing_prepare(&wire->typing, step, options, reading, arena);
    if (options->format == WIRE_JSON && !options->fails_on_missing_field) {
        wire->layout = (struct json_layout){.tag_of = used_field, .context = &wire->typing.row};
    }
    const struct format_settings *settings = part == FRAMED_KEY ? &source->job->key_format : &source->job->format;
    const char *encoding = settings->encoding != NULL ? settings->encoding : options->charset;
    if (options->format == WIRE_RAW || (encoding != NULL && wire->typing.spelling != SPELLING_TYPED)) {
        return (wire->transcoder = transcoder_create(encoding, err)) != NULL;
    }
    wire->tries_cells = wire->layout.tag_of != NULL;
    if (options->format == WIRE_NONE || wire->typing.spelling != SPELLING_TYPED) {
        return true;
    }
    if (options->format == WIRE_AVRO && settings->schema_file == NULL) {
        return (wire->derived = avro_schema_derive(&wire->typing, arena, err)) != NULL;
    }
    if ((wire->framed = framed_create_as_sent(source->job, part, err)) == NULL) {
        return false;
    }
    const struct protobuf_message *message = framed_named_message(wire->framed);
    return message == NULL || protobuf_row_check(&wire->typing.row, message, err);
}

void wire_close(struct wire *wire) {
    framed_destroy(wire->framed);
    transcoder_destroy(wire->transcoder);
    json_layout_release(&wire->layout);
}

static size_t raw_length_of(enum type_kind kind) {
    static const size_t lengths[TYPE_SYMBOL + 1] = {
        [TYPE_BOOLEAN] = 1, [TYPE_TINYINT] = 1, [TYPE_SMALLINT] = 2, [TYPE_INT] = 4,
        [TYPE_BIGINT] = 8,  [TYPE_FLOAT] = 4,   [TYPE_DOUBLE] = 8};
    return lengths[kind];
}

static struct value *read_raw_number(const struct typing *typing, struct slice bytes, struct error *err) {
    struct type type = typing->row.fields[0].type;
    struct arena *arena = &typing->reading->scratch;
    size_t length = raw_length_of(type.kind);
    if (length == 0 || bytes.length != length) {
        error_fill(err, ERROR_BAD_RECORD, "%zu bytes are no raw %s. If they are text, declare the column STRING",
                   bytes.length, type_text(arena, type));
        return NULL;
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < length; i++) {
        bits = bits << 8 | (unsigned char)bytes.bytes[typing->options->is_little_endian ? length - 1 - i : i];
    }
    if (type.kind == TYPE_BOOLEAN) {
        return value_of_boolean(arena, bits != 0);
    }
    if (type_is_integer(type)) {
        uint64_t sign = UINT64_C(1) << (8 * length - 1);
        return value_of_integer(arena, (int64_t)((bits ^ sign) - sign));
    }
    struct unpacker unpacker = unpacker_start(bytes, arena, err);
    return unpacker_make_real(&unpacker, bits, length);
}

/* An object whose one field is the whole of the bytes. */
static struct value *read_raw(struct wire *wire, struct slice bytes, struct error *err) {
    const struct shape *column = &wire->typing.row.fields[0];
    struct arena *arena = &wire->typing.reading->scratch;
    struct value *field = value_of_text(arena, VALUE_BYTES, bytes);
    if (bytes.bytes == NULL || !column->is_used) {
        field->kind = VALUE_NULL;
    } else if (type_is_text(column->type)) {
        field->kind = VALUE_TEXT;
        field = transcoder_decode(wire->transcoder, bytes, arena, &field->text, err) ? field : NULL;
    } else if (!type_is_bytes(column->type)) {
        field = read_raw_number(&wire->typing, bytes, err);
    }
    if (field == NULL) {
        return NULL;
    }
    struct value *row = value_create(arena, VALUE_OBJECT);
    field->name = column->name;
    value_append(row, field);
    return row;
}

static struct value *read_json(struct wire *wire, struct slice bytes, struct error *err) {
    struct reading *reading = wire->typing.reading;
    bool needs_tree = !wire->tries_cells || wire->layout.has_objects;
    struct value *document = needs_tree ? json_layout_read(&wire->layout, bytes, &reading->scratch) : NULL;
    if (document != NULL) {
        return document;
    }
    bool has_more = false;
    document = json_parse_first(bytes, true, &reading->scratch, &has_more, err);
    if (document != NULL && !has_more) {
        json_layout_note_miss(&wire->layout, bytes, document);
    } else if (document != NULL) {
        reading_note(reading, "more text follows the first JSON document, and gives no row. Send each as a record");
    }
    if (document == NULL && bytes.length > 0 && bytes.bytes[0] == '\0') {
        error_put_after(err, "It starts like a schema registry's frame: if it is Avro, use the format avro-confluent");
    }
    return document;
}

static struct value *read_bytes(struct wire *wire, struct slice bytes, struct error *err) {
    struct reading *reading = wire->typing.reading;
    struct framed_result result = {0};
    if (bytes.length > limit_record_bytes) {
        error_fill(err, ERROR_BAD_RECORD, "%zu bytes are past the limit of %zu MiB for a record", bytes.length,
                   limit_record_bytes >> 20);
        return NULL;
    }
    if (wire->typing.spelling != SPELLING_TYPED) {
        if (wire->transcoder != NULL && !transcoder_decode(wire->transcoder, bytes, &reading->scratch, &bytes, err)) {
            return NULL;
        }
        return wire->typing.spelling == SPELLING_CSV ? csv_line_read(&wire->typing, bytes, err)
                                                     : read_json(wire, bytes, err);
    }
    if (wire->transcoder != NULL) {
        return read_raw(wire, bytes, err);
    }
    if (wire->derived != NULL) {
        struct value *row = avro_decode(wire->derived, bytes, &reading->scratch, err);
        if (row == NULL) {
            error_put_after(err,
                            "Bare Avro must have the table's columns, in order, and NOT NULL where it has no union");
        }
        return row;
    }
    if (!framed_decode(wire->framed, reading->record, &reading->scratch, &result, err)) {
        return NULL;
    }
    return result.message != NULL && wire->typing.options->format == WIRE_PROTOBUF
               ? protobuf_row_read(&wire->typing, result.message, result.value, err)
               : result.value;
}

inline bool wire_fill_row(const struct wire *wire, const struct value *object, struct datum *row) {
    return object == &wire->in_cells
               ? typing_fill_from_cells(&wire->typing, wire->layout.cells, wire->layout.cell_count, row)
               : typing_fill_row(&wire->typing, object, row);
}

bool wire_tolerates(const struct wire *wire, const struct error *err) {
    if (err->kind != ERROR_BAD_RECORD || !wire->typing.options->ignores_parse_errors) {
        return false;
    }
    wire->typing.reading->has_fault = true;
    return true;
}

APART static bool read_document(struct wire *wire, struct slice bytes, struct value **document) {
    struct reading *reading = wire->typing.reading;
    *document = NULL;
    if (bytes.bytes == NULL && wire->transcoder == NULL) {
        return true;
    }
    struct error err; /* Apart, since a parser may use it and still succeed. */
    if ((*document = read_bytes(wire, bytes, &err)) != NULL) {
        return true;
    }
    if (wire->part == FRAMED_KEY) {
        error_put_before(&err, "the key");
    }
    *reading->err = err;
    return wire_tolerates(wire, &err);
}

inline bool wire_read(struct wire *wire, struct slice bytes, struct value **document) {
    *document = &wire->in_cells;
    return (wire->tries_cells && json_layout_fill(&wire->layout, bytes)) || read_document(wire, bytes, document);
}
