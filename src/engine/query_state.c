#include "engine/query_state.h"

#include <stdlib.h>

#include "base/clock.h"
#include "engine/sources.h"
#include "plan/plan.h"
#include "state/states.h"
#include "store/open.h"
#include "store/state_backing.h"

enum {
    CACHE_PER_SEAL = 4,
    MOST_JOURNAL_BYTES = 8 << 20, /* A restart reads it all. */
    JOURNAL_BYTES_PER_MS = 64,    /* About a key, which a server writes fifty times as fast. */
    LEAST_JOURNALED_KEYS = 256
};

struct quiet {
    int64_t since_ms; /* Steady. */
    int64_t enough_ms;
    bool has_record; /* Since that was last set. */
};

struct query_state {
    struct crew *crew;
    struct tray *tray;
    struct term_id term;
    struct positions partitions;
    struct url *url;
    struct store store;
    struct backing *backing;
    struct states *states;
    struct watermarks *watermarks;
    struct quiet *quiet; /* These two are by partition. */
    bool *is_idle;
};

/* A server that has the term open has all that was committed before the claim, and all that we have committed. */
static bool connect_store(void *context, struct error *err) {
    struct query_state *self = context;
    struct connection *connection =
        connection_open(self->url, (struct connection_options){.cancel = &self->crew->is_cancelled}, err);
    if (connection == NULL) {
        return false;
    }
    connection_close(self->store.connection);
    self->store = store_at(connection, self->url->database, self->crew->job->name);
    return store_confirm_term(&self->store, self->term, err);
}

/* Quiet outlasts a restart, or runs that are all short would wait for an empty partition for ever. */
static bool read_quiet(struct query_state *self, struct error *err) {
    size_t count = self->partitions.count;
    int64_t *unmoved_ms = memory_allocate(count, sizeof *unmoved_ms);
    bool is_read = store_read_unmoved_ms(&self->store, &self->partitions, unmoved_ms, err);
    self->quiet = memory_allocate(count, sizeof *self->quiet);
    self->is_idle = memory_allocate(count, sizeof *self->is_idle);
    for (size_t i = 0; i < count; i++) {
        self->quiet[i].since_ms = clock_steady_ms() - unmoved_ms[i];
        self->quiet[i].enough_ms = sources_idle_ms(self->crew->job, self->partitions.items[i].topic);
    }
    free(unmoved_ms);
    return is_read;
}

/* Half of what fills a seal, so that what the journal owes leaves room for new changes. One checkpoint may have to
 * write the rows of all of it. */
static struct journal_limits limit_journal(const struct job *job) {
    int64_t seal_bytes = MIN(job->state.cache_size_bytes / CACHE_PER_SEAL, job->checkpoint.max_size_bytes);
    int64_t timely_bytes = MIN(job->checkpoint.timeout_ms * JOURNAL_BYTES_PER_MS, MOST_JOURNAL_BYTES);
    return (struct journal_limits){(size_t)MIN(seal_bytes / 2, timely_bytes), LEAST_JOURNALED_KEYS};
}

struct query_state *query_state_open(struct crew *crew, struct tray *tray, struct query_claim claim,
                                     struct error *err) {
    struct query_state *self = memory_allocate(1, sizeof *self);
    *self = (struct query_state){.crew = crew, .tray = tray, .term = claim.term, .url = store_url(crew->job, err)};
    positions_copy(&self->partitions, claim.partitions);
    if (self->url != NULL && connect_store(self, err) && read_quiet(self, err)) {
        self->backing = state_backing_open(&self->store, claim.states, (struct reconnection){connect_store, self}, err);
    }
    if (self->backing != NULL) {
        self->states =
            states_create(self->backing, (size_t)crew->job->state.cache_size_bytes, limit_journal(crew->job));
        self->watermarks = sources_create_watermarks(crew->job->plan, &self->partitions);
        if (watermarks_load(self->watermarks, states_open(self->states, CLOCK_MEANING), err)) {
            return self;
        }
    }
    query_state_close(self);
    return NULL;
}

void query_state_close(struct query_state *self) {
    if (self == NULL) {
        return;
    }
    watermarks_destroy(self->watermarks);
    states_destroy(self->states);
    state_backing_close(self->backing);
    connection_close(self->store.connection);
    url_destroy(self->url);
    positions_release(&self->partitions);
    self->crew->figures->cached_bytes = 0;
    free(self->quiet);
    free(self->is_idle);
    free(self);
}

static struct state *state_of(void *context, const struct step *step) {
    return states_open(((struct query_state *)context)->states, step->meaning);
}

static int64_t event_time(void *context, const struct step *scan) {
    return watermarks_of(((struct query_state *)context)->watermarks, scan->number);
}

static int64_t note_watermark(void *context, const struct step *scan, size_t partition, int64_t watermark_ms) {
    return watermarks_note(((struct query_state *)context)->watermarks, scan->number, partition, watermark_ms);
}

struct query_host query_state_host(struct query_state *self) {
    return (struct query_host){.state_of = state_of,
                               .event_time = event_time,
                               .note_watermark = note_watermark,
                               .figures = self->crew->figures->steps,
                               .allows_holding = true,
                               .context = self};
}

void query_state_note_record(struct query_state *self, size_t partition) {
    self->quiet[partition].has_record = true;
}

bool query_state_tidy(struct query_state *self) {
    states_note_commit(self->states, self->tray->committed_seal);
    size_t bytes = states_changed_bytes(self->states);
    /* The same keys tend to change again, and cost nothing more while the seal waits. */
    size_t enough = MAX(self->tray->size_limit, (size_t)self->crew->job->state.cache_size_bytes / CACHE_PER_SEAL);
    return bytes >= MIN(enough, self->tray->checkpoint_limit);
}

static void publish_figures(struct query_state *self) {
    struct query_figures *figures = self->crew->figures;
    for (size_t i = 0; i < figures->plan->step_count; i++) {
        if (step_keeps_state(figures->plan->steps[i])) {
            struct state_reads reads = state_take_reads(state_of(self, figures->plan->steps[i]));
            figures->states[i].cache_hits += reads.hits;
            figures->states[i].cache_misses += reads.misses;
        }
    }
    figures->watermark_ms = watermarks_least(self->watermarks);
    figures->cached_bytes = states_cached_bytes(self->states);
}

void query_state_seal(struct query_state *self) {
    watermarks_save(self->watermarks, states_open(self->states, CLOCK_MEANING));
    tray_add_changes(self->tray, states_seal(self->states));
    publish_figures(self);
}

static void find_quiet(struct query_state *self, const int64_t *bounds, struct positions *unsure) {
    int64_t now_ms = clock_steady_ms();
    for (size_t i = 0; i < self->partitions.count; i++) {
        struct quiet *quiet = &self->quiet[i];
        quiet->since_ms = quiet->has_record ? now_ms : quiet->since_ms;
        quiet->has_record = false;
        bool has_ended = self->tray->read[i].next_offset >= bounds[i];
        self->is_idle[i] = has_ended || now_ms - quiet->since_ms >= quiet->enough_ms;
        if (self->is_idle[i] && !has_ended && quiet->enough_ms > 0) {
            positions_append(unsure, &self->partitions.items[i]);
        }
    }
}

/* Time moves only by records that were read before the brokers were asked. So a record that was in a quiet partition
 * by then, however far back in the queue, is never overtaken. */
void query_state_pass_idle(struct query_state *self, const int64_t *bounds) {
    struct positions ends = {0};
    struct error ignored; /* Without an answer, nothing is idle. */
    find_quiet(self, bounds, &ends);
    if (watermarks_pass_idle(self->watermarks, self->is_idle, true)) {
        bool is_answered = ends.count == 0 || cluster_end_offsets(self->crew->cluster, &ends, &ignored);
        for (size_t i = 0; i < self->partitions.count; i++) {
            const struct position *at = &self->partitions.items[i];
            const struct position *end = positions_find(&ends, at->topic, at->partition);
            if (end != NULL && (!is_answered || end->next_offset > self->tray->read[i].next_offset)) {
                self->is_idle[i] = false;
                self->quiet[i].since_ms = clock_steady_ms();
            }
        }
        watermarks_pass_idle(self->watermarks, self->is_idle, false);
    }
    positions_release(&ends);
}

void query_state_drain(struct query_state *self) {
    watermarks_end(self->watermarks);
}
