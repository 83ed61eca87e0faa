/* One checkpoint. Rows and offsets count together or not at all (I1).
 *
 *   atomic:  begin, advance, write, advance again if the write took on more records, record, commit
 *   xa:      begin each, write, prepare each, begin-decision, advance, record, decide, commit each
 */
#include "base/fault.h"
#include "commit/procedure.h"

static bool next_branch(struct protocol *protocol) {
    protocol->branch = (protocol->branch + 1) % protocol->options.participant_count;
    return protocol->branch != 0;
}

static void count_as_decided(struct protocol *protocol) {
    const struct positions *after = protocol->checkpoint->after;
    for (size_t i = 0; i < after->count; i++) {
        INVARIANT(after->items[i].next_offset >= protocol->owned.items[i].next_offset); /* I2 */
    }
    positions_copy(&protocol->owned, after);
    protocol->seq++;
    protocol->is_decided = true;
}

/* Rolling back is a courtesy that frees locks early. Where it fails, recovery comes to the same verdict. */
static void on_aborting(struct protocol *protocol, struct reply *reply) {
    protocol->has_ended |= reply->err != NULL;
    if (reply->err != NULL && reply->err->kind == ERROR_DECISION) {
        protocol->failure = *reply->err;
    }
    protocol->step = protocol->step == STEP_ABORT_DECISION || next_branch(protocol) ? STEP_ABORT : STEP_DONE;
}

/* For failures before the deciding commit was sent: only we could send it, so the checkpoint will never count. */
static void abandon(struct protocol *protocol, const struct error *err, enum step first) {
    protocol->failure = *err;
    /* A prepared branch can come back after its rollback, so its number is never used again (I5). */
    protocol->has_ended = protocol->is_in_doubt || err->kind == ERROR_UNKNOWN || err->kind == ERROR_FENCED;
    protocol->branch = 0;
    procedure_next(protocol, on_aborting, first);
}

/* Dying here leaves decided branches prepared, and recovery commits them (I4). One that fails does not hold up the
 * others. */
static void on_committing(struct protocol *protocol, struct reply *reply) {
    if (reply->err != NULL && !protocol->has_ended) {
        protocol->failure = *reply->err;
        protocol->has_ended = true;
    }
    if (!next_branch(protocol)) {
        protocol->is_in_doubt = protocol->has_ended;
        protocol->step = STEP_DONE;
    }
}

/* Dying from here until the reply leaves the checkpoint decided or not. Only the store knows which, so the branches are
 * left alone, and recovery asks it (I5). */
static void on_decided(struct protocol *protocol, struct reply *reply) {
    if (!procedure_failed(protocol, reply)) {
        count_as_decided(protocol);
        procedure_next(protocol, on_committing, protocol->options.is_xa ? STEP_COMMIT : STEP_DONE);
    }
}

/* Dying here leaves prepared branches without a decision, and recovery rolls them back (I4). */
static void on_deciding(struct protocol *protocol, struct reply *reply) {
    if (reply->err != NULL) {
        abandon(protocol, reply->err, STEP_ABORT_DECISION);
    } else if (protocol->step == STEP_RECORD) {
        procedure_next(protocol, on_decided, STEP_DECIDE);
    } else {
        protocol->step = protocol->step == STEP_BEGIN_DECISION ? STEP_ADVANCE : STEP_RECORD;
    }
}

static void on_preparing(struct protocol *protocol, struct reply *reply) {
    if (reply->err != NULL) {
        abandon(protocol, reply->err, STEP_ABORT);
    } else if (protocol->step == STEP_WRITE) {
        protocol->is_in_doubt = true;
        protocol->step = STEP_PREPARE;
    } else if (next_branch(protocol)) {
        return;
    } else if (protocol->step == STEP_BEGIN) {
        protocol->step = STEP_WRITE;
    } else {
        procedure_next(protocol, on_deciding, STEP_BEGIN_DECISION);
    }
}

static bool has_grown(const struct protocol *protocol) {
    const struct positions *after = protocol->checkpoint->after;
    for (size_t i = 0; i < after->count; i++) {
        if (after->items[i].next_offset != protocol->advanced.items[i].next_offset) {
            return true;
        }
    }
    return false;
}

static void on_written(struct protocol *protocol, struct reply *reply) {
    if (reply->err != NULL) {
        abandon(protocol, reply->err, STEP_ABORT);
    } else if (protocol->step == STEP_RECORD) {
        procedure_next(protocol, on_decided, STEP_COMMIT);
    } else {
        protocol->step = protocol->step == STEP_WRITE && has_grown(protocol) ? STEP_ADVANCE : STEP_RECORD;
    }
}

/* The offsets move first: a stale writer stops there, before it holds a lock on any user's row (I3). */
static void on_atomic(struct protocol *protocol, struct reply *reply) {
    if (reply->err != NULL) {
        abandon(protocol, reply->err, STEP_ABORT);
    } else if (protocol->step == STEP_BEGIN) {
        protocol->step = STEP_ADVANCE;
    } else {
        positions_copy(&protocol->advanced, protocol->checkpoint->after);
        procedure_next(protocol, on_written, STEP_WRITE);
    }
}

/* The control that tests must catch: the rows commit, and then the offsets. A release build cannot reach it. */
static void on_apart(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    if (protocol->step == STEP_COMMIT) {
        procedure_next(protocol, on_deciding, STEP_BEGIN_DECISION);
    } else {
        protocol->step = protocol->step == STEP_BEGIN ? STEP_WRITE : STEP_COMMIT;
    }
}

void protocol_start_checkpoint(struct protocol *protocol, const struct checkpoint *checkpoint) {
    INVARIANT(checkpoint->before == &protocol->owned && checkpoint->after->count == protocol->owned.count);
    INVARIANT(term_id_is_set(protocol->term) && protocol->options.participant_count > 0);
    protocol->checkpoint = checkpoint;
    protocol->is_decided = false;
    positions_copy(&protocol->advanced, checkpoint->before);
    protocol_handler *in_one = fault_disables("atomicity") ? on_apart : on_atomic;
    procedure_start(protocol, protocol->options.is_xa ? on_preparing : in_one, STEP_BEGIN);
}
