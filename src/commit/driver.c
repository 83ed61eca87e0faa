#include "commit/driver.h"

#include <inttypes.h>

#include "base/counter.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/text.h"

static struct branch_id own_branch(const struct protocol *protocol) {
    return (struct branch_id){protocol->term, protocol->seq + 1, protocol->branch};
}

static bool open_term(struct driver *driver, struct term *term, struct error *err) {
    const struct protocol_options *options = &driver->protocol.options;
    *term = (struct term){.id = driver->protocol.term, .branch_count = options->is_xa ? options->participant_count : 0};
    for (int i = 0; i < term->branch_count; i++) {
        text_copy(term->places[i], PLACE_SIZE, slice_of(driver->participants[i]->place));
    }
    return driver->store->calls->open_term(driver->store, term, err);
}

static bool recover(struct driver *driver, bool commits, struct error *err) {
    const struct protocol *protocol = &driver->protocol;
    struct participant *at = driver->located;
    struct branch_id branch = {protocol->subject.id, protocol->prepared_seq, protocol->branch};
    log_info("recovery: %s transaction %s-%" PRId64 ", branch %d on %s, which was prepared and %s",
             commits ? "recover-and-commit" : "recover-and-abort", branch.term.text, branch.seq, branch.branch,
             at->place, commits ? "decided" : "never decided");
    bool is_done = (commits ? at->calls->recover_and_commit : at->calls->recover_and_abort)(at, branch, err);
    counter_add(commits ? COUNTER_BRANCHES_COMMITTED : COUNTER_BRANCHES_ABORTED, is_done ? 1 : 0);
    return is_done;
}

static struct participant *own(const struct driver *driver) {
    return driver->participants[driver->protocol.branch];
}

static bool perform(struct driver *driver, struct reply *reply, struct term *term, struct error *err) {
    const struct protocol *protocol = &driver->protocol;
    struct checkpoint_store *store = driver->store;
    struct participant *at = driver->located;
    struct term_id subject = protocol->subject.id;
    int branch = protocol->branch;
    switch (protocol->step) {
    case STEP_DONE:
        break;
    case STEP_OPEN_TERM:
        return open_term(driver, term, err);
    case STEP_ENLIST:
        return own(driver)->calls->enlist(own(driver), protocol->term, branch, err);
    case STEP_READ_PARTITIONS:
        return store->calls->read_partitions(store, &reply->partitions, &reply->count, err);
    case STEP_CLAIM:
        return store->calls->claim(store, protocol->term, subject, &protocol->group, err);
    case STEP_RELEASE:
        return store->calls->release(store, protocol->term, &protocol->group, err);
    case STEP_END_TERM:
        return store->calls->move_term(store, protocol->term, TERM_SETTLED, err);
    case STEP_BEGIN:
        return (protocol->options.is_xa ? own(driver)->calls->begin
                                        : own(driver)->calls->begin_shared)(own(driver), own_branch(protocol), err);
    case STEP_WRITE:
        return driver->write(driver->write_context, err);
    case STEP_PREPARE:
        return own(driver)->calls->prepare(own(driver), err);
    case STEP_BEGIN_DECISION:
        return store->calls->begin(store, protocol->term, protocol->seq + 1, err);
    case STEP_ADVANCE:
        return store->calls->advance(store, protocol->term, &protocol->advanced, protocol->checkpoint->after, err);
    case STEP_RECORD:
        return store->calls->record(store, protocol->term, protocol->seq + 1, protocol->checkpoint, err);
    case STEP_DECIDE:
        return store->calls->commit(store, err);
    case STEP_COMMIT:
        return own(driver)->calls->commit(own(driver), err);
    case STEP_ABORT_DECISION:
        return store->calls->abort(store, err);
    case STEP_ABORT:
        return own(driver)->calls->abort(own(driver), err);
    case STEP_LIST_TERMS:
        return store->calls->list_terms(store, &reply->terms, &reply->count, err);
    case STEP_LIST_MARKS:
        at = driver->located = driver->participants[protocol->listed];
        return at->calls->list_marks(at, &reply->marks, &reply->count, err);
    case STEP_READ_TERM:
        *term = (struct term){.id = subject};
        return store->calls->read_term(store, term, err);
    case STEP_PAUSE:
        driver->pause(driver->context, PAUSE_MS);
        return true;
    case STEP_EVICT_OWNER:
        return store->calls->evict(store, subject, err);
    case STEP_FENCE_TERM:
        log_info("recovery: fencing term %s", subject.text);
        return store->calls->move_term(store, subject, TERM_FENCED, err);
    case STEP_LOCATE: {
        bool is_done = driver->locate(driver->context, &protocol->subject, branch, &driver->located, err);
        reply->yes = driver->located != NULL;
        return is_done;
    }
    case STEP_EVICT_BRANCH:
        return at->calls->evict(at, subject, branch, &reply->yes, err);
    case STEP_FIND_PREPARED:
        return at->calls->find_prepared(at, subject, branch, &reply->seq, err);
    case STEP_RECOVER_COMMIT:
    case STEP_RECOVER_ABORT:
        return recover(driver, protocol->step == STEP_RECOVER_COMMIT, err);
    case STEP_FENCE_MARK:
        return at->calls->fence_mark(at, subject, branch, &reply->seq, err);
    case STEP_READ_MARK:
        return at->calls->read_mark(at, subject, branch, &reply->seq, err);
    case STEP_SETTLE_TERM:
        log_info("recovery: term %s is settled", subject.text);
        return store->calls->move_term(store, subject, TERM_SETTLED, err);
    case STEP_RETIRE_TERM:
        return store->calls->move_term(store, subject, TERM_RETIRED, err);
    case STEP_FORGET_MARK:
        return at->calls->forget_mark(at, subject, branch, err);
    case STEP_DELETE_TERM:
        return store->calls->move_term(store, subject, TERM_MISSING, err);
    }
    return error_set(err, ERROR_INTERNAL, "no procedure was started");
}

static void log_step(const struct driver *driver) {
    const struct protocol *protocol = &driver->protocol;
    enum step step = protocol->step;
    if (step < STEP_BEGIN || step > STEP_ABORT) {
        return;
    }
    bool is_on_branch = step == STEP_BEGIN || step == STEP_PREPARE || step == STEP_COMMIT || step == STEP_ABORT;
    log_debug("transaction %s-%" PRId64 ": %s%s%s", protocol->term.text, protocol->seq + (protocol->is_decided ? 0 : 1),
              step_name(step), is_on_branch ? " on " : "", is_on_branch ? own(driver)->place : "");
}

void driver_step(struct driver *driver) {
    struct error err;
    struct term term;
    struct reply reply = {.term = &term};
    log_step(driver);
    fault_point("before", step_name(driver->protocol.step));
    if (perform(driver, &reply, &term, &err)) {
        fault_point("after", step_name(driver->protocol.step));
    } else {
        reply.err = &err;
    }
    protocol_advance(&driver->protocol, &reply);
}

bool driver_finish(struct driver *driver, struct error *err) {
    while (driver->protocol.step != STEP_DONE) {
        driver_step(driver);
    }
    if (driver->protocol.failure.kind != ERROR_NONE) {
        *err = driver->protocol.failure;
        return false;
    }
    return true;
}
