#include "query/source/typing.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "expr/json/tree_text.h"
#include "expr/time/forms.h"
#include "value/encoding.h"

void reading_note(struct reading *reading, const char *format, ...) {
    if (!reading->has_fault) {
        char message[sizeof reading->err->message];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        error_fill(reading->err, ERROR_BAD_RECORD, "%s", message);
        reading->has_fault = true;
    }
}

static bool is_inside(struct slice text, struct slice whole) {
    return (uintptr_t)text.bytes - (uintptr_t)whole.bytes < whole.length;
}

struct slice reading_keep(struct reading *reading, struct slice text) {
    if (text.length == 0) {
        return SLICE("");
    }
    bool is_borrowed = is_inside(text, reading->record->value) || is_inside(text, reading->record->key);
    return is_borrowed ? text : arena_copy(reading->arena, text);
}

static void index_fields(struct shape *shape, struct arena *arena) {
    shape->index = name_index_create(arena, shape->field_count);
    for (size_t i = 0; i < shape->field_count; i++) {
        name_index_add(&shape->index, shape->fields[i].name, &shape->fields[i]);
    }
}

/* An element has the name of what holds it, for messages. */
struct shape shape_of(struct type type, struct slice name, struct arena *arena) {
    struct shape shape = {.type = type, .name = name, .is_used = true, .field_count = type.field_count};
    shape.integer_bound = type_is_integer(type) ? typing_largest_integer(type.kind) : 0;
    shape.fields = arena_zeroed(arena, type.field_count + 1, sizeof *shape.fields);
    for (size_t i = 0; i < type.field_count; i++) {
        shape.fields[i] =
            shape_of(type.fields[i].type, type.kind == TYPE_ROW ? slice_of(type.fields[i].name) : name, arena);
        shape.fields[i].place = i;
    }
    if (type.kind == TYPE_MULTISET) {
        shape.fields[1] = shape_of(type_of(TYPE_INT), name, arena);
    } else if (type.kind == TYPE_ROW) {
        index_fields(&shape, arena);
    }
    return shape;
}

static bool holds_decimal(struct type type) {
    bool is_held = type.kind == TYPE_DECIMAL;
    for (size_t i = 0; i < type.field_count; i++) {
        is_held = is_held || holds_decimal(type.fields[i].type);
    }
    return is_held;
}

static enum spelling spelling_of(enum wire_format format) {
    switch (format) {
    case WIRE_JSON:
        return SPELLING_JSON;
    case WIRE_CSV:
        return SPELLING_CSV;
    case WIRE_DEBEZIUM_JSON:
    case WIRE_CANAL_JSON:
    case WIRE_MAXWELL_JSON:
    case WIRE_OGG_JSON:
        return SPELLING_CHANGE_JSON;
    default:
        return SPELLING_TYPED;
    }
}

void typing_prepare(struct typing *typing, const struct step *step, const struct wire_options *options,
                    struct reading *reading, struct arena *arena) {
    *typing = (struct typing){.reading = reading, .options = options, .spelling = spelling_of(options->format)};
    struct shape *fields = arena_zeroed(arena, options->column_count, sizeof *fields);
    for (size_t i = 0; i < options->column_count; i++) {
        const struct declared_column *column = &step->scan.source->table->columns[options->columns[i]];
        fields[i] = shape_of(column->type, slice_from(slice_of(column->name), slice_of(options->prefix).length), arena);
        fields[i].place = options->columns[i];
        fields[i].is_used = step->scan.is_used[options->columns[i]];
        typing->has_decimals = typing->has_decimals || holds_decimal(column->type);
    }
    typing->row = (struct shape){.fields = fields, .field_count = options->column_count};
    index_fields(&typing->row, arena);
}

/* Where a failure has been worded already. */
static const char TOLD[] = "";

static const char *make_boolean(const struct value *value, struct datum *datum) {
    if (value->kind == VALUE_BOOLEAN) {
        datum->truth = value->truth;
        return NULL;
    }
    if (value->kind != VALUE_TEXT && value->kind != VALUE_NUMBER) {
        return "it is neither true nor false";
    }
    struct slice text = form_trim(value->text);
    datum->truth = slice_equal_fold(text, SLICE("true")) || slice_equal(text, SLICE("1"));
    return NULL;
}

static const char *make_text(const struct typing *typing, const struct value *value, struct datum *datum) {
    bool is_json = typing->spelling == SPELLING_JSON || typing->spelling == SPELLING_CHANGE_JSON;
    if (value->kind == VALUE_TEXT || value->kind == VALUE_JSON || value->kind == VALUE_BYTES ||
        (value->kind == VALUE_NUMBER && typing->spelling != SPELLING_CHANGE_JSON)) {
        datum->text = reading_keep(typing->reading, value->text);
        return value->kind != VALUE_BYTES || text_is_utf8(value->text) ? NULL : "its bytes are not UTF-8";
    }
    if (!is_json && value->kind != VALUE_BOOLEAN) {
        return "the record's schema gives it another type";
    }
    struct buffer text = {0};
    json_tree_write(value, typing->has_decimals ? JSON_SHORT_DECIMALS : JSON_DOUBLES, &typing->reading->scratch, &text);
    size_t quotes = value->kind == VALUE_NUMBER && text.bytes[0] == '"'; /* Around an infinity. */
    datum->text = arena_copy(typing->reading->arena, (struct slice){text.bytes + quotes, text.length - 2 * quotes});
    buffer_release(&text);
    return NULL;
}

static const char *make_bytes(const struct typing *typing, const struct value *value, struct datum *datum) {
    if (value->kind == VALUE_BYTES || (value->kind == VALUE_TEXT && typing->spelling == SPELLING_TYPED)) {
        datum->text = reading_keep(typing->reading, value->text);
        return NULL;
    }
    struct slice text = value->kind == VALUE_TEXT ? form_trim(value->text) : SLICE("-");
    bool is_standard = text.length % 4 == 0 && memchr(text.bytes, '-', text.length) == NULL &&
                       memchr(text.bytes, '_', text.length) == NULL;
    bool is_decoded = is_standard && base64_decode(text, typing->reading->arena, &datum->text);
    return is_decoded ? NULL : "it is not base64";
}

static struct datum *make_items(const struct typing *typing, size_t count, struct datum *datum) {
    struct datum *items = arena_allocate(typing->reading->arena, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = DATUM_NULL;
    }
    datum->list.items = items;
    datum->list.count = count;
    return items;
}

static const char *make_array(const struct typing *typing, const struct shape *shape, const struct value *value,
                              struct datum *datum) {
    if (value->kind != VALUE_ARRAY) {
        return "it is no array";
    }
    struct datum *item = make_items(typing, value_count(value), datum);
    for (const struct value *element = value->children.first; element != NULL; element = element->next, item++) {
        if (!typing_convert(typing, &shape->fields[0], element, item)) {
            return TOLD;
        }
        if (item->is_null && shape->fields[0].type.is_not_null) {
            return "an element is null, though it is declared NOT NULL";
        }
    }
    return NULL;
}

/* Of two members with one name, the last stands. */
static const char *make_map(const struct typing *typing, const struct shape *shape, const struct value *value,
                            struct datum *datum) {
    if (value->kind != VALUE_OBJECT) {
        return "it is no object";
    }
    size_t count = value_count(value);
    struct datum *items = make_items(typing, 2 * count, datum);
    struct name_index seen = name_index_create(&typing->reading->scratch, count);
    datum->list.count = 0;
    for (const struct value *member = value->children.first; member != NULL; member = member->next) {
        struct datum *entry = name_index_add(&seen, member->name, &items[datum->list.count]);
        datum->list.count += entry == &items[datum->list.count] ? 2 : 0;
        struct value key = {.kind = VALUE_TEXT, .text = member->name};
        if (!typing_convert(typing, &shape->fields[0], &key, &entry[0]) ||
            !typing_convert(typing, &shape->fields[1], member, &entry[1])) {
            return TOLD;
        }
        if (entry[1].is_null && shape->fields[1].type.is_not_null) {
            return "a value is null, though it is declared NOT NULL";
        }
    }
    return NULL;
}

static bool check_nothing_is_missing(const struct typing *typing, const struct shape *shape,
                                     const struct value *object) {
    for (size_t i = 0; i < shape->field_count; i++) {
        if (value_member(object, shape->fields[i].name) == NULL) {
            return error_set(typing->reading->err, ERROR_BAD_RECORD,
                             "the field \"%.*s\" is missing, and json.fail-on-missing-field is true",
                             SLICE_ARGS(shape->fields[i].name));
        }
    }
    return true;
}

/* Members mostly come in the order of the columns, so the next one is tried before the index. */
static bool fill_by_name(const struct typing *typing, const struct shape *shape, const struct value *object,
                         struct datum *items) {
    const struct shape *next = shape->fields;
    const struct shape *end = shape->fields + shape->field_count;
    for (const struct value *member = object->children.first; member != NULL; member = member->next) {
        bool is_next = next < end && slice_equal(next->name, member->name);
        const struct shape *field = is_next ? next : name_index_find(&shape->index, member->name);
        if (field == NULL) {
            continue;
        }
        next = field + 1;
        if (field->is_used && !typing_convert(typing, field, member, &items[field->place])) {
            return false;
        }
    }
    return !typing->options->fails_on_missing_field || check_nothing_is_missing(typing, shape, object);
}

static bool fill_by_position(const struct typing *typing, const struct shape *shape, const struct value *array,
                             struct datum *items) {
    size_t count = value_count(array);
    if (count != shape->field_count && typing->options->ignores_parse_errors) {
        reading_note(typing->reading, "the CSV has %zu fields where %zu are declared", count, shape->field_count);
    } else if (count != shape->field_count) {
        return error_set(typing->reading->err, ERROR_BAD_RECORD,
                         "the CSV has %zu fields where %zu are declared. Check the columns and the delimiters", count,
                         shape->field_count);
    }
    const struct value *value = array->children.first;
    for (size_t i = 0; i < shape->field_count && value != NULL; i++, value = value->next) {
        const struct shape *field = &shape->fields[i];
        if (field->is_used && !typing_convert(typing, field, value, &items[field->place])) {
            return false;
        }
    }
    return true;
}

static const char *make_row(const struct typing *typing, const struct shape *shape, const struct value *value,
                            struct datum *datum) {
    bool is_csv = typing->spelling == SPELLING_CSV;
    if (value->kind != (is_csv ? VALUE_ARRAY : VALUE_OBJECT)) {
        return "it is no object";
    }
    if (is_csv && value->children.first == NULL) {
        *datum = DATUM_NULL;
        return NULL;
    }
    struct datum *items = make_items(typing, shape->field_count, datum);
    if (!(is_csv ? fill_by_position : fill_by_name)(typing, shape, value, items)) {
        return TOLD;
    }
    for (size_t i = 0; i < shape->field_count; i++) {
        if (items[i].is_null && shape->fields[i].type.is_not_null) {
            return "a field is null or missing, though it is declared NOT NULL";
        }
    }
    return NULL;
}

static const char *make(const struct typing *typing, const struct shape *shape, const struct value *value,
                        struct datum *datum) {
    switch (shape->type.kind) {
    case TYPE_NULL:
    case TYPE_SYMBOL:
        *datum = DATUM_NULL;
        return NULL;
    case TYPE_BOOLEAN:
        return make_boolean(value, datum);
    case TYPE_CHAR:
    case TYPE_VARCHAR:
        return make_text(typing, value, datum);
    case TYPE_BINARY:
    case TYPE_VARBINARY:
        return make_bytes(typing, value, datum);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_LTZ:
        return typing_time(typing, &shape->type, value, datum);
    case TYPE_ARRAY:
        return make_array(typing, shape, value, datum);
    case TYPE_MAP:
    case TYPE_MULTISET:
        return make_map(typing, shape, value, datum);
    case TYPE_ROW:
        return make_row(typing, shape, value, datum);
    default:
        return typing_number(typing, &shape->type, value, datum);
    }
}

static bool refuse(const struct typing *typing, const struct shape *shape, const char *problem) {
    static const char wording[] = "the field \"%.*s\" cannot be read as %s: %s";
    struct reading *reading = typing->reading;
    const char *type = type_text(&reading->scratch, shape->type);
    if (typing->options->ignores_parse_errors) {
        reading_note(reading, wording, SLICE_ARGS(shape->name), type, problem);
        return true;
    }
    return error_set(reading->err, ERROR_BAD_RECORD, wording, SLICE_ARGS(shape->name), type, problem);
}

bool typing_convert(const struct typing *typing, const struct shape *shape, const struct value *value,
                    struct datum *datum) {
    if (value == NULL || value->kind == VALUE_NULL) {
        *datum = DATUM_NULL;
        return true;
    }
    *datum = (struct datum){.unscaled = 0};
    const char *problem = make(typing, shape, value, datum);
    if (problem == NULL) {
        return true;
    }
    *datum = DATUM_NULL;
    return problem != TOLD && refuse(typing, shape, problem);
}

APART static bool convert_cell(const struct typing *typing, const struct json_cell *cell, struct datum *datum) {
    struct value value = {0};
    json_cell_give(cell, &value);
    return typing_convert(typing, cell->tag, &value, datum);
}

inline bool typing_fill_from_cells(const struct typing *typing, const struct json_cell *cells, size_t count,
                                   struct datum *row) {
    for (const struct json_cell *cell = cells; cell < cells + count; cell++) {
        const struct shape *field = cell->tag;
        if (cell->is_whole && llabs(cell->whole) < field->integer_bound) {
            row[field->place] = (struct datum){.integer = cell->whole};
        } else if (!convert_cell(typing, cell, &row[field->place])) {
            return false;
        }
    }
    return true;
}

bool typing_fill_row(const struct typing *typing, const struct value *object, struct datum *row) {
    if (typing->spelling == SPELLING_CSV) {
        return fill_by_position(typing, &typing->row, object, row);
    }
    if (object->kind == VALUE_OBJECT) {
        return fill_by_name(typing, &typing->row, object, row);
    }
    bool is_twice = object->kind == VALUE_TEXT && slice_starts_with(object->text, SLICE("{"));
    return error_set(typing->reading->err, ERROR_BAD_RECORD, "expected an object with fields, but found %s",
                     is_twice ? "a string that seems to hold one. Have the producer encode its JSON once, not twice"
                     : object->kind == VALUE_ARRAY ? "an array"
                                                   : "a single value");
}
