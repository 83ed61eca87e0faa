/* A modelled server's sessions, crashes and backups. */
#include "sim/world.h"

struct server_session *server_connect(struct server *server) {
    for (int i = 0; server->world->tick >= server->down_until_tick && i < MOST_SESSIONS; i++) {
        if (server->sessions[i].phase == SESSION_FREE) {
            server->sessions[i] = (struct server_session){.phase = SESSION_OPEN, .id = ++server->world->session_count};
            return &server->sessions[i];
        }
    }
    return NULL;
}

struct server_session *server_lock_holder(struct server *server, int term, bool of_store) {
    for (int i = 0; i < MOST_SESSIONS; i++) {
        if ((of_store ? server->sessions[i].store_lock : server->sessions[i].branch_lock) == term) {
            return &server->sessions[i];
        }
    }
    return NULL;
}

static void free_session(struct server *server, struct server_session *session) {
    if (session->transaction != NULL && session->transaction->phase == PHASE_ACTIVE) {
        server_roll_back(server, session->transaction);
    } else if (session->transaction != NULL) {
        server_detach(session->transaction);
    }
    *session = (struct server_session){0};
}

/* The named locks go first, and sometimes long before the transaction. */
void server_end_session(struct server *server, struct server_session *session) {
    struct world *world = server->world;
    if (session->transaction == NULL || world->is_healed || world_random(world, 3) != 0) {
        free_session(server, session);
    } else {
        *session = (struct server_session){.phase = SESSION_TEARING_DOWN,
                                           .due_tick = world->tick + world_random(world, 40),
                                           .transaction = session->transaction};
    }
}

void server_attend(struct server *server) {
    struct world *world = server->world;
    for (int i = 0; i < MOST_SESSIONS; i++) {
        struct server_session *session = &server->sessions[i];
        if (session->phase < SESSION_ABANDONED || session->due_tick > world->tick) {
            continue;
        }
        if (session->phase == SESSION_TEARING_DOWN) {
            free_session(server, session);
        } else if (!session->has_late_statement) {
            server_end_session(server, session);
        } else if (server_execute(server, session, &session->late_statement) != ANSWER_BLOCKED) {
            world_note(world, EVENT_LANDED_LATE, "server", server->number);
            session->has_late_statement = false;
        } else {
            session->has_late_statement = world_random(world, 8) != 0; /* Or its wait for the lock times out. */
        }
    }
}

void server_crash(struct server *server) {
    for (int i = 0; i < MOST_SESSIONS; i++) {
        free_session(server, &server->sessions[i]);
    }
    for (int i = 0; i < server->transaction_count; i++) {
        struct transaction *transaction = &server->transactions[i];
        if (transaction->phase == PHASE_UNFLUSHED) {
            world_note(server->world, EVENT_ROLLBACK_FORGOTTEN, "server", server->number);
        }
        transaction->phase = transaction->phase == PHASE_FREE ? PHASE_FREE : PHASE_PREPARED;
    }
    server->down_until_tick = server->world->tick + world_random(server->world, 30);
}

/* A physical backup, like a replica, holds the prepared branches. A dump does not. */
void server_back_up(struct server *server, bool is_physical) {
    struct backup *backup = &server->backup;
    *backup = (struct backup){.exists = true, .tables = server->tables};
    for (int i = 0; i < server->transaction_count; i++) {
        if (server->transactions[i].phase >= PHASE_PREPARED && is_physical) {
            backup->transactions[i] = server->transactions[i];
            backup->transactions[i].phase = PHASE_PREPARED;
            backup->transactions[i].session = NULL;
        } else if (server->transactions[i].phase >= PHASE_PREPARED) {
            backup->lacks_branches = true;
        }
    }
}

void server_restore(struct server *server) {
    server_crash(server);
    server->tables = server->backup.tables;
    memcpy(server->transactions, server->backup.transactions, sizeof server->transactions);
}
