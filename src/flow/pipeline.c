#include "flow/pipeline.h"
#include "flow/backfill_rows.h"

#include <stdlib.h>

#include "base/log.h"
#include "flow/results/rounds.h"
#include "flow/route.h"
#include "flow/row_maker.h"
#include "target/batch_rows.h"
#include "value/limits.h"

enum {
    ROW_BYTES_FOR_A_BYTE = 4, /* Of the limit on a record. */
    MOST_LOGGED_DDL_BYTES = 200
};

struct pipeline {
    const struct job *job;
    struct decoder *decoder;
    struct script *script;
    struct facts *facts;
    struct fact_store store;
    struct arena scratch;             /* For one record. */
    struct route *routes;             /* One for each sink. */
    struct target_list targets;       /* Of all routes. */
    struct buffer deleted_key;        /* The Kafka key of the last delete event. */
    struct rounds rounds;             /* Of a script. */
    const struct target *lone_target; /* If each record goes straight there, as an insert. */
    bool is_ready;
};

static bool set_up_script(struct pipeline *pipeline, struct error *err) {
    const struct job *job = pipeline->job;
    pipeline->rounds = (struct rounds){.job = job, .outlets = memory_allocate(job->sink_count, sizeof(struct outlet))};
    for (size_t i = 0; i < job->plan->sink_count; i++) {
        size_t index = job->plan->sinks[i]->sink.index;
        pipeline->rounds.outlets[index].step = job->plan->sinks[i];
        pipeline->routes[index].outlet = &pipeline->rounds.outlets[index];
    }
    return rounds_start(&pipeline->rounds, NULL, err);
}

struct pipeline *pipeline_create(const struct job *job, struct error *err) {
    struct pipeline *pipeline = memory_allocate(1, sizeof *pipeline);
    pipeline->job = job;
    pipeline->facts = facts_create();
    pipeline->routes = memory_allocate(job->sink_count, sizeof *pipeline->routes);
    bool is_made = job->plan != NULL ? set_up_script(pipeline, err)
                                     : (pipeline->decoder = decoder_create(job, err)) != NULL &&
                                           (pipeline->script = script_create(job, err)) != NULL;
    struct mapping_context mapping = {
        .job = job, .decoder = pipeline->decoder, .script = pipeline->script, .facts = pipeline->facts};
    for (size_t i = 0; is_made && i < job->sink_count; i++) {
        is_made = route_init(&pipeline->routes[i], mapping, i, err);
    }
    if (!is_made) {
        pipeline_destroy(pipeline);
        return NULL;
    }
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline) {
    if (pipeline == NULL) {
        return;
    }
    pipeline_close(pipeline);
    for (size_t i = 0; i < pipeline->job->sink_count; i++) {
        route_release(&pipeline->routes[i]);
    }
    rounds_release(&pipeline->rounds);
    free(pipeline->rounds.outlets);
    script_destroy(pipeline->script);
    decoder_destroy(pipeline->decoder);
    facts_destroy(pipeline->facts);
    arena_release(&pipeline->scratch);
    buffer_release(&pipeline->deleted_key);
    free(pipeline->routes);
    free(pipeline->targets.items);
    free(pipeline);
}

struct target_list pipeline_targets(const struct pipeline *pipeline) {
    return pipeline->targets;
}

/* Nothing but its mapping may look into a record, and nothing but the value's own text may say what it holds. */
static const struct target *find_lone_target(const struct pipeline *pipeline) {
    const struct job *job = pipeline->job;
    const struct target *target = pipeline->routes[0].target;
    bool is_plain = job->plan == NULL && job->format.type == FORMAT_JSON && job->format.encoding == NULL &&
                    job->kafka.schema_registry.url == NULL && job->transform == NULL && job->backfill == NULL;
    return is_plain && job->sink_count == 1 && target != NULL && target->kind == TARGET_APPEND &&
                   route_takes_all(&pipeline->routes[0])
               ? target
               : NULL;
}

static bool open_routes(struct pipeline *pipeline, bool adapts, struct error *err) {
    pipeline->is_ready = false;
    pipeline->lone_target = NULL;
    struct target_list *all = &pipeline->targets;
    all->count = 0;
    for (struct route *route = pipeline->routes; route < pipeline->routes + pipeline->job->sink_count; route++) {
        if ((adapts && !route_adapt(route, err)) || !route_open(route, err)) {
            return false;
        }
        all->items = memory_resize(all->items, all->count + route->target_count, sizeof(void *));
        for (size_t i = 0; i < route->target_count; i++) {
            all->items[all->count++] = route->targets[i];
        }
    }
    pipeline->lone_target = find_lone_target(pipeline);
    pipeline->is_ready = true;
    return true;
}

bool pipeline_open(struct pipeline *pipeline, const struct sink_site *sites, struct pipeline_options options,
                   struct error *err) {
    INVARIANT(options.is_read_only || !options.skips_grants);
    pipeline_close(pipeline);
    pipeline->store = options.store;
    pipeline->rounds.only_looks = options.is_read_only;
    for (size_t i = 0; i < pipeline->job->sink_count; i++) {
        pipeline->routes[i].context.site = sites[i];
        pipeline->routes[i].context.options = options;
    }
    if (!open_routes(pipeline, false, err)) {
        pipeline_close(pipeline);
        return false;
    }
    return true;
}

bool pipeline_open_sink(struct pipeline *pipeline, size_t sink, struct sink_site site, struct pipeline_options options,
                        struct error *err) {
    INVARIANT(sink < pipeline->job->sink_count);
    options.is_read_only = pipeline->rounds.only_looks = true;
    pipeline->lone_target = NULL;
    pipeline->routes[sink].context.site = site;
    pipeline->routes[sink].context.options = options;
    pipeline->is_ready = true;
    return route_open(&pipeline->routes[sink], err);
}

void pipeline_close(struct pipeline *pipeline) {
    pipeline->targets.count = 0;
    pipeline->lone_target = NULL;
    for (size_t i = 0; i < pipeline->job->sink_count; i++) {
        route_close(&pipeline->routes[i]);
    }
    pipeline->is_ready = false;
}

bool pipeline_adapt(struct pipeline *pipeline, struct error *err) {
    return open_routes(pipeline, true, err);
}

struct facts *pipeline_facts(struct pipeline *pipeline) {
    return pipeline->facts;
}

const struct table *pipeline_sink_table(const struct pipeline *pipeline, size_t sink) {
    return route_table(&pipeline->routes[sink]);
}

const struct target *pipeline_sink_target(const struct pipeline *pipeline, size_t sink) {
    const struct route *route = &pipeline->routes[sink];
    return route->is_open && route->mirror.context == NULL && route->target_count > 0 ? route->targets[0] : NULL;
}

bool pipeline_may_commit(const struct pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->job->sink_count; i++) {
        const struct sql_text *sql = pipeline->routes[i].context.sql;
        if (sql != NULL && sql->verb == SQL_CALL) {
            return true;
        }
    }
    return false;
}

/* The text stops at its first quoted string, which in CREATE USER and the like is a password. */
static void log_ddl(const struct record *record, struct slice statement) {
    size_t length = 0;
    while (length < statement.length && length < MOST_LOGGED_DDL_BYTES && statement.bytes[length] != '\'' &&
           statement.bytes[length] != '"') {
        length++;
    }
    log_info("%s[%d] offset %lld: the source ran DDL, which is not run here: %.*s%s", record->topic,
             (int)record->partition, (long long)record->offset, SLICE_ARGS(((struct slice){statement.bytes, length})),
             length < statement.length ? "..." : "");
}

static bool route_change(struct pipeline *pipeline, struct mapping_input *input, const struct change *change,
                         struct batch *batch, size_t limit_bytes, struct error *err) {
    input->change = change;
    for (size_t i = 0; i < pipeline->job->sink_count; i++) {
        if (backfill_scope_has_sink(pipeline->job->backfill, i) &&
            !route_add(&pipeline->routes[i], input, batch, err)) {
            return false;
        }
    }
    return input->arena->used_bytes <= limit_bytes ||
           error_set(err, ERROR_BAD_RECORD, "the record's rows take more than %zu MiB. Send them in several records",
                     ROW_BYTES_FOR_A_BYTE * limit_record_bytes >> 20);
}

static bool add_change(struct pipeline *pipeline, struct mapping_input *input, const struct change *change,
                       struct batch *batch, size_t limit_bytes, struct error *err) {
    if (pipeline->job->transform == NULL) {
        return route_change(pipeline, input, change, batch, limit_bytes, err);
    }
    struct change *results = NULL;
    struct script_input seen = {input->record, change, pipeline->decoder};
    bool is_added = script_transform(pipeline->script, &seen, input->scratch, &results, err);
    for (; is_added && results != NULL; results = results->next) {
        is_added = route_change(pipeline, input, results, batch, limit_bytes, err);
    }
    return is_added;
}

static bool decode_and_route(struct pipeline *pipeline, struct batch *batch, const struct record *record,
                             struct error *err) {
    struct change *changes = NULL;
    if (!decoder_decode(pipeline->decoder, record, &pipeline->scratch, &changes, err)) {
        return false;
    }
    struct mapping_input input = {.record = record, .scratch = &pipeline->scratch, .arena = batch_arena(batch)};
    size_t limit_bytes = input.arena->used_bytes + ROW_BYTES_FOR_A_BYTE * limit_record_bytes;
    for (const struct change *change = changes; change != NULL; change = change->next) {
        if (change->op == CHANGE_DELETE) {
            buffer_truncate(&pipeline->deleted_key, 0);
            buffer_append(&pipeline->deleted_key, record->key);
        }
        input.follows_its_delete =
            change->op == CHANGE_TOMBSTONE && slice_equal(buffer_slice(&pipeline->deleted_key), record->key);
        if (change->op == CHANGE_DDL) {
            log_ddl(record, change->statement);
        } else if (!add_change(pipeline, &input, change, batch, limit_bytes, err)) {
            return false;
        }
    }
    return true;
}

static bool add_rows(struct pipeline *pipeline, struct batch *batch, const struct record *record, struct error *err) {
    const struct target *target = pipeline->lone_target;
    const struct change *flat = target != NULL ? mapping_read_flat(target->mapping, record->value) : NULL;
    if (flat != NULL) {
        target_note_reached(target);
        struct mapping_input input = {
            .record = record, .change = flat, .scratch = &pipeline->scratch, .arena = batch_arena(batch)};
        return row_maker_add(target, &input, batch, err);
    }
    if (!decode_and_route(pipeline, batch, record, err)) {
        return false;
    }
    if (target != NULL) {
        mapping_note_unflat(target->mapping, record->value, &pipeline->scratch);
    }
    return true;
}

static bool keep_facts(struct pipeline *pipeline, struct error *err) {
    const struct fact_store *store = &pipeline->store;
    return facts_proposed(pipeline->facts) == NULL || store->settle == NULL ||
           store->settle(store->context, pipeline->facts, err);
}

bool pipeline_start_query(struct pipeline *pipeline, const struct query_host *host, struct error *err) {
    return rounds_start(&pipeline->rounds, host, err);
}

bool pipeline_gather(struct pipeline *pipeline, const struct record *record, size_t partition) {
    return rounds_gather(&pipeline->rounds, record, partition);
}

size_t pipeline_gathered_count(const struct pipeline *pipeline) {
    return pipeline->rounds.record_count;
}

enum round_outcome pipeline_run(struct pipeline *pipeline, struct batch *batch, struct round_progress progress,
                                struct error *err) {
    return rounds_run(&pipeline->rounds, batch, progress, err);
}

bool pipeline_advance(struct pipeline *pipeline, struct batch *batch, bool drains, bool *is_done, struct error *err) {
    return rounds_advance(&pipeline->rounds, batch, drains, is_done, err);
}

size_t pipeline_held_bytes(const struct pipeline *pipeline) {
    return query_held_bytes(pipeline->rounds.query);
}

bool pipeline_end_holding(struct pipeline *pipeline, struct batch *batch, struct error *err) {
    return rounds_end_holding(&pipeline->rounds, batch, err);
}

void pipeline_take_printed(struct pipeline *pipeline, struct buffer *out) {
    buffer_append(out, buffer_slice(&pipeline->rounds.printed));
    buffer_truncate(&pipeline->rounds.printed, 0);
}

static bool add_alone(struct pipeline *pipeline, struct batch *batch, const struct record *record, struct error *err) {
    (void)pipeline_gather(pipeline, record, 0);
    enum round_outcome outcome = pipeline_run(pipeline, batch, (struct round_progress){0}, err);
    rounds_drop_gathered(&pipeline->rounds);
    return outcome == ROUND_DONE;
}

bool pipeline_add(struct pipeline *pipeline, struct batch *batch, const struct record *record, struct error *err) {
    if (pipeline->job->plan != NULL) {
        return add_alone(pipeline, batch, record, err);
    }
    INVARIANT(pipeline->is_ready);
    for (;;) {
        arena_reset(&pipeline->scratch);
        struct record copy = batch_add_record(batch, record);
        if (!backfill_scope_has_record(pipeline->job->backfill, record)) {
            return true;
        }
        if (!add_rows(pipeline, batch, &copy, err) ||
            (pipeline->job->backfill != NULL && !backfill_rows_sift(pipeline->job, batch, err)) ||
            !keep_facts(pipeline, err)) {
            break;
        }
        if (facts_accept_proposed(pipeline->facts)) {
            return true;
        }
        batch_truncate(batch, batch_record_count(batch) - 1); /* Another writer's fact came first. */
    }
    facts_withdraw_proposed(pipeline->facts);
    if (err->kind == ERROR_BAD_RECORD) {
        batch_set_bad(batch, err->message);
        return true;
    }
    batch_truncate(batch, batch_record_count(batch) - 1);
    return false;
}
