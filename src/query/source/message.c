#include "query/source/message.h"

#include <stdlib.h>

#include "base/pattern.h"
#include "base/text.h"
#include "format/changes/debezium.h"
#include "format/changes/maxwell.h"
#include "format/json.h"
#include "format/registry/framed.h"

struct message_reader {
    const struct wire_options *options;
    struct reading *reading;
    struct pattern *databases;
    struct pattern *tables;
    struct framed *keys;
    struct message_row **next_row;
    const struct value *key; /* Of the message being read, once it has been needed. */
    bool has_read_key;
    bool has_full_old_rows;
    struct buffer name;
};

struct message_reader *message_reader_create(const struct source_options *source, struct reading *reading,
                                             struct error *err) {
    const struct wire_options *options = &source->value;
    struct message_reader *reader = memory_allocate(1, sizeof *reader);
    reader->options = options;
    reader->reading = reading;
    reader->has_full_old_rows = source->job->format.full_old_rows;
    if ((options->database_pattern != NULL &&
         (reader->databases = pattern_create(options->database_pattern, err)) == NULL) ||
        (options->table_pattern != NULL && (reader->tables = pattern_create(options->table_pattern, err)) == NULL) ||
        (options->format == WIRE_DEBEZIUM_AVRO_CONFLUENT &&
         (reader->keys = framed_create(source->job, FRAMED_KEY, err)) == NULL)) {
        message_reader_destroy(reader);
        return NULL;
    }
    return reader;
}

void message_reader_destroy(struct message_reader *reader) {
    if (reader != NULL) {
        pattern_destroy(reader->databases);
        pattern_destroy(reader->tables);
        framed_destroy(reader->keys);
        buffer_release(&reader->name);
        free(reader);
    }
}

#define refuse(reader, ...) error_set((reader)->reading->err, ERROR_BAD_RECORD, __VA_ARGS__)

static bool is_row(const struct value *value) {
    return value != NULL && value->kind == VALUE_OBJECT;
}

static bool add_row(struct message_reader *reader, const struct value *fields, int32_t sign) {
    if (!is_row(fields)) {
        return refuse(reader, "the message changes a row, but does not hold it");
    }
    struct message_row *row = arena_allocate(&reader->reading->scratch, sizeof *row);
    *row = (struct message_row){.fields = fields, .sign = sign};
    *reader->next_row = row;
    reader->next_row = &row->next;
    return true;
}

/* `old` has only the fields that changed. */
static bool add_update(struct message_reader *reader, const struct value *fields, const struct value *old) {
    if (!is_row(fields) || !is_row(old)) {
        return refuse(reader, "the update has no \"old\" values, so its old row cannot be taken back. Have the source "
                              "log whole rows: binlog_row_image=FULL");
    }
    return add_row(reader, event_overlay(fields, old, &reader->reading->scratch), -1) && add_row(reader, fields, 1);
}

static bool refuse_truncate(struct message_reader *reader) {
    return refuse(reader, "the message empties its table, and does not say which rows go with that");
}

/* Debezium's and GoldenGate's. `letters` are those of an insert, an update, a delete and a truncation. */
static bool add_images(struct message_reader *reader, const struct value *envelope, char op, const char *letters,
                       const char *fix) {
    const struct value *before = value_member(envelope, SLICE("before"));
    const struct value *after = value_member(envelope, SLICE("after"));
    if (op == letters[0]) {
        return add_row(reader, after, 1);
    }
    if (op == letters[3]) {
        return refuse_truncate(reader);
    }
    if (!is_row(before)) {
        return refuse(reader, "the %s has no \"before\", so its old row cannot be taken back. %s",
                      op == letters[1] ? "update" : "delete", fix);
    }
    return add_row(reader, before, -1) && (op == letters[2] || add_row(reader, after, 1));
}

static char letter_of(const struct value *envelope, struct slice name, const char *letters) {
    struct slice text = value_member_text(envelope, name);
    return text.length == 1 && text.bytes[0] != '\0' && strchr(letters, text.bytes[0]) != NULL ? text.bytes[0] : '\0';
}

static bool read_debezium(struct message_reader *reader, struct message *message) {
    if (reader->options->includes_schema) {
        message->envelope = value_member(message->whole, SLICE("payload"));
        if (message->envelope != NULL && message->envelope->kind == VALUE_NULL) {
            return true;
        }
    }
    char op = letter_of(message->envelope, SLICE("op"), "rcudtm");
    if (op == '\0') {
        bool is_wrapped = value_member(message->whole, SLICE("payload")) != NULL;
        return refuse(reader, "this is no Debezium event: its \"op\" is none of r, c, u and d. %s",
                      is_wrapped == reader->options->includes_schema ? "Check the format"
                      : is_wrapped ? "It has a \"payload\": set debezium-json.schema-include to true"
                                   : "It has no \"payload\": set debezium-json.schema-include to false");
    }
    message->may_pad_old_rows = op == 'd' && !reader->has_full_old_rows &&
                                !debezium_logs_whole_rows(value_member(message->envelope, SLICE("source")));
    return op == 'm' || add_images(reader, message->envelope, op == 'r' ? 'c' : op, "cudt",
                                   "In Postgres, give the table REPLICA IDENTITY FULL");
}

static bool read_ogg(struct message_reader *reader, const struct value *envelope) {
    char op = letter_of(envelope, SLICE("op_type"), "IUDT");
    return op != '\0' ? add_images(reader, envelope, op, "IUDT", "Have GoldenGate log all columns: GETUPDATEBEFORES")
                      : refuse(reader, "this is no GoldenGate message: its \"op_type\" is none of I, U and D");
}

static bool is_included(struct message_reader *reader, const struct pattern *pattern, struct slice name,
                        bool *is_wanted) {
    if (pattern == NULL) {
        return true;
    }
    enum pattern_fit fit =
        pattern_fit(pattern, name.bytes != NULL ? arena_copy(&reader->reading->scratch, name).bytes : "null");
    *is_wanted = *is_wanted && fit == FIT_WHOLE;
    return fit != FIT_UNDECIDED || refuse(reader, "a canal-json include pattern backtracks too much. Simplify it");
}

static bool read_canal(struct message_reader *reader, const struct value *envelope) {
    static const char *const types[] = {"INSERT", "UPDATE", "DELETE"};
    bool is_wanted = true;
    if (!is_included(reader, reader->databases, value_member_text(envelope, SLICE("database")), &is_wanted) ||
        !is_included(reader, reader->tables, value_member_text(envelope, SLICE("table")), &is_wanted)) {
        return false;
    }
    struct slice word = value_member_text(envelope, SLICE("type"));
    size_t type = text_find(word, types, COUNT_OF(types));
    if (is_wanted && slice_equal(word, SLICE("TRUNCATE"))) {
        return refuse_truncate(reader);
    }
    if (!is_wanted || slice_equal(word, SLICE("CREATE")) ||
        (type == COUNT_OF(types) && value_member_is_true(envelope, SLICE("isDdl")))) {
        return true;
    }
    if (type == COUNT_OF(types) || !value_member_is(envelope, SLICE("data"), VALUE_ARRAY)) {
        return refuse(reader, "this is no Canal message: it needs an array \"data\", and a \"type\" that is INSERT, "
                              "UPDATE or DELETE. Check the format");
    }
    const struct value *old = value_first(value_member(envelope, SLICE("old")), VALUE_ARRAY);
    for (const struct value *row = value_member(envelope, SLICE("data"))->children.first; row != NULL;
         row = row->next) {
        if (!(type == 1 ? add_update(reader, row, old) : add_row(reader, row, type == 0 ? 1 : -1))) {
            return false;
        }
        old = old != NULL ? old->next : NULL;
    }
    return true;
}

static bool read_maxwell(struct message_reader *reader, const struct value *envelope) {
    struct slice type = value_member_text(envelope, SLICE("type"));
    const struct value *row = value_member(envelope, SLICE("data"));
    if (slice_equal(type, SLICE("insert")) || slice_equal(type, SLICE("delete"))) {
        return add_row(reader, row, type.bytes[0] == 'i' ? 1 : -1);
    }
    if (slice_equal(type, SLICE("update"))) {
        return add_update(reader, row, value_member(envelope, SLICE("old")));
    }
    return slice_equal(type, SLICE("bootstrap-start")) || slice_equal(type, SLICE("bootstrap-complete")) ||
           slice_starts_with(type, SLICE("table-")) || slice_starts_with(type, SLICE("database-")) ||
           refuse(reader, "the Maxwell message's \"type\" is not insert, update or delete. Check the format");
}

bool message_read(struct message_reader *reader, struct value *document, struct message *message) {
    *message = (struct message){.whole = document, .envelope = document};
    reader->next_row = &message->rows;
    reader->has_read_key = false;
    switch (reader->options->format) {
    case WIRE_CANAL_JSON:
        return read_canal(reader, document);
    case WIRE_MAXWELL_JSON:
        return read_maxwell(reader, document);
    case WIRE_OGG_JSON:
        return read_ogg(reader, document);
    default:
        return read_debezium(reader, message);
    }
}

/* The Kafka key of Debezium and of Maxwell is an object of the key's fields. Any other names nothing. */
static bool read_key(struct message_reader *reader) {
    struct reading *reading = reader->reading;
    struct framed_result result = {0};
    struct error err;
    if (reader->keys != NULL && framed_recognises(reading->record, FRAMED_KEY)) {
        if (!framed_decode(reader->keys, reading->record, &reading->scratch, &result, &err) &&
            err.kind != ERROR_BAD_RECORD) {
            *reading->err = err;
            return false;
        }
    } else if (reading->record->key.length > 0) {
        result.value = json_parse(reading->record->key, &reading->scratch, &err);
    }
    if (result.value != NULL && reader->options->format == WIRE_MAXWELL_JSON) {
        maxwell_settle_key(result.value);
    }
    const struct value *payload = value_member(result.value, SLICE("payload"));
    reader->key = payload != NULL && value_member(result.value, SLICE("schema")) != NULL ? payload : result.value;
    reader->has_read_key = true;
    return true;
}

/* Maxwell's key has its names in lower case. */
static const struct value *find_field(const struct value *fields, struct slice name) {
    const struct value *found = value_member(fields, name);
    for (const struct value *field = fields->children.first; found == NULL && field != NULL; field = field->next) {
        found = slice_equal_fold(field->name, name) ? field : NULL;
    }
    return found;
}

static void add_to_name(struct message_reader *reader, const struct value *part) {
    if (part != NULL) {
        value_write_json(part, &reader->name);
    }
    buffer_append_byte(&reader->name, '\n');
}

/* Each of `parts` is a field's name, or has that name. */
static bool add_key_fields(struct message_reader *reader, const struct value *parts, const struct value *fields) {
    size_t count = 0;
    for (const struct value *part = parts->children.first; part != NULL; part = part->next) {
        struct slice name = parts->kind == VALUE_ARRAY ? part->text : part->name;
        if (slice_equal(name, SLICE("__dbz__physicalTableIdentifier"))) {
            continue;
        }
        const struct value *field = find_field(fields, name);
        if (field == NULL || field->kind == VALUE_NULL) {
            return false;
        }
        add_to_name(reader, field);
        count++;
    }
    return count > 0;
}

bool message_name_row(struct message_reader *reader, const struct message *message, const struct value *fields,
                      struct datum *name) {
    enum wire_format format = reader->options->format;
    bool is_debezium = format == WIRE_DEBEZIUM_JSON || format == WIRE_DEBEZIUM_AVRO_CONFLUENT;
    const struct value *parts =
        event_key_names(message->envelope, format == WIRE_CANAL_JSON ? SLICE("pkNames")
                                           : format == WIRE_OGG_JSON ? SLICE("primary_keys")
                                                                     : SLICE("primary_key_columns"));
    if (parts == NULL && (is_debezium || format == WIRE_MAXWELL_JSON)) {
        if (!reader->has_read_key && !read_key(reader)) {
            return false;
        }
        parts = is_row(reader->key) ? reader->key : NULL;
    }
    const struct value *source = is_debezium ? value_member(message->envelope, SLICE("source")) : message->envelope;
    buffer_truncate(&reader->name, 0);
    buffer_append_text(&reader->name, reader->reading->record->topic);
    add_to_name(reader, value_member(source, is_debezium ? SLICE("db") : SLICE("database")));
    add_to_name(reader, is_debezium ? value_member(source, SLICE("schema")) : NULL);
    add_to_name(reader, value_member(source, SLICE("table")));
    *name = parts != NULL && add_key_fields(reader, parts, fields)
                ? (struct datum){.text = arena_copy(reader->reading->arena, buffer_slice(&reader->name))}
                : DATUM_NULL;
    return true;
}
