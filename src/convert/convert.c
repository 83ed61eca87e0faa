/* Chooses the conversion for a column, and words refusals. */
#include "convert/convert.h"

#include <ctype.h>

#include "base/text.h"
#include "convert/job_zone.h"
#include "value/time_text.h"

enum {
    LONGEST_TYPE_TEXT = 120
};

#define ANY_LENGTH .max_characters = UINT32_MAX, .max_bytes = UINT32_MAX

/* What a parameter's `type` stands for. An integer without `bits` is signed or not as its value needs, and a decimal
 * without `precision` keeps its own places. */
enum stand_in {
    AS_INTEGER,
    AS_DECIMAL,
    AS_DOUBLE,
    AS_BOOLEAN,
    AS_TEXT,
    AS_BINARY,
    AS_JSON,
    AS_DATE,
    AS_TIME,
    AS_DATETIME,
    AS_TIMESTAMP
};
static const struct column STAND_INS[] = {
    [AS_INTEGER] = {.type_text = "integer", .type = COLUMN_INTEGER},
    [AS_DECIMAL] = {.type_text = "decimal", .type = COLUMN_DECIMAL},
    [AS_DOUBLE] = {.type_text = "double", .type = COLUMN_DOUBLE},
    [AS_BOOLEAN] = {.type_text = "boolean", .type = COLUMN_INTEGER, .bits = 1, .is_unsigned = true},
    [AS_TEXT] = {.type_text = "text", .type = COLUMN_TEXT, ANY_LENGTH},
    [AS_BINARY] = {.type_text = "binary", .type = COLUMN_BLOB, ANY_LENGTH},
    [AS_JSON] = {.type_text = "json", .type = COLUMN_JSON, ANY_LENGTH},
    [AS_DATE] = {.type_text = "date", .type = COLUMN_DATE},
    [AS_TIME] = {.type_text = "time", .type = COLUMN_TIME, .scale = 6},
    [AS_DATETIME] = {.type_text = "datetime", .type = COLUMN_DATETIME, .scale = 6},
    [AS_TIMESTAMP] = {.type_text = "timestamp", .type = COLUMN_TIMESTAMP, .scale = 6},
};
static const struct column INSTANT = {.type_text = "a point in time", .type = COLUMN_TIMESTAMP, .scale = 6};

bool column_holds_bytes(const struct column *column) {
    return column->type == COLUMN_BINARY || column->type == COLUMN_VARBINARY || column->type == COLUMN_BLOB;
}

bool column_holds_numbers(const struct column *column) {
    return column->type == COLUMN_INTEGER || column->type == COLUMN_DECIMAL || column->type == COLUMN_FLOAT ||
           column->type == COLUMN_DOUBLE;
}

bool column_holds_times(const struct column *column) {
    return column->type == COLUMN_DATE || column->type == COLUMN_TIME || column->type == COLUMN_DATETIME ||
           column->type == COLUMN_TIMESTAMP;
}

static bool convert_other(const struct conversion *conversion) {
    return refuse(conversion, "lockstep does not know that type: leave the column out, or change its type",
                  "has a value");
}

static convert_function *function_for(enum column_type type) {
    switch (type) {
    case COLUMN_INTEGER:
        return convert_integer;
    case COLUMN_DECIMAL:
        return convert_decimal;
    case COLUMN_FLOAT:
    case COLUMN_DOUBLE:
        return convert_float;
    case COLUMN_BIT:
        return convert_bit;
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_TEXT:
        return convert_text;
    case COLUMN_BINARY:
    case COLUMN_VARBINARY:
    case COLUMN_BLOB:
        return convert_binary;
    case COLUMN_ENUM:
        return convert_enum;
    case COLUMN_SET:
        return convert_set;
    case COLUMN_JSON:
        return convert_json;
    case COLUMN_YEAR:
        return convert_year;
    case COLUMN_DATE:
        return convert_date;
    case COLUMN_TIME:
        return convert_time;
    case COLUMN_DATETIME:
        return convert_datetime;
    case COLUMN_TIMESTAMP:
        return convert_timestamp;
    case COLUMN_GEOMETRY:
        return convert_geometry;
    case COLUMN_UUID:
        return convert_uuid;
    case COLUMN_INET4:
    case COLUMN_INET6:
        return convert_address;
    case COLUMN_VECTOR:
        return convert_vector;
    case COLUMN_OTHER:
        break;
    }
    return convert_other;
}

static enum stand_in stand_in_for(enum value_kind kind) {
    switch (kind) {
    case VALUE_BOOLEAN:
        return AS_BOOLEAN;
    case VALUE_NUMBER:
        return AS_DOUBLE;
    case VALUE_BYTES:
    case VALUE_GEOMETRY:
        return AS_BINARY;
    case VALUE_DATE:
        return AS_DATE;
    case VALUE_TIME:
        return AS_TIME;
    case VALUE_DATETIME:
    case VALUE_INSTANT:
        return AS_DATETIME;
    case VALUE_NULL:
    case VALUE_UNCHANGED:
    case VALUE_TEXT:
    case VALUE_JSON:
    case VALUE_ARRAY:
    case VALUE_OBJECT:
        break;
    }
    return AS_TEXT;
}

/* A table's own columns are judged when it is loaded. */
static bool check_zone(const struct converter *converter, struct error *err) {
    return converter->column->name != NULL || !column_holds_times(converter->column) ||
           job_zone_require(converter->job, &converter->server, converter->target, err);
}

/* Lends the converter a column that suits this one value. */
static bool convert_own_kind(const struct conversion *conversion) {
    struct converter *converter = conversion->converter;
    enum value_kind kind = conversion->value->kind;
    converter->column = &STAND_INS[stand_in_for(kind)];
    struct error ignored;
    bool is_done = check_zone(converter, &ignored)
                       ? (kind == VALUE_NUMBER ? convert_any_number : function_for(converter->column->type))(conversion)
                       : refuse(conversion, "Set the job's `time_zone`",
                                "is a time in a job without a zone, on a server that is not at UTC");
    converter->column = NULL;
    return is_done;
}

static bool choose_column(struct converter *converter, struct error *err) {
    const struct column_settings *settings = converter->settings;
    if (converter->as_instant) {
        converter->column = &INSTANT;
    }
    if (converter->column != NULL) {
        return true;
    }
    if (settings->type == NULL) {
        if (settings->format != NULL || settings->unit != UNIT_UNSET) {
            converter->column = &STAND_INS[AS_DATETIME];
        } else if (settings->encoding != BINARY_UNSET) {
            converter->column = &STAND_INS[AS_BINARY];
        } else if (settings->has_scale) {
            converter->column = &STAND_INS[AS_DECIMAL];
        }
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(STAND_INS); i++) {
        if (slice_equal_fold(slice_of(settings->type), slice_of(STAND_INS[i].type_text))) {
            converter->column = &STAND_INS[i];
            return true;
        }
    }
    return error_set(err, ERROR_SETUP,
                     "%s has an unknown type. Use integer, decimal, double, boolean, text, binary, json, date, time, "
                     "datetime or timestamp",
                     converter->target);
}

static bool check_settings(const struct converter *converter, struct error *err) {
    const struct column_settings *settings = converter->settings;
    const struct column *column = converter->column;
    bool counts_time = column_holds_numbers(column) && settings->unit != UNIT_UNSET;
    const char *useless = NULL;
    if (settings->format != NULL && !column_holds_times(column) && !counts_time) {
        useless = "`format` is for dates and times";
    } else if (settings->unit != UNIT_UNSET && !column_holds_times(column) && !counts_time) {
        useless = "`unit` is for dates, times and numbers that count time";
    } else if (settings->encoding != BINARY_UNSET && (column_holds_times(column) || column_holds_numbers(column))) {
        useless = "`encoding` is for bytes";
    } else if (settings->has_scale && !column_holds_numbers(column)) {
        useless = "`scale` is for numbers";
    }
    if (useless != NULL) {
        return error_set(err, ERROR_SETUP, "%s, but %s is %.*s. Remove the setting", useless, converter->target,
                         LONGEST_TYPE_TEXT, column->type_text);
    }
    return settings->format == NULL || time_text_check_format(settings->format, err);
}

static void set_range(struct converter *converter) {
    const struct column *column = converter->column;
    unsigned bits = column != NULL ? column->bits : 0;
    if (bits == 0) {
        converter->most_positive = UINT64_MAX;
        converter->most_negative = UINT64_C(1) << 63;
    } else if (column->is_unsigned || column->type == COLUMN_BIT) {
        converter->most_positive = UINT64_MAX >> (64 - bits);
    } else {
        converter->most_negative = UINT64_C(1) << (bits - 1);
        converter->most_positive = converter->most_negative - 1;
    }
}

bool converter_prepare(struct converter *converter, struct error *err) {
    converter->zone = zone_find(slice_of(converter->job->time_zone), err);
    if (converter->zone == NULL) {
        return error_prefix(err, "time_zone \"%s\"", converter->job->time_zone);
    }
    if (!choose_column(converter, err)) {
        return false;
    }
    set_range(converter);
    if (converter->column == NULL) {
        converter->convert = convert_own_kind;
        return true;
    }
    converter->convert = converter->as_instant ? convert_instant : function_for(converter->column->type);
    charset_open(&converter->charset, converter->column->charset);
    return check_settings(converter, err) && check_zone(converter, err);
}

struct plain_values converter_plain_values(const struct converter *converter) {
    const struct column *column = converter->column;
    if (converter->convert == convert_integer && converter->settings->format == NULL) {
        return (struct plain_values){.least = -(int64_t)MIN(converter->most_negative, INT64_MAX),
                                     .end = (int64_t)MIN(converter->most_positive, INT64_MAX - 1) + 1,
                                     .whole_kind = converter->most_negative == 0 ? CELL_UNSIGNED : CELL_INTEGER};
    }
    if (converter->convert == convert_text && converter->charset.kind == CHARSET_UTF8 && column->type != COLUMN_CHAR) {
        uint64_t most = column->type == COLUMN_VARCHAR ? column->max_characters : column->max_bytes;
        return (struct plain_values){.end_of_lengths = (uint32_t)MIN(most + 1, UINT32_MAX)};
    }
    return (struct plain_values){0};
}

void converter_release(struct converter *converter) {
    charset_close(&converter->charset);
    buffer_release(&converter->text);
}

static struct fact *find_fact(const struct conversion *conversion, const char *kind) {
    struct converter *converter = conversion->converter;
    if (converter->facts == NULL || conversion->record == NULL) {
        return NULL;
    }
    if (converter->fact == NULL) {
        converter->fact = facts_about(converter->facts, "%s of %s", kind, converter->subject);
    }
    return converter->fact;
}

const char *conversion_fact(const struct conversion *conversion, const char *kind) {
    const struct fact *fact = find_fact(conversion, kind);
    return fact != NULL ? fact->value : NULL;
}

void conversion_settle(const struct conversion *conversion, const char *kind, const char *value) {
    struct fact *fact = find_fact(conversion, kind);
    if (fact != NULL && fact->value == NULL) {
        (void)facts_agree(conversion->converter->facts, fact, value);
    }
}

/* CSV cannot tell empty from null, so an empty field is null wherever empty text is no value of the column's. */
static bool is_empty_csv_field(const struct conversion *conversion) {
    const struct column *column = conversion->converter->column;
    if (conversion->value->kind != VALUE_TEXT || conversion->value->text.length > 0 || column == NULL) {
        return false;
    }
    for (size_t i = 0; i < column->label_count; i++) {
        if (column->labels[i].length == 0) {
            return false;
        }
    }
    return !column_holds_text(column) && !column_holds_bytes(column) && column->type != COLUMN_SET;
}

bool convert_value(const struct conversion *conversion) {
    enum value_kind kind = conversion->value->kind;
    if (kind == VALUE_UNCHANGED) {
        *conversion->cell = (struct cell){.kind = CELL_UNCHANGED};
        return true;
    }
    if (kind == VALUE_NULL || (conversion->dialect == DIALECT_CSV && is_empty_csv_field(conversion))) {
        *conversion->cell = (struct cell){.kind = CELL_NULL};
        return true;
    }
    return conversion->converter->convert(conversion);
}

const char *value_describe(const struct value *value) {
    switch (value->kind) {
    case VALUE_NULL:
        return "null";
    case VALUE_UNCHANGED:
        return "a placeholder";
    case VALUE_BOOLEAN:
        return "a boolean";
    case VALUE_NUMBER:
        return "a number";
    case VALUE_TEXT:
        return value->text.length > 0 ? "text" : "empty text";
    case VALUE_BYTES:
        return "binary";
    case VALUE_JSON:
        return "a JSON document";
    case VALUE_GEOMETRY:
        return "a geometry";
    case VALUE_DATE:
        return "a date";
    case VALUE_DATETIME:
    case VALUE_INSTANT:
        return "a date and time";
    case VALUE_TIME:
        return "a time";
    case VALUE_ARRAY:
        return "an array";
    case VALUE_OBJECT:
        break;
    }
    return "an object";
}

/* A real column's type goes in capitals, but for the labels of an ENUM or SET. */
static void append_type(struct buffer *out, const struct column *column) {
    char type[LONGEST_TYPE_TEXT];
    text_copy(type, sizeof type, slice_of(column->type_text));
    for (char *at = type; column->name != NULL && *at != '\0' && *at != '\''; at++) {
        *at = (char)toupper((unsigned char)*at);
    }
    buffer_format(out, "%s%s", type, strlen(column->type_text) >= sizeof type ? "..." : "");
}

static void append_fix(struct buffer *out, const struct converter *converter, const char *fix) {
    static const char mark[] = "{there}";
    const char *place = strstr(fix, mark);
    if (place != NULL) {
        buffer_format(out, "%.*s%s%s", (int)(place - fix), fix, converter->home, place + strlen(mark));
    } else {
        buffer_append_text(out, fix);
    }
    if (converter->column->name == NULL && !converter->as_instant && strstr(fix, "column") != NULL) {
        buffer_append_text(out, ". This parameter has no known column: its `type` stands for one");
    }
}

void refuse_with(const struct conversion *conversion, const char *fix, const char *cause, ...) {
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, cause);
    buffer_format_list(&message, cause, arguments);
    va_end(arguments);
    buffer_format(&message, ", but %s is ", conversion->converter->target);
    append_type(&message, conversion->converter->column);
    buffer_append_text(&message, ". ");
    append_fix(&message, conversion->converter, fix);
    error_fill(conversion->err, ERROR_BAD_RECORD, "%s", buffer_text(&message));
    buffer_release(&message);
}
