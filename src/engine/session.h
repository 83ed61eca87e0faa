/* One set of connections and at most one term on them: the protocol, wired to MySQL. One thread owns it.
 *
 * The order of use is open, sweep, attach, begin the term; then claim, checkpoint and release at will. The sweep comes
 * first because a prepared branch left by a crash can block everything else. When a call fails and session_has_ended,
 * close it and open another, with `previous` set. */
#ifndef LOCKSTEP_ENGINE_SESSION_H
#define LOCKSTEP_ENGINE_SESSION_H

#include "commit/protocol.h"
#include "engine/topology.h"
#include "target/destination.h"
#include "write/baton.h"

struct session {
    struct topology topology;
    struct protocol protocol;
    struct destination *destinations[MOST_BRANCHES]; /* For each participant, once attached. */
    const atomic_bool *cancel;
    struct baton *baton;
    struct pipeline *pipeline;   /* Borrowed, once attached. */
    struct participant *visitor; /* For an older term's marks, in a database that no sink has now. */
};

struct session_options {
    const atomic_bool *cancel;
    struct baton *baton; /* Shared with the other writers, if there are any. */
    struct term_id previous;
    bool overrules; /* See struct protocol. */
};

/* Borrows `job`. NULL sets `err`. */
struct session *session_open(const struct job *job, struct session_options options, struct error *err);

/* Drops the connections. Without protocol_close_term first, that is a crash, and the next sweep settles it. */
void session_close(struct session *session);

bool session_sweep(struct session *session, struct error *err);

/* Opens the pipeline on these connections until the session is closed. */
bool session_attach(struct session *session, struct pipeline *pipeline, struct error *err);
bool session_adapt(struct session *session, struct error *err);

bool session_begin_term(struct session *session, struct error *err);

/* Commits what `writing` writes, with `checkpoint`, within the job's timeout. Even after a failure the checkpoint may
 * have been decided: `protocol.is_decided` says when that is known. */
bool session_checkpoint(struct session *session, const struct checkpoint *checkpoint, struct checkpoint_writing writing,
                        struct error *err);

/* Keeps idle connections open, and fails if one is lost or the term has been fenced. */
bool session_heartbeat(struct session *session, struct error *err);

/* Writers must lock the servers in one order, or they could deadlock where no server sees it. Pieces would go back and
 * forth between them. */
static inline bool session_allows_growth(const struct session *session) {
    return session->topology.target_count == 1;
}

/* How much a writer holds before it writes: more, where one piece has to pay for a whole commit. */
size_t session_piece_bytes(const struct session *session, bool grows);

bool session_has_ended(const struct session *session);

static inline const struct positions *session_owned(const struct session *session) {
    return &session->protocol.owned;
}

/* What is wrong with xa on a server of this version, as words to follow its address; NULL if nothing is. */
const char *session_xa_flaw(const struct job *job, const struct server_facts *server, bool *is_fatal);

#endif
