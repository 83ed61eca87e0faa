/* From decoded values to the declared types, as Flink's formats make them. */
#ifndef LOCKSTEP_QUERY_SOURCE_TYPING_H
#define LOCKSTEP_QUERY_SOURCE_TYPING_H

#include "base/name_index.h"
#include "base/record.h"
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
    size_t unused_run; /* Of a column: how many are unused in a row from it. */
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

/* One value in the same way. An absent one is NULL. */
bool typing_convert(const struct typing *typing, const struct shape *shape, const struct value *value,
                    struct datum *datum);

/* The short way for an integer that fits, as most numbers are. */
bool typing_plain_number(const struct type *type, const struct value *value, struct datum *datum);

/* For this folder. The value is not null, and the type has no fields. Each gives NULL, or what is wrong. */
const char *typing_number(const struct typing *typing, const struct type *type, const struct value *value,
                          struct datum *datum);
const char *typing_time(const struct typing *typing, const struct type *type, const struct value *value,
                        struct datum *datum);

#endif
