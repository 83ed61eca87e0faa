/* The commit protocol, as a state machine without I/O. The invariants I1 to I7 are in docs/guarantee.md.
 *
 * Start a procedure; then, until `step` is STEP_DONE, perform the step and hand its reply to protocol_advance.
 * commit/driver.h does so against a store and participants. One thread owns a protocol, and a protocol holds at most
 * one term in its life. */
#ifndef LOCKSTEP_COMMIT_PROTOCOL_H
#define LOCKSTEP_COMMIT_PROTOCOL_H

#include "commit/checkpoint_store.h"
#include "commit/participant.h"

enum step {
    STEP_DONE,

    /* On our own term; `branch` picks the participant. */
    STEP_OPEN_TERM,
    STEP_ENLIST,
    STEP_READ_PARTITIONS,
    STEP_CLAIM, /* `group`, from `subject`. */
    STEP_RELEASE,
    STEP_END_TERM,
    STEP_BEGIN,
    STEP_WRITE,
    STEP_PREPARE,
    STEP_BEGIN_DECISION,
    STEP_ADVANCE,
    STEP_RECORD,
    STEP_DECIDE,
    STEP_COMMIT,
    STEP_ABORT_DECISION,
    STEP_ABORT,

    /* On `subject`, some other term, and its `branch`, at the participant that was last located or listed. */
    STEP_LIST_TERMS,
    STEP_LIST_MARKS, /* At our own participant `listed`. */
    STEP_READ_TERM,
    STEP_PAUSE,
    STEP_EVICT_OWNER,
    STEP_FENCE_TERM,
    STEP_LOCATE,
    STEP_EVICT_BRANCH,
    STEP_FIND_PREPARED,
    STEP_RECOVER_COMMIT,
    STEP_RECOVER_ABORT,
    STEP_FENCE_MARK,
    STEP_READ_MARK,
    STEP_SETTLE_TERM,
    STEP_RETIRE_TERM,
    STEP_FORGET_MARK,
    STEP_DELETE_TERM,
};

enum {
    PAUSE_MS = 20,
    GRACE_PAUSES = 50
};

/* Only the fields that the step gives are read. The protocol takes the arrays. */
struct reply {
    const struct error *err; /* NULL when the step succeeded. */
    bool yes;                /* STEP_LOCATE: found. STEP_EVICT_BRANCH: gone. */
    int64_t seq;
    const struct term *term;
    struct term_id *terms;
    struct mark *marks;
    struct partition_state *partitions;
    size_t count;
};

struct protocol_options {
    int participant_count;
    bool is_xa;
    struct term_id previous; /* This writer's last term, which is dead whatever its session looks like. */
    /* For repairs: claim without waiting for a release, and collect terms that are out of step in `accepted`. */
    bool overrules;
};

struct protocol;
typedef void protocol_handler(struct protocol *protocol, struct reply *reply);

struct protocol {
    struct protocol_options options;
    struct term_id term;
    int64_t seq;            /* Of our last decided checkpoint. */
    bool has_ended;         /* Close every connection, and go on with a new protocol (I5). */
    bool is_decided;        /* The last checkpoint is known to count, even if the procedure then failed. */
    bool is_in_doubt;       /* A branch of ours may be prepared still. */
    struct positions owned; /* Sorted, with the offsets that are stored. */
    struct term_id *accepted;
    size_t accepted_count;

    enum step step;
    int branch;
    int listed;
    struct term subject;
    int64_t prepared_seq;
    struct positions group;
    const struct checkpoint *checkpoint;
    struct positions advanced; /* STEP_ADVANCE: where the offsets stand inside the transaction. */
    struct error failure;      /* Why the procedure failed, or ERROR_NONE. */

    /* The rest is the procedures' own. */
    protocol_handler *handler;
    void (*after_settling)(struct protocol *protocol);
    const struct positions *wanted;
    int pauses;
    int tries;
    bool is_stray;
    struct error finding;
    struct term_id *terms;
    struct mark *marks;
    size_t count;
    size_t index;
};

void protocol_init(struct protocol *protocol, struct protocol_options options);
void protocol_release(struct protocol *protocol);

/* Settles every term whose writer is gone, checks that the participants are in step with the store, and clears away
 * what is no longer needed. It needs no term of our own. */
void protocol_start_sweep(struct protocol *protocol);
void protocol_start_term(struct protocol *protocol, struct term_id term);
/* Takes over `wanted`, which is borrowed and must be in the store, and adds it to `owned`. */
void protocol_start_claim(struct protocol *protocol, const struct positions *wanted);
/* `checkpoint->before` is `owned`. STEP_WRITE may take on further records, and moves `checkpoint->after` past them. If
 * it fails and the term has not ended, it left nothing and may be tried again. */
void protocol_start_checkpoint(struct protocol *protocol, const struct checkpoint *checkpoint);
/* Gives up all that is owned but `kept`. */
void protocol_start_release(struct protocol *protocol, const struct positions *kept);
/* Gives up everything and ends the term, settled. */
void protocol_start_close(struct protocol *protocol);

void protocol_advance(struct protocol *protocol, struct reply *reply);

/* As in fault points and the log: "prepare". */
const char *step_name(enum step step);

#endif
