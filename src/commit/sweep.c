/* The sweep: every mark must have its term, and every term whose writer is gone must be settled and in step (I6).
 *
 * A term is cleared away in the order retire, forget its marks, delete; so a mark that has moved and has no term always
 * means that the store has lost something. */
#include <stdlib.h>

#include "commit/procedure.h"

static void next_term(struct protocol *protocol);
static void next_mark(struct protocol *protocol);

static void then_next_term(struct protocol *protocol, struct reply *reply) {
    if (!procedure_failed(protocol, reply)) {
        next_term(protocol);
    }
}

/* A term with a server that the job no longer names stays, retired, to explain its mark if that server returns. */
static void on_clearing(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    if (protocol->step == STEP_LOCATE) {
        if (reply->yes) {
            protocol->step = STEP_FORGET_MARK;
        } else {
            next_term(protocol);
        }
    } else if (protocol->step == STEP_RETIRE_TERM) {
        protocol->branch = -1;
        protocol->step = STEP_READ_TERM;
    } else if (protocol->step == STEP_READ_TERM && reply->term->state != TERM_RETIRED) {
        next_term(protocol);
    } else if (++protocol->branch < protocol->subject.branch_count) {
        protocol->step = STEP_LOCATE;
    } else {
        procedure_next(protocol, then_next_term, STEP_DELETE_TERM);
    }
}

static void clear_term(struct protocol *protocol) {
    if (protocol->finding.kind != ERROR_NONE || protocol->subject.state == TERM_MISSING) {
        next_term(protocol);
    } else {
        procedure_next(protocol, on_clearing, STEP_RETIRE_TERM);
    }
}

static void on_term(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    protocol->subject = *reply->term;
    bool is_working = protocol->subject.state == TERM_OPEN && protocol->subject.is_held &&
                      !term_id_equal(protocol->subject.id, protocol->options.previous);
    if (is_working || term_id_equal(protocol->subject.id, protocol->term)) {
        next_term(protocol);
    } else {
        settle_term(protocol, clear_term);
    }
}

static void next_term(struct protocol *protocol) {
    if (protocol->index == protocol->count) {
        protocol->step = STEP_DONE;
        return;
    }
    protocol->subject = (struct term){.id = protocol->terms[protocol->index++]};
    procedure_next(protocol, on_term, STEP_READ_TERM);
}

static void on_listed(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    protocol->index = 0;
    protocol->count = reply->count;
    if (protocol->step == STEP_LIST_TERMS) {
        free(protocol->terms);
        protocol->terms = reply->terms;
        next_term(protocol);
    } else {
        free(protocol->marks);
        protocol->marks = reply->marks;
        next_mark(protocol);
    }
}

static void then_next_mark(struct protocol *protocol, struct reply *reply) {
    if (!procedure_failed(protocol, reply)) {
        next_mark(protocol);
    }
}

static void clear_mark(struct protocol *protocol) {
    if (protocol->finding.kind != ERROR_NONE) {
        next_mark(protocol);
    } else {
        procedure_next(protocol, then_next_mark, STEP_FORGET_MARK);
    }
}

static void on_marks_term(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    protocol->subject = *reply->term;
    if (protocol->subject.state == TERM_MISSING) {
        settle_stray(protocol, clear_mark);
    } else if (protocol->subject.state == TERM_RETIRED) {
        settle_leftover(protocol, clear_mark);
    } else {
        next_mark(protocol);
    }
}

static void next_mark(struct protocol *protocol) {
    if (protocol->index < protocol->count) {
        const struct mark *mark = &protocol->marks[protocol->index++];
        protocol->subject = (struct term){.id = mark->term};
        protocol->branch = mark->branch;
        procedure_next(protocol, on_marks_term, STEP_READ_TERM);
    } else {
        bool has_more = ++protocol->listed < protocol->options.participant_count;
        procedure_next(protocol, on_listed, has_more ? STEP_LIST_MARKS : STEP_LIST_TERMS);
    }
}

void protocol_start_sweep(struct protocol *protocol) {
    protocol->listed = 0;
    procedure_start(protocol, on_listed, protocol->options.participant_count > 0 ? STEP_LIST_MARKS : STEP_LIST_TERMS);
}
