#include "format/part.h"

#include <stdlib.h>

#include "base/text.h"
#include "format/connect/connect.h"
#include "format/csv.h"
#include "format/json.h"
#include "format/key.h"
#include "format/transcoder.h"
#include "value/limits.h"

#define CANAL_PACKET_OPENING "\x10\x01\x18\x07" /* In Protobuf: version 1, of the type MESSAGES. */

struct part_decoder {
    enum framed_part part;
    const struct format_settings *settings;
    bool has_registry;
    struct framed *framed;
    struct transcoder *transcoder;
    struct connect_parser connect;
};

struct part_decoder *part_decoder_create(const struct job *job, enum framed_part part, struct error *err) {
    struct part_decoder *decoder = memory_allocate(1, sizeof *decoder);
    decoder->part = part;
    decoder->settings = part == FRAMED_KEY ? &job->key_format : &job->format;
    decoder->has_registry = job->kafka.schema_registry.url != NULL;
    decoder->connect.is_debezium = job->format.type == FORMAT_DEBEZIUM;
    decoder->transcoder = transcoder_create(decoder->settings->encoding, err);
    if (decoder->transcoder == NULL ||
        (decoder->settings->type == FORMAT_CSV && !csv_check_settings(decoder->settings, err))) {
        error_put_before(err, "%s", decoder->settings->where != NULL ? decoder->settings->where : "format");
    } else if ((decoder->framed = framed_create(job, part, err)) != NULL) {
        return decoder;
    }
    part_decoder_destroy(decoder);
    return NULL;
}

void part_decoder_destroy(struct part_decoder *decoder) {
    if (decoder != NULL) {
        framed_destroy(decoder->framed);
        transcoder_destroy(decoder->transcoder);
        connect_parser_release(&decoder->connect);
        free(decoder);
    }
}

void part_decoder_tidy(struct part_decoder *decoder) {
    name_cache_tidy(&decoder->connect.schemas);
}

/* Confluent's prefix is 0 and a 4-byte id, or 1 and a 16-byte GUID. */
static size_t frame_length(struct slice bytes) {
    if (bytes.length > 5 && bytes.bytes[0] == 0) {
        return 5;
    }
    return bytes.length > 17 && bytes.bytes[0] == 1 ? 17 : 0;
}

/* A wrapper around null is how older versions of Connect write a null. */
static bool read_json(struct part_decoder *decoder, struct slice bytes, struct arena *arena, struct value **documents,
                      struct error *err) {
    bool is_encoded = decoder->settings->encoding != NULL;
    if (is_encoded && !transcoder_decode(decoder->transcoder, bytes, arena, &bytes, err)) {
        return false;
    }
    size_t skipped = frame_length(bytes);
    bool is_wrapped = false;
    struct value *first =
        connect_parse(&decoder->connect, skipped > 0 ? slice_from(bytes, skipped) : bytes, arena, &is_wrapped, err);
    if (first == NULL && skipped > 0) {
        return error_hint(err, "It starts like a schema registry's frame: if it is Avro or Protobuf, set `format` and "
                               "`kafka.schema_registry`");
    }
    if (first == NULL && !text_is_utf8(bytes)) {
        return error_hint(err, "If it is text in another encoding, set the format's `encoding`");
    }
    *documents = first != NULL && is_wrapped && first->kind == VALUE_NULL && first->next == NULL ? NULL : first;
    return first != NULL;
}

static bool read_framed(struct part_decoder *decoder, const struct record *record, struct arena *arena,
                        struct value **documents, struct error *err) {
    struct framed_result result = {0};
    if (!framed_decode(decoder->framed, record, arena, &result, err)) {
        return false;
    }
    *documents = result.value;
    return true;
}

/* Whatever a key is, it is something: JSON if it is written as such, else a Struct, a number, text or bytes. */
static bool read_any_key(struct part_decoder *decoder, struct slice bytes, struct arena *arena, struct value **key,
                         struct error *err) {
    struct slice body = slice_trim(slice_from(bytes, frame_length(bytes)));
    if (!key_seems_integer(bytes) && body.length > 0 && body.bytes[0] != '\0' &&
        strchr("{[\"\xEF", body.bytes[0]) != NULL && read_json(decoder, bytes, arena, key, err) &&
        (*key == NULL || (*key)->next == NULL)) {
        return true;
    }
    *key = key_read_plain(bytes, arena);
    return true;
}

static bool read_text(struct part_decoder *decoder, struct slice bytes, struct arena *arena, struct value **documents,
                      struct error *err) {
    struct slice text;
    if (!transcoder_decode(decoder->transcoder, bytes, arena, &text, err)) {
        return false;
    }
    bool is_csv = decoder->settings->type == FORMAT_CSV;
    *documents = is_csv ? csv_parse(decoder->settings, text, arena, err) : value_of_text(arena, VALUE_TEXT, text);
    if (*documents != NULL && (*documents)->kind == VALUE_ARRAY && decoder->part == FRAMED_KEY) {
        return error_set(err, ERROR_BAD_RECORD, "it holds no row");
    }
    return *documents != NULL;
}

/* UTF-16 starts like a frame, and so does a small binary number: one with the id 0, which no schema has. */
static bool asks_registry(const struct part_decoder *decoder, const struct record *record, struct slice bytes) {
    enum format_type type = decoder->settings->type;
    if (!decoder->has_registry || decoder->settings->encoding != NULL ||
        (key_integer_format(bytes) == FORMAT_LONG && slice_starts_with(bytes, SLICE("\0\0\0\0\0")))) {
        return false;
    }
    return (type == FORMAT_AUTO || type == FORMAT_JSON || type == FORMAT_DEBEZIUM) &&
           framed_recognises(record, decoder->part);
}

struct slice part_text(struct part_decoder *decoder, struct slice bytes, struct arena *arena) {
    struct error ignored;
    struct slice text;
    return transcoder_decode(decoder->transcoder, bytes, arena, &text, &ignored) ? text : bytes;
}

static bool read_bytes(struct part_decoder *decoder, const struct record *record, struct slice bytes,
                       struct arena *arena, struct value **documents, struct error *err) {
    enum format_type type = decoder->settings->type;
    if (asks_registry(decoder, record, bytes)) {
        return read_framed(decoder, record, arena, documents, err) ||
               (type == FORMAT_AUTO && err->kind == ERROR_BAD_RECORD && key_integer_format(bytes) == FORMAT_LONG &&
                error_hint(err, "If it is a binary number, set `key_format: long`"));
    }
    switch (type) {
    case FORMAT_AUTO:
        return read_any_key(decoder, bytes, arena, documents, err);
    case FORMAT_TEXT:
    case FORMAT_CSV:
        return read_text(decoder, bytes, arena, documents, err);
    case FORMAT_AVRO:
    case FORMAT_PROTOBUF:
        return read_framed(decoder, record, arena, documents, err);
    case FORMAT_LONG:
    case FORMAT_INT:
        return (*documents = key_read_integer(type, bytes, arena, err)) != NULL;
    case FORMAT_JSON:
    case FORMAT_DEBEZIUM:
    case FORMAT_CANAL:
    case FORMAT_MAXWELL:
    case FORMAT_OGG:
        break;
    }
    return read_json(decoder, bytes, arena, documents, err);
}

/* Names a producer whose way of writing is not read, in place of the complaint about its bytes. */
static bool explain_failure(const struct part_decoder *decoder, const struct record *record, struct slice bytes,
                            struct error *err) {
    bool is_canal = decoder->settings->type == FORMAT_CANAL && bytes.length > 0 &&
                    (bytes.bytes[0] == '\x08' || bytes.bytes[0] == '\x10');
    if (is_canal || slice_starts_with(bytes, SLICE(CANAL_PACKET_OPENING))) {
        return error_set(err, ERROR_BAD_RECORD,
                         "the value is one of Canal's binary packets. Give Canal canal.mq.flatMessage=true, and the "
                         "job `format: canal`");
    }
    return framed_is_apicurios(record, decoder->part) && framed_refuse_apicurios(decoder->part, err);
}

bool part_read(struct part_decoder *decoder, const struct record *record, struct arena *arena, struct value **documents,
               struct error *err) {
    struct slice bytes = decoder->part == FRAMED_KEY ? record->key : record->value;
    *documents = NULL;
    if (bytes.bytes == NULL) {
        return true;
    }
    if (bytes.length > limit_record_bytes) {
        return error_set(err, ERROR_BAD_RECORD, "%zu bytes are past the limit of %zu MiB for a record", bytes.length,
                         limit_record_bytes >> 20);
    }
    return read_bytes(decoder, record, bytes, arena, documents, err) ||
           (err->kind == ERROR_BAD_RECORD && explain_failure(decoder, record, bytes, err));
}
