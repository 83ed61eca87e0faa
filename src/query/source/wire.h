/* A record's key or its value, from bytes to a decoded document by the table's format. */
#ifndef LOCKSTEP_QUERY_SOURCE_WIRE_H
#define LOCKSTEP_QUERY_SOURCE_WIRE_H

#include "format/json_layout.h"
#include "format/registry/framed.h"
#include "query/source/typing.h"

struct avro_type;
struct transcoder;

/* A zeroed struct may be closed. */
struct wire {
    struct typing typing;
    enum framed_part part;
    struct framed *framed;
    const struct avro_type *derived;
    struct transcoder *transcoder;
    struct json_layout layout;
    bool tries_cells;      /* The bytes are JSON as they come, and only some members are wanted. */
    struct value in_cells; /* Stands for a document whose members are left in the layout. */
};

/* Borrows all. Fails with ERROR_SETUP. */
bool wire_open(struct wire *wire, const struct step *step, enum framed_part part, struct reading *reading,
               struct arena *arena, struct error *err);
void wire_close(struct wire *wire);

/* `*document` is in the scratch arena. It is NULL for a null part, unless the format is raw, and after a fault that
 * ignore-parse-errors passes over. Fails as scan_read does. */
bool wire_read(struct wire *wire, struct slice bytes, struct value **document);

/* As typing_fill_row, for an object of the document that was last read. */
bool wire_fill_row(const struct wire *wire, const struct value *object, struct datum *row);

/* For a failure that `err` holds: true if the format passes over it, which is then noted. */
bool wire_tolerates(const struct wire *wire, const struct error *err);

#endif
