/* A sink bound to one table or statement: what its cells mean, and what may safely be done with its rows.
 *
 * Once open it is read by both threads and changed by neither, except where a field names its thread. */
#ifndef LOCKSTEP_TARGET_TARGET_H
#define LOCKSTEP_TARGET_TARGET_H

#include "mapping/mapping.h"
#include "mapping/path.h"
#include "mysql/statement.h"
#include "target/batch.h"
#include "target/site.h"
#include "target/sql_text.h"

enum target_kind {
    TARGET_APPEND,    /* Every row is inserted. */
    TARGET_KEYED,     /* Rows are upserted, patched and deleted by key. */
    TARGET_KEYLESS,   /* A change stream's rows are found by all their old values. */
    TARGET_STATEMENT, /* The sink's own statement runs once for each row. */
    TARGET_ROLLUP,    /* Rows are totals, to be merged into the stored ones. */
    TARGET_MISSING,   /* There is no table yet, and no row is made. */
};

struct column_role {
    bool is_key;
    bool is_required;    /* A new row needs a value for it. */
    bool is_kept;        /* An upsert without it leaves a stored value alone. */
    bool is_delete_mark; /* A soft delete sets it, and any later write returns it to its default. */
    bool absent_is_null; /* In a new row, NULL does what leaving it out does. */
    bool goes_raw;       /* Its text is sent as bytes. */
    bool is_matched;     /* Its old value helps to find the row. */
};

/* What a soft delete stores in one column: a constant, or what `mapping` takes from the record. */
struct delete_mark {
    size_t index;
    struct cell constant;
    struct mapping *mapping;
};

/* Further columns of an INSERT, as ", `a`, `b`" and ", 1, NOW()"; or two NULLs. */
struct constants {
    const char *columns;
    const char *values;
};

/* What is known of the Kafka keys of the last topic seen; see flow/kafka_key.h. */
struct key_facts {
    char topic[TOPIC_NAME_SIZE];
    struct fact *fact;
};

struct target {
    struct arena arena;
    enum target_kind kind;
    size_t sink;
    const struct job *job;
    const struct sink_settings *settings;
    const char *label; /* database.table, or the statement's place in the job file. */
    struct connection *connection;
    struct table *table;     /* NULL for a statement whose table is not known. */
    struct mapping *mapping; /* The reader's. */

    size_t cell_count;
    const struct column **columns;
    struct column_role *roles;
    const uint16_t *key;
    size_t key_count;
    size_t version; /* The version's cell, or SIZE_MAX. */
    struct delete_mark *marks;
    size_t mark_count;
    bool matches_deletes; /* TARGET_KEYED: a delete also needs the very values of the matched columns. */
    bool has_other_keys;  /* A row can collide with a stored one whose key differs. */

    const struct sql_text *sql;  /* NULL for `table`. */
    struct statement *statement; /* TARGET_STATEMENT; the writer's. */
    struct constants constants;  /* Of a plain INSERT. */

    struct path each;
    struct target *parents; /* For `replace_by`: the same table by those columns, mapped from the whole record. */

    struct rollup *rollup;
    struct tailor *tailor;   /* Its owner, where the job may make or change the table; or NULL. */
    const char *absence_sql; /* TARGET_MISSING: it is stale once this finds a row. May be NULL. */

    struct decoder *decoder; /* These three are the reader's. */
    struct facts *facts;
    struct key_facts *key_facts;
    uint64_t *row_count; /* In the checkpoint that is being written; the writer's. */
    int64_t *prune_ms;   /* When lockstep_deleted is next pruned; the writer's. */

    atomic_bool *is_reached; /* A record or a row has relied on its table's definition since that was verified. */

    size_t lane; /* Set by its sql_destination. */
};

static inline void target_note_reached(const struct target *target) {
    if (!atomic_load_explicit(target->is_reached, memory_order_relaxed)) {
        *target->is_reached = true;
    }
}

static inline bool sink_remembers_deletes(const struct sink_settings *settings) {
    return settings->version != NULL && settings->deletes != DELETES_IGNORE && settings->remember_deletes_ms > 0;
}

static inline bool target_remembers_deletes(const struct target *target) {
    return target->version != SIZE_MAX && sink_remembers_deletes(target->settings);
}

struct target_context {
    struct mapping_context mapping;
    struct sink_site site;
    struct pipeline_options options;
    size_t sink;
    const struct sink_settings *settings;
    const struct sql_text *sql;
};

/* That of the sink's tables; NULL if neither it nor its URL names one. */
static inline const char *sink_database(const struct target_context *context) {
    return context->settings->database != NULL ? context->settings->database : context->site.url->database;
}

/* Borrows what `context` points to, and copies the rest. A missing table is ERROR_SETUP with the code TABLE_MISSING. */
struct target *target_open(const struct target_context *context, struct error *err);
void target_destroy(struct target *target);

size_t target_cell_of(const struct target *target, const struct column *column); /* `cell_count` if none fills it. */

/* ERROR_STALE if its table has changed, or has appeared. It is the writer's. */
bool target_verify(const struct target *target, struct error *err);

/* ERROR_BAD_RECORD for a change whose old row may be made up where it would pick the stored one. It names the ways on.
 */
bool target_refuse_unsure_row(const struct target *target, struct error *err);

/* The steps of target_open, each in a file of its own. */
struct target *target_create(const struct target_context *context);
bool target_load_table(struct target *target, const struct target_context *context, const char *database,
                       const char *name, struct error *err);
void target_set_columns(struct target *target, const struct column **columns, size_t count);
bool target_refuse_keyless_xa(const struct target *target, const char *other_ways, struct error *err);
bool target_require_transactions(const struct table *table, struct error *err);
bool target_updates(const struct target *target); /* Whether the statements written for it may update rows; */
bool target_deletes(const struct target *target); /* or delete them. */
bool target_open_table(struct target *target, const struct target_context *context, struct error *err);
bool target_open_statement(struct target *target, const struct target_context *context, struct error *err);
bool target_open_rollup(struct target *target, const struct target_context *context, struct error *err);
bool target_open_children(struct target *target, const struct target_context *context, struct error *err);
bool target_check_grants(const struct target *target, struct error *err);
bool target_check_reach(const struct target *target, const struct target_context *context, struct error *err);

#endif
