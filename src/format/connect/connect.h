/* JSON records, with Kafka Connect's {"schema": ..., "payload": ...} wrapper taken off and its types applied.
 *
 * A schema repeats in every record, so it is compiled once and known again by its text. One thread uses it at a time.
 */
#ifndef LOCKSTEP_FORMAT_CONNECT_CONNECT_H
#define LOCKSTEP_FORMAT_CONNECT_CONNECT_H

#include "base/error.h"
#include "base/name_index.h"
#include "format/json_layout.h"

/* Starts zeroed, but for `is_debezium`. */
struct connect_parser {
    bool is_debezium;
    struct name_cache schemas; /* Values point into it, so its owner tidies it between records. */
    struct json_layout layout;
};

void connect_parser_release(struct connect_parser *parser);

/* Like json_parse_lines. `*is_wrapped` says whether any document had the wrapper. */
struct value *connect_parse(struct connect_parser *parser, struct slice text, struct arena *arena, bool *is_wrapped,
                            struct error *err);

#endif
