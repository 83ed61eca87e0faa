#include "format/changes/debezium.h"

#include "format/connect/logical.h"

/* The router that merges topics adds this to the key. */
#define PHYSICAL_TABLE "__dbz__physicalTableIdentifier"

/* Without a schema, a JSON column comes as a string. So an object is one of Debezium's own structs. */
static void settle_struct(struct value *member, struct arena *arena) {
    if (member->kind != VALUE_OBJECT || member->sql_type != NULL) {
        return;
    }
    if (value_count(member) <= 4 && logical_make_geometry(member, arena)) {
        member->sql_type = "geometry";
    } else if (logical_make_variable_decimal(member, arena)) {
        member->sql_type = "decimal(65,30)";
    }
}

void debezium_settle_key(struct value *key, struct arena *arena) {
    for (struct value *member = value_first(key, VALUE_OBJECT); member != NULL; member = member->next) {
        settle_struct(member, arena);
    }
}

static bool names_mysql(struct slice connector) {
    return slice_equal(connector, SLICE("mysql")) || slice_equal(connector, SLICE("mariadb"));
}

static bool logs_whole_rows(const struct value *source, struct slice connector) {
    return names_mysql(connector) || slice_equal(connector, SLICE("sqlserver")) ||
           (connector.bytes == NULL && value_member_text(source, SLICE("schema")).bytes == NULL);
}

bool debezium_logs_whole_rows(const struct value *source) {
    return logs_whole_rows(source, value_member_text(source, SLICE("connector")));
}

/* Returns whether the row, which may be NULL, holds a placeholder. */
static bool settle_row(struct value *row, const struct placeholder *placeholder, bool is_mysql, struct arena *arena) {
    bool has_placeholder = false;
    for (struct value *member = row != NULL ? row->children.first : NULL; member != NULL; member = member->next) {
        if (placeholder_matches(placeholder, member)) {
            member->kind = VALUE_UNCHANGED;
            has_placeholder = true;
        }
        settle_struct(member, arena);
        /* Other databases' instants do not stop at 2038. */
        if (!is_mysql && member->sql_type != NULL && strcmp(member->sql_type, "timestamp(6)") == 0) {
            member->sql_type = "datetime(6)";
        }
    }
    return has_placeholder;
}

static const struct value *key_names_of(const struct value *key, struct arena *arena) {
    struct value *names = value_create(arena, VALUE_ARRAY);
    for (const struct value *member = value_first(key, VALUE_OBJECT); member != NULL; member = member->next) {
        if (!slice_equal(member->name, SLICE(PHYSICAL_TABLE))) {
            value_append(names, value_of_text(arena, VALUE_TEXT, member->name));
        }
    }
    return names->children.first != NULL ? names : NULL;
}

/* A key that a transform has cut down to its value still names the one field of a deleted row that holds that. */
static const struct value *sure_names_of(const struct change *change, const struct value *key, struct arena *arena) {
    if (change->op != CHANGE_DELETE || change->unsure_row == NULL || key == NULL ||
        (key->kind != VALUE_NUMBER && key->kind != VALUE_TEXT)) {
        return change->key_names;
    }
    struct value *names = value_create(arena, VALUE_ARRAY);
    for (const struct value *field = change->unsure_row->children.first; field != NULL; field = field->next) {
        if ((field->kind == VALUE_NUMBER || field->kind == VALUE_TEXT) && slice_equal(field->text, key->text)) {
            value_append(names, value_of_text(arena, VALUE_TEXT, field->name));
        }
    }
    return value_count(names) == 1 ? names : NULL;
}

/* Topics are named PREFIX.DATABASE.TABLE, or PREFIX.SCHEMA.TABLE. */
static void guess_source(const struct event_context *context, const struct value *key, struct change *change) {
    struct slice name = value_member_text(key, SLICE(PHYSICAL_TABLE));
    name = name.bytes != NULL ? name : slice_of(context->record->topic);
    struct slice table = slice_take_last_part(&name);
    struct slice middle = slice_take_last_part(&name);
    if (name.bytes != NULL) {
        change->database = change->schema = middle;
        change->table = table;
        change->is_source_guessed = true;
    }
}

void debezium_read_tombstone(struct event_context *context, const struct value *key) {
    struct change *change = event_add(context, CHANGE_TOMBSTONE);
    change->sure_names = change->key_names = key_names_of(key, context->arena);
    guess_source(context, key, change);
}

static void read_source(const struct value *source, struct change *change) {
    change->connector = value_member_text(source, SLICE("connector"));
    change->database = value_member_text(source, SLICE("db"));
    change->schema = value_member_text(source, SLICE("schema"));
    change->table = value_member_text(source, SLICE("table"));
}

/* A hash of the place in the source's log: Postgres's, MySQL's, Oracle's or SQL Server's. */
static uint64_t event_of(const struct value *source) {
    static const char *const names[] = {"lsn", "file", "pos", "row", "scn", "rs_id", "ssn", "change_lsn"};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct value *part = value_member(source, slice_of(names[i]));
        if (part != NULL && (part->kind == VALUE_TEXT || part->kind == VALUE_NUMBER)) {
            hash = hash * UINT64_C(0x9E3779B97F4A7C15) + slice_hash(part->text);
        }
    }
    return hash;
}

static bool parse_op(struct slice text, enum change_op *op) {
    static const char letters[] = "rcudt";
    static const enum change_op ops[] = {CHANGE_SNAPSHOT, CHANGE_INSERT, CHANGE_UPDATE, CHANGE_DELETE, CHANGE_TRUNCATE};
    const char *letter = text.length == 1 ? memchr(letters, text.bytes[0], COUNT_OF(ops)) : NULL;
    if (letter != NULL) {
        *op = ops[letter - letters];
    }
    return letter != NULL;
}

static bool read_envelope(struct event_context *context, const struct placeholder *placeholder, const struct value *key,
                          struct value *event) {
    struct slice letter = value_member_text(event, SLICE("op"));
    enum change_op op = CHANGE_INSERT;
    struct value *before = NULL;
    struct value *after = NULL;
    if (slice_equal(letter, SLICE("m"))) {
        return true;
    }
    if (!parse_op(letter, &op)) {
        return error_set(context->err, ERROR_BAD_RECORD, "the Debezium event's \"op\" is none of r, c, u, d, t and m");
    }
    if (!event_row(context, event, "before", &before) || !event_row(context, event, "after", &after)) {
        return false;
    }
    bool needs_row = op != CHANGE_DELETE && op != CHANGE_TRUNCATE;
    if (needs_row && after == NULL) {
        return error_set(context->err, ERROR_BAD_RECORD,
                         "the Debezium event adds or updates a row, but has no \"after\"");
    }
    const struct value *source = value_member(event, SLICE("source"));
    struct slice connector = value_member_text(source, SLICE("connector"));
    bool is_mysql = names_mysql(connector);
    settle_row(before, placeholder, is_mysql, context->arena);
    bool has_placeholder = settle_row(after, placeholder, is_mysql, context->arena);

    struct change *change = event_add(context, op);
    change->before = op == CHANGE_UPDATE || op == CHANGE_DELETE ? before : NULL;
    change->after = needs_row ? after : NULL;
    change->key_names = key_names_of(key, context->arena);
    change->unsure_row = logs_whole_rows(source, connector) ? NULL
                         : change->before != NULL           ? change->before
                                                            : change->after;
    change->sure_names = sure_names_of(change, key, context->arena);
    change->event = op == CHANGE_DELETE || has_placeholder ? event_of(source) : 0;
    read_source(source, change);
    if (change->table.bytes == NULL) {
        guess_source(context, key, change);
    }
    return true;
}

static struct slice added_field(const struct value *row, const char *name, const char *other_name) {
    struct slice text = value_member_text(row, slice_of(name));
    return text.bytes != NULL ? text : value_member_text(row, slice_of(other_name));
}

static bool is_true(const struct value *value) {
    return value != NULL && ((value->kind == VALUE_BOOLEAN && value->truth) ||
                             (value->kind == VALUE_TEXT && slice_equal_fold(value->text, SLICE("true"))));
}

/* ExtractNewRecordState leaves the bare row, and perhaps fields that start with two underscores. */
static void read_flattened(struct event_context *context, const struct placeholder *placeholder,
                           const struct value *key, struct value *row) {
    const struct value *deleted = event_take(row, SLICE("__deleted"));
    bool is_deleted = is_true(deleted);
    enum change_op op = settle_row(row, placeholder, false, context->arena) ? CHANGE_UPDATE : CHANGE_INSERT;
    parse_op(value_member_text(row, SLICE("__op")), &op);
    struct change *change = event_add(context, is_deleted ? CHANGE_DELETE : op);
    change->unsure_row = change->before = change->op == CHANGE_DELETE ? row : NULL;
    change->ends_by_tombstone = deleted == NULL && change->op != CHANGE_DELETE;
    change->after = change->op != CHANGE_DELETE && change->op != CHANGE_TRUNCATE ? row : NULL;
    change->key_names = key_names_of(key, context->arena);
    change->sure_names = sure_names_of(change, key, context->arena);
    guess_source(context, key, change);

    struct slice table = added_field(row, "__table", "__source_table");
    struct slice database = added_field(row, "__db", "__source_db");
    struct slice schema = added_field(row, "__schema", "__source_schema");
    change->connector = added_field(row, "__connector", "__source_connector");
    change->table = table.bytes != NULL ? table : change->table;
    change->database = database.bytes != NULL ? database : change->database;
    change->schema = schema.bytes != NULL || database.bytes != NULL ? schema : change->schema;
    change->is_source_guessed &= table.bytes == NULL || database.bytes == NULL;
}

static bool has_only(const struct value *object, const char *const *names, size_t count) {
    for (const struct value *member = object->children.first; member != NULL; member = member->next) {
        size_t i = 0;
        while (i < count && !slice_equal(member->name, slice_of(names[i]))) {
            i++;
        }
        if (i == count) {
            return false;
        }
    }
    return true;
}

static bool is_heartbeat_or_marker(const struct value *event) {
    static const char *const names[] = {"ts_ms", "ts_us", "ts_ns", "status", "id", "event_count", "data_collections"};
    if (has_only(event, names, 3)) {
        return value_member(event, SLICE("ts_ms")) != NULL;
    }
    struct slice status = value_member_text(event, SLICE("status"));
    return (slice_equal(status, SLICE("BEGIN")) || slice_equal(status, SLICE("END"))) &&
           value_member_is(event, SLICE("id"), VALUE_TEXT) && has_only(event, names, COUNT_OF(names)) &&
           value_count(event) > 2;
}

/* A flattened row may have a column called "op", "source" or "after", but not with a row in it. */
static bool is_envelope(const struct value *event) {
    bool has_op = value_member(event, SLICE("op")) != NULL;
    bool has_source = value_member_is(event, SLICE("source"), VALUE_OBJECT);
    bool has_row =
        value_member_is(event, SLICE("after"), VALUE_OBJECT) || value_member_is(event, SLICE("before"), VALUE_OBJECT);
    bool has_nulls =
        value_member_is(event, SLICE("after"), VALUE_NULL) && value_member_is(event, SLICE("before"), VALUE_NULL);
    return has_row || (has_op && (has_source || has_nulls));
}

static bool is_schema_change(const struct value *event) {
    return value_member(event, SLICE("ddl")) != NULL && (value_member_is(event, SLICE("source"), VALUE_OBJECT) ||
                                                         value_member_is(event, SLICE("tableChanges"), VALUE_ARRAY));
}

bool debezium_read(struct event_context *context, const struct placeholder *placeholder, const struct value *key,
                   struct value *event) {
    if (is_envelope(event)) {
        return read_envelope(context, placeholder, key, event);
    }
    if (is_schema_change(event)) {
        struct change *change = event_add(context, CHANGE_DDL);
        read_source(value_member(event, SLICE("source")), change);
        change->statement = value_member_text(event, SLICE("ddl"));
    } else if (!is_heartbeat_or_marker(event)) {
        read_flattened(context, placeholder, key, event);
    }
    return true;
}
