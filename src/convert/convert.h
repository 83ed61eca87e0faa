/* Turns one value into the cell that one column stores unchanged, or says why it cannot. One thread uses a converter at
 * a time. docs/reference/values.md lists what each column type accepts.
 *
 * A refusal is ERROR_BAD_RECORD. Its message lacks a subject, for the caller to add: "has 4 decimal places, but ...".
 */
#ifndef LOCKSTEP_CONVERT_CONVERT_H
#define LOCKSTEP_CONVERT_CONVERT_H

#include "convert/charset.h"
#include "convert/facts.h"
#include "format/decoder.h"
#include "mysql/cell.h"
#include "mysql/table.h"
#include "value/real.h"
#include "value/zone.h"

struct converter;

/* One value on its way. The cell's bytes lie in `scratch`, in the value or in the column. */
struct conversion {
    struct converter *converter;
    const struct value *value;
    enum dialect dialect;
    const struct record *record; /* These two are NULL for a constant of the job file. */
    const struct change *change;
    struct arena *scratch;
    struct cell *cell;
    struct error *err;
};

typedef bool convert_function(const struct conversion *conversion);

/* Set the first group, all borrowed, and zero the rest; then call converter_prepare. */
struct converter {
    const struct job *job;
    const struct column_settings *settings;
    const struct column *column; /* NULL: `settings->type` decides, or else each value's own kind. */
    const char *target;          /* For messages: "shop.orders.price". */
    const char *subject;         /* What the job's facts call it. */
    const char *home;            /* Where its settings are written: "under `columns`". */
    struct facts *facts;         /* NULL: each value is judged as if it were the first. */
    enum zero_date_policy zero_dates;
    struct server_facts server; /* Zeroed if unknown: then the server has the last word on its own limits. */
    bool as_instant;
    bool may_be_like_source; /* `same_types` speaks of its column. */

    convert_function *convert;
    const struct zone *zone;
    uint64_t most_positive; /* Integers and BIT. */
    uint64_t most_negative; /* As a magnitude. */
    struct charset charset;
    struct fact *fact;  /* Looked up when first needed. */
    struct buffer text; /* For a result whose length is not known beforehand. */
};

/* ERROR_SETUP if a setting makes no sense for the column. Release it either way. */
bool converter_prepare(struct converter *converter, struct error *err);
void converter_release(struct converter *converter);

/* Any value, null too. Whether the column may be NULL is for the caller to judge. */
bool convert_value(const struct conversion *conversion);

/* The values that convert_value takes just as they are. A zeroed struct has none. */
struct plain_values {
    int64_t least; /* Numbers that are written as integers, from this one up to but without `end`. */
    int64_t end;
    enum cell_kind whole_kind;
    uint32_t end_of_lengths; /* Text of fewer bytes. */
};

struct plain_values converter_plain_values(const struct converter *converter); /* For a table's column. */

bool column_holds_bytes(const struct column *column);
bool column_holds_numbers(const struct column *column);
bool column_holds_times(const struct column *column);

/* The rest is for the files that convert. Each takes any value but a null or a placeholder. */
convert_function convert_integer, convert_decimal, convert_float, convert_bit, convert_year, convert_any_number;
convert_function convert_text, convert_enum, convert_set, convert_json;
convert_function convert_binary, convert_uuid, convert_address, convert_vector, convert_geometry;
convert_function convert_date, convert_time, convert_datetime, convert_timestamp, convert_instant;

/* The message is "CAUSE, but TARGET is TYPE. FIX". In `fix`, {there} stands for the converter's `home`. */
PRINTF_LIKE(3) void refuse_with(const struct conversion *conversion, const char *fix, const char *cause, ...);
#define refuse(...) (refuse_with(__VA_ARGS__), error_failed())
#define refuse_kind(conversion, fix) refuse(conversion, fix, "is %s", value_describe((conversion)->value))

const char *value_describe(const struct value *value); /* "an array" */

/* Whether the value is spelled as that change stream spells it, and no schema has settled it. */
static inline bool is_spelled_by(const struct conversion *conversion, enum dialect dialect) {
    return conversion->dialect == dialect && conversion->value->sql_type == NULL;
}

static inline bool converter_is_like_source(const struct converter *converter) {
    return converter->may_be_like_source && converter->job->format.same_types;
}

/* What earlier values have shown about the column, or NULL; and what this one shows, where none has. A converter has
 * one `kind` of fact, such as "unit". */
const char *conversion_fact(const struct conversion *conversion, const char *kind);
void conversion_settle(const struct conversion *conversion, const char *kind, const char *value);

static inline bool give_bytes(const struct conversion *conversion, enum cell_kind kind, struct slice bytes) {
    *conversion->cell =
        (struct cell){.kind = kind, .length = (uint32_t)bytes.length, .bytes = bytes.length > 0 ? bytes.bytes : ""};
    return true;
}

static inline bool give_integer(const struct conversion *conversion, int64_t integer) {
    *conversion->cell = (struct cell){.kind = CELL_INTEGER, .integer = integer};
    return true;
}

/* A number, or text that holds one; with `unit`, a time too. Otherwise it refuses. */
bool read_number(const struct conversion *conversion, struct decimal *number);

/* Bytes, or text in the column's `encoding`, or an array of byte values. Otherwise it refuses. */
bool read_bytes(const struct conversion *conversion, struct slice *bytes);

/* A typed time, or text that holds one, as a count of the column's `unit`. Otherwise it refuses. */
bool read_epoch(const struct conversion *conversion, struct decimal *count);

/* Gives UTF-8 text if it fits the column's character set and length. */
bool give_text(const struct conversion *conversion, struct slice text);

#endif
