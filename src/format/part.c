#include "format/part.h"

#include <stdlib.h>

#include "base/text.h"
#include "format/charset.h"
#include "format/connect.h"
#include "format/csv.h"
#include "format/json.h"
#include "format/limits.h"

struct part_reader {
    enum framed_part part;
    const struct format_settings *settings;
    bool has_registry;
    struct framed *framed;
    struct charset *charset;
    struct connect_reader connect;
};

struct part_reader *part_reader_create(const struct job *job, enum framed_part part, struct error *err) {
    struct part_reader *reader = memory_allocate(1, sizeof *reader);
    reader->part = part;
    reader->settings = part == FRAMED_KEY ? &job->key_format : &job->format;
    reader->has_registry = job->kafka.schema_registry.url != NULL;
    reader->connect.is_debezium = job->format.type == FORMAT_DEBEZIUM;
    reader->charset = charset_create(reader->settings->encoding, err);
    if (reader->charset == NULL ||
        (reader->settings->type == FORMAT_CSV && !csv_check_settings(reader->settings, err))) {
        error_put_before(err, "%s", reader->settings->where != NULL ? reader->settings->where : "format");
    } else if ((reader->framed = framed_create(job, part, err)) != NULL) {
        return reader;
    }
    part_reader_destroy(reader);
    return NULL;
}

void part_reader_destroy(struct part_reader *reader) {
    if (reader != NULL) {
        framed_destroy(reader->framed);
        charset_destroy(reader->charset);
        arena_release(&reader->connect.schemas.arena);
        free(reader);
    }
}

void part_reader_tidy(struct part_reader *reader) {
    name_cache_tidy(&reader->connect.schemas);
}

/* Confluent's prefix is 0 and a 4-byte id, or 1 and a 16-byte GUID. */
static size_t frame_length(struct slice bytes) {
    if (bytes.length > 5 && bytes.bytes[0] == 0) {
        return 5;
    }
    return bytes.length > 17 && bytes.bytes[0] == 1 ? 17 : 0;
}

/* A wrapper around null is how older versions of Connect write a null. */
static bool read_json(struct part_reader *reader, struct slice bytes, struct arena *arena, struct value **documents,
                      struct error *err) {
    size_t skipped = frame_length(bytes);
    bool is_wrapped = false;
    struct value *first =
        connect_parse(&reader->connect, skipped > 0 ? slice_from(bytes, skipped) : bytes, arena, &is_wrapped, err);
    if (first == NULL && skipped > 0) {
        return error_hint(err, "It starts like a schema registry's frame: if it is Avro or Protobuf, set `format` and "
                               "`kafka.schema_registry`");
    }
    *documents = first != NULL && is_wrapped && first->kind == VALUE_NULL && first->next == NULL ? NULL : first;
    return first != NULL;
}

static bool read_framed(struct part_reader *reader, const struct record *record, struct arena *arena,
                        struct value **documents, struct error *err) {
    struct framed_result result = {0};
    if (!framed_decode(reader->framed, record, arena, &result, err)) {
        return false;
    }
    *documents = result.value;
    return result.value != NULL || read_json(reader, result.json, arena, documents, err);
}

/* Whatever a key is, it is something: JSON if it is written as such, else a number, text or bytes. */
static bool read_any_key(struct part_reader *reader, struct slice bytes, struct arena *arena, struct value **key,
                         struct error *err) {
    struct slice body = slice_trim(slice_from(bytes, frame_length(bytes)));
    if (body.length > 0 && body.bytes[0] != '\0' && strchr("{[\"\xEF", body.bytes[0]) != NULL &&
        read_json(reader, bytes, arena, key, err) && (*key == NULL || (*key)->next == NULL)) {
        return true;
    }
    enum value_kind kind = text_is_utf8(bytes) ? VALUE_TEXT : VALUE_BYTES;
    *key = value_of_text(arena, bytes.length <= LIMIT_DIGITS && json_is_number(bytes) ? VALUE_NUMBER : kind, bytes);
    return true;
}

static bool read_text(struct part_reader *reader, struct slice bytes, struct arena *arena, struct value **documents,
                      struct error *err) {
    struct slice text;
    if (!charset_decode(reader->charset, bytes, arena, &text, err)) {
        return false;
    }
    bool is_csv = reader->settings->type == FORMAT_CSV;
    *documents = is_csv ? csv_parse(reader->settings, text, arena, err) : value_of_text(arena, VALUE_TEXT, text);
    return *documents != NULL;
}

bool part_read(struct part_reader *reader, const struct record *record, struct arena *arena, struct value **documents,
               struct error *err) {
    struct slice bytes = reader->part == FRAMED_KEY ? record->key : record->value;
    enum format_type type = reader->settings->type;
    *documents = NULL;
    if (bytes.bytes == NULL) {
        return true;
    }
    if (bytes.length > LIMIT_RECORD_BYTES) {
        return error_set(err, ERROR_BAD_RECORD, "%zu bytes are past the limit of %d MiB for a record", bytes.length,
                         LIMIT_RECORD_BYTES >> 20);
    }
    if ((type == FORMAT_AUTO || type == FORMAT_DEBEZIUM) && reader->has_registry &&
        framed_recognises(record, reader->part)) {
        return read_framed(reader, record, arena, documents, err);
    }
    switch (type) {
    case FORMAT_AUTO:
        return read_any_key(reader, bytes, arena, documents, err);
    case FORMAT_TEXT:
    case FORMAT_CSV:
        return read_text(reader, bytes, arena, documents, err);
    case FORMAT_AVRO:
    case FORMAT_PROTOBUF:
        return read_framed(reader, record, arena, documents, err);
    case FORMAT_JSON:
    case FORMAT_DEBEZIUM:
    case FORMAT_CANAL:
    case FORMAT_MAXWELL:
    case FORMAT_OGG:
        break;
    }
    return read_json(reader, bytes, arena, documents, err);
}
