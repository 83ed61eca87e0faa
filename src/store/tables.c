#include "store/tables.h"

#include <inttypes.h>

#include "mysql/own_tables.h"
#include "mysql/table.h"

#define SQL_ID "id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY"
#define SQL_TOPIC "topic VARCHAR(249) CHARACTER SET ascii COLLATE ascii_bin NOT NULL"
#define SQL_COUNT "BIGINT NOT NULL DEFAULT 0"
#define SQL_PROCESS "host VARCHAR(255) NOT NULL, pid BIGINT NOT NULL, started_at DATETIME(3) NOT NULL"

/* Migrating a store means making the tables that are newer than its format. */
static const struct {
    int since_version;
    const char *name;
    const char *columns;
} tables[] = {
    {1, "lockstep_jobs", SQL_JOB_ID " PRIMARY KEY, feeds LONGTEXT NOT NULL, created_at DATETIME(3) NOT NULL"},
    {1, "lockstep_offsets",
     SQL_JOB_ID ", " SQL_TOPIC ", partition_id INT NOT NULL, next_offset BIGINT NOT NULL, "
                "first_offset BIGINT NOT NULL DEFAULT 0, "
                "leader_epoch INT NOT NULL DEFAULT -1, topic_id VARCHAR(39) NOT NULL DEFAULT '', "
                "owner " SQL_TERM_TYPE " NULL, last_term " SQL_TERM_TYPE " NULL, updated_at DATETIME(3) NULL, "
                "PRIMARY KEY (job_id, topic, partition_id)"},
    {1, "lockstep_terms",
     "id " SQL_TERM_TYPE " NOT NULL PRIMARY KEY, " SQL_JOB_ID ", "
     "state ENUM('open', 'fenced', 'settled', 'retired') NOT NULL, seq BIGINT NOT NULL, "
     "places TEXT NOT NULL, " SQL_PROCESS ", KEY (job_id)"},
    {1, "lockstep_checkpoints",
     SQL_ID ", " SQL_JOB_ID ", kind VARCHAR(16) NOT NULL, name VARCHAR(128) NULL, "
            "created_at DATETIME(3) NOT NULL, properties LONGTEXT NOT NULL, "
            "state LONGTEXT NOT NULL, KEY (job_id, kind, id), UNIQUE KEY (name, job_id)"},
    {1, "lockstep_runs",
     SQL_ID ", " SQL_JOB_ID ", token " SQL_TERM_TYPE " NOT NULL, slot INT NOT NULL, " SQL_PROCESS ", "
            "version VARCHAR(32) NOT NULL, ended_at DATETIME(3) NULL, ending VARCHAR(16) NULL, "
            "exit_code INT NULL, message TEXT NULL, UNIQUE KEY (token), KEY (job_id)"},
    {1, "lockstep_rejects",
     SQL_ID ", " SQL_JOB_ID ", " SQL_TOPIC ", partition_id INT NOT NULL, record_offset BIGINT NOT NULL, "
            "record_timestamp_ms BIGINT NOT NULL, record_key LONGBLOB NULL, record_value LONGBLOB NULL, "
            "record_headers LONGBLOB NULL, is_split BOOLEAN NOT NULL, reason TEXT NOT NULL, "
            "created_at DATETIME(3) NOT NULL, replayed_at DATETIME(3) NULL, KEY (job_id, id)"},
    {1, "lockstep_reject_parts",
     SQL_ID ", " SQL_JOB_ID ", reject_id BIGINT NOT NULL, field VARCHAR(16) NOT NULL, "
            "bytes LONGBLOB NOT NULL, KEY (reject_id)"},
    {2, "lockstep_facts",
     SQL_JOB_ID ", subject_hash BIGINT NOT NULL, subject TEXT NOT NULL, value LONGTEXT NOT NULL, "
                "PRIMARY KEY (job_id, subject_hash)"},
    {2, "lockstep_gaps",
     SQL_JOB_ID
     ", table_hash BIGINT NOT NULL, table_name TEXT NOT NULL, sink TEXT NOT NULL, " SQL_TOPIC ", "
     "partition_id INT NOT NULL, from_offset BIGINT NOT NULL, to_offset BIGINT NULL, had_rows BOOLEAN NOT NULL, "
     "ended_at DATETIME(3) NULL, filled_at DATETIME(3) NULL, "
     "PRIMARY KEY (job_id, table_hash, topic, partition_id, from_offset)"},
    {3, "lockstep_states",
     SQL_ID ", " SQL_JOB_ID ", holder BIGINT NOT NULL, meaning BIGINT NOT NULL, operator VARCHAR(64) NOT NULL, "
            "line INT NOT NULL, key_count " SQL_COUNT ", mean_bytes " SQL_COUNT ", watermark_ms BIGINT NULL, "
            "rows_in " SQL_COUNT ", rows_out " SQL_COUNT ", late_rows " SQL_COUNT ", cache_hits " SQL_COUNT ", "
            "cache_misses " SQL_COUNT ", KEY (job_id)"},
    {3, "lockstep_state",
     "state_id BIGINT NOT NULL, state_key VARBINARY(512) NOT NULL, long_key LONGBLOB NULL, value LONGBLOB NOT NULL, "
     "parity BOOLEAN NOT NULL DEFAULT FALSE, PRIMARY KEY (state_id, state_key)"},
};

static bool explain_grants(const struct store *store, struct error *err) {
    return err->kind == ERROR_SETUP &&
           error_hint(
               err,
               "The checkpoint store needs CREATE, SELECT, INSERT, UPDATE and DELETE on the lockstep_ tables in %s.",
               store->database);
}

bool store_read_format(struct store *store, int64_t *version, struct error *err) {
    bool is_read = connection_query_integer(store->connection, version, err,
                                            "SELECT MAX(version) FROM %n.lockstep_format", store->database);
    if (*version > STORE_FORMAT_VERSION) {
        return error_set(err, ERROR_SETUP,
                         "the checkpoint store in %s has format %" PRId64 ", and this lockstep knows formats up to %d. "
                         "Upgrade lockstep.",
                         store->database, *version, STORE_FORMAT_VERSION);
    }
    return is_read || err->code == TABLE_MISSING || err->code == DATABASE_MISSING || explain_grants(store, err);
}

static bool create_table(struct store *store, const char *name, const char *columns, struct error *err) {
    return connection_execute(store->connection, err, "CREATE TABLE IF NOT EXISTS %n.%n (%r)" SQL_TABLE_OPTIONS,
                              store->database, name, columns) ||
           explain_grants(store, err);
}

static bool create_tables(struct store *store, int64_t version, int64_t wanted, struct error *err) {
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (tables[i].since_version > version && tables[i].since_version <= wanted &&
            !create_table(store, tables[i].name, tables[i].columns, err)) {
            return false;
        }
    }
    /* The version comes last, so it vouches for all the rest. */
    return (version > 0 || create_table(store, "lockstep_format", "version INT NOT NULL PRIMARY KEY", err)) &&
           (connection_execute(store->connection, err,
                               "INSERT INTO %n.lockstep_format VALUES (%d) ON DUPLICATE KEY UPDATE version = version",
                               store->database, wanted) ||
            explain_grants(store, err));
}

static bool migrate(struct store *store, int64_t wanted, struct error *err) {
    if (store->format < wanted && !create_tables(store, store->format, wanted, err)) {
        return store->format > 0 && error_prefix(err, "moving the checkpoint store from format %" PRId64 " to %" PRId64,
                                                 store->format, wanted);
    }
    store->format = MAX(store->format, wanted);
    return true;
}

bool store_create_tables(struct store *store, struct error *err) {
    return migrate(store, STORE_STATE_VERSION - 1, err);
}

bool store_create_state_tables(struct store *store, struct error *err) {
    const char *database = store->database;
    return migrate(store, STORE_FORMAT_VERSION, err) &&
           ((own_table_probe(store->connection, database, "lockstep_states", err) &&
             connection_may_run(store->connection, err,
                                "INSERT INTO %n.lockstep_state SELECT * FROM %n.lockstep_state WHERE FALSE", database,
                                database) &&
             connection_may_run(store->connection, err, "UPDATE %n.lockstep_state SET parity = 0 WHERE FALSE",
                                database) &&
             connection_may_run(store->connection, err, "DELETE FROM %n.lockstep_state WHERE FALSE", database)) ||
            explain_grants(store, err));
}

bool store_check_grants(struct store *store, struct error *err) {
    int64_t version = 0;
    bool is_allowed = store_read_format(store, &version, err);
    for (size_t i = 0; is_allowed && i < COUNT_OF(tables); i++) {
        is_allowed = tables[i].since_version > MIN(version, STORE_STATE_VERSION - 1) ||
                     own_table_probe(store->connection, store->database, tables[i].name, err) ||
                     explain_grants(store, err);
    }
    return is_allowed;
}
