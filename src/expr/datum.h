/* A value of an SQL type. It does not know its type, and borrows its text and its items. A row is an array of them. */
#ifndef LOCKSTEP_EXPR_DATUM_H
#define LOCKSTEP_EXPR_DATUM_H

#include "expr/type.h"
#include "value/value.h"

__extension__ typedef __int128 int128 __attribute__((aligned(8)));
__extension__ typedef unsigned __int128 uint128;

struct datum {
    union {
        bool truth;
        int64_t integer;
        double real;
        int128 unscaled;
        struct slice text;
        struct {
            int64_t seconds;     /* Since 1970. */
            int32_t nanoseconds; /* 0 to 999,999,999, added to `seconds` whatever its sign. */
        } time;
        struct {
            const struct datum *items;
            size_t count;
        } list;
    };
    bool is_null;
};

#define DATUM_NULL ((struct datum){.is_null = true})

enum datum_member {
    DATUM_NOTHING,
    DATUM_TRUTH,
    DATUM_INTEGER,
    DATUM_REAL,
    DATUM_UNSCALED,
    DATUM_TEXT,
    DATUM_TIME,
    DATUM_LIST,
};

/* Which member holds a value of that kind. */
static inline enum datum_member datum_member(enum type_kind kind) {
    static const unsigned char members[] = {
        [TYPE_BOOLEAN] = DATUM_TRUTH,
        [TYPE_TINYINT] = DATUM_INTEGER,
        [TYPE_SMALLINT] = DATUM_INTEGER,
        [TYPE_INT] = DATUM_INTEGER,
        [TYPE_BIGINT] = DATUM_INTEGER,
        [TYPE_DECIMAL] = DATUM_UNSCALED,
        [TYPE_FLOAT] = DATUM_REAL,
        [TYPE_DOUBLE] = DATUM_REAL,
        [TYPE_CHAR] = DATUM_TEXT,
        [TYPE_VARCHAR] = DATUM_TEXT,
        [TYPE_BINARY] = DATUM_TEXT,
        [TYPE_VARBINARY] = DATUM_TEXT,
        [TYPE_DATE] = DATUM_INTEGER,
        [TYPE_TIME] = DATUM_INTEGER,
        [TYPE_TIMESTAMP] = DATUM_TIME,
        [TYPE_TIMESTAMP_LTZ] = DATUM_TIME,
        [TYPE_INTERVAL_MONTHS] = DATUM_INTEGER,
        [TYPE_INTERVAL_MILLIS] = DATUM_INTEGER,
        [TYPE_ARRAY] = DATUM_LIST,
        [TYPE_MAP] = DATUM_LIST,
        [TYPE_MULTISET] = DATUM_LIST,
        [TYPE_ROW] = DATUM_LIST,
        [TYPE_SYMBOL] = DATUM_TEXT,
    };
    return (enum datum_member)members[kind];
}

static inline int64_t datum_epoch_ms(struct datum timestamp) {
    return timestamp.time.seconds * 1000 + (uint32_t)timestamp.time.nanoseconds / 1000000;
}

static inline void datum_set_epoch_ms(struct datum *datum, int64_t ms) {
    int64_t seconds = ms >= 0 ? (int64_t)((uint64_t)ms / 1000) : ~(int64_t)(~(uint64_t)ms / 1000);
    datum->time.seconds = seconds;
    datum->time.nanoseconds = (int32_t)((uint64_t)ms - (uint64_t)seconds * 1000) * 1000000;
}

static inline struct datum datum_of_epoch_ms(int64_t ms) {
    struct datum datum = {.unscaled = 0};
    datum_set_epoch_ms(&datum, ms);
    return datum;
}

/* A total order: NULL first, text by its bytes, NaN last. */
int datum_compare(const struct type *type, const struct datum *left, const struct datum *right);

/* As the items of arrays and maps are seen: NULL equals NULL, and the order of a MAP's entries is nothing. */
bool datum_equal(const struct type *type, const struct datum *left, const struct datum *right);

struct datum datum_copy(const struct type *type, struct datum datum, struct arena *arena); /* Borrows nothing. */

/* Appends a form that shows its own end, and whose bytes sort as datum_compare does. It is part of the stored format.
 */
void datum_pack(const struct type *type, const struct datum *datum, struct buffer *out);
/* The same by itself, in the arena. It may use `spare`. */
struct slice datum_packed(const struct type *type, const struct datum *datum, struct buffer *spare,
                          struct arena *arena);
/* Takes one from the front of `rest`, from which it may borrow. False if the bytes are no such form. */
bool datum_unpack(const struct type *type, struct slice *rest, struct arena *arena, struct datum *datum);

/* For the sinks, for Lua and for JSON: a ROW or a MAP is an object, and a TIMESTAMP_LTZ an instant. May borrow. */
struct value *datum_to_value(const struct type *type, const struct datum *datum, struct arena *arena);

#endif
