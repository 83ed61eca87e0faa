/* Only a server can tell whether it refuses a row, by a key, a CHECK or a trigger. So the job's next records are
 * written as the job would write them, in transactions that are rolled back. */
#include <inttypes.h>

#include "check/checkup.h"
#include "deliver/delivery.h"
#include "engine/topology.h"
#include "look/sample.h"
#include "mysql/undoing.h"
#include "plan/plan.h"
#include "store/facts.h"
#include "store/runs.h"
#include "target/row.h"
#include "target/row_view.h"
#include "write/sql_destination.h"

enum {
    MOST_RECORDS = 200
};

static bool fills_key(const struct row_view *row, const struct unique_key *key) {
    size_t filled = 0;
    for (size_t i = 0; i < row->cell_count; i++) {
        for (size_t part = 0; part < key->column_count; part++) {
            filled += row->columns[i] == &row->table->columns[key->columns[part]] && cell_has_value(&row->cells[i]);
        }
    }
    return filled > 0 || key->column_count != 1 || !row->table->columns[key->columns[0]].is_auto_increment;
}

/* Whether there is anything to learn from sending it. A row that the server numbers cannot collide on that number. */
static bool may_be_refused(const struct row_view *row) {
    const struct table *table = row->table;
    if (table == NULL || row->op == ROW_STATEMENT || row->op == ROW_MERGE || row->depends_on_stored) {
        return true;
    }
    bool may = table->has_checks || table->has_foreign_keys || table->may_have_triggers;
    for (size_t i = 0; i < table->column_count; i++) {
        may |= table->columns[i].is_generated;
    }
    for (size_t i = 0; i < table->key_count; i++) {
        may |= table->keys[i].columns != row->key && fills_key(row, &table->keys[i]);
    }
    return may;
}

/* A truncation would lock a whole table for nothing, so the rehearsal ends before it. */
static bool fill(struct pipeline *pipeline, struct batch *batch, const struct sample *sample, struct error *err) {
    bool is_worthwhile = false;
    for (size_t i = 0; i < sample->count && pipeline_add(pipeline, batch, &sample->records[i], err); i++) {
        for (size_t at = 0; at < row_view_count(batch, i); at++) {
            struct row_view row = row_view_at(batch, i, at);
            if (row.op == ROW_TRUNCATE) {
                batch_truncate(batch, i);
                return is_worthwhile;
            }
            is_worthwhile |= may_be_refused(&row);
        }
    }
    return is_worthwhile;
}

static bool write_and_roll_back(struct topology *topology, struct pipeline *pipeline, struct batch *batch,
                                struct error *err) {
    struct destination *destinations[MOST_BRANCHES];
    struct delivery delivery = {.destinations = destinations, .stop_at_refusal = true};
    bool is_written = true;
    for (int i = 0; is_written && i < topology->target_count; i++) {
        struct connection *connection = topology->targets[i].connection;
        destinations[delivery.destination_count++] =
            sql_destination_create(connection, pipeline_targets(pipeline), NULL);
        is_written = connection_execute(connection, err, "BEGIN");
    }
    if (is_written) {
        delivery_start(&delivery);
        is_written = delivery_write(&delivery, &batch, 1, err);
    }
    for (size_t i = 0; i < delivery.destination_count; i++) {
        struct connection *connection = topology->targets[i].connection;
        struct error later;
        struct error *failure = is_written ? err : &later;
        is_written &=
            connection_execute(connection, failure, "ROLLBACK") && undoing_check_rollback(connection, failure);
        sql_destination_destroy(destinations[i]);
    }
    return is_written;
}

static void note_refusal(struct checkup *checkup, const struct batch *batch) {
    for (size_t i = 0; i < batch_record_count(batch); i++) {
        if (batch_problem(batch, i) != NULL) {
            struct record record = batch_record(batch, i);
            checkup_note(checkup, VERDICT_PROBLEM, "records", "the job would stop at %s[%d] offset %" PRId64 ": %s",
                         record.topic, record.partition, record.offset, batch_problem(batch, i));
            return;
        }
    }
    checkup_note(checkup, VERDICT_OK, "records", "the server took the next %zu, in a transaction that was rolled back",
                 batch_record_count(batch));
}

/* A table that the first run has yet to make, such as one of lockstep's own, is no problem. */
static void note_failure(struct checkup *checkup, const struct error *err) {
    if ((err->kind == ERROR_SETUP && !table_is_missing(err)) || err->kind == ERROR_DECISION) {
        checkup_note_error(checkup, "records", err);
    } else if (err->kind != ERROR_SETUP && err->kind != ERROR_STALE) {
        checkup_note(checkup, VERDICT_WARNING, "records", "the server could not try them: %s", err->message);
    }
}

static void rehearse(struct checkup *checkup, const struct sample *sample) {
    struct error err = {0};
    struct topology topology;
    struct batch *batch = batch_create();
    struct pipeline *pipeline = NULL;
    bool is_well = topology_open(&topology, checkup->job, (struct topology_options){.is_read_only = true}, &err) &&
                   (pipeline = pipeline_create(checkup->job, &err)) != NULL &&
                   (!topology.has_store || store_read_facts(&topology.store, pipeline_facts(pipeline), &err)) &&
                   pipeline_open(pipeline, topology.sites, (struct pipeline_options){.is_read_only = true}, &err);
    if (is_well && fill(pipeline, batch, sample, &err)) {
        is_well = write_and_roll_back(&topology, pipeline, batch, &err);
        if (is_well) {
            note_refusal(checkup, batch);
        }
    }
    if (!is_well) {
        note_failure(checkup, &err);
    }
    batch_destroy(batch);
    pipeline_destroy(pipeline);
    topology_close(&topology);
}

/* A running job would find the answer sooner, and get there first. A procedure may do what no rollback undoes. A
 * script's state decides its rows. */
static bool is_called_for(struct checkup *checkup) {
    bool is_running = false;
    struct error err;
    for (size_t i = 0; i < checkup->finding_count; i++) {
        if (checkup->findings[i].verdict >= VERDICT_PROBLEM) {
            return false;
        }
    }
    bool needs_state = checkup->job->plan != NULL && checkup->job->plan->keeps_state;
    return !needs_state && checkup->job->checkpoint.server.url != NULL &&
           checkup->open_sink_count == checkup->job->sink_count && checkup->job->on_bad_record == BAD_RECORD_STOP &&
           !pipeline_may_commit(checkup->run.pipeline) &&
           (checkup->store.format == 0 || runs_have_others(&checkup->store, NULL, &is_running, &err)) && !is_running;
}

void check_rehearsal(struct checkup *checkup) {
    if (checkup->partitions.count == 0 || !is_called_for(checkup)) {
        return;
    }
    struct sample sample = {0};
    struct sample_request next = {&checkup->job->kafka, checkup->cluster, &checkup->partitions, MOST_RECORDS};
    struct error err = {0};
    if (!sample_topics(&sample, &next, SAMPLE_OLDEST, &err)) {
        checkup_note_error(checkup, "records", &err);
    } else if (sample.count > 0) {
        rehearse(checkup, &sample);
    }
    sample_release(&sample);
}
