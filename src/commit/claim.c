/* Taking partitions over: settle the owner, move the ownership, and only then believe the offset (I3).
 *
 * Ownership moves last, so whoever comes after a claimant that died settles the same term again. Each round starts from
 * a fresh reading, and takes all the wanted partitions of one owner. */
#include <stdlib.h>

#include "base/fault.h"
#include "commit/procedure.h"

static void on_partitions(struct protocol *protocol, struct reply *reply);

static void read_again(struct protocol *protocol, struct reply *reply) {
    if (!procedure_failed(protocol, reply)) {
        procedure_next(protocol, on_partitions, STEP_READ_PARTITIONS);
    }
}

static void claim_group(struct protocol *protocol) {
    procedure_next(protocol, read_again, STEP_CLAIM);
}

static void on_owner(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    protocol->subject = *reply->term;
    bool may_release = protocol->subject.state == TERM_OPEN && protocol->subject.is_held &&
                       !term_id_equal(protocol->subject.id, protocol->options.previous);
    if (may_release && !protocol->options.overrules && protocol->pauses++ < GRACE_PAUSES) {
        procedure_next(protocol, read_again, STEP_PAUSE);
    } else if (protocol->subject.state == TERM_MISSING && !protocol->options.overrules) {
        /* It was cleared away after someone else's claim, or it is lost. The next reading tells. */
        procedure_next(protocol, on_partitions, STEP_READ_PARTITIONS);
    } else if (fault_disables("fence")) {
        claim_group(protocol);
    } else {
        settle_term(protocol, claim_group);
    }
}

/* Notes what is ours by now, and gathers the next owner's partitions in `group`. Gives the number that it recognised.
 */
static size_t sort_out(struct protocol *protocol, const struct reply *reply, struct term_id *owner) {
    size_t found = 0;
    protocol->group.count = 0;
    for (size_t i = 0; i < reply->count; i++) {
        const struct partition_state *state = &reply->partitions[i];
        if (positions_find(protocol->wanted, state->position.topic, state->position.partition) == NULL) {
            continue;
        }
        found++;
        if (positions_find(&protocol->owned, state->position.topic, state->position.partition) != NULL) {
            continue;
        }
        if (term_id_equal(state->owner, protocol->term)) {
            positions_append(&protocol->owned, &state->position);
        } else if (protocol->group.count == 0 || term_id_equal(state->owner, *owner)) {
            *owner = state->owner;
            positions_append(&protocol->group, &state->position);
        }
    }
    positions_sort(&protocol->owned);
    return found;
}

static void on_partitions(struct protocol *protocol, struct reply *reply) {
    if (procedure_failed(protocol, reply)) {
        return;
    }
    struct term_id owner = {""};
    size_t found = sort_out(protocol, reply, &owner);
    free(reply->partitions);
    bool was_missing = protocol->subject.state == TERM_MISSING && term_id_equal(protocol->subject.id, owner);
    protocol->subject = (struct term){.id = owner};

    struct error err;
    if (found < protocol->wanted->count) {
        error_fill(&err, ERROR_FENCED, "a partition's offset was removed from the checkpoint store");
        procedure_fail(protocol, &err);
    } else if (protocol->group.count == 0) {
        protocol->step = STEP_DONE;
    } else if (!term_id_is_set(owner)) {
        claim_group(protocol);
    } else if (was_missing && !protocol->options.overrules) {
        error_fill(
            &err, ERROR_DECISION,
            "%s[%d] is owned by term %s, which is missing from the checkpoint store, so its last checkpoint "
            "cannot be judged. Compare the tables with `lockstep verify`, then go on with `lockstep offsets set`.",
            protocol->group.items[0].topic, protocol->group.items[0].partition, owner.text);
        procedure_fail(protocol, &err);
    } else {
        procedure_next(protocol, on_owner, STEP_READ_TERM);
    }
}

void protocol_start_claim(struct protocol *protocol, const struct positions *wanted) {
    INVARIANT(term_id_is_set(protocol->term));
    protocol->wanted = wanted;
    protocol->pauses = 0;
    protocol->subject = (struct term){0};
    procedure_start(protocol, on_partitions, STEP_READ_PARTITIONS);
}
