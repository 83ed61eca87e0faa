#include "mysql/column.h"

#include "value/labels.h"

static const struct data_type {
    const char *name;
    enum column_type type;
    unsigned bits;
} data_types[] = {
    {"tinyint", COLUMN_INTEGER, 8},
    {"smallint", COLUMN_INTEGER, 16},
    {"mediumint", COLUMN_INTEGER, 24},
    {"int", COLUMN_INTEGER, 32},
    {"bigint", COLUMN_INTEGER, 64},
    {"decimal", COLUMN_DECIMAL, 0},
    {"float", COLUMN_FLOAT, 0},
    {"double", COLUMN_DOUBLE, 0},
    {"bit", COLUMN_BIT, 0},
    {"char", COLUMN_CHAR, 0},
    {"varchar", COLUMN_VARCHAR, 0},
    {"tinytext", COLUMN_TEXT, 0},
    {"text", COLUMN_TEXT, 0},
    {"mediumtext", COLUMN_TEXT, 0},
    {"longtext", COLUMN_TEXT, 0},
    {"binary", COLUMN_BINARY, 0},
    {"varbinary", COLUMN_VARBINARY, 0},
    {"tinyblob", COLUMN_BLOB, 0},
    {"blob", COLUMN_BLOB, 0},
    {"mediumblob", COLUMN_BLOB, 0},
    {"longblob", COLUMN_BLOB, 0},
    {"enum", COLUMN_ENUM, 0},
    {"set", COLUMN_SET, 0},
    {"json", COLUMN_JSON, 0},
    {"year", COLUMN_YEAR, 0},
    {"date", COLUMN_DATE, 0},
    {"time", COLUMN_TIME, 0},
    {"datetime", COLUMN_DATETIME, 0},
    {"timestamp", COLUMN_TIMESTAMP, 0},
    {"geometry", COLUMN_GEOMETRY, 0},
    {"point", COLUMN_GEOMETRY, 0},
    {"linestring", COLUMN_GEOMETRY, 0},
    {"polygon", COLUMN_GEOMETRY, 0},
    {"multipoint", COLUMN_GEOMETRY, 0},
    {"multilinestring", COLUMN_GEOMETRY, 0},
    {"multipolygon", COLUMN_GEOMETRY, 0},
    {"geometrycollection", COLUMN_GEOMETRY, 0},
    {"geomcollection", COLUMN_GEOMETRY, 0},
    {"uuid", COLUMN_UUID, 0},
    {"inet4", COLUMN_INET4, 0},
    {"inet6", COLUMN_INET6, 0},
    {"vector", COLUMN_VECTOR, 0},
};

static struct data_type find_data_type(struct slice name) {
    for (size_t i = 0; i < COUNT_OF(data_types); i++) {
        if (slice_equal_fold(name, slice_of(data_types[i].name))) {
            return data_types[i];
        }
    }
    return (struct data_type){.type = COLUMN_OTHER};
}

static void read_sizes(struct column *column, const struct rows *rows, size_t row) {
    enum column_type type = column->type;
    bool has_digits = type == COLUMN_DECIMAL ||
                      ((type == COLUMN_FLOAT || type == COLUMN_DOUBLE) && strchr(column->type_text, ',') != NULL);
    if (has_digits) {
        column->precision = (unsigned)rows_integer(rows, row, FIELD_PRECISION);
        column->scale = (unsigned)rows_integer(rows, row, FIELD_SCALE);
    } else if (type == COLUMN_BIT) {
        column->bits = (unsigned)rows_integer(rows, row, FIELD_PRECISION);
    } else {
        column->scale = (unsigned)rows_integer(rows, row, FIELD_SECOND_DIGITS);
    }
    column->max_characters = (uint64_t)rows_integer(rows, row, FIELD_MAX_CHARACTERS);
    column->max_bytes = (uint64_t)rows_integer(rows, row, FIELD_MAX_BYTES);
}

/* MariaDB shows a default as SQL, so a constant is quoted or a number. MySQL shows the bare value, and marks the rest.
 */
static bool is_computed(const struct column *column, const char *shown, const char *extra, bool is_mariadb) {
    if (!is_mariadb) {
        bool is_moment = column->type == COLUMN_TIMESTAMP || column->type == COLUMN_DATETIME;
        return strstr(extra, "DEFAULT_GENERATED") != NULL || (is_moment && strstr(shown, "CURRENT_TIMESTAMP") != NULL);
    }
    bool is_quoted = shown[0] == '\'' || strncmp(shown, "b'", 2) == 0 || strncmp(shown, "x'", 2) == 0;
    return !is_quoted && shown[strspn(shown, "0123456789+-.e")] != '\0';
}

static void read_default(struct column *column, const char *shown, const char *extra, bool is_mariadb) {
    bool is_given = shown != NULL && !(is_mariadb && strcmp(shown, "NULL") == 0);
    bool fills_itself = column->is_auto_increment || column->is_generated;
    column->has_default = is_given || column->is_nullable || fills_itself;
    column->default_is_null = !is_given && column->is_nullable && !fills_itself;
    column->default_is_computed = is_given && is_computed(column, shown, extra, is_mariadb);
}

struct column column_read(struct arena *arena, const struct rows *rows, size_t row, bool is_mariadb) {
    struct data_type data_type = find_data_type(rows_value(rows, row, FIELD_DATA_TYPE));
    const char *extra = rows_text(rows, row, FIELD_EXTRA);
    struct column column = {
        .name = arena_copy_text(arena, rows_text(rows, row, FIELD_NAME)),
        .type_text = arena_copy_text(arena, rows_text(rows, row, FIELD_DECLARED_TYPE)),
        .type = data_type.type,
        .bits = data_type.bits,
        .charset = arena_copy(arena, rows_value(rows, row, FIELD_CHARSET)).bytes,
        .collation = arena_copy(arena, rows_value(rows, row, FIELD_COLLATION)).bytes,
        .srid = rows_value(rows, row, FIELD_SRID).bytes != NULL ? rows_integer(rows, row, FIELD_SRID) : -1,
        .is_nullable = strcmp(rows_text(rows, row, FIELD_IS_NULLABLE), "YES") == 0,
        .is_auto_increment = strcasestr(extra, "auto_increment") != NULL,
        .is_generated = strstr(extra, " GENERATED") != NULL, /* Not MySQL's DEFAULT_GENERATED. */
        .is_invisible = strcasestr(extra, "INVISIBLE") != NULL,
        .updates_itself = strcasestr(extra, "on update") != NULL,
    };
    read_default(&column, rows_value(rows, row, FIELD_DEFAULT).bytes, extra, is_mariadb);
    if (column.type == COLUMN_ENUM || column.type == COLUMN_SET) {
        column.label_count = labels_parse(slice_of(column.type_text), arena, &column.labels);
    } else {
        column.is_unsigned = strstr(column.type_text, " unsigned") != NULL;
    }
    read_sizes(&column, rows, row);
    return column;
}

bool column_holds_text(const struct column *column) {
    return column->type == COLUMN_CHAR || column->type == COLUMN_VARCHAR || column->type == COLUMN_TEXT;
}
