/* The parts of a mapping, for the files that build and run it. */
#ifndef LOCKSTEP_MAPPING_SOURCE_H
#define LOCKSTEP_MAPPING_SOURCE_H

#include <pthread.h>

#include "convert/convert.h"
#include "mapping/flat.h"
#include "mapping/path.h"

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
    bool may_be_absent;
    bool tells;        /* A value from it is something that the record says. */
    size_t pick;       /* Of the field, or of the first step of a path into the row. */
    size_t whole_pick; /* Of a field that is named like the whole path, as flattened records have. */
    struct path path;
    const struct script_expression *expression;
    struct converter converter;
};

/* Warnings that wait for mapping_confirm, which another thread calls. */
struct held_warnings {
    bool is_on;
    pthread_mutex_t lock;
    struct arena arena;
    struct held_warning *first;
    size_t count;
};

struct mapping {
    struct arena arena;
    struct mapping_context context;
    const char *table_name; /* NULL for a list. */
    enum unknown_field_policy unknown_fields;
    bool is_choosy; /* Fields without a column are left out on purpose. */
    bool reads_whole_value;
    bool reads_fields;
    bool expects_fields;     /* A record that has none of them is bad. */
    bool has_text_keys;      /* A key has been seen that no binary number could be. */
    size_t binary_key_bytes; /* The length of a key that seemed to be one, or 0. */
    struct held_warnings held;
    struct matcher *matcher;
    struct source *sources;
    size_t source_count;
    struct flat flat;
};

/* A value, and whose spelling it is in. */
struct sourced {
    const struct value *value; /* NULL if it is absent. */
    enum dialect dialect;
};

/* Fills one cell from a plain record, as mapping_fill does. `value` is NULL if it is absent. */
bool source_fill(struct mapping *mapping, size_t index, const struct mapping_input *input, const struct value *value,
                 struct cell *cell, struct error *err);

/* Reads a path that does not start in the row. `row` is what $value stands for. */
bool source_read_outside(struct mapping *mapping, const struct source *source, struct mapping_input *input,
                         const struct value *row, struct sourced *result, struct error *err);

/* Makes `input->key` ready. */
bool source_decode_key(const struct mapping *mapping, struct mapping_input *input, struct error *err);

/* Whether the decoded key as a whole may fill the cell: one that may be a binary number is bad, unless it stays bytes.
 */
bool source_check_key(struct mapping *mapping, const struct source *source, const struct mapping_input *input,
                      struct error *err);

void relevance_prepare(struct mapping *mapping); /* Once its sources are compiled. */

/* For a mapping that expects fields, when no source that tells had a value. `row` may be NULL. */
bool relevance_judge_silence(const struct mapping *mapping, const struct mapping_input *input, const struct value *row,
                             struct error *err);

/* Applies `unknown_fields` to a row that has some. */
bool unknown_fields_judge(struct mapping *mapping, const struct value *row, const struct picks *picks,
                          struct arena *scratch, struct error *err);

#endif
