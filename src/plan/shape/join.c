/* A join of two streams: its keys, and whether time bounds what it must keep. */
#include "plan/shape/shape.h"

enum {
    NO_SIDE = 2
};

/* The one input that an expression reads. */
static size_t side_of(const struct step *join, const struct expr *expr) {
    size_t width = join->inputs[0]->column_count;
    bool reads_left = exprs_find_column(expr, 0, width) != NULL;
    bool reads_right = exprs_find_column(expr, width, NO_COLUMN) != NULL;
    return expr->is_volatile || reads_left == reads_right ? NO_SIDE : (size_t)reads_right;
}

struct analysis {
    struct expr_list keys[2];    /* Each over its own input. */
    struct expr_list equalities; /* What each pair of keys came from. */
    struct expr_list rest;
    struct expr_list bounds; /* The parts that the interval stands for. */
    bool has_least;
    bool has_most;
};

static bool take_key(struct planner *planner, const struct step *join, const struct expr *part,
                     struct analysis *found) {
    if (!expr_is_call(part, "=") && !expr_is_call(part, "IS NOT DISTINCT FROM")) {
        return false;
    }
    size_t first = side_of(join, part->arguments[0]);
    struct type type;
    if (first == NO_SIDE || side_of(join, part->arguments[1]) != 1 - first ||
        !type_common(planner->arena, part->arguments[0]->type, part->arguments[1]->type, &type)) {
        return false;
    }
    const struct expr *keys[] = {part->arguments[first],
                                 exprs_shift(planner, part->arguments[1 - first], join->inputs[0]->column_count, 0)};
    bool are_alike = type_equal(keys[0]->type, keys[1]->type);
    for (size_t side = 0; !are_alike && side < 2; side++) {
        /* A CHAR would be padded to the longer one. */
        keys[side] = bind_cast(&planner->binder, part->span, keys[side],
                               type_is_text(type) ? type_of(TYPE_VARCHAR) : type, CAST_IMPLICIT);
    }
    if (keys[0] == NULL || keys[1] == NULL) {
        return false;
    }
    expr_list_add(planner, &found->keys[0], keys[0]);
    expr_list_add(planner, &found->keys[1], keys[1]);
    expr_list_add(planner, &found->equalities, part);
    return true;
}

static bool read_fixed_span(const struct expr *expr, int64_t *ms) {
    *ms = expr->constant.integer;
    return expr->kind == EXPR_CONSTANT && expr->type.kind == TYPE_INTERVAL_MILLIS && !expr->constant.is_null;
}

static bool read_added_units(const struct expr *call, int64_t *ms) {
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"SECOND", 1000}, {"MINUTE", 60000}, {"HOUR", 3600000}, {"DAY", 86400000}, {"WEEK", 604800000}};
    const struct expr *count = call->arguments[1];
    for (size_t index = 0; count->kind == EXPR_CONSTANT && !count->constant.is_null && index < COUNT_OF(units);
         index++) {
        if (type_is_integer(count->type) &&
            slice_equal(call->arguments[0]->constant.text, slice_of(units[index].name))) {
            return !__builtin_mul_overflow(count->constant.integer, units[index].ms, ms);
        }
    }
    return false;
}

/* Reads a column plus a fixed span. */
static size_t read_time(const struct expr *expr, int64_t *offset_ms) {
    static const int64_t farthest_ms = INT64_C(1) << 50;
    int64_t ms = 0;
    const struct expr *inner = NULL;
    if ((expr_is_call(expr, "+") || expr_is_call(expr, "-")) && expr->argument_count == 2) {
        if (read_fixed_span(expr->arguments[1], &ms)) {
            inner = expr->arguments[0];
        } else if (expr_is_call(expr, "+") && read_fixed_span(expr->arguments[0], &ms)) {
            inner = expr->arguments[1];
        }
    } else if (expr_is_call(expr, "TIMESTAMPADD") && read_added_units(expr, &ms)) {
        inner = expr->arguments[2];
    } else if (expr_is_call(expr, "CAST") && expr->type.kind == expr->arguments[0]->type.kind &&
               expr->type.precision >= expr->arguments[0]->type.precision) {
        inner = expr->arguments[0];
    }
    if (inner == NULL || ms > farthest_ms || ms < -farthest_ms) {
        return expr->kind == EXPR_COLUMN ? expr->column : NO_COLUMN;
    }
    *offset_ms += expr_is_call(expr, "-") ? -ms : ms;
    return read_time(inner, offset_ms);
}

static bool take_bound(struct planner *planner, struct step *step, const struct expr *part, struct analysis *found) {
    struct join_step *join = &step->join;
    struct comparison bound;
    if (!exprs_read_comparison(part, &bound)) {
        return false;
    }
    size_t width = step->inputs[0]->column_count;
    if (exprs_find_column(bound.left, 0, width) == NULL) {
        bound = comparison_turned(bound);
    }
    int64_t offsets_ms[] = {0, 0};
    size_t left = read_time(bound.left, &offsets_ms[0]);
    size_t right = read_time(bound.right, &offsets_ms[1]);
    if (left >= width || right == NO_COLUMN || right < width) {
        return false;
    }
    const struct step_column *times[] = {&step->inputs[0]->columns[left], &step->inputs[1]->columns[right - width]};
    if ((times[0]->role != TIME_EVENT && times[0]->role != TIME_PROCESSING) || times[0]->role != times[1]->role ||
        times[0]->type.kind != times[1]->type.kind ||
        (found->bounds.count > 0 && (join->time_columns[0] != left || join->time_columns[1] != right - width))) {
        return false;
    }
    join->time_columns[0] = left;
    join->time_columns[1] = right - width;
    int64_t shift_ms = offsets_ms[1] - offsets_ms[0];
    if (bound.has_least && (!found->has_least || bound.least + shift_ms > join->least_ms)) {
        join->least_ms = bound.least + shift_ms;
    }
    if (bound.has_most && (!found->has_most || bound.most + shift_ms < join->most_ms)) {
        join->most_ms = bound.most + shift_ms;
    }
    found->has_least |= bound.has_least;
    found->has_most |= bound.has_most;
    expr_list_add(planner, &found->bounds, part);
    return true;
}

static struct analysis analyse(struct planner *planner, struct step *step, bool may_be_interval) {
    struct analysis found = {0};
    struct expr_list parts = exprs_split(planner, step->join.condition);
    for (size_t index = 0; index < parts.count; index++) {
        const struct expr *part = parts.items[index];
        if (!(may_be_interval && take_bound(planner, step, part, &found)) && !take_key(planner, step, part, &found)) {
            expr_list_add(planner, &found.rest, part);
        }
    }
    return found;
}

static bool find_window(struct step *step) {
    struct join_step *join = &step->join;
    bool has_start = false;
    bool has_end = false;
    for (size_t index = 0; index < join->keys[0].count; index++) {
        const struct step_column *left = &step->inputs[0]->columns[join->keys[0].items[index]];
        const struct step_column *right = &step->inputs[1]->columns[join->keys[1].items[index]];
        if (left->role == right->role && left->clock == right->clock) {
            has_start |= left->role == TIME_WINDOW_START;
            has_end |= left->role == TIME_WINDOW_END;
            for (size_t side = 0; left->role == TIME_WINDOW_END && side < 2; side++) {
                join->time_columns[side] = join->keys[side].items[index];
            }
        }
    }
    return has_start && has_end;
}

/* Versions are kept by the table's key alone, so any other equality is only a condition. */
static bool choose_version_keys(struct planner *planner, struct step *step, struct analysis *found) {
    const struct step *versions = step->inputs[1];
    struct column_list matched = {0};
    for (size_t index = 0; index < found->keys[1].count; index++) {
        column_list_add(planner, &matched, exprs_plain_column(found->keys[1].items[index]));
    }
    size_t which = 0;
    while (which < versions->unique_key_count && !column_list_covers(matched, versions->unique_keys[which])) {
        which++;
    }
    if (which == versions->unique_key_count) {
        return planner_refuse(
            planner, step->span,
            "FOR SYSTEM_TIME AS OF a topic looks up a version by its key. Declare a PRIMARY KEY on this "
            "change stream, and match all of it in ON");
    }
    struct analysis chosen = {.rest = found->rest};
    for (size_t index = 0; index < matched.count; index++) {
        if (column_list_find(versions->unique_keys[which], matched.items[index]) == NO_COLUMN ||
            column_list_find(matched, matched.items[index]) != index) {
            expr_list_add(planner, &chosen.rest, found->equalities.items[index]);
            continue;
        }
        expr_list_add(planner, &chosen.keys[0], found->keys[0].items[index]);
        expr_list_add(planner, &chosen.keys[1], found->keys[1].items[index]);
        expr_list_add(planner, &chosen.equalities, found->equalities.items[index]);
    }
    *found = chosen;
    return true;
}

static bool find_version_times(struct planner *planner, struct step *step) {
    size_t *columns = step->join.time_columns;
    const struct step *versions = step->inputs[1];
    columns[0] = draft_of(step)->as_of_column;
    columns[1] = 0;
    while (columns[1] < versions->column_count && versions->columns[columns[1]].role != TIME_EVENT) {
        columns[1]++;
    }
    if (columns[0] == NO_COLUMN || step->inputs[0]->columns[columns[0]].role != TIME_EVENT ||
        columns[1] == versions->column_count ||
        step->inputs[0]->columns[columns[0]].type.kind != versions->columns[columns[1]].type.kind) {
        return planner_refuse(
            planner, step->span,
            "FOR SYSTEM_TIME AS OF a topic needs event time of one type on both sides. Give both tables "
            "a WATERMARK and name the left one's column, or use a plain JOIN");
    }
    return true;
}

/* A minus must find the pairs that its plus made. So a volatile part of ON is judged when its row comes, and the
 * verdict stays with that row. */
static bool hold_verdicts(struct planner *planner, struct step *step) {
    struct expr_list parts = exprs_split(planner, step->join.condition);
    step->join.condition = NULL;
    for (size_t index = 0; index < parts.count; index++) {
        size_t width = step->inputs[0]->column_count;
        const struct expr *part = parts.items[index];
        size_t side = exprs_find_column(part, width, NO_COLUMN) != NULL;
        if (part->is_volatile && side == 1 && (draft_of(step)->is_as_of || exprs_find_column(part, 0, width) != NULL)) {
            return planner_refuse(planner, part->span,
                                  "this depends on a value such as NOW(), so an update or a delete could not find the "
                                  "pairs that its row made. Work that value out in a subquery of the left side, or "
                                  "move this from ON to WHERE");
        }
        if (part->is_volatile) {
            part = exprs_shift(planner, part, width, 0);
            size_t column = draft_hold(planner, &step->inputs[side], (struct expr_list){&part, 1}).items[0];
            for (size_t other = 0; other < parts.count; other++) {
                parts.items[other] = exprs_shift(planner, parts.items[other], width, step->inputs[0]->column_count);
            }
            parts.items[index] = expr_column(planner->arena, side * width + column, part->type);
        }
    }
    for (size_t index = 0; index < parts.count; index++) {
        step->join.condition = exprs_and(planner, step->join.condition, parts.items[index]);
    }
    return true;
}

static void set_keys(struct planner *planner, struct step *step, const struct analysis *found) {
    struct join_step *join = &step->join;
    size_t width = step->inputs[0]->column_count;
    bool *matches_null = planner_array(planner, bool, found->equalities.count);
    for (size_t index = 0; index < found->equalities.count; index++) {
        matches_null[index] = !expr_is_call(found->equalities.items[index], "=");
    }
    join->matches_null = matches_null;
    for (size_t side = 0; side < 2; side++) {
        join->keys[side] = draft_hold(planner, &step->inputs[side], found->keys[side]);
    }
    join->condition = NULL;
    for (size_t index = 0; index < found->rest.count; index++) {
        const struct expr *part = exprs_shift(planner, found->rest.items[index], width, step->inputs[0]->column_count);
        join->condition = exprs_and(planner, join->condition, part);
    }
}

struct step *shape_join(struct planner *planner, struct step *step) {
    struct join_step *join = &step->join;
    bool is_as_of = draft_of(step)->is_as_of;
    if (is_as_of && join->kind != JOIN_INNER && join->kind != JOIN_LEFT) {
        return planner_fail(planner, step->span, "FOR SYSTEM_TIME AS OF takes JOIN or LEFT JOIN. Use one of them");
    }
    if (is_fixed(step->inputs[0]) || is_fixed(step->inputs[1])) {
        return shape_fixed_join(planner, step);
    }
    if (!require_stream(planner, step->inputs[0]) || !require_stream(planner, step->inputs[1])) {
        return NULL;
    }
    size_t width = step->inputs[0]->column_count;
    size_t count = step->column_count;
    bool only_appends = step->inputs[0]->changes == CHANGES_APPEND && step->inputs[1]->changes == CHANGES_APPEND;
    bool takes_minuses = is_as_of ? step->inputs[0]->changes != CHANGES_APPEND : !only_appends;
    if (takes_minuses && join->condition != NULL && join->condition->is_volatile && !hold_verdicts(planner, step)) {
        return NULL;
    }
    struct analysis found = analyse(planner, step, only_appends && !is_as_of && join->kind < JOIN_SEMI);
    bool is_interval = found.has_least && found.has_most;
    found = is_interval ? found : analyse(planner, step, false);
    if (is_as_of && (!find_version_times(planner, step) || !choose_version_keys(planner, step, &found))) {
        return NULL;
    }
    set_keys(planner, step, &found);
    if (is_as_of || is_interval) {
        join->time = is_as_of ? JOIN_VERSION : JOIN_INTERVAL;
    } else {
        join->time = only_appends && find_window(step) ? JOIN_WINDOW : JOIN_ALWAYS;
    }
    feed(planner, step);
    struct expr_list columns = {0};
    for (size_t index = 0; index < count; index++) {
        expr_list_add(
            planner, &columns,
            draft_column(planner, step, index < width ? index : index - width + step->inputs[0]->column_count));
    }
    return draft_calc(planner, step, columns);
}
