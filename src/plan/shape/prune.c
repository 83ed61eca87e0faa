/* Drops what nobody reads, so that unused fields are not decoded and state holds no more than it must. */
#include "plan/shape/shape.h"
#include "plan/visit.h"

/* The columns of a step's inputs, side by side. */
struct pruning {
    size_t widths[2];
    size_t *uses;
    size_t *places; /* Where each used one is afterwards. */
    size_t kept_on_left;
    bool reads_watermark;
};

static const struct expr *count_expr(struct visitor *visitor, const struct expr *expr) {
    struct pruning *pruning = visitor->context;
    exprs_count_uses(expr, pruning->uses);
    pruning->reads_watermark |= exprs_calls(expr, "CURRENT_WATERMARK");
    return expr;
}

static size_t count_column(struct visitor *visitor, size_t input, size_t column) {
    struct pruning *pruning = visitor->context;
    pruning->uses[input * pruning->widths[0] + column]++;
    return column;
}

static const struct expr *move_expr(struct visitor *visitor, const struct expr *expr) {
    return exprs_renumber(visitor->planner, expr, ((const struct pruning *)visitor->context)->places);
}

static size_t move_column(struct visitor *visitor, size_t input, size_t column) {
    const struct pruning *pruning = visitor->context;
    return pruning->places[input * pruning->widths[0] + column] - input * pruning->kept_on_left;
}

static bool follows_event_time(const struct step *step) {
    const struct step_column *columns = step->inputs[0]->columns;
    switch (step->kind) {
    case STEP_WINDOW_AGGREGATE:
        return step->columns[step->column_count - 1].role == TIME_EVENT;
    case STEP_OVER:
        return columns[step->over.time_column].role == TIME_EVENT;
    case STEP_RANK:
        return step->rank.is_windowed
                   ? columns[step->rank.end_column].clock != WINDOW_BY_WALL
                   : step->changes == CHANGES_APPEND && columns[step->rank.order[0].column].role == TIME_EVENT;
    case STEP_JOIN:
        return step->join.time != JOIN_ALWAYS && columns[step->join.time_columns[0]].role != TIME_PROCESSING &&
               columns[step->join.time_columns[0]].clock != WINDOW_BY_WALL;
    default:
        return false;
    }
}

/* How many of the step's first columns are its inputs' own. */
static size_t count_passed(const struct step *step) {
    switch (step->kind) {
    case STEP_CALC:
    case STEP_AGGREGATE:
    case STEP_WINDOW_AGGREGATE:
        return 0;
    case STEP_JOIN:
    case STEP_LOOKUP:
        return step->column_count;
    default:
        return step->inputs[0]->column_count;
    }
}

static size_t drop_calls(struct aggregate_call *calls, size_t count, const size_t *uses, bool *stays) {
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        stays[index] = uses[index] > 0;
        calls[kept] = calls[index];
        kept += stays[index];
    }
    return kept;
}

static bool is_needless_recall(const struct step *step, const size_t *uses) {
    bool is_needless = step->kind == STEP_RECALL && !step->recall.has_places;
    for (size_t column = 0; is_needless && column < step->column_count; column++) {
        is_needless = uses[column] == 0 || !step->columns[column].may_differ;
    }
    return is_needless;
}

static const struct expr *count_reads(struct visitor *visitor, const struct expr *expr) {
    exprs_count_uses(expr, visitor->context);
    return expr;
}

/* A column that nothing reads, in the recalled step or after it, must not keep a minus from finding its plus. */
static void narrow_recall(struct planner *planner, struct step *step, const size_t *uses) {
    struct step *recalled = step->inputs[0];
    size_t width = recalled->column_count + (recalled->kind == STEP_LOOKUP ? recalled->lookup.columns.count : 0);
    size_t *reads = planner_array(planner, size_t, width);
    step_visit(recalled, &(struct visitor){planner, count_reads, visit_no_column, reads});
    size_t passings = recalled->kind == STEP_CALC; /* It passes each column once. */
    struct column_list key = {0};
    for (size_t index = 0; index < step->recall.key.count; index++) {
        size_t column = step->recall.key.items[index];
        if (uses[column] > 0 || reads[column] > passings || !step->columns[column].may_differ) {
            column_list_add(planner, &key, column);
        }
    }
    step->recall.key = key;
}

/* Drops the unused ones among the columns that the step itself works out. */
static void drop_own_columns(struct step *step, const size_t *uses, bool *stays) {
    size_t first = count_passed(step);
    if (step->kind == STEP_CALC) {
        size_t kept = 0;
        for (size_t index = 0; index < step->column_count; index++) {
            stays[index] = uses[index] > 0;
            step->calc.columns.items[kept] = step->calc.columns.items[index];
            step->columns[kept] = step->columns[index];
            kept += stays[index];
        }
        step->calc.columns.count = kept;
    } else if (step->kind == STEP_AGGREGATE || step->kind == STEP_WINDOW_AGGREGATE) {
        first = step->aggregate.keys.count;
        step->aggregate.call_count =
            drop_calls(step->aggregate.calls, step->aggregate.call_count, &uses[first], &stays[first]);
    } else if (step->kind == STEP_OVER) {
        step->over.call_count = drop_calls(step->over.calls, step->over.call_count, &uses[first], &stays[first]);
    } else if (step->kind == STEP_RANK) {
        step->rank.has_number = stays[first] = uses[first] > 0;
    }
}

/* An inner column that costs something is not worked out twice, unless that lets a filter go before it. */
static bool can_merge(struct planner *planner, const struct step *outer) {
    struct expr_list inner = outer->inputs[0]->calc.columns;
    size_t *uses = planner_array(planner, size_t, inner.count);
    exprs_count_uses(outer->calc.filter, uses);
    bool can = exprs_can_inline(outer->calc.filter, inner);
    for (size_t index = 0; can && index < outer->calc.columns.count; index++) {
        exprs_count_uses(outer->calc.columns.items[index], uses);
        can = exprs_can_inline(outer->calc.columns.items[index], inner);
    }
    for (size_t index = 0; can && index < inner.count; index++) {
        const struct expr *column = inner.items[index];
        can = uses[index] <= 1 || column->kind != EXPR_CALL || (outer->calc.filter != NULL && !column->is_volatile);
    }
    return can;
}

static struct step *simplify_calc(struct planner *planner, struct step *calc) {
    while (calc->inputs[0]->kind == STEP_CALC && can_merge(planner, calc)) {
        const struct calc_step *inner = &calc->inputs[0]->calc;
        calc->calc.filter = exprs_and(planner, inner->filter, exprs_inline(planner, calc->calc.filter, inner->columns));
        for (size_t index = 0; index < calc->column_count; index++) {
            calc->calc.columns.items[index] = exprs_inline(planner, calc->calc.columns.items[index], inner->columns);
        }
        draft_of(calc)->is_table |= draft_of(calc->inputs[0])->is_table;
        calc->inputs[0] = calc->inputs[0]->inputs[0];
    }
    struct step *input = calc->inputs[0];
    bool only_passes =
        calc->calc.filter == NULL && input->kind != STEP_SCAN && calc->column_count == input->column_count;
    for (size_t index = 0; only_passes && index < calc->column_count; index++) {
        const struct expr *column = calc->calc.columns.items[index];
        only_passes = column->kind == EXPR_COLUMN && column->column == index;
    }
    for (size_t index = 0; only_passes && index < calc->column_count; index++) {
        input->columns[index].name =
            input->columns[index].name != NULL ? input->columns[index].name : calc->columns[index].name;
    }
    return only_passes ? input : calc;
}

static struct step *prune(struct planner *planner, struct step *step, const size_t *uses, bool needs_watermark);

static void prune_inputs(struct planner *planner, struct step *step, const size_t *uses, bool *stays,
                         bool needs_watermark) {
    struct pruning pruning = {.widths = {step->inputs[0]->column_count}};
    if (step->kind == STEP_JOIN || step->kind == STEP_LOOKUP) {
        pruning.widths[1] = step->kind == STEP_JOIN ? step->inputs[1]->column_count : step->lookup.columns.count;
    }
    size_t width = pruning.widths[0] + pruning.widths[1];
    size_t passed = count_passed(step);
    pruning.uses = planner_array(planner, size_t, width);
    pruning.places = planner_array(planner, size_t, width);
    memcpy(pruning.uses, uses, passed * sizeof *uses);
    step_visit(step, &(struct visitor){planner, count_expr, count_column, &pruning});

    struct column_list looked_up = {0};
    for (size_t index = 0, place = 0; index < width; index++) {
        bool is_used = pruning.uses[index] > 0;
        pruning.places[index] = place;
        place += is_used;
        pruning.kept_on_left += is_used && index < pruning.widths[0];
        if (index < passed) {
            stays[index] = is_used;
        }
        if (step->kind == STEP_LOOKUP && is_used && index >= pruning.widths[0]) {
            column_list_add(planner, &looked_up, step->lookup.columns.items[index - pruning.widths[0]]);
        }
    }
    if (step->kind == STEP_LOOKUP) {
        step->lookup.columns = looked_up;
    }
    for (size_t input = 0; input < step->input_count; input++) {
        const size_t *own = step->kind == STEP_JOIN ? &pruning.uses[input * pruning.widths[0]] : pruning.uses;
        step->inputs[input] = prune(planner, step->inputs[input], own, needs_watermark || pruning.reads_watermark);
    }
    step_visit(step, &(struct visitor){planner, move_expr, move_column, &pruning});
}

/* Gives a step with exactly the columns that have uses, in their order. */
static struct step *prune(struct planner *planner, struct step *step, const size_t *uses, bool needs_watermark) {
    if (is_needless_recall(step, uses)) {
        return prune(planner, step->inputs[0], uses, needs_watermark);
    }
    size_t count = step->column_count;
    bool *stays = planner_array(planner, bool, count);
    memset(stays, true, count);
    if (step->kind == STEP_SCAN && !needs_watermark) {
        step->scan.watermark = step->scan.time = NULL;
    } else if (step->kind != STEP_SCAN) {
        needs_watermark |= follows_event_time(step);
        drop_own_columns(step, uses, stays);
        if (step->kind == STEP_RECALL && !step->recall.is_key_unique) {
            narrow_recall(planner, step, uses);
        }
        prune_inputs(planner, step, uses, stays, needs_watermark);
        draft_describe(planner, step);
    }
    if (step->kind == STEP_CALC) {
        return simplify_calc(planner, step);
    }
    struct expr_list columns = {0};
    for (size_t index = 0, place = 0; index < count; place += stays[index++]) {
        if (uses[index] > 0) {
            expr_list_add(planner, &columns, draft_column(planner, step, place));
        }
    }
    planner->span = step->span;
    return simplify_calc(planner, draft_calc(planner, step, columns));
}

void prune_sink(struct planner *planner, struct step *sink) {
    size_t *uses = planner_array(planner, size_t, sink->column_count);
    for (size_t index = 0; index < sink->column_count; index++) {
        uses[index] = 1;
    }
    sink->inputs[0] = prune(planner, sink->inputs[0], uses, false);
    draft_describe(planner, sink);
}
