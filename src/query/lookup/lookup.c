/* A push finds its distinct keys, takes what it can from the cache, reads the rest at once, and then joins its rows in
 * their order. Nothing is given or set aside before all has been read. */
#include "query/lookup/lookup.h"

#include <stdlib.h>

#include "base/clock.h"
#include "query/lookup/cache.h"
#include "query/lookup/reader.h"

struct lookup_stage {
    struct stage stage;
    const struct sql_file *file;
    struct lookup_reader *reader;
    struct lookup_cache cache;
    struct buffer packed;
    struct arena scratch; /* For the condition, which may be tried on many rows that it refuses. */
    struct datum *joined; /* An input row, then a row of the table. */
    size_t input_width;
};

/* What a push knows of one input row. */
struct probe {
    const struct sought_key *key; /* NULL if a part of it is NULL. */
    const char *problem;
};

static const struct lookup_step *lookup_of(const struct lookup_stage *self) {
    return &self->stage.step->lookup;
}

static const char *explain_failure(const struct lookup_stage *self, struct evaluation *evaluation,
                                   struct arena *arena) {
    evaluation_explain(evaluation, self->file);
    return arena_copy_text(arena, evaluation->err->message);
}

static void unpack_rows(const struct lookup_step *lookup, struct packed_rows rows, struct sought_key *key,
                        struct arena *arena) {
    struct slice rest = arena_copy(arena, rows.bytes);
    for (size_t i = 0; i < rows.count; i++) {
        struct found_row *row = sought_key_add_row(key, lookup->columns.count, arena);
        for (size_t k = 0; k < lookup->columns.count; k++) {
            bool is_whole = datum_unpack(&lookup_column(lookup, k)->type, &rest, arena, &row->fields[k]);
            INVARIANT(is_whole);
        }
    }
}

static void remember(struct lookup_stage *self, const struct sought_key *key, int64_t now_ms) {
    const struct lookup_step *lookup = lookup_of(self);
    size_t count = 0;
    buffer_truncate(&self->packed, 0);
    for (const struct found_row *row = key->rows; row != NULL; row = row->next, count++) {
        for (size_t k = 0; k < lookup->columns.count; k++) {
            datum_pack(&lookup_column(lookup, k)->type, &row->fields[k], &self->packed);
        }
    }
    lookup_cache_add(&self->cache, key->hash, key->packed, now_ms,
                     (struct packed_rows){{buffer_text(&self->packed), self->packed.length}, count});
}

static struct probe find_key(struct lookup_stage *self, struct search *search, int64_t now_ms) {
    const struct lookup_step *lookup = lookup_of(self);
    struct evaluation *evaluation = search->evaluation;
    struct arena *arena = evaluation->arena;
    struct datum *values = arena_allocate(arena, lookup->values.count * sizeof *values);
    for (size_t i = 0; i < lookup->values.count; i++) {
        if (!expr_evaluate(lookup->values.items[i], evaluation, &values[i])) {
            return (struct probe){.problem = explain_failure(self, evaluation, arena)};
        }
        if (values[i].is_null) {
            return (struct probe){0};
        }
    }
    uint64_t hash = 0;
    void **slot = search_find(search, lookup, values, &self->packed, &hash);
    if (*slot == NULL) {
        struct sought_key *key = arena_allocate(arena, sizeof *key);
        struct slice packed = arena_copy(arena, (struct slice){buffer_text(&self->packed), self->packed.length});
        *key = (struct sought_key){.hash = hash, .packed = packed, .values = values, .end = &key->rows};
        hash_table_put(&search->keys, slot, key);
        struct packed_rows rows;
        if (!lookup_cache_find(&self->cache, hash, packed, now_ms, &rows)) {
            search->asked[search->asked_count++] = key;
        } else if (arena->used_bytes <= search->most_bytes) {
            unpack_rows(lookup, rows, key, arena);
        }
    }
    return (struct probe){.key = *slot};
}

/* `self->joined` holds both rows. */
static bool meets_condition(struct lookup_stage *self, struct evaluation *evaluation, const char **problem) {
    struct arena *arena = evaluation->arena;
    struct datum truth = {0};
    evaluation->arena = &self->scratch;
    evaluation->row = self->joined;
    if (!expr_evaluate(lookup_of(self)->condition, evaluation, &truth)) {
        *problem = explain_failure(self, evaluation, arena);
    }
    evaluation->arena = arena;
    arena_reset(&self->scratch);
    return *problem == NULL && !truth.is_null && truth.truth;
}

/* With no `row`, the table's columns are NULL. */
static void give(const struct lookup_stage *self, struct tuple tuple, const struct found_row *row,
                 enum recall_place place, struct arena *arena, struct tuples *out) {
    size_t width = self->stage.step->column_count;
    if (width > self->input_width || lookup_of(self)->has_places) {
        struct datum *fields = arena_allocate(arena, width * sizeof *fields);
        for (size_t i = 0; i < width; i++) {
            fields[i] = i < self->input_width ? tuple.fields[i]
                        : row != NULL         ? row->fields[i - self->input_width]
                                              : DATUM_NULL;
        }
        if (lookup_of(self)->has_places) {
            fields[lookup_of(self)->place_column].integer = place;
        }
        tuple.fields = fields;
    }
    tuples_add(out, tuple);
}

static bool is_within_bounds(const struct search *search, const struct tuples *out) {
    return search->evaluation->arena->used_bytes + out->count * sizeof(struct tuple) <= search->most_bytes;
}

/* Gives all of a row's results, or else none and a problem. */
static void join(struct lookup_stage *self, const struct search *search, struct tuple tuple, struct probe *probe,
                 struct tuples *out) {
    const struct lookup_step *lookup = lookup_of(self);
    bool gives_left_alone = lookup->kind == JOIN_SEMI || lookup->kind == JOIN_ANTI;
    size_t count_before = out->count;
    bool has_match = false;
    for (size_t i = 0; lookup->condition != NULL && i < self->input_width; i++) {
        self->joined[i] = tuple.fields[i];
    }
    for (const struct found_row *row = probe->key != NULL ? probe->key->rows : NULL;
         row != NULL && probe->problem == NULL && !(has_match && gives_left_alone) && is_within_bounds(search, out);
         row = row->next) {
        if (lookup->condition != NULL) {
            memcpy(self->joined + self->input_width, row->fields, lookup->columns.count * sizeof(struct datum));
            if (!meets_condition(self, search->evaluation, &probe->problem)) {
                continue;
            }
        }
        if (!gives_left_alone) {
            give(self, tuple, row, has_match ? RECALL_FURTHER : RECALL_FIRST, search->evaluation->arena, out);
        }
        has_match = true;
    }
    bool is_delete = tuple.sign < 0 && self->stage.step->changes == CHANGES_UPSERT;
    bool stands_alone =
        has_match ? lookup->kind == JOIN_SEMI : lookup->kind == JOIN_LEFT || lookup->kind == JOIN_ANTI || is_delete;
    if (probe->problem != NULL) {
        out->count = count_before;
    } else if (stands_alone || (lookup->has_places && out->count == count_before)) {
        give(self, tuple, NULL, stands_alone ? RECALL_FIRST : RECALL_NONE, search->evaluation->arena, out);
    }
}

static bool read_missing(struct lookup_stage *self, struct search *search, int64_t now_ms, struct error *err) {
    if (search->asked_count > 0 && !lookup_reader_read(self->reader, search, err)) {
        return false;
    }
    bool is_cached =
        lookup_of(self)->table->jdbc.cache_rows > 0 && search->evaluation->arena->used_bytes <= search->most_bytes;
    for (size_t i = 0; is_cached && i < search->asked_count; i++) {
        if (search->asked[i]->problem == NULL) {
            remember(self, search->asked[i], now_ms);
        }
    }
    return true;
}

static bool refuse_size(const struct lookup_stage *self, struct error *err) {
    error_fill(err, ERROR_SETUP,
               "looking up `%s` gives over %d MiB of rows at once. Join on columns that match fewer rows, or look up a "
               "view that has fewer",
               lookup_of(self)->table->table->name, LOOKUP_MOST_BYTES >> 20);
    err->code = LOOKUP_TOO_MUCH;
    return false;
}

static bool push(struct stage *stage, struct round *round, size_t input, const struct tuples *in, struct tuples *out,
                 struct error *err) {
    struct lookup_stage *self = (struct lookup_stage *)stage;
    self->file = round->file;
    struct arena *arena = round->evaluation.arena;
    struct search search = {.evaluation = &round->evaluation,
                            .keys = {.arena = arena},
                            .asked = arena_allocate(arena, in->count * sizeof(struct sought_key *))};
    struct probe *probes = arena_allocate(arena, in->count * sizeof *probes);
    hash_table_reserve(&search.keys, in->count + 1);
    search.most_bytes = arena->used_bytes + out->count * sizeof(struct tuple) + LOOKUP_MOST_BYTES;
    int64_t now_ms = clock_steady_ms();
    for (size_t i = 0; i < in->count; i++) {
        round_aim_at(round, &in->items[i]);
        bool goes_by_key = in->items[i].is_bare && stage->step->changes == CHANGES_UPSERT;
        probes[i] = goes_by_key ? (struct probe){0} : find_key(self, &search, now_ms);
    }
    bool is_read = read_missing(self, &search, now_ms, err);
    size_t count_before = out->count;
    for (size_t i = 0; is_read && i < in->count && is_within_bounds(&search, out); i++) {
        probes[i].problem = probes[i].key != NULL ? probes[i].key->problem : probes[i].problem;
        round_aim_at(round, &in->items[i]);
        join(self, &search, in->items[i], &probes[i], out);
    }
    bool fits = is_within_bounds(&search, out);
    if (!is_read || !fits) {
        out->count = count_before;
        return !fits && refuse_size(self, err);
    }
    for (size_t i = 0; i < in->count; i++) {
        if (probes[i].problem != NULL) {
            round->set_aside(round, stage->step, input, &in->items[i], SETBACK_BAD, probes[i].problem);
        }
    }
    return true;
}

static void destroy(struct stage *stage) {
    struct lookup_stage *self = (struct lookup_stage *)stage;
    lookup_reader_destroy(self->reader);
    lookup_cache_release(&self->cache);
    buffer_release(&self->packed);
    arena_release(&self->scratch);
    free(self->joined);
    free(self);
}

struct stage *lookup_stage_create(const struct step *step, const atomic_bool *cancel, struct error *err) {
    static const struct stage_calls calls = {.push = push, .destroy = destroy};
    struct lookup_reader *reader = lookup_reader_create(&step->lookup, cancel, err);
    if (reader == NULL) {
        return NULL;
    }
    size_t input_width = step->inputs[0]->column_count;
    struct lookup_stage *self = memory_allocate(1, sizeof *self);
    *self = (struct lookup_stage){
        .stage = {.calls = &calls, .step = step},
        .reader = reader,
        .input_width = input_width,
        .joined = memory_allocate(input_width + step->lookup.columns.count + 1, sizeof(struct datum))};
    lookup_cache_start(&self->cache, &step->lookup.table->jdbc);
    return &self->stage;
}

bool lookup_check(const struct step *step, struct error *err) {
    struct lookup_reader *reader = lookup_reader_create(&step->lookup, NULL, err);
    bool ok = reader != NULL && lookup_reader_check(reader, err);
    lookup_reader_destroy(reader);
    return ok;
}
