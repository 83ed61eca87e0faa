/* A table's definition as the server gives it. Immutable once loaded, so any thread may read it. */
#ifndef LOCKSTEP_MYSQL_TABLE_H
#define LOCKSTEP_MYSQL_TABLE_H

#include "mysql/connection.h"

enum column_type {
    COLUMN_INTEGER, /* `bits` is 8, 16, 24, 32 or 64. */
    COLUMN_DECIMAL,
    COLUMN_FLOAT,
    COLUMN_DOUBLE,
    COLUMN_BIT,
    COLUMN_CHAR,
    COLUMN_VARCHAR,
    COLUMN_TEXT,
    COLUMN_BINARY,
    COLUMN_VARBINARY,
    COLUMN_BLOB,
    COLUMN_ENUM,
    COLUMN_SET,
    COLUMN_JSON, /* MariaDB's LONGTEXT with a json_valid check too. */
    COLUMN_YEAR,
    COLUMN_DATE,
    COLUMN_TIME,
    COLUMN_DATETIME,
    COLUMN_TIMESTAMP,
    COLUMN_GEOMETRY,
    COLUMN_UUID,
    COLUMN_INET4,
    COLUMN_INET6,
    COLUMN_VECTOR,
    COLUMN_OTHER,
};

struct column {
    const char *name;
    const char *type_text; /* As declared: "decimal(10,2) unsigned", "point". */
    enum column_type type;
    unsigned bits;      /* Integers and BIT. */
    unsigned precision; /* DECIMAL, and FLOAT(M,D); otherwise 0. */
    unsigned scale;     /* Decimal places, or digits of a second. */
    uint64_t max_characters;
    uint64_t max_bytes;
    const char *charset; /* NULL unless it holds text. */
    const char *collation;
    const struct slice *labels; /* ENUM and SET. The server shows a four-byte character in one as "?". */
    size_t label_count;
    int64_t srid; /* -1 for any. */
    bool is_unsigned;
    bool is_nullable;
    bool has_default;         /* It may be left out of an INSERT. */
    bool default_is_null;     /* Leaving it out stores NULL. */
    bool default_is_computed; /* CURRENT_TIMESTAMP or an expression. */
    bool is_auto_increment;
    bool is_generated;
    bool is_invisible;
    bool updates_itself; /* ON UPDATE CURRENT_TIMESTAMP. */
};

struct unique_key {
    const char *name;
    const uint16_t *columns;
    size_t column_count;
    bool is_primary;
    bool is_partial; /* On a prefix or an expression. */
};

struct table {
    struct arena arena;
    const char *database;
    const char *name;
    const char *quoted; /* `database`.`name` */
    const char *engine;
    bool is_transactional;
    bool is_view; /* What lies beneath is hidden: it has no keys, counts as transactional, and may have all else. */
    struct server_facts server;
    struct column *columns;
    size_t column_count;
    struct unique_key *keys; /* The primary key first. */
    size_t key_count;
    bool has_foreign_keys;  /* From it, or to it from a table that the login can see. */
    bool has_checks;        /* Besides those that make MariaDB's JSON columns. Hidden labels count as one. */
    bool may_have_triggers; /* It has one, keeps its own history, or the login is not allowed to see. */
    uint64_t fingerprint;
};

/* `database` may be NULL for the URL's. It needs only some privilege on the table, such as INSERT.
 * A missing table is ERROR_SETUP with the code TABLE_MISSING. */
struct table *table_load(struct connection *connection, const char *database, const char *name, struct error *err);
struct table *table_named(const struct server_facts *server, const char *database, const char *name); /* Empty. */
void table_destroy(struct table *table);

/* Whether a statement failed because its table, or that table's database, does not exist. */
bool table_is_missing(const struct error *err);

/* ERROR_STALE if the definition has changed since it was loaded, or a table with keys has gained its first trigger.
 * It works inside a transaction, and takes one round trip, or two where triggers can be seen. */
bool table_verify(struct connection *connection, const struct table *table, struct error *err);

bool column_holds_text(const struct column *column);

/* Whether a "?" in the labels of this ENUM or SET may stand for another character. */
bool column_may_hide_labels(const struct column *column);

/* Whether it stores UTF-8 that is sent as bytes just as it would the text. The server still checks the bytes, but is
 * spared decoding each character. table_verify vouches for this, except beneath a view. */
bool table_takes_raw_text(const struct table *table, const struct column *column);

/* Whatever the case; NULL if there is none. */
const struct column *table_column(const struct table *table, struct slice name);

#endif
