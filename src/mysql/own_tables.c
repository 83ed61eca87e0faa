#include "mysql/own_tables.h"

#include "mysql/statement.h"

bool own_table_probe(struct connection *connection, const char *database, const char *table, struct error *err) {
    /* Preparing checks the grant and takes no row lock. */
    static const char *const probes[] = {"INSERT INTO %n.%n (job_id) VALUES ('')",
                                         "UPDATE %n.%n SET job_id = job_id WHERE job_id = ''",
                                         "DELETE FROM %n.%n WHERE job_id = ''"};
    struct buffer sql = {0};
    bool is_allowed = true;
    for (size_t i = 0; is_allowed && i < COUNT_OF(probes); i++) {
        buffer_truncate(&sql, 0);
        sql_append(&sql, probes[i], database, table);
        struct statement *statement = statement_prepare(connection, buffer_slice(&sql), err);
        is_allowed = statement != NULL;
        statement_destroy(statement);
    }
    buffer_release(&sql);
    return is_allowed;
}
