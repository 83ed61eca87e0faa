/* Settling another term: fence it, finish its branches as the store decided, and prove the result by its marks (I4,
 * I6).
 *
 * Every step may be repeated, and any number of processes may settle one term at once: after the fence they all read
 * the same seq, and so give the same verdicts. */
#include <inttypes.h>

#include "commit/procedure.h"

enum {
    MOST_TRIES = 3
};

static const char remedy[] = "Find what differs with `lockstep verify`; then choose where to go on with `lockstep "
                             "checkpoints restore` or `lockstep offsets set`.";

static void next_branch(struct protocol *protocol);

static const char *place(const struct protocol *protocol) {
    return protocol->is_stray ? "a target" : protocol->subject.places[protocol->branch];
}

static void on_settled(struct protocol *protocol, struct reply *reply) {
    if (!procedure_failed(protocol, reply)) {
        protocol->subject.state = TERM_SETTLED;
        protocol->after_settling(protocol);
    }
}

static void report_finding(struct protocol *protocol) {
    if (!protocol->options.overrules) {
        procedure_fail(protocol, &protocol->finding);
        return;
    }
    protocol->accepted = memory_resize(protocol->accepted, protocol->accepted_count + 1, sizeof *protocol->accepted);
    protocol->accepted[protocol->accepted_count++] = protocol->subject.id;
    protocol->after_settling(protocol);
}

/* Someone faster may have retired the term and removed its marks meanwhile. Then they prove nothing. */
static void on_second_look(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    if (reply->term->state >= TERM_RETIRED) {
        protocol->finding.kind = ERROR_NONE;
        protocol->subject.state = reply->term->state;
        protocol->after_settling(protocol);
    } else {
        report_finding(protocol);
    }
}

static void conclude(struct protocol *protocol) {
    if (protocol->finding.kind == ERROR_NONE && protocol->subject.state == TERM_FENCED) {
        procedure_next(protocol, on_settled, STEP_SETTLE_TERM);
    } else if (protocol->finding.kind == ERROR_NONE) {
        protocol->after_settling(protocol);
    } else if (protocol->is_stray) {
        report_finding(protocol);
    } else {
        procedure_next(protocol, on_second_look, STEP_READ_TERM);
    }
}

static void compare_mark(struct protocol *protocol, int64_t marked) {
    const struct term *term = &protocol->subject;
    if (marked < term->seq) {
        error_fill(&protocol->finding, ERROR_DECISION,
                   "%s is out of step with the checkpoint store: a decided branch is missing. It lacks checkpoints "
                   "%" PRId64 " to %" PRId64 " of term %s, so it was restored or failed over, or a branch was rolled "
                   "back by hand. %s",
                   place(protocol), marked + 1, term->seq, term->id.text, remedy);
    } else if (marked > term->seq) {
        error_fill(&protocol->finding, ERROR_DECISION,
                   "%s is out of step with the checkpoint store: it holds checkpoints %" PRId64 " to %" PRId64 " of "
                   "term %s, which the store does not know. The store was restored, replaced or failed over, or a "
                   "branch was committed by hand. %s",
                   place(protocol), term->seq + 1, marked, term->id.text, remedy);
    }
}

static void on_branch(struct protocol *protocol, struct reply *reply);

static void try_again(struct protocol *protocol, const struct error *err) {
    if (++protocol->tries < MOST_TRIES) {
        procedure_next(protocol, on_branch, STEP_EVICT_BRANCH);
    } else {
        procedure_fail(protocol, err);
    }
}

/* A branch holds its mark from its first statement, so this succeeds only when none is alive, and it bars new ones. */
static void on_mark_fenced(struct protocol *protocol, struct reply *reply) {
    if (reply->err != NULL && reply->err->kind == ERROR_CONFLICT) {
        try_again(protocol, reply->err);
    } else if (!procedure_failed(protocol, reply)) {
        compare_mark(protocol, reply->seq);
        next_branch(protocol);
    }
}

static void on_branch(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    if (protocol->step == STEP_EVICT_BRANCH && !reply->yes) {
        struct error err;
        error_fill(&err, ERROR_UNAVAILABLE,
                   "a session of term %s is still open on %s and could not be ended; the server ends it once it is "
                   "idle. Workers that share one account can end each other's sessions at once",
                   protocol->subject.id.text, place(protocol));
        try_again(protocol, &err);
    } else if (protocol->step == STEP_EVICT_BRANCH) {
        protocol->step = STEP_FIND_PREPARED;
    } else if (protocol->step == STEP_FIND_PREPARED && reply->seq > 0) {
        protocol->prepared_seq = reply->seq;
        protocol->step = reply->seq <= protocol->subject.seq ? STEP_RECOVER_COMMIT : STEP_RECOVER_ABORT;
    } else {
        procedure_next(protocol, on_mark_fenced, STEP_FENCE_MARK);
    }
}

static void on_mark_read(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    if (protocol->is_stray && (reply->seq == 0 || (reply->seq > 0 && protocol->options.overrules))) {
        procedure_next(protocol, on_branch, STEP_EVICT_BRANCH);
        return;
    }
    compare_mark(protocol, reply->seq > 0 ? reply->seq : 0);
    next_branch(protocol);
}

/* A restore or a failover can bring a finished branch back, prepared. Its verdict is still the same. The atomic commit
 * needs no right to look. */
static void on_looked_again(struct protocol *protocol, struct reply *reply) {
    bool may_not_look = reply->err != NULL && reply->err->kind == ERROR_SETUP && !protocol->options.is_xa;
    if (may_not_look || (reply->err == NULL && reply->seq == 0)) {
        procedure_next(protocol, on_mark_read, STEP_READ_MARK);
    } else if (!procedure_failed(protocol, reply)) {
        procedure_next(protocol, on_branch, STEP_EVICT_BRANCH);
    }
}

static void on_located(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    bool is_settled = protocol->subject.state == TERM_SETTLED;
    if (reply->yes) {
        /* A settled term is checked again, since its target may have been restored while the job was stopped. */
        procedure_next(protocol, is_settled ? on_looked_again : on_branch,
                       is_settled ? STEP_FIND_PREPARED : STEP_EVICT_BRANCH);
        return;
    }
    if (!is_settled) {
        error_fill(&protocol->finding, ERROR_DECISION,
                   "term %s may have left a prepared branch on %s, which the job no longer names. Put a sink on that "
                   "server back for one run, or give the branch up with `lockstep offsets set`.",
                   protocol->subject.id.text, place(protocol));
    }
    next_branch(protocol);
}

/* A finding does not stop the walk: the other branches still deserve their verdicts. */
static void next_branch(struct protocol *protocol) {
    protocol->tries = 0;
    if (protocol->is_stray || protocol->subject.state >= TERM_RETIRED ||
        protocol->branch + 1 >= protocol->subject.branch_count) {
        conclude(protocol);
    } else {
        protocol->branch++;
        procedure_next(protocol, on_located, STEP_LOCATE);
    }
}

/* The fence and the decision change the same row, so the seq that is read after the fence is final. */
static void on_fencing(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    if (protocol->step != STEP_READ_TERM) {
        protocol->step = protocol->step == STEP_EVICT_OWNER ? STEP_FENCE_TERM : STEP_READ_TERM;
    } else if (reply->term->state == TERM_OPEN) {
        struct error err;
        error_fill(&err, ERROR_UNKNOWN, "the checkpoint store did not keep the fence of term %s", reply->term->id.text);
        procedure_fail(protocol, &err);
    } else {
        protocol->subject = *reply->term;
        next_branch(protocol);
    }
}

void settle_term(struct protocol *protocol, void (*then)(struct protocol *protocol)) {
    protocol->after_settling = then;
    protocol->finding.kind = ERROR_NONE;
    protocol->is_stray = false;
    protocol->branch = -1;
    /* An eviction may have been refused before, as while the session ran a trigger with another's rights. */
    if (protocol->subject.state == TERM_OPEN ||
        (protocol->subject.state != TERM_MISSING && protocol->subject.is_held)) {
        procedure_next(protocol, on_fencing, STEP_EVICT_OWNER);
    } else {
        next_branch(protocol);
    }
}

/* An unknown term has decided nothing, as far as the offsets go. If its mark has moved, rows are there that the offsets
 * do not cover. */
void settle_stray(struct protocol *protocol, void (*then)(struct protocol *protocol)) {
    protocol->after_settling = then;
    protocol->finding.kind = ERROR_NONE;
    protocol->is_stray = true;
    protocol->tries = 0;
    protocol->subject.seq = 0;
    procedure_next(protocol, on_mark_read, STEP_READ_MARK);
}

void settle_leftover(struct protocol *protocol, void (*then)(struct protocol *protocol)) {
    protocol->after_settling = then;
    protocol->finding.kind = ERROR_NONE;
    protocol->is_stray = false;
    protocol->tries = 0;
    procedure_next(protocol, on_branch, STEP_EVICT_BRANCH);
}
