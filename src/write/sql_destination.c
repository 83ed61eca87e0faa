/* Targets whose rows could affect each other share a lane, in which rows keep their order. Lanes are written one after
 * another, which is what lets several sinks each fill their own statements. Each rollup has a lane of its own, and
 * those come last, since other writers wait for the rows that they lock.
 *
 * Since no lane affects another, one whose rows merge can hold them back, for as long as that pays. */
#include "write/sql_destination.h"

#include <stdlib.h>
#include <strings.h>

#include "base/log.h"
#include "mysql/undoing.h"
#include "target/batch_rows.h"
#include "write/merge/group_plan.h"
#include "write/merge/rollup_merge.h"
#include "write/merge/row_pile.h"
#include "write/merge/row_plan.h"
#include "write/row_guard.h"
#include "write/row_sifter.h"

enum {
    PILE_SCALE_ROWS = 150000
};

struct lane {
    size_t target_count;
    struct row_freedom freedom;
    size_t first; /* Its place in `rows` during one write. */
    size_t count;
    bool is_held; /* Its rows go to one of these two, and not to the server. */
    struct row_pile pile;
    struct rollup_merger merger;
};

struct sql_destination {
    struct destination base;
    struct executor executor;
    struct target **targets;
    struct lane *lanes; /* A lane has the index of its first target; the others stay empty. */
    size_t target_count;
    const struct row **rows;
    size_t row_capacity;
    struct row_plan plan;
};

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

static void join_lanes(struct sql_destination *sinks, size_t one, size_t other) {
    size_t kept = MIN(one, other);
    size_t emptied = MAX(one, other);
    for (size_t i = 0; i < sinks->target_count; i++) {
        if (sinks->targets[i]->lane == emptied) {
            sinks->targets[i]->lane = kept;
        }
    }
    sinks->lanes[kept].target_count += sinks->lanes[emptied].target_count;
    sinks->lanes[kept].freedom = (struct row_freedom){0};
    sinks->lanes[emptied] = (struct lane){0};
}

static void add_target(struct sql_destination *sinks, struct target *target) {
    size_t index = sinks->target_count++;
    sinks->targets = memory_resize(sinks->targets, sinks->target_count, sizeof(void *));
    sinks->lanes = memory_resize(sinks->lanes, sinks->target_count, sizeof *sinks->lanes);
    sinks->targets[index] = target;
    sinks->lanes[index] = (struct lane){.target_count = 1, .freedom = row_plan_freedom(target)};
    target->lane = index;
    for (size_t i = 0; i < index; i++) {
        if (sinks->targets[i]->lane != target->lane && may_interact(sinks->targets[i], target)) {
            join_lanes(sinks, sinks->targets[i]->lane, target->lane);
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

/* Counts each lane's rows or, once the lanes have their places, lists them. */
static void walk_rows(struct sql_destination *sinks, struct row_span span, const struct batch *batch, bool lists) {
    bool has_bad = batch_bad_count(batch) > 0;
    for (const struct row *row = span.rows; span.count > 0; row++, span.count--) {
        if (row->target->connection != sinks->executor.connection ||
            (has_bad && batch_problem(batch, row->record) != NULL)) {
            continue;
        }
        struct lane *lane = &sinks->lanes[row->target->lane];
        if (lists) {
            sinks->rows[lane->first + lane->count] = row;
        }
        lane->count++;
    }
}

static void sort_into_lanes(struct sql_destination *sinks, const struct batch *batch, struct record_range range) {
    struct row_span span = batch_rows_between(batch, range.first, range.end);
    for (size_t i = 0; i < sinks->target_count; i++) {
        sinks->lanes[i].first = sinks->lanes[i].count = 0;
    }
    if (sinks->target_count > 1) {
        walk_rows(sinks, span, batch, false);
    }
    for (size_t i = 0, total = 0; i < sinks->target_count; i++) {
        sinks->lanes[i].first = total;
        total += sinks->lanes[i].count;
        sinks->lanes[i].count = 0;
    }
    sinks->rows = memory_grow(sinks->rows, &sinks->row_capacity, span.count + 1, sizeof(void *));
    walk_rows(sinks, span, batch, true);
}

static size_t count_held(const struct sql_destination *sinks) {
    size_t count = 0;
    for (size_t i = 0; i < sinks->target_count; i++) {
        count += sinks->lanes[i].is_held;
    }
    return count;
}

static bool is_rollup(const struct sql_destination *sinks, size_t lane) {
    return sinks->targets[lane]->kind == TARGET_ROLLUP;
}

static void empty_lane(struct lane *lane) {
    row_pile_release(&lane->pile);
    rollup_merger_release(&lane->merger);
}

/* A record that gave no row is vouched for by any look after it was read, and a row by one after it was written. */
static bool verify_targets(struct sql_destination *sinks, struct error *err) {
    for (size_t i = 0; i < sinks->target_count; i++) {
        const struct target *target = sinks->targets[i];
        if ((atomic_exchange(target->is_reached, false) || sinks->target_count == 1) && !target_verify(target, err)) {
            *target->is_reached = true;
            return false;
        }
    }
    return true;
}

static bool send_rows(struct sql_destination *sinks, struct row_list list, bool is_one_record, size_t *suspect,
                      struct error *err) {
    for (size_t i = 0; sinks->target_count > 1 && i < list.count; i++) {
        target_note_reached(list.rows[i]->target);
    }
    return row_guard_send(&sinks->executor, list, is_one_record, suspect, err);
}

/* A statement that fails because its table has changed is no fault of the set-up. */
static bool explain_failure(struct sql_destination *sinks, struct error *err) {
    struct error reason;
    if ((err->kind == ERROR_SETUP || err->kind == ERROR_INTERNAL) && !verify_targets(sinks, &reason) &&
        reason.kind == ERROR_STALE) {
        *err = reason;
    }
    return false;
}

static bool write_lane(struct sql_destination *sinks, size_t index, bool is_one_record, struct refusal *refusal,
                       struct error *err) {
    struct lane *lane = &sinks->lanes[index];
    const struct row **rows = sinks->rows + lane->first;
    struct row_list list = {rows, lane->count};
    bool is_planned = lane->freedom.may_reorder && !is_one_record && list.count > 1;
    if (is_planned) {
        list.count = row_plan_apply(&sinks->plan, lane->freedom, rows, list.count);
    } else if (is_rollup(sinks, index)) {
        rollup_merger_add(&lane->merger, rows, list.count);
        rollup_merger_finish(&lane->merger);
        list = (struct row_list){lane->merger.rows, lane->merger.count};
        is_planned = true;
    } else if (list.count > 1 && lane->target_count == 1 && !is_one_record && group_plan_suits(sinks->targets[index])) {
        group_plan_apply(rows, list.count);
        is_planned = true;
    }
    size_t suspect = SIZE_MAX;
    bool is_sent = send_rows(sinks, list, is_one_record, &suspect, err);
    empty_lane(lane);
    if (is_sent) {
        return true;
    }
    *refusal = (struct refusal){.suspect = is_planned ? SIZE_MAX : suspect, .is_undone = !sinks->executor.has_written};
    return explain_failure(sinks, err);
}

static bool write_rows(struct destination *self, const struct batch *batch, struct record_range range,
                       struct refusal *refusal, struct error *err) {
    struct sql_destination *sinks = (struct sql_destination *)self;
    sinks->executor.has_written = false;
    if (count_held(sinks) == sinks->target_count) {
        return true;
    }
    sort_into_lanes(sinks, batch, range);
    for (int rollups = 0; rollups <= 1; rollups++) {
        for (size_t i = 0; i < sinks->target_count; i++) {
            if (is_rollup(sinks, i) == rollups && !sinks->lanes[i].is_held &&
                !write_lane(sinks, i, range.end - range.first == 1, refusal, err)) {
                return false;
            }
        }
    }
    return true;
}

static bool sift(struct destination *self, struct batch *batch, size_t *next, struct error *err) {
    struct sql_destination *sinks = (struct sql_destination *)self;
    if (sinks->target_count != 1 || !row_sifter_suits(sinks->targets[0])) {
        return true;
    }
    sort_into_lanes(sinks, batch, (struct record_range){*next, batch_record_count(batch)});
    const struct row **rows = sinks->rows;
    size_t count = 0;
    while (count < sinks->lanes[0].count && batch_rows(batch, rows[count]->record).count == 1) {
        count++;
    }
    for (size_t done = 0; done < count;) {
        struct row_list front = {rows + done, count - done};
        if (!row_sifter_sift(&sinks->executor, &front, batch, err)) {
            return explain_failure(sinks, err);
        }
        if (front.count == 0) {
            break;
        }
        done += front.count;
        *next = rows[done - 1]->record + 1;
    }
    return true;
}

static void allow_merging(struct destination *self, bool is_allowed) {
    struct sql_destination *sinks = (struct sql_destination *)self;
    for (struct lane *lane = sinks->lanes; lane < sinks->lanes + sinks->target_count; lane++) {
        empty_lane(lane);
        lane->is_held = is_allowed && ((lane->freedom.may_merge && lane->freedom.may_reorder) ||
                                       is_rollup(sinks, (size_t)(lane - sinks->lanes)));
    }
}

static bool drain_lane(struct sql_destination *sinks, size_t index, struct error *err) {
    struct lane *lane = &sinks->lanes[index];
    rollup_merger_finish(&lane->merger);
    struct row_list list = {lane->merger.rows, lane->merger.count};
    if (!is_rollup(sinks, index)) {
        list.rows = lane->pile.rows;
        list.count = row_plan_apply(&sinks->plan, lane->freedom, lane->pile.rows, lane->pile.count);
    }
    size_t suspect = SIZE_MAX;
    bool is_sent = send_rows(sinks, list, false, &suspect, err);
    empty_lane(lane);
    lane->is_held = false;
    return is_sent || explain_failure(sinks, err);
}

/* Keys repeat more as a pile grows, so little is asked of a small one: a share that rises to a half. */
static bool is_worth_holding(const struct row_pile *pile) {
    size_t merged = pile->added_count - pile->count;
    return 2 * merged >= pile->added_count || merged >= pile->added_count * pile->count / PILE_SCALE_ROWS;
}

static bool merge(struct destination *self, const struct batch *batch, struct merging *merging, struct error *err) {
    struct sql_destination *sinks = (struct sql_destination *)self;
    if (count_held(sinks) == 0) {
        return true;
    }
    sort_into_lanes(sinks, batch, (struct record_range){0, batch_record_count(batch)});
    for (size_t i = 0; i < sinks->target_count; i++) {
        struct lane *lane = &sinks->lanes[i];
        if (!lane->is_held) {
            continue;
        }
        if (is_rollup(sinks, i)) {
            rollup_merger_add(&lane->merger, sinks->rows + lane->first, lane->count);
        } else if (lane->count > 0) {
            row_pile_add(&lane->pile, sinks->rows + lane->first, lane->count);
        }
        if (!is_worth_holding(&lane->pile) && !drain_lane(sinks, i, err)) {
            return false;
        }
        merging->taken_rows += lane->is_held ? lane->count : 0;
        merging->held_bytes += row_pile_bytes(&lane->pile) + rollup_merger_bytes(&lane->merger);
    }
    return true;
}

static bool drain(struct destination *self, struct error *err) {
    struct sql_destination *sinks = (struct sql_destination *)self;
    for (int rollups = 0; rollups <= 1; rollups++) {
        for (size_t i = 0; i < sinks->target_count; i++) {
            if (is_rollup(sinks, i) == rollups && sinks->lanes[i].is_held && !drain_lane(sinks, i, err)) {
                return false;
            }
        }
    }
    return true;
}

static void save(struct destination *self) {
    executor_save(&((struct sql_destination *)self)->executor);
}

static bool undo(struct destination *self, struct error *err) {
    return executor_undo(&((struct sql_destination *)self)->executor, err);
}

static bool verify(struct destination *self, struct error *err) {
    struct sql_destination *sinks = (struct sql_destination *)self;
    return verify_targets(sinks, err) && undoing_verify(sinks->executor.connection, err);
}

struct destination *sql_destination_create(struct connection *connection, struct target_list targets,
                                           struct baton *baton) {
    static const struct destination_calls calls = {write_rows, sift, save, undo, allow_merging, merge, drain, verify};
    struct sql_destination *sinks = memory_allocate(1, sizeof *sinks);
    sinks->base.calls = &calls;
    sinks->executor.connection = connection;
    sinks->executor.baton = baton;
    for (size_t i = 0; i < targets.count; i++) {
        if (targets.items[i]->connection == connection) {
            add_target(sinks, targets.items[i]);
        }
    }
    return &sinks->base;
}

void sql_destination_destroy(struct destination *destination) {
    struct sql_destination *sinks = (struct sql_destination *)destination;
    if (sinks == NULL) {
        return;
    }
    allow_merging(destination, false);
    executor_release(&sinks->executor);
    row_plan_release(&sinks->plan);
    free(sinks->targets);
    free(sinks->lanes);
    free(sinks->rows);
    free(sinks);
}
