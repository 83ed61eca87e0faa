/* From a change's fields to cells that the server stores unchanged. One thread uses a mapping at a time.
 *
 * A value that does not fit is ERROR_BAD_RECORD. The message names the field, the column, the cause and the fix, and
 * quotes no value, since a value may be a secret. */
#ifndef LOCKSTEP_MAPPING_MAPPING_H
#define LOCKSTEP_MAPPING_MAPPING_H

#include "convert/facts.h"
#include "format/decoder.h"
#include "mysql/cell.h"
#include "mysql/table.h"

struct mapping;
struct script;

/* A mapping borrows all of these, and the settings, table and columns that it is made from. */
struct mapping_context {
    const struct job *job;
    struct decoder *decoder; /* Decodes the Kafka key, when a column needs it. */
    struct script *script;   /* Compiles and runs `expr`; may be NULL when no column has one. */
    struct facts *facts;
    const struct sink_settings *sink;  /* As the job file has it. */
    enum zero_date_policy zero_dates;  /* Unset is an error. */
    const struct server_facts *server; /* For lists, whose columns do not say whose they are; may be NULL. */
};

/* Gives one cell for each of the table's columns, in the table's order; a generated column's is CELL_ABSENT. Fails with
 * ERROR_SETUP, as when `columns` names one that the table lacks. */
struct mapping *mapping_for_table(const struct mapping_context *context, const struct sink_settings *sink,
                                  const struct table *table, struct error *err);

struct mapping_parameter {
    const struct column_settings *settings; /* With neither `from` nor `expr`, its cell is CELL_ABSENT. */
    const struct column *column;            /* NULL: `settings->type` decides, or else the value's own kind. */
    bool as_instant;                        /* Instead of either: CELL_INTEGER, microseconds since 1970 in UTC. */
    bool may_be_absent;                     /* A record without it is no less meant for the sink. */
};

/* Gives one cell for each parameter, and copies the list. Fields that none of them reads are not unknown. Without a
 * column, a number is CELL_INTEGER or CELL_UNSIGNED if it can be, else CELL_DECIMAL with its own decimal places; one
 * that no DECIMAL holds is CELL_DOUBLE. */
struct mapping *mapping_for_list(const struct mapping_context *context, const struct mapping_parameter *parameters,
                                 size_t count, struct error *err);
void mapping_leave_out(struct mapping *mapping, size_t index); /* Its cell is CELL_ABSENT from now on. */
void mapping_destroy(struct mapping *mapping);

/* Set the first four and zero the rest. Use one input for all of a record's changes and sinks, setting `change` for
 * each, and the key is decoded at most once. */
struct mapping_input {
    const struct record *record; /* Cells may borrow from `record->value`: keep those bytes as long as the cells. */
    const struct change *change;
    struct arena *scratch;       /* For the key and the results of expressions; may be reset after the record. */
    struct arena *arena;         /* For the bytes of cells. */
    const struct change *parent; /* Under `each`: the record's own change, while `change` holds an element. */
    size_t index;                /* Of that element. */
    const struct value *key;
    bool is_key_decoded;
    bool follows_its_delete; /* A tombstone, and the last delete event had its Kafka key. */
};

/* Fills every cell from `change->after`. An absent field gives CELL_ABSENT, also where the column has no default: that
 * is the caller's to judge. A null gives CELL_NULL; in a NOT NULL column it is a bad record, or with AUTO_INCREMENT
 * CELL_ABSENT. Under `unknown_fields: add_column` a new field is ERROR_STALE. Decoding the key can fail as the decoder
 * does. A record is bad if it has none of the fields that the mapping expects, or as mapping_check_envelope says. */
bool mapping_fill(struct mapping *mapping, struct mapping_input *input, struct cell *cells, struct error *err);

/* A shorter way to mapping_fill, for a record's value in plain JSON. If that is laid out like an earlier one, the first
 * gives a change that only this mapping's mapping_fill may look into, until the next call. Otherwise it gives NULL:
 * pass the text to the second, once the record has been decoded and filled as usual. */
const struct change *mapping_read_flat(struct mapping *mapping, struct slice text);
void mapping_note_unflat(struct mapping *mapping, struct slice text, struct arena *scratch);

/* Fills the `chosen` cells, or all if it is NULL, from the old row; the others are left as they are. Fields come from
 * `change->before`, and for a delete or tombstone then from the Kafka key: by name if it is an object, or as a whole if
 * exactly one chosen column reads a field. What neither has is CELL_ABSENT. A null is always CELL_NULL. */
bool mapping_fill_old(struct mapping *mapping, struct mapping_input *input, const uint16_t *chosen, size_t chosen_count,
                      struct cell *cells, struct error *err);

/* Gives the values that mapping_fill would convert, with NULL for an absent one. */
bool mapping_read(struct mapping *mapping, struct mapping_input *input, const struct value **values, struct error *err);

/* Fails for a producer's envelope that the job's format does not open and no source reaches into. */
bool mapping_check_envelope(const struct mapping *mapping, const struct value *row, struct error *err);

/* A field that is ignored may have been given a column since the table was read. After the first call, warnings about
 * such fields wait for the second, which says that the table is unchanged. Any thread may make the second. */
void mapping_hold_warnings(struct mapping *mapping);
void mapping_confirm(struct mapping *mapping);

/* Whether a field of that name has a column, or is read for one. */
bool mapping_knows(const struct mapping *mapping, struct slice name);

/* Walks the members of `row` that need a new column, from `previous` = NULL. A null of no declared type needs none. */
const struct value *mapping_next_unknown(const struct mapping *mapping, const struct value *row,
                                         const struct value *previous);

/* Converts a constant, such as one of `deletes: {set: ...}`, for the cell at `index`. Its bytes are put in `arena`. */
bool mapping_convert(struct mapping *mapping, size_t index, const struct value *value, struct arena *arena,
                     struct cell *cell, struct error *err);

#endif
