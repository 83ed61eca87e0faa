/* Opens a session: finds the first writable host, logs in, and sets everything that the guarantee relies on. */
#include "mysql/connection.h"

#include <mysqld_error.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "mysql/wire.h"

enum {
    LOCK_WAIT_S = 5,
    NEAR_US = 200,
    FARTHEST = 16,
    SEND_BYTES = 64 << 10, /* The library would send 8 KiB at a time, and each send may wake the server. */
    OLDEST_MYSQL = 50700,
    OLDEST_MARIADB = 100500
};

static void start_library(void) {
    signal(SIGPIPE, SIG_IGN); /* TLS writes to a socket in a way that would raise it. */
    INVARIANT(mysql_library_init(0, NULL, NULL) == 0);
    *mysql_get_parameters()->p_net_buffer_length = SEND_BYTES;
    wire_start_tls();
}

static bool log_in(struct connection *connection, struct error *err) {
    const struct url *url = connection->url;
    const struct url_host *host = connection->host;
    bool is_socket = host->port == 0;
    enum tls_mode tls_mode = is_socket && url->tls_mode == TLS_PREFERRED ? TLS_DISABLED : url->tls_mode;
    MYSQL *mysql = connection->mysql = mysql_init(NULL);
    INVARIANT(mysql != NULL);
    mysql_optionsv(mysql, MYSQL_OPT_RECONNECT, &(my_bool){false});
    mysql_optionsv(mysql, MYSQL_OPT_PROTOCOL, &(unsigned){is_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP});
    mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_optionsv(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "lockstep");
    if (url->compress) {
        mysql_optionsv(mysql, MYSQL_OPT_COMPRESS, NULL);
    }
    wire_bound_waits(connection);
    wire_serve_loads(connection);
    wire_hear_transactions(connection);
    if (!wire_configure_tls(connection, tls_mode, err) || !wire_enter(connection, err)) {
        return false;
    }
    /* An empty password, unlike none, keeps the library from taking one from the environment. */
    bool is_in =
        mysql_real_connect(mysql, is_socket ? "localhost" : host->name, url->user,
                           url->password != NULL ? url->password : "", NULL, host->port, is_socket ? host->name : NULL,
                           CLIENT_FOUND_ROWS | CLIENT_MULTI_RESULTS | CLIENT_REMEMBER_OPTIONS) != NULL;
    return is_in || wire_fail(connection, SLICE(""), err);
}

static bool is_on(const struct rows *rows, size_t column) {
    const char *value = rows_text(rows, 0, column);
    return strcmp(value, "0") != 0 && strcmp(value, "OFF") != 0;
}

static void note_account(struct connection *connection, struct slice account) {
    const char *at = memrchr(account.bytes, '@', account.length);
    size_t user_length = at != NULL ? (size_t)(at - account.bytes) : account.length;
    struct buffer quoted = {0};
    sql_append(&quoted, "%t@%t", (struct slice){account.bytes, user_length}, slice_from(account, user_length + 1));
    connection->account = quoted.bytes;
}

/* Among several hosts, one that is read-only is not the job's, and what it holds may be stale. */
static bool needs_writable(const struct connection *connection) {
    return !connection->options.allow_read_only || connection->url->host_count > 1;
}

/* A proxy greets with a version of its own choosing, so the server is asked. */
static bool read_version(struct connection *connection, const char *text, struct error *err) {
    struct server_facts *server = &connection->server;
    server->has_bulk = server->is_mariadb && strstr(text, "MariaDB") != NULL;
    server->is_mariadb = strstr(text, "MariaDB") != NULL;
    server->is_tidb = strstr(text, "TiDB") != NULL;
    const char *at = text;
    for (int part = 0; part < 3; part++) {
        char *end = NULL;
        server->version = server->version * 100 + (int)MIN(strtoul(at, &end, 10), 99);
        at = end + (*end == '.');
    }
    return server->version >= (server->is_mariadb ? OLDEST_MARIADB : OLDEST_MYSQL) ||
           error_set(err, ERROR_SETUP, "the server at %s is version %s. Use MySQL 5.7, MariaDB 10.5 or later",
                     connection->host->address, text);
}

/* A Galera node that is cut off still logs us in. One that is not may lag, so each read waits for it to catch up. And
 * a load must not be committed in parts. */
static bool join_galera(struct connection *connection, struct error *err) {
    struct server_facts *server = &connection->server;
    struct rows rows = {0};
    bool ok = connection_query(connection, &rows, err,
                               "SHOW VARIABLES WHERE Variable_name IN ('wsrep_on', 'wsrep_load_data_splitting') AND "
                               "Value = 'ON'");
    bool splits_loads = false;
    for (size_t row = 0; row < rows.row_count; row++) {
        *(strcmp(rows_text(&rows, row, 0), "wsrep_on") == 0 ? &server->is_galera : &splits_loads) = true;
    }
    server->local_infile &= !(server->is_galera && splits_loads);
    if (ok && server->is_galera) {
        ok = connection_query(connection, &rows, err,
                              "SHOW STATUS WHERE Variable_name = 'wsrep_ready' AND Value = 'ON'") &&
             (rows.row_count > 0 ||
              error_set(err, ERROR_UNAVAILABLE, "the Galera node at %s is not part of a cluster that has a majority",
                        connection->host->address)) &&
             connection_execute(connection, err, "SET SESSION wsrep_sync_wait = 3");
    }
    rows_release(&rows);
    return ok;
}

static bool read_facts(struct connection *connection, struct error *err) {
    struct server_facts *server = &connection->server;
    const char *address = connection->host->address;
    server->is_mariadb = mariadb_connection(connection->mysql);
    struct rows rows = {0};
    bool ok = connection_query(connection, &rows, err,
                               "SELECT @@max_allowed_packet, @@local_infile, @@log_bin, @@read_only, "
                               "@@innodb_read_only, CURRENT_USER(), CONNECTION_ID(), VERSION() LIMIT 1");
    if (ok && (rows.row_count != 1 || rows.column_count != 8 || rows_value(&rows, 0, 5).bytes == NULL)) {
        ok = error_set(err, ERROR_SETUP, "the server at %s does not describe itself as MySQL does", address);
    }
    ok = ok && read_version(connection, rows_text(&rows, 0, 7), err);
    if (ok) {
        server->max_packet_bytes = (size_t)rows_integer(&rows, 0, 0);
        server->local_infile = is_on(&rows, 1) && connection->url->allow_load;
        server->log_bin = is_on(&rows, 2);
        server->is_proxied = (uint32_t)rows_integer(&rows, 0, 6) != (uint32_t)mysql_thread_id(connection->mysql);
        note_account(connection, rows_value(&rows, 0, 5));
        if ((is_on(&rows, 3) || is_on(&rows, 4)) && needs_writable(connection)) {
            ok = error_set(err, ERROR_UNAVAILABLE, "MySQL at %s is read-only", address);
            err->code = ER_OPTION_PREVENTS_STATEMENT;
        }
    }
    rows_release(&rows);
    return ok;
}

/* The session still has the server's zone. One that is at UTC only in winter is not UTC. */
static bool read_zone(struct connection *connection, struct error *err) {
    struct rows rows = {0};
    bool ok =
        connection_query(connection, &rows, err,
                         "SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone) FROM DUAL WHERE "
                         "UNIX_TIMESTAMP('2025-01-01') <> 1735689600 OR UNIX_TIMESTAMP('2025-07-01') <> 1751328000 "
                         "LIMIT 1");
    if (ok && rows.row_count > 0) {
        const char *name = rows_text(&rows, 0, 0);
        text_copy(connection->server.foreign_zone, ZONE_NAME_SIZE, slice_of(*name != '\0' ? name : "unnamed"));
    }
    rows_release(&rows);
    return ok;
}

/* An offset needs no zone tables on the server, and has no hour that occurs twice. */
static bool set_zone(struct connection *connection, struct error *err) {
    if (connection->options.keeps_foreign_zone && connection->server.foreign_zone[0] != '\0') {
        return true;
    }
    int32_t seconds = connection->server.utc_offset_seconds = connection->options.utc_offset_seconds;
    char offset[16];
    snprintf(offset, sizeof offset, "%c%02d:%02d", seconds < 0 ? '-' : '+', abs(seconds) / 3600,
             abs(seconds) / 60 % 60);
    return connection_execute(connection, err, "SET time_zone = %s", offset) ||
           (err->code == ER_UNKNOWN_TIME_ZONE &&
            error_set(err, ERROR_SETUP, "MySQL at %s cannot keep a clock at %s. Choose another `time_zone`",
                      connection->host->address, offset));
}

/* The URL's own variables go first, so that none can undo ours. Zero dates pass, because the client judges them. */
static bool set_variables(struct connection *connection, struct error *err) {
    const char *theirs = connection->url->session_variables;
    if (theirs != NULL && !connection_execute(connection, err, "SET %r", theirs)) {
        if (err->kind != ERROR_UNAVAILABLE) { /* The server's words could repeat a part of the URL. */
            error_fill(err, ERROR_SETUP, "MySQL at %s refuses the url's sessionVariables with error %d",
                       connection->host->address, err->code);
        }
        return false;
    }
    return connection_execute(connection, err,
                              "SET NAMES utf8mb4, SESSION sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,"
                              "ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION', "
                              "autocommit = 1, completion_type = 'NO_CHAIN', sql_notes = 1, unique_checks = 1, "
                              "sql_safe_updates = 0, sql_auto_is_null = 0, sql_select_limit = 18446744073709551615, "
                              "sql_quote_show_create = 1, lc_messages = 'en_US', innodb_lock_wait_timeout = %d, "
                              "lock_wait_timeout = %d, wait_timeout = %d",
                              (int64_t)LOCK_WAIT_S, (int64_t)LOCK_WAIT_S, (int64_t)CONNECTION_IDLE_LIMIT_MS / 1000) &&
           connection_execute(connection, err, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
}

static bool use_database(struct connection *connection, struct error *err) {
    const struct url *url = connection->url;
    if (url->database == NULL || connection_execute(connection, err, "USE %n", url->database)) {
        return true;
    }
    bool may_create =
        connection->options.create_database || (url->create_database && !connection->options.allow_read_only);
    return err->code == ER_BAD_DB_ERROR && may_create &&
           connection_execute(connection, err, "CREATE DATABASE IF NOT EXISTS %n CHARACTER SET utf8mb4",
                              url->database) &&
           connection_execute(connection, err, "USE %n", url->database);
}

static struct connection *open_host(const struct url *url, const struct url_host *host,
                                    struct connection_options options, struct error *err) {
    struct connection *connection = memory_allocate(1, sizeof *connection);
    connection->url = url;
    connection->host = host;
    connection->options = options;
    connection->server.max_packet_bytes = SIZE_MAX;
    connection->round_trip_us = INT64_MAX;
    connection->deadline_ms = clock_steady_ms() + url->connect_limit_ms;
    if (!log_in(connection, err) || !read_facts(connection, err) || !read_zone(connection, err) ||
        !set_variables(connection, err) || !join_galera(connection, err) || !set_zone(connection, err) ||
        !use_database(connection, err)) {
        connection_close(connection);
        return NULL;
    }
    connection->deadline_ms = 0;
    connection->is_open = true;
    wire_bound_waits(connection);
    return connection;
}

struct connection *connection_open(const struct url *url, struct connection_options options, struct error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);

    /* The error tells of every host. A mistake in the set-up outranks an outage, which waiting would mend. */
    struct error all = {.kind = ERROR_UNAVAILABLE};
    for (size_t i = 0; i < url->host_count; i++) {
        struct error one = {0};
        struct connection *connection = open_host(url, &url->hosts[i], options, &one);
        if (connection != NULL) {
            return connection;
        }
        struct error earlier = all;
        bool is_setup = one.kind == ERROR_SETUP || earlier.kind == ERROR_SETUP;
        error_fill(&all, is_setup ? ERROR_SETUP : ERROR_UNAVAILABLE, "%s%s%s", earlier.message, i > 0 ? "; " : "",
                   one.message);
        all.code = earlier.kind == ERROR_SETUP ? earlier.code : one.code;
    }
    *err = all;
    return NULL;
}

void connection_close(struct connection *connection) {
    if (connection != NULL) {
        wire_enter_to_close(connection);
        mysql_optionsv(connection->mysql, MYSQL_SERVER_PUBLIC_KEY, NULL); /* Closing would not free it. */
        mysql_close(connection->mysql);
        buffer_release(&connection->request);
        free(connection->account);
        free(connection);
    }
}

const struct url *connection_url(const struct connection *connection) {
    return connection->url;
}

const struct server_facts *connection_server(const struct connection *connection) {
    return &connection->server;
}

const char *connection_account(const struct connection *connection) {
    return connection->account;
}

const char *connection_address(const struct connection *connection) {
    return connection->host->address;
}

size_t connection_distance(const struct connection *connection) {
    size_t distance = 1;
    while (distance < FARTHEST && connection->round_trip_us >= (int64_t)distance * NEAR_US) {
        distance *= 2;
    }
    return distance;
}

bool connection_is_encrypted(const struct connection *connection) {
    return mysql_get_ssl_cipher(connection->mysql) != NULL;
}

bool connection_is_demoted(struct connection *connection) {
    struct rows rows = {0};
    struct error ignored;
    bool is_demoted = needs_writable(connection) &&
                      connection_query(connection, &rows, &ignored, "SELECT @@read_only") && is_on(&rows, 0);
    rows_release(&rows);
    return is_demoted;
}

bool connection_is_broken(const struct connection *connection) {
    return connection->is_broken;
}
