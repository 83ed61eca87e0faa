/* A modelled worker. It starts procedures as src/engine does, and the real driver performs their steps. */
#include "sim/world.h"

static bool locate(void *context, const struct term *term, int branch, struct participant **found, struct error *err) {
    struct sim_worker *worker = context;
    (void)err;
    *found = NULL;
    for (int i = 0; i < worker->layout.target_count; i++) {
        if (strcmp(worker->participants[i].base.place, term->places[branch]) == 0) {
            *found = &worker->participants[i].base;
        }
    }
    return true;
}

/* Sometimes a pause is long enough for the owner to let go, and sometimes the claimant is the faster. */
static void pause_for(void *context, int duration_ms) {
    struct sim_worker *worker = context;
    (void)duration_ms;
    if (world_random(worker->world, 3) == 0) {
        worker->driver.protocol.pauses = GRACE_PAUSES;
    }
}

static bool take_records(struct sim_worker *worker) {
    struct world *world = worker->world;
    bool has_records = false;
    for (size_t i = 0; i < worker->after.count; i++) {
        struct position *position = &worker->after.items[i];
        int backlog = world->end_offsets[position->partition] - (int)position->next_offset;
        int taken = world->is_healed ? backlog : world_random(world, (backlog < 3 ? backlog : 3) + 1);
        position->next_offset += taken;
        has_records |= taken > 0;
    }
    return has_records;
}

static bool write_rows(void *context, struct error *err) {
    struct sim_worker *worker = context;
    if (world_random(worker->world, 3) == 0 && take_records(worker)) {
        world_note(worker->world, EVENT_GROWN, "worker", worker->number);
    }
    struct sim_statement write = statement_for(VERB_WRITE, worker->checkpoint.before, &worker->after);
    for (int i = 0; i < worker->layout.target_count; i++) {
        if (!link_send(&worker->links[i], write, err)) {
            return false;
        }
    }
    return true;
}

void sim_worker_disconnect(struct sim_worker *worker) {
    for (size_t i = 0; i < COUNT_OF(worker->links); i++) {
        link_close(&worker->links[i]);
        worker->links[i] = (struct link){0};
    }
    if (term_id_is_set(worker->driver.protocol.term)) {
        worker->previous = worker->driver.protocol.term;
    }
    protocol_release(&worker->driver.protocol);
    positions_release(&worker->wanted);
    positions_release(&worker->after);
    worker->is_connected = false;
    worker->is_stopping = false;
}

static void connect_and_sweep(struct sim_worker *worker) {
    struct world *world = worker->world;
    const struct layout *layout = &worker->layout;
    worker->layout = world->layout;
    struct link *store_link = &worker->links[layout->is_xa ? layout->target_count : 0];
    worker->is_connected = !layout->is_xa || link_open(store_link, &world->servers[layout->store]);
    worker->store = sim_store_on(store_link, layout->is_xa);
    worker->driver = (struct driver){.store = &worker->store.base,
                                     .locate = locate,
                                     .pause = pause_for,
                                     .context = worker,
                                     .write = write_rows,
                                     .write_context = worker};
    for (int i = 0; i < layout->target_count; i++) {
        worker->is_connected &= link_open(&worker->links[i], &world->servers[layout->targets[i]]);
        worker->participants[i] = sim_participant_on(&worker->links[i]);
        worker->driver.participants[i] = &worker->participants[i].base;
    }
    if (!worker->is_connected) {
        sim_worker_disconnect(worker);
        return;
    }
    protocol_init(&worker->driver.protocol, (struct protocol_options){.participant_count = layout->target_count,
                                                                      .is_xa = layout->is_xa,
                                                                      .previous = worker->previous});
    protocol_start_sweep(&worker->driver.protocol);
}

static unsigned true_assignment(const struct sim_worker *worker) {
    unsigned partitions = 0;
    for (int partition = 0; partition < PARTITIONS; partition++) {
        partitions |= worker->world->assignees[partition] == worker->number ? 1U << partition : 0;
    }
    return partitions;
}

static bool follow_assignment(struct sim_worker *worker) {
    struct world *world = worker->world;
    struct protocol *protocol = &worker->driver.protocol;
    if (world->is_healed || worker->assigned == 0 || world_random(world, 5) == 0) {
        worker->assigned = true_assignment(worker);
    }
    unsigned owned = 0;
    for (size_t i = 0; i < protocol->owned.count; i++) {
        owned |= 1U << protocol->owned.items[i].partition;
    }
    if (owned == worker->assigned) {
        return false;
    }
    worker->wanted.count = 0;
    for (int partition = 0; partition < PARTITIONS; partition++) {
        if (has_partition(worker->assigned, partition)) {
            positions_add(&worker->wanted, "t", partition);
        }
    }
    if ((owned & ~worker->assigned) != 0) {
        protocol_start_release(protocol, &worker->wanted);
        return true;
    }
    if ((worker->assigned & ~owned & ~true_assignment(worker)) != 0) {
        world_note(world, EVENT_STALE_CLAIM, "worker", worker->number);
    }
    protocol_start_claim(protocol, &worker->wanted);
    return true;
}

static bool start_checkpoint(struct sim_worker *worker) {
    struct protocol *protocol = &worker->driver.protocol;
    positions_copy(&worker->after, &protocol->owned);
    bool has_records = take_records(worker);
    if (has_records) {
        worker->checkpoint = (struct checkpoint){.before = &protocol->owned, .after = &worker->after};
        protocol_start_checkpoint(protocol, &worker->checkpoint);
    }
    return has_records;
}

/* An idle worker learns here that its connection is gone or its term fenced. */
static void heartbeat(struct sim_worker *worker) {
    struct error err;
    const struct term_row *row = &worker->store.link->server->tables.terms[term_number(worker->driver.protocol.term)];
    if (!link_read(worker->store.link, &err) || !row->exists || row->state != TERM_OPEN) {
        sim_worker_disconnect(worker);
    }
}

static void start_procedure(struct sim_worker *worker) {
    struct world *world = worker->world;
    struct protocol *protocol = &worker->driver.protocol;
    if (!term_id_is_set(protocol->term)) {
        if (world->term_count + 1 < MOST_TERMS) {
            protocol_start_term(protocol, term_named(++world->term_count));
        }
    } else if (worker->is_stopping || worker->number >= world->worker_count) {
        protocol_start_close(protocol);
    } else if (world_random(world, 24) == 0) {
        protocol_start_sweep(protocol);
    } else if (!follow_assignment(worker) && !start_checkpoint(worker)) {
        heartbeat(worker);
    }
}

static void conclude_procedure(struct sim_worker *worker) {
    struct world *world = worker->world;
    const struct protocol *protocol = &worker->driver.protocol;
    enum error_kind kind = protocol->failure.kind;
    if (kind != ERROR_NONE) {
        world_trace(world, "worker %d fails: %s", worker->number, protocol->failure.message);
    }
    if (kind == ERROR_FENCED) {
        world_note(world, EVENT_FENCED, "worker", worker->number);
    } else if ((kind == ERROR_DECISION && !world->may_stop) || kind == ERROR_INTERNAL) {
        checks_report(world, "the job stopped without need: %s", protocol->failure.message);
    }
    world->has_stopped |= kind == ERROR_DECISION;
    bool has_ended = protocol->has_ended;
    for (size_t i = 0; i < COUNT_OF(worker->links); i++) {
        has_ended |= worker->links[i].is_broken;
    }
    if (has_ended) {
        sim_worker_disconnect(worker);
    }
}

static void perform_step(struct sim_worker *worker) {
    struct world *world = worker->world;
    const struct protocol *protocol = &worker->driver.protocol;
    world->coverage->steps[protocol->step]++;
    world->findings.digest = (world->findings.digest * 1000003) + ((uint64_t)protocol->step * WORKERS) + worker->number;
    if (world->traces) {
        world_trace(world, "worker %d, term %s, seq %d: %s, branch %d, subject %s", worker->number, protocol->term.text,
                    (int)protocol->seq, step_name(protocol->step), protocol->branch, protocol->subject.id.text);
    }
    driver_step(&worker->driver);
    if (protocol->step == STEP_DONE) {
        conclude_procedure(worker);
    }
}

void sim_worker_act(struct sim_worker *worker) {
    if (worker->is_waiting || worker->asleep_until_tick > worker->world->tick) {
        return;
    }
    worker->is_waiting = true;
    if (!worker->is_connected && worker->number < worker->world->worker_count) {
        connect_and_sweep(worker);
    } else if (worker->is_connected && worker->driver.protocol.step == STEP_DONE) {
        start_procedure(worker);
    }
    if (worker->is_connected && worker->driver.protocol.step != STEP_DONE) {
        perform_step(worker);
    }
    worker->is_waiting = false;
}
