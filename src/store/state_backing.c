#include "store/state_backing.h"

#include <stdlib.h>

#include "store/state_rows.h"

struct known_state {
    uint64_t meaning;
    int64_t id;
    struct buffer greatest;
    bool has_keys;
    struct stored_journal journal;
};

struct state_backing {
    struct backing base;
    struct store *store;
    struct reconnection reconnection;
    struct known_state *states; /* The last stands for any other meaning. */
    size_t count;
};

static struct known_state *find(const struct state_backing *self, uint64_t meaning) {
    size_t i = 0;
    while (i < self->count && self->states[i].meaning != meaning) {
        i++;
    }
    return &self->states[i];
}

static bool reconnect(const struct state_backing *self, struct error *err) {
    return self->reconnection.reconnect != NULL && connection_is_broken(self->store->connection) &&
           self->reconnection.reconnect(self->reconnection.context, err);
}

static bool get(struct backing *base, uint64_t meaning, const struct slice *keys, size_t count,
                struct entry_visitor visitor, struct error *err) {
    const struct state_backing *self = (struct state_backing *)base;
    int64_t id = find(self, meaning)->id;
    return state_rows_get(self->store, id, keys, count, visitor, err) ||
           (reconnect(self, err) && state_rows_get(self->store, id, keys, count, visitor, err)) ||
           error_prefix(err, "reading the state");
}

struct counting_visitor {
    struct entry_visitor visitor;
    size_t count;
};

static void count_and_visit(void *context, struct state_entry entry) {
    struct counting_visitor *counting = context;
    counting->count++;
    counting->visitor.visit(counting->visitor.context, entry);
}

/* The caller counts the entries, so a scan that has given some is not repeated. */
static bool scan(struct backing *base, uint64_t meaning, struct backing_scan asked, struct entry_visitor visitor,
                 struct error *err) {
    const struct state_backing *self = (struct state_backing *)base;
    struct counting_visitor counting = {visitor, 0};
    int64_t id = find(self, meaning)->id;
    return state_rows_scan(self->store, id, asked, (struct entry_visitor){count_and_visit, &counting}, err) ||
           (counting.count == 0 && reconnect(self, err) && state_rows_scan(self->store, id, asked, visitor, err)) ||
           error_prefix(err, "reading the state");
}

static struct backing_start start(struct backing *base, uint64_t meaning) {
    struct known_state *state = find((struct state_backing *)base, meaning);
    struct backing_start found = {state->has_keys ? buffer_slice(&state->greatest) : (struct slice){0}, state->journal};
    state->journal = (struct stored_journal){0};
    return found;
}

static void note_greatest(void *context, struct state_entry entry) {
    struct known_state *state = context;
    if (!state->has_keys) {
        buffer_append(&state->greatest, entry.key);
        state->has_keys = true;
    }
}

static bool read_start(struct store *store, struct known_state *state, struct error *err) {
    struct buffer end = {0};
    struct key_range pages = key_range_of_prefix(JOURNAL_PREFIX, &end);
    struct backing_scan last = {&(struct key_range){.from = SLICE("")}, 1, true, 1};
    bool is_read =
        state_rows_scan(store, state->id, last, (struct entry_visitor){note_greatest, state}, err) &&
        (!state->has_keys || state_rows_scan(store, state->id, (struct backing_scan){&pages, 1, false, INT32_MAX},
                                             (struct entry_visitor){stored_journal_add_page, &state->journal}, err));
    buffer_release(&end);
    return is_read && (stored_journal_is_sound(&state->journal) ||
                       error_set(err, ERROR_DECISION, "the journal of its state is damaged. " STATE_EDITED_HINT));
}

struct backing *state_backing_open(struct store *store, const struct stored_states *states,
                                   struct reconnection reconnection, struct error *err) {
    static const struct backing_calls calls = {get, scan, start};
    struct state_backing *self = memory_allocate(1, sizeof *self);
    *self =
        (struct state_backing){.base = {&calls}, .store = store, .reconnection = reconnection, .count = states->count};
    self->states = memory_allocate(states->count + 1, sizeof *self->states);
    for (size_t i = 0; i < states->count; i++) {
        self->states[i] = (struct known_state){.meaning = states->items[i].meaning, .id = states->items[i].id};
        if (!read_start(store, &self->states[i], err)) {
            state_backing_close(&self->base);
            return NULL;
        }
    }
    return &self->base;
}

void state_backing_close(struct backing *backing) {
    struct state_backing *self = (struct state_backing *)backing;
    if (self == NULL) {
        return;
    }
    for (size_t i = 0; i < self->count; i++) {
        buffer_release(&self->states[i].greatest);
        buffer_release(&self->states[i].journal.records);
    }
    free(self->states);
    free(self);
}
