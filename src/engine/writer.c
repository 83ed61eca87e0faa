#include "engine/writer.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/counter.h"
#include "base/thread.h"
#include "engine/checkpointer.h"
#include "engine/feeds.h"
#include "engine/layout.h"
#include "engine/lookout.h"
#include "engine/partitions.h"
#include "engine/reader.h"
#include "plan/plan.h"

enum {
    TICK_MS = 50,
    HEARTBEAT_MS = 2000,
    SWEEP_MS = 30000,
    LOAD_STEP_MS = 1000,
    STARTING_MS = 30000,
    MOST_ADAPTATIONS = 8
};

struct writer {
    struct crew *crew;
    int number;
    pthread_t thread;
    bool is_started;

    /* The writing thread's. */
    struct pipeline *pipeline;
    struct tray tray;
    struct reader *reader;
    struct session *session;
    struct pace pace;
    struct term_id previous;
    int branches_in_doubt;
    struct positions share;
    uint64_t share_seen;
    bool is_reading;
    int64_t started_ms;
    int adaptations; /* Since the last checkpoint. */
    int64_t heartbeat_ms;
    int64_t sweep_ms;
    struct stored_states states;
    struct state_counts *counted; /* By step: what has been added to `states` so far. */
    struct lookout lookout;
    struct waiter waiter;

    struct gate gate; /* Guards the rest, and the reader's hand-over. */
    struct positions assigned;
    uint64_t share_number;
    uint64_t share_released;
    uint64_t share_claimed;
    bool has_exited;
};

static bool is_starting(const struct writer *writer) {
    return clock_steady_ms() < writer->started_ms + STARTING_MS;
}

static void note_share(struct writer *writer, uint64_t *progress) {
    gate_lock(&writer->gate);
    *progress = writer->share_seen;
    gate_notify(&writer->gate);
    gate_unlock(&writer->gate);
}

static bool take_new_share(struct writer *writer) {
    gate_lock(&writer->gate);
    bool is_new = writer->share_seen != writer->share_number;
    if (is_new) {
        writer->share_seen = writer->share_number;
        positions_copy(&writer->share, &writer->assigned);
    }
    gate_unlock(&writer->gate);
    return is_new;
}

/* Ends early when the run stops, the share changes, or a checkpoint falls due. */
static void idle_until(struct writer *writer, int64_t until_ms) {
    gate_lock(&writer->gate);
    for (int64_t left_ms = until_ms - clock_steady_ms();
         left_ms > 0 && !crew_is_stopping(writer->crew) && writer->share_seen == writer->share_number &&
         !writer->tray.is_due;
         left_ms = until_ms - clock_steady_ms()) {
        gate_wait(&writer->gate, left_ms < TICK_MS ? left_ms : TICK_MS);
    }
    gate_unlock(&writer->gate);
}

static void forget_reading(struct writer *writer) {
    reader_discard(writer->reader);
    writer->is_reading = false;
}

static void close_session(struct writer *writer) {
    forget_reading(writer);
    if (writer->session == NULL) {
        return;
    }
    const struct protocol *protocol = &writer->session->protocol;
    if (term_id_is_set(protocol->term)) {
        writer->previous = protocol->term;
    }
    if (protocol->is_in_doubt) {
        writer->branches_in_doubt += protocol->participant_count;
        monitor_add_in_doubt(writer->crew->monitor, protocol->participant_count);
    }
    session_close(writer->session);
    writer->session = NULL;
    monitor_note_owned(writer->crew->monitor, writer->number, &(struct positions){0});
}

static bool look_out(struct writer *writer, struct error *err) {
    return lookout_check(&writer->lookout, writer->crew, &writer->session->topology.store, err);
}

/* A dump restores the marks a moment before the offsets. Once it has done both, they agree again and show nothing. */
static bool sweep(struct writer *writer, struct error *err) {
    if (!look_out(writer, err)) {
        return false;
    }
    bool is_swept = session_sweep(writer->session, err);
    if (!is_swept && err->kind == ERROR_DECISION) {
        struct error later;
        clock_sleep_ms(LOAD_STEP_MS);
        *err = !look_out(writer, &later) && later.kind == ERROR_DECISION ? later : *err;
    }
    return is_swept;
}

static bool recover(struct writer *writer, struct error *err) {
    struct session_options options = {.cancel = &writer->crew->is_cancelled,
                                      .baton = writer->crew->writer_count > 1 ? &writer->crew->baton : NULL,
                                      .previous = writer->previous};
    writer->session = session_open(writer->crew->job, options, err);
    if (writer->session == NULL || !sweep(writer, err)) {
        close_session(writer);
        return false;
    }
    monitor_add_in_doubt(writer->crew->monitor, -writer->branches_in_doubt);
    writer->branches_in_doubt = 0;
    writer->sweep_ms = clock_steady_ms() + SWEEP_MS;
    return true;
}

static bool open_session(struct writer *writer, struct error *err) {
    if (recover(writer, err) && feeds_confirm(&writer->session->topology.store, &writer->crew->feeds, err) &&
        session_attach(writer->session, writer->pipeline, err) && session_begin_term(writer->session, err)) {
        return true;
    }
    close_session(writer);
    return false;
}

static void size_pieces(struct writer *writer) {
    size_t bytes = session_piece_bytes(writer->session, writer->pace.plain_pieces <= 1);
    writer->tray.checkpoint_limit = writer->pace.most_bytes;
    writer->tray.size_limit = bytes < writer->pace.most_bytes ? bytes : writer->pace.most_bytes;
}

/* Commits what is sealed. False, with `err`, if that fails or reading cannot go on behind it. */
static bool checkpoint(struct writer *writer, struct error *err) {
    struct checkpointer checkpointer = {.crew = writer->crew,
                                        .writer = writer->number,
                                        .session = writer->session,
                                        .tray = &writer->tray,
                                        .pace = &writer->pace,
                                        .states = job_keeps_state(writer->crew->job) ? &writer->states : NULL,
                                        .counted = writer->counted};
    bool is_drained = reader_has_drained(writer->reader);
    struct positions before = {0};
    positions_copy(&before, session_owned(writer->session));
    enum flush_result result = checkpointer_flush(&checkpointer, err);
    lookout_note_commit(&writer->lookout, &before, session_owned(writer->session));
    positions_release(&before);
    size_pieces(writer);
    tray_recycle(&writer->tray);
    switch (result) {
    case FLUSH_AGAIN:
        forget_reading(writer);
        return true;
    case FLUSH_STOPPED:
        crew_fail(writer->crew, err);
        return false;
    case FLUSH_FAILED:
        return false;
    case FLUSH_COMMITTED:
        waiter_succeed(&writer->waiter);
        writer->adaptations = 0;
        break;
    case FLUSH_IDLE:
        break;
    }
    if (is_drained) {
        writer->crew->has_drained = true;
    }
    *err = writer->tray.taken.halt;
    /* Only a fetch shows that the login may not read a topic. That is a wrong set-up, unless it could read before. */
    if (err->kind == ERROR_SETUP && !reader_has_fetched(writer->reader) && is_starting(writer)) {
        crew_fail(writer->crew, err);
    }
    return err->kind == ERROR_NONE;
}

static bool finish_reading(struct writer *writer, struct error *err) {
    reader_stop(writer->reader);
    pace_keep_next_plain(&writer->pace); /* There would be no reading again. */
    bool is_done = !writer->is_reading || checkpoint(writer, err);
    forget_reading(writer);
    return is_done;
}

static bool start_reading(struct writer *writer, struct error *err) {
    struct session *session = writer->session;
    struct crew *crew = writer->crew;
    if (!look_out(writer, err) || !protocol_give_up(&session->protocol, &writer->share, err)) {
        return false;
    }
    note_share(writer, &writer->share_released);
    if (session_owned(session)->count < writer->share.count) {
        if (!partitions_add_new(crew->cluster, &session->topology.store, &writer->share, err) ||
            !protocol_claim(&session->protocol, &writer->share, err)) {
            return false;
        }
        partitions_log(writer->number, session->protocol.term, session_owned(session));
    }
    monitor_note_owned(crew->monitor, writer->number, session_owned(session));
    size_pieces(writer);
    pace_keep_next_plain(&writer->pace); /* The first rows show at once, and so does a fault that has come back. */
    struct query_claim claim = {session->protocol.term, session_owned(session), &writer->states};
    if ((writer->share.count > 0 && !layout_confirm(crew->job, &session->topology.store, &writer->states, err)) ||
        !reader_start(writer->reader, claim, err)) {
        return false;
    }
    writer->is_reading = true;
    writer->heartbeat_ms = clock_steady_ms() + HEARTBEAT_MS;
    note_share(writer, &writer->share_claimed);
    crew_publish(crew, session_owned(session));
    return true;
}

/* Even a busy writer asks: a fence for the sake of a quiet partition does not fail an atomic commit of the others. */
static bool keep_house(struct writer *writer, struct error *err) {
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= writer->heartbeat_ms) {
        writer->heartbeat_ms = now_ms + HEARTBEAT_MS;
        if (!look_out(writer, err) || !session_heartbeat(writer->session, err)) {
            return false;
        }
        /* With records in hand, only a checkpoint shows that a fault is over. */
        if (reader_is_empty(writer->reader)) {
            waiter_succeed(&writer->waiter);
        }
    }
    if (writer->number == 0 && now_ms >= writer->sweep_ms) {
        writer->sweep_ms = now_ms + SWEEP_MS;
        return sweep(writer, err);
    }
    return true;
}

static bool work(struct writer *writer, struct error *err) {
    if (take_new_share(writer) && !finish_reading(writer, err)) {
        return false;
    }
    if (writer->session == NULL) {
        note_share(writer, &writer->share_released);
        return open_session(writer, err);
    }
    if (!writer->is_reading) {
        return start_reading(writer, err);
    }
    /* A checkpoint that was under way may have taken the last of a drain. Only the next one shows that. */
    bool is_due = reader_has_drained(writer->reader) && !writer->crew->has_drained;
    idle_until(writer, is_due ? 0 : writer->heartbeat_ms);
    gate_lock(&writer->gate);
    is_due |= writer->tray.is_due;
    gate_unlock(&writer->gate);
    return (!is_due || checkpoint(writer, err)) && keep_house(writer, err);
}

/* Lock waits leave the session sound. Anything else may mean a demoted server, or grants that a session has cached. */
static bool keeps_session(const struct writer *writer, const struct error *err) {
    return writer->session != NULL && !session_has_ended(writer->session) &&
           (err->kind == ERROR_CONFLICT || err->kind == ERROR_STALE);
}

/* A wrong set-up may last for hours. Ending a sound term spares each new try a recovery, and the log its lines. */
static void give_up_session(struct writer *writer, const struct error *cause) {
    struct error ignored;
    if (cause->kind == ERROR_SETUP && writer->session != NULL && !session_has_ended(writer->session)) {
        (void)protocol_close_term(&writer->session->protocol, &ignored);
    }
    close_session(writer);
}

static void handle_failure(struct writer *writer, struct error *err) {
    forget_reading(writer);
    if (err->kind == ERROR_STALE && keeps_session(writer, err)) {
        log_write(writer->waiter.delay_ms > 0 ? LOG_DEBUG : LOG_INFO,
                  "writer %d: reading the tables' definitions again: %s", writer->number, err->message);
        bool is_adapted = session_adapt(writer->session, err);
        if (is_adapted && ++writer->adaptations <= MOST_ADAPTATIONS) {
            return;
        }
        /* Only a record shows that the login may not make or extend a table. */
        if (err->kind == ERROR_SETUP && counter_read(COUNTER_CHECKPOINTS) == 0 && is_starting(writer)) {
            crew_fail(writer->crew, err);
        }
        give_up_session(writer, err);
    }
    if (err->kind == ERROR_DECISION) {
        crew_fail(writer->crew, err);
    }
    if (crew_is_stopping(writer->crew)) {
        return;
    }
    if (!keeps_session(writer, err)) {
        give_up_session(writer, err);
    }
    idle_until(writer, clock_steady_ms() + waiter_fail(&writer->waiter, err));
}

static bool end_session(struct writer *writer, struct error *err) {
    if (!finish_reading(writer, err) ||
        (writer->session != NULL && !session_has_ended(writer->session) && !look_out(writer, err))) {
        if (err->kind == ERROR_DECISION) {
            crew_fail(writer->crew, err);
        } else if (err->kind != ERROR_BAD_RECORD) {
            log_warn("writer %d: the next run reads the last records again: %s", writer->number, err->message);
        }
    }
    bool is_clean = writer->session != NULL && !session_has_ended(writer->session) &&
                    (!writer->crew->until_end || session_sweep(writer->session, err)) &&
                    protocol_close_term(&writer->session->protocol, err);
    close_session(writer);
    return is_clean;
}

/* A branch left prepared would hold its locks until the next run. And --until-end promises that the rows are there, so
 * it waits out an outage for this too. */
static void leave(struct writer *writer) {
    struct crew *crew = writer->crew;
    struct error err;
    if (end_session(writer, &err) || (writer->branches_in_doubt == 0 && !crew->until_end)) {
        return;
    }
    while (!recover(writer, &err)) {
        if (err.kind == ERROR_DECISION) {
            crew_fail(crew, &err);
            return;
        }
        if (!crew->has_finished || *crew->signals > 0) {
            log_warn("writer %d: the next run settles what is still in doubt: %s", writer->number, err.message);
            return;
        }
        clock_sleep_ms(waiter_fail(&writer->waiter, &err));
    }
    close_session(writer);
}

static void *run(void *argument) {
    struct writer *writer = argument;
    while (!crew_is_stopping(writer->crew)) {
        struct error err;
        if (!work(writer, &err)) {
            handle_failure(writer, &err);
        }
    }
    leave(writer);
    gate_lock(&writer->gate);
    writer->has_exited = true;
    gate_notify(&writer->gate);
    gate_unlock(&writer->gate);
    return NULL;
}

struct writer *writer_create(struct crew *crew, int number, struct error *err) {
    struct writer *writer = memory_allocate(1, sizeof *writer);
    writer->crew = crew;
    writer->number = number;
    writer->waiter.room = &crew->room;
    writer->pace = pace_for(&crew->job->checkpoint);
    writer->counted =
        memory_allocate(crew->job->plan != NULL ? crew->job->plan->step_count : 1, sizeof *writer->counted);
    gate_init(&writer->gate);
    tray_init(&writer->tray, &writer->gate);
    writer->pipeline = pipeline_create(crew->job, err);
    writer->reader =
        writer->pipeline != NULL ? reader_create(crew, number, writer->pipeline, &writer->tray, err) : NULL;
    if (writer->reader == NULL) {
        writer_destroy(writer);
        return NULL;
    }
    return writer;
}

void writer_start(struct writer *writer) {
    writer->started_ms = clock_steady_ms();
    writer->thread = thread_start("writer", run, writer);
    writer->is_started = true;
}

void writer_destroy(struct writer *writer) {
    if (writer == NULL) {
        return;
    }
    if (writer->is_started) {
        thread_join(writer->thread);
    }
    reader_destroy(writer->reader);
    tray_release(&writer->tray);
    pipeline_destroy(writer->pipeline);
    positions_release(&writer->share);
    stored_states_release(&writer->states);
    free(writer->counted);
    lookout_release(&writer->lookout);
    positions_release(&writer->assigned);
    gate_release(&writer->gate);
    free(writer);
}

void writer_assign(struct writer *writer, const struct positions *share) {
    gate_lock(&writer->gate);
    positions_copy(&writer->assigned, share);
    writer->share_number++;
    gate_notify(&writer->gate);
    gate_unlock(&writer->gate);
}

void writer_await_release(struct writer *writer, int64_t deadline_ms) {
    gate_lock(&writer->gate);
    while (writer->share_released != writer->share_number && !writer->has_exited && clock_steady_ms() < deadline_ms) {
        gate_wait(&writer->gate, deadline_ms - clock_steady_ms());
    }
    gate_unlock(&writer->gate);
}

bool writer_has_claimed(struct writer *writer) {
    gate_lock(&writer->gate);
    bool has_claimed = writer->share_claimed == writer->share_number;
    gate_unlock(&writer->gate);
    return has_claimed;
}

bool writer_has_exited(struct writer *writer) {
    gate_lock(&writer->gate);
    bool has_exited = writer->has_exited;
    gate_unlock(&writer->gate);
    return has_exited;
}
