/* The parts of a mapping, for the files that build and run it. */
#ifndef LOCKSTEP_MAP_SOURCE_H
#define LOCKSTEP_MAP_SOURCE_H

#include "map/convert.h"
#include "map/mapping.h"
#include "map/path.h"

enum source_kind {
    SOURCE_NOTHING,
    SOURCE_FIELD, /* A member of the row. */
    SOURCE_PATH,
    SOURCE_EXPRESSION,
};

/* How one cell gets its value. */
struct source {
    enum source_kind kind;
    bool is_not_null;
    size_t finding;       /* Of the field, or of the first step of a path into the row. */
    size_t whole_finding; /* Of a field that is named like the whole path, as flattened records have. */
    struct path path;
    const struct script_expression *expression;
    struct converter converter;
};

struct mapping {
    struct arena arena;
    struct mapping_context context;
    const char *table_name; /* NULL for a list. */
    enum unknown_field_policy unknown_fields;
    bool reads_whole_value;
    struct matcher *matcher;
    struct source *sources;
    size_t source_count;
};

/* A value, and whose spelling it is in. */
struct sourced {
    const struct value *value; /* NULL if it is absent. */
    enum dialect dialect;
};

/* Reads a path that does not start in the row. `row` is what $value stands for. */
bool source_read_outside(const struct mapping *mapping, const struct source *source, struct mapping_input *input,
                         const struct value *row, struct sourced *result, struct error *err);

/* Makes `input->key` ready. */
bool source_decode_key(const struct mapping *mapping, struct mapping_input *input, struct error *err);

/* Applies `unknown_fields` to a row that has some. */
bool unknown_fields_judge(const struct mapping *mapping, const struct value *row, const struct findings *findings,
                          struct arena *scratch, struct error *err);

#endif
