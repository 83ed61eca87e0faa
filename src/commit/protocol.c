/* The protocol's frame, and the short procedures: opening a term, releasing partitions, closing. */
#include "commit/procedure.h"

#include <stdlib.h>

void protocol_init(struct protocol *protocol, struct protocol_options options) {
    INVARIANT(options.participant_count <= MOST_BRANCHES && (options.is_xa || options.participant_count <= 1));
    *protocol = (struct protocol){.options = options};
}

void protocol_release(struct protocol *protocol) {
    positions_release(&protocol->owned);
    positions_release(&protocol->group);
    positions_release(&protocol->advanced);
    free(protocol->accepted);
    free(protocol->terms);
    free(protocol->marks);
    *protocol = (struct protocol){0};
}

void protocol_advance(struct protocol *protocol, struct reply *reply) {
    INVARIANT(protocol->step != STEP_DONE);
    protocol->handler(protocol, reply);
}

void procedure_next(struct protocol *protocol, protocol_handler *handler, enum step step) {
    protocol->handler = handler;
    protocol->step = step;
}

void procedure_start(struct protocol *protocol, protocol_handler *handler, enum step step) {
    INVARIANT(protocol->step == STEP_DONE && !protocol->has_ended); /* I5 */
    protocol->failure.kind = ERROR_NONE;
    protocol->branch = 0;
    procedure_next(protocol, handler, step);
}

void procedure_fail(struct protocol *protocol, const struct error *err) {
    protocol->failure = *err;
    protocol->has_ended = true;
    protocol->step = STEP_DONE;
}

bool procedure_failed(struct protocol *protocol, const struct reply *reply) {
    if (reply->err != NULL) {
        procedure_fail(protocol, reply->err);
    }
    return reply->err != NULL;
}

/* The term is stored before any mark, and every mark before any claim: so whoever finds one can find the others. */
static void on_opening(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    protocol->branch = protocol->step == STEP_OPEN_TERM ? 0 : protocol->branch + 1;
    bool enlists = protocol->options.is_xa && protocol->branch < protocol->options.participant_count;
    protocol->step = enlists ? STEP_ENLIST : STEP_DONE;
}

void protocol_start_term(struct protocol *protocol, struct term_id term) {
    INVARIANT(!term_id_is_set(protocol->term));
    protocol->term = term;
    procedure_start(protocol, on_opening, STEP_OPEN_TERM);
}

static void on_released(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    for (size_t i = 0; i < protocol->group.count; i++) {
        const struct position *released = &protocol->group.items[i];
        positions_remove(&protocol->owned, positions_find(&protocol->owned, released->topic, released->partition));
    }
    protocol->step = STEP_DONE;
}

void protocol_start_release(struct protocol *protocol, const struct positions *kept) {
    protocol->group.count = 0;
    for (size_t i = 0; i < protocol->owned.count; i++) {
        const struct position *owned = &protocol->owned.items[i];
        if (positions_find(kept, owned->topic, owned->partition) == NULL) {
            positions_append(&protocol->group, owned);
        }
    }
    procedure_start(protocol, on_released, protocol->group.count > 0 ? STEP_RELEASE : STEP_DONE);
}

/* A term that has not ended has finished all its branches, so it may call itself settled. */
static void on_closing(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    protocol->owned.count = 0;
    protocol->has_ended = protocol->step == STEP_END_TERM;
    protocol->step = protocol->has_ended ? STEP_DONE : STEP_END_TERM;
}

void protocol_start_close(struct protocol *protocol) {
    positions_copy(&protocol->group, &protocol->owned);
    procedure_start(protocol, on_closing, protocol->group.count > 0 ? STEP_RELEASE : STEP_END_TERM);
}

const char *step_name(enum step step) {
    static const char *const names[] = {
        [STEP_DONE] = "done",
        [STEP_OPEN_TERM] = "open-term",
        [STEP_ENLIST] = "enlist",
        [STEP_READ_PARTITIONS] = "read-partitions",
        [STEP_CLAIM] = "claim",
        [STEP_RELEASE] = "release",
        [STEP_END_TERM] = "end-term",
        [STEP_BEGIN] = "begin",
        [STEP_WRITE] = "write",
        [STEP_PREPARE] = "prepare",
        [STEP_BEGIN_DECISION] = "begin-decision",
        [STEP_ADVANCE] = "advance",
        [STEP_RECORD] = "record",
        [STEP_DECIDE] = "decide",
        [STEP_COMMIT] = "commit",
        [STEP_ABORT_DECISION] = "abort-decision",
        [STEP_ABORT] = "abort",
        [STEP_LIST_TERMS] = "list-terms",
        [STEP_LIST_MARKS] = "list-marks",
        [STEP_READ_TERM] = "read-term",
        [STEP_PAUSE] = "pause",
        [STEP_EVICT_OWNER] = "evict-owner",
        [STEP_FENCE_TERM] = "fence-term",
        [STEP_LOCATE] = "locate",
        [STEP_EVICT_BRANCH] = "evict-branch",
        [STEP_FIND_PREPARED] = "find-prepared",
        [STEP_RECOVER_COMMIT] = "recover-commit",
        [STEP_RECOVER_ABORT] = "recover-abort",
        [STEP_FENCE_MARK] = "fence-mark",
        [STEP_READ_MARK] = "read-mark",
        [STEP_SETTLE_TERM] = "settle-term",
        [STEP_RETIRE_TERM] = "retire-term",
        [STEP_FORGET_MARK] = "forget-mark",
        [STEP_DELETE_TERM] = "delete-term",
    };
    INVARIANT((size_t)step < COUNT_OF(names) && names[step] != NULL);
    return names[step];
}
