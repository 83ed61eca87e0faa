/* Makes one plan of the INSERTs' trees: a step that several of them have is run once. */
#include "base/hash_table.h"
#include "plan/exprs.h"
#include "plan/meaning.h"
#include "plan/visit.h"

struct known_step {
    uint64_t hash;
    struct step *step;
};

struct finishing {
    struct planner planner;
    struct hash_table by_work;    /* By meaning, inputs and connector. */
    struct hash_table by_meaning; /* Those that keep state or a watermark. */
};

static uint64_t hash_of(const uint64_t *numbers, size_t count) {
    uint64_t hash = slice_hash((struct slice){(const char *)numbers, count * sizeof *numbers});
    return hash ^ (hash >> 32);
}

/* Gives the step that has this hash, which is `step` if none had. */
static struct step *enter(struct hash_table *table, uint64_t hash, struct step *step) {
    hash_table_reserve(table, 1);
    void **slot = hash_table_find(table, hash, NULL, NULL);
    if (*slot == NULL) {
        struct known_step *known = arena_allocate(table->arena, sizeof *known);
        *known = (struct known_step){hash, step};
        hash_table_put(table, slot, known);
    }
    return ((struct known_step *)*slot)->step;
}

static uint64_t hash_work(const struct step *step) {
    uint64_t numbers[] = {step->meaning, (uint64_t)step->ttl_ms, step->passes_unknown, 0, 0, 0};
    for (size_t index = 0; index < step->input_count; index++) {
        numbers[3 + index] = step->inputs[index]->number;
    }
    if (step->kind == STEP_SCAN || step->kind == STEP_LOOKUP) {
        numbers[5] = (uintptr_t)(step->kind == STEP_SCAN ? step->scan.source : step->lookup.table);
    } else if (step->kind == STEP_SINK) {
        numbers[5] = step->sink.index;
    } else if (step->kind == STEP_RANK) {
        numbers[5] = step->rank.has_number;
    }
    return hash_of(numbers, COUNT_OF(numbers));
}

/* Two tables on one topic can give two steps the same meaning, but each needs its own state. */
static void claim_meaning(struct finishing *finishing, struct step *step) {
    while (step->meaning == 0 || enter(&finishing->by_meaning, step->meaning, step) != step) {
        step->meaning++;
    }
}

static const struct expr *note_watermark(struct visitor *visitor, const struct expr *expr) {
    ((struct step *)visitor->context)->reads_watermark |= exprs_calls(expr, "CURRENT_WATERMARK");
    return expr;
}

static struct step *share(struct finishing *finishing, struct step *step) {
    struct planner *planner = &finishing->planner;
    struct plan *plan = planner->plan;
    step_visit(step, &(struct visitor){planner, note_watermark, visit_no_column, step});
    step->is_after_state = step_keeps_state(step) || step->reads_watermark;
    for (size_t index = 0; index < step->input_count; index++) {
        step->inputs[index] = share(finishing, step->inputs[index]);
        step->is_after_state |= step->inputs[index]->is_after_state;
    }
    step->ttl_ms = step_outlasts_windows(step) ? step->ttl_ms : 0;
    step->meaning = step_meaning(planner, step);
    struct step *known = enter(&finishing->by_work, hash_work(step), step);
    if (known != step) {
        if (step->kind == STEP_SCAN && step->scan.watermark != NULL) {
            known->scan = step->scan;
        }
        return known;
    }
    if (step_keeps_state(step)) {
        claim_meaning(finishing, step);
    }
    step->number = plan->step_count;
    plan->steps = (struct step **)planner_grow(planner, (void *)plan->steps, plan->step_count, sizeof(void *));
    plan->steps[plan->step_count++] = step;
    plan->keeps_state |= step->is_after_state;
    return step;
}

static void mark_used(struct planner *planner, struct step *scan, const struct expr *const *exprs, size_t count) {
    size_t *uses = planner_array(planner, size_t, scan->column_count);
    for (size_t index = 0; index < count; index++) {
        exprs_count_uses(exprs[index], uses);
    }
    for (size_t index = 0; index < scan->column_count; index++) {
        scan->scan.is_used[index] |= uses[index] > 0;
    }
}

static const struct expr *swap_time(struct planner *planner, const struct expr *part, void *context) {
    const struct scan_step *scan = context;
    return expr_equal(part, scan->time) ? expr_column(planner->arena, scan->source->table->watermark_column, part->type)
                                        : NULL;
}

static const struct expr *use_given_time(struct visitor *visitor, const struct expr *expr) {
    return exprs_rewrite(visitor->planner, expr, swap_time, visitor->context);
}

static int64_t delay_of(const struct scan_step *scan) {
    const struct expr *watermark = scan->watermark;
    if (!expr_is_call(watermark, "-") || watermark->argument_count != 2 || scan->time->is_volatile ||
        !expr_equal(watermark->arguments[0], scan->time)) {
        return 0;
    }
    const struct expr *delay = watermark->arguments[1];
    bool is_fixed =
        delay->kind == EXPR_CONSTANT && delay->type.kind == TYPE_INTERVAL_MILLIS && !delay->constant.is_null;
    return is_fixed && delay->constant.integer <= INT32_MAX ? delay->constant.integer : 0;
}

/* A computed event time is worked out once. This follows the meanings, which it must not change. A minus may lack its
 * time, and so keeps its own expressions. */
static void share_time(struct planner *planner, struct step *step) {
    struct scan_step *scan = &step->scan;
    if (step->kind == STEP_SCAN && scan->watermark != NULL) {
        scan->delay_ms = delay_of(scan);
        scan->gives_time = scan->time->kind == EXPR_CALL && !scan->time->is_volatile && step->changes == CHANGES_APPEND;
    } else if (step->kind == STEP_CALC && step->inputs[0]->kind == STEP_SCAN && step->inputs[0]->scan.gives_time) {
        step_visit(step, &(struct visitor){planner, use_given_time, NULL, &step->inputs[0]->scan});
    }
}

void plan_finish(struct plan *plan) {
    struct finishing finishing = {.planner = planner_start(plan, NULL, (struct span){0})};
    struct planner *planner = &finishing.planner;
    finishing.by_work.arena = finishing.by_meaning.arena = planner->arena;
    for (size_t index = 0; index < plan->sink_count; index++) {
        share(&finishing, plan->sinks[index]);
    }
    /* Only calcs read a scan. */
    for (size_t index = 0; index < plan->step_count; index++) {
        struct step *step = plan->steps[index];
        if (step->kind == STEP_SCAN) {
            step->meaning = watermark_meaning(planner, step);
            claim_meaning(&finishing, step);
            step->scan.is_used = planner_array(planner, bool, step->column_count);
            mark_used(planner, step, (const struct expr *[]){step->scan.watermark, step->scan.time}, 2);
        } else if (step->inputs[0]->kind == STEP_SCAN) {
            mark_used(planner, step->inputs[0], &step->calc.filter, 1);
            mark_used(planner, step->inputs[0], step->calc.columns.items, step->calc.columns.count);
        }
    }
    for (size_t index = 0; index < plan->step_count; index++) {
        share_time(planner, plan->steps[index]);
    }
}
