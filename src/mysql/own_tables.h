/* What lockstep's own tables have in common, in the checkpoint store and on the targets. */
#ifndef LOCKSTEP_MYSQL_OWN_TABLES_H
#define LOCKSTEP_MYSQL_OWN_TABLES_H

#include "mysql/connection.h"

#define SQL_JOB_ID "job_id VARCHAR(128) NOT NULL"
#define SQL_TERM_TYPE "CHAR(20) CHARACTER SET ascii COLLATE ascii_bin"
#define SQL_TABLE_OPTIONS " ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"

/* A privileged login may write to a server that has been demoted, so each checkpoint asks. */
#define SQL_IS_WRITABLE "CONCAT(@@global.read_only) IN ('0', 'OFF')"

/* Tries SELECT, INSERT, UPDATE and DELETE on no rows, so that a missing grant shows at the start. The table must have a
 * job_id column. */
bool own_table_probe(struct connection *connection, const char *database, const char *table, struct error *err);

#endif
