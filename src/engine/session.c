#include "engine/session.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "commit/controls.h"
#include "engine/locate.h"
#include "store/facts.h"
#include "store/history.h"
#include "write/sql_destination.h"
#include "xa/participant.h"

enum {
    HEARTBEAT_TIMEOUT_MS = 10000,
    RELEASE_WAIT_MS = 20,
    MOST_RELEASE_WAITS = 50,
    NEAR_PIECE_BYTES = 768 << 10,
    NEAR_DISTANCE = 4,
    LONE_PIECE_BYTES = 4 << 20,
    FIRST_CRASH_SAFE_MYSQL = 80030,
    FIRST_DURABLE_XA_MARIADB = 100500
};

static bool await_release(void *context, int waits) {
    (void)context;
    if (waits < MOST_RELEASE_WAITS) {
        clock_sleep_ms(RELEASE_WAIT_MS);
    }
    return waits < MOST_RELEASE_WAITS;
}

/* Under xa one connection is silent while another writes, perhaps for the whole timeout. */
static bool outlast_checkpoint(const struct job *job, struct connection *connection, struct error *err) {
    int64_t needed_ms = job->checkpoint.timeout_ms + HEARTBEAT_TIMEOUT_MS;
    return needed_ms <= CONNECTION_IDLE_LIMIT_MS ||
           connection_execute(connection, err, "SET SESSION wait_timeout = %d", needed_ms / 1000);
}

const char *session_xa_flaw(const struct job *job, const struct server_facts *server, bool *is_fatal) {
    *is_fatal = server->is_galera || (server->is_mariadb && server->version < FIRST_DURABLE_XA_MARIADB);
    if (server->is_galera) {
        return "is a Galera node, which refuses XA. Keep the store and the tables in that cluster under one URL, and "
               "use commit: atomic.";
    }
    if (*is_fatal) {
        return "is older than MariaDB 10.5, and rolls a prepared branch back when its connection ends. Upgrade it, or "
               "use commit: atomic.";
    }
    if (!server->is_mariadb && server->version < FIRST_CRASH_SAFE_MYSQL) {
        *is_fatal = server->log_bin && job->checkpoint.commit != COMMIT_XA;
        return "is older than MySQL 8.0.30, where xa is not crash-safe with the binary log: a crash of the server can "
               "put its replicas out of step. Upgrade it, or keep the store and the tables on one server. If it has no "
               "replicas, set commit: xa.";
    }
    return NULL;
}

static bool supports_xa(const struct job *job, const struct connection *connection, struct error *err) {
    bool is_fatal = false;
    const char *flaw = session_xa_flaw(job, connection_server(connection), &is_fatal);
    if (flaw != NULL && !is_fatal) {
        log_rarely(LOG_WARN, "%s %s", connection_url(connection)->address, flaw);
    }
    return !is_fatal || error_set(err, ERROR_SETUP, "%s %s", connection_url(connection)->address, flaw);
}

static bool set_up_xa(struct session *session, struct error *err) {
    const struct topology *topology = &session->topology;
    for (int i = 0; i < topology->target_count; i++) {
        struct connection *connection = topology->targets[i].connection;
        if (!supports_xa(topology->job, connection, err) ||
            !mysql_participant_set_up(session->protocol.participants[i], err) ||
            !outlast_checkpoint(topology->job, connection, err)) {
            return false;
        }
    }
    return outlast_checkpoint(topology->job, topology->store_connection, err);
}

struct session *session_open(const struct job *job, struct session_options options, struct error *err) {
    struct session *session = memory_allocate(1, sizeof *session);
    struct topology *topology = &session->topology;
    struct protocol *protocol = &session->protocol;
    session->cancel = options.cancel;
    session->baton = options.baton;
    if (!topology_open(topology, job, (struct topology_options){.cancel = options.cancel}, err)) {
        session_close(session);
        return NULL;
    }
    *protocol =
        (struct protocol){.store = &topology->store.base,
                          .participant_count = topology->target_count,
                          .is_xa = topology->is_xa,
                          .previous = options.previous,
                          .overrules = options.overrules,
                          .host = {.locate = locate_branch, .await_release = await_release, .context = session}};
    controls_apply(protocol);
    for (int i = 0; i < topology->target_count; i++) {
        const struct target_server *target = &topology->targets[i];
        protocol->participants[i] = mysql_participant_create(target->connection, target->database, job->name);
    }
    if (topology->is_xa && !set_up_xa(session, err)) {
        session_close(session);
        return NULL;
    }
    return session;
}

static void close_destinations(struct session *session) {
    for (int i = 0; i < MOST_BRANCHES; i++) {
        sql_destination_destroy(session->destinations[i]);
        session->destinations[i] = NULL;
    }
}

void session_close(struct session *session) {
    if (session == NULL) {
        return;
    }
    close_destinations(session);
    if (session->pipeline != NULL) {
        pipeline_close(session->pipeline);
    }
    for (int i = 0; i < MOST_BRANCHES; i++) {
        mysql_participant_destroy(session->protocol.participants[i]);
    }
    mysql_participant_destroy(session->visitor);
    protocol_release(&session->protocol);
    topology_close(&session->topology);
    free(session);
}

static bool open_destinations(struct session *session) {
    for (int i = 0; i < session->topology.target_count; i++) {
        session->destinations[i] = sql_destination_create(session->topology.targets[i].connection,
                                                          pipeline_targets(session->pipeline), session->baton);
        mysql_participant_guard_commits(session->protocol.participants[i], pipeline_may_commit(session->pipeline));
    }
    return true;
}

/* The session's connections belong to the writing thread, and new facts are rare, so this opens one of its own. */
static bool settle_facts(void *context, struct facts *facts, struct error *err) {
    const struct session *session = context;
    const struct job *job = session->topology.job;
    const struct url *url = session->topology.urls[job->sink_count];
    struct connection *connection = connection_open(url, (struct connection_options){.cancel = session->cancel}, err);
    struct store store = store_at(connection, url->database, job->name);
    bool is_settled = connection != NULL && store_settle_facts(&store, facts, err);
    connection_close(connection);
    return is_settled || error_prefix(err, "the checkpoint store");
}

bool session_attach(struct session *session, struct pipeline *pipeline, struct error *err) {
    struct pipeline_options options = {.store = {settle_facts, session}, .is_xa = session->topology.is_xa};
    session->pipeline = pipeline;
    return store_read_facts(&session->topology.store, pipeline_facts(pipeline), err) &&
           pipeline_open(pipeline, session->topology.sites, options, err) && open_destinations(session);
}

bool session_adapt(struct session *session, struct error *err) {
    close_destinations(session);
    return pipeline_adapt(session->pipeline, err) && open_destinations(session);
}

bool session_sweep(struct session *session, struct error *err) {
    int64_t repair_id = 0;
    return protocol_sweep(&session->protocol, err) &&
           (session->protocol.overrules || history_last_repair(&session->topology.store, &repair_id, err));
}

bool session_begin_term(struct session *session, struct error *err) {
    struct term_id term;
    random_id(term.text);
    return protocol_open_term(&session->protocol, term, err);
}

struct clocked_writing {
    struct topology *topology;
    struct checkpoint_writing writing;
};

static bool write_and_check_clocks(void *context, struct error *err) {
    struct clocked_writing *clocked = context;
    return clocked->writing.write(clocked->writing.context, err) && topology_check_clocks(clocked->topology, err);
}

bool session_checkpoint(struct session *session, const struct checkpoint *checkpoint, struct checkpoint_writing writing,
                        struct error *err) {
    int64_t timeout_ms = session->topology.job->checkpoint.timeout_ms;
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    struct clocked_writing clocked = {&session->topology, writing};
    topology_set_deadline(&session->topology, deadline_ms);
    bool is_done = protocol_checkpoint(&session->protocol, checkpoint,
                                       (struct checkpoint_writing){write_and_check_clocks, &clocked}, err);
    topology_set_deadline(&session->topology, 0);
    if (!is_done && clock_steady_ms() >= deadline_ms) {
        error_put_before(err, "the checkpoint passed its timeout of %" PRId64 " ms and is aborted", timeout_ms);
    }
    return is_done;
}

bool session_heartbeat(struct session *session, struct error *err) {
    struct topology *topology = &session->topology;
    topology_set_deadline(topology, clock_steady_ms() + HEARTBEAT_TIMEOUT_MS);
    bool is_alive = store_confirm_term(&topology->store, session->protocol.term, err);
    for (int i = 0; is_alive && topology->is_xa && i < topology->target_count; i++) {
        is_alive = connection_execute(topology->targets[i].connection, err, "DO 0");
    }
    topology_set_deadline(topology, 0);
    return is_alive;
}

size_t session_piece_bytes(const struct session *session, bool grows) {
    const struct checkpoint_settings *settings = &session->topology.job->checkpoint;
    size_t bytes = settings->piece_size_bytes > 0 ? (size_t)settings->piece_size_bytes : LONE_PIECE_BYTES;
    if (settings->piece_size_bytes == 0 && grows && session_allows_growth(session)) {
        size_t distance = connection_distance(session->topology.targets[0].connection);
        bytes = NEAR_PIECE_BYTES * (distance > NEAR_DISTANCE ? distance / NEAR_DISTANCE : 1);
    }
    return bytes < (size_t)settings->max_size_bytes ? bytes : (size_t)settings->max_size_bytes;
}

bool session_has_ended(const struct session *session) {
    return session->protocol.has_ended || topology_is_broken(&session->topology);
}
