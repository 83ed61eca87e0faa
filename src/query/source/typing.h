/* From decoded values to the declared types, as Flink's formats make them. */
#ifndef LOCKSTEP_QUERY_SOURCE_TYPING_H
#define LOCKSTEP_QUERY_SOURCE_TYPING_H

#include "base/name_index.h"
#include "base/record.h"
#include "format/json_layout.h"
#include "plan/plan.h"

/* Whose way of writing values it is. */
enum spelling {
    SPELLING_JSON,
    SPELLING_CHANGE_JSON, /* Flink reads these messages as a tree, which forgets how a number was written. */
    SPELLING_CSV,
    SPELLING_TYPED, /* A schema says what each value is. */
};

/* One record on its way to rows. */
struct reading {
    const struct record *record;
    struct arena *arena;  /* The round's. */
    struct arena scratch; /* For the decoded values. It is reset for each record. */
    struct error *err;    /* Holds the first fault that was tolerated, until one is not. */
    bool has_fault;
};

/* Notes a fault that Flink passes over. The record's rows stand, and the record is kept. */
PRINTF_LIKE(2) void reading_note(struct reading *reading, const char *format, ...);

/* The text itself if it is in the record, and otherwise a copy in the round's arena. */
struct slice reading_keep(struct reading *reading, struct slice text);

/* A declared type, with its fields ready to be found by name. */
struct shape {
    struct type type;
    struct slice name;
    size_t place; /* Among its parent's datums. */
    bool is_used;
    int64_t integer_bound; /* An integer of a smaller size fits as it is. */
    struct shape *fields;
    size_t field_count;
    struct name_index index; /* Of a row's fields. */
};

/* How the key or the value of one table is typed. */
struct typing {
    struct reading *reading;
    const struct wire_options *options;
    enum spelling spelling;
    bool has_decimals;
    struct shape row; /* Its fields' places are the table's columns. */
};

void typing_prepare(struct typing *typing, const struct step *step, const struct wire_options *options,
                    struct reading *reading, struct arena *arena);
struct shape shape_of(struct type type, struct slice name, struct arena *arena);

/* Sets the used columns that `object` has, and leaves the others. For CSV it is an array. With ignore-parse-errors, a
 * value that does not fit is NULL, and the fault is noted. Fails with ERROR_BAD_RECORD. */
bool typing_fill_row(const struct typing *typing, const struct value *object, struct datum *row);

/* The same, for the cells of a layout whose tags are the shapes of columns. */
bool typing_fill_from_cells(const struct typing *typing, const struct json_cell *cells, size_t count,
                            struct datum *row);

/* One value in the same way. An absent one is NULL. */
bool typing_convert(const struct typing *typing, const struct shape *shape, const struct value *value,
                    struct datum *datum);

int64_t typing_largest_integer(enum type_kind kind);

/* For this folder. The value is not null, and the type has no fields. Each gives NULL, or what is wrong. */
const char *typing_number(const struct typing *typing, const struct type *type, const struct value *value,
                          struct datum *datum);
const char *typing_time(const struct typing *typing, const struct type *type, const struct value *value,
                        struct datum *datum);

#endif
