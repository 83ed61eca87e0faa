/* A script's records are gathered while more are at hand, and run as one round. The tray passes a record only when a
 * round has taken it, so a seal between two calls of the query holds offsets, rows and state of one moment,
 * once the query has let go of what it held. */
#include "base/clock.h"
#include "engine/reading.h"

enum {
    ADVANCE_MS = 100,
    CACHE_PER_HOLDING = 2
};

/* A stop cuts a lookup short, and that is no fault. */
static bool is_stopped(const struct reader *reader, struct error *err) {
    bool must_stop = reader->must_stop;
    err->kind = must_stop ? ERROR_NONE : err->kind;
    return must_stop;
}

static bool lose(struct reader *reader, struct error *err) {
    reader->is_lost = true;
    (void)is_stopped(reader, err);
    return false;
}

static bool is_holding(const struct reader *reader) {
    return pipeline_held_bytes(reader->pipeline) > 0;
}

static bool end_holding(struct reader *reader, struct error *err) {
    return !is_holding(reader) || pipeline_end_holding(reader->pipeline, reader->tray->open, err) || lose(reader, err);
}

static bool is_full(struct reader *reader) {
    bool has_many_changes = reader->state != NULL && query_state_tidy(reader->state);
    return has_many_changes || tray_has_no_room(reader->tray);
}

/* After each call of the query. The writer judges a bad record, once it has seen that the table is as we know it. */
static bool make_room(struct reader *reader, struct error *err) {
    const struct job *job = reader->crew->job;
    size_t held_bytes = pipeline_held_bytes(reader->pipeline);
    bool holds_too_much = held_bytes > (size_t)job->state.cache_size_bytes / CACHE_PER_HOLDING;
    if (held_bytes > 0 && (holds_too_much || is_full(reader)) && !end_holding(reader, err)) {
        return false;
    }
    if (batch_bad_count(reader->tray->open) > 0 && job->on_bad_record == BAD_RECORD_STOP) {
        return error_set(err, ERROR_BAD_RECORD, "a bad record");
    }
    if (!is_holding(reader) && is_full(reader)) {
        reading_seal_by_size(reader);
    }
    return true;
}

/* Before whatever may seal. */
static bool let_go(struct reader *reader, struct error *err) {
    return !is_holding(reader) || (end_holding(reader, err) && make_room(reader, err));
}

static bool advance(struct reader *reader, bool drains, struct error *err) {
    for (bool is_done = reader->state == NULL; !is_done;) {
        if (is_stopped(reader, err)) {
            return false;
        }
        if (!pipeline_advance(reader->pipeline, reader->tray->open, drains, &is_done, err)) {
            return lose(reader, err);
        }
        if (!make_room(reader, err)) {
            return false;
        }
    }
    return true;
}

static bool pass_time(struct reader *reader, struct error *err) {
    if (reader->state != NULL) {
        query_state_pass_idle(reader->state, reader->bounds);
    }
    return advance(reader, false, err);
}

/* False after a drain too, with no error, since nothing may be read behind it. */
static bool reach_end(struct reader *reader, struct error *err) {
    bool drains = reader->crew->drains;
    if (!let_go(reader, err)) {
        return false;
    }
    if (drains) {
        query_state_drain(reader->state);
    }
    if (!(drains ? advance(reader, true, err) : pass_time(reader, err)) || !let_go(reader, err)) {
        return false;
    }
    reading_seal_at_end(reader);
    reader->has_drained = drains;
    err->kind = ERROR_NONE;
    return !drains;
}

static void pass_record(void *context, size_t partition, const struct record *record) {
    struct reader *reader = context;
    tray_pass_record(reader->tray, partition, record);
    reading_note_progress(reader, partition);
}

static bool run_round(struct reader *reader, struct error *err) {
    if (pipeline_gathered_count(reader->pipeline) == 0) {
        return true;
    }
    bool had_goals = reader->goals_left > 0;
    for (;;) {
        enum round_outcome outcome =
            pipeline_run(reader->pipeline, reader->tray->open, (struct round_progress){pass_record, reader}, err);
        if (outcome == ROUND_DONE) {
            break;
        }
        if (outcome == ROUND_LOST) {
            return lose(reader, err);
        }
        struct error cause = *err;
        if (is_stopped(reader, err) || !let_go(reader, err)) {
            return false;
        }
        *err = cause;
        if (!reading_wait(reader, err)) {
            return false;
        }
    }
    waiter_succeed(&reader->waiter);
    return make_room(reader, err) &&
           (had_goals && reader->goals_left == 0 ? reach_end(reader, err) : advance(reader, false, err));
}

static bool pass_to(struct reader *reader, size_t index, struct record end, struct error *err) {
    if (end.offset > reader->bounds[index]) {
        end = (struct record){.offset = reader->bounds[index], .leader_epoch = -1};
    }
    if (end.offset <= reader->tray->read[index].next_offset) {
        return true;
    }
    if (!run_round(reader, err)) {
        return false;
    }
    tray_pass_to_end(reader->tray, index, &end);
    return !reading_note_progress(reader, index) || reach_end(reader, err);
}

static bool take_record(struct reader *reader, const struct fetch *fetch, struct error *err) {
    if (fetch->record.offset >= reader->bounds[fetch->index]) {
        return pass_to(reader, fetch->index, (struct record){.offset = INT64_MAX}, err);
    }
    atomic_store_explicit(&reader->has_records, true, memory_order_relaxed);
    if (reader->state != NULL) {
        query_state_note_record(reader->state, fetch->index);
    }
    return !pipeline_gather(reader->pipeline, &fetch->record, fetch->index) || run_round(reader, err);
}

/* What the clock has made due joins the checkpoint that falls on the same instant. */
static bool tend(struct reader *reader, int *timeout_ms, struct error *err) {
    int64_t now_ms = clock_wall_ms();
    if (reading_has_ticked(&reader->advance_ms, now_ms, ADVANCE_MS) &&
        !(run_round(reader, err) && pass_time(reader, err))) {
        return false;
    }
    *timeout_ms = reading_time_left_ms(reader, now_ms);
    ebb_note(&reader->ebb, pipeline_held_bytes(reader->pipeline));
    if (*timeout_ms == 0 && ebb_awaits(&reader->ebb, clock_steady_ms(), reader->crew->job->checkpoint.interval_ms)) {
        *timeout_ms = 1;
    } else if (*timeout_ms == 0) {
        if (!let_go(reader, err)) {
            return false;
        }
        *timeout_ms = reading_keep_time(reader);
    }
    if (reader->state != NULL) {
        *timeout_ms = (int)MIN(*timeout_ms, reader->advance_ms - now_ms);
    }
    return true;
}

static bool read_next(struct reader *reader, int *timeout_ms, struct error *err) {
    struct fetch fetch;
    bool has_gathered = pipeline_gathered_count(reader->pipeline) > 0;
    bool is_taken = false;
    switch (reading_fetch(reader, has_gathered ? 0 : *timeout_ms, &fetch, err)) {
    case FETCH_NOTHING:
        is_taken = run_round(reader, err);
        break;
    case FETCH_RECORD:
        is_taken = take_record(reader, &fetch, err);
        break;
    case FETCH_END:
        is_taken = pass_to(reader, fetch.index, fetch.record, err);
        break;
    case FETCH_FAILED: {
        struct error later; /* What was fetched before still counts. */
        *err = run_round(reader, &later) || later.kind == ERROR_NONE ? *err : later;
        break;
    }
    }
    if (!is_taken || fetcher_has_more(reader->fetcher)) {
        return is_taken;
    }
    *timeout_ms = HALF_WAIT_MS;
    return reading_awaits_other_half(reader) || tend(reader, timeout_ms, err);
}

void reading_rounds(struct reader *reader, struct error *halt) {
    int timeout_ms = 0;
    bool goes_on =
        advance(reader, false, halt) && (!reader->crew->until_end || reader->goals_left > 0 || reach_end(reader, halt));
    while (goes_on) {
        goes_on = read_next(reader, &timeout_ms, halt);
    }
    struct error failure;
    reader->is_lost |= reader->is_discarded && is_holding(reader);
    if (!reader->is_lost && !end_holding(reader, &failure)) {
        *halt = failure;
    }
}
