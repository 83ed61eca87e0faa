#include "plan/exprs.h"

struct planner planner_start(struct plan *plan, struct catalog *catalog, struct span span) {
    return (struct planner){
        .plan = plan,
        .catalog = catalog,
        .arena = plan->file->arena,
        .binder = {.file = plan->file, .zone = plan->settings.zone},
        .span = span,
        .line = sql_file_line(plan->file, span),
    };
}

void *planner_grow(struct planner *planner, const void *items, size_t count, size_t item_size) {
    bool is_full = (count & (count - 1)) == 0;
    if (!is_full) {
        return (void *)items;
    }
    void *grown = arena_zeroed(planner->arena, count == 0 ? 1 : 2 * count, item_size);
    return count == 0 ? grown : memcpy(grown, items, count * item_size);
}

void column_list_add(struct planner *planner, struct column_list *list, size_t column) {
    size_t *items = planner_grow(planner, list->items, list->count, sizeof *items);
    items[list->count++] = column;
    list->items = items;
}

size_t column_list_find(struct column_list list, size_t column) {
    for (size_t index = 0; index < list.count; index++) {
        if (list.items[index] == column) {
            return index;
        }
    }
    return NO_COLUMN;
}

bool column_list_covers(struct column_list list, struct column_list part) {
    for (size_t index = 0; index < part.count; index++) {
        if (column_list_find(list, part.items[index]) == NO_COLUMN) {
            return false;
        }
    }
    return true;
}

void expr_list_add(struct planner *planner, struct expr_list *list, const struct expr *expr) {
    list->items = (const struct expr **)planner_grow(planner, (const void *)list->items, list->count, sizeof(void *));
    list->items[list->count++] = expr;
}

struct step *draft_create(struct planner *planner, enum step_kind kind, struct step *left, struct step *right) {
    struct draft *draft = arena_zeroed(planner->arena, 1, sizeof *draft);
    struct step *step = &draft->step;
    *step = (struct step){
        .kind = kind, .span = planner->span, .line = planner->line, .ttl_ms = planner->plan->settings.state_ttl_ms};
    step->inputs = planner_array(planner, struct step *, 2);
    step->inputs[0] = left;
    step->inputs[1] = right;
    step->input_count = (size_t)(left != NULL) + (size_t)(right != NULL);
    return step;
}

struct step *draft_calc(struct planner *planner, struct step *input, struct expr_list columns) {
    struct step *calc = draft_create(planner, STEP_CALC, input, NULL);
    calc->calc.columns = columns;
    return draft_describe(planner, calc);
}

const struct expr *draft_column(struct planner *planner, const struct step *step, size_t column) {
    return expr_column(planner->arena, column, step->columns[column].type);
}

struct expr_list draft_columns(struct planner *planner, const struct step *step) {
    struct expr_list columns = {0};
    for (size_t column = 0; column < step->column_count; column++) {
        expr_list_add(planner, &columns, draft_column(planner, step, column));
    }
    return columns;
}

struct column_list draft_hold(struct planner *planner, struct step **step, struct expr_list exprs) {
    struct expr_list columns = draft_columns(planner, *step);
    struct column_list places = {0};
    for (size_t index = 0; index < exprs.count; index++) {
        const struct expr *expr = exprs.items[index];
        column_list_add(planner, &places, expr->kind == EXPR_COLUMN ? expr->column : columns.count);
        if (expr->kind != EXPR_COLUMN) {
            expr_list_add(planner, &columns, expr);
        }
    }
    if (columns.count > (*step)->column_count) {
        *step = draft_calc(planner, *step, columns);
    }
    return places;
}

void draft_hold_volatile(struct planner *planner, struct step **step, struct aggregate_call *call) {
    for (size_t index = 0; index <= call->argument_count; index++) {
        const struct expr **expr = index == 0 ? &call->filter : &call->arguments[index - 1];
        if (*expr != NULL && (*expr)->is_volatile) {
            size_t column = draft_hold(planner, step, (struct expr_list){expr, 1}).items[0];
            *expr = draft_column(planner, *step, column);
        }
    }
}

struct step *draft_join(struct planner *planner, enum join_kind kind, struct step *left, struct step *right) {
    struct step *join = draft_create(planner, STEP_JOIN, left, right);
    join->join.kind = kind;
    return draft_describe(planner, join);
}

bool step_has_unique_key(const struct step *step, struct column_list columns) {
    for (size_t index = 0; index < step->unique_key_count; index++) {
        if (column_list_covers(columns, step->unique_keys[index])) {
            return true;
        }
    }
    return false;
}

bool rank_keeps_one_by_time(const struct step *step) {
    const struct rank_step *rank = &step->rank;
    if (rank->kind != RANK_ROW_NUMBER || rank->last != 1 || rank->order_count != 1) {
        return false;
    }
    enum time_role role = step->inputs[0]->columns[rank->order[0].column].role;
    return role == TIME_EVENT || role == TIME_PROCESSING;
}
