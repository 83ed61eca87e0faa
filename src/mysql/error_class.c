/* The two servers share their numbers below 1900 and reuse each other's above it, so each entry says whose it is. */
#include "mysql/error_class.h"

#include <string.h>

enum {
    FIRST_FREE_CODE = 5000
};

enum source {
    BOTH,
    MYSQL_ONLY,
    MARIADB_ONLY,
};

static const struct entry {
    unsigned code;
    enum source source;
    enum error_kind kind;
    const char *advice;
} entries[] = {
    /* The row's own fault. The server undoes the statement and nothing else. */
    {1022, BOTH, ERROR_BAD_RECORD, NULL},         /* Duplicate key. */
    {1048, BOTH, ERROR_BAD_RECORD, NULL},         /* NULL in a NOT NULL column. */
    {1062, BOTH, ERROR_BAD_RECORD, NULL},         /* Duplicate entry. */
    {1118, BOTH, ERROR_BAD_RECORD, NULL},         /* Row too large for its page. */
    {1169, BOTH, ERROR_BAD_RECORD, NULL},         /* Unique constraint. */
    {1216, BOTH, ERROR_BAD_RECORD, NULL},         /* No parent row. */
    {1217, BOTH, ERROR_BAD_RECORD, NULL},         /* Row has children. */
    {1263, BOTH, ERROR_BAD_RECORD, NULL},         /* NULL loaded into a NOT NULL column. */
    {1264, BOTH, ERROR_BAD_RECORD, NULL},         /* Out of range. */
    {1265, BOTH, ERROR_BAD_RECORD, NULL},         /* Truncated. */
    {1292, BOTH, ERROR_BAD_RECORD, NULL},         /* Incorrect date, time or number. */
    {1299, BOTH, ERROR_BAD_RECORD, NULL},         /* Invalid TIMESTAMP. */
    {1300, BOTH, ERROR_BAD_RECORD, NULL},         /* Invalid character string. */
    {1301, BOTH, ERROR_BAD_RECORD, NULL},         /* A function's result exceeds max_allowed_packet. */
    {1364, BOTH, ERROR_BAD_RECORD, NULL},         /* Field left out that has no default. */
    {1365, BOTH, ERROR_BAD_RECORD, NULL},         /* Division by zero. */
    {1366, BOTH, ERROR_BAD_RECORD, NULL},         /* Incorrect value for a column. */
    {1367, BOTH, ERROR_BAD_RECORD, NULL},         /* Illegal value for a type. */
    {1369, BOTH, ERROR_BAD_RECORD, NULL},         /* A view's CHECK OPTION. */
    {1406, BOTH, ERROR_BAD_RECORD, NULL},         /* Too long. */
    {1411, BOTH, ERROR_BAD_RECORD, NULL},         /* Incorrect value for a function. */
    {1416, BOTH, ERROR_BAD_RECORD, NULL},         /* Not a geometry. */
    {1441, BOTH, ERROR_BAD_RECORD, NULL},         /* Date arithmetic overflows. */
    {1451, BOTH, ERROR_BAD_RECORD, NULL},         /* Row has children. */
    {1452, BOTH, ERROR_BAD_RECORD, NULL},         /* No parent row. */
    {1525, BOTH, ERROR_BAD_RECORD, NULL},         /* Incorrect value. */
    {1526, BOTH, ERROR_BAD_RECORD, NULL},         /* No partition for the value. */
    {1586, BOTH, ERROR_BAD_RECORD, NULL},         /* Duplicate entry. */
    {1643, BOTH, ERROR_BAD_RECORD, NULL},         /* SIGNAL of "not found". */
    {1644, BOTH, ERROR_BAD_RECORD, NULL},         /* SIGNAL. */
    {1690, BOTH, ERROR_BAD_RECORD, NULL},         /* Arithmetic overflows. */
    {1748, BOTH, ERROR_BAD_RECORD, NULL},         /* Row outside the named partitions. */
    {1761, BOTH, ERROR_BAD_RECORD, NULL},         /* A cascade would make a duplicate. */
    {1762, BOTH, ERROR_BAD_RECORD, NULL},         /* The same, in a table that the login cannot see. */
    {1859, BOTH, ERROR_BAD_RECORD, NULL},         /* Duplicate entry. */
    {1916, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* Conversion overflows. */
    {1917, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* Conversion truncates. */
    {1918, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* Conversion meets an illegal value. */
    {1977, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* Character missing from the character set. */
    {3037, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Invalid geometry. */
    {3140, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Invalid JSON. */
    {3141, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Invalid JSON in an argument. */
    {3150, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* JSON value too large. */
    {3151, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* JSON key too large. */
    {3156, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* JSON value cannot be cast. */
    {3157, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* JSON too deep. */
    {3548, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Unknown SRID. */
    {3616, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Longitude out of range. */
    {3617, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Latitude out of range. */
    {3643, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Not the column's SRID. */
    {3751, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Truncated for a functional index. */
    {3752, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Out of range for a functional index. */
    {3819, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* CHECK. */
    {3854, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* String cannot be converted. */
    {3903, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* JSON value unfit for a functional index. */
    {3904, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* JSON value out of range for one. */
    {3905, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Too many values for a multi-valued index. */
    {3906, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Values too long for one. */
    {3907, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Too long for a functional index. */
    {3988, MYSQL_ONLY, ERROR_BAD_RECORD, NULL},   /* Parameter does not fit the character set. */
    {4025, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* CHECK. */
    {4035, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* Broken JSON string. */
    {4036, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* Character not allowed in JSON. */
    {4037, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* JSON ends early. */
    {4038, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* JSON syntax. */
    {4039, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* JSON escape. */
    {4040, MARIADB_ONLY, ERROR_BAD_RECORD, NULL}, /* JSON too deep. */

    /* Another transaction is in the way. */
    {1020, BOTH, ERROR_CONFLICT, NULL},       /* Row changed since it was read. */
    {1205, BOTH, ERROR_CONFLICT, NULL},       /* Lock timeout. */
    {1213, BOTH, ERROR_CONFLICT, NULL},       /* Deadlock. */
    {1402, BOTH, ERROR_CONFLICT, NULL},       /* Branch rolled back. */
    {1613, BOTH, ERROR_CONFLICT, NULL},       /* Branch rolled back after a timeout. */
    {1614, BOTH, ERROR_CONFLICT, NULL},       /* Branch rolled back after a deadlock. */
    {1689, BOTH, ERROR_CONFLICT, NULL},       /* Wait aborted for an exclusive lock. */
    {3058, MYSQL_ONLY, ERROR_CONFLICT, NULL}, /* Deadlock of named locks. */
    {3101, MYSQL_ONLY, ERROR_CONFLICT, NULL}, /* Group Replication chose another transaction. */
    {3572, MYSQL_ONLY, ERROR_CONFLICT, NULL}, /* NOWAIT. */

    /* The session is over, or the server itself cannot say what happened. */
    {1152, BOTH, ERROR_UNKNOWN, NULL},         /* Connection aborted. */
    {1153, BOTH, ERROR_UNKNOWN, NULL},         /* Packet too large; the server hangs up. */
    {1180, BOTH, ERROR_UNKNOWN, NULL},         /* Error during COMMIT. */
    {1181, BOTH, ERROR_UNKNOWN, NULL},         /* Error during ROLLBACK. */
    {1401, BOTH, ERROR_UNKNOWN, NULL},         /* Fatal error in a branch. */
    {1598, BOTH, ERROR_UNKNOWN, NULL},         /* The binlog cannot be written. */
    {1927, MARIADB_ONLY, ERROR_UNKNOWN, NULL}, /* Connection killed. */
    {3100, MYSQL_ONLY, ERROR_UNKNOWN, NULL},   /* A replication hook failed. */
    {3169, MYSQL_ONLY, ERROR_UNKNOWN, NULL},   /* Session killed. */
    {4031, MYSQL_ONLY, ERROR_UNKNOWN, NULL},   /* Idle for too long. */

    /* An outage. */
    {3, BOTH, ERROR_UNAVAILABLE, "Check the server's disk"},
    {1021, BOTH, ERROR_UNAVAILABLE, "Free some space on the server's disk"},
    {1026, BOTH, ERROR_UNAVAILABLE, "Check the server's disk"},
    {1030, BOTH, ERROR_UNAVAILABLE, "Check the server's disk and its error log"},
    {1036, BOTH, ERROR_UNAVAILABLE, NULL}, /* Table is read-only. */
    {1037, BOTH, ERROR_UNAVAILABLE, NULL}, /* Out of memory. */
    {1038, BOTH, ERROR_UNAVAILABLE, NULL}, /* Out of sort memory. */
    {1040, BOTH, ERROR_UNAVAILABLE, "Close other connections, or raise max_connections"},
    {1041, BOTH, ERROR_UNAVAILABLE, NULL}, /* Out of resources. */
    {1047, BOTH, ERROR_UNAVAILABLE, NULL}, /* A Galera node is not ready. */
    {1053, BOTH, ERROR_UNAVAILABLE, NULL}, /* Shutting down. */
    {1114, BOTH, ERROR_UNAVAILABLE, "Free some space on the server's disk, or raise the table's limit"},
    {1129, BOTH, ERROR_UNAVAILABLE, NULL}, /* Host blocked after many failed connections. */
    {1135, BOTH, ERROR_UNAVAILABLE, NULL}, /* No thread to spare. */
    {1203, BOTH, ERROR_UNAVAILABLE, "Close other connections, or raise max_user_connections"},
    {1206, BOTH, ERROR_UNAVAILABLE, NULL}, /* Lock table full. */
    {1226, BOTH, ERROR_UNAVAILABLE, "Raise that limit with ALTER USER"},
    {1290, BOTH, ERROR_UNAVAILABLE, NULL}, /* read_only. */
    {1317, BOTH, ERROR_UNAVAILABLE, NULL}, /* KILL QUERY. */
    {1461, BOTH, ERROR_UNAVAILABLE, "Raise max_prepared_stmt_count"},
    {1637, BOTH, ERROR_UNAVAILABLE, NULL},         /* Too many transactions. */
    {1792, BOTH, ERROR_UNAVAILABLE, NULL},         /* Read-only transaction. */
    {1836, BOTH, ERROR_UNAVAILABLE, NULL},         /* Read-only mode. */
    {1874, BOTH, ERROR_UNAVAILABLE, NULL},         /* InnoDB is read-only. */
    {1969, MARIADB_ONLY, ERROR_UNAVAILABLE, NULL}, /* max_statement_time. */
    {3024, MYSQL_ONLY, ERROR_UNAVAILABLE, NULL},   /* max_execution_time. */
    {3032, MYSQL_ONLY, ERROR_UNAVAILABLE, NULL},   /* offline_mode. */
    {3168, MYSQL_ONLY, ERROR_UNAVAILABLE, NULL},   /* Server not available. */
    {3989, MYSQL_ONLY, ERROR_UNAVAILABLE, NULL},   /* Schema is read-only. */

    /* The table is not as the statement expects. */
    {1054, BOTH, ERROR_STALE, NULL},         /* Unknown column. */
    {1136, BOTH, ERROR_STALE, NULL},         /* Column count differs. */
    {1243, BOTH, ERROR_STALE, NULL},         /* Unknown prepared statement. */
    {1412, BOTH, ERROR_STALE, NULL},         /* Definition changed. */
    {1615, BOTH, ERROR_STALE, NULL},         /* Needs to be prepared again. */
    {1906, MARIADB_ONLY, ERROR_STALE, NULL}, /* The column is now generated. */
    {3105, MYSQL_ONLY, ERROR_STALE, NULL},   /* The column is now generated. */

    /* Set-up that has a known fix. mysql/failure.c words those that need names. */
    {1046, BOTH, ERROR_SETUP, "End the url with /DATABASE"},
    {1130, BOTH, ERROR_SETUP, "Create the user for this host"},
    {1146, BOTH, ERROR_SETUP, "Create the table, or correct its name"},
    {1197, BOTH, ERROR_SETUP, "Raise max_binlog_cache_size, or lower checkpoint.max_size"},
    {1399, BOTH, ERROR_SETUP, "A sink's statement or procedure must not commit, roll back or change a definition"},
    /* MySQL answers for an unknown user with a plugin chosen at random, which may be one that is not loaded. */
    {1524, BOTH, ERROR_SETUP, "Check the user's name. If the account exists, give it a plugin that the server has"},
    {1665, BOTH, ERROR_SETUP, "Set binlog_format to ROW or MIXED"},
    {1820, BOTH, ERROR_SETUP, "Give the user a new password"},
    {1862, BOTH, ERROR_SETUP, "Give the user a new password"},
    {2026, BOTH, ERROR_SETUP, "Check the server's TLS set-up and the url's ssl-mode, ssl-ca, ssl-cert and ssl-key"},
    {2059, BOTH, ERROR_SETUP, "Set MARIADB_PLUGIN_DIR to the folder that holds the client's plugins"},
    {3159, BOTH, ERROR_SETUP, "Add ssl-mode=REQUIRED to the url"},
    {5010, BOTH, ERROR_SETUP, "A password is sent as it is only with ssl-mode=REQUIRED or stricter"},
};

static bool has_class(const char *state, const char *wanted) {
    return strncmp(state, wanted, 2) == 0;
}

struct error_class error_class_of(unsigned code, const char *state, bool is_mariadb) {
    /* A SIGNAL has any number that its author liked. No server uses class 45, or such numbers for bad data. */
    if (has_class(state, "45") || (code >= FIRST_FREE_CODE && (has_class(state, "22") || has_class(state, "23")))) {
        return (struct error_class){ERROR_BAD_RECORD, NULL};
    }
    /* Class 40 asks for another try, also when a trigger signals it. */
    if (has_class(state, "40")) {
        return (struct error_class){ERROR_CONFLICT, NULL};
    }
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const struct entry *entry = &entries[i];
        if (entry->code == code && entry->source != (is_mariadb ? MYSQL_ONLY : MARIADB_ONLY)) {
            return (struct error_class){entry->kind, entry->advice};
        }
    }
    bool is_from_library = code == 0 || code / 1000 == 2 || code / 1000 == 5;
    if (is_from_library || has_class(state, "08")) {
        return (struct error_class){ERROR_UNKNOWN, NULL};
    }
    /* Whatever else the server refuses is left to a person, and a running job waits for them. */
    return (struct error_class){ERROR_SETUP, NULL};
}
