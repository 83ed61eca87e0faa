#include "plan/metadata.h"

#include "base/text.h"

enum metadata_type {
    AS_STRING,
    AS_INT,
    AS_BIGINT,
    AS_INSTANT,
    AS_PRECISE_INSTANT,
    AS_NAMES,
    AS_MAP_OF_BYTES,
    AS_MAP_OF_STRINGS,
    AS_MAP_OF_INTS,
};

static const struct metadata_key {
    enum wire_format format; /* WIRE_NONE for those of every Kafka table. */
    const char *name;
    enum metadata_origin origin;
    enum metadata_type type;
    const char *field;
    const char *parent;
} keys[] = {
    {WIRE_NONE, "topic", METADATA_TOPIC, AS_STRING, NULL, NULL},
    {WIRE_NONE, "partition", METADATA_PARTITION, AS_INT, NULL, NULL},
    {WIRE_NONE, "offset", METADATA_OFFSET, AS_BIGINT, NULL, NULL},
    {WIRE_NONE, "leader-epoch", METADATA_LEADER_EPOCH, AS_INT, NULL, NULL},
    {WIRE_NONE, "timestamp", METADATA_TIMESTAMP, AS_INSTANT, NULL, NULL},
    {WIRE_NONE, "timestamp-type", METADATA_TIMESTAMP_TYPE, AS_STRING, NULL, NULL},
    {WIRE_NONE, "headers", METADATA_HEADERS, AS_MAP_OF_BYTES, NULL, NULL},
    {WIRE_DEBEZIUM_JSON, "value.schema", METADATA_SCHEMA, AS_STRING, "schema", NULL},
    {WIRE_DEBEZIUM_JSON, "value.ingestion-timestamp", METADATA_FIELD_MS, AS_INSTANT, "ts_ms", NULL},
    {WIRE_DEBEZIUM_JSON, "value.source.timestamp", METADATA_FIELD_MS, AS_INSTANT, "ts_ms", "source"},
    {WIRE_DEBEZIUM_JSON, "value.source.database", METADATA_FIELD, AS_STRING, "db", "source"},
    {WIRE_DEBEZIUM_JSON, "value.source.schema", METADATA_FIELD, AS_STRING, "schema", "source"},
    {WIRE_DEBEZIUM_JSON, "value.source.table", METADATA_FIELD, AS_STRING, "table", "source"},
    {WIRE_DEBEZIUM_JSON, "value.source.properties", METADATA_FIELD, AS_MAP_OF_STRINGS, "source", NULL},
    {WIRE_CANAL_JSON, "value.database", METADATA_FIELD, AS_STRING, "database", NULL},
    {WIRE_CANAL_JSON, "value.table", METADATA_FIELD, AS_STRING, "table", NULL},
    {WIRE_CANAL_JSON, "value.sql-type", METADATA_FIELD, AS_MAP_OF_INTS, "sqlType", NULL},
    {WIRE_CANAL_JSON, "value.pk-names", METADATA_FIELD, AS_NAMES, "pkNames", NULL},
    {WIRE_CANAL_JSON, "value.ingestion-timestamp", METADATA_FIELD_MS, AS_INSTANT, "ts", NULL},
    {WIRE_CANAL_JSON, "value.event-timestamp", METADATA_FIELD_MS, AS_INSTANT, "es", NULL},
    {WIRE_MAXWELL_JSON, "value.database", METADATA_FIELD, AS_STRING, "database", NULL},
    {WIRE_MAXWELL_JSON, "value.table", METADATA_FIELD, AS_STRING, "table", NULL},
    {WIRE_MAXWELL_JSON, "value.primary-key-columns", METADATA_FIELD, AS_NAMES, "primary_key_columns", NULL},
    {WIRE_MAXWELL_JSON, "value.ingestion-timestamp", METADATA_FIELD_SECONDS, AS_INSTANT, "ts", NULL},
    {WIRE_OGG_JSON, "value.table", METADATA_FIELD, AS_STRING, "table", NULL},
    {WIRE_OGG_JSON, "value.primary-keys", METADATA_FIELD, AS_NAMES, "primary_keys", NULL},
    {WIRE_OGG_JSON, "value.ingestion-timestamp", METADATA_FIELD_CLOCK, AS_PRECISE_INSTANT, "current_ts", NULL},
    {WIRE_OGG_JSON, "value.event-timestamp", METADATA_FIELD_CLOCK, AS_PRECISE_INSTANT, "op_ts", NULL},
};

static struct type type_for(enum metadata_type type, struct arena *arena) {
    struct type string = type_of(TYPE_VARCHAR);
    switch (type) {
    case AS_STRING:
        break;
    case AS_INT:
        return type_of(TYPE_INT);
    case AS_BIGINT:
        return type_of(TYPE_BIGINT);
    case AS_INSTANT:
        return type_timestamp(TYPE_TIMESTAMP_LTZ, 3);
    case AS_PRECISE_INSTANT:
        return type_timestamp(TYPE_TIMESTAMP_LTZ, 6);
    case AS_NAMES:
        return type_array(arena, string);
    case AS_MAP_OF_BYTES:
        return type_map(arena, string, type_of(TYPE_VARBINARY));
    case AS_MAP_OF_STRINGS:
        return type_map(arena, string, string);
    case AS_MAP_OF_INTS:
        return type_map(arena, string, type_of(TYPE_INT));
    }
    return string;
}

static const struct metadata_key *find_key(struct sql_file *file, enum wire_format format,
                                           const struct declared_column *column) {
    format = format == WIRE_DEBEZIUM_AVRO_CONFLUENT ? WIRE_DEBEZIUM_JSON : format;
    struct buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].format != WIRE_NONE && keys[i].format != format) {
            continue;
        }
        if (strcmp(keys[i].name, column->metadata_key) == 0) {
            buffer_release(&known);
            return &keys[i];
        }
        buffer_format(&known, "%s'%s'", known.length > 0 ? ", " : "", keys[i].name);
    }
    sql_file_complain(file, column->span, "this table has no metadata named '%s'. Write METADATA FROM with one of %s",
                      column->metadata_key, buffer_text(&known));
    buffer_release(&known);
    return NULL;
}

static bool bind_column(struct binder *binder, const struct declared_column *column, const struct metadata_key *key,
                        struct metadata_column *bound) {
    struct type type = type_for(key->type, binder->file->arena);
    bound->origin = key->origin;
    bound->parent = key->parent;
    bound->field = key->field;
    /* No CAST makes a number of a time, but a metadata column may: Flink gives its seconds. */
    bool is_counted = type_is_timestamp(type) && type_is_integer(column->type);
    bound->type = is_counted ? type_of(TYPE_BIGINT) : type;
    bound->cast = bind_cast(binder, column->span, expr_column(binder->file->arena, 0, bound->type),
                            type_nullable(column->type), CAST_WRITTEN);
    return bound->cast != NULL;
}

bool metadata_bind(struct sql_file *file, const struct zone *zone, struct connector *connector) {
    const struct declared *table = connector->table;
    struct binder binder = {.file = file, .zone = zone};
    struct metadata_column *bound = arena_zeroed(file->arena, table->column_count, sizeof *bound);
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].kind != DECLARED_METADATA) {
            continue;
        }
        const struct metadata_key *key = find_key(file, connector->source.value.format, &table->columns[i]);
        bound[count].column = i;
        if (key == NULL || !bind_column(&binder, &table->columns[i], key, &bound[count++])) {
            return false;
        }
    }
    connector->source.metadata = bound;
    connector->source.metadata_count = count;
    connector->source.zone = zone;
    return true;
}

bool metadata_varies(const struct connector *connector, size_t column) {
    for (size_t index = 0; index < connector->source.metadata_count; index++) {
        const struct metadata_column *metadata = &connector->source.metadata[index];
        if (metadata->column == column) { /* Names, as of the topic or the table, stay the same. */
            return metadata->type.kind != TYPE_VARCHAR && metadata->type.kind != TYPE_ARRAY;
        }
    }
    return false;
}
