/* Targets whose rows could affect each other share a lane, in which rows keep their order. Lanes are written one after
 * another, which is what lets several sinks each fill their own statements. Each rollup has a lane of its own, and
 * those come last, since other writers wait for the rows that they lock. */
#include "sink/row_writer.h"

#include <stdlib.h>
#include <strings.h>

#include "base/log.h"
#include "sink/batch_rows.h"
#include "sink/rollup.h"
#include "sink/row_plan.h"
#include "sink/row_sender.h"
#include "sink/row_writer_setup.h"

struct lane {
    size_t target_count;
    struct row_freedom freedom;
    size_t first; /* Its place in `rows` during one write. */
    size_t count;
};

struct row_writer {
    struct executor executor;
    struct target **targets;
    struct lane *lanes; /* A lane has the index of its first target; the others stay empty. */
    size_t target_count;
    const struct row **rows;
    size_t row_capacity;
    struct row_plan plan;
    struct rollup_merger merger;
};

struct row_writer *row_writer_create(struct connection *connection) {
    struct row_writer *writer = memory_allocate(1, sizeof *writer);
    writer->executor.connection = connection;
    return writer;
}

void row_writer_destroy(struct row_writer *writer) {
    executor_release(&writer->executor);
    row_plan_release(&writer->plan);
    rollup_merger_release(&writer->merger);
    free(writer->targets);
    free(writer->lanes);
    free(writer->rows);
    free(writer);
}

const struct connection *row_writer_connection(const struct row_writer *writer) {
    return writer->executor.connection;
}

static bool may_touch_any_table(const struct target *target) {
    return target->kind == TARGET_STATEMENT || target->table->may_have_triggers;
}

static bool stays_alone(const struct target *target) {
    return target->kind == TARGET_ROLLUP || target->kind == TARGET_MISSING;
}

static bool may_interact(const struct target *left, const struct target *right) {
    if (stays_alone(left) || stays_alone(right)) {
        return false;
    }
    return may_touch_any_table(left) || may_touch_any_table(right) ||
           strcasecmp(left->table->quoted, right->table->quoted) == 0 ||
           (left->table->has_foreign_keys && right->table->has_foreign_keys);
}

static void join_lanes(struct row_writer *writer, size_t one, size_t other) {
    size_t kept = one < other ? one : other;
    size_t emptied = one < other ? other : one;
    for (size_t i = 0; i < writer->target_count; i++) {
        if (writer->targets[i]->lane == emptied) {
            writer->targets[i]->lane = kept;
        }
    }
    writer->lanes[kept].target_count += writer->lanes[emptied].target_count;
    writer->lanes[kept].freedom = (struct row_freedom){0};
    writer->lanes[emptied] = (struct lane){0};
}

void row_writer_add_target(struct row_writer *writer, struct target *target) {
    size_t index = writer->target_count++;
    writer->targets = memory_resize(writer->targets, writer->target_count, sizeof(void *));
    writer->lanes = memory_resize(writer->lanes, writer->target_count, sizeof *writer->lanes);
    writer->targets[index] = target;
    writer->lanes[index] = (struct lane){.target_count = 1, .freedom = row_plan_freedom(target)};
    target->lane = index;
    for (size_t i = 0; i < index; i++) {
        if (writer->targets[i]->lane != target->lane && may_interact(writer->targets[i], target)) {
            join_lanes(writer, writer->targets[i]->lane, target->lane);
        }
    }
    if (target->kind != TARGET_STATEMENT && !stays_alone(target) && target->table->may_have_triggers &&
        (target->kind == TARGET_KEYED || index > 0)) {
        log_rarely(LOG_INFO,
                   "%s has triggers, or the login lacks the TRIGGER grant that would show it has none. Its rows are "
                   "written in strict order and unmerged, which is slower",
                   target->label);
    }
}

void row_writer_forget_targets(struct row_writer *writer) {
    writer->target_count = 0;
    statement_cache_clear(&writer->executor.statements);
}

/* Counts each lane's rows or, once the lanes have their places, lists them. */
static void walk_rows(struct row_writer *writer, const struct batch *batch, struct record_range range, bool lists) {
    for (size_t record = range.first; record < range.end; record++) {
        struct row_span span = batch_problem(batch, record) == NULL ? batch_rows(batch, record) : (struct row_span){0};
        for (size_t i = 0; i < span.count; i++) {
            const struct target *target = span.rows[i].target;
            if (target->connection != writer->executor.connection) {
                continue;
            }
            struct lane *lane = &writer->lanes[target->lane];
            if (lists) {
                writer->rows[lane->first + lane->count] = &span.rows[i];
            }
            lane->count++;
        }
    }
}

static void sort_into_lanes(struct row_writer *writer, const struct batch *batch, struct record_range range) {
    for (size_t i = 0; i < writer->target_count; i++) {
        writer->lanes[i].count = 0;
    }
    walk_rows(writer, batch, range, false);
    size_t total = 0;
    for (size_t i = 0; i < writer->target_count; i++) {
        writer->lanes[i].first = total;
        total += writer->lanes[i].count;
        writer->lanes[i].count = 0;
    }
    writer->rows = memory_grow(writer->rows, &writer->row_capacity, total + 1, sizeof(void *));
    walk_rows(writer, batch, range, true);
}

/* A statement that fails because its table has changed is no fault of the set-up. */
static bool explain_failure(struct row_writer *writer, struct error *err) {
    struct error reason;
    if ((err->kind == ERROR_SETUP || err->kind == ERROR_INTERNAL) && !row_writer_verify(writer, &reason) &&
        reason.kind == ERROR_STALE) {
        *err = reason;
    }
    return false;
}

static bool write_lane(struct row_writer *writer, size_t index, bool is_one_record, struct refusal *refusal,
                       struct error *err) {
    const struct lane *lane = &writer->lanes[index];
    const struct row **rows = writer->rows + lane->first;
    struct row_list list = {rows, lane->count};
    bool is_planned = lane->freedom.may_reorder && !is_one_record && list.count > 1;
    if (is_planned) {
        list.count = row_plan_apply(&writer->plan, lane->freedom, rows, list.count);
    } else if (writer->targets[index]->kind == TARGET_ROLLUP) {
        list.count = rollup_merge(&writer->merger, rows, list.count);
        is_planned = true;
    }
    size_t suspect = SIZE_MAX;
    if (row_sender_send(&writer->executor, list, is_one_record, &suspect, err)) {
        return true;
    }
    *refusal = (struct refusal){.suspect = is_planned ? SIZE_MAX : suspect, .is_undone = !writer->executor.has_written};
    return explain_failure(writer, err);
}

bool row_writer_write(struct row_writer *writer, const struct batch *batch, struct record_range range,
                      struct refusal *refusal, struct error *err) {
    writer->executor.has_written = false;
    sort_into_lanes(writer, batch, range);
    for (int rollups = 0; rollups <= 1; rollups++) {
        for (size_t i = 0; i < writer->target_count; i++) {
            if ((writer->targets[i]->kind == TARGET_ROLLUP) == rollups &&
                !write_lane(writer, i, range.end - range.first == 1, refusal, err)) {
                return false;
            }
        }
    }
    return true;
}

bool row_writer_save(struct row_writer *writer, struct error *err) {
    (void)err;
    executor_save(&writer->executor);
    return true;
}

bool row_writer_undo(struct row_writer *writer, struct error *err) {
    return executor_undo(&writer->executor, err);
}

bool row_writer_verify(struct row_writer *writer, struct error *err) {
    for (size_t i = 0; i < writer->target_count; i++) {
        if (!target_verify(writer->targets[i], err)) {
            return false;
        }
    }
    return true;
}
