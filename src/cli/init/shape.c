#include "cli/init/shape.h"

#include "base/text.h"
#include "format/json.h"
#include "map/decimal.h"
#include "map/names.h"
#include "map/time_text.h"
#include "mysql/connection.h"

enum {
    MOST_FIELDS = 1000,
    LONGEST_NAME = 64,
    KEY_CHARACTERS = 700,
    USUAL_KEY_CHARACTERS = 255
};

enum sort {
    BOOLEANS = 1,
    NUMBERS = 2,
    DATES = 4,
    MOMENTS = 8,
    DOCUMENTS = 16,
    BYTES = 32,
    TEXTS = 64
};

struct field_shape {
    struct field_shape *next;
    const char *name;
    const char *declared; /* By the newest schema that has it. */
    unsigned sorts;
    int whole_digits;
    int places;
    size_t longest_bytes;
};

static int larger(int one, int other) {
    return one > other ? one : other;
}

static enum sort add_number(struct field_shape *field, struct slice text) {
    struct decimal number;
    if (decimal_parse(text, &number) != DECIMAL_OK) {
        return TEXTS;
    }
    /* 4.00 is whole, but its neighbours will not be. */
    bool has_point = memchr(text.bytes, '.', text.length) != NULL;
    field->whole_digits = larger(field->whole_digits, decimal_whole_digits(&number));
    field->places = larger(field->places, larger(decimal_places(&number), has_point));
    return NUMBERS;
}

/* Only ISO 8601's order is taken for a date, and only CSV's text for a number, which leaves out 007. */
static enum sort add_text(struct field_shape *field, struct slice text, enum dialect dialect) {
    struct time_text time;
    if (text.length >= 10 && text.bytes[4] == '-' && text.bytes[7] == '-' && time_text_read(text, &time) &&
        time.has_date && calendar_is_valid(&time.civil)) {
        return time.has_clock ? MOMENTS : DATES;
    }
    return dialect == DIALECT_CSV && json_is_number(text) ? add_number(field, text) : TEXTS;
}

static unsigned add_value(struct field_shape *field, const struct value *value, enum dialect dialect) {
    switch (value->kind) {
    case VALUE_NULL:
    case VALUE_UNCHANGED:
        return 0;
    case VALUE_BOOLEAN:
        return BOOLEANS;
    case VALUE_NUMBER:
        return add_number(field, value->text);
    case VALUE_TEXT:
        field->longest_bytes = value->text.length > field->longest_bytes ? value->text.length : field->longest_bytes;
        return add_text(field, value->text, dialect);
    case VALUE_BYTES:
    case VALUE_GEOMETRY:
        return BYTES;
    case VALUE_DATE:
        return DATES;
    case VALUE_DATETIME:
    case VALUE_INSTANT:
        return MOMENTS;
    case VALUE_JSON:
    case VALUE_ARRAY:
    case VALUE_OBJECT:
        return DOCUMENTS;
    case VALUE_TIME:
        break;
    }
    return TEXTS;
}

void shape_add(struct shape *shape, const struct change *change, struct draft *draft) {
    for (const struct value *member = change->after->children.first; member != NULL; member = member->next) {
        struct field_shape **place = &shape->first;
        while (*place != NULL && !name_equal_fold(slice_of((*place)->name), member->name)) {
            place = &(*place)->next;
        }
        if (*place == NULL) {
            if (shape->names.count == MOST_FIELDS || memchr(member->name.bytes, '\0', member->name.length) != NULL) {
                continue;
            }
            *place = arena_zeroed(&draft->arena, 1, sizeof **place);
            (*place)->name = arena_copy(&draft->arena, member->name).bytes;
            draft_append(draft, &shape->names, (*place)->name);
        }
        struct field_shape *field = *place;
        field->sorts |= add_value(field, member, change->dialect);
        if (member->sql_type != NULL && (field->declared == NULL || strcmp(field->declared, member->sql_type) != 0)) {
            field->declared = arena_copy_text(&draft->arena, member->sql_type);
        }
    }
}

static const char *number_type(const struct field_shape *field, struct arena *arena) {
    if (field->places == 0 && field->whole_digits < 19) {
        return "bigint";
    }
    int places = field->places == 0 ? 0 : larger(field->places, 6);
    if (places > 30 || field->whole_digits + places > 65) {
        return "double";
    }
    return arena_format(arena, "decimal(%d,%d)", larger(field->whole_digits, 20) + places, places);
}

static const char *type_of(const struct field_shape *field, struct arena *arena) {
    if (field->declared != NULL) {
        return field->declared;
    }
    if ((field->sorts & DOCUMENTS) != 0) {
        return "json";
    }
    switch (field->sorts) {
    case BOOLEANS:
        return "boolean";
    case NUMBERS:
        return number_type(field, arena);
    case DATES:
        return "date";
    case MOMENTS:
    case MOMENTS | DATES:
        return "datetime(6)";
    case BYTES:
        return "longblob";
    default:
        return field->longest_bytes > 8000 ? "longtext" : "text";
    }
}

/* A key is bounded, and tells keys apart by their letter case as Kafka does. */
static const char *key_type_of(const struct field_shape *field, size_t key_count, struct arena *arena) {
    const char *type = type_of(field, arena);
    int room = (int)(KEY_CHARACTERS / key_count);
    int length =
        field->longest_bytes * 2 > USUAL_KEY_CHARACTERS || room < USUAL_KEY_CHARACTERS ? room : USUAL_KEY_CHARACTERS;
    bool has_length = strchr(type, '(') != NULL;
    if (!has_length && strstr(type, "blob") != NULL) {
        return arena_format(arena, "varbinary(%d)", length);
    }
    if (!has_length && (strstr(type, "text") != NULL || strcmp(type, "json") == 0)) {
        type = arena_format(arena, "varchar(%d)", length);
    }
    return strncmp(type, "varchar", 7) == 0 || strncmp(type, "char", 4) == 0
               ? arena_format(arena, "%s COLLATE utf8mb4_bin", type)
               : type;
}

static bool can_name_column(struct slice name) {
    size_t count = 0;
    uint32_t point = 0;
    for (size_t length = 0; (length = text_decode(name, &point)) > 0 && point >= ' ' && point <= 0xFFFF; count++) {
        name = slice_from(name, length);
    }
    return name.length == 0 && count > 0 && count <= LONGEST_NAME && point != ' ';
}

void shape_write_table(const struct shape *shape, const char *table, const struct text_list *key, struct draft *draft) {
    const char *separator = "\n";
    sql_append(&draft->sql, "CREATE TABLE %n (", table);
    for (const struct field_shape *field = shape->first; field != NULL; field = field->next) {
        bool is_key = false;
        for (size_t i = 0; i < key->count; i++) {
            is_key |= name_equal_fold(slice_of(key->items[i]), slice_of(field->name));
        }
        if (!can_name_column(slice_of(field->name))) {
            draft_note(draft, "No column can be named \"%.80s\". Add one for that field, and map it under `columns`.",
                       field->name);
            continue;
        }
        sql_append(&draft->sql, "%r  %n %r %r", separator, field->name,
                   is_key ? key_type_of(field, key->count, &draft->arena) : type_of(field, &draft->arena),
                   is_key ? "NOT NULL" : "NULL");
        separator = ",\n";
    }
    for (size_t i = 0; i < key->count; i++) {
        sql_append(&draft->sql, "%r%n%r", i == 0 ? ",\n  PRIMARY KEY (" : ", ", key->items[i],
                   i + 1 == key->count ? ")" : "");
    }
    buffer_append_text(&draft->sql, "\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;\n");
}
