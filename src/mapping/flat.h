/* Most topics hold flat JSON objects that all have the same names. Which member fills which cell is then worked out
 * once, and short integers and plain text go from the record to their cells with no value made in between.
 * Private to this folder. */
#ifndef LOCKSTEP_MAPPING_FLAT_H
#define LOCKSTEP_MAPPING_FLAT_H

#include "format/json_layout.h"
#include "mapping/mapping.h"

/* A zeroed struct knows no layout. */
struct flat {
    struct json_layout layout;   /* Its arena holds these two as well. */
    struct flat_source *sources; /* One for each of the mapping's. */
    struct value *values;        /* The members of `row`. */
    bool has_values;             /* They have been given their content for this record. */
    size_t ignored_count;        /* Members that count as unknown fields. */
    unsigned miss_count;
    struct value row;
    struct change change;
};

/* mapping_fill, for the change that mapping_read_flat gave. */
bool flat_fill(struct mapping *mapping, const struct mapping_input *input, struct cell *cells, struct error *err);

#endif
