#include "plan/visit.h"

size_t visit_no_column(struct visitor *visitor, size_t input, size_t column) {
    (void)visitor, (void)input;
    return column;
}

static void visit_columns(struct visitor *visitor, size_t input, struct column_list *list) {
    struct column_list visited = {0};
    for (size_t index = 0; index < list->count; index++) {
        column_list_add(visitor->planner, &visited, visitor->column(visitor, input, list->items[index]));
    }
    *list = visited;
}

static void visit_exprs(struct visitor *visitor, const struct expr **exprs, size_t count) {
    for (size_t index = 0; index < count; index++) {
        exprs[index] = visitor->expr(visitor, exprs[index]);
    }
}

static void visit_calls(struct visitor *visitor, struct aggregate_call *calls, size_t count) {
    for (size_t index = 0; index < count; index++) {
        visit_exprs(visitor, calls[index].arguments, calls[index].argument_count);
        visit_exprs(visitor, &calls[index].filter, 1);
    }
}

static void visit_aggregate(struct visitor *visitor, struct step *step) {
    struct aggregate_step *aggregate = &step->aggregate;
    visit_columns(visitor, 0, &aggregate->keys);
    visit_calls(visitor, aggregate->calls, aggregate->call_count);
    if (aggregate->is_windowed_already) {
        aggregate->start_column = visitor->column(visitor, 0, aggregate->start_column);
        aggregate->end_column = visitor->column(visitor, 0, aggregate->end_column);
    } else if (step->kind == STEP_WINDOW_AGGREGATE) {
        aggregate->window.time_column = visitor->column(visitor, 0, aggregate->window.time_column);
    }
}

static void visit_rank(struct visitor *visitor, struct rank_step *rank) {
    visit_columns(visitor, 0, &rank->partition);
    struct sort_key *order = planner_array(visitor->planner, struct sort_key, rank->order_count);
    for (size_t index = 0; index < rank->order_count; index++) {
        order[index] = rank->order[index];
        order[index].column = visitor->column(visitor, 0, order[index].column);
    }
    rank->order = order;
    rank->end_column = rank->is_windowed ? visitor->column(visitor, 0, rank->end_column) : 0;
}

static void visit_join(struct visitor *visitor, struct join_step *join) {
    for (size_t side = 0; side < 2; side++) {
        visit_columns(visitor, side, &join->keys[side]);
        join->time_columns[side] =
            join->time != JOIN_ALWAYS ? visitor->column(visitor, side, join->time_columns[side]) : 0;
    }
    visit_exprs(visitor, &join->condition, 1);
}

void step_visit(struct step *step, struct visitor *visitor) {
    switch (step->kind) {
    case STEP_CALC:
        visit_exprs(visitor, &step->calc.filter, 1);
        visit_exprs(visitor, step->calc.columns.items, step->calc.columns.count);
        break;
    case STEP_EXPAND:
        visit_exprs(visitor, &step->expand.collection, 1);
        break;
    case STEP_LOOKUP:
        visit_columns(visitor, 1, &step->lookup.keys);
        visit_exprs(visitor, step->lookup.values.items, step->lookup.values.count);
        visit_exprs(visitor, &step->lookup.condition, 1);
        step->lookup.place_column =
            step->lookup.has_places ? visitor->column(visitor, 0, step->lookup.place_column) : 0;
        break;
    case STEP_WINDOW:
        step->window.time_column = visitor->column(visitor, 0, step->window.time_column);
        break;
    case STEP_AGGREGATE:
    case STEP_WINDOW_AGGREGATE:
        visit_aggregate(visitor, step);
        break;
    case STEP_RANK:
        visit_rank(visitor, &step->rank);
        break;
    case STEP_JOIN:
        visit_join(visitor, &step->join);
        break;
    case STEP_OVER:
        visit_columns(visitor, 0, &step->over.partition);
        step->over.time_column = visitor->column(visitor, 0, step->over.time_column);
        visit_calls(visitor, step->over.calls, step->over.call_count);
        break;
    case STEP_NORMALIZE:
    case STEP_MATERIALIZE:
        visit_columns(visitor, 0, &step->key);
        break;
    case STEP_RECALL:
        visit_columns(visitor, 0, &step->recall.key);
        step->recall.place_column =
            step->recall.has_places ? visitor->column(visitor, 0, step->recall.place_column) : 0;
        break;
    default:
        break;
    }
}
