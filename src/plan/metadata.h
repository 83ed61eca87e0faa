/* What a METADATA column may read: of the Kafka record, or of a change stream's message. */
#ifndef LOCKSTEP_PLAN_METADATA_H
#define LOCKSTEP_PLAN_METADATA_H

#include "plan/connector.h"

enum metadata_origin {
    METADATA_TOPIC,
    METADATA_PARTITION,
    METADATA_OFFSET,
    METADATA_LEADER_EPOCH,
    METADATA_TIMESTAMP,
    METADATA_TIMESTAMP_TYPE,
    METADATA_HEADERS,
    METADATA_FIELD,         /* A member of the message. */
    METADATA_FIELD_MS,      /* One that counts milliseconds since 1970. */
    METADATA_FIELD_SECONDS, /* Or seconds. */
    METADATA_FIELD_CLOCK,   /* Or spells a time in UTC. */
    METADATA_SCHEMA,        /* The schema beside a Debezium message. */
};

struct metadata_column {
    size_t column;
    enum metadata_origin origin;
    const char *parent; /* The member of the message that holds `field`, or NULL. */
    const char *field;
    struct type type;        /* As it is read. */
    const struct expr *cast; /* From a row of that alone, to the declared type. */
};

/* Fills the source's `metadata` and `zone`, once its formats are known. False after a complaint. */
bool metadata_bind(struct sql_file *file, const struct zone *zone, struct connector *connector);

/* Whether this declared column is metadata that differs between the messages about one row. */
bool metadata_varies(const struct connector *connector, size_t column);

#endif
