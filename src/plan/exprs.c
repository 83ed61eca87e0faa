#include "plan/exprs.h"

enum {
    MOST_INLINED_PARTS = 400 /* Views that each read a column twice would otherwise double it at every level. */
};

const struct expr *exprs_rewrite(struct planner *planner, const struct expr *expr, expr_swap *swap, void *context) {
    if (expr == NULL) {
        return NULL;
    }
    const struct expr *swapped = swap(planner, expr, context);
    if (swapped != NULL || expr->kind != EXPR_CALL) {
        return swapped != NULL ? swapped : expr;
    }
    const struct expr **arguments = planner_array(planner, const struct expr *, expr->argument_count);
    bool has_changed = false;
    for (size_t index = 0; index < expr->argument_count; index++) {
        arguments[index] = exprs_rewrite(planner, expr->arguments[index], swap, context);
        has_changed |= arguments[index] != expr->arguments[index];
    }
    return has_changed ? expr_with_arguments(planner->arena, expr, arguments) : expr;
}

static const struct expr *swap_inlined(struct planner *planner, const struct expr *part, void *context) {
    (void)planner;
    return part->kind == EXPR_COLUMN ? ((const struct expr_list *)context)->items[part->column] : NULL;
}

const struct expr *exprs_inline(struct planner *planner, const struct expr *expr, struct expr_list columns) {
    return exprs_rewrite(planner, expr, swap_inlined, &columns);
}

static const struct expr *swap_renumbered(struct planner *planner, const struct expr *part, void *context) {
    const size_t *places = *(const size_t **)context;
    return part->kind == EXPR_COLUMN ? expr_column(planner->arena, places[part->column], part->type) : NULL;
}

const struct expr *exprs_renumber(struct planner *planner, const struct expr *expr, const size_t *places) {
    return exprs_rewrite(planner, expr, swap_renumbered, (void *)&places);
}

static const struct expr *swap_shifted(struct planner *planner, const struct expr *part, void *context) {
    const size_t *shift = context;
    bool moves = part->kind == EXPR_COLUMN && part->column >= shift[0];
    return moves ? expr_column(planner->arena, part->column - shift[0] + shift[1], part->type) : NULL;
}

const struct expr *exprs_shift(struct planner *planner, const struct expr *expr, size_t from, size_t to) {
    size_t shift[] = {from, to};
    return exprs_rewrite(planner, expr, swap_shifted, shift);
}

static bool fits(const struct expr *expr, const struct expr_list *columns, size_t *room) {
    if (columns != NULL && expr->kind == EXPR_COLUMN) {
        const struct expr *column = columns->items[expr->column];
        return column->kind != EXPR_CALL || (!column->is_volatile && fits(column, NULL, room));
    }
    if (columns == NULL && (*room)-- == 0) {
        return false;
    }
    for (size_t index = 0; index < expr->argument_count; index++) {
        if (!fits(expr->arguments[index], columns, room)) {
            return false;
        }
    }
    return true;
}

bool exprs_can_inline(const struct expr *expr, struct expr_list columns) {
    size_t room = MOST_INLINED_PARTS;
    return expr == NULL || expr->kind == EXPR_COLUMN || fits(expr, &columns, &room);
}

void exprs_count_uses(const struct expr *expr, size_t *uses) {
    if (expr != NULL && expr->kind == EXPR_COLUMN) {
        uses[expr->column]++;
    }
    for (size_t index = 0; expr != NULL && index < expr->argument_count; index++) {
        exprs_count_uses(expr->arguments[index], uses);
    }
}

const struct expr *exprs_find_column(const struct expr *expr, size_t from, size_t to) {
    if (expr == NULL || expr->kind == EXPR_COLUMN) {
        return expr != NULL && expr->column >= from && expr->column < to ? expr : NULL;
    }
    const struct expr *found = NULL;
    for (size_t index = 0; found == NULL && index < expr->argument_count; index++) {
        found = exprs_find_column(expr->arguments[index], from, to);
    }
    return found;
}

bool exprs_calls(const struct expr *expr, const char *name) {
    bool found = expr != NULL && expr_is_call(expr, name);
    for (size_t index = 0; expr != NULL && !found && index < expr->argument_count; index++) {
        found = exprs_calls(expr->arguments[index], name);
    }
    return found;
}

static bool keeps_apart(struct type from, struct type to) {
    static const int32_t digits[] = {[TYPE_TINYINT] = 3, [TYPE_SMALLINT] = 5, [TYPE_INT] = 10, [TYPE_BIGINT] = 19};
    if (type_is_text(to)) {
        bool is_spelled_once = type_is_integer(from) || from.kind == TYPE_DATE || from.kind == TYPE_TIMESTAMP ||
                               from.kind == TYPE_BOOLEAN || from.kind == TYPE_DECIMAL;
        return to.kind == TYPE_VARCHAR &&
               (type_is_text(from) ? to.precision >= from.precision : is_spelled_once && to.precision > 40);
    }
    if (type_is_integer(from)) {
        return (type_is_integer(to) && to.kind >= from.kind) ||
               (to.kind == TYPE_DECIMAL && to.precision - to.scale >= digits[from.kind]);
    }
    return from.kind == to.kind && from.kind < TYPE_ARRAY && to.scale >= from.scale &&
           to.precision - to.scale >= from.precision - from.scale;
}

size_t exprs_plain_column(const struct expr *expr) {
    while (expr_is_call(expr, "CAST") && keeps_apart(expr->arguments[0]->type, expr->type)) {
        expr = expr->arguments[0];
    }
    return expr->kind == EXPR_COLUMN ? expr->column : NO_COLUMN;
}

static void split_into(struct planner *planner, const struct expr *condition, struct expr_list *parts) {
    const struct expr *const *arguments = condition->arguments;
    if (expr_is_call(condition, "AND")) {
        for (size_t index = 0; index < condition->argument_count; index++) {
            split_into(planner, arguments[index], parts);
        }
    } else if (condition->kind != EXPR_CONSTANT || condition->constant.is_null || !condition->constant.truth) {
        expr_list_add(planner, parts, condition);
    }
}

struct expr_list exprs_split(struct planner *planner, const struct expr *condition) {
    struct expr_list parts = {0};
    if (condition != NULL) {
        split_into(planner, condition, &parts);
    }
    return parts;
}

const struct expr *exprs_and(struct planner *planner, const struct expr *left, const struct expr *right) {
    if (left == NULL || right == NULL) {
        return left != NULL ? left : right;
    }
    return exprs_call(planner, "AND", left, right);
}

const struct expr *exprs_call(struct planner *planner, const char *name, const struct expr *left,
                              const struct expr *right) {
    const struct expr *arguments[] = {left, right};
    const struct expr *call = bind_call(&planner->binder, planner->span, name, arguments, right != NULL ? 2 : 1);
    /* After a complaint the plan is never run, so any condition will do. */
    return call != NULL ? call : exprs_null(planner, type_of(TYPE_BOOLEAN));
}

const struct expr *exprs_null(struct planner *planner, struct type type) {
    return expr_constant(planner->arena, DATUM_NULL, type_nullable(type));
}

const struct expr *exprs_integer(struct planner *planner, enum type_kind kind, int64_t integer) {
    return expr_constant(planner->arena, (struct datum){.integer = integer}, type_not_null(type_of(kind)));
}

bool exprs_read_comparison(const struct expr *condition, struct comparison *comparison) {
    static const struct {
        const char *name;
        struct comparison bounds;
    } readings[] = {
        {"=", {.has_least = true, .has_most = true}}, {">=", {.has_least = true}},
        {">", {.has_least = true, .least = 1}},       {"<=", {.has_most = true}},
        {"<", {.has_most = true, .most = -1}},
    };
    for (size_t index = 0; index < COUNT_OF(readings); index++) {
        if (expr_is_call(condition, readings[index].name)) {
            *comparison = readings[index].bounds;
            comparison->left = condition->arguments[0];
            comparison->right = condition->arguments[1];
            return true;
        }
    }
    return false;
}

struct comparison comparison_turned(struct comparison comparison) {
    return (struct comparison){comparison.right,     comparison.left,  comparison.has_most,
                               comparison.has_least, -comparison.most, -comparison.least};
}

bool step_only_picks(const struct step *step) {
    bool picks = step->kind == STEP_CALC && step->calc.filter == NULL;
    for (size_t i = 0; picks && i < step->calc.columns.count; i++) {
        picks = step->calc.columns.items[i]->kind == EXPR_COLUMN;
    }
    return picks;
}
